//! Moving, rewiring and erasing ops.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Block, Change, ERASED, Ir, NONE, Op, Position, Run, Value};
use crate::Type;

/// The gap between the order numbers of ops that are appended to a block.
const ORDER_STRIDE: u64 = 1 << 32;

impl Ir {
    /// Gives `op` an order number between those of its neighbours.
    ///
    /// If there is no gap, this renumbers the shortest run of following ops whose span is at least
    /// the square of its length. That takes amortised logarithmic time (Dietz and Sleator).
    #[inline(always)]
    fn assign_order(&mut self, op: u32) {
        let links = self.ops[op as usize].links;
        let base = self
            .ops
            .get(links.previous as usize)
            .map_or(0, |previous| previous.order);

        // Find `end`, the first op that keeps its number.
        let mut end = links.next;
        let mut gaps = 2;
        let stride = loop {
            let Some(limit) = self.ops.get(end as usize) else {
                break ORDER_STRIDE;
            };
            let span = limit.order - base;
            if span >= gaps * gaps {
                break (span / gaps).min(ORDER_STRIDE);
            }
            end = limit.links.next;
            gaps += 1;
        };

        let mut current = op;
        let mut order = base;
        while current != end {
            order += stride;
            self.ops[current as usize].order = order;
            current = self.ops[current as usize].links.next;
        }
    }

    /// Marks a value as erased, and panics if it is still used.
    #[track_caller]
    pub(crate) fn erase_value(&mut self, value: u32) {
        let first_use = self.values[value as usize].first_use;
        if let Some((_, user)) = self.operands.uses(first_use).next() {
            let definer = self
                .handle::<Value>(value)
                .defining_op(self)
                .and_then(|op| self.ops.get(op.index as usize));
            let subject =
                definer.map_or("an argument".into(), |op| format!("a '{}'", op.schema.name));
            let user = self.ops[user as usize].schema.name;
            panic!(
                "{subject} was erased while a '{user}' still uses it: use `replace_with`, or erase the users first"
            );
        }
        self.values[value as usize].owner = ERASED;
    }

    /// Erases `blocks` and everything in them. They may use one another's values and branch to one
    /// another.
    ///
    /// # Panics
    ///
    /// Panics if an op outside the blocks still uses one of their values or branches to one of
    /// them.
    #[track_caller]
    pub fn erase_blocks(&mut self, blocks: &[Block]) {
        let ops: Vec<_> = blocks
            .iter()
            .flat_map(|block| block.ops(self))
            .flat_map(|op| op.walk(self))
            .collect();
        self.erase_ops(&ops);
        for block in blocks {
            block.erase_emptied(self);
        }
    }

    /// Erases `ops` and everything in them. They may use one another, but none may lie inside
    /// another.
    ///
    /// # Panics
    ///
    /// Panics if an op that is not erased still uses one of their values.
    #[track_caller]
    pub fn erase_all(&mut self, ops: &[Op]) {
        let mut all = Vec::with_capacity(ops.len());
        for &op in ops {
            if op.is_leaf(self) {
                all.push(op);
            } else {
                all.extend(op.walk(self));
            }
        }
        self.erase_ops(&all);
    }

    /// Erases `ops`, which must list every op nested in them, each parent before its children.
    #[track_caller]
    fn erase_ops(&mut self, ops: &[Op]) {
        // All uses are dropped first, since the ops may use one another.
        for op in ops {
            op.note_released_operands(self, 0..op.operands(self).len());
            let operands = op.data(self).operands;
            self.operands
                .replace(&mut self.values, operands, op.index, &[]);
            if let Some(successors) = op.edges(self).map(|edges| edges.successors)
                && let Some(slots) = &mut self.successors
            {
                slots.replace(&mut self.blocks, successors, op.index, &[]);
            }
        }
        for op in ops.iter().rev() {
            op.erase_emptied(self);
        }
    }
}

impl Op {
    /// Moves this op, with everything in it, to `position`.
    #[inline]
    #[track_caller]
    pub fn move_to(self, ir: &mut Ir, position: Position) {
        let (block, next) = match position {
            Position::Before(next) if next == self => return,
            Position::Before(next) => (position.block(ir), next.index),
            Position::End(block) => (block, NONE),
        };
        block.assert_live(ir);
        self.detach(ir);
        self.attach(ir, block, next);
    }

    /// Puts this op, which is in no block, at the end of `block`.
    #[inline]
    pub(crate) fn append_to(self, ir: &mut Ir, block: Block) {
        self.attach(ir, block, NONE);
    }

    /// Puts this op, which is in no block, into `block` before the row `next`.
    #[inline(always)]
    fn attach(self, ir: &mut Ir, block: Block, next: u32) {
        let list = &mut ir.blocks[block.index as usize].ops;
        list.insert(&mut ir.ops, block.index, self.index, next);
        ir.assign_order(self.index);
        ir.note(Change::Inserted(self));
    }

    #[inline]
    #[track_caller]
    fn detach(self, ir: &mut Ir) {
        let Some(block) = self.block(ir) else {
            return;
        };
        if let Some(next) = self.next(ir) {
            ir.note(Change::Uncovered(next));
        }
        let list = &mut ir.blocks[block.index as usize].ops;
        list.remove(&mut ir.ops, self.index);
    }

    /// Erases this op and everything in it.
    ///
    /// # Panics
    ///
    /// Panics if the op is the root of its arena, or if an op outside it still uses one of its
    /// values.
    #[track_caller]
    pub fn erase(self, ir: &mut Ir) {
        assert!(
            self.index != ir.root,
            "a function or a module is erased from the arena around it"
        );
        if self.is_leaf(ir) {
            ir.erase_ops(&[self])
        } else {
            ir.erase_all(&[self])
        }
    }

