//! Runs the ops that make views. Each edits a copy of its source's offset, sizes and strides.

use std::ops::{Deref, Range};

use hir_core::prelude::*;
use hir_core::shape::{groups, shape, sizes_may_agree, with_dynamic_sizes, wrapping_product};
use hir_interpreter::{Datum, Frame, MemRef, Outcome};

use crate::reshape::expanded_strides;
use crate::{CollapseShape, ExpandShape, ReinterpretCast, Reshape, SubView, Transpose, View};

/// Sets the op's result to the memref in its first operand, as edited by `edit`. The result is
/// poison if its sizes contradict its type.
pub(super) fn execute<T: Deref<Target = Op>>(
    ir: &Ir,
    view: T,
    frame: &mut Frame<'_, '_>,
    edit: impl FnOnce(&Ir, T, &Frame<'_, '_>, &mut MemRef) -> Outcome,
) -> Outcome {
    let op = *view;
    if frame.has_poison_operand(op) {
        return frame.poison_results(op);
    }
    let mut memref = MemRef::clone(frame.memref(op.operand(ir, 0))?);
    edit(ir, view, frame, &mut memref)?;

    let result = op.result(ir, 0);
    if let Some(declared) = result.ty(ir).shape()
        && !sizes_may_agree(declared, &memref.sizes)
    {
        return frame.set(result, Datum::Poison);
    }
    frame.set(result, memref)
}

/// Narrows `memref` to the op's window, and drops the dimensions that the result type omits.
pub(super) fn subview(ir: &Ir, op: SubView, frame: &Frame<'_, '_>, memref: &mut MemRef) -> Outcome {
    let [offsets, sizes, strides] = SubView::WINDOW;
    let offsets = frame.indices(offsets.terms(ir, *op))?;
    let sizes = frame.indices(sizes.terms(ir, *op))?;
    let strides = frame.indices(strides.terms(ir, *op))?;

    // If the window leaves its source, none of its elements may be accessed.
    let is_inside = (0..sizes.len()).all(|dimension| {
        let size = sizes[dimension];
        let is_in_source = |index: i64| {
            let distance = index.saturating_mul(strides[dimension]);
            memref.has_index(dimension, offsets[dimension].saturating_add(distance))
        };
        if size == 0 {
            return true;
        }
        let last = size.saturating_sub(1);
        is_in_source(0) && is_in_source(last)
    });
    memref.is_reachable &= is_inside;

    for (offset, &stride) in offsets.iter().zip(&memref.strides) {
        memref.offset = memref.offset.wrapping_add(offset.wrapping_mul(stride));
    }
    // For a strided source, the verifier has checked that the result type fits the window.
    let kept = op.kept_dimensions(ir).unwrap_or_default();
    memref.strides = kept
        .iter()
        .map(|&dimension| strides[dimension].wrapping_mul(memref.strides[dimension]))
        .collect();
    memref.sizes = kept.iter().map(|&dimension| sizes[dimension]).collect();
    Ok(())
}

pub(super) fn reinterpret(
    ir: &Ir,
    op: ReinterpretCast,
    frame: &Frame<'_, '_>,
    memref: &mut MemRef,
) -> Outcome {
    let [offsets, sizes, strides] = ReinterpretCast::WINDOW;
    memref.offset = frame.indices(offsets.terms(ir, *op))?[0];
    memref.sizes = frame.indices(sizes.terms(ir, *op))?;
    memref.strides = frame.indices(strides.terms(ir, *op))?;
    memref.is_reachable = true;
    Ok(())
}

pub(super) fn transpose(ir: &Ir, op: Transpose, _: &Frame<'_, '_>, memref: &mut MemRef) -> Outcome {
    // The verifier has checked that the map is a permutation.
    let order = op.permutation(ir).order().unwrap_or_default();
    (memref.sizes, memref.strides) = order
        .into_iter()
        .map(|dimension| (memref.sizes[dimension], memref.strides[dimension]))
        .unzip();
    Ok(())
}

pub(super) fn collapse(
    ir: &Ir,
    op: CollapseShape,
    _: &Frame<'_, '_>,
    memref: &mut MemRef,
) -> Outcome {
    let merge = |group: Range<usize>| {
        // The stride of a dimension of size 1 may be anything, so such dimensions are skipped.
        let innermost = group
            .clone()
            .rfind(|&dimension| memref.sizes[dimension] != 1)
            .unwrap_or(group.start);
        let size = wrapping_product(&memref.sizes[group]);
        (size, memref.strides[innermost])
    };
    // The verifier has checked the reassociation.
    let groups = groups(op.reassociation(ir)).unwrap_or_default();
    (memref.sizes, memref.strides) = groups.into_iter().map(merge).unzip();
    Ok(())
}

pub(super) fn expand(
    ir: &Ir,
    op: ExpandShape,
    frame: &Frame<'_, '_>,
    memref: &mut MemRef,
) -> Outcome {
    memref.sizes = frame.indices(ExpandShape::SIZES.terms(ir, *op))?;
    // The verifier has checked the reassociation.
    let groups = groups(op.reassociation(ir)).unwrap_or_default();
    memref.strides = expanded_strides(&groups, &memref.sizes, &memref.strides).into();
    Ok(())
}

pub(super) fn reshape(ir: &Ir, op: Reshape, frame: &Frame<'_, '_>, memref: &mut MemRef) -> Outcome {
    let sizes = frame.memref(op.sizes(ir))?;
    memref.sizes = sizes
        .positions()
        .map(|position| sizes.load(position)?.to_index())
        .collect::<Outcome<_>>()?;
    memref.strides = MemRef::contiguous_strides(&memref.sizes);
    Ok(())
}

pub(super) fn retype_bytes(
    ir: &Ir,
    op: View,
    frame: &Frame<'_, '_>,
    memref: &mut MemRef,
) -> Outcome {
    let dynamic_sizes = frame.indices(op.sizes(ir))?;
    let byte_shift = frame.index(op.byte_shift(ir))?;
    memref.shift = memref.shift.wrapping_add(byte_shift);
    memref.element = op.output(ir).ty(ir).element();
    memref.sizes = with_dynamic_sizes(shape(ir, op.output(ir)), dynamic_sizes);
    memref.strides = MemRef::contiguous_strides(&memref.sizes);
    Ok(())
}
