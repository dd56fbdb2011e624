//! Finds what a counter decides in its loop, by following the counter's uses.

use hashbrown::HashSet;
use hir_analysis::{Linear, Ranges};
use hir_core::interfaces::{
    Assertion, Computation, Conditional, Control, Expression, Loop, LoopLike, MemoryAccess, Step,
    Test,
};
use hir_core::number::{IntOp, Sign};
use hir_core::{Arithmetic, Ir, Op, Type, Value};

use super::conditional::Form;
use super::decision::{Comparison, Decision};
use super::points::is_as_wide;
use super::splittable::Splittable;
use super::threshold::Threshold;

/// How many users of one value, and how many ops derived from the counter, are examined.
const SEARCH_LIMIT: usize = 64;
/// How many logical ops may lie between a condition and the op that it decides.
const DEEPEST_LOGIC: u32 = 4;

fn expression_of(ir: &Ir, op: Op) -> Option<Expression> {
    Some(op.interface::<Computation>(ir)?.expression(ir))
}

/// Whether knowing the `i1` value `condition` removes a branch, a select or an assertion.
pub(super) fn decides_something(ir: &Ir, condition: Value) -> bool {
    decides_within(ir, condition, DEEPEST_LOGIC)
}

fn decides_within(ir: &Ir, condition: Value, depth: u32) -> bool {
    let is_decided = |user: Op| match expression_of(ir, user) {
        Some(Expression::Select(test, ..)) if test == condition => true,
        Some(
            Expression::Binary(IntOp::And | IntOp::Or | IntOp::Xor, ..)
            | Expression::Select(..)
            | Expression::Compare(..),
        ) => depth > 0 && decides_within(ir, user.result(ir, 0), depth - 1),
        _ => {
            user.interface::<Conditional>(ir).is_some() || user.interface::<Assertion>(ir).is_some()
        }
    };
    condition.users(ir).take(SEARCH_LIMIT).any(is_decided)
}

/// Adds the decisions that `user` makes to `decisions`. If `user` only computes another value from
/// the counter, adds that value to `pending` instead.
fn classify_user(ir: &Ir, user: Op, decisions: &mut Vec<Decision>, pending: &mut Vec<Value>) {
    match expression_of(ir, user) {
        Some(Expression::Compare(..)) if decides_something(ir, user.result(ir, 0)) => {
            decisions.push(Decision::Compare(user));
        }
        Some(Expression::Binary(IntOp::Min(_) | IntOp::Max(_), ..)) => {
            decisions.push(Decision::Pick(user));
        }
        Some(Expression::Affine(map, _)) if map.results.len() == 2 => {
            decisions.push(Decision::AffinePick(user));
        }
        Some(
            Expression::Binary(
                IntOp::Add
                | IntOp::Sub
                | IntOp::Mul
                | IntOp::ShiftLeft
                | IntOp::Div(_)
                | IntOp::FloorDiv
                | IntOp::ShiftRight(_),
                ..,
            )
            | Expression::Cast(..)
            | Expression::Affine(..),
        ) => pending.push(user.result(ir, 0)),
        _ => {
            if let Some(conditional) = user.interface::<Conditional>(ir)
                && let Test::Set(set) = conditional.test(ir)
            {
                for position in 0..set.constraints.len() {
                    decisions.push(Decision::Constraint(user, position));
                }
            }
        }
    }
}

/// Returns how `value` extends the counter in a sum of type `ty`, if `value` is the counter.
fn counter_extension(ir: &Ir, value: Value, counters: &[Value], ty: Type) -> Option<Sign> {
    if let Some(Expression::Cast(source, Sign::Unsigned, _)) = value.expression(ir)
        && counters.contains(&source)
        && is_as_wide(ir, value.ty(ir), ty)
    {
        return Some(Sign::Unsigned);
    }
    counters.contains(&value).then_some(Sign::Signed)
}

impl Splittable {
    /// Returns the values that equal the counter, and so lie within the range of a part.
    pub(super) fn counter_values(&self, ir: &Ir) -> Vec<Value> {
        let Some(recognised) = &self.recognised else {
            return self.counter.variable.into_iter().collect();
        };
        let stages = self.looping.shape(ir).stages;
        stages
            .iter()
            .flat_map(|stage| stage.state(ir))
            .filter(|&value| recognised.induction.offset_of(ir, value) == Some(0))
            .collect()
    }

    /// Returns the decisions that depend on the counter, and that a split may therefore remove.
    pub(super) fn decisions(&self, ir: &Ir) -> Vec<Decision> {
        let mut pending = self.counter_values(ir);
        let mut seen = HashSet::new();
        let mut decisions = Vec::new();
        while seen.len() < SEARCH_LIMIT
            && let Some(value) = pending.pop()
        {
            let users = value
                .users(ir)
                .filter(|user| user.interface::<MemoryAccess>(ir).is_none());
            for user in users.take(SEARCH_LIMIT) {
                if seen.insert(user) {
                    classify_user(ir, user, &mut decisions, &mut pending);
                }
            }
        }
        decisions.retain(|decision| self.runs_only_in_range(ir, decision.op()));
        decisions.sort_by_key(|decision| decision.op());
        decisions
    }

