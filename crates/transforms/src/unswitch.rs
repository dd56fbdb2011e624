//! Loop unswitching: tests an invariant condition once, before its loop.
//!
//! ```text
//! for { if c { a } else { b } }   =>   if c { for { a } } else { for { b } }
//! ```

mod survey;

use hir_analysis::{Aliases, CallEffects};
use hir_core::affine::{AffineMap, AffineSet};
use hir_core::interfaces::{Conditional, Loop, RegionBranch, Test};
use hir_core::{
    Arithmetic, Builder, Diagnostic, Ir, Mapping, Op, OpState, Position, Result, Term, Value,
};
use hir_edit::{AffineArithmetic, CannotBuild};
use hir_pass::{Pass, PassContext, Snapshot};

use self::survey::{LoopFacts, Survey};
use crate::budget::{Budget, OverBudget};
use crate::defined::{self, Precaution, Undefined};
use crate::guard::{self, NoGuard};
use crate::innermost_loops;
use crate::loop_order::outermost_loops;
use crate::remark::with_obstacle;
use crate::selection::{Selection, ends_in_exit};

/// Unswitching gains nothing in a loop with a lower trip count than this.
const FEWEST_TRIPS: u64 = 2;
/// A test between the loops of a nest gains little, so no nest of more ops is copied for it.
const LARGEST_NEST: usize = 64;

hir_pass::define! {
    /// Moves an invariant condition out of its loop, with a copy of the loop for each outcome.
    ///
    /// The pass looks first in innermost loops, where a test costs most, and then in the outer loops
    /// of small nests. It moves each conditional or switch out of as many loops as it can.
    pub struct LoopUnswitch = "loop-unswitch" {}
}

/// Why a conditional stays in its loop.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error(transparent)]
    Undefined(#[from] Undefined),
    #[error("the loop runs at most once")]
    TooShort,
    #[error(
        "the loop holds an op that may be a barrier, which may not be copied under a new condition"
    )]
    Convergent(Op),
    #[error("its condition is no 'i1'")]
    ForeignCondition,
    #[error("it is part of an op whose result is an affine symbol")]
    InSymbol,
    #[error(transparent)]
    NoGuard(#[from] NoGuard),
    #[error(transparent)]
    OverBudget(#[from] OverBudget),
}

impl Refusal {
    /// Returns the remark that explains why `conditional` stays in its loop.
    fn remark(&self, ir: &Ir, conditional: Op) -> Diagnostic {
        let remark = conditional.remark(ir, format_args!("this test stays in its loop: {self}"));
        match self {
            Self::Convergent(obstacle) => with_obstacle(remark, ir, *obstacle),
            _ => remark,
        }
    }
}

impl Pass for LoopUnswitch {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        snapshot.require::<CallEffects>(module);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let tests = innermost_loops(ir, ir.root())
            .into_iter()
            .flat_map(|looping| looping.walk(ir))
            .filter(|&op| Fork::of(ir, op).is_some())
            .collect();
        unswitch_each(ir, tests, context);
        unswitch_each(ir, tests_of_outer_loops(ir), context);
        Ok(())
    }
}

/// An op that chooses among its regions by its operands alone.
#[derive(Clone, Copy)]
enum Fork {
    Conditional(Conditional),
    /// A selection on one integer, with a region for each case.
    Switch(Selection),
}

impl Fork {
    #[inline]
    fn of(ir: &Ir, op: Op) -> Option<Self> {
        if op.has_regions(ir) {
            Self::of_holder(ir, op)
        } else {
            None
        }
    }

    fn of_holder(ir: &Ir, op: Op) -> Option<Self> {
        if let Some(conditional) = op.interface(ir) {
            return Some(Self::Conditional(conditional));
        }
        if op.regions(ir).len() < 2 || op.operands(ir).len() != 1 {
            return None;
        }
        let selection = Selection::of(ir, op)?;
        let ty = op.operand(ir, 0).ty(ir);
        if !Arithmetic::supports(ty) {
            return None;
        }
        let Term::Constant(zero) = Term::integer(ty, 0) else {
            return None;
        };
        let is_switch = selection.branch.entry_successors(ir, &[Some(zero)]).len() == 1
            && op.own_effects(ir).is_some_and(|effects| effects.is_empty())
            && op.regions(ir).all(|region| !region.is_empty(ir));
        is_switch.then_some(Self::Switch(selection))
    }

    fn op(self) -> Op {
        match self {
            Self::Conditional(conditional) => *conditional,
            Self::Switch(selection) => *selection.branch,
        }
    }
}

/// Returns the tests whose nearest loop is small and holds other loops, in the order of the text.
fn tests_of_outer_loops(ir: &Ir) -> Vec<Op> {
    let is_in_small_nest = |op: Op| {
        let nearest = op
            .ancestors(ir)
            .find(|outer| outer.interface::<Loop>(ir).is_some());
        nearest.is_some_and(|nearest| {
            nearest.walk(ir).nth(LARGEST_NEST).is_none() && !outermost_loops(ir, nearest).is_empty()
        })
    };
    let ops = ir.root().walk(ir);
    ops.filter(|&op| Fork::of(ir, op).is_some() && is_in_small_nest(op))
        .collect()
}

