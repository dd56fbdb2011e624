//! Which values a counter may take, and fences that keep it from the far end of its type, where something could wrap.
//!
//! ```text
//! for i in a..b   =>   for i in a..min(b, fence) { to be specialized };  for i in fence..b { as it was }
//! ```
//!
//! A fence is a constant. For an `index` of unknown width it lies within 32 bits, and so is right for both.

use hir_analysis::{Interval, Ranges, RangesAt};
use hir_core::traits::AffineScope;
use hir_core::{Ir, SmallVec, Term, Type, Value};

use super::points::Horizon;
use super::refusal::Refusal;
use super::splittable::Splittable;
use crate::guard;

/// What an `index` of any width holds, with room to add a step to a fence.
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

fn is_index_of_unknown_width(ir: &Ir, ty: Type) -> bool {
    ty == Type::INDEX && !ir.index_width().is_known()
}

impl Splittable {
    pub(super) fn values_at_each_width(&self, ir: &Ir, ranges: &mut Ranges) -> Values {
        ranges
            .at_each_width(ir)
            .iter_mut()
            .map(|ranges| self.values(ir, ranges))
            .collect()
    }

    /// The values of the counter's type but the last, and but those from which a step may wrap.
    pub(super) fn steppable_values(&self, ranges: &RangesAt) -> Interval {
        let all = ranges.all_values(self.counter.ty, self.counter.sign());
        let margin = self
            .recognised
            .as_ref()
            .map_or(1, |(induction, _)| induction.step.unsigned_abs().into());
        all.within(all.shifted(if self.counter.is_ascending() {
            -margin
        } else {
            margin
        }))
    }

    /// Whether the counter, which takes `values`, never goes past the far end of `safe`.
    pub(super) fn stays_within(&self, values: Interval, safe: Interval) -> bool {
        if self.counter.is_ascending() {
            values.high <= safe.high
        } else {
            values.low >= safe.low
        }
    }

    /// Whether a point may be computed from the bound. That of a restricted loop must not depend on an outer counter.
    fn has_usable_bound(&self, ir: &Ir) -> bool {
        let is_symbol = |value: Value| {
            let holder = value.block(ir).and_then(|block| block.parent(ir));
            value.constant(ir).is_some()
                || holder.is_some_and(|holder| holder.has::<AffineScope>(ir))
        };
        self.recognised.is_none()
            && (!self.is_restricted(ir)
                || guard::values_of(&self.counter.bound)
                    .into_iter()
                    .all(is_symbol))
    }

    /// A value that the counter never gets to, for a comparison in the type `compared`. It may take a fence to have one.
    pub(super) fn horizon(&self, ir: &Ir, compared: Type, values: &[Interval]) -> Option<Horizon> {
        let counter = &self.counter;
        let is_ascending = counter.is_ascending();
        let depends_on_width = [counter.ty, compared]
            .into_iter()
            .any(|ty| is_index_of_unknown_width(ir, ty));
        if !depends_on_width {
            return Some(Horizon::Constant(
                Term::extremes(ir, counter.ty, counter.sign())?[usize::from(is_ascending)],
            ));
        } else if self.has_usable_bound(ir) {
            let is_reached = counter.is_inclusive() || self.looping.shape(ir).is_tested_at_bottom;
            return Some(Horizon::Bound { is_reached });
        }
        let all = values.iter().copied().reduce(Interval::union)?;
        let is_portable = counter.ty != Type::INDEX || self.stays_within(all, PORTABLE);
        let past = if is_ascending {
            all.high + 1
        } else {
            all.low - 1
        };
        is_portable.then(|| Horizon::Constant(Term::integer(counter.ty, past as i64)))
    }

    /// A fence that keeps the counter, which takes `values`, within what `safe` gives for each width.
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
            .map(|ranges| safe(ranges).within(self.steppable_values(ranges)))
            .collect();
        let portable = is_index_of_unknown_width(ir, counter.ty).then_some(PORTABLE);
        let common = safe
            .iter()
            .copied()
            .chain(portable)
            .reduce(Interval::within)
            .ok_or(Refusal::MayWrap)?;
        let mut inside = Values::new();
        for ((ranges, &values), safe) in widths.iter_mut().zip(values).zip(safe) {
            let outset = if self.recognised.is_some() {
                ranges.of_ends(ir, counter)[0]
            } else {
                values
            };
            let before_fence = match counter.is_ascending() {
                true => Interval::new(outset.low, common.high),
                false => Interval::new(common.low, outset.high),
            };
            if !safe.covers(before_fence) || before_fence.low > before_fence.high {
                return Err(Refusal::MayWrap);
            }
            inside.push(before_fence);
        }
        if inside
            .iter()
            .zip(values)
            .all(|(inside, &values)| inside.covers(values))
        {
            return Err(Refusal::MayWrap);
        }
        Ok(Fence {
            point: if counter.is_ascending() {
                common.high + 1
            } else {
                common.low - 1
            },
            inside,
        })
    }
}
