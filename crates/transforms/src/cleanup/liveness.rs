//! Removes what nothing observable depends on: ops, carried values, results of conditionals and block arguments.
//!
//! Everything is dead until proven live, so a value that only feeds itself round a loop goes too. A loop
//! that is not proven to end stays.

use hir_analysis::{Phi, Ranges};
use hir_core::interfaces::{Branch, Loop, RegionBranch};
use hir_core::traits::{NoMemoryEffect, RecursiveEffects, Terminator};
use hir_core::{Block, Handle, Ir, Op, SmallVec, Use, Value, ValueOrigin};

use crate::selection::Selection;

struct Liveness<'a> {
    ir: &'a Ir,
    drops_block_arguments: bool,
    ops: Vec<bool>,
    values: Vec<bool>,
    /// Ops that are live, and whose needs have yet to be marked.
    pending_ops: Vec<Op>,
    pending_values: Vec<Value>,
}

/// `op` as a region op whose phis can be dropped one by one.
fn as_editable(ir: &Ir, op: Op) -> Option<RegionBranch> {
    match op.interface::<Loop>(ir) {
        Some(looping) => op.interface(ir).filter(|_| looping.shape(ir).can_carry()),
        None => Selection::of(ir, op).map(|selection| selection.0),
    }
}

impl Liveness<'_> {
    #[inline]
    fn mark_op(&mut self, op: Op) {
        if !std::mem::replace(&mut self.ops[op.index()], true) {
            self.pending_ops.push(op);
        }
    }

    #[inline]
    fn mark(&mut self, value: Value) {
        if !std::mem::replace(&mut self.values[value.index()], true) {
            match value.defining_op(self.ir).filter(|op| op.regions(self.ir).is_empty()) {
                Some(op) => self.mark_op(op),
                None => self.pending_values.push(value),
            }
        }
    }

    fn mark_operands(&mut self, op: Op, spared: &[std::ops::Range<usize>]) {
        op.operands(self.ir)
            .enumerate()
            .filter(|(at, _)| !spared.iter().any(|range| range.contains(at)))
            .for_each(|(_, value)| self.mark(value));
    }

    fn has_editable_arguments(&self, block: Block) -> bool {
        self.drops_block_arguments && block.branches(self.ir).all(|edge| edge.op.interface::<Branch>(self.ir).is_some())
    }

    fn visit_op(&mut self, op: Op) {
        let ir = self.ir;
        op.parent(ir).into_iter().for_each(|parent| self.mark_op(parent));
        if op.regions(ir).is_empty() {
            return self.visit_plain(op);
        }
        let editable = as_editable(ir, op);
        self.mark_operands(op, editable.map(|branch| branch.entry_operands(ir)).as_slice());
        for block in op.regions(ir).flat_map(|region| region.blocks(ir)) {
            if !block.is_entry(ir) && !self.has_editable_arguments(block) {
                block.arguments(ir).for_each(|argument| self.mark(argument));
            }
            let Some(last) = block.terminator(ir) else { continue };
            match editable.and_then(|branch| branch.exit_operands(ir, last)) {
                Some(passed) => {
                    self.ops[last.index()] = true;
                    self.mark_operands(last, &[passed]);
                }
                None => self.mark_op(last),
            }
        }
    }

    fn visit_plain(&mut self, op: Op) {
        let ir = self.ir;
        let Some(branch) = (!op.successors(ir).is_empty()).then(|| op.interface::<Branch>(ir)).flatten() else {
            return op.operands(ir).for_each(|operand| self.mark(operand));
        };
        let mut is_passed = vec![false; op.operands(ir).len()];
        (0..op.successors(ir).len()).for_each(|position| is_passed[branch.successor_operands(ir, position)].fill(true));
        op.operands(ir).zip(is_passed).filter(|(_, is_passed)| !is_passed).for_each(|(operand, _)| self.mark(operand));
    }

    /// A phi needs its inputs. All the phis that one operand feeds stay or go together.
    fn visit_phi(&mut self, value: Value) {
        let ir = self.ir;
        let holder = match value.origin(ir) {
            ValueOrigin::Result(op, _) => op,
            ValueOrigin::Argument(block, position) if !block.is_entry(ir) => {
                let passed = |edge: Use| {
                    edge.op.interface::<Branch>(ir).map(|branch| branch.passed(ir, edge.position).at(position))
                };
                return block.branches(ir).filter_map(passed).for_each(|input| self.mark(input));
            }
            ValueOrigin::Argument(block, _) => block.parent(ir).unwrap_or(ir.root()),
        };
        self.mark_op(holder);
        let Some((branch, phi)) = as_editable(ir, holder).zip(Phi::of(ir, value)) else { return };
        phi.values(ir).for_each(|input| self.mark(input));
        for edge in branch.edges(ir) {
            let feeds = |operand: &&Use| operand.op == edge.source && edge.operands.contains(&operand.position);
            phi.incoming
                .iter()
                .filter(feeds)
                .for_each(|operand| self.mark(edge.inputs.at(operand.position - edge.operands.start)));
        }
    }
}

