//! Cancels negations, and moves integer ops to before an extension.

use std::ops::Deref;

use hir_core::prelude::*;

use super::{Extension, build_splat, is_splat_of, replace};
use crate::{AddI, CmpI, MulI, SubI, build, integer_op};

/// Rewrites `x + y * -1` as `x - y`.
pub(super) fn subtract_negation(ir: &mut Ir, op: AddI) -> bool {
    let lhs = op.lhs(ir);
    let rhs = op.rhs(ir);
    for (minuend, addend) in [(lhs, rhs), (rhs, lhs)] {
        if let Some(product) = addend.defined_by::<MulI>(ir)
            && is_splat_of(ir, product.rhs(ir), -1)
        {
            let subtrahend = product.lhs(ir);
            let difference = SubI::build(&mut Builder::before(ir, *op), minuend, subtrahend);
            op.replace_with_op(ir, *difference);
            return true;
        }
    }
    false
}

/// Rewrites `(x - y) - x` as `0 - y`.
pub(super) fn cancel_minuend(ir: &mut Ir, op: SubI) -> bool {
    let Some(inner) = op.lhs(ir).defined_by::<SubI>(ir) else {
        return false;
    };
    if inner.lhs(ir) != op.rhs(ir) {
        return false;
    }
    let subtrahend = inner.rhs(ir);
    let zero = Term::splat(subtrahend.ty(ir), 0);
    let builder = &mut Builder::before(ir, *op);
    let Some(zero) = zero.and_then(|zero| zero.materialize(builder)) else {
        return false;
    };
    let negation = SubI::build(builder, zero, subtrahend);
    op.replace_with_op(ir, *negation);
    true
}

/// Rewrites `ext(x) & ext(y)` as `ext(x & y)`, and likewise for the other bitwise ops.
pub(super) fn narrow_bitwise(ir: &mut Ir, op: impl Deref<Target = Op>) -> bool {
    let op = *op;
    let Some([left, right]) = Extension::of_operands(ir, op) else {
        return false;
    };
    let result = op.result(ir, 0);
    let Some(Expression::Binary(operation, ..)) = result.expression(ir) else {
        return false;
    };
    // If both extensions stayed for other users, there would be one op more.
    if op.operands(ir).all(|wide| wide.only_use(ir).is_none()) {
        return false;
    }

    let ty = result.ty(ir);
    let builder = &mut Builder::before(ir, op);
    let narrow = integer_op(builder, operation, left.source, right.source);
    let wide = build::cast(builder, narrow, ty, left.sign);
    replace(ir, op, wide)
}

/// Tests the source of an extension for equality, with another such source or with a constant.
pub(super) fn narrow_equality(ir: &mut Ir, op: CmpI) -> bool {
    if !matches!(op.predicate(ir), Predicate::Eq | Predicate::Ne) {
        return false;
    }
    if let Some([left, right]) = Extension::of_operands(ir, *op) {
        op.splice_operands(ir, 0..2, &[left.source, right.source]);
        return true;
    }

    let Some(Extension { source, sign }) = Extension::of(ir, op.lhs(ir)) else {
        return false;
    };
    let ty = source.ty(ir);
    let (Some(wide), Some(width)) = (op.rhs(ir).splat_int(ir), ty.scalar().width()) else {
        return false;
    };
    let narrow = wide.resize(width, sign);
    if narrow.resize(wide.width(), sign) != *wide {
        return false;
    }
    let Some(narrow) = build_splat(&mut Builder::before(ir, *op), ty, narrow) else {
        return false;
    };
    op.splice_operands(ir, 0..2, &[source, narrow]);
    true
}
