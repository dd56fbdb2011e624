//! The bounds of the two parts of a counted loop that is cut at a point.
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
//! A descending loop mirrors this. The predicate is kept as it is, since negating a step or adding one to
//! an inclusive bound can overflow. Neither part takes a step that the whole loop did not, and no constant depends on
//! the width of `index`.

use super::{Control, Dimension};
use crate::number::Sign::Unsigned;
use crate::number::{Int, IntOp};
use crate::{Arithmetic, Op, Term};

/// The start and the bound of each part.
pub(super) fn ranges(
    build: &mut Arithmetic<'_>,
    counter: &Dimension,
    point: Term,
) -> [(Term, Term); 2] {
    let (start, bound) = build.range(counter);
    // A range that holds nothing even when its bound is inclusive.
    let [least, greatest] =
        Term::extremes(build, counter.ty, counter.sign()).unwrap_or([0, 1].map(Term::index));
    let nothing = if counter.is_ascending() {
        (greatest, least)
    } else {
        (least, greatest)
    };
    let mut parts = [(start, bound); 2];

    let one = Term::integer(counter.ty, 1);
    let backward = if counter.is_ascending() {
        IntOp::Sub
    } else {
        IntOp::Add
    };
    if counter.is_inclusive() {
        let before = build.binary(backward, point, one);
        let limit = build.binary(counter.earlier(), bound, before);
        let is_empty = build.compare(counter.runs_while.strict(), point, before);
        parts[0] = (
            build.select(is_empty, nothing.0, start),
            build.select(is_empty, nothing.1, limit),
        );
    } else {
        parts[0].1 = build.binary(counter.earlier(), bound, point);
    }

    let stop = build.binary(counter.later(), start, point);
    let stride = build.stride(counter);
    parts[1].0 = stop;
    if stride
        .constant_int(build)
        .is_none_or(|stride| stride.low_bits() != 1 || stride.to_i64().is_none())
    {
        let travelled = build.distance(counter, start, stop);
        let excess = build.binary(IntOp::Rem(Unsigned), travelled, stride);
        let shortfall = build.binary(IntOp::Sub, stride, excess);
        let pad = build.binary(IntOp::Rem(Unsigned), shortfall, stride);
        let next = build.binary(counter.forward(), stop, pad);
        let wraps = build.compare(counter.runs_while.strict(), next, stop);
        if counter.is_inclusive() {
            parts[1] = (
                build.select(wraps, nothing.0, next),
                build.select(wraps, nothing.1, bound),
            );
        } else {
            parts[1].0 = build.select(wraps, bound, next);
        }
    }
    parts
}

pub(super) fn set_range(
    build: &mut Arithmetic<'_>,
    op: Op,
    control: Control,
    start: Term,
    bound: Term,
) {
    match control {
        Control::Counted(counter) => {
            for (field, term) in [(counter.start, start), (counter.bound, bound)] {
                let value = build.value(term);
                field.set(build, op, &[value]);
            }
        }
        Control::Repeated(field) => {
            let is_from_zero = start.constant_int(build).is_some_and(Int::is_zero);
            let end = if is_from_zero {
                bound
            } else {
                build.binary(IntOp::Max(crate::number::Sign::Signed), bound, start)
            };
            let count = build.binary(IntOp::Sub, end, start);
            let count = build.value(count);
            field.set(build, op, &[count]);
        }
        Control::Described | Control::Conditional(_) => {}
    }
}

impl Arithmetic<'_> {
    /// The start and the bound of a counter.
    pub fn range(&mut self, counter: &Dimension) -> (Term, Term) {
        (
            self.bound(&counter.start, counter.later()),
            self.bound(&counter.bound, counter.earlier()),
        )
    }

    /// How far a counter moves each time, as an unsigned number that is safe to divide by.
    pub fn stride(&mut self, counter: &Dimension) -> Term {
        let stride = match counter.is_ascending() == counter.is_subtracted {
            true => self.binary(IntOp::Sub, Term::integer(counter.ty, 0), counter.step),
            false => counter.step,
        };
        self.binary(IntOp::Max(Unsigned), stride, Term::integer(counter.ty, 1))
    }

    /// How far a counter travels from `from` to `to`, as an unsigned number.
    pub fn distance(&mut self, counter: &Dimension, from: Term, to: Term) -> Term {
        if counter.is_ascending() {
            self.binary(IntOp::Sub, to, from)
        } else {
            self.binary(IntOp::Sub, from, to)
        }
    }
}
