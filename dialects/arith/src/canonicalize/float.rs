//! Simplifies float ops, where the result keeps every bit but for the sign and payload of a NaN.

use std::cmp::Ordering;
use std::ops::{Deref, Range};

use hir_core::number::{Float, FloatType};
use hir_core::prelude::*;

use super::build_splat;
use crate::fold::EXACT_WIDTH;
use crate::{Bitcast, CmpF, CmpI, ExtF, FloatPredicate, NegF, SIToFP, TruncF, UIToFP};

/// Rewrites `-x * -y` as `x * y`, and likewise for a quotient.
pub(super) fn cancel_negations(ir: &mut Ir, op: impl Deref<Target = Op>) -> bool {
    let negated = |position| Some(op.operand(ir, position).defined_by::<NegF>(ir)?.input(ir));
    let (Some(lhs), Some(rhs)) = (negated(0), negated(1)) else {
        return false;
    };
    op.splice_operands(ir, 0..2, &[lhs, rhs]);
    true
}

pub(super) fn merge_bitcasts(ir: &mut Ir, op: Bitcast) -> bool {
    let Some(inner) = op.input(ir).defined_by::<Bitcast>(ir) else {
        return false;
    };
    op.set_operand(ir, 0, inner.input(ir));
    true
}

/// An integer that `arith.sitofp` or `arith.uitofp` has converted.
#[derive(Clone, Copy)]
struct Conversion {
    source: Value,
    width: u32,
    sign: Sign,
    format: FloatType,
}

impl Conversion {
    fn of(ir: &Ir, value: Value) -> Option<Self> {
        let op = value.defining_op(ir)?;
        let sign = if op.is::<SIToFP>(ir) {
            Sign::Signed
        } else if op.is::<UIToFP>(ir) {
            Sign::Unsigned
        } else {
            return None;
        };
        let source = op.operand(ir, 0);
        Some(Self {
            source,
            width: source.ty(ir).scalar().width()?,
            sign,
            format: value.ty(ir).scalar().as_float()?,
        })
    }

    fn is_exact(self) -> bool {
        let magnitude_bits = self.width - u32::from(self.sign == Sign::Signed && self.width > 0);
        has_infinities(self.format) && magnitude_bits <= self.format.precision()
    }

    /// Returns all integers of the source's type, if that has at most 64 bits.
    fn integers(self) -> Option<Range<i128>> {
        if !(1..=64).contains(&self.width) {
            return None;
        }
        let least = Int::min(self.width, self.sign).to_i128(self.sign)?;
        Some(least..least + (1 << self.width))
    }

    /// Returns those of `integers` that convert to `target`, or the empty range at which they would
    /// be. Rounding keeps the order of numbers, so the ends can be found by bisection.
    fn preimage(self, integers: &Range<i128>, target: Float) -> Range<i128> {
        let first_where = |holds: fn(Ordering) -> bool| {
            let mut rest = integers.clone();
            while !rest.is_empty() {
                let middle = rest.start + (rest.end - rest.start) / 2;
                let integer = Int::from_i128(self.width, middle);
                let order = Float::from_int(self.format, &integer, self.sign).compare(target);
                if order.is_some_and(holds) {
                    rest.end = middle;
                } else {
                    rest.start = middle + 1;
                }
            }
            rest.start
        };
        first_where(Ordering::is_ge)..first_where(Ordering::is_gt)
    }
}

/// Whether `format` is sure to have infinities. Some of the smaller ones overflow to NaN.
fn has_infinities(format: FloatType) -> bool {
    format.width() >= 16
}

