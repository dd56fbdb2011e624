//! How the points at which a comparison of the counter flips can be computed.
//!
//! Let `x` be the side that moves with the counter. In wrapping arithmetic, the values of `x` for
//! which an inequality holds are one arc of the circle, so the outcome flips at most twice:
//!
//! | What is known | Points |
//! |---|---|
//! | `x` is the counter, or nothing wraps | one, at the limit itself |
//! | `x` does not wrap | one, as far from the start as the limit is from the first `x` |
//! | the test is for equality | two, around the one value |
//! | nothing | three, for true, false, true, false, of which one part is always empty |
//! | nothing, not even where `x` wraps | two: as if `x` did not wrap, and a last part that takes over if it does |
//!
//! The last row is for a signed `index`, whose limits depend on its width. A method is used only if
//! it is correct at every width.

use std::cmp::Ordering;

use hir_analysis::{Interval, Linear, Ranges, RangesAt};
use hir_core::interfaces::Dimension;
use hir_core::number::Predicate;
use hir_core::number::Sign::{Signed, Unsigned};
use hir_core::{Ir, SmallVec, Term};

use super::threshold::Threshold;

/// A way to compute the points of a threshold. The cheapest comes first.
#[derive(Clone, PartialEq)]
pub(super) enum Method {
    /// The comparison has this outcome in every iteration, so no point is needed.
    Decided(bool),
    /// The two sides are equal when the counter equals this sum, which does not wrap.
    Exact(Linear),
    /// The two sides are equal when the counter equals the limit.
    Direct,
    /// The point is as far from the start as the limit is from the first `x`.
    Distance,
    /// `x` may wrap once, at a known value, so there are three points.
    Circular,
    /// `x` is assumed not to wrap. If it does, an unspecialized last part runs every iteration.
    UnlessItWraps,
}

impl Method {
    /// Whether the points are found by advancing from the start, which needs a value to stop at.
    pub(super) fn needs_horizon(&self) -> bool {
        matches!(self, Self::Distance | Self::Circular | Self::UnlessItWraps)
    }
}

/// Where a point lies, relative to the value of the counter at which the two sides are equal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Placement {
    At,
    /// One further in the counter's direction, so that the value belongs to the earlier part.
    Past,
}

impl Placement {
    /// Returns the distance of the point from the value at which the sides are equal.
    pub(super) fn offset(self) -> i64 {
        match self {
            Self::At => 0,
            Self::Past => 1,
        }
    }
}

/// What is known about the moving side `x` at one width of `index`.
#[derive(Clone, Copy)]
struct MovingSide {
    /// The values of `x`, if its sum did not wrap.
    values: Interval,
    is_non_negative: bool,
    /// Whether `x` does not wrap as a signed number.
    fits_signed: bool,
    /// Whether the counter's values are unchanged when they are extended as in `x`, and read as
    /// signed. Only then does a proof about the sum `x` say anything about the counter.
    counter_fits_signed: bool,
}

impl Threshold {
    pub(super) fn is_equality(&self) -> bool {
        matches!(self.predicate, Predicate::Eq | Predicate::Ne)
    }

    /// Returns the predicate as it would read if `x` went up as the loop goes on.
    fn rising(&self, counter: &Dimension) -> Predicate {
        if counter.is_ascending() == self.is_reversed {
            self.predicate.swapped()
        } else {
            self.predicate
        }
    }

    /// Whether extending the counter to the type of `x` keeps the numbers that the loop compares.
    pub(super) fn preserves_counter(
        &self,
        counter: &Dimension,
        values: Interval,
        ranges: &RangesAt,
    ) -> bool {
        ranges.width(self.ty) <= ranges.width(counter.ty)
            || self.extension == counter.sign()
            || Interval::new(0, ranges.all_values(counter.ty, Signed).high).covers(values)
    }

    /// Returns the cheapest method that is correct when the counter takes `values`, which hold an
    /// interval for each width. There is none for a counter that is truncated and may not fit.
    pub(super) fn method(
        &self,
        ir: &Ir,
        counter: &Dimension,
        values: &[Interval],
        ranges: &mut Ranges,
    ) -> Option<Method> {
        let widths = ranges.at_each_width(ir).iter_mut().zip(values);
        let mut lists = widths.map(|(ranges, &values)| self.methods(ir, counter, values, ranges));
        let mut common = lists.next()?;
        for others in lists {
            common.retain(|method| others.contains(method));
        }
        common.into_iter().next()
    }