    /// Whether `op` is known to run only while the counter is within the range of its part.
    fn runs_only_in_range(&self, ir: &Ir, op: Op) -> bool {
        // The test at the top of a loop also runs for the first value past the part's range.
        let is_in_test = self.form() == Some(Form::TestAtTop)
            && op.ancestor_in(ir, self.looping.header_region(ir)).is_some();
        !is_in_test
            && op
                .ancestors(ir)
                .all(|outer| outer.is_registered(ir) || outer.contains(ir, *self.looping))
    }

    /// Returns a threshold for each of `decisions` that compares the counter with an invariant.
    pub(super) fn thresholds(
        &self,
        ir: &Ir,
        decisions: &[Decision],
        ranges: &mut Ranges,
    ) -> Vec<Threshold> {
        let counters = self.counter_values(ir);
        let threshold = |&decision: &Decision| {
            let comparison = decision.comparison(ir, ranges)?;
            self.threshold(ir, decision, &comparison, &counters)
                .or_else(|| self.threshold(ir, decision, &comparison.swapped(), &counters))
        };
        decisions.iter().filter_map(threshold).collect()
    }

    /// Returns `comparison` as a threshold, if its left side is the one that has the counter.
    pub(super) fn threshold(
        &self,
        ir: &Ir,
        decision: Decision,
        comparison: &Comparison,
        counters: &[Value],
    ) -> Option<Threshold> {
        let ty = comparison.ty;
        let moving = &comparison.left;
        let limit = &comparison.right;
        let (counter, factor, extension) = moving.terms.iter().find_map(|&(value, factor)| {
            let extension = counter_extension(ir, value, counters, ty)?;
            Some((value, factor, extension))
        })?;
        let rest = moving
            .clone()
            .plus(factor.checked_neg()?, &Linear::value(counter))?;

        let is_invariant = rest.terms.iter().chain(&limit.terms).all(|&(value, _)| {
            self.looping.is_defined_outside_of_loop(ir, value)
                && Arithmetic::can_mix(ir, value.ty(ir), self.counter.ty)
        });
        if factor.unsigned_abs() != 1 || !is_invariant {
            return None;
        }
        Some(Threshold {
            decision,
            ty,
            moving: moving.clone(),
            extension,
            is_reversed: factor < 0,
            rest,
            predicate: comparison.predicate,
            limit: limit.clone(),
        })
    }

    /// Returns `c`, if one of `decisions` widens `counter + c` to compare it, and that sum may wrap
    /// before it is widened.
    pub(super) fn offset_before_widening(
        &self,
        ir: &Ir,
        decisions: &[Decision],
        ranges: &mut Ranges,
    ) -> Option<i64> {
        let is_narrow = self.counter.ty.width_given(ir.index_width().least()) < Some(64);
        if !is_narrow || self.counter.sign() != Sign::Signed {
            return None;
        }
        for decision in decisions {
            let Some(Comparison { left, right, .. }) = decision.comparison(ir, ranges) else {
                continue;
            };
            for &(summand, _) in left.terms.iter().chain(&right.terms) {
                if summand.ty(ir) != self.counter.ty {
                    continue;
                }
                let Linear { terms, constant } = ranges.as_wrapping_sum(ir, summand);
                if let [(value, 1)] = terms[..]
                    && constant != 0
                    && self.counter_values(ir).contains(&value)
                {
                    return Some(constant);
                }
            }
        }
        None
    }
}

/// Returns the comparisons, minima and maxima of `counter` itself that decide something.
pub(super) fn direct_decisions(ir: &Ir, counter: Value) -> impl Iterator<Item = Op> {
    let decides = |&user: &Op| match expression_of(ir, user) {
        Some(Expression::Compare(..)) => decides_something(ir, user.result(ir, 0)),
        Some(Expression::Binary(IntOp::Min(_) | IntOp::Max(_), ..)) => true,
        _ => false,
    };
    counter.users(ir).take(SEARCH_LIMIT).filter(decides)
}

/// Whether the loop has a counter that shows only in its normal form, and that decides something.
pub(super) fn may_hide_decisions(ir: &Ir, looping: Loop) -> bool {
    let shape = looping.shape(ir);
    let decision_count = |counter| direct_decisions(ir, counter).count();
    match shape.control {
        Control::Elements(elements) => elements
            .index
            .is_some_and(|index| decision_count(index) > 0),
        Control::Counted(counter) => {
            matches!(counter.step, Step::EitherSign(_)) && decision_count(counter.variable) > 0
        }
        // One decision is the test of the `break`.
        Control::Endless => shape.stages[0]
            .state(ir)
            .any(|carried| decision_count(carried) > 1),
        _ => false,
    }
}