/// Unswitches `tests`, which are in the order of the text, and the copies that this makes of them.
fn unswitch_each(ir: &mut Ir, mut tests: Vec<Op>, context: &mut PassContext<'_>) {
    let mut survey = Survey::default();
    tests.reverse();
    while let Some(op) = tests.pop() {
        if op.is_live(ir)
            && let Some(mappings) = unswitch(ir, op, &mut survey, context)
        {
            let copies: Vec<_> = mappings
                .iter()
                .flat_map(|mapping| copies_of(&tests, mapping))
                .collect();
            tests.extend(copies);
        }
    }
}

/// Unswitches the conditional `op` if it can, and returns the mapping from the loop to each copy.
fn unswitch(
    ir: &mut Ir,
    op: Op,
    survey: &mut Survey,
    context: &mut PassContext<'_>,
) -> Option<Vec<Mapping>> {
    let calls = context.snapshot().get();
    let loops: Vec<_> = invariant_loops(ir, op)
        .map(|looping| survey.of(ir, looping, calls))
        .take_while(|facts| !facts.uses_later_values)
        .collect();
    if loops.is_empty() || Selection::with_exits(ir, op).is_none() {
        return None;
    }
    let fork = Fork::of(ir, op)?;
    let is_decided = op
        .interface::<Conditional>(ir)
        .and_then(|conditional| conditional.condition(ir))
        .is_some_and(|condition| condition.constant(ir).is_some());
    if is_decided && Selection::of(ir, op).is_none() {
        return None;
    }

    let mut aliases = Aliases::new(calls);
    let budget = Budget::of(context, ir);
    match Plan::new(ir, fork, &loops, budget, &mut aliases) {
        Ok(plan) => {
            context.did("conditions unswitched", || {
                op.remark(ir, "moved this test out of the loop")
                    .label(plan.looping.location(ir), "copied for each outcome")
            });
            Some(survey.track(ir, op, plan.looping, |ir| plan.apply(ir)))
        }
        Err(refusal) => {
            context.declined(|| refusal.remark(ir, op));
            None
        }
    }
}

/// Returns the copies of the pending conditionals that were in the copied loop. The stack is in the
/// order of the text, so those conditionals are at its top.
fn copies_of(pending: &[Op], mapping: &Mapping) -> Vec<Op> {
    let mut copies = Vec::new();
    for &original in pending.iter().rev() {
        let copy = mapping.op(original);
        if copy == original {
            break;
        }
        copies.push(copy);
    }
    copies.reverse();
    copies
}

/// Returns the loops around `op` in which its operands are invariant, innermost first.
fn invariant_loops(ir: &Ir, op: Op) -> impl Iterator<Item = Loop> {
    // The way out ends at the first op in whose own regions an operand is defined.
    let can_leave = move |&outer: &Op| {
        let is_home =
            |value: Value| value.block(ir).and_then(|block| block.parent(ir)) == Some(outer);
        outer.interface::<RegionBranch>(ir).is_some() && !op.operands(ir).any(is_home)
    };
    op.ancestors(ir)
        .take_while(can_leave)
        .filter_map(|outer| outer.interface(ir))
}

/// Whether evaluating a constraint of `set` may be undefined, as a division by zero is.
fn may_be_undefined(set: AffineSet<'_>) -> bool {
    set.constraints.iter().any(|constraint| {
        let map = AffineMap {
            results: &[constraint.expr()],
            ..set.domain()
        };
        map.may_be_undefined()
    })
}

/// Returns the precaution under which the test of `fork` may be evaluated before `looping`.
fn precaution(
    ir: &Ir,
    fork: Fork,
    looping: Loop,
    aliases: &mut Aliases<'_>,
) -> Result<Precaution, Undefined> {
    let Fork::Conditional(conditional) = fork else {
        if !aliases.may_be_poison_before(ir, fork.op().operand(ir, 0), *looping) {
            return Ok(Precaution::None);
        }
        return defined::precaution_to_reach(ir, looping, fork.op(), aliases);
    };
    if let Test::Set(set) = conditional.test(ir)
        && may_be_undefined(set)
    {
        return defined::precaution_to_reach(ir, looping, *conditional, aliases);
    }
    let operands = conditional.operands(ir).to_vec();
    defined::precaution_to_use_early(ir, looping, &operands, *conditional, aliases)
}

/// Whether the loop is known to run too few times to gain from unswitching.
fn is_too_short(ir: &Ir, looping: Loop, aliases: &mut Aliases<'_>) -> bool {
    let most_trips = aliases.ranges.most_trips(ir, looping);
    most_trips.is_some_and(|trips| trips < FEWEST_TRIPS)
}

/// A conditional, and the loop that its test is to leave.
struct Plan {
    fork: Fork,
    looping: Loop,
    precaution: Precaution,
}

