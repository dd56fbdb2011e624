//! Where a comparison of the counter flips.
//!
//! Let `x` be the side that moves with the counter. In wrapping arithmetic, the values of `x` for which an
//! order holds are one arc of the circle, so the truth flips at most twice:
//!
//! | What is known | Points |
//! |---|---|
//! | `x` is the counter, or nothing wraps | one, at the limit itself |
//! | `x` does not wrap | one, as far from the start as the limit is from the first `x` |
//! | the test is for equality | two, around the one value |
//! | nothing | three, for true, false, true, false, of which one part is always empty |
//!
//! A point that is found by counting on saturates at the last value of the counter's type, which the counter must then not
//! take.

use hir_analysis::{Interval, Linear, Ranges};
use hir_core::affine::{AffineExpr, AffineMap};
use hir_core::interfaces::{AffineValue, Bound, Dimension};
use hir_core::number::Sign::{Signed, Unsigned};
use hir_core::number::{Int, IntOp, Predicate};
use hir_core::{Arithmetic, Ir, Term, Type};

use super::find::Threshold;

/// How the points of a threshold are computed.
pub(super) enum Method {
    /// It is the same in every iteration.
    Decided(bool),
    /// The value at which the two sides are equal, as a sum that does not wrap.
    Exact(Linear),
    /// That value is the limit.
    Direct,
    Distance,
    Circular,
}

/// The value after `value` in the counter's direction, or the last one again.
pub(super) fn successor(build: &mut Arithmetic<'_>, counter: &Dimension, value: Term) -> Term {
    advance(build, counter, value, Term::integer(counter.ty, 1))
}

/// `from`, moved by an unsigned distance of any width in the counter's direction, but not past the last value.
pub(super) fn advance(build: &mut Arithmetic<'_>, counter: &Dimension, from: Term, distance: Term) -> Term {
    let (room, own) = (build.distance(counter, from, counter.extremes().1), distance.ty(build));
    let common = if own.width() > counter.ty.width() { own } else { counter.ty };
    let [distance, room] = [distance, room].map(|term| build.cast(term, common, Unsigned));
    let distance = build.binary(IntOp::Min(Unsigned), distance, room);
    let distance = build.cast(distance, counter.ty, Unsigned);
    build.binary(counter.forward(), from, distance)
}

fn sum(build: &mut Arithmetic<'_>, linear: &Linear, ty: Type) -> Term {
    let mut terms = linear.terms.clone();
    terms.sort_by_key(|term| term.1 < 0);
    let total = terms.into_iter().fold(Term::integer(ty, 0), |total, (value, factor)| {
        let value = build.cast(value, ty, Signed);
        let scaled = build.binary(IntOp::Mul, value, Term::integer(ty, factor.wrapping_abs()));
        build.binary(if factor < 0 { IntOp::Sub } else { IntOp::Add }, total, scaled)
    });
    build.binary(IntOp::Add, total, Term::integer(ty, linear.constant))
}

/// A sum of indices as a map, which a loop with restricted bounds can take as it is.
fn as_bound(build: &mut Arithmetic<'_>, linear: &Linear, ty: Type) -> Bound {
    if ty != Type::INDEX || linear.terms.iter().any(|(value, _)| value.ty(build) != ty) || linear.terms.is_empty() {
        return sum(build, linear, ty).into();
    }
    let result = linear.terms.iter().zip(0..).fold(AffineExpr::from(linear.constant), |total, (term, position)| {
        total + AffineExpr::dimension(position) * term.1
    });
    let map = AffineMap { dimensions: linear.terms.len() as u32, symbols: 0, results: &[result] }.interned();
    Bound::Affine(AffineValue { map, operands: linear.terms.iter().map(|term| term.0).collect() })
}

impl Threshold {
    fn is_equality(&self) -> bool {
        matches!(self.predicate, Predicate::Eq | Predicate::Ne)
    }

    /// The predicate as it would read if `x` went up as the loop goes on.
    fn rising(&self, counter: &Dimension) -> Predicate {
        if counter.is_ascending() == self.is_reversed { self.predicate.swapped() } else { self.predicate }
    }

