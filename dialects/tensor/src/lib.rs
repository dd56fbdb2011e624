//! The `tensor` dialect: values of many elements, their slices and their shapes.
//!
//! An op is undefined if it reaches out of bounds, or if a size contradicts a type. MLIR calls such
//! ops pure all the same. Here they are speculated only where they are sure to be defined.

mod canonicalize;
mod cast;
mod concat;
mod create;
mod defined;
mod element;
mod execute;
mod fold;
mod gather;
mod pad;
mod reshape;
mod shape;
mod sizes;
mod slice;

use hir_core::prelude::*;

pub use canonicalize::{make_sizes_static, retype_result};
pub use cast::{Bitcast, Cast, cast_to, only_forgets, source_of_forgetful_cast};
pub use concat::Concat;
pub use create::{Empty, FromElements, Generate, Splat, Yield};
pub use element::{Extract, Insert};
pub use gather::{Gather, Scatter};
pub use pad::Pad;
pub use reshape::{CollapseShape, ExpandShape, Reshape};
pub use shape::{Dim, Rank, with_shape};
pub use slice::{ExtractSlice, InsertSlice, ParallelInsertSlice};

/// Adds the dialect to a context.
pub fn register(registry: &mut Registry) {
    hir_arith::register(registry);
    registry.allow_unknown_ops("tensor");
    register_ops!(registry, Empty, Splat, FromElements, Generate, Yield, Pad);
    register_ops!(registry, Extract, Insert, Gather, Scatter, Concat);
    register_ops!(registry, ExtractSlice, InsertSlice, ParallelInsertSlice);
    register_ops!(registry, Cast, Bitcast, Dim, Rank);
    register_ops!(registry, CollapseShape, ExpandShape, Reshape);
    let is_dense = |ty| RankedTensor::allows(ty) && shape::encoding(ty).is_none();
    let build = create::placeholder;
    registry.provide_for(
        "tensor",
        is_dense,
        hir_core::builders::PlaceholderOps { build },
    );
    execute::register(registry);
}

hir_core::result_names! {
    Cast "cast",
    CollapseShape "collapsed",
    Concat "concat",
    Dim "dim",
    ExpandShape "expanded",
    Extract "extracted",
    ExtractSlice "extracted_slice",
    FromElements "from_elements",
    Gather "gather",
    Generate "generated",
    Insert "inserted",
    InsertSlice "inserted_slice",
    Pad "padded",
    Rank "rank",
    Reshape "reshape",
    Scatter "scatter",
    Splat "splat"
}