impl Plan {
    /// Chooses one of `loops`, which are ordered innermost first, and pays for its copy.
    fn new(
        ir: &Ir,
        fork: Fork,
        loops: &[LoopFacts],
        budget: &mut Budget,
        aliases: &mut Aliases<'_>,
    ) -> Result<Self, Refusal> {
        if let Fork::Conditional(conditional) = fork
            && matches!(conditional.test(ir), Test::Value(_))
            && conditional.condition(ir).is_none()
        {
            return Err(Refusal::ForeignCondition);
        }
        if fork.op().enclosing_symbol(ir).is_some() {
            return Err(Refusal::InSymbol);
        }

        let copies = fork.op().regions(ir).len().max(2) - 1;
        let mut affordable = Vec::new();
        for facts in loops {
            let Ok(price) = budget.price_of_size(facts.size, copies) else {
                break;
            };
            affordable.push((facts, price));
        }

        // The outermost loop gains most. If every loop is refused, the innermost gives the reason.
        let mut refusal = Refusal::OverBudget(OverBudget);
        for &(facts, price) in affordable.iter().rev() {
            let looping = facts.looping;
            if let Err(reason) = hir_edit::require_branches(ir, *looping) {
                refusal = NoGuard::from(reason).into();
                continue;
            }
            if matches!(fork, Fork::Switch(_)) && !looping.outward_exits(ir).is_empty() {
                refusal = NoGuard::from(CannotBuild::BlocksExit(fork.op().schema(ir).name)).into();
                continue;
            }
            if let Some(obstacle) = facts.convergent {
                refusal = Refusal::Convergent(obstacle);
                continue;
            }
            let is_innermost = *looping == *loops[0].looping;
            if is_innermost && is_too_short(ir, looping, aliases) {
                refusal = Refusal::TooShort;
                continue;
            }
            match precaution(ir, fork, looping, aliases) {
                Ok(precaution) => {
                    budget.pay(price);
                    return Ok(Self {
                        fork,
                        looping,
                        precaution,
                    });
                }
                Err(undefined) => refusal = undefined.into(),
            }
        }
        Err(refusal)
    }

    /// Unswitches the loop. The original loop gets the first arm. Returns the mappings to the copies
    /// that get the others.
    fn apply(self, ir: &mut Ir) -> Vec<Mapping> {
        if self.precaution == Precaution::Guard {
            guard::guard_loop(ir, self.looping);
        }
        let mappings = match self.fork {
            Fork::Conditional(conditional) => {
                let condition = Arithmetic::before(ir, *self.looping).test_of(conditional);
                let mut mapping = Mapping::new();
                hir_edit::enclose_with_copy(ir, *self.looping, condition, &mut mapping);
                vec![mapping]
            }
            Fork::Switch(switch) => enclose_in_switch(ir, *self.looping, *switch.branch),
        };

        let original = self.fork.op();
        replace_with_arm(ir, original, 0);
        for (mapping, arm) in mappings.iter().zip(1..) {
            replace_with_arm(ir, mapping.op(original), arm);
        }
        mappings
    }
}

/// Puts `looping` in the first arm of a new op like `switch`, and a copy in each other arm. Returns
/// the mappings to the copies.
fn enclose_in_switch(ir: &mut Ir, looping: Op, switch: Op) -> Vec<Mapping> {
    let mut state = OpState::like(ir, switch);
    state.add_operands([switch.operand(ir, 0)]);
    state.result_types = looping.results(ir).types(ir).collect();
    for _ in 0..switch.regions(ir).len() {
        state.regions.push(ir.create_region());
    }
    let outer = Builder::before(ir, looping).create(&state);
    for position in 0..looping.results(ir).len() {
        looping
            .result(ir, position)
            .replace_uses(ir, outer.result(ir, position));
    }

    let mut mappings = Vec::new();
    for arm in 0..switch.regions(ir).len() {
        let block = outer.region(ir, arm).add_block(ir);
        let mut mapping = Mapping::new();
        let builder = &mut Builder::at_end(ir, block);
        let mut inner = looping;
        if arm == 0 {
            looping.move_to(builder, Position::End(block));
        } else {
            inner = builder.clone_op(looping, &mut mapping);
            mappings.push(mapping);
        }
        let mut end = OpState::like(builder, switch.region(builder, arm).terminator(builder));
        end.add_operands(inner.results(builder));
        builder.create(&end);
    }
    mappings
}

/// Replaces `conditional` with the contents of its region at position `arm`.
fn replace_with_arm(ir: &mut Ir, conditional: Op, arm: usize) {
    let region = conditional.region(ir, arm);
    if !ends_in_exit(ir, region) {
        if let Some(selection) = Selection::with_exits(ir, conditional) {
            selection.replace_with(ir, region);
        }
    } else if let Some(conditional) = conditional.interface::<Conditional>(ir)
        && let Some(condition) = conditional.condition(ir)
    {
        // An exit must end the block of a conditional, so this one stays, with a constant test.
        let ty = condition.ty(ir);
        let known = Arithmetic::before(ir, *conditional).value_as(Term::boolean(arm == 0), ty);
        conditional.set_test(ir, Test::Value(known), &[known]);
    }
}
