//! The `linalg` dialect: whole loop nests over tensors or buffers, each as one op.

use hir_core::prelude::*;

/// Adds the dialect to a context.
pub fn register(_registry: &mut Registry) {}
