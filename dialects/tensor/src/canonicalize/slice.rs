//! Makes windows static, and absorbs the casts around slices.

use hir_core::prelude::*;
use hir_core::shape::{shape, static_entry, with_dynamic_sizes};
use hir_core::types::DYNAMIC;

use super::{learn_dynamic_sizes, most_static, retype_result};
use crate::fold::{changes_nothing, is_same_window};
use crate::slice::Slicing;
use crate::{ExtractSlice, InsertSlice, ParallelInsertSlice, cast_to, with_shape};

/// Whether the verifier accepts the window of `slicing` in a container of the shape `extents`.
pub(super) fn fits(ir: &Ir, slicing: Slicing, extents: &[i64]) -> bool {
    slicing.window.terms(ir).fit(extents)
}

/// Makes the window of `slicing` as static as its constants and the slice's shape `known` allow, for
/// use in `container`. Returns the slice's new type, or `None` if nothing is to change.
fn refine_window(ir: &mut Ir, slicing: Slicing, container: Value, known: &[i64]) -> Option<Type> {
    let window = slicing.window;
    let declared = shape(ir, slicing.slice);
    let old = window.terms(ir);
    let mut learned = old.clone();
    learn_dynamic_sizes(&mut learned.sizes, declared, known);
    let new = learned.with_constants(ir);
    let is_unchanged = new == old && container == slicing.container;
    if is_unchanged || !new.fit(shape(ir, container)) {
        return None;
    }

    let sizes = slicing.static_sizes(ir).iter().zip(&new.sizes);
    let were_dynamic = sizes
        .filter(|(old, _)| **old == DYNAMIC)
        .map(|(_, &new)| static_entry(new));
    let refined = with_dynamic_sizes(declared, were_dynamic);
    let ty = with_shape(slicing.slice.ty(ir), &refined);
    window.set_terms(ir, &new);
    Some(ty)
}

pub(super) fn refine_extraction(ir: &mut Ir, op: ExtractSlice) -> bool {
    refine_extraction_to(ir, op, &[])
}

/// Refines an extraction whose result is `claimed` to have a shape.
pub(super) fn refine_extraction_to(ir: &mut Ir, op: ExtractSlice, claimed: &[i64]) -> bool {
    let source = most_static(ir, op.source(ir));
    let Some(ty) = refine_window(ir, op.slicing(ir), source, claimed) else {
        return false;
    };
    ExtractSlice::SOURCE.set(ir, *op, &[source]);
    retype_result(ir, op.result(ir, 0), ty);
    true
}

/// Refines the window of an insertion into `container`, and casts the slice before `anchor` to fit.
fn refine_inserted(ir: &mut Ir, slicing: Slicing, container: Value, anchor: Op) -> bool {
    let known = shape(ir, most_static(ir, slicing.slice));
    let Some(ty) = refine_window(ir, slicing, container, known) else {
        return false;
    };
    let op = slicing.window.op;
    let location = op.location(ir);
    let builder = &mut Builder::new(ir, Position::Before(anchor), location);
    let slice = cast_to(builder, slicing.slice, ty);
    op.splice_operands(ir, 0..2, &[slice, container]);
    true
}

pub(super) fn refine_insertion(ir: &mut Ir, op: InsertSlice) -> bool {
    let destination = most_static(ir, op.destination(ir));
    if !refine_inserted(ir, op.slicing(ir), destination, *op) {
        return false;
    }
    retype_result(ir, op.result(ir, 0), destination.ty(ir));
    true
}

pub(super) fn refine_parallel_insertion(ir: &mut Ir, op: ParallelInsertSlice) -> bool {
    let Some(terminator) = op
        .parent(ir)
        .filter(|parent| parent.has::<CombinesInParallel>(ir))
    else {
        return false;
    };
    if changes_nothing(ir, op.slicing(ir)) && terminator.region(ir, 0).ops(ir).nth(1).is_none() {
        op.erase(ir);
        return true;
    }
    refine_inserted(ir, op.slicing(ir), op.destination(ir), terminator)
}

/// Inserts into the destination of an earlier insertion whose whole slice this one replaces.
pub(super) fn skip_overwritten(ir: &mut Ir, op: InsertSlice) -> bool {
    let Some(earlier) = op.destination(ir).defined_by::<InsertSlice>(ir) else {
        return false;
    };
    // If the earlier version is still read, both updates would need the old buffer.
    if op.destination(ir).only_use(ir).is_none()
        || !is_same_window(ir, earlier.slicing(ir), op.slicing(ir))
    {
        return false;
    }
    InsertSlice::DESTINATION.set(ir, *op, &[earlier.destination(ir)]);
    true
}
