//! The `memref` dialect: buffers, views of them, loads and stores.

mod access;
mod allocation;
mod atomic;
mod cast;
mod execute;
mod fold;
mod global;
mod interfaces;
mod metadata;
mod reshape;
mod transfer;
mod view;

pub use access::{CopyOp, Load, Store};
pub use allocation::{Alloc, Alloca, AllocaScope, AllocaScopeReturn, Dealloc, Realloc};
pub use atomic::{AtomicRmw, AtomicYield, GenericAtomicRmw};
pub use cast::{AssumeAlignment, Cast, DistinctObjects, MemorySpaceCast};
pub use execute::reduce;
pub use fold::see_through_casts;
pub use global::{GetGlobal, Global};
use hir_core::prelude::*;
use hir_core::type_constraints;
use hir_core::types::{DYNAMIC, MemRefType};
pub use metadata::{Dim, ExtractAlignedPointerAsIndex, ExtractStridedMetadata, Rank};
pub use reshape::{CollapseShape, ExpandShape, Reshape};
pub use transfer::{DmaStart, DmaWait, Prefetch, PrefetchHint};
pub use view::{Permutation, ReinterpretCast, SubView, Transpose, View};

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
    fold::register(registry);
}

type_constraints! {
    pub StridedMemRef = "a ranked memref with a strided layout",
        |ty| ty.as_memref().is_some_and(|memref| memref.strides().is_some() || memref.layout.is_some_and(Attr::is_opaque));
}

/// Gives each op's only result a fixed name.
macro_rules! result_names {
    ($($op:ident $name:literal),*) => {$(
        impl NameResults for $op {
            fn name_results(self, ir: &Ir, name: &mut ResultNamer<'_>) {
                name(self.result(ir, 0), format_args!($name));
            }
        }
    )*};
}

result_names! {
    Alloc "alloc", Alloca "alloca", Cast "cast", MemorySpaceCast "memspacecast", AssumeAlignment "assume_align",
    Dim "dim", ExtractAlignedPointerAsIndex "intptr", CollapseShape "collapse_shape", ExpandShape "expand_shape",
    Reshape "reshape", ReinterpretCast "reinterpret_cast", SubView "subview", Transpose "transpose", View "view"
}

/// The type of a value that its op's schema requires to be a memref.
fn memref_type(ir: &Ir, value: Value) -> MemRefType<'static> {
    value
        .ty(ir)
        .as_memref()
        .expect("this value is declared to be a memref")
}

/// The shape of a value, which is empty if it has no rank.
fn shape(ir: &Ir, value: Value) -> &'static [i64] {
    value.ty(ir).shape().unwrap_or_default()
}

fn dynamic_count(numbers: &[i64]) -> usize {
    numbers.iter().filter(|&&number| number == DYNAMIC).count()
}

/// Whether two sizes, strides or offsets may be the same at run time.
fn may_agree(first: i64, second: i64) -> bool {
    first == second || first == DYNAMIC || second == DYNAMIC
}

fn shapes_may_agree(first: MemRefType<'_>, second: MemRefType<'_>) -> bool {
    first
        .shape
        .zip(second.shape)
        .is_none_or(|(a, b)| a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| may_agree(a, b)))
}

/// Checks that an op's result has the elements and the memory space of its first operand.
fn verify_same_memory(ir: &Ir, op: Op) -> Result<()> {
    let from = op.operand(ir, 0);
    let to = op.result(ir, 0);
    let source = memref_type(ir, from);
    let result = memref_type(ir, to);
    ensure!(
        ir,
        op,
        source.element == result.element,
        "cannot change the element type, from {} to {}",
        from.ty(ir),
        to.ty(ir)
    );
    ensure!(
        ir,
        op,
        source.space == result.space,
        "cannot change the memory space, from {} to {}",
        from.ty(ir),
        to.ty(ir)
    );
    Ok(())
}

fn verify_indices(ir: &Ir, op: Op, memref: Value, indices: usize) -> Result<()> {
    ensure!(
        ir,
        op,
        shape(ir, memref).len() == indices,
        "needs an index for each dimension of {}, but has {indices}",
        memref.ty(ir)
    );
    Ok(())
}

fn verify_alignment(ir: &Ir, op: Op, alignment: Option<i64>) -> Result<()> {
    ensure!(
        ir,
        op,
        alignment.is_none_or(|bytes| bytes > 0 && bytes.count_ones() == 1),
        "needs its alignment to be a power of two"
    );
    Ok(())
}
