//! Queries about the types and shapes of memrefs.

use hir_core::prelude::*;
use hir_core::types::{DYNAMIC, MemRefType};

/// Returns the type of a value that its op's schema requires to be a memref.
pub(crate) fn memref_type(ir: &Ir, value: Value) -> MemRefType<'static> {
    value
        .ty(ir)
        .as_memref()
        .expect("this value is declared to be a memref")
}

/// Returns the shape of a value. An unranked value has an empty shape.
pub(crate) fn shape(ir: &Ir, value: Value) -> &'static [i64] {
    value.ty(ir).shape().unwrap_or_default()
}

pub(crate) fn dynamic_count(numbers: &[i64]) -> usize {
    numbers.iter().filter(|&&number| number == DYNAMIC).count()
}

/// Returns the product of `sizes`, wrapping on overflow.
pub(crate) fn wrapping_product(sizes: &[i64]) -> i64 {
    sizes
        .iter()
        .fold(1, |product, &size| product.wrapping_mul(size))
}

/// Whether two sizes, strides or offsets may be equal at run time.
pub(crate) fn may_agree(first: i64, second: i64) -> bool {
    first == second || first == DYNAMIC || second == DYNAMIC
}

/// Whether two lists of sizes may be equal at run time.
pub(crate) fn sizes_may_agree(first: &[i64], second: &[i64]) -> bool {
    first.len() == second.len()
        && first
            .iter()
            .zip(second)
            .all(|(&first, &second)| may_agree(first, second))
}

/// Whether two memrefs may have the same shape at run time. An unranked one may have any shape.
pub(crate) fn shapes_may_agree(first: MemRefType<'_>, second: MemRefType<'_>) -> bool {
    match (first.shape, second.shape) {
        (Some(first), Some(second)) => sizes_may_agree(first, second),
        _ => true,
    }
}

/// Whether every number that is static in `declared` equals its counterpart in `actual`.
pub(crate) fn satisfies(actual: &[i64], declared: &[i64]) -> bool {
    let mut pairs = actual.iter().zip(declared);
    pairs.all(|(&actual, &declared)| declared == DYNAMIC || actual == declared)
}
