//! Merges two reshapes or two transposes in a row, and makes the sizes of reshapes static.

use std::ops::Deref;

use hir_core::affine::AffineMap;
use hir_core::prelude::*;
use hir_core::shape::{
    Group, Regrouping, ReshapeOps, collapsed_shape, groups, is_fixed_by_product, shape,
    sizes_may_agree, static_entries, with_constants,
};
use hir_core::types::{DYNAMIC, MemRefType};

use super::{cast_to, most_static, replace_with_cast, retype_result};
use crate::shape::memref_type;
use crate::{CollapseShape, ExpandShape, Permutation, Transpose};

static RESHAPES: ReshapeOps = ReshapeOps {
    collapse: CollapseShape::SCHEMA,
    expand: ExpandShape::SCHEMA,
};

/// Removes a transpose that keeps the order, or merges it with the one before it.
pub(super) fn merge_transposes(ir: &mut Ir, op: Transpose) -> bool {
    let Permutation(outer) = op.permutation(ir);
    if outer.is_identity() {
        return replace_with_cast(ir, *op, op.source(ir));
    }
    let Some(inner) = op.source(ir).defined_by::<Transpose>(ir) else {
        return false;
    };
    let Permutation(first) = inner.permutation(ir);
    // The verifier has checked that the map is a permutation.
    let order = op.permutation(ir).order().unwrap_or_default();
    let results: Vec<_> = order.into_iter().map(|at| first.results[at]).collect();
    let merged = AffineMap {
        results: &results,
        ..outer
    };
    op.set_permutation(ir, Permutation(merged.interned()));
    op.set_operand(ir, 0, inner.source(ir));
    true
}

/// Whether the strides of `memref` follow from its sizes.
fn is_contiguous(ir: &Ir, memref: Value) -> bool {
    memref_type(ir, memref).has_identity_layout()
}

/// Whether `second` gives back the source of `first`, which has the shape `sizes`.
fn undoes(first: &Regrouping, second: &Regrouping, sizes: &[i64]) -> bool {
    match (first, second) {
        (Regrouping::Expand(split), Regrouping::Collapse(merged)) => split == merged,
        (Regrouping::Collapse(merged), Regrouping::Expand(split)) => {
            let is_fixed = |group: &Group| is_fixed_by_product(&sizes[group.clone()]);
            split == merged && merged.iter().all(is_fixed)
        }
        _ => false,
    }
}

/// Removes a reshape that keeps the rank or undoes the one before it, or else merges the two.
pub(super) fn merge_reshapes(ir: &mut Ir, op: impl Deref<Target = Op>) -> bool {
    let op = *op;
    let input = op.operand(ir, 0);
    let output = op.result(ir, 0);
    let to = shape(ir, output);
    if shape(ir, input).len() == to.len() {
        return replace_with_cast(ir, op, input);
    }
    let Some(inner) = input.defining_op(ir) else {
        return false;
    };
    let (Some(first), Some(second)) = (RESHAPES.regrouping(ir, inner), RESHAPES.regrouping(ir, op))
    else {
        return false;
    };

    let source = inner.operand(ir, 0);
    let from = shape(ir, source);
    if !is_contiguous(ir, source) {
        // A collapse forgets strides, which an expansion can only be seen to restore by its type.
        let layout = memref_type(ir, source).strides();
        let has_same_strides = matches!(first, Regrouping::Expand(_))
            || layout.is_some_and(|layout| !layout.strides.contains(&DYNAMIC));
        let is_undone = source.ty(ir) == output.ty(ir) && undoes(&first, &second, from);
        return is_undone && has_same_strides && replace_with_cast(ir, op, source);
    }
    let Some(merged) = first.then(&second, from, to) else {
        return false;
    };
    RESHAPES.replace(ir, op, source, &merged);
    true
}

/// Returns the type of `memref` with the shape `sizes` and no layout.
fn contiguous_type(ir: &Ir, memref: Value, sizes: &[i64]) -> Type {
    Type::from(MemRefType {
        shape: Some(sizes),
        layout: None,
        ..memref_type(ir, memref)
    })
}

/// Absorbs a cast of the source.
pub(super) fn refine_collapse(ir: &mut Ir, op: CollapseShape) -> bool {
    let source = most_static(ir, op.source(ir));
    if source == op.source(ir) {
        return false;
    }
    let Some(ty) = op.result_type_for(ir, memref_type(ir, source)) else {
        return false;
    };
    if !retype_result(ir, *op, ty) {
        return false;
    }
    CollapseShape::SOURCE.set(ir, *op, &[source]);
    true
}

/// Makes constant sizes static and absorbs a cast of the source, unless that adds a cast there.
pub(super) fn refine_expansion(ir: &mut Ir, op: ExpandShape) -> bool {
    let terms = with_constants(ir, ExpandShape::SIZES.terms(ir, *op), 0);
    let sizes = static_entries(&terms);
    let is_size = |&size: &i64| size >= 0 || size == DYNAMIC;
    let source = most_static(ir, op.source(ir));
    if !sizes.iter().all(is_size) || !is_contiguous(ir, source) {
        return false;
    }
    let collapsed =
        groups(op.reassociation(ir)).and_then(|groups| collapsed_shape(&groups, &sizes));
    let Some(collapsed) = collapsed else {
        return false;
    };
    let source_type = contiguous_type(ir, source, &collapsed);
    let had_cast = source != op.source(ir);
    let needs_cast = source_type != source.ty(ir);
    let is_progress = if sizes == shape(ir, op.output(ir)) {
        had_cast && !needs_cast
    } else {
        had_cast || !needs_cast
    };
    if !is_progress || !sizes_may_agree(&collapsed, shape(ir, source)) {
        return false;
    }

    if !retype_result(ir, *op, contiguous_type(ir, source, &sizes)) {
        return false;
    }
    let source = cast_to(&mut Builder::before(ir, *op), source, source_type);
    ExpandShape::SOURCE.set(ir, *op, &[source]);
    ExpandShape::SIZES.set(ir, *op, &terms);
    true
}
