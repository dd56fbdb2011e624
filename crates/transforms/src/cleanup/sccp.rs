//! `--sccp`: sparse conditional constant propagation, across branches and regions alike.
//!
//! A block is dead until a live branch may go there, and a value has no content until a live op gives it
//! one. So a value that goes round a loop unchanged, or that only a dead branch changes, is a constant.

use hir_core::interfaces::{Branch, BranchPoint, Exit, Loop, RegionBranch};
use hir_core::traits::{ConstantLike, NoMemoryEffect};
use hir_core::{
    Attr, Block, Builder, Handle, Ir, Op, Position, Result, SmallVec, Term, Value, Values,
};
use hir_pass::{Pass, PassContext};

hir_pass::define! {
    /// Replaces the values that are the same constant on every path that can be taken.
    pub struct Sccp = "sccp" {}
}

#[derive(Clone, Copy, PartialEq)]
enum Lattice {
    Unseen,
    Constant(Attr),
    Varying,
}

struct Solver<'a> {
    ir: &'a Ir,
    values: Vec<Lattice>,
    is_live: Vec<bool>,
    pending: std::collections::VecDeque<Op>,
    is_pending: Vec<bool>,
}

impl Solver<'_> {
    fn push(&mut self, op: Op) {
        if op
            .block(self.ir)
            .is_some_and(|block| self.is_live[block.index()])
            && !std::mem::replace(&mut self.is_pending[op.index()], true)
        {
            self.pending.push_back(op);
        }
    }

    fn join(&mut self, value: Value, new: Lattice) {
        let old = self.values[value.index()];
        if new != Lattice::Unseen && old != new && old != Lattice::Varying {
            self.values[value.index()] = if old == Lattice::Unseen {
                new
            } else {
                Lattice::Varying
            };
            value.users(self.ir).for_each(|user| self.push(user));
        }
    }

    fn vary(&mut self, values: impl Iterator<Item = Value>) {
        values.for_each(|value| self.join(value, Lattice::Varying));
    }

    fn pass(&mut self, given: Values<'_>, taken: Values<'_>) {
        given
            .zip(taken)
            .for_each(|(given, taken)| self.join(taken, self.values[given.index()]));
    }

    fn enter(&mut self, block: Block) {
        if !std::mem::replace(&mut self.is_live[block.index()], true) {
            block.ops(self.ir).for_each(|op| self.push(op));
        }
    }

    /// Lets anything happen inside `op`.
    fn give_up(&mut self, op: Op) {
        self.vary(op.results(self.ir));
        for block in op
            .regions(self.ir)
            .filter_map(|region| region.entry(self.ir))
            .chain(op.successors(self.ir))
        {
            self.vary(block.arguments(self.ir));
            self.enter(block);
        }
    }

    fn follow(&mut self, branch: RegionBranch, given: Values<'_>, targets: &[BranchPoint]) {
        for &target in targets {
            let ir = self.ir;
            let inputs = branch.successor_inputs(self.ir, target);
            let all = if let BranchPoint::Region(region) = target {
                region.arguments(ir)
            } else {
                branch.results(ir)
            };
            let first = inputs.get(0).map_or(0, |first| first.position(ir));
            self.vary(all.slice(..first).chain(all.slice(first + inputs.len()..)));
            self.pass(given.clone(), inputs);
            if let BranchPoint::Region(region) = target
                && let Some(entry) = region.entry(ir)
            {
                self.enter(entry);
            }
        }
    }

    fn leave(&mut self, terminator: Op, branch: RegionBranch) {
        let ir = self.ir;
        let region = terminator.parent_region(self.ir);
        let Some((passed, region)) = branch.exit_operands(ir, terminator).zip(region) else {
            return if !terminator.is_registered(ir) {
                self.give_up(*branch)
            };
        };
        let mut targets = branch.successor_regions(ir, BranchPoint::Region(region));
        if let Some((_, exit)) = branch
            .interface::<Loop>(ir)
            .and_then(|looping| looping.shape(ir).exit(ir))
            .filter(|(_, exit)| exit.condition().schema() == terminator.schema(ir))
        {
            match self.values[exit.condition().values(ir, terminator).at(0).index()] {
                Lattice::Constant(bit) => targets.retain(|target| {
                    bit.to::<bool>().is_none_or(|bit| {
                        (bit == matches!(exit, Exit::When(_))) == (*target == BranchPoint::Parent)
                    })
                }),
                Lattice::Unseen => targets.clear(),
                Lattice::Varying => {}
            }
        }
        self.follow(branch, terminator.operands(ir).slice(passed), &targets);
    }

    fn visit(&mut self, op: Op) {
        let ir = self.ir;
        let states = op.operands(ir).map(|operand| self.values[operand.index()]);
        let is_ready = states.clone().all(|state| state != Lattice::Unseen)
            || op
                .parent_region(ir)
                .is_some_and(|region| region.is_graph(ir));
        let constants: SmallVec<[_; 4]> = states
            .map(|state| {
                if let Lattice::Constant(attr) = state {
                    Some(attr)
                } else {
                    None
                }
            })
            .collect();
        if !is_ready {
            return;
        } else if let Some(branch) = op.interface::<Branch>(ir) {
            let taken = branch.taken_successor(ir, &constants);
            for (position, block) in op
                .successors(ir)
                .enumerate()
                .filter(|&(position, _)| taken.is_none_or(|taken| taken == position))
            {
                self.pass(branch.passed(ir, position), block.arguments(ir));
                self.enter(block);
            }
        } else if let Some(branch) = op.interface::<RegionBranch>(ir)
            && op.early_exit(ir).is_none()
        {
            self.follow(
                branch,
                op.operands(ir).slice(branch.entry_operands(ir)),
                &branch.entry_successors(ir, &constants),
            );
        } else if let Some(constant) = op
            .has::<ConstantLike>(ir)
            .then(|| op.result(ir, 0).constant(ir))
            .flatten()
        {
            self.join(op.result(ir, 0), Lattice::Constant(constant));
        } else if let Some(folded) = op
            .has::<NoMemoryEffect>(ir)
            .then(|| op.fold_with(ir, &constants))
            .flatten()
        {
            for (result, term) in op.results(ir).zip(folded.0) {
                // A value that is no operand may change without this op hearing of it.
                let of_operand = |value: Value| {
                    if op.operands(ir).any(|operand| operand == value) {
                        self.values[value.index()]
                    } else {
                        Lattice::Varying
                    }
                };
                self.join(
                    result,
                    match term {
                        Term::Constant(attr) => Lattice::Constant(attr),
                        Term::Value(value) => of_operand(value),
                    },
                );
            }
        } else {
            self.give_up(op);
        }
        if let Some(outer) = op
            .parent(ir)
            .filter(|_| op.next(ir).is_none())
            .and_then(|parent| parent.interface(ir))
        {
            self.leave(op, outer);
        }
    }
}

