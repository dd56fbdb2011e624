//! What holds for an arena's integers at every width that an `index` may have.
//!
//! A fact is proven for each width by itself, since neither implies the other: `index_cast` of an `i32` may wrap at 32 bits
//! and not at 64, and that of an `i64` loses bits at 32 only.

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
    /// The ranges at each possible width, the greatest first.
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

    /// What `ask` gives, if that is the same at every width.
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

    /// The range of a value or a constant. Types wider than 64 bits get the widest one.
    pub fn of(&mut self, ir: &Ir, term: impl Into<Term>) -> Range {
        let term = term.into();
        let each = self
            .at_each_width(ir)
            .iter_mut()
            .map(|ranges| ranges.of(ir, term));
        each.reduce(Range::union).expect("an index has some width")
    }

    /// Whether `left predicate right` is always true or always false, if it is.
    pub fn decide(
        &mut self,
        ir: &Ir,
        predicate: Predicate,
        left: Term,
        right: Term,
    ) -> Option<bool> {
        self.at_every_width(ir, |ranges| ranges.decide(ir, predicate, left, right))
    }

    /// A sum that equals `term` once it is wrapped to that type, which has at most 64 bits.
    pub fn modular(&mut self, ir: &Ir, term: impl Into<Term>) -> Linear {
        expand(ir, self.at_each_width(ir), term.into(), Precision::Modular)
    }

    /// Whether a counter's first value always passes its test or never does, if that is known.
    pub fn enters(&mut self, ir: &Ir, counter: &Dimension) -> Option<bool> {
        self.at_every_width(ir, |ranges| ranges.enters(ir, counter))
    }

    /// The most iterations that a loop may run, if there is a known limit.
    pub fn most_trips(&mut self, ir: &Ir, looping: Loop) -> Option<u64> {
        self.at_each_width(ir)
            .iter_mut()
            .try_fold(0, |most, ranges| {
                Some(ranges.most_trips(ir, looping)?.max(most))
            })
    }

    /// Whether `op` itself may run for ever. This sees the counters of while loops, which [`Op::may_not_end`] does not.
    pub fn may_not_end(&mut self, ir: &Ir, op: Op) -> bool {
        if !op.may_not_end(ir) {
            return false;
        }
        let induction = op
            .interface(ir)
            .and_then(|looping| Induction::of(ir, looping));
        !induction.is_some_and(|induction| induction.ends(ir, self))
    }
}
