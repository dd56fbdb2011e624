//! Finds what something observable depends on, within one op and all that it holds.
//!
//! This is a backward dataflow analysis. Everything is dead until proven live, so a value that only
//! feeds itself round a loop is dead too. A loop that is not proven to end is live.
//!
//! Ops are first visited from the last to the first. That mostly goes from uses to definitions, so
//! few ops need a second visit, and it reads memory in order.

use hir_analysis::Ranges;
use hir_analysis::dataflow::{Direction, Solver};
use hir_core::interfaces::{Branch, Control, Edge, Loop, LoopShape};
use hir_core::traits::{NoMemoryEffect, RecursiveEffects};
use hir_core::{Block, Handle, Ir, Op, SmallVec, Value, Values, smallvec};

use super::dead::BlockArguments;
use crate::selection::Selection;

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Unvisited,
    /// The op has been visited, and nothing needs it so far.
    Dead,
    /// The op is live, and what it needs has not been marked yet.
    Live,
    /// The op is live, and what it needs has been marked.
    Done,
}

/// The analysis of one arena. Ask it about each nest once, and about the users of a value before
/// the value's definition.
pub(super) struct Liveness {
    /// Arguments of blocks all count as live, unless the caller drops the dead ones.
    block_arguments: BlockArguments,
    ranges: Ranges,
    /// Holds whether each value is live.
    solver: Solver<bool>,
    verdicts: Vec<Verdict>,
    /// The block of the latest live op, whose parent has therefore been marked.
    latest_block: Option<Block>,
    /// The op that gets its first visit next, in each block that has been entered.
    unvisited: Vec<Op>,
    /// The phis that could be dropped, each after the live op that has it.
    phis: Vec<(Op, Value)>,
    dead_ops: Vec<Op>,
    holders: Vec<Op>,
}

/// What is dead in one nest.
pub(super) struct Findings<'a> {
    /// The dead ops. None of them lies inside another.
    pub dead_ops: &'a [Op],
    /// The live ops that have dead phis.
    pub holders: &'a [Op],
    solver: &'a Solver<bool>,
}

impl Findings<'_> {
    pub(super) fn is_live(&self, value: Value) -> bool {
        *self.solver.fact(value)
    }
}

impl Liveness {
    pub(super) fn new(ir: &Ir, block_arguments: BlockArguments) -> Self {
        let mut verdicts = vec![Verdict::Unvisited; ir.op_capacity()];
        verdicts[ir.root().index()] = Verdict::Live;
        Self {
            block_arguments,
            ranges: Ranges::default(),
            solver: Solver::new(ir, Direction::Backward),
            verdicts,
            latest_block: None,
            unvisited: Vec::new(),
            phis: Vec::new(),
            dead_ops: Vec::new(),
            holders: Vec::new(),
        }
    }

    /// Analyses `nest`. Whatever still uses one of its results is taken to be live, and so is a
    /// terminator.
    pub(super) fn of(&mut self, ir: &Ir, nest: Op) -> Findings<'_> {
        self.dead_ops.clear();
        for result in nest.results(ir) {
            if result.is_used(ir) {
                self.solver.raise(ir, result, &true);
            }
        }
        if nest.next(ir).is_none() {
            self.mark_op(nest);
        }

