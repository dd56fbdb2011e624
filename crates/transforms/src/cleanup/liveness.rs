//! Removes what nothing observable depends on: ops, carried values, results of conditionals and block arguments.
//!
//! Everything is dead until proven live, so a value that only feeds itself round a loop goes too. A loop
//! that is not proven to end stays.
//!
//! Ops take turns from the last made to the first, which is mostly from uses to definitions, and reads memory in order.
//! Nothing is followed ahead of its turn: what a phi needs is noted when the op that feeds it is visited.

use hir_analysis::Ranges;
use hir_core::interfaces::{Branch, Loop, LoopShape, RegionBranch};
use hir_core::traits::{NoMemoryEffect, RecursiveEffects};
use hir_core::{Block, Handle, Ir, Op, SmallVec, Value};

use crate::selection::Selection;

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Unproven,
    Live,
    /// A terminator whose operands have been dealt with by the op around it.
    Settled,
}

/// Stands for a value that is live, in place of where its list of needs starts.
const LIVE: u32 = u32::MAX;

struct Liveness<'a> {
    ir: &'a Ir,
    drops_block_arguments: bool,
    ops: Vec<Verdict>,
    values: Vec<u32>,
    /// The values that phis need once they are live, as lists that are linked by position from 1.
    needs: Vec<(Value, u32)>,
    /// The phis that could be dropped, each with the live op that has them.
    phis: Vec<(Op, Value)>,
    /// The ops before this row have yet to get their turn.
    cursor: usize,
    /// The block of the op that was visited last.
    block: Option<Block>,
    /// Ops that turned out to be live after their turn.
    late_ops: Vec<Op>,
    /// The lists of the phis that have just turned out to be live.
    due_needs: Vec<u32>,
}

/// `op` as a region op whose phis can be dropped one by one, with its shape if it is a loop.
fn as_editable(ir: &Ir, op: Op) -> Option<(RegionBranch, Option<LoopShape>)> {
    match op.interface::<Loop>(ir).map(|looping| looping.shape(ir)) {
        Some(shape) => shape.can_carry().then_some((op.interface(ir)?, Some(shape))),
        None => Selection::of(ir, op).map(|selection| (selection.0, None)),
    }
}

impl Liveness<'_> {
    #[inline]
    fn mark_op(&mut self, op: Op) {
        if self.ops[op.index()] == Verdict::Unproven {
            self.ops[op.index()] = Verdict::Live;
            if op.index() >= self.cursor {
                self.late_ops.push(op);
            }
        }
    }

    #[inline]
    fn mark(&mut self, value: Value) {
        let needs = std::mem::replace(&mut self.values[value.index()], LIVE);
        if needs != LIVE {
            if let Some(op) = value.defining_op(self.ir).or_else(|| value.block(self.ir)?.parent(self.ir)) {
                self.mark_op(op);
            }
            if needs != 0 {
                self.due_needs.push(needs);
            }
        }
    }

    fn mark_operands(&mut self, op: Op, spared: std::ops::Range<usize>) {
        let operands = op.operands(self.ir);
        operands.slice(..spared.start).chain(operands.slice(spared.end..)).for_each(|value| self.mark(value));
    }

    fn add_need(&mut self, phi: Value, needed: Value) {
        match self.values[phi.index()] {
            LIVE => self.mark(needed),
            others => {
                self.needs.push((needed, others));
                self.values[phi.index()] = self.needs.len() as u32;
            }
        }
    }

    /// A phi needs its inputs, and all the phis that one operand feeds stay or go together.
    fn visit_editable(&mut self, branch: RegionBranch, shape: Option<LoopShape>) {
        for pair in shape.iter().filter(|shape| !shape.has_independent_stages).flat_map(|shape| shape.stages.windows(2))
        {
            for (first, second) in pair[0].state(self.ir).zip(pair[1].state(self.ir)) {
                self.add_need(first, second);
                self.add_need(second, first);
            }
        }
        for edges in branch.edges(self.ir).chunk_by(|first, second| first.source == second.source) {
            let (source, passed) = (edges[0].source, edges[0].operands.clone());
            self.ops[source.index()] = Verdict::Settled;
            self.mark_operands(source, passed.clone());
            for (edge, other) in edges.iter().zip(edges.iter().cycle().skip(1)) {
                for (position, operand) in source.operands(self.ir).slice(passed.clone()).enumerate() {
                    self.phis.push((*branch, edge.inputs.at(position)));
                    self.add_need(edge.inputs.at(position), operand);
                    if edges.len() > 1 {
                        self.add_need(edge.inputs.at(position), other.inputs.at(position));
                    }
                }
            }
        }
    }

    #[inline]
    fn visit_op(&mut self, op: Op) {
        let ir = self.ir;
        if std::mem::replace(&mut self.block, op.block(ir)) != op.block(ir)
            && let Some(parent) = op.parent(ir)
        {
            self.mark_op(parent);
        }
        if op.has_regions(ir) {
            self.visit_holder(op);
        } else if op.successors(ir).is_empty() {
            op.operands(ir).for_each(|operand| self.mark(operand));
        } else {
            self.visit_branch(op);
        }
    }

    fn visit_holder(&mut self, op: Op) {
        let ir = self.ir;
        if let Some((branch, shape)) = as_editable(ir, op) {
            return self.visit_editable(branch, shape);
        }
        self.visit_branch(op);
        for region in op.regions(ir) {
            // Only a lone block may lack a terminator, and looking at each of many would take long.
            let is_lone = region.only_block(ir).is_some();
            for block in region.blocks(ir) {
                if let Some(end) = if is_lone { block.terminator(ir) } else { block.last_op(ir) } {
                    self.mark_op(end);
                }
                if !block.is_entry(ir) {
                    self.phis.extend(block.arguments(ir).map(|argument| (op, argument)));
                }
            }
        }
    }

    /// An argument of a successor needs what is passed to it, if that can be dropped with it.
    fn visit_branch(&mut self, op: Op) {
        let ir = self.ir;
        let branch = op.interface::<Branch>(ir).filter(|_| self.drops_block_arguments);
        let mut is_passed: SmallVec<[bool; 16]> = hir_core::smallvec![false; op.operands(ir).len()];
        for (position, successor) in op.successors(ir).enumerate() {
            let Some(passed) = branch.map(|branch| branch.successor_operands(ir, position)) else {
                successor.arguments(ir).for_each(|argument| self.mark(argument));
                continue;
            };
            is_passed[passed.clone()].fill(true);
            for (argument, operand) in successor.arguments(ir).zip(op.operands(ir).slice(passed)) {
                self.add_need(argument, operand);
            }
        }
        op.operands(ir).zip(is_passed).filter(|(_, is_passed)| !is_passed).for_each(|(operand, _)| self.mark(operand));
    }

    fn catch_up(&mut self) {
        loop {
            while let Some(list) = self.due_needs.pop() {
                let (needed, rest) = self.needs[list as usize - 1];
                self.due_needs.extend(Some(rest).filter(|&rest| rest != 0));
                self.mark(needed);
            }
            let Some(op) = self.late_ops.pop() else { return };
            if self.ops[op.index()] == Verdict::Live {
                self.visit_op(op);
            }
        }
    }
}

