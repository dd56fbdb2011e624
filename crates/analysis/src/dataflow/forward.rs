//! Sparse conditional forward analysis, across branches and regions alike.
//!
//! A block is unreachable until a reachable branch may go there, and a value has the bottom fact
//! until a reachable op gives it another. So a value that goes round a loop unchanged, or that only
//! an unreachable branch changes, keeps the fact that it started with.

use std::collections::BTreeSet;

use hashbrown::HashSet;
use hir_core::interfaces::{
    Branch, BranchPoint, BranchPoints, Control, EarlyExit, Exit, ExitKind, Loop, LoopLike,
    RegionBranch,
};
use hir_core::{Attr, Block, Handle, Ir, Op, SmallVec, Value, Values};

use super::{Direction, Lattice, Solver};

/// An op with more operands than this is *wide*. It is visited only when no other op waits, so that
/// each link of a chain of changes does not cost another visit.
const WIDE: usize = 64;

/// An analysis in which facts flow from the operands of each op to its results.
///
/// The analysis speaks only of plain ops. [`ForwardFacts::compute`] carries its facts through
/// branches, conditionals and loops.
pub trait ForwardAnalysis {
    /// What is known about one value.
    type Fact: Lattice;

    /// Returns the fact that holds for `value` whatever computes it. Function arguments and
    /// induction variables get this.
    fn unknown(&mut self, ir: &Ir, value: Value) -> Self::Fact;

    /// Returns a fact for each result of `op`, given those of its operands, or `None` if the
    /// analysis does not understand the op. Greater operands must not give lesser results.
    fn transfer(
        &mut self,
        ir: &Ir,
        op: Op,
        operands: &[Self::Fact],
    ) -> Option<SmallVec<[Self::Fact; 2]>>;

    /// Returns the constant that a value with this fact is, if there is one. A branch on a constant
    /// is followed one way only.
    fn as_constant(&self, _fact: &Self::Fact) -> Option<Attr> {
        None
    }
}

/// The result of a [`ForwardAnalysis`] on one arena.
pub struct ForwardFacts<Fact> {
    solver: Solver<Fact>,
    /// Whether control may reach each block.
    is_reachable: Vec<bool>,
}

impl<Fact: Lattice> ForwardFacts<Fact> {
    /// Runs `analysis` on all of `ir`, to a fixed point.
    pub fn compute(ir: &Ir, analysis: &mut impl ForwardAnalysis<Fact = Fact>) -> Self {
        let mut propagation = Propagation {
            ir,
            analysis,
            solver: Solver::new(ir, Direction::Forward),
            is_reachable: vec![false; ir.block_capacity()],
            connected: HashSet::new(),
        };
        propagation.give_up(ir.root());
        propagation.run();
        Self {
            solver: propagation.solver,
            is_reachable: propagation.is_reachable,
        }
    }

    /// Returns the fact of `value`. It is the bottom fact if no run computes the value.
    pub fn of(&self, value: Value) -> &Fact {
        self.solver.fact(value)
    }

    /// Whether control may reach `block`.
    pub fn is_reachable(&self, block: Block) -> bool {
        self.is_reachable[block.index()]
    }
}

struct Propagation<'a, A: ForwardAnalysis> {
    ir: &'a Ir,
    analysis: &'a mut A,
    solver: Solver<A::Fact>,
    is_reachable: Vec<bool>,
    /// The operands of wide ops, each with a phi that the solver makes follow it.
    connected: HashSet<(Value, Value)>,
}

