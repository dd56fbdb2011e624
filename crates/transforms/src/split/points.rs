//! Builds the points at which a comparison of the counter flips, by one of the [methods](super::method).
//!
//! A point that is found by counting on stops at a *horizon*: a value that the counter never gets to. No point holds a
//! constant that depends on the width of `index`, and no map that is built may overflow.

use hir_analysis::{Linear, Ranges};
use hir_core::affine::{AffineExpr, AffineMap};
use hir_core::interfaces::{AffineValue, Bound, Dimension};
use hir_core::number::Sign::{Signed, Unsigned};
use hir_core::number::{IntOp, Predicate};
use hir_core::{Arithmetic, Ir, Term, Type};
use hir_edit::{AffineArithmetic, CounterArithmetic, CounterRange};

use super::method::Method;
use super::threshold::Threshold;

/// Where counting on stops.
#[derive(Clone, Copy)]
pub(super) enum Horizon {
    Constant(Term),
    /// The bound of a counted loop, which `is_reached` if the counter may take that value itself.
    Bound {
        is_reached: bool,
    },
}

impl Horizon {
    pub(super) fn build(self, build: &mut Arithmetic<'_>, counter: &Dimension) -> Term {
        match self {
            Self::Constant(term) => term,
            Self::Bound { is_reached: false } => build.bound(&counter.bound, counter.earlier()),
            Self::Bound { is_reached: true } => {
                let CounterRange { start, bound } = build.range(counter);
                let last = build.binary(counter.later(), start, bound);
                successor(build, counter, last)
            }
        }
    }
}

/// `from`, moved by `stride` in the counter's direction, unless that would wrap.
pub(super) fn step_on(
    build: &mut Arithmetic<'_>,
    counter: &Dimension,
    from: Term,
    stride: Term,
) -> Term {
    let next = build.binary(counter.forward(), from, stride);
    build.binary(counter.later(), from, next)
}

/// The value after `value` in the counter's direction, or the last one again.
pub(super) fn successor(build: &mut Arithmetic<'_>, counter: &Dimension, value: Term) -> Term {
    step_on(build, counter, value, Term::integer(counter.ty, 1))
}

/// A type that is as wide as both, however wide an `index` is.
fn common_type(ir: &Ir, first: Type, second: Type) -> Type {
    let covers = |wide: Type, narrow: Type| {
        ir.index_width()
            .candidates()
            .all(|bits| wide.width_given(bits) >= narrow.width_given(bits))
    };
    [first, second]
        .into_iter()
        .find(|&ty| covers(ty, first) && covers(ty, second))
        .unwrap_or(Type::I64)
}

/// How far the counter travels from `from` until it meets `horizon`.
fn room(build: &mut Arithmetic<'_>, counter: &Dimension, from: Term, horizon: Term) -> Term {
    let end = build.binary(counter.later(), horizon, from);
    build.distance(counter, from, end)
}

/// `from`, moved by an unsigned distance of any width in the counter's direction, but not past `horizon`.
pub(super) fn advance(
    build: &mut Arithmetic<'_>,
    counter: &Dimension,
    from: Term,
    distance: Term,
    horizon: Term,
) -> Term {
    let room = room(build, counter, from, horizon);
    let common = common_type(build, counter.ty, distance.ty(build));
    let [distance, room] = [distance, room].map(|term| build.cast(term, common, Unsigned));
    let distance = build.binary(IntOp::Min(Unsigned), distance, room);
    let distance = build.cast(distance, counter.ty, Unsigned);
    build.binary(counter.forward(), from, distance)
}

fn sum(build: &mut Arithmetic<'_>, linear: &Linear, ty: Type) -> Term {
    let mut terms = linear.terms.clone();
    terms.sort_by_key(|term| term.1 < 0);
    let total = terms
        .into_iter()
        .fold(Term::integer(ty, 0), |total, (value, factor)| {
            let value = build.cast(value, ty, Signed);
            let scaled = build.binary(IntOp::Mul, value, Term::integer(ty, factor.wrapping_abs()));
            build.binary(
                if factor < 0 { IntOp::Sub } else { IntOp::Add },
                total,
                scaled,
            )
        });
    build.binary(IntOp::Add, total, Term::integer(ty, linear.constant))
}

/// A sum of indices as a map, which a loop with restricted bounds can take as it is, unless a part of that may overflow.
fn as_map(ir: &Ir, linear: &Linear) -> Option<AffineValue> {
    if linear.terms.is_empty()
        || linear
            .terms
            .iter()
            .any(|(value, _)| value.ty(ir) != Type::INDEX)
    {
        return None;
    }
    let result = linear.terms.iter().zip(0..).fold(
        AffineExpr::from(linear.constant),
        |total, (term, position)| total + AffineExpr::dimension(position) * term.1,
    );
    let map = AffineMap {
        dimensions: linear.terms.len() as u32,
        symbols: 0,
        results: &[result],
    }
    .interned();
    let value = AffineValue {
        map,
        operands: linear.terms.iter().map(|term| term.0).collect(),
    };
    Ranges::default()
        .always(ir, |ranges| {
            ranges.never_overflows(ir, map, result, &value.operands)
        })
        .then_some(value)
}

fn as_bound(build: &mut Arithmetic<'_>, linear: &Linear, ty: Type) -> Bound {
    match as_map(build, linear) {
        Some(value) if ty == Type::INDEX => Bound::Affine(value),
        _ => sum(build, linear, ty).into(),
    }
}

