//! What is known of a value from the constant or the mask that defines it.

use hir_core::prelude::*;

pub(crate) fn is_poison(ir: &Ir, value: Value) -> bool {
    value.defined_by::<hir_ub::Poison>(ir).is_some()
}
