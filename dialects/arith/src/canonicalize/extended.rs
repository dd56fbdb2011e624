//! Simplifies the sums and products that have a second result, for what does not fit the first.

use std::ops::Deref;

use hir_core::prelude::*;

use super::{Extension, is_splat_of, replace};
use crate::{AddUIExtended, MulI, MulUIExtended, TruncI, integer_op};

/// Replaces `op` with its left operand and a second result of zero.
fn replace_with_left_and_zero(ir: &mut Ir, op: Op) -> bool {
    let zero = Term::splat(op.result(ir, 1).ty(ir), 0);
    let Some(zero) = zero.and_then(|zero| zero.materialize(&mut Builder::before(ir, op))) else {
        return false;
    };
    op.replace_with(ir, &[op.operand(ir, 0), zero]);
    true
}

/// Replaces `op` with the plain `operation`, if the second result is not used.
fn drop_second_result(ir: &mut Ir, op: Op, operation: IntOp) -> bool {
    if op.result(ir, 1).is_used(ir) {
        return false;
    }
    let lhs = op.operand(ir, 0);
    let rhs = op.operand(ir, 1);
    let plain = integer_op(&mut Builder::before(ir, op), operation, lhs, rhs);
    op.retain_results(ir, |position| position == 0);
    replace(ir, op, plain)
}

pub(super) fn simplify_sum(ir: &mut Ir, op: AddUIExtended) -> bool {
    if is_splat_of(ir, op.rhs(ir), 0) {
        return replace_with_left_and_zero(ir, *op);
    }
    drop_second_result(ir, *op, IntOp::Add)
}

pub(super) fn simplify_product(ir: &mut Ir, op: impl Deref<Target = Op>) -> bool {
    let op = *op;
    let factor = op.operand(ir, 1);
    if is_splat_of(ir, factor, 0) {
        op.replace_with(ir, &[factor, factor]);
        return true;
    }
    if op.is::<MulUIExtended>(ir) && is_splat_of(ir, factor, 1) {
        return replace_with_left_and_zero(ir, op);
    }
    drop_second_result(ir, op, IntOp::Mul)
}

/// Rewrites `trunc((ext(x) * ext(y)) >> width)` as the high half of `x * y`.
pub(super) fn recognize_high_half(ir: &mut Ir, op: TruncI) -> bool {
    let Some([left, right]) = factors_of_high_half(ir, op) else {
        return false;
    };
    let builder = &mut Builder::before(ir, *op);
    let operation = IntOp::MulHigh(left.sign);
    let high = integer_op(builder, operation, left.source, right.source);
    replace(ir, *op, high)
}

fn factors_of_high_half(ir: &Ir, op: TruncI) -> Option<[Extension; 2]> {
    let shifted = op.input(ir);
    let Expression::Binary(IntOp::ShiftRight(_), product, distance, _) = shifted.expression(ir)?
    else {
        return None;
    };
    let factors = Extension::of_operands(ir, *product.defined_by::<MulI>(ir)?)?;
    let ty = op.output(ir).ty(ir);
    let width = ty.scalar().width()?;
    let is_high_half = factors[0].source.ty(ir) == ty
        && product.ty(ir).scalar().width()? >= 2 * width
        && is_splat_of(ir, distance, width.into());
    is_high_half.then_some(factors)
}
