//! Replaces two reshapes in a row with one.

use std::ops::Deref;

use hir_core::attr::I64Array;
use hir_core::prelude::*;
use hir_core::shape::{Group, shape};

use super::replace;
use crate::reshape::{is_fixed_by_product, reshaped_tensor, verified_groups};
use crate::{CollapseShape, ExpandShape, Reshape};

/// Returns the reassociation that lists `groups`.
fn reassociation(groups: impl IntoIterator<Item = Group>) -> &'static [Attr] {
    let list = |group: Group| {
        let members: Vec<_> = group.map(|member| (member as i64).to_attr()).collect();
        Attr::array(&members)
    };
    let lists: Vec<_> = groups.into_iter().map(list).collect();
    Attr::array(&lists).to().unwrap_or_default()
}

/// Returns the reassociation that merges by the groups `fine`, and then by the groups `coarse`.
fn composed(fine: &[Attr], coarse: &[Attr]) -> &'static [Attr] {
    let fine = verified_groups(fine);
    let merge = |group: Group| fine[group.start].start..fine[group.end - 1].end;
    reassociation(verified_groups(coarse).into_iter().map(merge))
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

/// Replaces `op` with a collapse of `source`.
fn replace_with_collapse(ir: &mut Ir, op: Op, source: Value, groups: Vec<Group>) -> bool {
    let ty = op.result(ir, 0).ty(ir);
    let collapse = CollapseShape::build(
        &mut Builder::before(ir, op),
        source,
        reassociation(groups),
        ty,
    );
    replace(ir, op, *collapse)
}

/// Merges two reshapes that lead from one static shape to another.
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
    if let Some(groups) = groups_between(from, to) {
        return replace_with_collapse(ir, op, source, groups);
    }
    let Some(groups) = groups_between(to, from) else {
        return false;
    };
    let mut builder = Builder::before(ir, op);
    let expansion = ExpandShape::build(
        &mut builder,
        source,
        reassociation(groups),
        &[],
        I64Array(to),
        ty,
    );
    replace(ir, op, *expansion)
}

pub(super) fn merge_collapses(ir: &mut Ir, op: CollapseShape) -> bool {
    let Some(inner) = op.source(ir).defined_by::<CollapseShape>(ir) else {
        return false;
    };
    op.set_reassociation(ir, composed(inner.reassociation(ir), op.reassociation(ir)));
    CollapseShape::SOURCE.set(ir, *op, &[inner.source(ir)]);
    true
}

pub(super) fn merge_expansions(ir: &mut Ir, op: ExpandShape) -> bool {
    let Some(inner) = op.source(ir).defined_by::<ExpandShape>(ir) else {
        return false;
    };
    op.set_reassociation(ir, composed(op.reassociation(ir), inner.reassociation(ir)));
    ExpandShape::SOURCE.set(ir, *op, &[inner.source(ir)]);
    true
}

/// Collapses the source of an expansion, if the collapse merges again all that was split.
pub(super) fn collapse_expansion(ir: &mut Ir, op: CollapseShape) -> bool {
    let Some(inner) = op.source(ir).defined_by::<ExpandShape>(ir) else {
        return false;
    };
    let split = verified_groups(inner.reassociation(ir));
    let regroup = |merged: Group| {
        let first = split
            .binary_search_by_key(&merged.start, |group| group.start)
            .ok()?;
        let last = split
            .binary_search_by_key(&merged.end, |group| group.end)
            .ok()?;
        Some(first..last + 1)
    };
    let groups: Option<Vec<_>> = verified_groups(op.reassociation(ir))
        .into_iter()
        .map(regroup)
        .collect();
    groups.is_some_and(|groups| replace_with_collapse(ir, *op, inner.source(ir), groups))
}

/// Returns groups that merge the shape `fine` into `coarse`, where both shapes are splits of the same
/// dimensions: by `fine_groups` and by `coarse_groups`. Each dimension must be whole in `coarse`, or
/// be split alike in both.
fn regrouped(
    fine: &[i64],
    fine_groups: &[Group],
    coarse: &[i64],
    coarse_groups: &[Group],
) -> Option<Vec<Group>> {
    let mut groups = Vec::new();
    for (fine_group, coarse_group) in fine_groups.iter().zip(coarse_groups) {
        let sizes = &fine[fine_group.clone()];
        if coarse_group.len() == 1 {
            groups.push(fine_group.clone());
        } else if *sizes == coarse[coarse_group.clone()] && is_fixed_by_product(sizes) {
            groups.extend(fine_group.clone().map(|dimension| dimension..dimension + 1));
        } else {
            return None;
        }
    }
    (groups.len() == coarse.len()).then_some(groups)
}

/// Reshapes the source of a collapse in one step, if that only merges or only splits dimensions.
pub(super) fn expand_collapse(ir: &mut Ir, op: ExpandShape) -> bool {
    let Some(inner) = op.source(ir).defined_by::<CollapseShape>(ir) else {
        return false;
    };
    let source = inner.source(ir);
    let from = shape(ir, source);
    let to = shape(ir, op.output(ir));
    let merged = verified_groups(inner.reassociation(ir));
    let split = verified_groups(op.reassociation(ir));
    if let Some(groups) = regrouped(from, &merged, to, &split) {
        return replace_with_collapse(ir, *op, source, groups);
    }
    let Some(groups) = regrouped(to, &split, from, &merged) else {
        return false;
    };
    op.set_reassociation(ir, reassociation(groups));
    ExpandShape::SOURCE.set(ir, *op, &[source]);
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
