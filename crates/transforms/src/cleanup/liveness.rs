//! What something observable depends on, within one op and all that it holds.
//!
//! Everything is dead until proven live, so a value that only feeds itself round a loop is dead too. A loop
//! that is not proven to end is live.
//!
//! Ops take turns from the last to the first, which is mostly from uses to definitions, and reads memory in order.
//! Nothing is followed ahead of its turn: what a phi needs is noted when the op that feeds it is visited.

use hir_analysis::Ranges;
use hir_core::interfaces::{Branch, Loop, LoopLike, LoopShape, RegionBranch};
use hir_core::traits::{NoMemoryEffect, RecursiveEffects};
use hir_core::{Block, Handle, Ir, Op, SmallVec, Value};

use crate::selection::Selection;

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    /// It has not had its turn, and nothing needs it so far.
    Waiting,
    /// It has had its turn, and nothing needs it so far.
    Dead,
    Live,
    /// It is live, and its operands have been dealt with as edges among regions.
    Settled,
}

/// Stands for a value that is live, in place of where its list of needs starts.
const LIVE: u32 = u32::MAX;

/// It is asked about the nests of one arena, each once, and the users of a value before its definition.
#[derive(Default)]
pub(super) struct Liveness {
    drops_block_arguments: bool,
    ranges: Ranges,
    ops: Vec<Verdict>,
    values: Vec<u32>,
    /// The values that phis need once they are live, as lists that are linked by position from 1.
    needs: Vec<(Value, u32)>,
    /// The phis that could be dropped, each with the live op that has them.
    phis: Vec<(Op, Value)>,
    /// The block of the op that was visited last.
    block: Option<Block>,
    /// The op whose turn comes next in each block that has been entered.
    turns: Vec<Op>,
    /// Ops that turned out to be live after their turn.
    late_ops: Vec<Op>,
    /// The lists of the phis that have just turned out to be live.
    due_needs: Vec<u32>,
    dead_ops: Vec<Op>,
    holders: Vec<Op>,
}

/// What is dead in one nest.
pub(super) struct Findings<'a> {
    /// None of them lies inside another.
    pub dead_ops: &'a [Op],
    /// The live ops that have dead phis.
    pub holders: &'a [Op],
    values: &'a [u32],
}

impl Findings<'_> {
    pub(super) fn is_live(&self, value: Value) -> bool {
        self.values[value.index()] == LIVE
    }
}

/// `op` as a region op whose phis can be dropped one by one, with its shape if it is a loop.
fn as_editable(ir: &Ir, op: Op) -> Option<(RegionBranch, Option<LoopShape>)> {
    match op.interface::<Loop>(ir) {
        Some(looping) => looping
            .can_change_carried(ir)
            .then_some((op.interface(ir)?, Some(looping.shape(ir)))),
        None => Selection::of(ir, op).map(|selection| (selection.0, None)),
    }
}

impl Liveness {
    pub(super) fn new(ir: &Ir, drops_block_arguments: bool) -> Self {
        let mut ops = vec![Verdict::Waiting; ir.op_capacity()];
        ops[ir.root().index()] = Verdict::Live;
        Self {
            drops_block_arguments,
            ops,
            values: vec![0; ir.value_capacity()],
            ..Self::default()
        }
    }

    /// Whatever still uses a result of `nest` is taken to be live, and so is a terminator.
    pub(super) fn of(&mut self, ir: &Ir, nest: Op) -> Findings<'_> {
        self.needs.clear();
        self.dead_ops.clear();
        nest.results(ir)
            .filter(|result| result.is_used(ir))
            .for_each(|result| self.mark(ir, result));
        if nest.next(ir).is_none() {
            self.mark_op(nest);
        }
        self.take_turn(ir, nest);
        while let Some(op) = self.turns.pop() {
            self.turns.extend(op.previous(ir));
            self.take_turn(ir, op);
        }