        self.enter(ir, nest);
        while let Some(op) = self.unvisited.pop() {
            if let Some(previous) = op.previous(ir) {
                self.unvisited.push(previous);
            }
            self.enter(ir, op);
        }
        self.findings(ir)
    }

    fn findings(&mut self, ir: &Ir) -> Findings<'_> {
        let is_dead = |op: Op| self.verdicts[op.index()] == Verdict::Dead;
        self.dead_ops
            .retain(|&op| is_dead(op) && !op.parent(ir).is_some_and(is_dead));
        self.holders.clear();
        for (holder, phi) in self.phis.drain(..) {
            if !self.solver.fact(phi) && self.holders.last() != Some(&holder) {
                self.holders.push(holder);
            }
        }
        Findings {
            dead_ops: &self.dead_ops,
            holders: &self.holders,
            solver: &self.solver,
        }
    }

    /// Gives `op` its first visit, and then visits the earlier ops that have turned out to be live.
    #[inline(always)]
    fn enter(&mut self, ir: &Ir, op: Op) {
        if op.has_regions(ir) {
            for region in op.regions(ir) {
                for last in region.blocks(ir).filter_map(|block| block.last_op(ir)) {
                    self.unvisited.push(last);
                }
            }
        }
        let verdict = self.verdicts[op.index()];
        if verdict == Verdict::Done {
            return;
        }
        let is_live = verdict == Verdict::Live
            || op.results(ir).any(|result| *self.solver.fact(result))
            || self.must_run(ir, op);
        if !is_live {
            self.verdicts[op.index()] = Verdict::Dead;
            self.dead_ops.push(op);
            self.solver.watch(op);
            return;
        }
        self.mark_needs(ir, op);
        // The solver gives back only dead ops, and only once something needs them.
        while let Some(revived) = self.solver.next_op() {
            if self.verdicts[revived.index()] != Verdict::Done {
                self.mark_needs(ir, revived);
            }
        }
    }

    /// Whether `op` must run even if nothing uses its results.
    fn must_run(&mut self, ir: &Ir, op: Op) -> bool {
        if op.has_regions(ir) {
            !op.has::<RecursiveEffects>(ir)
                || op.own_effects(ir).is_none_or(|effects| !effects.is_empty())
                || self.ranges.may_not_end(ir, op)
        } else {
            !op.has::<NoMemoryEffect>(ir) && !op.is_dispensable(ir)
        }
    }

    #[inline]
    fn mark_op(&mut self, op: Op) {
        match self.verdicts[op.index()] {
            Verdict::Unvisited => {}
            Verdict::Dead => self.solver.schedule(op),
            Verdict::Live | Verdict::Done => return,
        }
        self.verdicts[op.index()] = Verdict::Live;
    }

    #[inline]
    fn mark_values(&mut self, ir: &Ir, values: Values<'_>) {
        for value in values {
            self.solver.raise(ir, value, &true);
        }
    }

    /// Marks what the live op `op` needs: its parent, its operands and its terminators.
    #[inline(always)]
    fn mark_needs(&mut self, ir: &Ir, op: Op) {
        self.verdicts[op.index()] = Verdict::Done;
        if self.latest_block != op.block(ir) {
            self.latest_block = op.block(ir);
            if let Some(parent) = op.parent(ir) {
                self.mark_op(parent);
            }
        }
        if op.has_regions(ir) {
            self.mark_needs_of_holder(ir, op);
        } else if op.successors(ir).is_empty() {
            self.mark_values(ir, op.operands(ir));
        } else {
            self.mark_needs_of_branch(ir, op);
        }
    }

    /// Marks what a live op with regions needs, and records the phis that may yet prove dead.
    #[inline(never)]
    fn mark_needs_of_holder(&mut self, ir: &Ir, op: Op) {
        if let Some(looping) = op.interface::<Loop>(ir) {
            let shape = looping.shape(ir);
            if shape.can_change_carried(ir, op) {
                return self.mark_needs_of_loop(ir, op, &shape);
            }
        } else if Selection::of(ir, op).is_some() {
            return self.mark_needs_of_selection(ir, op);
        }

        self.mark_needs_of_branch(ir, op);
        for region in op.regions(ir) {
            // Only a lone block may lack a terminator, and checking each of many would take long.
            let is_lone = region.only_block(ir).is_some();
            for block in region.blocks(ir) {
                let terminator = if is_lone {
                    block.terminator(ir)
                } else {
                    block.last_op(ir)
                };
                if let Some(terminator) = terminator {
                    self.mark_op(terminator);
                }
                if !block.is_entry(ir) {
                    self.phis
                        .extend(block.arguments(ir).map(|argument| (op, argument)));
                }
            }
        }
    }

    /// Marks what a live loop needs, if its carried values can be dropped one by one.
    fn mark_needs_of_loop(&mut self, ir: &Ir, op: Op, shape: &LoopShape) {
        self.tie_stages(ir, shape);
        // No operand of an endless loop feeds both an argument and a result.
        if matches!(shape.control, Control::Endless) {
            self.tie(ir, shape.stages[0].state(ir), shape.final_values(ir, op));
        }
        let edges = shape.edges(ir, op);
        for edges in edges.chunk_by(|first, second| first.source == second.source) {
            self.connect_phis(ir, op, edges);
        }
    }

    /// A live selection needs its operands, and each of its results needs what the arms yield for it.
    fn mark_needs_of_selection(&mut self, ir: &Ir, op: Op) {
        self.mark_values(ir, op.operands(ir));
        for result in op.results(ir) {
            self.phis.push((op, result));
        }
        for arm in op.regions(ir).filter(|arm| !arm.is_empty(ir)) {
            let terminator = arm.terminator(ir);
            self.verdicts[terminator.index()] = Verdict::Done;
            for (result, yielded) in op.results(ir).zip(terminator.operands(ir)) {
                self.connect(ir, result, yielded);
            }
        }
    }

    /// Makes `needed` live as soon as `value` is.
    #[inline]
    fn connect(&mut self, ir: &Ir, value: Value, needed: Value) {
        if *self.solver.fact(value) {
            self.solver.raise(ir, needed, &true);
        } else if value != needed {
            self.solver.connect(ir, value, needed);
        }
    }

    /// Makes each of `first` stay or go together with its counterpart in `second`.
    fn tie(&mut self, ir: &Ir, first: Values<'_>, second: Values<'_>) {
        for (first, second) in first.zip(second) {
            self.connect(ir, first, second);
            self.connect(ir, second, first);
        }
    }

    /// Unless a loop's stages are independent, a carried value stays in all of them or in none.
    fn tie_stages(&mut self, ir: &Ir, shape: &LoopShape) {
        if shape.has_independent_stages {
            return;
        }
        for pair in shape.stages.windows(2) {
            self.tie(ir, pair[0].state(ir), pair[1].state(ir));
        }
    }

    /// Handles the `edges` that leave one source in `holder`. A phi needs the operand that feeds
    /// it, and all the phis that one operand feeds stay or go together.
    fn connect_phis(&mut self, ir: &Ir, holder: Op, edges: &[Edge<'_>]) {
        let source = edges[0].source;
        let passed = edges[0].operands.clone();
        let operands = source.operands(ir);
        self.verdicts[source.index()] = Verdict::Done;
        // An early exit needs the conditional whose block it ends.
        if source != holder
            && let Some(parent) = source.parent(ir)
        {
            self.mark_op(parent);
        }
        self.mark_values(ir, operands.slice(..passed.start));
        self.mark_values(ir, operands.slice(passed.end..));
        for (number, edge) in edges.iter().enumerate() {
            let next_edge = edges.get(number + 1).unwrap_or(&edges[0]);
            for (position, operand) in operands.slice(passed.clone()).enumerate() {
                let phi = edge.inputs.at(position);
                self.phis.push((holder, phi));
                self.connect(ir, phi, operand);
                self.connect(ir, phi, next_edge.inputs.at(position));
            }
        }
    }

    /// An operand that goes to an argument of a successor is needed only if that argument is,
    /// provided that both can be dropped. All other operands are needed.
    fn mark_needs_of_branch(&mut self, ir: &Ir, op: Op) {
        let branch = match op.interface::<Branch>(ir) {
            Some(branch) if self.block_arguments == BlockArguments::DropDead => branch,
            _ => {
                for successor in op.successors(ir) {
                    self.mark_values(ir, successor.arguments(ir));
                }
                self.mark_values(ir, op.operands(ir));
                return;
            }
        };
        let mut is_passed: SmallVec<[bool; 16]> = smallvec![false; op.operands(ir).len()];
        for (position, successor) in op.successors(ir).enumerate() {
            let passed = branch.successor_operands(ir, position);
            is_passed[passed.clone()].fill(true);
            for (argument, operand) in successor.arguments(ir).zip(op.operands(ir).slice(passed)) {
                self.connect(ir, argument, operand);
            }
        }
        for (operand, is_passed) in op.operands(ir).zip(is_passed) {
            if !is_passed {
                self.solver.raise(ir, operand, &true);
            }
        }
    }
}
