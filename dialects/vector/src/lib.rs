//! The `vector` dialect: arithmetic on many lanes at once, and transfers to and from memory.

mod access;
mod attributes;
mod bits;
mod constant;
mod elements;
mod execute;
mod fold;
mod mask;
mod movement;
mod part;
mod print;
mod product;
mod reduce;
mod reshape;
mod shape;
mod subset;
mod syntax;
mod transfer;
mod verify;

pub use access::{
    CompressStore, ExpandLoad, Gather, Load, MaskedLoad, MaskedStore, Scatter, Store, TypeCast,
};
pub use attributes::{
    Booleans, CombiningKind, Integers, IteratorType, IteratorTypes, Maps, Punctuation,
};
pub use elements::{FromElements, Step, ToElements, VScale};
use hir_core::prelude::*;
pub use mask::{ConstantMask, CreateMask, Mask, Yield};
pub use part::{
    Extract, ExtractStridedSlice, Insert, InsertStridedSlice, ScalableExtract, ScalableInsert,
};
pub use print::Print;
pub use product::{Contract, Fma, OuterProduct};
pub use reduce::{MultiReduction, Reduction, Scan};
pub use reshape::{BitCast, Broadcast, Deinterleave, Interleave, ShapeCast, Shuffle, Transpose};
pub use transfer::{TransferRead, TransferWrite};

/// The index that stands for poison in a position or in the mask of a shuffle.
pub const POISON_INDEX: i64 = -1;

/// Adds the dialect to a context. Its folds and builders make ops of `arith`, `memref`, `tensor` and
/// `ub`, which must be registered too.
pub fn register(registry: &mut Registry) {
    registry.allow_unknown_ops("vector");
    register_ops!(registry, Broadcast, ShapeCast, BitCast, Transpose, Shuffle);
    register_ops!(registry, Interleave, Deinterleave);
    register_ops!(registry, ToElements, FromElements, Step, VScale, Print);
    register_ops!(registry, Extract, ExtractStridedSlice, ScalableExtract);
    register_ops!(registry, Insert, InsertStridedSlice, ScalableInsert);
    register_ops!(registry, Reduction, MultiReduction, Scan);
    register_ops!(registry, Fma, OuterProduct, Contract);
    register_ops!(registry, TransferRead, Load, MaskedLoad, ExpandLoad, Gather);
    register_ops!(registry, TransferWrite, Store, MaskedStore, CompressStore);
    register_ops!(registry, Scatter, TypeCast);
    register_ops!(registry, ConstantMask, CreateMask, Mask, Yield);
    registry.add_attribute(CombiningKind::DEFINITION);
    registry.add_attribute(IteratorType::DEFINITION);
    registry.add_attribute(Punctuation::DEFINITION);
    subset::register(registry);
    execute::register(registry);
    fold::register(registry);
}
