//! The `vector` dialect: arithmetic on many lanes at once, and transfers to and from memory.

use hir_core::prelude::*;

/// Adds the dialect to a context.
pub fn register(_registry: &mut Registry) {}
