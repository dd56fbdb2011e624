//! Loop transformations and cleanups. They work through interfaces, and know no dialect.

/// Makes the passes available to pipelines and as flags.
pub fn register(_registry: &mut hir_core::Registry) {}
