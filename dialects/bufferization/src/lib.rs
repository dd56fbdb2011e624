//! The `bufferization` dialect: the ops that stand between tensors and buffers.
//!
//! These ops say where a tensor will live once it has a buffer. So none of them is pure, even where
//! its result is only a function of its operands.

mod allocation;
mod boundary;
mod canonicalize;
mod execute;

pub use allocation::{AllocTensor, CloneOp, Dealloc, DeallocTensor};
pub use boundary::{MaterializeInDestination, ToBuffer, ToTensor};
use hir_core::prelude::*;

/// Adds the dialect to a context.
pub fn register(registry: &mut Registry) {
    hir_memref::register(registry);
    hir_tensor::register(registry);
    registry.allow_unknown_ops("bufferization");
    register_ops!(registry, AllocTensor, DeallocTensor, CloneOp, Dealloc);
    register_ops!(registry, ToTensor, ToBuffer, MaterializeInDestination);
    execute::register(registry);
}

/// Returns an effect on memory that no operand or result names.
fn on_any_memory(kind: EffectKind) -> Effect {
    Effect { kind, target: None }
}