impl<A: ForwardAnalysis> Propagation<'_, A> {
    fn run(&mut self) {
        let mut waiting = BTreeSet::new();
        loop {
            while let Some(op) = self.solver.next_op() {
                if self.is_wide(op) {
                    waiting.insert(op);
                } else {
                    self.visit(op);
                }
            }
            let Some(op) = waiting.pop_first() else {
                return;
            };
            self.visit(op);
        }
    }

    fn is_wide(&self, op: Op) -> bool {
        op.operands(self.ir).len() > WIDE
    }

    /// Propagates the facts of `op`'s operands to its results or successors, once every operand has
    /// a fact. The last op of a block also passes facts out of its region.
    fn visit(&mut self, op: Op) {
        let ir = self.ir;
        let fact_of = |operand| self.solver.fact(operand).clone();
        let operands: SmallVec<[_; 4]> = op.operands(ir).map(fact_of).collect();
        // In a graph region, ops may use one another in a cycle, and would wait for ever.
        let is_in_graph = || {
            op.parent_region(ir)
                .is_some_and(|region| region.is_graph(ir))
        };
        if operands.contains(&A::Fact::bottom()) && !is_in_graph() {
            return;
        }

        if let Some(branch) = op.interface::<Branch>(ir) {
            self.follow_branch(branch, &self.constants(&operands));
        } else if let Some(exit) = op.interface::<EarlyExit>(ir) {
            return self.follow_exit(exit);
        } else if let Some(branch) = op.interface::<RegionBranch>(ir)
            && op.undescribed_exit(ir).is_none()
        {
            let passed = op.operands(ir).slice(branch.entry_operands(ir));
            let targets = branch.entry_successors(ir, &self.constants(&operands));
            self.follow_edges(op, branch, passed, &targets);
        } else if let Some(facts) = self.analysis.transfer(ir, op, &operands) {
            for (result, fact) in op.results(ir).zip(&facts) {
                self.solver.raise(ir, result, fact);
            }
        } else {
            self.give_up(op);
        }

        if op.next(ir).is_none()
            && let Some(parent) = op.parent(ir).and_then(|parent| parent.interface(ir))
        {
            self.leave_region(op, parent);
        }
    }

    fn constants(&self, facts: &[A::Fact]) -> SmallVec<[Option<Attr>; 4]> {
        facts
            .iter()
            .map(|fact| self.analysis.as_constant(fact))
            .collect()
    }

    fn follow_branch(&mut self, branch: Branch, constants: &[Option<Attr>]) {
        let ir = self.ir;
        let taken = branch.taken_successor(ir, constants);
        for (position, block) in branch.successors(ir).enumerate() {
            if taken.is_none_or(|taken| taken == position) {
                self.pass(*branch, branch.passed(ir, position), block.arguments(ir));
                self.reach(block);
            }
        }
    }

    /// Follows an early exit to the loop that is its target. What a function returns is no fact here.
    fn follow_exit(&mut self, exit: EarlyExit) {
        let ir = self.ir;
        let Some(target) = exit.target(ir) else {
            return;
        };
        if let Some(looping) = target.interface::<Loop>(ir)
            && let Some(branch) = target.interface::<RegionBranch>(ir)
        {
            let point = match exit.exit_kind(ir) {
                ExitKind::Leave => BranchPoint::Parent,
                ExitKind::Continue => BranchPoint::Region(looping.header_region(ir)),
            };
            self.follow_edges(*exit, branch, exit.operands(ir), &[point]);
            // A `continue` in the last iteration of a counted loop gives the loop its results.
            let control = looping.shape(ir).control;
            if !matches!(control, Control::Conditional(_) | Control::Endless) {
                self.follow_edges(*exit, branch, exit.operands(ir), &[BranchPoint::Parent]);
            }
        }
    }

    /// Passes operands of `op` to each of `targets`, which are regions of `branch` or its results.
    fn follow_edges(
        &mut self,
        op: Op,
        branch: RegionBranch,
        passed: Values<'_>,
        targets: &[BranchPoint],
    ) {
        let ir = self.ir;
        for &target in targets {
            let inputs = branch.successor_inputs(ir, target);
            let defined = match target {
                BranchPoint::Region(region) => region.arguments(ir),
                BranchPoint::Parent => branch.results(ir),
            };
            // The op itself computes the values that no edge passes, such as an induction variable.
            let first_input = inputs.get(0).map_or(0, |first| first.position(ir));
            self.set_unknown(defined.slice(..first_input));
            self.set_unknown(defined.slice(first_input + inputs.len()..));
            self.pass(op, passed.clone(), inputs);
            if let BranchPoint::Region(region) = target
                && let Some(entry) = region.entry(ir)
            {
                self.reach(entry);
            }
        }
    }

    /// Follows control from `terminator`, which ends a block in a region of `parent`.
    fn leave_region(&mut self, terminator: Op, parent: RegionBranch) {
        let ir = self.ir;
        let passed = parent.exit_operands(ir, terminator);
        if let (Some(passed), Some(region)) = (passed, terminator.parent_region(ir)) {
            let mut targets = parent.successor_regions(ir, BranchPoint::Region(region));
            self.prune_by_exit_test(terminator, parent, &mut targets);
            self.follow_edges(
                terminator,
                parent,
                terminator.operands(ir).slice(passed),
                &targets,
            );
        } else if !terminator.is_registered(ir) {
            self.give_up(*parent);
        }
    }

    /// If `terminator` tests the exit of a loop, drops the targets that its condition rules out.
    fn prune_by_exit_test(&self, terminator: Op, parent: RegionBranch, targets: &mut BranchPoints) {
        let ir = self.ir;
        let looping = parent.interface::<Loop>(ir);
        let Some((_, exit)) = looping.and_then(|looping| looping.shape(ir).exit(ir)) else {
            return;
        };
        if exit.condition().schema() != terminator.schema(ir) {
            return;
        }
        let fact = self
            .solver
            .fact(exit.condition().values(ir, terminator).at(0));
        if *fact == A::Fact::bottom() {
            targets.clear();
        } else if let Some(bit) = self.analysis.as_constant(fact).and_then(Attr::as_int)
            && bit.width() == 1
        {
            let leaves = bit.is_zero() != matches!(exit, Exit::When(_));
            targets.retain(|target| leaves == (*target == BranchPoint::Parent));
        }
    }

    /// Assumes that `op` may give any results, and may run any of its regions and successors.
    fn give_up(&mut self, op: Op) {
        let ir = self.ir;
        self.set_unknown(op.results(ir));
        let entries = op.regions(ir).filter_map(|region| region.entry(ir));
        for block in entries.chain(op.successors(ir)) {
            self.set_unknown(block.arguments(ir));
            self.reach(block);
        }
    }

    fn set_unknown(&mut self, values: Values<'_>) {
        for value in values {
            let fact = self.analysis.unknown(self.ir, value);
            self.solver.raise(self.ir, value, &fact);
        }
    }

    /// Passes `sources`, which are operands of `op`, to `receivers`. Later changes pass a wide op
    /// without a visit.
    fn pass(&mut self, op: Op, sources: Values<'_>, receivers: Values<'_>) {
        let is_wide = self.is_wide(op);
        for (source, receiver) in sources.zip(receivers) {
            if !is_wide {
                let fact = self.solver.fact(source).clone();
                self.solver.raise(self.ir, receiver, &fact);
            } else if self.connected.insert((source, receiver)) {
                self.solver.connect(self.ir, source, receiver);
            }
        }
    }

    fn reach(&mut self, block: Block) {
        if !self.is_reachable[block.index()] {
            self.is_reachable[block.index()] = true;
            for op in block.ops(self.ir) {
                self.solver.schedule(op);
            }
        }
    }
}
