//! A buffer that each iteration allocates and frees can be one buffer for all of them.
//!
//! ```text
//! for { b = alloc; use b; free b }   =>   if runs { b = alloc; for { use b }; free b }
//! ```
//!
//! A new buffer holds anything, so it may as well hold what the iteration before left there.

use hir_core::interfaces::{Effect, EffectKind};
use hir_core::traits::StackAllocation;
use hir_core::{Ir, Op};

use super::{Footprint, Motion, Refusal};

/// The most elements that are allocated where the program might not have allocated any.
const MOST_SPARE_ELEMENTS: u64 = 1 << 16;

/// Whether `op`, which allocates a scratch buffer, does no harm where that is never used.
pub(super) fn is_small(ir: &Ir, op: Op) -> bool {
    op.operands(ir).is_empty()
        && op
            .result(ir, 0)
            .ty(ir)
            .element_count()
            .is_some_and(|count| count <= MOST_SPARE_ELEMENTS)
}

impl Motion<'_, '_, '_> {
    /// Whether one run of `op` can allocate for all iterations. If it is a scratch buffer, this gives the op that frees it.
    pub(super) fn check_allocations(
        &mut self,
        ir: &Ir,
        op: Op,
        footprint: &Footprint,
    ) -> Result<Option<Op>, Refusal> {
        let allocates = footprint.covering().is_none_or(|references| {
            references
                .iter()
                .any(|reference| reference.kind == EffectKind::Allocate)
        });
        if !allocates
            || op.results(ir).types(ir).all(|ty| ty.is_number())
                && footprint
                    .references()
                    .iter()
                    .all(|reference| self.keeps_to_itself(ir, reference))
        {
            return Ok(None);
        }
        let buffer = op.results(ir).next().ok_or(Refusal::NeedsOwnBuffer)?;
        let only = |op: Op, kind| {
            op.own_effects(ir).is_some_and(|effects| {
                effects[..]
                    == [Effect {
                        kind,
                        target: Some(buffer),
                    }]
            })
        };
        let is_scratch = only(op, EffectKind::Allocate)
            && !op.has::<StackAllocation>(ir)
            && !self.shape.is_parallel
            && self.looping.early_exit(ir).is_none()
            && !self.aliases.escapes(ir, buffer);
        let free = buffer.users(ir).find(|&user| {
            only(user, EffectKind::Free)
                && user.block(ir) == op.block(ir)
                && user.operands(ir).len() == 1
        });
        free.filter(|_| is_scratch)
            .map(Some)
            .ok_or(Refusal::NeedsOwnBuffer)
    }

    fn keeps_to_itself(&mut self, ir: &Ir, reference: &hir_analysis::MemoryReference) -> bool {
        reference.kind != EffectKind::Allocate
            || reference
                .place
                .memref(ir)
                .is_some_and(|buffer| !self.aliases.escapes(ir, buffer))
    }
}
