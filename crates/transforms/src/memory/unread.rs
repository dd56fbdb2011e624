//! Erases a buffer that nothing reads, with its views and all that writes or frees them.

use hir_analysis::allocated_buffer;
use hir_core::interfaces::{Effect, EffectKind, ViewLike};
use hir_core::traits::{NoMemoryEffect, Terminator};
use hir_core::{HandleSet, Ir, Op, Value};

/// Erases `op` and its users, if it allocates a buffer that is only written and freed. Returns
/// whether it did.
pub(crate) fn erase_unread_buffer(ir: &mut Ir, op: Op) -> bool {
    let Some(buffer) = allocated_buffer(ir, op) else {
        return false;
    };
    let mut dead = vec![op];
    let mut seen = HandleSet::default();
    let mut pending = vec![buffer];
    while let Some(memref) = pending.pop() {
        for user in memref.users(ir) {
            let is_view = is_only_view_of(ir, user, memref);
            if !is_view && !only_writes_or_frees(ir, user, memref) {
                return false;
            }
            if seen.insert(user) {
                dead.push(user);
                pending.extend(user.results(ir).filter(|result| result.is_used(ir)));
            }
        }
    }
    ir.erase_all(&dead);
    true
}

/// Whether `op` does nothing but give views of `memref`.
fn is_only_view_of(ir: &Ir, op: Op, memref: Value) -> bool {
    let Some(view) = op.interface::<ViewLike>(ir) else {
        return false;
    };
    let is_view = |result: Value| {
        !result.ty(ir).is_plain_data() && view.view(ir, result.position(ir)).0 == memref
    };
    op.is_dispensable(ir)
        && !op.has_regions(ir)
        && op
            .results(ir)
            .all(|result| !result.is_used(ir) || is_view(result))
}

/// Whether `op` writes or frees `memref`, and leaves no other trace.
fn only_writes_or_frees(ir: &Ir, op: Op, memref: Value) -> bool {
    let changes_memref = |effect: &Effect| {
        effect.target == Some(memref) && matches!(effect.kind, EffectKind::Write | EffectKind::Free)
    };
    let is_read = |effect: &Effect| effect.kind == EffectKind::Read && effect.target.is_some();
    let is_inert =
        |inner: Op| inner.has::<NoMemoryEffect>(ir) && inner.interface::<ViewLike>(ir).is_none();
    op.results(ir).is_empty()
        && !op.has::<Terminator>(ir)
        && !op.may_not_end(ir)
        && op.own_effects(ir).is_some_and(|effects| {
            effects.iter().any(changes_memref)
                && effects
                    .iter()
                    .all(|effect| changes_memref(effect) || is_read(effect))
        })
        && op.walk(ir).skip(1).all(is_inert)
}