impl Pass for Sccp {
    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let values = vec![Lattice::Unseen; ir.value_capacity()];
        let is_live = vec![false; ir.block_capacity()];
        let is_pending = vec![false; ir.op_capacity()];
        let mut solver = Solver {
            ir,
            values,
            is_live,
            pending: Default::default(),
            is_pending,
        };
        solver.give_up(ir.root());
        while let Some(op) = solver.pending.pop_front() {
            solver.is_pending[op.index()] = false;
            solver.visit(op);
        }
        let defined = |op: Op| {
            op.results(solver.ir).chain(
                op.regions(solver.ir)
                    .flat_map(|region| region.blocks(solver.ir))
                    .flat_map(|block| block.arguments(solver.ir)),
            )
        };
        let known = |value: Value| {
            if let Lattice::Constant(attr) = solver.values[value.index()] {
                Some((value, attr))
            } else {
                None
            }
        };
        let found: Vec<_> = ir
            .root()
            .walk(ir)
            .flat_map(defined)
            .filter(|value| value.is_used(ir) && value.constant(ir).is_none())
            .filter_map(known)
            .collect();
        for (value, attr) in found {
            let definer = value.defining_op(ir);
            let ty = value.ty(ir);
            let location = value.location(ir);
            let Some(position) = definer
                .map(Position::Before)
                .or(value.block(ir).map(|block| Position::start(ir, block)))
            else {
                continue;
            };
            let Some(constant) = Builder::new(ir, position, location).constant(attr, ty, definer)
            else {
                continue;
            };
            value.replace_uses(ir, constant);
            context.count("values replaced", 1);
            if let Some(op) =
                definer.filter(|op| !op.is_used(ir) && !op.has_regions(ir) && op.is_dispensable(ir))
            {
                op.erase(ir);
            }
        }
        Ok(())
    }
}
