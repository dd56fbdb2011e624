//! Rewrites the accesses to a promoted cell into SSA form.
//!
//! The cell's state is threaded through the loop in program order. A store replaces the state and
//! a load reads it. A loop or a selection that contains a store gets new results to pass it on.

use hashbrown::HashMap;
use hir_analysis::Accessor;
use hir_core::interfaces::{EarlyExit, Loop, SubsetAccess};
use hir_core::limits::recurse;
use hir_core::{Arithmetic, Block, Builder, Ir, Mapping, Op, Value};

use super::{FirstValue, Involved};
use crate::carry::carry_through;
use crate::selection::Selection;

/// The state of a promoted cell at one point in the loop.
#[derive(Clone, Copy)]
pub(super) struct CellState {
    pub value: Value,
    /// The flag that says whether the loop has stored to the cell yet, if a flag is carried.
    pub is_stored: Option<Value>,
}

impl CellState {
    /// Returns the state as a list of values to carry or to yield.
    fn to_values(self) -> Vec<Value> {
        match self.is_stored {
            Some(is_stored) => vec![self.value, is_stored],
            None => vec![self.value],
        }
    }

    /// The inverse of [`Self::to_values`].
    fn from_values(values: &[Value]) -> Self {
        Self {
            value: values[0],
            is_stored: values.get(1).copied(),
        }
    }
}

/// The store that writes the cell back once the loop has ended.
#[derive(Clone, Copy)]
pub(super) struct FinalStore {
    pub op: Op,
    /// The value that `op` stores until it is given the real one.
    pub stand_in: Value,
    /// The condition under which the loop has stored to the cell, if no flag is carried.
    pub condition: Option<Value>,
}

impl FinalStore {
    /// Makes `store`, which is this store or a copy of it, write `state` back if that is needed.
    pub(super) fn complete(&self, ir: &mut Ir, store: Op, state: CellState) {
        let subset = store
            .interface::<SubsetAccess>(ir)
            .and_then(|store| store.subset(ir));
        match subset.as_ref().and_then(|subset| subset.written) {
            Some(written) => written.set(ir, state.value),
            None => self
                .stand_in
                .replace_uses_if(ir, state.value, |_, operand| operand.op == store),
        }

        if let Some(condition) = state.is_stored.or(self.condition) {
            let unchanged = match subset {
                Some(subset) if self.gives_container(ir) => vec![subset.container.get(ir)],
                _ => Vec::new(),
            };
            hir_edit::enclose(ir, store, condition, |_| unchanged);
        }
    }

    /// Whether the cell is in a tensor or a vector, which the store gives a new version of.
    fn gives_container(&self, ir: &Ir) -> bool {
        !self.op.results(ir).is_empty()
    }
}

/// Threads the state of a cell through the ops that access it. Each method takes the state before
/// a piece of code, and returns the state after it.
pub(super) struct Threader<'a> {
    pub members: &'a HashMap<Op, Accessor>,
    pub involved: &'a Involved,
    /// The constant `true` that the flag becomes at a store, if a flag is carried.
    pub flag_after_store: Option<Value>,
    pub first_value: FirstValue,
    /// The store after the loop, which is copied to each exit that passes it by.
    pub final_store: FinalStore,
}

impl Threader<'_> {
    /// Rewrites the accesses to the cell at or inside `op`, and returns the cell's state after
    /// `op`.
    pub(super) fn thread_op(&self, ir: &mut Ir, op: Op, state: CellState) -> CellState {
        if let Some(&access) = self.members.get(&op) {
            return self.thread_access(ir, access, state);
        }

        if let Some(exit) = op.interface::<EarlyExit>(ir) {
            self.thread_exit(ir, exit, state);
            return state;
        }

        let contains_store = self.involved[&op];
        if contains_store {
            if let Some(looping) = op.interface::<Loop>(ir) {
                return self.thread_loop(ir, looping, state);
            }
            if let Some(selection) = Selection::with_exits(ir, op) {
                return self.thread_selection(ir, selection, state);
            }
        }

        // The op only loads from the cell, so the state is the same throughout.
        let blocks: Vec<_> = op
            .regions(ir)
            .flat_map(|region| region.blocks(ir))
            .collect();
        for block in blocks {
            self.thread_block(ir, block, state);
        }
        state
    }

    fn thread_block(&self, ir: &mut Ir, block: Block, mut state: CellState) -> CellState {
        let ops: Vec<_> = block
            .ops(ir)
            .filter(|op| self.involved.contains_key(op))
            .collect();
        for op in ops {
            state = recurse(|| self.thread_op(ir, op, state));
        }
        state
    }

    /// Erases a store to the cell, or replaces a load with the cell's current value. Returns the
    /// cell's state after the access.
    fn thread_access(&self, ir: &mut Ir, op: Accessor, state: CellState) -> CellState {
        if let Some(stored) = op.stored(ir) {
            if op.is_in_memory(ir) {
                op.erase(ir);
            } else {
                op.replace_with(ir, &[op.container(ir)]);
            }
            return CellState {
                value: stored,
                is_stored: self.flag_after_store,
            };
        }

        if self.first_value == FirstValue::InMemory
            && let Some(is_stored) = state.is_stored
            && Some(is_stored) != self.flag_after_store
        {
            // The load must still read memory until the first store.
            let mut build = Arithmetic::before(ir, *op);
            let is_in_memory = build.not(is_stored);
            let is_in_memory = build.value(is_in_memory);
            hir_edit::enclose(ir, *op, is_in_memory, |builder| {
                vec![op.build_read_back(builder, state.value)]
            });
        } else {
            let value = op.build_read_back(&mut Builder::before(ir, *op), state.value);
            op.replace_with(ir, &[value]);
        }
        state
    }

    /// Passes the state to the exit's target, or stores it if that target is outside the loop. An
    /// inner loop that never stores to the cell carries no state.
    fn thread_exit(&self, ir: &mut Ir, exit: EarlyExit, state: CellState) {
        match exit
            .target(ir)
            .and_then(|target| self.involved.get(&target))
        {
            Some(true) => hir_edit::pass_last(ir, exit, &state.to_values()),
            Some(false) => {}
            // No version of a tensor leaves the loop by such an exit.
            None if self.final_store.gives_container(ir) => {}
            None => {
                let store =
                    Builder::before(ir, *exit).clone_op(self.final_store.op, &mut Mapping::new());
                self.final_store.complete(ir, store, state);
            }
        }
    }

    fn thread_loop(&self, ir: &mut Ir, looping: Loop, state: CellState) -> CellState {
        let finals = carry_through(ir, looping, &state.to_values(), |ir, block, received| {
            self.thread_block(ir, block, CellState::from_values(received))
                .to_values()
        });
        CellState::from_values(&finals)
    }

    fn thread_selection(&self, ir: &mut Ir, selection: Selection, state: CellState) -> CellState {
        let types: Vec<_> = state.to_values().iter().map(|value| value.ty(ir)).collect();
        let results = selection.add_results(ir, &types, |ir, region| {
            self.thread_block(ir, region.block(ir), state).to_values()
        });
        CellState::from_values(&results)
    }
}
