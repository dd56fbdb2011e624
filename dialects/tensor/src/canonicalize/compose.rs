//! Replaces two reshapes in a row with one.

use std::ops::Deref;

use hir_core::attr::I64Array;
use hir_core::prelude::*;
use hir_core::shape::{Regrouping, shape};

use super::replace;
use crate::reshape::{reshaped_tensor, verified_groups};
use crate::{CollapseShape, ExpandShape, Reshape};

fn regrouping(ir: &Ir, op: Op) -> Option<Regrouping> {
    if let Some(op) = op.cast::<CollapseShape>(ir) {
        return Some(Regrouping::Collapse(verified_groups(op.reassociation(ir))));
    }
    let op = op.cast::<ExpandShape>(ir)?;
    Some(Regrouping::Expand(verified_groups(op.reassociation(ir))))
}

/// Reshapes the source of a reshape in one step, if that only merges or only splits dimensions.
pub(super) fn merge_reshapes(ir: &mut Ir, op: impl Deref<Target = Op>) -> bool {
    let op = *op;
    let Some(inner) = op.operand(ir, 0).defining_op(ir) else {
        return false;
    };
    let Some(source) = reshaped_tensor(ir, inner) else {
        return false;
    };
    let ty = op.result(ir, 0).ty(ir);
    let to = shape(ir, op.result(ir, 0));
    let Some(from) = source.ty(ir).shape() else {
        return false;
    };
    let merged = match (regrouping(ir, inner), regrouping(ir, op)) {
        (Some(first), Some(second)) => first.then(&second, from, to),
        _ => Regrouping::between_static(from, to),
    };
    let Some(merged) = merged else {
        return false;
    };

    let groups = merged.reassociation();
    let builder = &mut Builder::before(ir, op);
    let replacement = match (merged, op.cast::<ExpandShape>(builder)) {
        (Regrouping::Collapse(_), _) => *CollapseShape::build(builder, source, groups, ty),
        (Regrouping::Expand(_), None) => {
            *ExpandShape::build(builder, source, groups, &[], I64Array(to), ty)
        }
        (Regrouping::Expand(_), Some(op)) => {
            op.set_reassociation(ir, groups);
            ExpandShape::SOURCE.set(ir, *op, &[source]);
            return true;
        }
    };
    replace(ir, op, replacement)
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