    /// Whether `x` reads the counter's values as the numbers that the loop compares.
    pub(super) fn follows(&self, counter: &Dimension, values: Interval) -> bool {
        self.ty.width() <= counter.ty.width()
            || self.extension == counter.sign()
            || Interval::new(0, Interval::of_type(counter.ty, Signed).high).covers(values)
    }

    /// Picks the cheapest method that is right when the counter takes `values`. There is none for a counter that is truncated and may not fit.
    pub(super) fn method(&self, ir: &Ir, counter: &Dimension, values: Interval, ranges: &mut Ranges) -> Option<Method> {
        let (all, sign) = (Interval::of_type(self.ty, Signed), self.predicate.sign());
        let reads_as_signed = Interval::of_type(counter.ty, Signed).covers(values);
        let rest = ranges.of_sum(ir, &self.rest);
        let (low, high) = if self.is_reversed { (-values.high, -values.low) } else { (values.low, values.high) };
        let x = Interval::new(rest.low.saturating_add(low), rest.high.saturating_add(high));
        let is_natural = x.low >= 0 || reads_as_signed && ranges.proves_at_least(ir, &self.moving, 0);
        let stays_signed = x.high <= all.high && (x.low >= all.low || is_natural)
            || reads_as_signed && ranges.proves_within(ir, &self.moving, all);
        let limit = ranges.of_sum(ir, &self.limit);
        if stays_signed && all.covers(limit) && reads_as_signed {
            let gap = self.limit.clone().plus(-1, &self.moving);
            let is_below = gap.as_ref().is_some_and(|gap| ranges.proves_at_least(ir, gap, 1));
            let is_above = gap.and_then(|gap| gap.negated()).is_some_and(|gap| ranges.proves_at_least(ir, &gap, 1));
            if is_below && (sign == Signed || is_natural) || is_above && (sign == Signed || limit.low >= 0) {
                return Some(Method::Decided(self.predicate.accepts(is_above.cmp(&is_below))));
            }
            let equal_at = if self.is_reversed {
                self.rest.clone().plus(-1, &self.limit)
            } else {
                self.limit.clone().plus(-1, &self.rest)
            };
            let own = Interval::of_type(counter.ty, counter.sign());
            let fits = |point: &Linear| {
                let (is_shifted, last) = (self.inclusions(counter).contains(&true), own.high.min(i64::MAX.into()));
                let room = match counter.is_ascending() {
                    true => Interval::new(own.low, last - i128::from(is_shifted)),
                    false => Interval::new(own.low + i128::from(is_shifted), last),
                };
                ranges.proves_within(ir, point, room)
            };
            if let Some(point) = equal_at.filter(fits).filter(|_| sign == Signed || is_natural && limit.low >= 0) {
                return Some(Method::Exact(point));
            }
        }
        let is_counter = self.rest == Linear::default() && !self.is_reversed && self.ty.width() == counter.ty.width();
        let is_monotonic = if sign == Signed {
            stays_signed
        } else {
            is_natural && x.high <= Interval::of_type(self.ty, Unsigned).high
        };
        let goes_round_once = values.high - values.low < Interval::of_type(self.ty, Unsigned).high;
        Some(match () {
            () if is_counter && (sign == counter.sign() || self.is_equality()) => Method::Direct,
            () if !goes_round_once => return None,
            () if is_monotonic || self.is_equality() => Method::Distance,
            () => Method::Circular,
        })
    }