/// Whether `op` must run even if nothing uses its results.
fn is_needed(ir: &Ir, op: Op, ranges: &mut Ranges) -> bool {
    match op.regions(ir).is_empty() {
        true if op.has::<Terminator>(ir) => !op.has::<NoMemoryEffect>(ir),
        true => !op.is_dispensable(ir),
        false => {
            !op.has::<RecursiveEffects>(ir)
                || op.own_effects(ir).is_none_or(|effects| !effects.is_empty())
                || ranges.may_not_end(ir, op)
        }
    }
}

pub(super) fn remove_dead(ir: &mut Ir, drops_block_arguments: bool) -> bool {
    let (ops, values) = (vec![false; ir.op_capacity()], vec![false; ir.value_capacity()]);
    let (mut live, mut ranges) = (
        Liveness { ir, drops_block_arguments, ops, values, pending_ops: Vec::new(), pending_values: Vec::new() },
        Ranges::default(),
    );
    for op in ir.root().walk(ir).filter(|&op| op == ir.root() || is_needed(ir, op, &mut ranges)) {
        live.mark_op(op);
        loop {
            match (live.pending_ops.pop(), live.pending_values.pop()) {
                (None, None) => break,
                (op, value) => {
                    op.into_iter().for_each(|op| live.visit_op(op));
                    value.into_iter().for_each(|value| live.visit_phi(value));
                }
            }
        }
    }
    let (mut dead, mut holders, mut walk) = (Vec::new(), Vec::new(), ir.root().walk(ir));
    while let Some(op) = walk.next() {
        if !live.ops[op.index()] {
            dead.push(op);
            walk.skip_contents();
        } else if !op.regions(ir).is_empty() {
            holders.push(op);
        }
    }
    let (values, revision) = (live.values, ir.revision());
    sweep(ir, &dead, &holders, &|value| values[value.index()], drops_block_arguments);
    ir.revision() != revision
}

fn sweep(ir: &mut Ir, dead: &[Op], holders: &[Op], is_live: &dyn Fn(Value) -> bool, drops_block_arguments: bool) {
    // Dead phis and dead ops use one another, so the users of those phis first get a stand-in that belongs to nothing.
    let mut limbo = None;
    let mut liveness_of = |ir: &mut Ir, values: Vec<Value>| {
        for &value in values.iter().filter(|&&value| !is_live(value)) {
            let stand_in = *limbo.get_or_insert_with(|| {
                ir.create_block().add_argument(ir, hir_core::Type::NONE, hir_core::Location::UNKNOWN)
            });
            value.replace_uses(ir, stand_in);
        }
        Some(values.into_iter().map(is_live).collect::<SmallVec<[bool; 8]>>()).filter(|kept| kept.contains(&false))
    };
    for &op in holders {
        match op.interface::<Loop>(ir).map(|looping| (looping, looping.shape(ir))) {
            Some((looping, shape)) if shape.can_carry() => {
                liveness_of(ir, looping.loop_results(ir).to_vec());
                for (position, stage) in shape.stages.iter().enumerate() {
                    liveness_of(ir, stage.state(ir).to_vec())
                        .into_iter()
                        .for_each(|kept| looping.retain_carried(ir, position, &|at| kept[at]));
                }
            }
            None if !op.results(ir).all(is_live) && Selection::of(ir, op).is_some() => {
                let kept = liveness_of(ir, op.results(ir).to_vec()).unwrap_or_default();
                for terminator in op.regions(ir).filter_map(|region| region.entry(ir)?.last_op(ir)).collect::<Vec<_>>()
                {
                    let given: Vec<_> =
                        terminator.operands(ir).zip(&kept).filter(|(_, kept)| **kept).map(|(value, _)| value).collect();
                    terminator.splice_operands(ir, 0..kept.len(), &given);
                }
                op.retain_results(ir, |at| kept[at]);
            }
            _ => {}
        }
        for block in op
            .regions(ir)
            .flat_map(|region| region.blocks(ir).skip(1))
            .filter(|_| drops_block_arguments)
            .collect::<Vec<_>>()
        {
            let Some(kept) = liveness_of(ir, block.arguments(ir).to_vec()) else { continue };
            for (branch, position) in block
                .branches(ir)
                .filter_map(|edge| Some((edge.op.interface::<Branch>(ir)?, edge.position)))
                .collect::<Vec<_>>()
            {
                let given: Vec<_> =
                    branch.passed(ir, position).zip(&kept).filter(|(_, kept)| **kept).map(|(value, _)| value).collect();
                branch.set_successor_operands(ir, position, &given);
            }
            block.retain_arguments(ir, |at| kept[at]);
        }
    }
    ir.erase_all(dead);
    limbo.and_then(|stand_in| stand_in.block(ir)).into_iter().for_each(|block| block.erase(ir));
}
