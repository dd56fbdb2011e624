//! Ops whose regions say how a value is computed, and are no part of the control flow around them.
//! Examples are a linalg op and a masked transfer. Such an op moves, and is compared, as a whole.

use hir_core::interfaces::{MemoryEffects, RegionBranch};
use hir_core::traits::ReadsOnlyShape;
use hir_core::{Ir, Op};

/// Whether `op` has no regions, or only such ones.
#[inline]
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

/// Whether `op` reads the elements of a tensor.
///
/// A tensor may live in a buffer that the program has handed over, and then writes or frees. So such
/// an op may be moved earlier, but never to after a write.
pub(crate) fn reads_tensor(ir: &Ir, op: Op) -> bool {
    !op.has::<ReadsOnlyShape>(ir) && op.inputs(ir).any(|input| input.get(ir).ty(ir).is_tensor())
}
