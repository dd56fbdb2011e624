//! The patterns of `--canonicalize`.
//!
//! Most of them make types more static. An op whose result gains static sizes is followed by a cast
//! back to the old type, and the cast's users then absorb it in their turn:
//!
//! ```text
//! %s = extract_slice %t[%i] [%c4] [1] to <?>        %s = extract_slice %t[%i] [4] [1] to <4>
//! %r = insert_slice %s into %u[%i] [%c4] [1]   =>   %r = insert_slice %s into %u[%i] [4] [1]
//! ```
//!
//! A pattern declines if the static form would not verify, as one that is out of bounds would not.

mod cast;
mod compose;
mod create;
mod element;
mod loops;
mod pad;
mod reshape;
mod slice;

use hir_core::Use;
use hir_core::prelude::*;
use hir_core::types::DYNAMIC;

pub use self::create::make_sizes_static;
use crate::*;

hir_core::canonicalize_with! {
    Cast: cast::merge_casts, cast::refine_producer, loops::refine_carried;
    Bitcast: cast::merge_bitcasts;
    Dim: element::trace_size, element::read_listed_size;
    Rank: element::bypass_cast;
    Empty: create::refine_empty;
    Splat: create::refine_splat;
    Generate: create::refine_generate;
    Concat: create::refine_concat;
    Extract: element::bypass_cast, element::inline_generator, element::extract_before_index_cast;
    Insert: element::absorb_cast;
    ExtractSlice: slice::refine_extraction;
    InsertSlice: slice::refine_insertion, slice::skip_overwritten;
    ParallelInsertSlice: slice::refine_parallel_insertion;
    Pad: pad::erase_empty_padding, pad::refine, pad::merge;
    CollapseShape: reshape::rebuild_source, compose::merge_reshapes, reshape::refine_collapse;
    ExpandShape: reshape::rebuild_source, compose::merge_reshapes, reshape::refine_expansion;
    Reshape: compose::skip_earlier_reshape;
}

/// Gives `value` the type `ty`. The users that `takes_old_type` picks get a cast back to the old
/// type, which is built at `position`.
fn retype(
    ir: &mut Ir,
    value: Value,
    ty: Type,
    position: Position,
    takes_old_type: impl Fn(&Ir, Use) -> bool,
) {
    let old = value.ty(ir);
    if old == ty {
        return;
    }
    value.set_type(ir, ty);
    let location = value.location(ir);
    let cast = Cast::build(&mut Builder::new(ir, position, location), value, old);
    value.replace_uses_if(ir, cast.output(ir), |ir, used| {
        used.op != *cast && takes_old_type(ir, used)
    });
}

/// Gives the tensor `result` of an op the type `ty`, and casts it back for its users.
///
/// # Panics
///
/// If `result` is a block argument.
pub fn retype_result(ir: &mut Ir, result: Value, ty: Type) {
    let op = result.defining_op(ir).expect("the value is no result");
    retype(ir, result, ty, Position::after(ir, op), |_, _| true);
}

/// Gives the only result of `op` the shape `sizes`, and casts it back for its users.
fn reshape_result(ir: &mut Ir, op: Op, sizes: &[i64]) {
    let result = op.result(ir, 0);
    retype_result(ir, result, with_shape(result.ty(ir), sizes));
}

/// Replaces the only result of `op` with `tensor`, which is cast to the result's type.
fn replace_with_cast(ir: &mut Ir, op: Op, tensor: Value) {
    let ty = op.result(ir, 0).ty(ir);
    let replacement = cast_to(&mut Builder::before(ir, op), tensor, ty);
    op.replace_with(ir, &[replacement]);
}

/// Returns the source of `tensor` if that is a cast which only forgets sizes, or else `tensor`.
fn most_static(ir: &Ir, tensor: Value) -> Value {
    source_of_forgetful_cast(ir, tensor).unwrap_or(tensor)
}

/// Whether a type can have `numbers` as its shape.
fn are_sizes(numbers: &[i64]) -> bool {
    numbers.iter().all(|&size| size >= 0 || size == DYNAMIC)
}

/// Returns the shape that is static wherever one of two shapes is. Where both are, `first` counts.
fn joined(first: &[i64], second: &[i64]) -> Vec<i64> {
    let pick = |(&first, &second): (&i64, &i64)| if first == DYNAMIC { second } else { first };
    first.iter().zip(second).map(pick).collect()
}

/// Makes each of `terms` that stands for a dynamic size of `declared` a constant, if `known` has
/// that size.
fn learn_dynamic_sizes(terms: &mut [Term], declared: &[i64], known: &[i64]) {
    let dynamic = terms.iter_mut().filter(|term| term.as_value().is_some());
    let known = declared
        .iter()
        .zip(known)
        .filter(|(declared, _)| **declared == DYNAMIC);
    for (term, (_, &size)) in dynamic.zip(known) {
        if size != DYNAMIC {
            *term = Term::index(size);
        }
    }
}
