//! Who else can reach a buffer.

use hashbrown::HashSet;
use hir_core::interfaces::{Call, Loop, MemoryAccess, ViewLike};
use hir_core::traits::{ExposesAddress, ReadsOnlyShape, RecursiveEffects, Terminator};
use hir_core::{Ir, Op, Value};

use crate::CallEffects;
use crate::origin::VIEW_LIMIT;

/// Who can reach a buffer, from the fewest to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exposure {
    /// Only the ops that use it or a view of it.
    Private,
    /// Those too, but in a parallel loop, where they may run on other threads.
    SharedByThreads,
    /// Any op at all.
    Escaped,
}

/// Whether `user` is understood, and leaves no way to reach `memref` behind. Views are dealt with apart.
fn keeps_nothing(ir: &Ir, user: Op, memref: Value, calls: Option<&CallEffects>) -> bool {
    if let Some(access) = user.interface::<MemoryAccess>(ir) {
        return access.access(ir).stored != Some(memref);
    } else if let Some(call) = user.interface::<Call>(ir) {
        let Some(summary) = calls.and_then(|calls| calls.of_call(ir, call)) else {
            return false;
        };
        return call
            .call_arguments(ir)
            .zip(&summary.arguments)
            .all(|(argument, mod_ref)| argument != memref || !mod_ref.escapes);
    } else if user.has::<Terminator>(ir)
        || user.has::<ExposesAddress>(ir)
        || user.has::<RecursiveEffects>(ir)
    {
        return false;
    }
    // An op that takes it without saying what it does to it may hide it in a result, or in other memory.
    let effects = user.own_effects(ir).unwrap_or_default();
    let explained = effects
        .iter()
        .filter(|effect| effect.target == Some(memref))
        .count();
    let is_explained = user
        .operands(ir)
        .filter(|&operand| operand == memref)
        .count()
        <= explained;
    user.has::<ReadsOnlyShape>(ir)
        || is_explained && user.results(ir).types(ir).all(|ty| ty.is_number())
}

/// What the ops between the definition of `buffer` and `user` expose it to.
fn exposure_by_regions(ir: &Ir, buffer: Value, user: Op) -> Exposure {
    let home = buffer.region(ir);
    let mut exposure = Exposure::Private;
    for holder in user
        .enclosing_regions(ir)
        .take_while(|&region| Some(region) != home)
        .filter_map(|region| region.parent(ir))
    {
        // An op that is not understood may keep its region, and run it later or elsewhere.
        if !holder.has::<RecursiveEffects>(ir) {
            return Exposure::Escaped;
        } else if holder
            .interface::<Loop>(ir)
            .is_some_and(|looping| looping.shape(ir).is_parallel)
        {
            exposure = Exposure::SharedByThreads;
        }
    }
    exposure
}

pub(crate) fn exposure(ir: &Ir, buffer: Value, calls: Option<&CallEffects>) -> Exposure {
    let mut exposure = Exposure::Private;
    let mut pending = vec![buffer];
    let mut views = HashSet::new();
    // Neighbouring uses are often in one block.
    let mut last_block = buffer.block(ir);
    while let Some(memref) = pending.pop() {
        for user in memref.users(ir) {
            if user.interface::<ViewLike>(ir).is_some() {
                pending.extend(
                    user.results(ir)
                        .filter(|&result| !result.ty(ir).is_number() && views.insert(result)),
                );
            } else if !keeps_nothing(ir, user, memref, calls) {
                return Exposure::Escaped;
            }
            if std::mem::replace(&mut last_block, user.block(ir)) != user.block(ir) {
                exposure = exposure.max(exposure_by_regions(ir, buffer, user));
            }
            if exposure == Exposure::Escaped || views.len() >= VIEW_LIMIT {
                return Exposure::Escaped;
            }
        }
    }
    exposure
}