    /// Returns every method that is correct at one width, the cheapest first.
    fn methods(
        &self,
        ir: &Ir,
        counter: &Dimension,
        values: Interval,
        ranges: &mut RangesAt,
    ) -> SmallVec<[Method; 4]> {
        let mut methods = SmallVec::new();
        let sign = self.predicate.sign();
        let moving = self.moving_side(ir, counter, values, ranges);
        let limit = ranges.of_sum(ir, &self.limit);

        let limit_fits_signed = ranges.all_values(self.ty, Signed).covers(limit);
        if moving.fits_signed && limit_fits_signed && moving.counter_fits_signed {
            if let Some(holds) = self.constant_outcome(ir, moving, limit, ranges) {
                methods.push(Method::Decided(holds));
            }
            if (sign == Signed || moving.is_non_negative && limit.low >= 0)
                && let Some(point) = self.exact_point(ir, counter, ranges)
            {
                methods.push(Method::Exact(point));
            }
        }

        let is_counter = self.rest == Linear::default()
            && !self.is_reversed
            && ranges.width(self.ty) == ranges.width(counter.ty);
        if is_counter && (sign == counter.sign() || self.is_equality()) {
            methods.push(Method::Direct);
        }

        let unsigned_max = ranges.all_values(self.ty, Unsigned).high;
        let wraps_at_most_once = values.high - values.low < unsigned_max;
        if wraps_at_most_once {
            let is_monotonic = match sign {
                Signed => moving.fits_signed,
                Unsigned => moving.is_non_negative && moving.values.high <= unsigned_max,
            };
            if is_monotonic || self.is_equality() {
                methods.push(Method::Distance);
            }
            if Term::extremes(ir, self.ty, sign).is_some() {
                methods.push(Method::Circular);
            } else {
                methods.push(Method::UnlessItWraps);
            }
        }
        methods
    }

    /// Returns the facts about `x` when the counter takes `values`.
    fn moving_side(
        &self,
        ir: &Ir,
        counter: &Dimension,
        values: Interval,
        ranges: &mut RangesAt,
    ) -> MovingSide {
        let rest = ranges.of_sum(ir, &self.rest);
        let counter_term = if self.is_reversed {
            Interval::new(-values.high, -values.low)
        } else {
            values
        };
        let sum = Interval::new(
            rest.low.saturating_add(counter_term.low),
            rest.high.saturating_add(counter_term.high),
        );

        let signed = ranges.all_values(self.ty, Signed);
        let counter_fits_signed = ranges.all_values(counter.ty, Signed).covers(values)
            && (self.extension == Signed || values.low >= 0);
        let is_non_negative =
            sum.low >= 0 || counter_fits_signed && ranges.proves_at_least(ir, &self.moving, 0);
        let fits_signed = sum.high <= signed.high && (sum.low >= signed.low || is_non_negative)
            || counter_fits_signed && ranges.proves_within(ir, &self.moving, signed);
        MovingSide {
            values: sum,
            is_non_negative,
            fits_signed,
            counter_fits_signed,
        }
    }

    /// Returns the outcome of the comparison, if `x` is always on one side of the limit. Neither
    /// side may wrap as a signed number.
    fn constant_outcome(
        &self,
        ir: &Ir,
        moving: MovingSide,
        limit: Interval,
        ranges: &mut RangesAt,
    ) -> Option<bool> {
        let gap = self.limit.clone().plus(-1, &self.moving)?;
        let is_below = ranges.proves_at_least(ir, &gap, 1);
        let is_above = gap
            .negated()
            .is_some_and(|excess| ranges.proves_at_least(ir, &excess, 1));

        // The unsigned order agrees with the signed one if the lesser side is not negative.
        let is_signed = self.predicate.sign() == Signed;
        let is_known = is_below && (is_signed || moving.is_non_negative)
            || is_above && (is_signed || limit.low >= 0);
        if !is_known {
            return None;
        }
        Some(self.predicate.accepts(is_above.cmp(&is_below)))
    }

    /// Returns the value of the counter at which the two sides are equal, if that value and any
    /// point just past it fit the counter's type.
    fn exact_point(&self, ir: &Ir, counter: &Dimension, ranges: &mut RangesAt) -> Option<Linear> {
        let point = if self.is_reversed {
            self.rest.clone().plus(-1, &self.limit)?
        } else {
            self.limit.clone().plus(-1, &self.rest)?
        };
        let all = ranges.all_values(counter.ty, counter.sign());
        let greatest = all.high.min(i64::MAX.into());
        let margin = i128::from(self.placements(counter).contains(&Placement::Past));
        let allowed = if counter.is_ascending() {
            Interval::new(all.low, greatest - margin)
        } else {
            Interval::new(all.low + margin, greatest)
        };
        ranges.proves_within(ir, &point, allowed).then_some(point)
    }

    /// Returns the placement of each point, in the order in which the counter meets them.
    pub(super) fn placements(&self, counter: &Dimension) -> &'static [Placement] {
        let rising = self.rising(counter);
        if self.is_equality() {
            &[Placement::At, Placement::Past]
        } else if rising.accepts(Ordering::Equal) == rising.accepts(Ordering::Less) {
            &[Placement::Past]
        } else {
            &[Placement::At]
        }
    }

    /// Whether a point may stop at the last value of the counter's type, short of its true place.
    pub(super) fn may_saturate(&self, counter: &Dimension, method: &Method) -> bool {
        method.needs_horizon()
            || *method == Method::Direct && self.placements(counter).contains(&Placement::Past)
    }

    /// Returns the outcome of the comparison in each part that `method` gives, where it is known.
    pub(super) fn outcomes(&self, counter: &Dimension, method: &Method) -> Vec<Option<bool>> {
        let holds_at_first = self.rising(counter).accepts(Ordering::Less);
        let first = Some(holds_at_first);
        let flipped = Some(!holds_at_first);
        match method {
            Method::Decided(holds) => vec![Some(*holds)],
            Method::Circular => vec![first, flipped, first, flipped],
            Method::UnlessItWraps => vec![first, flipped, None],
            _ if self.is_equality() => vec![first, flipped, first],
            _ => vec![first, flipped],
        }
    }
}
