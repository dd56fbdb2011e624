//! Ops whose regions say how a value is computed, and are no part of the control flow around them.
//! Examples are a linalg op and a masked transfer. Such an op moves, and is compared, as a whole.

use hir_core::interfaces::{MemoryEffects, RegionBranch};
use hir_core::{Ir, Op};

/// Whether `op` has no regions, or only such ones.
pub(crate) fn is_indivisible(ir: &Ir, op: Op) -> bool {
    !op.has_regions(ir) || op.interface::<RegionBranch>(ir).is_none()
}

/// Whether `op` has such regions, has no effects and is sure to end. An op without regions
/// counts too if its effects depend on its operands, as those of a softmax do.
pub(crate) fn is_pure_indivisible(ir: &Ir, op: Op) -> bool {
    let is_pure = |inner: Op| {
        inner
            .own_effects(ir)
            .is_some_and(|effects| effects.is_empty())
            && !inner.may_not_end(ir)
    };
    (op.has_regions(ir) || op.interface::<MemoryEffects>(ir).is_some())
        && is_indivisible(ir, op)
        && !op.results(ir).is_empty()
        && op.walk(ir).all(is_pure)
}
