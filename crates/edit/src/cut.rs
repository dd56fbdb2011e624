//! Divides the range of a counted loop at a point: the core of index-set splitting.
//!
//! For an ascending loop, with differences read as unsigned:
//!
//! ```text
//! first part:   start ..  min(bound, point)
//! stop = max(start, point)
//! pad  = the distance from stop up to the next value of the counter
//! second part:  stop + pad .. bound,   or nothing if that sum wraps
//! ```
//!
//! A descending loop mirrors this. The predicate is kept as it is, since negating a step or adding
//! one to an inclusive bound can overflow. Neither part takes a step that the whole loop did not,
//! and no constant depends on the width of `index`.

use hir_core::interfaces::{Bound, Control, Cuttable, Dimension, Loop};
use hir_core::number::IntOp;
use hir_core::number::Sign::Unsigned;
use hir_core::{Arithmetic, Builder, Ir, Term};

use crate::{AffineArithmetic, CounterArithmetic, CounterRange, set_range};

/// The ranges of the two parts of a loop that is cut. Either may be empty.
#[derive(Clone, Copy, Debug)]
pub struct CutRanges {
    /// The values of the counter before the point.
    pub first: CounterRange,
    /// The values of the counter from the point on.
    pub rest: CounterRange,
}

/// Whether the loop has a way to take another range, which [`cut`] needs.
pub fn can_cut(ir: &Ir, looping: Loop) -> bool {
    let has_bound_operands = matches!(
        looping.shape(ir).control,
        Control::Counted(_) | Control::Repeated(_)
    );
    has_bound_operands || looping.interface::<Cuttable>(ir).is_some()
}

/// Makes `first` stop when its counter at `dimension` reaches `point`, and makes `rest`, a copy of
/// `first`, go on from there. `builder` stands before both loops.
///
/// A loop that is [`Cuttable`] must not [refuse](Cuttable::refuse_cut) the point.
///
/// # Panics
///
/// Unless [`can_cut`] holds and the loop has that counter.
#[track_caller]
pub fn cut(builder: &mut Builder<'_>, first: Loop, rest: Loop, dimension: usize, point: &Bound) {
    if let Some(cuttable) = first.interface::<Cuttable>(builder) {
        cuttable.cut(builder, *rest, dimension, point);
        return;
    }
    let counter = first.dimensions(builder).swap_remove(dimension);
    let mut build = Arithmetic::new(builder);
    let ranges = cut_range(&mut build, &counter, point);
    set_range(&mut build, first, ranges.first);
    set_range(&mut build, rest, ranges.rest);
}

/// Builds the ranges of `counter` before `point` and from `point` on. The point may be off the
/// step, or outside the range.
pub fn cut_range(build: &mut Arithmetic<'_>, counter: &Dimension, point: &Bound) -> CutRanges {
    let point = build.bound(point, counter.earlier());
    let whole = build.range(counter);
    CutRanges {
        first: range_before(build, counter, whole, point),
        rest: range_from(build, counter, whole, point),
    }
}

/// Builds the part of `whole` that comes before `point`.
fn range_before(
    build: &mut Arithmetic<'_>,
    counter: &Dimension,
    whole: CounterRange,
    point: Term,
) -> CounterRange {
    if !counter.is_inclusive() {
        let bound = build.binary(counter.earlier(), whole.bound, point);
        return CounterRange { bound, ..whole };
    }
    let last = build.binary(counter.backward(), point, Term::integer(counter.ty, 1));
    let bound = build.binary(counter.earlier(), whole.bound, last);
    let wraps = build.compare(counter.runs_while.strict(), point, last);
    empty_if(build, counter, wraps, CounterRange { bound, ..whole })
}

/// Builds the part of `whole` from `point` on. Its start is rounded to the next value on the step,
/// and the part is empty if that rounding wraps.
fn range_from(
    build: &mut Arithmetic<'_>,
    counter: &Dimension,
    whole: CounterRange,
    point: Term,
) -> CounterRange {
    let stop = build.binary(counter.later(), whole.start, point);
    let stride = build.stride(counter);
    let known_stride = stride.constant_int(build);
    if known_stride.is_some_and(|stride| stride.low_bits() == 1 && stride.to_i64().is_some()) {
        return CounterRange {
            start: stop,
            ..whole
        };
    }

    let travelled = build.distance(counter, whole.start, stop);
    let excess = build.binary(IntOp::Rem(Unsigned), travelled, stride);
    let shortfall = build.binary(IntOp::Sub, stride, excess);
    let pad = build.binary(IntOp::Rem(Unsigned), shortfall, stride);
    let start = build.binary(counter.forward(), stop, pad);
    let wraps = build.compare(counter.runs_while.strict(), start, stop);
    if counter.is_inclusive() {
        return empty_if(build, counter, wraps, CounterRange { start, ..whole });
    }
    let start = build.select(wraps, whole.bound, start);
    CounterRange { start, ..whole }
}

/// Builds a range that is `range`, or is empty if `condition` holds, even under an inclusive bound.
fn empty_if(
    build: &mut Arithmetic<'_>,
    counter: &Dimension,
    condition: Term,
    range: CounterRange,
) -> CounterRange {
    let extremes = Term::extremes(build, counter.ty, counter.sign());
    let [low, high] = extremes.unwrap_or([Term::index(0), Term::index(1)]);
    let (start, bound) = if counter.is_ascending() {
        (high, low)
    } else {
        (low, high)
    };
    CounterRange {
        start: build.select(condition, start, range.start),
        bound: build.select(condition, bound, range.bound),
    }
}
