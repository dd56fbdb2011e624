//! Escape analysis: which ops can reach a buffer.

use hashbrown::HashSet;
use hir_core::interfaces::{Call, Loop, MemoryEffects, ViewLike};
use hir_core::traits::{ExposesAddress, ReadsOnlyShape, RecursiveEffects, Terminator};
use hir_core::{Ir, Op, Use, Value};

use crate::origin::VIEW_LIMIT;
use crate::{Accessor, CallEffects};

/// Who can reach a buffer, from the fewest to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exposure {
    /// Only the ops that use the buffer or a view of it.
    Private,
    /// Only those ops, but some are in a parallel loop, where they may run on other threads.
    SharedByThreads,
    /// Any op at all.
    Escaped,
}

/// Whether `holder` declares effects of its own, and gives its regions nothing that may point to
/// memory.
fn only_accesses_operands(ir: &Ir, holder: Op) -> bool {
    let mut arguments = holder.regions(ir).flat_map(|region| region.arguments(ir));
    holder.interface::<MemoryEffects>(ir).is_some()
        && arguments.all(|argument| argument.ty(ir).is_plain_data())
}

/// Whether the op of `operand` is understood, and leaves behind no way to reach that memref. The
/// caller deals with views.
fn does_not_capture(ir: &Ir, operand: Use, calls: Option<&CallEffects>) -> bool {
    let user = operand.op;
    let memref = operand.get(ir);
    if let Some(access) = Accessor::of(ir, user) {
        return access.container(ir) == memref && access.stored(ir) != Some(memref);
    }
    if let Some(call) = user.interface::<Call>(ir) {
        let Some(summary) = calls.and_then(|calls| calls.of_call(ir, call)) else {
            return false;
        };
        let arguments = call.call_arguments(ir);
        if arguments.len() == user.operands(ir).len() {
            let mod_ref = summary.arguments.get(operand.position);
            return mod_ref.is_none_or(|mod_ref| !mod_ref.escapes);
        }
        return arguments
            .zip(&summary.arguments)
            .all(|(argument, mod_ref)| argument != memref || !mod_ref.escapes);
    }
    // An op with regions may hand the memref to them, unless it says what it does with it.
    if user.has::<Terminator>(ir)
        || user.has::<ExposesAddress>(ir)
        || user.has::<RecursiveEffects>(ir) && !only_accesses_operands(ir, user)
    {
        return false;
    }

    // An op that takes the memref without declaring an effect on it may hide it in a result, or in
    // other memory.
    // Unknown effects count as none declared.
    let effects = user.own_effects(ir).unwrap_or_default();
    let declared_effects = effects
        .iter()
        .filter(|effect| effect.target == Some(memref))
        .count();
    let uses = user
        .operands(ir)
        .filter(|&operand| operand == memref)
        .count();
    user.has::<ReadsOnlyShape>(ir)
        || uses <= declared_effects && user.results(ir).types(ir).all(|ty| ty.is_plain_data())
}

/// Returns the exposure that comes from the ops which enclose `user` but not the definition of
/// `buffer`.
fn exposure_by_regions(ir: &Ir, buffer: Value, user: Op) -> Exposure {
    let home = buffer.region(ir);
    let mut exposure = Exposure::Private;
    let holders = user
        .enclosing_regions(ir)
        .take_while(|&region| Some(region) != home)
        .filter_map(|region| region.parent(ir));
    for holder in holders {
        // An op that is not understood may keep its region, and run it later or elsewhere.
        if !holder.has::<RecursiveEffects>(ir) {
            return Exposure::Escaped;
        }
        if holder
            .interface::<Loop>(ir)
            .is_some_and(|looping| looping.shape(ir).is_parallel)
        {
            exposure = Exposure::SharedByThreads;
        }
    }
    exposure
}

/// Returns who can reach `buffer`, judging by its uses and those of its views.
pub(crate) fn exposure(ir: &Ir, buffer: Value, calls: Option<&CallEffects>) -> Exposure {
    let mut exposure = Exposure::Private;
    let mut pending = vec![buffer];
    let mut views = HashSet::new();
    // Neighbouring uses are often in one block, whose enclosing ops need only one look.
    let mut last_block = buffer.block(ir);
    while let Some(memref) = pending.pop() {
        for operand in memref.uses(ir) {
            let user = operand.op;
            if user.interface::<ViewLike>(ir).is_some() {
                for result in user.results(ir) {
                    if !result.ty(ir).is_plain_data() && views.insert(result) {
                        pending.push(result);
                    }
                }
            } else if !does_not_capture(ir, operand, calls) {
                return Exposure::Escaped;
            }
            let block = user.block(ir);
            if block != last_block {
                last_block = block;
                exposure = exposure.max(exposure_by_regions(ir, buffer, user));
            }
            if exposure == Exposure::Escaped || views.len() >= VIEW_LIMIT {
                return Exposure::Escaped;
            }
        }
    }
    exposure
}
