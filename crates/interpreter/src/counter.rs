//! The counter of a loop that runs from its shape.

use hir_core::attr::Number;
use hir_core::interfaces::{Bound, Counter, Dimension, Step};
use hir_core::number::{Int, IntOp, Predicate};
use hir_core::{Op, OperandField, Term, Value};

use crate::frame::misused;
use crate::{Datum, Frame, Halt, Outcome};

/// A counter, with the numbers that its bounds and its step have in this run of the loop.
pub(crate) struct RunningCounter {
    pub variable: Option<Value>,
    pub current: Int,
    start: Int,
    bound: Int,
    step: Int,
    /// The addition or subtraction that applies the step.
    advance: IntOp,
    runs_while: Predicate,
}

impl RunningCounter {
    /// Whether the counter passes the loop's test.
    pub(crate) fn is_in_range(&self) -> bool {
        self.runs_while.holds(&self.current, &self.bound)
    }

    /// Takes a step, and returns whether the loop goes on. It does not if the step wraps.
    pub(crate) fn step(&mut self) -> bool {
        let next = self.current.wrapping(self.advance, &self.step);
        let has_advanced = self.runs_while.strict().holds(&self.current, &next);
        self.current = next;
        has_advanced && self.is_in_range()
    }

    pub(crate) fn restart(&mut self) {
        self.current = self.start.clone();
    }

    /// Halts unless the step moves the counter towards the bound.
    pub(crate) fn check_step(&self) -> Outcome {
        let less = Predicate::less(self.runs_while.sign());
        let is_ascending = self.runs_while.strict() == less;
        let is_right = if is_ascending == (self.advance == IntOp::Add) {
            less.holds(&Int::new(self.step.width(), 0), &self.step)
        } else {
            self.step.is_negative()
        };
        if is_right {
            return Ok(());
        }
        Err(Halt::undefined(format_args!(
            "the step is {}, which does not move towards the bound",
            self.step
        )))
    }

    /// Halts unless the counter's numbers have one width, without which there is no arithmetic.
    fn with_checked_widths(self) -> Outcome<Self> {
        let width = self.start.width();
        if self.bound.width() != width || self.step.width() != width {
            return Err(Halt::unsupported(
                "the start, the bound and the step of this loop differ in width",
            ));
        }
        Ok(self)
    }
}

impl Frame<'_, '_> {
    /// Starts the counter of `op`, whose bounds are operands.
    pub(crate) fn start_counter(&self, op: Op, counter: Counter) -> Outcome<RunningCounter> {
        let ir = self.function.ir;
        let operand = |field: OperandField| self.int(field.values(ir, op).at(0)).cloned();
        let start = operand(counter.start)?;
        let (advance, step) = match counter.step {
            Step::Constant(amount @ ..0) => {
                (IntOp::Sub, Int::new(start.width(), amount.wrapping_neg()))
            }
            Step::Constant(amount) => (IntOp::Add, Int::new(start.width(), amount)),
            Step::Add(field) | Step::EitherSign(field) => (IntOp::Add, operand(field)?),
            Step::Subtract(field) => (IntOp::Sub, operand(field)?),
        };
        let runs_while = match counter.step {
            Step::EitherSign(_) if step.is_negative() => counter.runs_while.swapped(),
            _ => counter.runs_while,
        };
        let running = RunningCounter {
            variable: Some(counter.variable),
            current: start.clone(),
            start,
            bound: operand(counter.bound)?,
            step,
            advance,
            runs_while,
        };
        running.with_checked_widths()
    }

    /// Starts a counter that its loop describes.
    pub(crate) fn start_dimension(&self, dimension: &Dimension) -> Outcome<RunningCounter> {
        let start = self.bound_int(&dimension.start, dimension.later())?;
        let advance = if dimension.is_subtracted {
            IntOp::Sub
        } else {
            IntOp::Add
        };
        let running = RunningCounter {
            variable: dimension.variable,
            current: start.clone(),
            start,
            bound: self.bound_int(&dimension.bound, dimension.earlier())?,
            step: self.term_int(dimension.step)?,
            advance,
            runs_while: dimension.runs_while,
        };
        running.with_checked_widths()
    }

    fn bound_int(&self, bound: &Bound, combine: IntOp) -> Outcome<Int> {
        match bound {
            Bound::Term(term) => self.term_int(*term),
            Bound::Affine(affine) => {
                let value = self.affine_reduce(affine.map, &affine.operands, combine)?;
                Ok(Int::new(self.machine.index_bits(), value))
            }
        }
    }

    fn term_int(&self, term: Term) -> Outcome<Int> {
        let datum = match term {
            Term::Value(value) => self.get(value).clone(),
            Term::Constant(attr) => Datum::of_constant(attr)
                .unwrap_or_default()
                .with_index_bits(term.ty(self.function.ir), self.machine.index_bits()),
        };
        match datum {
            Datum::Number(Number::Int(int)) => Ok(int),
            other => Err(misused(&other)),
        }
    }
}
