//! Rewrites the accesses to all promoted cells, in one walk in dominance order.
//!
//! The walk keeps the current value of each cell. It logs each change, and takes the changes back
//! when it leaves a region or a subtree of the dominator tree.

use hir_core::interfaces::{Branch, EarlyExit, MemoryAccess, RegionBranch};
use hir_core::limits::recurse;
use hir_core::{Arithmetic, Block, HandleMap, Ir, Op, Region, Type, Value};

use super::plan::{Carrier, CellId, Plan, yields};
use crate::carry::carry_through;

/// The value that a cell had before a change.
struct Change {
    cell: CellId,
    previous: Option<Value>,
}

struct Renamer<'a> {
    plan: &'a Plan,
    /// The current value of each cell, or `None` if it is unwritten.
    current: Vec<Option<Value>>,
    /// The value that stands for each cell while it is unwritten, once one is needed.
    placeholders: Vec<Option<Value>>,
    log: Vec<Change>,
}

pub(super) fn apply(ir: &mut Ir, plan: &Plan) {
    ir.erase_all(&plan.unread_stores);
    let mut renamer = Renamer {
        plan,
        current: vec![None; plan.cells.len()],
        placeholders: vec![None; plan.cells.len()],
        log: Vec::new(),
    };
    renamer.visit_op(ir, ir.root());
    for buffer in &plan.buffers {
        ir.erase_all(&buffer.frees);
        buffer.allocation.erase(ir);
    }
}

fn append_operands(ir: &mut Ir, op: Op, values: &[Value]) {
    let end = op.operands(ir).len();
    op.splice_operands(ir, end..end, values);
}

