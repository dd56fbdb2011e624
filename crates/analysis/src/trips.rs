//! Whether a loop runs, how often, and whether it ends.

use hir_core::interfaces::{Bound, Conditional, Dimension, Expression, Loop};
use hir_core::{Ir, Value};

use crate::{Ends, Induction, Ranges, RangesAt};

/// How many enclosing regions are searched for a loop of the same range.
const ENCLOSING_LIMIT: usize = 8;

impl RangesAt {
    /// Returns the outcome of a counter's entry test, if that is always the same.
    pub fn enters(&mut self, ir: &Ir, counter: &Dimension) -> Option<bool> {
        let Ends { start, bound } = self.of_ends(ir, counter);
        if counter.ty.integer_width()? > 64 {
            return counter.trip_count(ir).map(|count| count > 0);
        }
        let (lower, upper) = if counter.is_ascending() {
            (start, bound)
        } else {
            (bound, start)
        };
        let slack = i128::from(counter.is_inclusive());
        if lower.high < upper.low + slack {
            Some(true)
        } else if lower.low >= upper.high + slack || counter.trip_count(ir) == Some(0) {
            Some(false)
        } else {
            self.proves_entry(ir, counter).then_some(true)
        }
    }

    /// Returns an upper bound on the trip count of a loop, if one is known.
    pub fn most_trips(&mut self, ir: &Ir, looping: Loop) -> Option<u64> {
        let mut dimensions = looping.dimensions(ir);
        // An iteration may start before the test that ends the loop.
        let mut extra_trips = u64::from(looping.shape(ir).is_tested_at_bottom);
        if dimensions.is_empty() {
            let induction = Induction::of(ir, looping)?;
            if induction.may_wrap_at(ir, self) {
                return None;
            }
            dimensions.push(induction.dimension(ir));
            extra_trips = 1;
        }

        let mut trips = 1u64;
        for counter in &dimensions {
            trips = trips.checked_mul(self.most_counter_values(ir, counter)?)?;
        }
        trips.checked_add(extra_trips)
    }

    /// Returns an upper bound on how many values of `counter` pass its test.
    fn most_counter_values(&mut self, ir: &Ir, counter: &Dimension) -> Option<u64> {
        if let Some(trips) = counter.trip_count(ir) {
            return Some(trips);
        }
        let values = self.of_counter(ir, counter);
        let span = values.high.checked_sub(values.low)?;
        if span < 0 {
            return Some(0);
        }
        let steps_towards_bound = counter.is_ascending() != counter.is_subtracted;
        let stride = match counter.step.constant_i64(ir) {
            Some(step) if step > 0 && ir.index_width().holds(step) && steps_towards_bound => step,
            _ => 1,
        };
        u64::try_from(span / i128::from(stride) + 1).ok()
    }
}

impl Ranges {
    /// Whether a counted loop is known to run at least once: by its bounds, because it is behind
    /// its own entry test, or because it is inside a loop of the same range.
    pub fn is_known_to_run(&mut self, ir: &Ir, looping: Loop) -> bool {
        if looping.shape(ir).is_tested_at_bottom {
            return true;
        }
        let dimensions = looping.dimensions(ir);
        let enters = |counter| self.passes_first_test(ir, looping, counter);
        !dimensions.is_empty() && dimensions.iter().all(enters)
    }

    /// Whether the start of `counter`, which `looping` may declare or not, is known to be in range.
    pub fn passes_first_test(&mut self, ir: &Ir, looping: Loop, counter: &Dimension) -> bool {
        guard_condition(ir, looping).is_some_and(|guard| is_entry_test(ir, &guard, counter))
            || is_inside_same_range(ir, looping, counter)
            || self.enters(ir, counter) == Some(true)
    }

    /// Returns how many values of `counter` pass its test, if that is a constant. Unlike
    /// [`Dimension::trip_count`], this method also counts from `i` to `i + 4`.
    pub fn trip_count(&mut self, ir: &Ir, counter: &Dimension) -> Option<u64> {
        if let Some(trips) = counter.trip_count(ir) {
            return Some(trips);
        }
        let span = self.at_every_width(ir, |ranges| ranges.constant_span(ir, counter))?;
        let step = counter.step.constant_i64(ir)?;
        if step == 0 || (step < 0) != counter.has_negative_step() || !ir.index_width().holds(step) {
            return None;
        }
        let values = span.checked_add(counter.is_inclusive().into())?.max(0);
        Some(values.unsigned_abs().div_ceil(step.unsigned_abs()))
    }
}

/// Returns the condition of the conditional whose first region directly holds `looping`.
fn guard_condition(ir: &Ir, looping: Loop) -> Option<Expression> {
    let region = looping.parent_region(ir)?;
    if region.position(ir) != 0 {
        return None;
    }
    let guard = region.parent(ir)?.interface::<Conditional>(ir)?;
    guard.condition(ir)?.expression(ir)
}

/// Whether `condition` compares the start of `counter` with its bound as the loop itself does.
fn is_entry_test(ir: &Ir, condition: &Expression, counter: &Dimension) -> bool {
    let &Expression::Compare(predicate, left, right) = condition else {
        return false;
    };
    let matches = |predicate, start: Value, bound| {
        predicate == counter.runs_while
            && start.ty(ir) == counter.ty
            && equals_end(ir, start, &counter.start)
            && equals_end(ir, bound, &counter.bound)
    };
    matches(predicate, left, right) || matches(predicate.swapped(), right, left)
}

/// Whether `value` is `end` itself, or a constant of the same value.
fn equals_end(ir: &Ir, value: Value, end: &Bound) -> bool {
    let Some(end) = end.as_term() else {
        return false;
    };
    end == value.into()
        || end
            .constant_int(ir)
            .is_some_and(|end| value.constant_int(ir) == Some(end))
}

/// Whether `looping` is in the body of a loop that has passed the same entry test as `counter` has.
fn is_inside_same_range(ir: &Ir, looping: Loop, counter: &Dimension) -> bool {
    let has_same_range = |other: &Dimension| {
        other.runs_while == counter.runs_while
            && other.start == counter.start
            && other.bound == counter.bound
    };
    looping
        .enclosing_regions(ir)
        .take(ENCLOSING_LIMIT)
        .any(|region| {
            let Some(outer) = region.parent(ir).and_then(|op| op.interface::<Loop>(ir)) else {
                return false;
            };
            let shape = outer.shape(ir);
            !shape.is_tested_at_bottom
                && shape.stages.iter().any(|stage| stage.region == region)
                && outer.dimensions(ir).iter().any(has_same_range)
        })
}
