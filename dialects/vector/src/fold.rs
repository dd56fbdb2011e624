//! The folds and the canonicalization patterns of the dialect.
//!
//! A pattern edits its op in place where it can, so that the op keeps its attributes. Forwarding a
//! write to a read of the same subset is left to the passes, which do it for all dialects.

mod chain;
mod constants;
mod mask;
mod memory;
mod part;
mod reduce;
mod reshape;
mod scalars;
mod trace;
mod transfer;
mod unit_dims;

use std::ops::Deref;

use hir_core::prelude::*;
use hir_core::rewrite::{Canonicalize, Fold, Folded};

use crate::*;

/// Implements `Fold` and `Canonicalize` for the op of each row, from its lists of folds and of
/// patterns. The first that applies is taken.
macro_rules! rewrites {
    ($($name:ident: [$($fold:path),*] [$($pattern:path),*];)*) => {
        $(rewrites!(@fold $name $($fold),*); rewrites!(@patterns $name $($pattern),*);)*

        pub(crate) fn register(registry: &mut Registry) {
            $(rewrites!(@attach registry, Fold, $name, $($fold),*);)*
            $(rewrites!(@attach registry, Canonicalize, $name, $($pattern),*);)*
        }
    };
    (@fold $name:ident) => {};
    (@fold $name:ident $($fold:path),+) => {
        impl Fold for $name {
            fn fold(self, ir: &Ir, constants: &[Option<Attr>]) -> Option<Folded> {
                None$(.or_else(|| $fold(ir, *self, constants)))+
            }
        }
    };
    (@patterns $name:ident) => {};
    (@patterns $name:ident $($pattern:path),+) => {
        impl Canonicalize for $name {
            fn canonicalize(self, ir: &mut Ir) -> bool {
                $($pattern(ir, self).is_some())||+
            }
        }
    };
    (@attach $registry:ident, $interface:ident, $name:ident,) => {};
    (@attach $registry:ident, $interface:ident, $name:ident, $($rule:path),+) => {
        hir_core::attach!($registry, $interface: $name);
    };
}

rewrites! {
    Broadcast: [constants::unchanged_type, constants::moved] [reshape::broadcast_of_reshape];
    ShapeCast: [constants::unchanged_type, constants::moved]
        [reshape::cast_of_reshape, reshape::cast_of_broadcast, mask::cast_of_mask, trace::of_scalars,
         trace::cast_from_origin];
    BitCast: [constants::unchanged_type, constants::reinterpreted] [reshape::bitcast_of_bitcast];
    Transpose: [constants::moved]
        [reshape::needless_transpose, reshape::transpose_of_reshape, reshape::transpose_of_broadcast,
         mask::transpose_of_mask, trace::of_scalars];
    Shuffle: [constants::moved] [reshape::simple_shuffle, scalars::of_splats];
    Interleave: [constants::moved] [scalars::of_splats];
    Deinterleave: [constants::moved] [reshape::deinterleave_of_interleave];
    ToElements: [constants::moved] [scalars::known_elements, trace::elements_of_broadcast];
    FromElements: [constants::moved] [scalars::repeated_element, trace::elements_of_one_vector];

    Extract: [constants::unchanged_type, constants::moved]
        [part::constant_position, part::extract_of_extract, part::extract_of_broadcast,
         mask::extract_of_mask, chain::shorten_extractions, trace::extract_from_origin,
         part::extract_of_cast, trace::of_scalars];
    Insert: [constants::moved]
        [part::constant_position, part::whole_insertion, scalars::of_splats, scalars::all_inserted];
    ExtractStridedSlice: [constants::unchanged_type, constants::moved]
        [part::slice_of_broadcast, mask::slice_of_mask, chain::shorten_extractions,
         trace::slice_from_origin, trace::of_scalars];
    InsertStridedSlice: [constants::unchanged_type, constants::moved] [scalars::of_splats];
    ScalableExtract: [constants::moved] [];
    ScalableInsert: [constants::moved] [];

    Reduction: [] [reduce::of_one_element];
    MultiReduction: [] [reduce::of_unit_dimensions];

    ConstantMask: [mask::uniform] [];
    CreateMask: [] [mask::constant_bounds];
    Mask: [] [mask::needless_mask];

    TransferRead: [] [transfer::simplify_read, transfer::read_of_write, unit_dims::narrow_read];
    TransferWrite: []
        [transfer::simplify_write, transfer::copy_of_whole_tensor, unit_dims::narrow_write];
    Load: [] [memory::bypass_cast];
    Store: [] [memory::bypass_cast];
    MaskedLoad: [] [memory::uniform_load, memory::bypass_cast];
    MaskedStore: [] [memory::uniform_store, memory::bypass_cast];
    ExpandLoad: [] [memory::uniform_load];
    CompressStore: [] [memory::uniform_store];
    Gather: [] [memory::empty_gather, memory::adjacent_gather];
    Scatter: [] [memory::empty_scatter, memory::adjacent_scatter];
}

/// `Some` if a pattern has changed the IR, so that a pattern can give up with `?`.
type Rewritten = Option<()>;

/// Gives up on a pattern unless `condition` holds.
fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

/// Returns the op that defines `value`, if its operands can be used wherever `value` can. In a graph
/// region or an unreachable block they may not, or may form a cycle. An op with very many operands or
/// results is not returned, since each of its users would go through them all.
fn definer(ir: &Ir, value: Value) -> Option<Op> {
    let op = value.defining_op(ir)?;
    let value_count = op.operands(ir).len().max(op.results(ir).len());
    require(value_count as u64 <= constants::MOST_LANES)?;
    require(!op.parent_region(ir)?.is_graph(ir))?;
    let is_late = |operand: Value| operand.comes_too_late_for(ir, op);
    require(!op.operands(ir).any(is_late))?;
    Some(op)
}

/// Returns the [`definer`] of `value`, if that is a `T`.
fn producer<T: OpKind>(ir: &Ir, value: Value) -> Option<T> {
    value.defined_by::<T>(ir)?;
    definer(ir, value)?.cast(ir)
}

/// Replaces the only result of `op` with a value that exists already.
fn replace(ir: &mut Ir, op: Op, value: Value) -> Rewritten {
    replace_all(ir, op, &[value])
}

/// Replaces the results of `op` with `values`, unless one of them is defined too late for that.
fn replace_all(ir: &mut Ir, op: Op, values: &[Value]) -> Rewritten {
    require(!values.iter().any(|value| value.comes_too_late_for(ir, op)))?;
    op.replace_with(ir, values);
    Some(())
}

/// Replaces `op` with the op that `build` makes, which gets the attributes of `op`.
fn rebuild<T: Deref<Target = Op>>(
    ir: &mut Ir,
    op: Op,
    build: impl FnOnce(&mut Builder<'_>) -> T,
) -> Rewritten {
    let new = *build(&mut Builder::before(ir, op));
    op.replace_with_op(ir, new);
    Some(())
}

/// Replaces the only result of `op` with a broadcast of `source`, or with `source` if it has that type.
fn replace_with_broadcast(ir: &mut Ir, op: Op, source: Value) -> Rewritten {
    let ty = op.result(ir, 0).ty(ir);
    if source.ty(ir) == ty {
        return replace(ir, op, source);
    }
    require(crate::reshape::is_broadcastable(source.ty(ir), ty))?;
    rebuild(ir, op, |builder| Broadcast::build(builder, source, ty))
}
