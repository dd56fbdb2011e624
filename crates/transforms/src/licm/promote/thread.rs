//! Rewrites the accesses to a promoted cell into SSA form.
//!
//! The cell's state is threaded through the loop in program order. A store replaces the state and
//! a load reads it. A loop or a selection that contains a store gets new results to pass it on.

use hir_core::interfaces::{Loop, LoopLike, MemoryAccess};
use hir_core::limits::recurse;
use hir_core::{Arithmetic, Block, Ir, Op, Value};

use super::{FirstValue, Involved};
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

/// Threads the state of a cell through the ops that access it. Each method takes the state before
/// a piece of code, and returns the state after it.
pub(super) struct Threader<'a> {
    pub involved: &'a Involved,
    /// The constant `true` that the flag becomes at a store, if a flag is carried.
    pub flag_after_store: Option<Value>,
    pub first_value: FirstValue,
}

impl Threader<'_> {
    /// Rewrites the accesses to the cell at or inside `op`, and returns the cell's state after
    /// `op`.
    pub(super) fn thread_op(&self, ir: &mut Ir, op: Op, state: CellState) -> CellState {
        if let Some(access) = op.interface::<MemoryAccess>(ir) {
            return self.thread_access(ir, access, state);
        }

        let contains_store = self.involved[&op];
        if contains_store {
            if let Some(looping) = op.interface::<Loop>(ir) {
                return self.thread_loop(ir, looping, state);
            }
            if let Some(selection) = Selection::of(ir, op) {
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
    fn thread_access(&self, ir: &mut Ir, op: MemoryAccess, state: CellState) -> CellState {
        if let Some(stored) = op.access(ir).stored {
            op.erase(ir);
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
            hir_edit::enclose(ir, *op, is_in_memory, |_| vec![state.value]);
        } else {
            op.replace_with(ir, &[state.value]);
        }
        state
    }

    fn thread_loop(&self, ir: &mut Ir, looping: Loop, state: CellState) -> CellState {
        let inits = state.to_values();
        looping.add_carried(ir, &inits);

        for stage in looping.shape(ir).stages {
            let carried = stage.state(ir);
            let received = carried.slice(carried.len() - inits.len()..).to_vec();
            let block = stage.region.block(ir);
            let passed = self.thread_block(ir, block, CellState::from_values(&received));
            stage.pass_last(ir, &passed.to_values());
        }

        let results = looping.loop_results(ir);
        let finals = results.slice(results.len() - inits.len()..).to_vec();
        CellState::from_values(&finals)
    }

    fn thread_selection(&self, ir: &mut Ir, selection: Selection, state: CellState) -> CellState {
        let results = selection.add_results(ir, |ir, region| {
            self.thread_block(ir, region.block(ir), state).to_values()
        });
        CellState::from_values(&results)
    }
}
