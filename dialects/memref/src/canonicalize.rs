//! The patterns of `--canonicalize`.
//!
//! Most of them make types more static. An op whose result gains static sizes is followed by a cast
//! back to the old type, and the cast's users then absorb it in their turn:
//!
//! ```text
//! %m = alloc(%c4) : memref<?xf32>        %m = alloc() : memref<4xf32>
//! load %m[%i] : memref<?xf32>       =>   load %m[%i] : memref<4xf32>
//! ```
//!
//! A pattern declines if the static form would not verify, as one that is out of bounds would not.

mod allocation;
mod cast;
mod metadata;
mod reshape;
mod window;

pub use cast::bypass_operand_cast;
use hir_core::prelude::*;

use crate::interfaces::only_forgets;
use crate::*;

hir_core::canonicalize_with! {
    Load, Dealloc, Prefetch, AtomicRmw, GenericAtomicRmw, DmaStart, DmaWait: cast::bypass_any;
    Store: cast::bypass_for_store;
    CopyOp: cast::erase_idle_copy, cast::bypass_for_copy;
    Cast: cast::merge_casts;
    MemorySpaceCast: cast::merge_space_casts;
    Alloc, Alloca: allocation::make_sizes_static;
    View: allocation::make_view_static, allocation::absorb_cast_of_bytes;
    Realloc: allocation::skip_unused_growth;
    AllocaScope: allocation::inline_scope;
    Dim: cast::bypass_any, metadata::read_listed_size;
    ExtractStridedMetadata: metadata::use_static_parts, metadata::bypass_cast;
    SubView: window::erase_whole_subview, window::refine_subview;
    ReinterpretCast: window::skip_earlier_view, window::erase_idle_reinterpretation,
        window::refine_reinterpretation;
    Transpose: reshape::merge_transposes;
    CollapseShape: reshape::merge_reshapes, reshape::refine_collapse;
    ExpandShape: reshape::merge_reshapes, reshape::refine_expansion;
}

/// Returns `memref` as a value of type `ty`, through a cast if it has another.
fn cast_to(builder: &mut Builder<'_>, memref: Value, ty: Type) -> Value {
    if memref.ty(builder) == ty {
        return memref;
    }
    Cast::build(builder, memref, ty).output(builder)
}

/// Replaces the only result of `op` with `memref`, if that can be cast to the result's type.
fn replace_with_cast(ir: &mut Ir, op: Op, memref: Value) -> bool {
    let ty = op.result(ir, 0).ty(ir);
    if !Cast::is_possible(memref.ty(ir), ty) {
        return false;
    }
    let replacement = cast_to(&mut Builder::before(ir, op), memref, ty);
    op.replace_with(ir, &[replacement]);
    true
}

/// Gives the only result of `op` the type `ty`, and casts it back for its users. Returns `false`,
/// and changes nothing, if there is no such cast or the type is too large.
fn retype_result(ir: &mut Ir, op: Op, ty: Type) -> bool {
    let result = op.result(ir, 0);
    let old = result.ty(ir);
    if old == ty {
        return true;
    }
    if !Cast::is_possible(ty, old) || is_too_large(ty) {
        return false;
    }
    result.set_type(ir, ty);
    let cast = Cast::build(&mut Builder::after(ir, op), result, old);
    result.replace_uses_if(ir, cast.output(ir), |_, used| used.op != *cast);
    true
}

/// Whether the strides that follow from the static sizes of `ty` may overflow. MLIR would wrap them.
fn is_too_large(ty: Type) -> bool {
    let mut sizes = ty.shape().unwrap_or_default().iter();
    let count = sizes.try_fold(1i64, |count, &size| count.checked_mul(size.max(1)));
    count.is_none()
}

/// Returns the source of `memref` if that is a cast which only forgets, or else `memref`.
fn most_static(ir: &Ir, memref: Value) -> Value {
    match memref.defined_by::<Cast>(ir) {
        Some(cast) if only_forgets(ir, cast) && cast.source(ir).ty(ir).rank().is_some() => {
            cast.source(ir)
        }
        _ => memref,
    }
}