/// The moving side of a comparison as the loop starts, and the limit that it moves towards.
struct Journey {
    first: Term,
    limit: Term,
    rises: bool,
}

impl Journey {
    /// How far the moving side travels until it meets `value`.
    fn distance_to(&self, build: &mut Arithmetic<'_>, value: Term) -> Term {
        if self.rises {
            build.binary(IntOp::Sub, value, self.first)
        } else {
            build.binary(IntOp::Sub, self.first, value)
        }
    }

    fn forward(&self) -> IntOp {
        if self.rises { IntOp::Add } else { IntOp::Sub }
    }
}

impl Threshold {
    /// `horizon` is needed if the method [counts on](Method::counts_on).
    pub(super) fn points(
        &self,
        build: &mut Arithmetic<'_>,
        counter: &Dimension,
        method: &Method,
        horizon: Option<Horizon>,
    ) -> Vec<Bound> {
        let inclusions = self.inclusions(counter).iter().copied();
        match (method, horizon) {
            (Method::Decided(_), _) => Vec::new(),
            (Method::Exact(point), _) => {
                let direction = if counter.is_ascending() { 1 } else { -1 };
                let shifted = |is_included: bool| Linear {
                    constant: point
                        .constant
                        .wrapping_add(direction * i64::from(is_included)),
                    ..point.clone()
                };
                inclusions
                    .map(|is_included| as_bound(build, &shifted(is_included), counter.ty))
                    .collect()
            }
            (Method::Direct, _) => {
                let limit = sum(build, &self.limit, counter.ty);
                let point = |is_included| {
                    if is_included {
                        successor(build, counter, limit)
                    } else {
                        limit
                    }
                };
                inclusions.map(point).map(Bound::from).collect()
            }
            (_, horizon) => {
                let horizon = horizon
                    .expect("a method that counts on is given a horizon")
                    .build(build, counter);
                self.points_by_counting(build, counter, method, horizon)
                    .into_iter()
                    .map(Bound::from)
                    .collect()
            }
        }
    }

    fn points_by_counting(
        &self,
        build: &mut Arithmetic<'_>,
        counter: &Dimension,
        method: &Method,
        horizon: Term,
    ) -> Vec<Term> {
        let start = build.bound(&counter.start, counter.later());
        let lifted = build.cast(start, self.ty, self.extension);
        let rest = sum(build, &self.rest, self.ty);
        let limit = sum(build, &self.limit, self.ty);
        let first = build.binary(
            if self.is_reversed {
                IntOp::Sub
            } else {
                IntOp::Add
            },
            rest,
            lifted,
        );
        let journey = Journey {
            first,
            limit,
            rises: counter.is_ascending() != self.is_reversed,
        };
        if self.is_equality() {
            let distance = journey.distance_to(build, limit);
            let at = advance(build, counter, start, distance, horizon);
            return vec![at, successor(build, counter, at)];
        }
        let distances = self.distances(build, counter, method, &journey);
        let mut points: Vec<_> = distances
            .into_iter()
            .map(|distance| advance(build, counter, start, distance, horizon))
            .collect();
        if *method == Method::UnlessItWraps {
            let span = room(build, counter, start, horizon);
            let span = build.cast(span, self.ty, Unsigned);
            let last = build.binary(journey.forward(), first, span);
            let wraps = build.compare(self.comes_before(&journey), last, first);
            points = [points[0], horizon]
                .map(|point| build.select(wraps, start, point))
                .into();
        }
        points
    }

    /// Whether the moving side meets one value before another.
    fn comes_before(&self, journey: &Journey) -> Predicate {
        let less = Predicate::less(self.predicate.sign());
        if journey.rises { less } else { less.swapped() }
    }

    /// How far the moving side travels until each flip of an order.
    fn distances(
        &self,
        build: &mut Arithmetic<'_>,
        counter: &Dimension,
        method: &Method,
        journey: &Journey,
    ) -> Vec<Term> {
        let sign = self.predicate.sign();
        let comes_before = self.comes_before(journey);
        let [zero, never] = [0, -1].map(|number| Term::integer(self.ty, number));
        let inclusion = Term::integer(self.ty, self.inclusions(counter)[0].into());
        let past_limit = build.binary(journey.forward(), journey.limit, inclusion);
        // The first outcome holds up to `past_limit`, which is all the way round if the limit is the last value.
        let never_flips = build.compare(comes_before, past_limit, journey.limit);
        let distances = match Term::extremes(build, self.ty, sign) {
            Some([least, greatest]) if *method == Method::Circular => {
                let starts_inside = build.compare(comes_before, journey.first, past_limit);
                let outset = if journey.rises { least } else { greatest };
                let [leave, enter] = [past_limit, outset].map(|value| {
                    let distance = journey.distance_to(build, value);
                    let is_full_turn = build.compare(Predicate::Eq, distance, zero);
                    build.select(is_full_turn, never, distance)
                });
                vec![
                    build.select(starts_inside, leave, zero),
                    enter,
                    build.select(starts_inside, never, leave),
                ]
            }
            _ => {
                let later = if journey.rises {
                    IntOp::Max(sign)
                } else {
                    IntOp::Min(sign)
                };
                let flip = build.binary(later, journey.first, past_limit);
                vec![journey.distance_to(build, flip)]
            }
        };
        distances
            .into_iter()
            .map(|distance| build.select(never_flips, never, distance))
            .collect()
    }
}
