//! Makes windows static, and removes those that change nothing.

use hir_core::prelude::*;
use hir_core::shape::{Window, is_same_index, shape, static_entries, static_entry};
use hir_core::types::{DYNAMIC, MemRefType, Strides};

use super::metadata::static_parts;
use super::{most_static, replace_with_cast, retype_result};
use crate::shape::memref_type;
use crate::window::window_layout;
use crate::{Cast, ExtractStridedMetadata, ReinterpretCast, SubView};

/// Gives the only result of `op` these sizes and this layout, as [`retype_result`] does. The old
/// type is kept if it only spells them differently.
fn restate_result(ir: &mut Ir, op: Op, sizes: &[i64], layout: &Strides) -> bool {
    let old = memref_type(ir, op.result(ir, 0));
    if old.shape == Some(sizes) && old.strides().as_ref() == Some(layout) {
        return true;
    }
    let ty = MemRefType {
        shape: Some(sizes),
        layout: Some(layout.to_attr()),
        ..old
    };
    retype_result(ir, op, ty.into())
}

/// Whether the type of `memref` states its offset, its sizes and its strides.
fn is_fully_static(ir: &Ir, memref: Value) -> bool {
    static_parts(ir, memref).is_some_and(|parts| !parts.contains(&DYNAMIC))
}

pub(super) fn erase_whole_subview(ir: &mut Ir, op: SubView) -> bool {
    let source = op.source(ir);
    let output = op.output(ir);
    // A type that states the whole layout leaves the window no other elements to pick.
    let is_whole_by_type = source.ty(ir) == output.ty(ir) && is_fully_static(ir, source);
    let keeps_rank = source.ty(ir).rank() == output.ty(ir).rank();
    let window = Window::new(*op, SubView::WINDOW);
    let is_whole = is_whole_by_type || (keeps_rank && window.is_whole(ir, source));
    is_whole && replace_with_cast(ir, *op, source)
}

/// Makes the constants of the window static, and absorbs a cast of the source.
pub(super) fn refine_subview(ir: &mut Ir, op: SubView) -> bool {
    let window = Window::new(*op, SubView::WINDOW);
    let old = window.terms(ir);
    let mut new = old.with_constants(ir);
    // As in mlir-opt, a stride of zero stays an operand.
    for (stride, &given) in new.strides.iter_mut().zip(&old.strides) {
        if static_entry(*stride) == 0 {
            *stride = given;
        }
    }
    let source = most_static(ir, op.source(ir));
    let is_unchanged = new == old && source == op.source(ir);
    if is_unchanged || !new.fit(shape(ir, source)) {
        return false;
    }
    let (Some(base), Some(kept)) = (memref_type(ir, source).strides(), op.kept_dimensions(ir))
    else {
        return false;
    };

    let offsets = static_entries(&new.offsets);
    let steps = static_entries(&new.strides);
    let full = window_layout(&base, &offsets, &steps);
    if overflows(&base, &offsets, &steps) || hides_kept_dimension(&new.sizes, &full, &kept) {
        return false;
    }
    let sizes: Vec<_> = kept.iter().map(|&at| static_entry(new.sizes[at])).collect();
    let layout = Strides {
        offset: full.offset,
        strides: kept.iter().map(|&at| full.strides[at]).collect(),
    };
    if !restate_result(ir, *op, &sizes, &layout) {
        return false;
    }
    SubView::SOURCE.set(ir, *op, &[source]);
    window.set_terms(ir, &new);
    true
}

/// Whether a number in the static layout of a window is too large. MLIR would wrap it.
fn overflows(base: &Strides, offsets: &[i64], steps: &[i64]) -> bool {
    let magnitude = |number: i64| {
        if number == DYNAMIC {
            Some(0)
        } else {
            number.checked_abs()
        }
    };
    let add = |total: i64, (&number, &stride): (&i64, &i64)| {
        total.checked_add(magnitude(number)?.checked_mul(magnitude(stride)?)?)
    };
    let mut products = offsets.iter().chain(steps).zip(base.strides.iter().cycle());
    magnitude(base.offset)
        .and_then(|start| products.try_fold(start, add))
        .is_none()
}

/// Whether a kept dimension of size 1 has the stride of a later one that is dropped. The type would
/// then say that the earlier of the two is dropped.
fn hides_kept_dimension(sizes: &[Term], full: &Strides, kept: &[usize]) -> bool {
    let mut kept_units = Vec::new();
    for (dimension, (&size, stride)) in sizes.iter().zip(&full.strides).enumerate() {
        if !kept.contains(&dimension) {
            if kept_units.contains(&stride) {
                return true;
            }
        } else if static_entry(size) == 1 {
            kept_units.push(stride);
        }
    }
    false
}

/// Reinterprets the source of a view that starts where that source does. Only the buffer counts.
pub(super) fn skip_earlier_view(ir: &mut Ir, op: ReinterpretCast) -> bool {
    let Some(view) = op.source(ir).defining_op(ir) else {
        return false;
    };
    let has_no_offsets = |subview: SubView| {
        let [offsets, ..] = SubView::WINDOW;
        offsets
            .constants(ir, *subview)
            .iter()
            .all(|&offset| offset == 0)
    };
    let is_skipped = view.is::<Cast>(ir)
        || view.is::<ReinterpretCast>(ir)
        || view.is::<ExtractStridedMetadata>(ir)
        || view.cast(ir).is_some_and(has_no_offsets);
    if is_skipped {
        ReinterpretCast::SOURCE.set(ir, *op, &[view.operand(ir, 0)]);
    }
    is_skipped
}

/// Removes a reinterpretation that gives its source the offset, sizes and strides that it has.
pub(super) fn erase_idle_reinterpretation(ir: &mut Ir, op: ReinterpretCast) -> bool {
    let source = op.source(ir);
    let Some(stated) = static_parts(ir, source) else {
        return false;
    };
    let terms = Window::new(*op, ReinterpretCast::WINDOW).terms(ir);
    let given = [terms.offsets, terms.sizes, terms.strides].concat();
    let is_kept = |(position, (&term, &number)): (usize, (&Term, &i64))| {
        if number != DYNAMIC {
            return is_same_index(ir, term, Term::index(number));
        }
        term.as_value().is_some_and(|value| {
            let query = value.defined_by::<ExtractStridedMetadata>(ir);
            // The first result is the buffer.
            query.is_some_and(|query| query.source(ir) == source)
                && value.position(ir) == position + 1
        })
    };
    let is_idle = given.len() == stated.len() && given.iter().zip(&stated).enumerate().all(is_kept);
    is_idle && replace_with_cast(ir, *op, source)
}

/// Makes the constants of the window static.
pub(super) fn refine_reinterpretation(ir: &mut Ir, op: ReinterpretCast) -> bool {
    let window = Window::new(*op, ReinterpretCast::WINDOW);
    let old = window.terms(ir);
    let new = old.with_constants(ir);
    if new == old {
        return false;
    }
    let layout = Strides {
        offset: static_entry(new.offsets[0]),
        strides: static_entries(&new.strides),
    };
    if !restate_result(ir, *op, &static_entries(&new.sizes), &layout) {
        return false;
    }
    window.set_terms(ir, &new);
    true
}