/// Rounds the source of an exact conversion straight to the result's format. After a conversion
/// that rounds, this would not be the same: a number may round to a tie, and then round again.
pub(super) fn round_once(ir: &mut Ir, op: TruncF) -> bool {
    let wide = op.input(ir);
    let ty = op.output(ir).ty(ir);
    if let Some(extension) = wide.defined_by::<ExtF>(ir) {
        let source = extension.input(ir);
        let [from, via, to] = [source.ty(ir), wide.ty(ir), ty].map(|ty| ty.scalar().width());
        if from > to && via >= Some(EXACT_WIDTH) {
            op.set_operand(ir, 0, source);
            return true;
        }
        if from < to && to >= Some(EXACT_WIDTH) {
            let direct = ExtF::build(&mut Builder::before(ir, *op), source, ty);
            op.replace_with_op(ir, *direct);
            return true;
        }
    }

    let Some(conversion) = Conversion::of(ir, wide) else {
        return false;
    };
    let rounds_alike =
        op.roundingmode(ir).is_none() && ty.scalar().as_float().is_some_and(has_infinities);
    if !rounds_alike || !conversion.is_exact() {
        return false;
    }
    let builder = &mut Builder::before(ir, *op);
    let direct = match conversion.sign {
        Sign::Signed => *SIToFP::build(builder, conversion.source, ty),
        Sign::Unsigned => *UIToFP::build(builder, conversion.source, ty),
    };
    op.replace_with_op(ir, direct);
    true
}

fn splat_float(ir: &Ir, value: Value) -> Option<Float> {
    match value.constant(ir)?.as_splat()?.kind() {
        AttrKind::Float(number) => Some(number),
        _ => None,
    }
}

fn replace_with_outcome(ir: &mut Ir, op: CmpF, outcome: bool) -> bool {
    let ty = op.output(ir).ty(ir);
    let builder = &mut Builder::before(ir, *op);
    let Some(constant) = build_splat(builder, ty, Int::from_bool(outcome)) else {
        return false;
    };
    op.replace_with(ir, &[constant]);
    true
}

/// Replaces a comparison that its predicate, or a NaN on one side, decides.
pub(super) fn decide_comparison(ir: &mut Ir, op: CmpF) -> bool {
    let predicate = op.predicate(ir);
    let is_nan = |operand| splat_float(ir, operand).is_some_and(Float::is_nan);
    let is_decided = matches!(predicate, FloatPredicate::False | FloatPredicate::True)
        || op.operands(ir).any(is_nan);
    is_decided && replace_with_outcome(ir, op, predicate.accepts(None))
}

/// Rewrites the comparison of a converted integer with a constant as a comparison of the integer.
pub(super) fn compare_as_integer(ir: &mut Ir, op: CmpF) -> bool {
    let Some(conversion) = Conversion::of(ir, op.lhs(ir)) else {
        return false;
    };
    let (Some(constant), Some(all)) = (splat_float(ir, op.rhs(ir)), conversion.integers()) else {
        return false;
    };
    if constant.is_nan() || !has_infinities(conversion.format) {
        return false;
    }

    let equal = conversion.preimage(&all, constant);
    let less = Predicate::less(conversion.sign);
    let orders = [Ordering::Less, Ordering::Equal, Ordering::Greater];
    let accepted = orders.map(|order| op.predicate(ir).accepts(Some(order)));
    // The outcome is that for a lesser number, if and only if `source predicate limit`.
    let (predicate, limit) = match accepted {
        [below, at, above] if below == above && (below == at || equal.is_empty()) => {
            return replace_with_outcome(ir, op, below);
        }
        [below, _, above] if below == above && equal.end - equal.start > 1 => return false,
        [below, _, above] if below == above => (Predicate::Ne, equal.start),
        [below, at, _] if below == at => (less, equal.end),
        _ => (less, equal.start),
    };
    if limit == all.end {
        return replace_with_outcome(ir, op, accepted[0]);
    }

    let predicate = if accepted[0] {
        predicate
    } else {
        predicate.negated()
    };
    let ty = conversion.source.ty(ir);
    let builder = &mut Builder::before(ir, *op);
    let Some(limit) = build_splat(builder, ty, Int::from_i128(conversion.width, limit)) else {
        return false;
    };
    let comparison = CmpI::build(builder, predicate, conversion.source, limit);
    op.replace_with_op(ir, *comparison);
    true
}
