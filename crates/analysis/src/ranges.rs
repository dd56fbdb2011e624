//! Facts about an arena's integers that hold at every width that an `index` may have.
//!
//! An *arena* is the `Ir` of one function or module.
//!
//! A fact is proven for each width by itself, since neither width implies the other: `index_cast`
//! of an `i32` may wrap at 32 bits and not at 64, and that of an `i64` loses bits at 32 only.

use hir_core::interfaces::{Dimension, Loop};
use hir_core::number::Predicate;
use hir_core::{Ir, Op, SmallVec, Term};

use crate::linear::{Precision, expand};
use crate::{Induction, Linear, Range, RangesAt};

/// The ranges of an arena's integers. Each answer holds however wide an `index` is.
#[derive(Debug, Default)]
pub struct Ranges {
    widths: SmallVec<[RangesAt; 2]>,
}

impl Ranges {
    /// Returns the ranges at each possible width of `index`, the greatest width first.
    pub fn at_each_width(&mut self, ir: &Ir) -> &mut [RangesAt] {
        if self.widths.is_empty() {
            self.widths
                .extend(ir.index_width().candidates().map(RangesAt::new));
        }
        &mut self.widths
    }

    /// Whether `holds` is true at every width.
    pub fn always(&mut self, ir: &Ir, holds: impl FnMut(&mut RangesAt) -> bool) -> bool {
        self.at_each_width(ir).iter_mut().all(holds)
    }

    /// Returns the answer of `ask`, if that is the same at every width.
    pub fn at_every_width<T: PartialEq>(
        &mut self,
        ir: &Ir,
        ask: impl FnMut(&mut RangesAt) -> Option<T>,
    ) -> Option<T> {
        let mut answers = self.at_each_width(ir).iter_mut().map(ask);
        let first = answers.next()??;
        answers
            .all(|other| other.as_ref() == Some(&first))
            .then_some(first)
    }

    /// Returns the range of a value or a constant. Types wider than 64 bits get the widest range.
    ///
    /// # Panics
    ///
    /// Panics if `term` is a value that does not belong to `ir`.
    pub fn of(&mut self, ir: &Ir, term: impl Into<Term>) -> Range {
        let term = term.into();
        let each = self
            .at_each_width(ir)
            .iter_mut()
            .map(|ranges| ranges.of(ir, term));
        each.reduce(Range::union).expect("an index has some width")
    }

    /// Returns the outcome of `left predicate right`, if that is always the same.
    pub fn decide(
        &mut self,
        ir: &Ir,
        predicate: Predicate,
        left: Term,
        right: Term,
    ) -> Option<bool> {
        self.at_every_width(ir, |ranges| ranges.decide(ir, predicate, left, right))
    }

    /// Returns a sum that equals `term` after wrapping to the type of `term`, which must have at
    /// most 64 bits.
    pub fn as_wrapping_sum(&mut self, ir: &Ir, term: impl Into<Term>) -> Linear {
        expand(ir, self.at_each_width(ir), term.into(), Precision::Modular)
    }

    /// Returns the outcome of a counter's entry test, if that is always the same.
    pub fn enters(&mut self, ir: &Ir, counter: &Dimension) -> Option<bool> {
        self.at_every_width(ir, |ranges| ranges.enters(ir, counter))
    }

    /// Returns an upper bound on the trip count of a loop, if one is known.
    pub fn most_trips(&mut self, ir: &Ir, looping: Loop) -> Option<u64> {
        self.at_each_width(ir)
            .iter_mut()
            .try_fold(0, |most, ranges| {
                Some(ranges.most_trips(ir, looping)?.max(most))
            })
    }

    /// Whether `op` itself may fail to terminate. Unlike [`Op::may_not_end`], this method
    /// recognises the counters of while loops.
    pub fn may_not_end(&mut self, ir: &Ir, op: Op) -> bool {
        if !op.may_not_end(ir) {
            return false;
        }
        let induction = op
            .interface(ir)
            .and_then(|looping| Induction::of(ir, looping));
        !induction.is_some_and(|induction| induction.terminates(ir, self))
    }
}