impl Renamer<'_> {
    fn get(&mut self, ir: &mut Ir, cell: CellId) -> Value {
        if let Some(value) = self.current[cell] {
            return value;
        }
        let planned = &self.plan.cells[cell];
        *self.placeholders[cell].get_or_insert_with(|| {
            hir_edit::placeholder(&mut Arithmetic::before(ir, planned.allocation), planned.ty)
        })
    }

    fn get_all(&mut self, ir: &mut Ir, cells: &[CellId]) -> Vec<Value> {
        cells.iter().map(|&cell| self.get(ir, cell)).collect()
    }

    fn set_all(&mut self, cells: &[CellId], values: &[Value]) {
        for (&cell, &value) in cells.iter().zip(values) {
            let previous = self.current[cell].replace(value);
            self.log.push(Change { cell, previous });
        }
    }

    /// Takes back all but the first `length` changes.
    fn restore(&mut self, length: usize) {
        for Change { cell, previous } in self.log.drain(length..).rev() {
            self.current[cell] = previous;
        }
    }

    fn types(&self, cells: &[CellId]) -> Vec<Type> {
        cells.iter().map(|&cell| self.plan.cells[cell].ty).collect()
    }

    fn visit_block(&mut self, ir: &mut Ir, block: Block) {
        let mut next = block.first_op(ir);
        while let Some(op) = next {
            next = op.next(ir);
            if op.has_regions(ir) {
                recurse(|| self.visit_op(ir, op));
            } else {
                self.visit_op(ir, op);
            }
        }
    }

    fn visit_op(&mut self, ir: &mut Ir, op: Op) {
        let plan = self.plan;
        if let Some(&cell) = plan.cell_of_access.get(&op) {
            self.visit_access(ir, op, cell);
        } else if let Some(cells) = plan.carried.get(&op)
            && let Some(carrier) = plan.carriers[&op]
        {
            let finals = self.visit_carrier(ir, carrier, cells);
            self.set_all(cells, &finals);
        } else if let Some(exit) = op.interface::<EarlyExit>(ir) {
            if let Some(cells) = exit.target(ir).and_then(|target| plan.carried.get(&target)) {
                let values = self.get_all(ir, cells);
                hir_edit::pass_last(ir, exit, &values);
            }
        } else {
            for region in op.regions(ir).to_vec() {
                self.visit_region(ir, region, &[]);
            }
        }
    }

    fn visit_access(&mut self, ir: &mut Ir, op: Op, cell: CellId) {
        let access = op.interface::<MemoryAccess>(ir);
        if let Some(stored) = access.and_then(|op| op.access(ir).stored) {
            self.set_all(&[cell], &[stored]);
            op.erase(ir);
        } else {
            let value = self.get(ir, cell);
            op.replace_with(ir, &[value]);
        }
    }

    /// Passes `cells` through an op that writes them, and returns their values after it.
    fn visit_carrier(&mut self, ir: &mut Ir, carrier: Carrier, cells: &[CellId]) -> Vec<Value> {
        match carrier {
            Carrier::Loop(looping) => {
                let inits = self.get_all(ir, cells);
                carry_through(ir, looping, &inits, |ir, block, received| {
                    self.visit_arm(ir, block, cells, received)
                })
            }
            Carrier::Selection(selection) => {
                selection.add_results(ir, &self.types(cells), |ir, region| {
                    self.visit_arm(ir, region.block(ir), cells, &[])
                })
            }
            Carrier::Scope(scope) => self.visit_scope(ir, scope, cells),
        }
    }

    /// Visits a block that starts with any `received` values in `cells`, and returns their values
    /// at its end.
    fn visit_arm(
        &mut self,
        ir: &mut Ir,
        block: Block,
        cells: &[CellId],
        received: &[Value],
    ) -> Vec<Value> {
        let length = self.log.len();
        self.set_all(cells, received);
        self.visit_block(ir, block);
        let passed = self.get_all(ir, cells);
        self.restore(length);
        passed
    }

    fn visit_scope(&mut self, ir: &mut Ir, scope: RegionBranch, cells: &[CellId]) -> Vec<Value> {
        let count = scope.results(ir).len();
        self.visit_region(ir, scope.region(ir, 0), cells);
        // The walk has skipped the blocks that are never reached.
        let unreached: Vec<_> = yields(ir, scope)
            .filter(|last| last.operands(ir).len() == count)
            .collect();
        for last in unreached {
            let values = self.get_all(ir, cells);
            append_operands(ir, last, &values);
        }
        scope.insert_results(ir, count, &self.types(cells))
    }

    /// Visits the reachable blocks of `region`. Those that leave it also yield the cells `yielded`.
    fn visit_region(&mut self, ir: &mut Ir, region: Region, yielded: &[CellId]) {
        let outer_length = self.log.len();
        let plan = self.plan;
        let Some(graph) = plan.graphs.get(&region) else {
            // The region has one block, or else no access and at most some exits.
            for block in region.blocks(ir).collect::<Vec<_>>() {
                self.visit_block(ir, block);
                self.yield_cells(ir, block, yielded);
            }
            return self.restore(outer_length);
        };

        let mut arguments = HandleMap::<Block, Vec<Value>>::default();
        for &block in &graph.preorder {
            if let Some(cells) = plan.merged.get(&block) {
                let end = block.arguments(ir).len();
                let location = plan.cells[cells[0]].allocation.location(ir);
                let added = block.insert_arguments(ir, end, &self.types(cells), location);
                arguments.insert(block, added);
            }
        }

        // The dominators of the current block, each with the length of the log on entry to it.
        let mut dominators = Vec::<(Block, usize)>::new();
        for &block in &graph.preorder {
            while let Some((_, length)) =
                dominators.pop_if(|(above, _)| !graph.tree.dominates(*above, block))
            {
                self.restore(length);
            }
            dominators.push((block, self.log.len()));
            if let Some(cells) = plan.merged.get(&block) {
                self.set_all(cells, &arguments[&block]);
            }
            self.visit_block(ir, block);
            self.yield_cells(ir, block, yielded);
            pass_to_successors(ir, block, |ir, successor| {
                Some(self.get_all(ir, plan.merged.get(&successor)?))
            });
        }
        self.restore(outer_length);

        // A block that is never reached may pass anything, even the arguments themselves.
        for block in region.blocks(ir).collect::<Vec<_>>() {
            if !graph.tree.is_reachable(block) {
                pass_to_successors(ir, block, |_, successor| arguments.get(&successor).cloned());
            }
        }
    }

    /// Adds the values of `cells` to the terminator of `block`, if that leaves the op around it.
    fn yield_cells(&mut self, ir: &mut Ir, block: Block, cells: &[CellId]) {
        if !cells.is_empty()
            && let Some(last) = block.last_op(ir)
            && let Some(scope) = block
                .parent(ir)
                .and_then(|op| op.interface::<RegionBranch>(ir))
            && scope.exit_operands(ir, last).is_some()
        {
            let values = self.get_all(ir, cells);
            append_operands(ir, last, &values);
        }
    }
}

/// Makes the branch at the end of `block` also pass what `added` gives for each successor.
fn pass_to_successors(
    ir: &mut Ir,
    block: Block,
    mut added: impl FnMut(&mut Ir, Block) -> Option<Vec<Value>>,
) {
    let Some(branch) = block.last_op(ir).and_then(|op| op.interface::<Branch>(ir)) else {
        return;
    };
    let mut lists = Vec::new();
    for (position, successor) in branch.successors(ir).to_vec().into_iter().enumerate() {
        if let Some(values) = added(ir, successor) {
            let mut passed = branch.passed(ir, position).to_vec();
            passed.extend(values);
            lists.push((position, passed));
        }
    }
    if !lists.is_empty() {
        branch.set_each_successor_operands(ir, &lists);
    }
}
