//! Which values a counter may take, and fences that keep it from the far end of its type, where
//! a value could wrap.
//!
//! ```text
//! for i in a..b   =>   for i in a..min(b, fence) { to be specialized }
//!                      for i in fence..b { as it was }
//! ```
//!
//! A fence is a constant. For an `index` of unknown width it lies within 32 bits, so that it is
//! correct at both widths.

use hir_analysis::{Interval, Ranges, RangesAt};
use hir_core::traits::AffineScope;
use hir_core::{Ir, SmallVec, Term, Type, Value};

use super::points::Horizon;
use super::refusal::Refusal;
use super::splittable::Splittable;
use crate::guard;

/// The values that an `index` of any width can hold, with room to add a step to a fence.
const PORTABLE: Interval = Interval {
    low: -0x7fff_0000,
    high: 0x7fff_0000,
};

/// The values that a counter may take at each width of `index`.
pub(super) type Values = SmallVec<[Interval; 2]>;

/// A point to split at, and the values of the counter before it.
pub(super) struct Fence {
    pub point: i128,
    pub inside: Values,
}

/// Whether `holds` is true of the counter's `values` at every width of `index`.
pub(super) fn at_every_width(
    ir: &Ir,
    ranges: &mut Ranges,
    values: &[Interval],
    holds: impl Fn(Interval, &RangesAt) -> bool,
) -> bool {
    ranges
        .at_each_width(ir)
        .iter()
        .zip(values)
        .all(|(ranges, &values)| holds(values, ranges))
}

fn is_index_of_unknown_width(ir: &Ir, ty: Type) -> bool {
    ty == Type::INDEX && !ir.index_width().is_known()
}

impl Splittable {
    /// Returns the values that the counter may take at each width of `index`.
    pub(super) fn values_at_each_width(&self, ir: &Ir, ranges: &mut Ranges) -> Values {
        ranges
            .at_each_width(ir)
            .iter_mut()
            .map(|ranges| self.values(ir, ranges))
            .collect()
    }

    /// Returns the values of the counter's type, except the last and any from which a step wraps.
    pub(super) fn steppable_values(&self, ranges: &RangesAt) -> Interval {
        let all = ranges.all_values(self.counter.ty, self.counter.sign());
        let margin = self.recognised.as_ref().map_or(1, |recognised| {
            recognised.induction.step.unsigned_abs().into()
        });
        let shift = if self.counter.is_ascending() {
            -margin
        } else {
            margin
        };
        all.intersection(all.shifted(shift))
    }

    /// Whether the counter, which takes `values`, never goes past the far end of `safe`.
    pub(super) fn stays_within(&self, values: Interval, safe: Interval) -> bool {
        if self.counter.is_ascending() {
            values.high <= safe.high
        } else {
            values.low >= safe.low
        }
    }

    /// Whether a point may be computed from the bound. The bound of a restricted loop must not
    /// depend on an outer counter.
    fn has_usable_bound(&self, ir: &Ir) -> bool {
        let is_symbol = |value: Value| {
            let holder = value.block(ir).and_then(|block| block.parent(ir));
            value.constant(ir).is_some()
                || holder.is_some_and(|holder| holder.has::<AffineScope>(ir))
        };
        self.recognised.is_none()
            && (!self.is_restricted(ir)
                || guard::operands_of(&self.counter.bound)
                    .into_iter()
                    .all(is_symbol))
    }

    /// Returns a value that the counter never reaches, for a comparison in the type `compared`.
    /// There may be no such value until the loop is fenced.
    pub(super) fn horizon(&self, ir: &Ir, compared: Type, values: &[Interval]) -> Option<Horizon> {
        let counter = &self.counter;
        let is_ascending = counter.is_ascending();
        let depends_on_width =
            is_index_of_unknown_width(ir, counter.ty) || is_index_of_unknown_width(ir, compared);
        if !depends_on_width {
            let [least, greatest] = Term::extremes(ir, counter.ty, counter.sign())?;
            let last = if is_ascending { greatest } else { least };
            return Some(Horizon::Constant(last));
        }

        if self.has_usable_bound(ir) {
            let is_reached = counter.is_inclusive() || self.looping.shape(ir).is_tested_at_bottom;
            return Some(Horizon::Bound { is_reached });
        }

        let all = values.iter().copied().reduce(Interval::union)?;
        if counter.ty == Type::INDEX && !self.stays_within(all, PORTABLE) {
            return None;
        }
        let past = self.first_value_past(all);
        Some(Horizon::Constant(Term::integer(counter.ty, past as i64)))
    }

    /// Returns the first value beyond `values` in the counter's direction.
    fn first_value_past(&self, values: Interval) -> i128 {
        if self.counter.is_ascending() {
            values.high + 1
        } else {
            values.low - 1
        }
    }

    /// Finds a fence that keeps the counter, which takes `values`, within the interval that `safe`
    /// gives for each width.
    pub(super) fn fence(
        &self,
        ir: &Ir,
        values: &[Interval],
        safe: impl Fn(&RangesAt) -> Interval,
    ) -> Result<Fence, Refusal> {
        let counter = &self.counter;
        let mut ranges = Ranges::default();
        let widths = ranges.at_each_width(ir);
        let safe: Values = widths
            .iter()
            .map(|ranges| safe(ranges).intersection(self.steppable_values(ranges)))
            .collect();
        let mut always_safe = safe
            .iter()
            .copied()
            .reduce(Interval::intersection)
            .ok_or(Refusal::MayWrap)?;
        if is_index_of_unknown_width(ir, counter.ty) {
            always_safe = always_safe.intersection(PORTABLE);
        }

        let mut inside = Values::new();
        for ((ranges, &values), safe) in widths.iter_mut().zip(values).zip(safe) {
            let starts = if self.recognised.is_some() {
                ranges.of_ends(ir, counter).start
            } else {
                values
            };
            let before_fence = if counter.is_ascending() {
                Interval::new(starts.low, always_safe.high)
            } else {
                Interval::new(always_safe.low, starts.high)
            };
            if !safe.covers(before_fence) || before_fence.low > before_fence.high {
                return Err(Refusal::MayWrap);
            }
            inside.push(before_fence);
        }

        let cuts_off_nothing = inside
            .iter()
            .zip(values)
            .all(|(inside, &values)| inside.covers(values));
        if cuts_off_nothing {
            return Err(Refusal::MayWrap);
        }
        let point = self.first_value_past(always_safe);
        Ok(Fence { point, inside })
    }
}