    /// For each point, whether the value at which the sides are equal still belongs to the part before it.
    fn inclusions(&self, counter: &Dimension) -> &'static [bool] {
        let rising = self.rising(counter);
        match rising.accepts(std::cmp::Ordering::Equal) == rising.accepts(std::cmp::Ordering::Less) {
            _ if self.is_equality() => &[false, true],
            true => &[true],
            false => &[false],
        }
    }

    /// Whether a point may stop at the last value of the counter's type, short of where it should be.
    pub(super) fn may_saturate(&self, counter: &Dimension, method: &Method) -> bool {
        match method {
            Method::Decided(_) | Method::Exact(_) => false,
            Method::Direct => self.inclusions(counter).contains(&true),
            Method::Distance | Method::Circular => true,
        }
    }

    /// Whether the comparison holds in each part that `method` gives.
    pub(super) fn outcomes(&self, counter: &Dimension, method: &Method) -> Vec<bool> {
        let at_first = self.rising(counter).accepts(std::cmp::Ordering::Less);
        match method {
            Method::Decided(holds) => vec![*holds],
            Method::Circular => vec![at_first, !at_first, at_first, !at_first],
            _ if self.is_equality() => vec![at_first, !at_first, at_first],
            _ => vec![at_first, !at_first],
        }
    }

    pub(super) fn points(&self, build: &mut Arithmetic<'_>, counter: &Dimension, method: &Method) -> Vec<Bound> {
        let inclusions = self.inclusions(counter);
        let equal_at = match method {
            Method::Decided(_) => return Vec::new(),
            Method::Exact(point) => {
                let shifted = |&is_included: &bool| Linear {
                    constant: point
                        .constant
                        .wrapping_add(if counter.is_ascending() { 1 } else { -1 } * i64::from(is_included)),
                    ..point.clone()
                };
                return inclusions.iter().map(shifted).map(|point| as_bound(build, &point, counter.ty)).collect();
            }
            Method::Direct => sum(build, &self.limit, counter.ty),
            Method::Distance | Method::Circular => return self.points_by_distance(build, counter, method, inclusions),
        };
        inclusions
            .iter()
            .map(|&is_included| if is_included { successor(build, counter, equal_at) } else { equal_at }.into())
            .collect()
    }

    fn points_by_distance(
        &self,
        build: &mut Arithmetic<'_>,
        counter: &Dimension,
        method: &Method,
        inclusions: &[bool],
    ) -> Vec<Bound> {
        let (start, sign, width) =
            (build.bound(&counter.start, counter.later()), self.predicate.sign(), self.ty.width().unwrap_or(64));
        let (lifted, rest, limit) = (
            build.cast(start, self.ty, self.extension),
            sum(build, &self.rest, self.ty),
            sum(build, &self.limit, self.ty),
        );
        let first = build.binary(if self.is_reversed { IntOp::Sub } else { IntOp::Add }, rest, lifted);
        let rises = counter.is_ascending() != self.is_reversed;
        let distance_to = |build: &mut Arithmetic<'_>, to: Term| {
            if rises { build.binary(IntOp::Sub, to, first) } else { build.binary(IntOp::Sub, first, to) }
        };
        if self.is_equality() {
            let distance = distance_to(build, limit);
            let at = advance(build, counter, start, distance);
            return vec![at.into(), successor(build, counter, at).into()];
        }
        let [least, greatest] = [Int::min, Int::max].map(|end| Term::from_int(self.ty, &end(width, sign)));
        let (one, (outset, last)) =
            (Term::integer(self.ty, 1), if rises { (least, greatest) } else { (greatest, least) });
        let past_limit =
            if inclusions[0] { build.binary(if rises { IntOp::Add } else { IntOp::Sub }, limit, one) } else { limit };
        let (before, later) = if rises {
            (Predicate::less(sign), IntOp::Max(sign))
        } else {
            (Predicate::less(sign).swapped(), IntOp::Min(sign))
        };
        // The first outcome holds from `outset` up to `past_limit`, which is all the way round if the limit is the last value.
        let is_everything =
            if inclusions[0] { build.compare(Predicate::Eq, limit, last) } else { Term::boolean(false) };
        let (never, to_end) = (Term::integer(self.ty, -1), |build: &mut Arithmetic<'_>, distance| {
            build.select(is_everything, Term::integer(self.ty, -1), distance)
        });
        if matches!(method, Method::Distance) {
            let flip = build.binary(later, first, past_limit);
            let distance = distance_to(build, flip);
            let distance = to_end(build, distance);
            return vec![advance(build, counter, start, distance).into()];
        }
        let starts_inside = build.compare(before, first, past_limit);
        let [leave, enter] = [past_limit, outset].map(|to| {
            let distance = distance_to(build, to);
            let is_full_turn = build.compare(Predicate::Eq, distance, Term::integer(self.ty, 0));
            build.select(is_full_turn, never, distance)
        });
        let distances = [
            build.select(starts_inside, leave, Term::integer(self.ty, 0)),
            enter,
            build.select(starts_inside, never, leave),
        ];
        let point = |distance| {
            let distance = to_end(build, distance);
            advance(build, counter, start, distance).into()
        };
        distances.into_iter().map(point).collect()
    }
}
