//! Finds what a counter decides in its loop, by following the counter's uses.

use hashbrown::HashSet;
use hir_analysis::{Linear, Ranges};
use hir_core::interfaces::{Assertion, Computation, Conditional, Expression, LoopLike, Test};
use hir_core::number::{IntOp, Sign};
use hir_core::{Arithmetic, Ir, Op, Type, Value};

use super::conditional::Form;
use super::decision::Decision;
use super::splittable::Splittable;
use super::threshold::Threshold;

/// How many values that are computed from the counter are looked at.
const SEARCH_LIMIT: usize = 64;

/// Whether knowing an `i1` removes a branch, a select or an assertion.
pub(super) fn decides_something(ir: &Ir, condition: Value, depth: u32) -> bool {
    condition.users(ir).take(SEARCH_LIMIT).any(|user| {
        match user
            .interface::<Computation>(ir)
            .map(|op| op.expression(ir))
        {
            Some(Expression::Select(test, ..)) if test == condition => true,
            Some(
                Expression::Binary(IntOp::And | IntOp::Or | IntOp::Xor, ..)
                | Expression::Select(..)
                | Expression::Compare(..),
            ) => depth > 0 && decides_something(ir, user.result(ir, 0), depth - 1),
            _ => {
                user.interface::<Conditional>(ir).is_some()
                    || user.interface::<Assertion>(ir).is_some()
            }
        }
    })
}

impl Splittable {
    /// The values that equal the counter where a part's range holds for them.
    fn counter_values(&self, ir: &Ir) -> Vec<Value> {
        let Some((induction, _)) = &self.recognised else {
            return self.counter.variable.into_iter().collect();
        };
        let stages = self.looping.shape(ir).stages;
        stages
            .iter()
            .flat_map(|stage| stage.state(ir))
            .filter(|&value| induction.offset_of(ir, value) == Some(0))
            .collect()
    }

    /// What may be removed where the counter's range is known.
    pub(super) fn decisions(&self, ir: &Ir) -> Vec<Decision> {
        let mut pending = self.counter_values(ir);
        let mut seen = HashSet::new();
        let mut decisions = Vec::new();
        while let Some(value) = pending.pop().filter(|_| seen.len() < SEARCH_LIMIT) {
            for user in value
                .users(ir)
                .filter(|user| {
                    user.interface::<hir_core::interfaces::MemoryAccess>(ir)
                        .is_none()
                })
                .take(SEARCH_LIMIT)
                .filter(|&user| seen.insert(user))
            {
                match (
                    user.interface::<Computation>(ir)
                        .map(|op| op.expression(ir)),
                    user.interface::<Conditional>(ir).map(|op| op.test(ir)),
                ) {
                    (Some(Expression::Compare(..)), _)
                        if decides_something(ir, user.result(ir, 0), 4) =>
                    {
                        decisions.push(Decision::Compare(user))
                    }
                    (Some(Expression::Binary(IntOp::Min(_) | IntOp::Max(_), ..)), _) => {
                        decisions.push(Decision::Pick(user))
                    }
                    (Some(Expression::Affine(map, _)), _) if map.results.len() == 2 => {
                        decisions.push(Decision::AffinePick(user))
                    }
                    (
                        Some(
                            Expression::Binary(IntOp::Add | IntOp::Sub | IntOp::Mul, ..)
                            | Expression::Cast(..)
                            | Expression::Affine(..),
                        ),
                        _,
                    ) => pending.push(user.result(ir, 0)),
                    (_, Some(Test::Set(set))) => decisions.extend(
                        (0..set.constraints.len())
                            .map(|position| Decision::Constraint(user, position)),
                    ),
                    _ => {}
                }
            }
        }
        // The test at the top of a loop also runs for the first value that is past the part's range.
        let is_in_test = |op: Op| {
            matches!(self.recognised, Some((_, Form::TestAtTop)))
                && op.ancestor_in(ir, self.looping.header_region(ir)).is_some()
        };
        decisions.retain(|decision| {
            !is_in_test(decision.op())
                && decision
                    .op()
                    .ancestors(ir)
                    .all(|outer| outer.is_registered(ir) || outer.contains(ir, *self.looping))
        });
        decisions.sort_by_key(|decision| decision.op());
        decisions
    }

    /// The comparisons of the counter with something invariant that decide something.
    pub(super) fn thresholds(
        &self,
        ir: &Ir,
        decisions: &[Decision],
        ranges: &mut Ranges,
    ) -> Vec<Threshold> {
        let counters = self.counter_values(ir);
        let threshold = |decision: Decision| {
            let (ty, predicate, [left, right]) = decision.comparison(ir, ranges)?;
            [
                (predicate, &left, &right),
                (predicate.swapped(), &right, &left),
            ]
            .into_iter()
            .find_map(|(predicate, moving, limit)| {
                let is_as_wide = |own: Type| {
                    ir.index_width()
                        .candidates()
                        .all(|bits| own.width_given(bits) >= ty.width_given(bits))
                };
                let extension = |value: Value| match value.expression(ir) {
                    Some(Expression::Cast(source, Sign::Unsigned, _))
                        if counters.contains(&source) && is_as_wide(value.ty(ir)) =>
                    {
                        Some(Sign::Unsigned)
                    }
                    _ => counters.contains(&value).then_some(Sign::Signed),
                };
                let (atom, factor, extension) = moving
                    .terms
                    .iter()
                    .find_map(|&(value, factor)| Some((value, factor, extension(value)?)))?;
                let rest = moving
                    .clone()
                    .plus(factor.checked_neg()?, &Linear::value(atom))?;
                let is_invariant = rest.terms.iter().chain(&limit.terms).all(|&(value, _)| {
                    self.looping.is_defined_outside_of_loop(ir, value)
                        && Arithmetic::supports(value.ty(ir))
                });
                let moving = moving.clone();
                let limit = limit.clone();
                (factor.abs() == 1 && is_invariant).then_some(Threshold {
                    decision,
                    ty,
                    moving,
                    extension,
                    is_reversed: factor < 0,
                    rest,
                    predicate,
                    limit,
                })
            })
        };
        decisions.iter().copied().filter_map(threshold).collect()
    }

    /// What is added to the counter before that sum is widened for a comparison, if it may wrap first.
    pub(super) fn widened_shift(
        &self,
        ir: &Ir,
        decisions: &[Decision],
        ranges: &mut Ranges,
    ) -> Option<i64> {
        let is_narrow = self.counter.ty.width_given(ir.index_width().least()) < Some(64);
        if !is_narrow || self.counter.sign() != Sign::Signed {
            return None;
        }
        decisions.iter().find_map(|decision| {
            let (_, _, [left, right]) = decision.comparison(ir, ranges)?;
            let mut atoms = left
                .terms
                .iter()
                .chain(&right.terms)
                .filter(|term| term.0.ty(ir) == self.counter.ty);
            atoms.find_map(|&(atom, _)| {
                let Linear { terms, constant } = ranges.modular(ir, atom);
                let is_shifted =
                    matches!(terms[..], [(value, 1)] if self.counter_values(ir).contains(&value));
                (is_shifted && constant != 0).then_some(constant)
            })
        })
    }
}
