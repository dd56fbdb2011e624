//! How the points at which a comparison of the counter flips can be computed.
//!
//! Let `x` be the side that moves with the counter. In wrapping arithmetic, the values of `x` for which an order holds are
//! one arc of the circle, so the truth flips at most twice:
//!
//! | What is known | Points |
//! |---|---|
//! | `x` is the counter, or nothing wraps | one, at the limit itself |
//! | `x` does not wrap | one, as far from the start as the limit is from the first `x` |
//! | the test is for equality | two, around the one value |
//! | nothing | three, for true, false, true, false, of which one part is always empty |
//! | nothing, not even where `x` wraps | two: as if `x` did not wrap, and a last part that takes over if it does |
//!
//! The last is for a signed `index`, whose limits depend on its width. A method is used only if it is right at every width.

use std::cmp::Ordering;

use hir_analysis::{Interval, Linear, Ranges, RangesAt};
use hir_core::interfaces::Dimension;
use hir_core::number::Predicate;
use hir_core::number::Sign::{Signed, Unsigned};
use hir_core::{Ir, SmallVec, Term};

use super::threshold::Threshold;

/// The rows of the table above, from the cheapest.
#[derive(Clone, PartialEq)]
pub(super) enum Method {
    /// It is the same in every iteration.
    Decided(bool),
    /// The value at which the two sides are equal, as a sum that does not wrap.
    Exact(Linear),
    /// That value is the limit.
    Direct,
    Distance,
    Circular,
    UnlessItWraps,
}

impl Method {
    /// Whether its points are found by counting on from the start, and so need a value to stop at.
    pub(super) fn counts_on(&self) -> bool {
        matches!(self, Self::Distance | Self::Circular | Self::UnlessItWraps)
    }
}

impl Threshold {
    pub(super) fn is_equality(&self) -> bool {
        matches!(self.predicate, Predicate::Eq | Predicate::Ne)
    }

    /// The predicate as it would read if `x` went up as the loop goes on.
    fn rising(&self, counter: &Dimension) -> Predicate {
        if counter.is_ascending() == self.is_reversed {
            self.predicate.swapped()
        } else {
            self.predicate
        }
    }

    /// Whether `x` reads the counter's values as the numbers that the loop compares.
    pub(super) fn follows(&self, counter: &Dimension, values: Interval, ranges: &RangesAt) -> bool {
        ranges.width(self.ty) <= ranges.width(counter.ty)
            || self.extension == counter.sign()
            || Interval::new(0, ranges.all_values(counter.ty, Signed).high).covers(values)
    }

    /// The cheapest method that is right when the counter takes `values`, which hold an interval for each width. There is
    /// none for a counter that is truncated and may not fit.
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

    /// Every method that is right at one width, from the cheapest.
    fn methods(
        &self,
        ir: &Ir,
        counter: &Dimension,
        values: Interval,
        ranges: &mut RangesAt,
    ) -> SmallVec<[Method; 4]> {
        let mut methods = SmallVec::new();
        let all = ranges.all_values(self.ty, Signed);
        let all_unsigned = ranges.all_values(self.ty, Unsigned);
        let sign = self.predicate.sign();
        let reads_as_signed = ranges.all_values(counter.ty, Signed).covers(values);
        let rest = ranges.of_sum(ir, &self.rest);
        let moved = if self.is_reversed {
            Interval::new(-values.high, -values.low)
        } else {
            values
        };
        let x = Interval::new(
            rest.low.saturating_add(moved.low),
            rest.high.saturating_add(moved.high),
        );
        let is_natural =
            x.low >= 0 || reads_as_signed && ranges.proves_at_least(ir, &self.moving, 0);
        let stays_signed = x.high <= all.high && (x.low >= all.low || is_natural)
            || reads_as_signed && ranges.proves_within(ir, &self.moving, all);

        let limit = ranges.of_sum(ir, &self.limit);
        if stays_signed && all.covers(limit) && reads_as_signed {
            let gap = self.limit.clone().plus(-1, &self.moving);
            let is_below = gap
                .as_ref()
                .is_some_and(|gap| ranges.proves_at_least(ir, gap, 1));
            let is_above = gap
                .and_then(|gap| gap.negated())
                .is_some_and(|gap| ranges.proves_at_least(ir, &gap, 1));
            if is_below && (sign == Signed || is_natural)
                || is_above && (sign == Signed || limit.low >= 0)
            {
                methods.push(Method::Decided(
                    self.predicate.accepts(is_above.cmp(&is_below)),
                ));
            }
            if (sign == Signed || is_natural && limit.low >= 0)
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
        let goes_round_once = values.high - values.low < all_unsigned.high;
        if goes_round_once {
            let is_monotonic = if sign == Signed {
                stays_signed
            } else {
                is_natural && x.high <= all_unsigned.high
            };
            if is_monotonic || self.is_equality() {
                methods.push(Method::Distance);
            }
            let has_known_limits = Term::extremes(ir, self.ty, sign).is_some();
            methods.push(if has_known_limits {
                Method::Circular
            } else {
                Method::UnlessItWraps
            });
        }
        methods
    }

    /// The value of the counter at which the two sides are equal, if it and any point next to it fit the counter's type.
    fn exact_point(&self, ir: &Ir, counter: &Dimension, ranges: &mut RangesAt) -> Option<Linear> {
        let point = if self.is_reversed {
            self.rest.clone().plus(-1, &self.limit)
        } else {
            self.limit.clone().plus(-1, &self.rest)
        }?;
        let own = ranges.all_values(counter.ty, counter.sign());
        let last = own.high.min(i64::MAX.into());
        let shift = i128::from(self.inclusions(counter).contains(&true));
        let room = if counter.is_ascending() {
            Interval::new(own.low, last - shift)
        } else {
            Interval::new(own.low + shift, last)
        };
        ranges.proves_within(ir, &point, room).then_some(point)
    }

    /// For each point, whether the value at which the sides are equal still belongs to the part before it.
    pub(super) fn inclusions(&self, counter: &Dimension) -> &'static [bool] {
        let rising = self.rising(counter);
        if self.is_equality() {
            &[false, true]
        } else if rising.accepts(Ordering::Equal) == rising.accepts(Ordering::Less) {
            &[true]
        } else {
            &[false]
        }
    }

    /// Whether a point may stop at the last value of the counter's type, short of where it should be.
    pub(super) fn may_saturate(&self, counter: &Dimension, method: &Method) -> bool {
        method.counts_on() || *method == Method::Direct && self.inclusions(counter).contains(&true)
    }

    /// Whether the comparison holds in each part that `method` gives, where that is known.
    pub(super) fn outcomes(&self, counter: &Dimension, method: &Method) -> Vec<Option<bool>> {
        let at_first = self.rising(counter).accepts(Ordering::Less);
        let [first, other] = [at_first, !at_first].map(Some);
        match method {
            Method::Decided(holds) => vec![Some(*holds)],
            Method::Circular => vec![first, other, first, other],
            Method::UnlessItWraps => vec![first, other, None],
            _ if self.is_equality() => vec![first, other, first],
            _ => vec![first, other],
        }
    }
}
