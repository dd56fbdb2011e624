//! Replaces two reshapes in a row with one.

use std::ops::Deref;

use hir_core::prelude::*;
use hir_core::shape::{Regrouping, ReshapeOps, shape};

use crate::reshape::reshaped_tensor;
use crate::{CollapseShape, ExpandShape, Reshape};

static RESHAPES: ReshapeOps = ReshapeOps {
    collapse: CollapseShape::SCHEMA,
    expand: ExpandShape::SCHEMA,
};

/// Reshapes the source of a reshape in one step, if that only merges or only splits dimensions.
pub(super) fn merge_reshapes(ir: &mut Ir, op: impl Deref<Target = Op>) -> bool {
    let op = *op;
    let Some(inner) = op.operand(ir, 0).defining_op(ir) else {
        return false;
    };
    let Some(source) = reshaped_tensor(ir, inner) else {
        return false;
    };
    let to = shape(ir, op.result(ir, 0));
    let Some(from) = source.ty(ir).shape() else {
        return false;
    };
    let merged = match (RESHAPES.regrouping(ir, inner), RESHAPES.regrouping(ir, op)) {
        (Some(first), Some(second)) => first.then(&second, from, to),
        _ => Regrouping::between_static(from, to),
    };
    let Some(merged) = merged else {
        return false;
    };
    RESHAPES.replace(ir, op, source, &merged);
    true
}

pub(super) fn skip_earlier_reshape(ir: &mut Ir, op: Reshape) -> bool {
    let inner = op.source(ir).defining_op(ir);
    let Some(source) = inner.and_then(|inner| reshaped_tensor(ir, inner)) else {
        return false;
    };
    if let Some(before) = source.ty(ir).element_count()
        && let Some(after) = op.output(ir).ty(ir).element_count()
        && before != after
    {
        return false;
    }
    Reshape::SOURCE.set(ir, *op, &[source]);
    true
}