    /// Erases an op whose uses have been dropped and whose nested ops have been erased.
    #[track_caller]
    fn erase_emptied(self, ir: &mut Ir) {
        for position in 0..self.regions(ir).len() {
            let region = self.regions(ir).at(position);
            while let Some(block) = region.entry(ir) {
                block.erase_emptied(ir);
            }
            region.data_mut(ir).parent = ERASED;
        }
        for slot in self.data(ir).results.range() {
            ir.erase_value(ir.results[slot]);
        }
        let data = self.data(ir);
        if data.is_stand_in() {
            let slot = data.edges as usize;
            ir.nested[slot].take();
        }

        self.detach(ir);
        self.data_mut(ir).links.parent = ERASED;
        ir.erased_ops += 1;
        ir.note(Change::Erased(self));
    }

    /// Replaces all uses of this op's results with `values`, and erases the op.
    ///
    /// # Panics
    ///
    /// Panics unless there is one value for each result.
    #[track_caller]
    #[doc(alias = "replaceOp")]
    pub fn replace_with(self, ir: &mut Ir, values: &[Value]) {
        assert!(
            values.len() == self.results(ir).len(),
            "each result of a replaced op needs a value"
        );
        for (position, &value) in values.iter().enumerate() {
            let result = self.result(ir, position);
            value.inherit_name(ir, result);
            result.replace_uses(ir, value);
        }
        self.erase(ir);
    }

    /// Tells any listener that the operands in `range` are about to lose a use.
    fn note_released_operands(self, ir: &mut Ir, range: Range<usize>) {
        if ir.journal.is_none() {
            return;
        }
        for position in range {
            ir.note(Change::Released(self.operand(ir, position)));
        }
    }

    /// Replaces the operand at `position` with `value`.
    ///
    /// # Panics
    ///
    /// Panics if there is no operand at `position`.
    #[inline]
    #[track_caller]
    pub fn set_operand(self, ir: &mut Ir, position: usize, value: Value) {
        value.assert_live(ir);
        ir.note(Change::Released(self.operand(ir, position)));
        let slot = self.data(ir).operands.start + position as u32;
        ir.operands.set(&mut ir.values, slot, value.index);
        ir.note_new_uses(&[value]);
        ir.note(Change::Modified(self));
    }

    /// Replaces the operands in `range` with `values`. Unlike
    /// [`OperandField::set`](crate::OperandField::set), this does not update `operandSegmentSizes`.
    ///
    /// # Panics
    ///
    /// Panics if `range` reaches past the last operand.
    #[track_caller]
    pub fn splice_operands(self, ir: &mut Ir, range: Range<usize>, values: &[Value]) {
        for value in values {
            value.assert_live(ir);
        }
        let old = self.operands(ir);
        let new: SmallVec<[u32; 8]> = old
            .slice(..range.start)
            .chain(values.iter().copied())
            .chain(old.slice(range.end..))
            .map(|value| value.index)
            .collect();

        self.note_released_operands(ir, range);
        let old_run = self.data(ir).operands;
        self.data_mut(ir).operands = ir
            .operands
            .replace(&mut ir.values, old_run, self.index, &new);
        ir.note_changed_user(self);
        ir.note(Change::Modified(self));
    }

    /// Replaces the successor at `position` with `block`.
    ///
    /// # Panics
    ///
    /// Panics if there is no successor at `position`.
    #[track_caller]
    pub fn set_successor(self, ir: &mut Ir, position: usize, block: Block) {
        block.assert_live(ir);
        // This checks `position`, which could otherwise reach another op's slots.
        self.successor(ir, position);

        let start = ir.edges[self.data(ir).edges as usize].successors.start;
        let slots = ir.successors.get_or_insert_default();
        slots.set(&mut ir.blocks, start + position as u32, block.index);
        ir.note(Change::Modified(self));
    }

    /// Inserts results, the first of them at `position`, and returns them.
    pub fn insert_results(self, ir: &mut Ir, position: usize, types: &[Type]) -> Vec<Value> {
        let added: Vec<_> = types
            .iter()
            .map(|&ty| ir.create_value(ty, self.index, 0))
            .collect();
        let mut all = self.results(ir).to_vec();
        all.splice(position..position, added.iter().copied());
        self.set_results(ir, &all);
        added
    }

    /// Erases the results whose positions `is_kept` rejects.
    ///
    /// # Panics
    ///
    /// Panics if an erased result is still used.
    #[track_caller]
    pub fn retain_results(self, ir: &mut Ir, is_kept: impl Fn(usize) -> bool) {
        let mut kept = Vec::new();
        for (position, result) in self.results(ir).to_vec().into_iter().enumerate() {
            if is_kept(position) {
                kept.push(result)
            } else {
                ir.erase_value(result.index)
            }
        }
        self.set_results(ir, &kept);
    }

    /// Makes `values` the op's results. A run that has to grow moves to the end of the pool.
    fn set_results(self, ir: &mut Ir, values: &[Value]) {
        let mut run = Run {
            len: values.len() as u32,
            ..self.data(ir).results
        };
        if values.len() > self.results(ir).len() {
            run.start = ir.results.len() as u32;
            ir.results.resize(run.range().end, NONE);
        }
        for (position, (slot, value)) in run.range().zip(values).enumerate() {
            ir.results[slot] = value.index;
            value.data_mut(ir).position = position as u32;
        }
        self.data_mut(ir).results = run;
        ir.note_changed_user(self);
        ir.note(Change::Modified(self));
    }
}