        let Self {
            ops,
            values,
            phis,
            dead_ops,
            holders,
            ..
        } = self;
        let is_dead = |op: Op| ops[op.index()] == Verdict::Dead;
        dead_ops.retain(|&op| is_dead(op) && !op.parent(ir).is_some_and(is_dead));
        holders.clear();
        holders.extend(
            phis.drain(..)
                .filter(|(_, phi)| values[phi.index()] != LIVE)
                .map(|(op, _)| op),
        );
        holders.dedup();
        Findings {
            dead_ops,
            holders,
            values,
        }
    }

    #[inline(always)]
    fn take_turn(&mut self, ir: &Ir, op: Op) {
        if op.has_regions(ir) {
            self.turns.extend(
                op.regions(ir)
                    .flat_map(|region| region.blocks(ir))
                    .filter_map(|block| block.last_op(ir)),
            );
        }
        if self.ops[op.index()] == Verdict::Waiting {
            self.ops[op.index()] = if self.is_needed(ir, op) {
                Verdict::Live
            } else {
                Verdict::Dead
            };
        }
        match self.ops[op.index()] {
            Verdict::Live => self.visit(ir, op),
            Verdict::Dead => self.dead_ops.push(op),
            Verdict::Waiting | Verdict::Settled => {}
        }
        if !self.late_ops.is_empty() || !self.due_needs.is_empty() {
            self.catch_up(ir);
        }
    }

    /// Whether `op` must run even if nothing uses its results.
    fn is_needed(&mut self, ir: &Ir, op: Op) -> bool {
        if op.has_regions(ir) {
            !op.has::<RecursiveEffects>(ir)
                || op.own_effects(ir).is_none_or(|effects| !effects.is_empty())
                || self.ranges.may_not_end(ir, op)
        } else {
            !op.has::<NoMemoryEffect>(ir) && !op.is_dispensable(ir)
        }
    }

    fn catch_up(&mut self, ir: &Ir) {
        loop {
            while let Some(list) = self.due_needs.pop() {
                let (needed, rest) = self.needs[list as usize - 1];
                self.due_needs.extend(Some(rest).filter(|&rest| rest != 0));
                self.mark(ir, needed);
            }
            let Some(op) = self.late_ops.pop() else {
                return;
            };
            if self.ops[op.index()] == Verdict::Live {
                self.visit(ir, op);
            }
        }
    }

    #[inline]
    fn mark_op(&mut self, op: Op) {
        match self.ops[op.index()] {
            Verdict::Waiting => {}
            Verdict::Dead => self.late_ops.push(op),
            Verdict::Live | Verdict::Settled => return,
        }
        self.ops[op.index()] = Verdict::Live;
    }

    #[inline]
    fn mark(&mut self, ir: &Ir, value: Value) {
        let needs = std::mem::replace(&mut self.values[value.index()], LIVE);
        if needs != LIVE {
            if let Some(op) = value
                .defining_op(ir)
                .or_else(|| value.block(ir)?.parent(ir))
            {
                self.mark_op(op);
            }
            if needs != 0 {
                self.due_needs.push(needs);
            }
        }
    }

    fn add_need(&mut self, ir: &Ir, phi: Value, needed: Value) {
        match self.values[phi.index()] {
            LIVE => self.mark(ir, needed),
            others => {
                self.needs.push((needed, others));
                self.values[phi.index()] = self.needs.len() as u32;
            }
        }
    }

    #[inline]
    fn visit(&mut self, ir: &Ir, op: Op) {
        if std::mem::replace(&mut self.block, op.block(ir)) != op.block(ir)
            && let Some(parent) = op.parent(ir)
        {
            self.mark_op(parent);
        }
        if op.has_regions(ir) {
            self.visit_holder(ir, op);
        } else if op.successors(ir).is_empty() {
            op.operands(ir).for_each(|operand| self.mark(ir, operand));
        } else {
            self.visit_branch(ir, op);
        }
    }

    fn visit_holder(&mut self, ir: &Ir, op: Op) {
        if let Some((branch, shape)) = as_editable(ir, op) {
            return self.visit_editable(ir, branch, shape);
        }
        self.visit_branch(ir, op);
        for region in op.regions(ir) {
            // Only a lone block may lack a terminator, and looking at each of many would take long.
            let is_lone = region.only_block(ir).is_some();
            for block in region.blocks(ir) {
                if let Some(end) = if is_lone {
                    block.terminator(ir)
                } else {
                    block.last_op(ir)
                } {
                    self.mark_op(end);
                }
                if !block.is_entry(ir) {
                    self.phis
                        .extend(block.arguments(ir).map(|argument| (op, argument)));
                }
            }
        }
    }

    /// A phi needs its inputs, and all the phis that one operand feeds stay or go together.
    fn visit_editable(&mut self, ir: &Ir, branch: RegionBranch, shape: Option<LoopShape>) {
        for pair in shape
            .iter()
            .filter(|shape| !shape.has_independent_stages)
            .flat_map(|shape| shape.stages.windows(2))
        {
            for (first, second) in pair[0].state(ir).zip(pair[1].state(ir)) {
                self.add_need(ir, first, second);
                self.add_need(ir, second, first);
            }
        }
        for edges in branch
            .edges(ir)
            .chunk_by(|first, second| first.source == second.source)
        {
            let operands = edges[0].source.operands(ir);
            let passed = edges[0].operands.clone();
            self.ops[edges[0].source.index()] = Verdict::Settled;
            operands
                .slice(..passed.start)
                .chain(operands.slice(passed.end..))
                .for_each(|value| self.mark(ir, value));
            for (edge, other) in edges.iter().zip(edges.iter().cycle().skip(1)) {
                for (position, operand) in operands.slice(passed.clone()).enumerate() {
                    let phi = edge.inputs.at(position);
                    self.phis.push((*branch, phi));
                    self.add_need(ir, phi, operand);
                    self.add_need(ir, phi, other.inputs.at(position));
                }
            }
        }
    }

    /// An argument of a successor needs what is passed to it, if that can be dropped with it.
    fn visit_branch(&mut self, ir: &Ir, op: Op) {
        let branch = op
            .interface::<Branch>(ir)
            .filter(|_| self.drops_block_arguments);
        let mut is_passed: SmallVec<[bool; 16]> = hir_core::smallvec![false; op.operands(ir).len()];
        for (position, successor) in op.successors(ir).enumerate() {
            let Some(passed) = branch.map(|branch| branch.successor_operands(ir, position)) else {
                successor
                    .arguments(ir)
                    .for_each(|argument| self.mark(ir, argument));
                continue;
            };
            is_passed[passed.clone()].fill(true);
            for (argument, operand) in successor.arguments(ir).zip(op.operands(ir).slice(passed)) {
                self.add_need(ir, argument, operand);
            }
        }
        let own = op
            .operands(ir)
            .zip(is_passed)
            .filter(|(_, is_passed)| !is_passed);
        own.for_each(|(operand, _)| self.mark(ir, operand));
    }
}
