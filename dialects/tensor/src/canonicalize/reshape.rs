//! Merges reshapes with the ops that define their sources, and makes their sizes static.

use std::ops::Deref;

use hir_core::attr::I64Array;
use hir_core::prelude::*;
use hir_core::shape::{Group, groups, shape, sizes_may_agree};
use hir_core::types::DYNAMIC;

use super::{reshape_result, static_entries, with_constants};
use crate::fold::reshaped_tensor;
use crate::{
    CollapseShape, ExpandShape, FromElements, Reshape, Splat, cast_to, source_of_forgetful_cast,
    with_shape,
};

/// Returns the groups of a reassociation that has been verified.
fn verified_groups(reassociation: &[Attr]) -> Vec<Group> {
    groups(reassociation).unwrap_or_default()
}

fn reassociation(groups: impl IntoIterator<Item = Group>) -> Vec<Attr> {
    let list = |group: Group| {
        let members: Vec<_> = group.map(|member| (member as i64).to_attr()).collect();
        Attr::array(&members)
    };
    groups.into_iter().map(list).collect()
}

/// Returns the reassociation that merges by the groups `fine`, and then by the groups `coarse`.
fn composed(fine: &[Attr], coarse: &[Attr]) -> Vec<Attr> {
    let fine = verified_groups(fine);
    let merge = |group: Group| fine[group.start].start..fine[group.end - 1].end;
    reassociation(verified_groups(coarse).into_iter().map(merge))
}

/// Returns the shape into which `reassociation` merges `expanded`, unless a size overflows.
fn collapsed_shape(reassociation: &[Attr], expanded: &[i64]) -> Option<Vec<i64>> {
    let merge = |group: Group| {
        let sizes = &expanded[group];
        if sizes.contains(&DYNAMIC) {
            return Some(DYNAMIC);
        }
        sizes
            .iter()
            .try_fold(1, |product: i64, &size| product.checked_mul(size))
    };
    verified_groups(reassociation)
        .into_iter()
        .map(merge)
        .collect()
}

/// Returns groups that merge the static shape `expanded` into `collapsed`, if there are any.
fn groups_between(expanded: &[i64], collapsed: &[i64]) -> Option<Vec<Group>> {
    let mut groups: Vec<Group> = Vec::new();
    let mut end = 0;
    for &size in collapsed {
        let start = end;
        let mut product = 1i64;
        while end == start || product < size {
            product = product.checked_mul(*expanded.get(end)?)?;
            end += 1;
        }
        if product != size {
            return None;
        }
        groups.push(start..end);
    }
    if let Some(last) = groups.last_mut() {
        last.end = expanded.len();
    }
    expanded[end..]
        .iter()
        .all(|&size| size == 1)
        .then_some(groups)
}

fn replace(ir: &mut Ir, op: Op, replacement: Op) -> bool {
    replacement.inherit_attributes(ir, op);
    op.replace_with(ir, &[replacement.result(ir, 0)]);
    true
}

/// Builds a splat or a list of elements directly in the static shape that `op` gives it.
pub(super) fn rebuild_source(ir: &mut Ir, op: impl Deref<Target = Op>) -> bool {
    let op = *op;
    let source = op.operand(ir, 0);
    let ty = op.result(ir, 0).ty(ir);
    if ty.element_count().is_none() || ty.element_count() != source.ty(ir).element_count() {
        return false;
    }
    let rebuilt = if let Some(splat) = source.defined_by::<Splat>(ir) {
        let value = splat.value(ir);
        *Splat::build(&mut Builder::before(ir, op), value, &[], ty)
    } else if let Some(list) = source.defined_by::<FromElements>(ir) {
        let elements = list.elements(ir).to_vec();
        *FromElements::build(&mut Builder::before(ir, op), &elements, ty)
    } else {
        return false;
    };
    replace(ir, op, rebuilt)
}

/// Replaces two reshapes in a row, from one static shape to another, with one.
pub(super) fn merge_static(ir: &mut Ir, op: impl Deref<Target = Op>) -> bool {
    let op = *op;
    let inner = op.operand(ir, 0).defining_op(ir);
    let Some(source) = inner.and_then(|inner| reshaped_tensor(ir, inner)) else {
        return false;
    };
    let ty = op.result(ir, 0).ty(ir);
    if ty.element_count().is_none() || source.ty(ir).element_count().is_none() {
        return false;
    }

    let from = shape(ir, source);
    let to = shape(ir, op.result(ir, 0));
    let mut builder = Builder::before(ir, op);
    let merged = if let Some(groups) = groups_between(from, to) {
        let groups = Attr::array(&reassociation(groups)).to().unwrap_or_default();
        *CollapseShape::build(&mut builder, source, groups, ty)
    } else if let Some(groups) = groups_between(to, from) {
        let groups = Attr::array(&reassociation(groups)).to().unwrap_or_default();
        *ExpandShape::build(&mut builder, source, groups, &[], I64Array(to), ty)
    } else {
        return false;
    };
    replace(ir, op, merged)
}

pub(super) fn merge_collapses(ir: &mut Ir, op: CollapseShape) -> bool {
    let Some(inner) = op.source(ir).defined_by::<CollapseShape>(ir) else {
        return false;
    };
    let groups = composed(inner.reassociation(ir), op.reassociation(ir));
    CollapseShape::SOURCE.set(ir, *op, &[inner.source(ir)]);
    CollapseShape::REASSOCIATION.set(ir, *op, Some(&groups[..]));
    true
}

pub(super) fn merge_expansions(ir: &mut Ir, op: ExpandShape) -> bool {
    let Some(inner) = op.source(ir).defined_by::<ExpandShape>(ir) else {
        return false;
    };
    let groups = composed(op.reassociation(ir), inner.reassociation(ir));
    ExpandShape::SOURCE.set(ir, *op, &[inner.source(ir)]);
    ExpandShape::REASSOCIATION.set(ir, *op, Some(&groups[..]));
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

/// Absorbs a cast of the source.
pub(super) fn refine_collapse(ir: &mut Ir, op: CollapseShape) -> bool {
    let Some(source) = source_of_forgetful_cast(ir, op.source(ir)) else {
        return false;
    };
    let Some(sizes) = collapsed_shape(op.reassociation(ir), shape(ir, source)) else {
        return false;
    };
    CollapseShape::SOURCE.set(ir, *op, &[source]);
    reshape_result(ir, *op, &sizes);
    true
}

/// Makes constant sizes static, and casts the source to the shape that follows from them.
pub(super) fn refine_expansion(ir: &mut Ir, op: ExpandShape) -> bool {
    let terms = with_constants(ir, op.sizes(ir), 0);
    let sizes = static_entries(&terms);
    let is_size = |&size: &i64| size >= 0 || size == DYNAMIC;
    if sizes == shape(ir, op.output(ir)) || !sizes.iter().all(is_size) {
        return false;
    }
    let source = op.source(ir);
    let Some(collapsed) = collapsed_shape(op.reassociation(ir), &sizes) else {
        return false;
    };
    if !sizes_may_agree(&collapsed, shape(ir, source)) {
        return false;
    }

    let ty = with_shape(source.ty(ir), &collapsed);
    let source = cast_to(&mut Builder::before(ir, *op), source, ty);
    ExpandShape::SOURCE.set(ir, *op, &[source]);
    ExpandShape::SIZES.set(ir, *op, &terms);
    reshape_result(ir, *op, &sizes);
    true
}
