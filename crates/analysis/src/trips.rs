//! Whether a loop runs, how often, and whether it ends.

use hir_core::interfaces::{Bound, Conditional, Dimension, Expression, Loop};
use hir_core::{Ir, Value};

use crate::{Induction, Ranges, RangesAt};

/// How many ops outwards a loop of the same range is looked for.
const LOOKOUT: usize = 8;

impl RangesAt {
    /// Whether a counter's first value always passes its test or never does, if that is known.
    pub fn enters(&mut self, ir: &Ir, counter: &Dimension) -> Option<bool> {
        let [start, bound] = self.of_ends(ir, counter);
        let is_inclusive = counter.is_inclusive();
        let (near, far) = if counter.is_ascending() {
            (start, bound)
        } else {
            (bound, start)
        };
        match counter.ty.integer_width() {
            None => None,
            Some(65..) => counter.trip_count(ir).map(|count| count > 0),
            _ if near.high < far.low + i128::from(is_inclusive) => Some(true),
            _ if near.low >= far.high + i128::from(is_inclusive)
                || counter.trip_count(ir) == Some(0) =>
            {
                Some(false)
            }
            _ => self.proves_entry(ir, counter).then_some(true),
        }
    }

    /// The most iterations that a loop may run, if there is a known limit.
    pub fn most_trips(&mut self, ir: &Ir, looping: Loop) -> Option<u64> {
        let mut dimensions = looping.dimensions(ir);
        let mut extra = u64::from(looping.shape(ir).is_tested_at_bottom);
        if dimensions.is_empty() {
            dimensions.push(
                Induction::of(ir, looping)
                    .filter(|induction| !induction.may_wrap_at(ir, self))?
                    .dimension(ir),
            );
            extra = 1;
        }
        let most = |counter: &Dimension| {
            if let Some(trips) = counter.trip_count(ir) {
                return Some(trips);
            }
            let values = self.of_counter(ir, counter);
            let span = values.high.checked_sub(values.low)?;
            let stride = match counter.step.constant_i64(ir) {
                Some(step)
                    if step > 0
                        && ir.index_width().holds(step)
                        && counter.is_ascending() != counter.is_subtracted =>
                {
                    step
                }
                _ => 1,
            };
            if span < 0 {
                Some(0)
            } else {
                u64::try_from(span / i128::from(stride) + 1).ok()
            }
        };
        dimensions
            .iter()
            .map(most)
            .try_fold(1u64, |product, count| product.checked_mul(count?))?
            .checked_add(extra)
    }
}

impl Ranges {
    /// Whether a counted loop is known to run: by its bounds, behind its own entry test, or in a loop of the same range.
    pub fn is_known_to_run(&mut self, ir: &Ir, looping: Loop) -> bool {
        let shape = looping.shape(ir);
        let guard = looping
            .parent_region(ir)
            .filter(|region| region.position(ir) == 0)
            .and_then(|region| region.parent(ir)?.interface::<Conditional>(ir));
        let tested = guard.and_then(|guard| guard.condition(ir)?.expression(ir));
        let is_guarded = |counter: &Dimension| {
            let is = |value: Value, end: &Bound| {
                end.as_term().is_some_and(|end| {
                    end == value.into()
                        || end
                            .constant_int(ir)
                            .is_some_and(|end| value.constant_int(ir) == Some(end))
                })
            };
            let is_entry_test = |predicate, left: Value, right| {
                let is_same_test = predicate == counter.runs_while && left.ty(ir) == counter.ty;
                is_same_test && is(left, &counter.start) && is(right, &counter.bound)
            };
            matches!(tested, Some(Expression::Compare(predicate, left, right)) if is_entry_test(predicate, left, right) || is_entry_test(predicate.swapped(), right, left))
        };
        let is_in_twin = |counter: &Dimension| {
            let is_twin = |other: &Dimension| {
                (other.runs_while, &other.start, &other.bound)
                    == (counter.runs_while, &counter.start, &counter.bound)
            };
            looping.enclosing_regions(ir).take(LOOKOUT).any(|region| {
                region
                    .parent(ir)
                    .and_then(|op| op.interface::<Loop>(ir))
                    .is_some_and(|outer| {
                        let shape = outer.shape(ir);
                        let is_body = !shape.is_tested_at_bottom
                            && shape.stages.iter().any(|stage| stage.region == region);
                        is_body && outer.dimensions(ir).iter().any(is_twin)
                    })
            })
        };
        let dimensions = looping.dimensions(ir);
        let enters = |counter| {
            is_guarded(counter) || is_in_twin(counter) || self.enters(ir, counter) == Some(true)
        };
        shape.is_tested_at_bottom || !dimensions.is_empty() && dimensions.iter().all(enters)
    }
}