/// Whether `op` must run even if nothing uses its results.
fn is_needed(ir: &Ir, op: Op, ranges: &mut Ranges) -> bool {
    if op.has_regions(ir) {
        !op.has::<RecursiveEffects>(ir)
            || op.own_effects(ir).is_none_or(|effects| !effects.is_empty())
            || ranges.may_not_end(ir, op)
    } else {
        !op.has::<NoMemoryEffect>(ir) && !op.is_dispensable(ir)
    }
}

pub(super) fn remove_dead(ir: &mut Ir, drops_block_arguments: bool) {
    let mut live = Liveness {
        ir,
        drops_block_arguments,
        ops: vec![Verdict::Unproven; ir.op_capacity()],
        values: vec![0; ir.value_capacity()],
        needs: Vec::new(),
        phis: Vec::new(),
        cursor: ir.op_capacity(),
        block: None,
        late_ops: Vec::new(),
        due_needs: Vec::new(),
    };
    let (mut ranges, mut dead) = (Ranges::default(), Vec::new());
    for op in ir.all_ops().rev() {
        live.cursor = op.index();
        match live.ops[op.index()] {
            Verdict::Live => live.visit_op(op),
            Verdict::Settled => {}
            Verdict::Unproven if op == ir.root() || is_needed(ir, op, &mut ranges) => live.mark_op(op),
            Verdict::Unproven => dead.push(op),
        }
        if !live.late_ops.is_empty() || !live.due_needs.is_empty() {
            live.catch_up();
        }
    }
    let Liveness { ops, values, phis, .. } = live;
    let is_live = |op: Op| ops[op.index()] != Verdict::Unproven;
    dead.retain(|&op| !is_live(op) && op.parent(ir).is_some_and(is_live));
    let mut holders: Vec<_> =
        phis.into_iter().filter(|(_, phi)| values[phi.index()] != LIVE).map(|(op, _)| op).collect();
    holders.dedup();
    sweep(ir, &dead, &holders, &|value| values[value.index()] == LIVE, drops_block_arguments);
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
                    if let Some(kept) = liveness_of(ir, stage.state(ir).to_vec()) {
                        looping.retain_carried(ir, position, &|at| kept[at]);
                    }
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
            if block.arguments(ir).all(is_live) {
                continue;
            }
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
    if let Some(block) = limbo.and_then(|stand_in| stand_in.block(ir)) {
        block.erase(ir);
    }
}
