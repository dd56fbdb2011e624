//! Queries about the types and shapes of memrefs.

use hir_core::prelude::*;
use hir_core::shape::sizes_may_agree;
use hir_core::types::MemRefType;

/// Returns the type of a value that its op's schema requires to be a memref.
pub(crate) fn memref_type(ir: &Ir, value: Value) -> MemRefType<'static> {
    value
        .ty(ir)
        .as_memref()
        .expect("this value is declared to be a memref")
}

/// Whether two memrefs may have the same shape at run time. An unranked one may have any shape.
pub(crate) fn shapes_may_agree(first: MemRefType<'_>, second: MemRefType<'_>) -> bool {
    match (first.shape, second.shape) {
        (Some(first), Some(second)) => sizes_may_agree(first, second),
        _ => true,
    }
}
