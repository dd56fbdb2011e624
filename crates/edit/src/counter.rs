//! Computes with the range of an induction variable, and changes that range.

use hir_core::interfaces::{AdjustableStep, Control, Dimension, Loop};
use hir_core::number::Sign::{Signed, Unsigned};
use hir_core::number::{Int, IntOp};
use hir_core::{Arithmetic, Ir, OperandField, Term};

use crate::AffineArithmetic;

/// The two ends of a counter's range. The counter's predicate says whether `bound` is inclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CounterRange {
    /// The counter's first value.
    pub start: Term,
    /// The value with which the counter is compared.
    pub bound: Term,
}

/// Lets [`Arithmetic`] build quantities of a counter, whichever way the counter goes.
pub trait CounterArithmetic {
    /// Builds the start and the bound of `counter`.
    fn range(&mut self, counter: &Dimension) -> CounterRange;

    /// Builds how far `counter` moves in one iteration, as an unsigned number. The number is at
    /// least 1, so that it is safe to divide by even if the loop's step is invalid.
    fn stride(&mut self, counter: &Dimension) -> Term;

    /// Builds how far `counter` travels from `from` to `to`, as an unsigned number.
    fn distance(&mut self, counter: &Dimension, from: Term, to: Term) -> Term;

    /// Builds the number of steps that `counter` takes to its last value, if its loop runs. The
    /// number is unsigned.
    fn last_iteration(&mut self, counter: &Dimension) -> Term;
}

impl CounterArithmetic for Arithmetic<'_> {
    fn range(&mut self, counter: &Dimension) -> CounterRange {
        CounterRange {
            start: self.bound(&counter.start, counter.later()),
            bound: self.bound(&counter.bound, counter.earlier()),
        }
    }

    fn stride(&mut self, counter: &Dimension) -> Term {
        let stride = if counter.has_negative_step() {
            self.binary(IntOp::Sub, Term::integer(counter.ty, 0), counter.step)
        } else {
            counter.step
        };
        self.binary(IntOp::Max(Unsigned), stride, Term::integer(counter.ty, 1))
    }

    fn distance(&mut self, counter: &Dimension, from: Term, to: Term) -> Term {
        if counter.is_ascending() {
            self.binary(IntOp::Sub, to, from)
        } else {
            self.binary(IntOp::Sub, from, to)
        }
    }

    fn last_iteration(&mut self, counter: &Dimension) -> Term {
        let CounterRange { start, bound } = self.range(counter);
        let stride = self.stride(counter);
        let span = self.distance(counter, start, bound);
        let excluded = if counter.is_inclusive() { 0 } else { 1 };
        let span = self.binary(IntOp::Sub, span, Term::integer(counter.ty, excluded));
        self.binary(IntOp::Div(Unsigned), span, stride)
    }
}

/// Gives another range to a loop whose bounds are operands. `build` stands before the loop.
///
/// # Panics
///
/// If the loop's shape is neither counted nor repeated.
#[track_caller]
pub fn set_range(build: &mut Arithmetic<'_>, looping: Loop, range: CounterRange) {
    match looping.shape(build).control {
        Control::Counted(counter) => {
            set_operand(build, looping, counter.start, range.start);
            set_operand(build, looping, counter.bound, range.bound);
        }
        Control::Repeated(count) => {
            let starts_at_zero = range.start.constant_int(build).is_some_and(Int::is_zero);
            // With a bound below the start, the difference could wrap to a positive count.
            let end = if starts_at_zero {
                range.bound
            } else {
                build.binary(IntOp::Max(Signed), range.bound, range.start)
            };
            let trips = build.binary(IntOp::Sub, end, range.start);
            set_operand(build, looping, count, trips);
        }
        _ => {
            panic!("only a loop whose shape names its bounds can be given a range")
        }
    }
}

/// Whether [`set_step`] works for this loop.
pub fn can_set_step(ir: &Ir, looping: Loop) -> bool {
    step_operand(ir, looping).is_some() || looping.interface::<AdjustableStep>(ir).is_some()
}

/// Gives the loop's only counter the constant `step`. `build` stands before the loop.
///
/// # Panics
///
/// Unless [`can_set_step`] holds and `step` is a constant.
#[track_caller]
pub fn set_step(build: &mut Arithmetic<'_>, looping: Loop, step: Term) {
    if let Some(field) = step_operand(build, looping) {
        set_operand(build, looping, field, step);
        return;
    }
    let adjustable = looping.interface::<AdjustableStep>(build);
    let adjustable = adjustable.expect("this loop has no way to take another step");
    let step = step.constant_i64(build).expect("the step is no constant");
    adjustable.adjust_step(build, step);
}

fn step_operand(ir: &Ir, looping: Loop) -> Option<OperandField> {
    match looping.shape(ir).control {
        Control::Counted(counter) => counter.step.operand(),
        _ => None,
    }
}

fn set_operand(build: &mut Arithmetic<'_>, looping: Loop, field: OperandField, term: Term) {
    let value = build.value(term);
    field.set(build, *looping, &[value]);
}
