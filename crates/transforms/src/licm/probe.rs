//! Guesses whether a test of overlap could let anything leave a nest. This costs much less than
//! trying code motion on a copy.
//!
//! The probe has no rules of its own. It picks the accesses whose address is invariant, and asks
//! the question that hoisting and promotion would: whether another access conflicts with them.

use hir_analysis::{Aliases, MemoryReference, Place};
use hir_core::interfaces::Loop;
use hir_core::{Ir, Op};

use super::config::LicmConfig;
use super::depth::Depths;
use super::footprint::Footprint;
use super::nest::Nest;
use crate::loops_innermost_first;

/// Whether some access could leave a loop at or inside `top`, but only if overlap is assumed away.
pub(crate) fn would_rely_on_assumptions(ir: &Ir, top: Loop, aliases: &mut Aliases<'_>) -> bool {
    let tensor_storage = super::LazyTensorStorage::default();
    let mut nest = Nest::new(&tensor_storage);
    for looping in loops_innermost_first(ir, *top) {
        let footprint = nest.footprint_of(ir, *looping, aliases);
        if footprint.too_tall().is_some() {
            nest.finish(looping, footprint);
            continue;
        }
        let depth = nest.depth_of(ir, looping);
        let can_promote = looping.shape(ir).can_carry();
        let mut queries_left = LicmConfig::default().clobber_query_cap;
        for reference in candidates(ir, looping, depth, &footprint, &mut nest.depths) {
            aliases.retract_to(0);
            let conflict = if can_promote {
                footprint.conflict_outside_cell(ir, reference, aliases, &mut queries_left)
            } else {
                footprint.conflict(ir, reference, aliases, &mut queries_left)
            };
            if conflict.is_none() && !aliases.assumptions().is_empty() {
                return true;
            }
        }
        nest.finish(looping, footprint);
    }
    false
}

/// Returns the references that could leave `looping` if nothing conflicted with them: those near
/// the top of its body whose address is invariant, and those in inner loops that are invariant.
fn candidates<'a>(
    ir: &Ir,
    looping: Loop,
    depth: u32,
    footprint: &'a Footprint,
    depths: &mut Depths,
) -> Vec<&'a MemoryReference> {
    let mut invariant_loops = footprint.inner_loops.clone();
    invariant_loops.retain(|&mut inner| depths.is_fed_from_outside(ir, inner, depth));
    // An op is near the top if at most one other op lies between it and the loop.
    let is_near_top = |op: Op| op.ancestors(ir).take(2).any(|outer| outer == *looping);

    let mut candidates = Vec::new();
    for reference in footprint.references() {
        let op = reference.op;
        let has_invariant_address = match reference.place {
            Place::Cell(access) => depths.has_address_outside(ir, access, depth),
            _ => op
                .operands(ir)
                .all(|operand| depths.is_outside(ir, operand, depth)),
        };
        if (has_invariant_address && is_near_top(op))
            || invariant_loops.iter().any(|inner| inner.contains(ir, op))
        {
            candidates.push(reference);
        }
    }
    candidates
}
