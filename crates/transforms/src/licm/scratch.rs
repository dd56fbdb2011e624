//! Shares one scratch buffer among all iterations, where each allocates and frees its own.
//!
//! ```text
//! for { b = alloc; use b; free b }   =>   if runs { b = alloc; for { use b }; free b }
//! ```
//!
//! The contents of a new buffer are unspecified, so they may as well be the previous iteration's.

use hir_analysis::{MemoryReference, has_only_effect};
use hir_core::interfaces::EffectKind;
use hir_core::traits::StackAllocation;
use hir_core::{Ir, Op};

use super::{Footprint, Motion, Refusal};

/// The most elements in a buffer that is allocated speculatively.
const MOST_SPECULATED_ELEMENTS: u64 = 1 << 16;

/// Whether `op` allocates a buffer of a static size that is small enough to speculate.
pub(super) fn is_small_static_allocation(ir: &Ir, op: Op) -> bool {
    op.operands(ir).is_empty()
        && op
            .result(ir, 0)
            .ty(ir)
            .element_count()
            .is_some_and(|count| count <= MOST_SPECULATED_ELEMENTS)
}

impl Motion<'_, '_, '_> {
    /// Checks that the iterations can share whatever `op` allocates, if it is hoisted. `footprint`
    /// lists the memory references of `op`. Returns the op that frees a scratch buffer, which must
    /// then move to after the loop, or `None` if `op` can move alone.
    pub(super) fn check_allocations(
        &mut self,
        ir: &Ir,
        op: Op,
        footprint: &Footprint,
    ) -> Result<Option<Op>, Refusal> {
        if !footprint.may_allocate() || self.keeps_allocations_private(ir, op, footprint) {
            return Ok(None);
        }
        match self.find_scratch_dealloc(ir, op) {
            Some(free) => Ok(Some(free)),
            None => Err(Refusal::NeedsOwnBuffer),
        }
    }

    /// Whether `op` returns only numbers, and lets no buffer that it allocates escape.
    fn keeps_allocations_private(&mut self, ir: &Ir, op: Op, footprint: &Footprint) -> bool {
        let is_private = |allocation: &MemoryReference| {
            let buffer = allocation.place.memref(ir);
            buffer.is_some_and(|buffer| !self.aliases.escapes(ir, buffer))
        };
        op.results(ir).types(ir).all(|ty| ty.is_number())
            && footprint.is_precise()
            && footprint
                .references()
                .iter()
                .filter(|reference| reference.kind == EffectKind::Allocate)
                .all(is_private)
    }

    /// If `op` allocates a heap buffer that the iterations can share, returns the op in the same
    /// block that frees the buffer.
    fn find_scratch_dealloc(&mut self, ir: &Ir, op: Op) -> Option<Op> {
        let buffer = op.results(ir).next()?;
        let is_shareable = has_only_effect(ir, op, EffectKind::Allocate, buffer)
            && !op.has::<StackAllocation>(ir)
            && !self.shape.is_parallel
            && self.looping.early_exit(ir).is_none()
            && !self.aliases.escapes(ir, buffer);
        if !is_shareable {
            return None;
        }

        // An op with further operands could not move out of the loop with the buffer alone.
        buffer.users(ir).find(|&user| {
            has_only_effect(ir, user, EffectKind::Free, buffer)
                && user.block(ir) == op.block(ir)
                && user.operands(ir).len() == 1
        })
    }
}
