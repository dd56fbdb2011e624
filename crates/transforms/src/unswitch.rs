//! Loop unswitching: tests an invariant condition once, before its loop.
//!
//! ```text
//! for { if c { a } else { b } }   =>   if c { for { a } } else { for { b } }
//! ```

use hir_analysis::{Aliases, CallEffects, find_convergent};
use hir_core::affine::{AffineMap, AffineSet};
use hir_core::interfaces::{Conditional, Loop, RegionBranch, Test};
use hir_core::{Arithmetic, Diagnostic, Ir, Mapping, Op, Result, Term};
use hir_edit::AffineArithmetic;
use hir_pass::{Pass, PassContext, Snapshot};

use crate::budget::{Budget, OverBudget};
use crate::defined::{self, Precaution, Undefined};
use crate::guard::{self, NoGuard};
use crate::remark::OBSTACLE_LABEL;
use crate::selection::{Selection, ends_in_exit};
use crate::{innermost_loops, uses_later_values};

/// Unswitching gains nothing in a loop with a lower trip count than this.
const FEWEST_TRIPS: u64 = 2;

hir_pass::define! {
    /// Moves an invariant condition out of its loop, with a copy of the loop for each outcome.
    ///
    /// The pass looks in innermost loops, where a test costs most, and moves each test out of as
    /// many loops as it can.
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
            Self::Convergent(obstacle) => remark.label(obstacle.location(ir), OBSTACLE_LABEL),
            _ => remark,
        }
    }
}

impl Pass for LoopUnswitch {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        snapshot.require::<CallEffects>(module);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let mut pending: Vec<Op> = innermost_loops(ir, ir.root())
            .into_iter()
            .flat_map(|looping| looping.walk(ir))
            .filter(|op| op.interface::<Conditional>(ir).is_some())
            .collect();
        pending.reverse();

        while let Some(op) = pending.pop() {
            if !op.is_live(ir) {
                continue;
            }
            if let Some(mapping) = unswitch(ir, op, context) {
                push_copies(&mut pending, &mapping);
            }
        }
        Ok(())
    }
}

/// Unswitches the conditional `op` if it can, and returns the mapping from the loop to its copy.
fn unswitch(ir: &mut Ir, op: Op, context: &mut PassContext<'_>) -> Option<Mapping> {
    let loops = invariant_loops(ir, op);
    if loops.is_empty() || Selection::with_exits(ir, op).is_none() {
        return None;
    }
    let conditional = op.interface::<Conditional>(ir)?;
    let is_decided = conditional
        .condition(ir)
        .is_some_and(|condition| condition.constant(ir).is_some());
    if is_decided && Selection::of(ir, op).is_none() {
        return None;
    }

    let mut aliases = Aliases::new(context.snapshot().get());
    let budget = Budget::of(context, ir);
    match Plan::new(ir, conditional, &loops, budget, &mut aliases) {
        Ok(plan) => {
            context.did("conditions unswitched", || {
                op.remark(ir, "moved this test out of the loop")
                    .label(plan.looping.location(ir), "copied for each outcome")
            });
            Some(plan.apply(ir))
        }
        Err(refusal) => {
            context.declined(|| refusal.remark(ir, op));
            None
        }
    }
}

/// Pushes the copies of the pending conditionals that were in the copied loop. The stack is in the
/// order of the text, so those conditionals are at its top.
fn push_copies(pending: &mut Vec<Op>, mapping: &Mapping) {
    let mut copies = Vec::new();
    for &original in pending.iter().rev() {
        let copy = mapping.op(original);
        if copy == original {
            break;
        }
        copies.push(copy);
    }
    pending.extend(copies.into_iter().rev());
}

/// Returns the loops around `op` in which its operands are invariant, innermost first.
fn invariant_loops(ir: &Ir, op: Op) -> Vec<Loop> {
    let can_leave = |outer: &Op| {
        outer.interface::<RegionBranch>(ir).is_some()
            && !op
                .operands(ir)
                .any(|value| value.is_defined_inside(ir, *outer))
    };
    op.ancestors(ir)
        .take_while(can_leave)
        .filter_map(|outer| outer.interface::<Loop>(ir))
        .take_while(|looping| !uses_later_values(ir, **looping))
        .collect()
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

/// Returns the precaution under which the test of `conditional` may be evaluated before `looping`.
fn precaution(
    ir: &Ir,
    conditional: Conditional,
    looping: Loop,
    aliases: &mut Aliases<'_>,
) -> Result<Precaution, Undefined> {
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
    conditional: Conditional,
    looping: Loop,
    precaution: Precaution,
}

impl Plan {
    /// Chooses one of `loops`, which are ordered innermost first, and pays for its copy.
    fn new(
        ir: &Ir,
        conditional: Conditional,
        loops: &[Loop],
        budget: &mut Budget,
        aliases: &mut Aliases<'_>,
    ) -> Result<Self, Refusal> {
        if matches!(conditional.test(ir), Test::Value(_)) && conditional.condition(ir).is_none() {
            return Err(Refusal::ForeignCondition);
        }
        if conditional.enclosing_symbol(ir).is_some() {
            return Err(Refusal::InSymbol);
        }

        let mut affordable = Vec::new();
        for &looping in loops {
            let Ok(price) = budget.price(ir, *looping, 1) else {
                break;
            };
            affordable.push((looping, price));
        }

        // The outermost loop gains most. If every loop is refused, the innermost gives the reason.
        let mut refusal = Refusal::OverBudget(OverBudget);
        for &(looping, price) in affordable.iter().rev() {
            if let Err(reason) = hir_edit::require_branches(ir, *looping) {
                refusal = NoGuard::from(reason).into();
                continue;
            }
            if let Some(obstacle) = find_convergent(ir, *looping, aliases.calls()) {
                refusal = Refusal::Convergent(obstacle);
                continue;
            }
            let is_innermost = *looping == *loops[0];
            if is_innermost && is_too_short(ir, looping, aliases) {
                refusal = Refusal::TooShort;
                continue;
            }
            match precaution(ir, conditional, looping, aliases) {
                Ok(precaution) => {
                    budget.pay(price);
                    return Ok(Self {
                        conditional,
                        looping,
                        precaution,
                    });
                }
                Err(undefined) => refusal = undefined.into(),
            }
        }
        Err(refusal)
    }

    /// Unswitches the loop. Returns the mapping from the original loop, which now runs when the
    /// condition holds, to the copy that runs when it fails.
    fn apply(self, ir: &mut Ir) -> Mapping {
        if self.precaution == Precaution::Guard {
            guard::guard_loop(ir, self.looping);
        }
        let condition = Arithmetic::before(ir, *self.looping).test_of(self.conditional);
        let mut mapping = Mapping::new();
        hir_edit::enclose_with_copy(ir, *self.looping, condition, &mut mapping);

        let original = *self.conditional;
        replace_with_arm(ir, original, 0);
        replace_with_arm(ir, mapping.op(original), 1);
        mapping
    }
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
