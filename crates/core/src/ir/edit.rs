//! Moving, rewiring and erasing ops.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Block, Change, ERASED, Ir, NONE, Op, Position, Run, Value};
use crate::Type;

/// The room left between the order numbers of ops that are added at the end of a block.
const ORDER_STRIDE: u64 = 1 << 32;

impl Ir {
    /// Gives `op` an order number between its neighbours'.
    ///
    /// With no room, it spreads out the shortest run of following ops whose span exceeds the square of
    /// its length, which takes amortised logarithmic time (Dietz and Sleator).
    #[inline]
    fn assign_order(&mut self, op: u32) {
        let links = self.ops[op as usize].links;
        let base = self
            .ops
            .get(links.previous as usize)
            .map_or(0, |previous| previous.order);
        let mut end = links.next;
        let mut gaps = 2;
        let stride = loop {
            match self.ops.get(end as usize) {
                Some(limit) if limit.order - base >= gaps * gaps => {
                    break ((limit.order - base) / gaps).min(ORDER_STRIDE);
                }
                Some(limit) => (end, gaps) = (limit.links.next, gaps + 1),
                None => break ORDER_STRIDE,
            }
        };
        let mut current = op;
        let mut order = base;
        while current != end {
            order += stride;
            self.ops[current as usize].order = order;
            current = self.ops[current as usize].links.next;
        }
    }

    #[track_caller]
    pub(crate) fn erase_value(&mut self, value: u32) {
        if let Some((_, user)) = self.operands.uses(value).next() {
            let definer = self
                .handle::<Value>(value)
                .defining_op(self)
                .and_then(|op| self.ops.get(op.index as usize));
            let what = definer.map_or("an argument".into(), |op| format!("a '{}'", op.schema.name));
            let user = self.ops[user as usize].schema.name;
            panic!(
                "{what} was erased while a '{user}' still uses it: use `replace_with`, or erase the users first"
            );
        }
        self.values[value as usize].owner = ERASED;
    }

    /// Erases blocks that may use and branch to one another, with all that they hold.
    #[track_caller]
    pub fn erase_blocks(&mut self, blocks: &[Block]) {
        let ops: Vec<_> = blocks
            .iter()
            .flat_map(|block| block.ops(self))
            .flat_map(|op| op.walk(self))
            .collect();
        self.erase_ops(&ops);
        for block in blocks {
            block.bury(self);
        }
    }

    /// Erases ops that may use one another, with all that they hold. None may lie inside another.
    #[track_caller]
    pub fn erase_all(&mut self, ops: &[Op]) {
        let mut all = Vec::with_capacity(ops.len());
        ops.iter().for_each(|&op| {
            if op.is_leaf(self) {
                all.push(op)
            } else {
                all.extend(op.walk(self))
            }
        });
        self.erase_ops(&all);
    }

    /// Erases ops that are listed with all those inside them, parents first.
    #[track_caller]
    fn erase_ops(&mut self, ops: &[Op]) {
        for op in ops {
            op.release_operands(self, 0..op.operands(self).len());
            self.operands.replace(op.data(self).operands, op.index, &[]);
            if let Some(successors) = op.edges(self).map(|edges| edges.successors) {
                self.successors.replace(successors, op.index, &[]);
            }
        }
        for op in ops.iter().rev() {
            op.bury(self);
        }
    }
}

impl Op {
    /// Moves it, with all that it holds.
    #[inline]
    #[track_caller]
    pub fn move_to(self, ir: &mut Ir, position: Position) {
        let (block, next) = match position {
            Position::Before(next) if next == self => return,
            Position::Before(next) => (position.block(ir), next.index),
            Position::End(block) => (block, NONE),
        };
        block.data(ir);
        self.detach(ir);
        ir.blocks[block.index as usize]
            .ops
            .insert(&mut ir.ops, block.index, self.index, next);
        ir.assign_order(self.index);
        ir.note(Change::Inserted(self));
    }

    #[inline]
    #[track_caller]
    fn detach(self, ir: &mut Ir) {
        if let Some(block) = self.block(ir) {
            if let Some(next) = self.next(ir) {
                ir.note(Change::Uncovered(next));
            }
            ir.blocks[block.index as usize]
                .ops
                .remove(&mut ir.ops, self.index);
        }
    }

    /// Erases it with all that it holds. Nothing outside may still use its values.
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

    #[track_caller]
    fn bury(self, ir: &mut Ir) {
        for position in 0..self.regions(ir).len() {
            let region = self.regions(ir).at(position);
            while let Some(block) = region.entry(ir) {
                block.bury(ir);
            }
            region.data_mut(ir).parent = ERASED;
        }
        for slot in self.data(ir).results.range() {
            ir.erase_value(ir.results[slot]);
        }
        if let &super::OpData {
            properties: NONE,
            edges,
            ..
        } = self.data(ir)
        {
            ir.nested[edges as usize] = None;
        }
        self.detach(ir);
        self.data_mut(ir).links.parent = ERASED;
        ir.erased_ops += 1;
        ir.note(Change::Erased(self));
    }

    /// Makes the users of its results use `values`, and erases it.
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

    fn release_operands(self, ir: &mut Ir, range: Range<usize>) {
        if ir.journal.is_some() {
            range.for_each(|position| ir.note(Change::Released(self.operand(ir, position))));
        }
    }

    /// Makes it use `value` at `position`.
    #[inline]
    #[track_caller]
    pub fn set_operand(self, ir: &mut Ir, position: usize, value: Value) {
        value.data(ir);
        ir.note(Change::Released(self.operand(ir, position)));
        ir.operands
            .set(self.data(ir).operands.start + position as u32, value.index);
        ir.note(Change::Modified(self));
    }

    /// Replaces a range of its operands. [`OperandField::set`](crate::OperandField::set) also keeps
    /// `operandSegmentSizes` right.
    #[track_caller]
    pub fn splice_operands(self, ir: &mut Ir, range: Range<usize>, values: &[Value]) {
        for value in values {
            value.data(ir);
        }
        let old = self.operands(ir);
        let all = old
            .slice(..range.start)
            .chain(values.iter().copied())
            .chain(old.slice(range.end..));
        let all: SmallVec<[u32; 8]> = all.map(|value| value.index).collect();
        self.release_operands(ir, range);
        self.data_mut(ir).operands = ir
            .operands
            .replace(self.data(ir).operands, self.index, &all);
        ir.note(Change::Modified(self));
    }

    /// Makes it branch to `block` at `position`.
    #[track_caller]
    pub fn set_successor(self, ir: &mut Ir, position: usize, block: Block) {
        let _ = (block.data(ir), self.successor(ir, position));
        let start = ir.edges[self.data(ir).edges as usize].successors.start;
        ir.successors.set(start + position as u32, block.index);
        ir.note(Change::Modified(self));
    }

    /// Adds results, the first of them at `position`.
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

    /// Erases the results whose positions `is_kept` rejects. They must be unused.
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
        ir.note(Change::Modified(self));
    }
}
