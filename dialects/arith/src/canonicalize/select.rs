//! Simplifies `arith.select`.

use hir_core::prelude::*;

use super::{build_splat, is_poison, is_splat_of, replace_with_poison};
use crate::{ExtUI, Select, XOrI};

/// Takes the arm that is not poison, since poison may stand for any value.
pub(super) fn avoid_poison(ir: &mut Ir, op: Select) -> bool {
    if is_poison(ir, op.condition(ir)) {
        replace_with_poison(ir, *op);
    } else if is_poison(ir, op.if_true(ir)) {
        op.replace_with(ir, &[op.if_false(ir)]);
    } else if is_poison(ir, op.if_false(ir)) {
        op.replace_with(ir, &[op.if_true(ir)]);
    } else {
        return false;
    }
    true
}

/// Rewrites `c ? (c ? x : y) : z` as `c ? x : z`, and likewise in the other arm.
pub(super) fn skip_nested(ir: &mut Ir, op: Select) -> bool {
    for arm in [1, 2] {
        if let Some(inner) = op.operand(ir, arm).defined_by::<Select>(ir)
            && inner.condition(ir) == op.condition(ir)
        {
            op.set_operand(ir, arm, inner.operand(ir, arm));
            return true;
        }
    }
    false
}

/// Rewrites `c ? 1 : 0` as an extension of `c`, and `c ? false : true` as its complement.
pub(super) fn convert_condition(ir: &mut Ir, op: Select) -> bool {
    let condition = op.condition(ir);
    let ty = op.output(ir).ty(ir);
    if !ty.scalar().is_signless_integer() || ty.with_element(Type::I1) != condition.ty(ir) {
        return false;
    }
    let has_arms = |first, second| {
        is_splat_of(ir, op.if_true(ir), first) && is_splat_of(ir, op.if_false(ir), second)
    };

    let is_boolean = ty == condition.ty(ir);
    let replacement = if ty.scalar().width() > Some(1) && has_arms(1, 0) {
        *ExtUI::build(&mut Builder::before(ir, *op), condition, ty)
    } else if is_boolean && has_arms(0, 1) {
        let builder = &mut Builder::before(ir, *op);
        let Some(ones) = build_splat(builder, ty, Int::from_bool(true)) else {
            return false;
        };
        *XOrI::build(builder, condition, ones)
    } else {
        return false;
    };
    op.replace_with_op(ir, replacement);
    true
}
