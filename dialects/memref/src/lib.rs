//! The `memref` dialect: buffers, views of them, loads and stores.

mod access;
mod allocation;
mod atomic;
mod canonicalize;
mod cast;
mod execute;
mod extent;
mod fold;
mod global;
mod interfaces;
mod metadata;
mod passes;
mod reshape;
mod shape;
mod transfer;
mod verify;
mod view;
mod window;

pub use access::{CopyOp, Load, Store};
pub use allocation::{Alloc, Alloca, AllocaScope, AllocaScopeReturn, Dealloc, Realloc};
pub use atomic::{AtomicRmw, AtomicYield, GenericAtomicRmw};
pub use canonicalize::bypass_operand_cast;
pub use cast::{AssumeAlignment, Cast, DistinctObjects, MemorySpaceCast};
pub use execute::reduce;
pub use global::{GetGlobal, Global};
use hir_core::prelude::*;
use hir_core::type_constraints;
pub use metadata::{Dim, ExtractAlignedPointerAsIndex, ExtractStridedMetadata, Rank};
pub use passes::{PromoteBuffersToStack, Sroa};
pub use reshape::{CollapseShape, ExpandShape, Reshape};
pub use transfer::{DmaStart, DmaWait, Prefetch, PrefetchHint};
pub use verify::verify_alignment;
pub use view::{Permutation, Transpose, View};
pub use window::{ReinterpretCast, SubView};

/// Adds the dialect to a context.
pub fn register(registry: &mut Registry) {
    register_ops!(
        registry,
        Load,
        Store,
        CopyOp,
        Alloc,
        Alloca,
        Realloc,
        Dealloc,
        AllocaScope,
        AllocaScopeReturn
    );
    register_ops!(
        registry,
        AtomicRmw,
        GenericAtomicRmw,
        AtomicYield,
        Global,
        GetGlobal,
        DmaStart,
        DmaWait,
        Prefetch
    );
    register_ops!(
        registry,
        Cast,
        MemorySpaceCast,
        AssumeAlignment,
        DistinctObjects
    );
    register_ops!(
        registry,
        Dim,
        Rank,
        ExtractStridedMetadata,
        ExtractAlignedPointerAsIndex
    );
    register_ops!(
        registry,
        CollapseShape,
        ExpandShape,
        Reshape,
        ReinterpretCast,
        SubView,
        Transpose,
        View
    );
    interfaces::register(registry);
    execute::register(registry);
    passes::register(registry);
}

type_constraints! {
    pub StridedMemRef = "a ranked memref with a strided layout",
        |ty| ty.as_memref().is_some_and(|memref| {
            memref.strides().is_some() || memref.layout.is_some_and(Attr::is_opaque)
        });
}

hir_core::result_names! {
    Alloc "alloc",
    Alloca "alloca",
    Cast "cast",
    MemorySpaceCast "memspacecast",
    AssumeAlignment "assume_align",
    Dim "dim",
    ExtractAlignedPointerAsIndex "intptr",
    CollapseShape "collapse_shape",
    ExpandShape "expand_shape",
    Reshape "reshape",
    ReinterpretCast "reinterpret_cast",
    SubView "subview",
    Transpose "transpose",
    View "view"
}
