//! The `bufferization` dialect: the ops that stand between tensors and buffers.

use hir_core::prelude::*;

/// Adds the dialect to a context.
pub fn register(_registry: &mut Registry) {}
