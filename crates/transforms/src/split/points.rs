//! Builds the points at which a comparison of the counter flips, by a [method](super::method).
//!
//! A point that is found by advancing from the start stops at a *horizon*: a value that the counter
//! never reaches. No point holds a constant that depends on the width of `index`, and no map that
//! is built may overflow.

use hir_analysis::{Linear, Ranges};
use hir_core::affine::{AffineExpr, AffineMap};
use hir_core::interfaces::{AffineValue, Bound, Dimension};
use hir_core::number::Sign::{Signed, Unsigned};
use hir_core::number::{IntOp, Predicate, Sign};
use hir_core::{Arithmetic, Ir, Term, Type, Value};
use hir_edit::{AffineArithmetic, CounterArithmetic, CounterRange};

use super::method::{Method, Placement};
use super::threshold::Threshold;
use crate::guard;

/// A value that the counter never reaches, and past which no point is advanced.
#[derive(Clone, Copy)]
pub(super) enum Horizon {
    Constant(Term),
    /// The bound of a counted loop.
    Bound {
        /// Whether the counter may equal the bound. The horizon is then one further.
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

/// Builds `from` moved by `stride` in the counter's direction, or `from` itself if that would wrap.
pub(super) fn step_on(
    build: &mut Arithmetic<'_>,
    counter: &Dimension,
    from: Term,
    stride: Term,
) -> Term {
    let next = build.binary(counter.forward(), from, stride);
    build.binary(counter.later(), from, next)
}

/// Builds the value after `value` in the counter's direction, saturating at the end of the type.
pub(super) fn successor(build: &mut Arithmetic<'_>, counter: &Dimension, value: Term) -> Term {
    step_on(build, counter, value, Term::integer(counter.ty, 1))
}

/// Returns the values from which the range and the step of `counter` are computed.
pub(crate) fn range_inputs(counter: &Dimension) -> Vec<Value> {
    let mut inputs = guard::operands_of(&counter.start);
    inputs.extend(guard::operands_of(&counter.bound));
    if let Some(step) = counter.step.as_value() {
        inputs.push(step);
    }
    inputs
}

/// Whether computing an end of the range of `counter` may be undefined. The range must then not be
/// computed where the loop would not be reached.
pub(crate) fn range_may_be_undefined(counter: &Dimension) -> bool {
    [&counter.start, &counter.bound]
        .iter()
        .any(|end| matches!(end, Bound::Affine(affine) if affine.map.may_be_undefined()))
}

/// Whether `wide` has at least as many bits as `narrow`, however wide an `index` is.
pub(super) fn is_as_wide(ir: &Ir, wide: Type, narrow: Type) -> bool {
    ir.index_width()
        .candidates()
        .all(|bits| wide.width_given(bits) >= narrow.width_given(bits))
}

/// Returns a type that is as wide as both `first` and `second`.
fn common_type(ir: &Ir, first: Type, second: Type) -> Type {
    if is_as_wide(ir, first, second) {
        first
    } else if is_as_wide(ir, second, first) {
        second
    } else {
        Type::I64
    }
}

/// Builds the distance that the counter travels from `from` until it meets `horizon`.
fn distance_to_horizon(
    build: &mut Arithmetic<'_>,
    counter: &Dimension,
    from: Term,
    horizon: Term,
) -> Term {
    let end = build.binary(counter.later(), horizon, from);
    build.distance(counter, from, end)
}

/// Builds `from` moved in the counter's direction, but not past `horizon`. `distance` is unsigned,
/// and may have any width.
pub(super) fn advance(
    build: &mut Arithmetic<'_>,
    counter: &Dimension,
    from: Term,
    distance: Term,
    horizon: Term,
) -> Term {
    let room = distance_to_horizon(build, counter, from, horizon);
    let common = common_type(build, counter.ty, distance.ty(build));
    let distance = build.cast(distance, common, Unsigned);
    let room = build.cast(room, common, Unsigned);
    let distance = build.binary(IntOp::Min(Unsigned), distance, room);
    let distance = build.cast(distance, counter.ty, Unsigned);
    build.binary(counter.forward(), from, distance)
}

/// Builds the value of `linear` in the type `ty`.
pub(crate) fn build_sum(build: &mut Arithmetic<'_>, linear: &Linear, ty: Type) -> Term {
    // With the positive terms first, the sum need not start with a negation.
    let mut terms = linear.terms.clone();
    terms.sort_by_key(|&(_, factor)| factor < 0);

    let mut total = Term::integer(ty, 0);
    for (value, factor) in terms {
        let value = build.cast(value, ty, Signed);
        let scaled = build.binary(IntOp::Mul, value, Term::integer(ty, factor.wrapping_abs()));
        let combine = if factor < 0 { IntOp::Sub } else { IntOp::Add };
        total = build.binary(combine, total, scaled);
    }
    build.binary(IntOp::Add, total, Term::integer(ty, linear.constant))
}

/// Returns a sum of indices as an affine map, which a loop with restricted bounds can take as it
/// is. There is none if any part of the map may overflow.
fn as_map(ir: &Ir, linear: &Linear) -> Option<AffineValue> {
    let is_index = |&(value, _): &(Value, i64)| value.ty(ir) == Type::INDEX;
    if linear.terms.is_empty() || !linear.terms.iter().all(is_index) {
        return None;
    }

    let mut result = AffineExpr::from(linear.constant);
    for (&(_, factor), position) in linear.terms.iter().zip(0..) {
        result = result + AffineExpr::dimension(position) * factor;
    }
    let map = AffineMap {
        dimensions: linear.terms.len() as u32,
        symbols: 0,
        results: &[result],
    }
    .interned();
    let value = AffineValue {
        map,
        operands: linear.terms.iter().map(|&(value, _)| value).collect(),
    };

    let never_overflows = Ranges::default().always(ir, |ranges| {
        ranges.never_overflows(ir, map, result, &value.operands)
    });
    never_overflows.then_some(value)
}

/// Returns `linear` as an affine bound where that is possible, and builds its value otherwise.
fn as_bound(build: &mut Arithmetic<'_>, linear: &Linear, ty: Type) -> Bound {
    match as_map(build, linear) {
        Some(value) if ty == Type::INDEX => Bound::Affine(value),
        _ => build_sum(build, linear, ty).into(),
    }
}

/// The course that the moving side of a comparison takes while the loop runs.
struct Trajectory {
    /// The value of the moving side in the first iteration.
    first: Term,
    /// The value with which the moving side is compared.
    limit: Term,
    /// Whether the moving side goes up.
    rises: bool,
    /// The signedness of the comparison.
    sign: Sign,
}

impl Trajectory {
    /// Builds the distance that the moving side travels until it meets `value`.
    fn distance_to(&self, build: &mut Arithmetic<'_>, value: Term) -> Term {
        if self.rises {
            build.binary(IntOp::Sub, value, self.first)
        } else {
            build.binary(IntOp::Sub, self.first, value)
        }
    }

    /// Returns the operation that moves a value in the direction of travel.
    fn forward(&self) -> IntOp {
        if self.rises { IntOp::Add } else { IntOp::Sub }
    }

    /// Returns the operation that picks, of two values, the one that is met later.
    fn later(&self) -> IntOp {
        if self.rises {
            IntOp::Max(self.sign)
        } else {
            IntOp::Min(self.sign)
        }
    }

    /// Returns the predicate that holds if the moving side meets its left operand first.
    fn comes_before(&self) -> Predicate {
        let less = Predicate::less(self.sign);
        if self.rises { less } else { less.swapped() }
    }
}

impl Threshold {
    /// Builds the points at which the comparison flips, in the order in which the counter meets
    /// them. `horizon` must be given if the method [needs one](Method::needs_horizon).
    pub(super) fn points(
        &self,
        build: &mut Arithmetic<'_>,
        counter: &Dimension,
        method: &Method,
        horizon: Option<Horizon>,
    ) -> Vec<Bound> {
        let mut points = Vec::new();
        match method {
            Method::Decided(_) => {}
            Method::Exact(equal_at) => {
                let direction = if counter.is_ascending() { 1 } else { -1 };
                for placement in self.placements(counter) {
                    let mut point = equal_at.clone();
                    point.constant = point.constant.wrapping_add(direction * placement.offset());
                    points.push(as_bound(build, &point, counter.ty));
                }
            }
            Method::Direct => {
                let limit = build_sum(build, &self.limit, counter.ty);
                for placement in self.placements(counter) {
                    let point = match placement {
                        Placement::At => limit,
                        Placement::Past => successor(build, counter, limit),
                    };
                    points.push(point.into());
                }
            }
            Method::Distance | Method::Circular | Method::UnlessItWraps => {
                let horizon = horizon
                    .expect("a method that counts on is given a horizon")
                    .build(build, counter);
                let advanced = self.points_by_advancing(build, counter, method, horizon);
                points.extend(advanced.into_iter().map(Bound::from));
            }
        }
        points
    }

    /// Builds each point by moving the counter's start as far as the moving side has to travel.
    fn points_by_advancing(
        &self,
        build: &mut Arithmetic<'_>,
        counter: &Dimension,
        method: &Method,
        horizon: Term,
    ) -> Vec<Term> {
        let start = build.bound(&counter.start, counter.later());
        let trajectory = self.trajectory(build, counter, start);
        if self.is_equality() {
            let distance = trajectory.distance_to(build, trajectory.limit);
            let equal_at = advance(build, counter, start, distance, horizon);
            return vec![equal_at, successor(build, counter, equal_at)];
        }

        let mut points = Vec::new();
        for distance in self.distances(build, counter, method, &trajectory) {
            points.push(advance(build, counter, start, distance, horizon));
        }
        if *method != Method::UnlessItWraps {
            return points;
        }

        // If the moving side wraps, both points are the start, and only the last part runs.
        let span = distance_to_horizon(build, counter, start, horizon);
        let span = build.cast(span, self.ty, Unsigned);
        let last = build.binary(trajectory.forward(), trajectory.first, span);
        let wraps = build.compare(trajectory.comes_before(), last, trajectory.first);
        vec![
            build.select(wraps, start, points[0]),
            build.select(wraps, start, horizon),
        ]
    }

    /// Builds the two sides of the comparison, as they are when the counter is at `start`.
    fn trajectory(
        &self,
        build: &mut Arithmetic<'_>,
        counter: &Dimension,
        start: Term,
    ) -> Trajectory {
        let start = build.cast(start, self.ty, self.extension);
        let rest = build_sum(build, &self.rest, self.ty);
        let limit = build_sum(build, &self.limit, self.ty);
        let combine = if self.is_reversed {
            IntOp::Sub
        } else {
            IntOp::Add
        };
        Trajectory {
            first: build.binary(combine, rest, start),
            limit,
            rises: counter.is_ascending() != self.is_reversed,
            sign: self.predicate.sign(),
        }
    }

    /// Builds the distance that the moving side travels until each flip of an inequality.
    fn distances(
        &self,
        build: &mut Arithmetic<'_>,
        counter: &Dimension,
        method: &Method,
        trajectory: &Trajectory,
    ) -> Vec<Term> {
        let comes_before = trajectory.comes_before();
        let zero = Term::integer(self.ty, 0);
        // This is the greatest distance, since distances are unsigned.
        let never = Term::integer(self.ty, -1);
        let distance_or_never = |build: &mut Arithmetic<'_>, value| {
            let distance = trajectory.distance_to(build, value);
            let is_full_turn = build.compare(Predicate::Eq, distance, zero);
            build.select(is_full_turn, never, distance)
        };

        // The first outcome holds up to `past_limit`, which is all the way round if the limit is
        // the last value of its type.
        let offset = Term::integer(self.ty, self.placements(counter)[0].offset());
        let past_limit = build.binary(trajectory.forward(), trajectory.limit, offset);
        let never_flips = build.compare(comes_before, past_limit, trajectory.limit);

        let distances = if *method == Method::Circular
            && let Some([least, greatest]) = Term::extremes(build, self.ty, trajectory.sign)
        {
            // The first outcome holds on the arc from `after_wrap` up to `past_limit`.
            let after_wrap = if trajectory.rises { least } else { greatest };
            let starts_inside = build.compare(comes_before, trajectory.first, past_limit);
            let leave = distance_or_never(build, past_limit);
            let enter = distance_or_never(build, after_wrap);
            vec![
                build.select(starts_inside, leave, zero),
                enter,
                build.select(starts_inside, never, leave),
            ]
        } else {
            let flip = build.binary(trajectory.later(), trajectory.first, past_limit);
            vec![trajectory.distance_to(build, flip)]
        };
        distances
            .into_iter()
            .map(|distance| build.select(never_flips, never, distance))
            .collect()
    }
}
