//! The `tensor` dialect: values of many elements, their slices and their shapes.

use hir_core::prelude::*;

/// Adds the dialect to a context.
pub fn register(_registry: &mut Registry) {}
