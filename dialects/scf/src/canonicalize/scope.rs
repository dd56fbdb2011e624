//! Simplifies what the regions of an op yield, and moves the blocks of `scf.execute_region` into the
//! region around it.

use std::ops::Deref;

use hashbrown::HashMap;
use hir_cf::Br;
use hir_core::prelude::*;
use hir_ub::Unreachable;

use crate::{ExecuteRegion, Yield};

/// Returns the ops that give `op` its results. Returns `None` if control may leave its regions in
/// some other way.
fn yields(ir: &Ir, op: Op) -> Option<Vec<Yield>> {
    let mut found = Vec::new();
    for block in op.regions(ir).flat_map(|region| region.blocks(ir)) {
        let terminator = block.last_op(ir)?;
        if let Some(terminator) = terminator.cast::<Yield>(ir) {
            found.push(terminator);
        } else if terminator.interface::<Branch>(ir).is_none() && !terminator.is::<Unreachable>(ir)
        {
            return None;
        }
    }
    op.undescribed_exit(ir).is_none().then_some(found)
}

/// Where every region yields one value for two results, gives the users of the second the first.
pub(super) fn merge_equal_results(ir: &mut Ir, op: impl Deref<Target = Op>) -> bool {
    if op.results(ir).len() < 2 {
        return false;
    }
    let Some(yields) = yields(ir, *op).filter(|yields| !yields.is_empty()) else {
        return false;
    };
    let mut firsts = HashMap::new();
    let mut has_changed = false;
    for (position, result) in op.results(ir).to_vec().into_iter().enumerate() {
        let sources = yields.iter().map(|source| source.operand(ir, position));
        let sources: SmallVec<[_; 2]> = sources.collect();
        let first = *firsts.entry(sources).or_insert(result);
        if first != result && result.is_used(ir) {
            result.replace_uses(ir, first);
            has_changed = true;
        }
    }
    has_changed
}

/// Replaces each result for which every block yields the same value from outside, and drops the
/// results that are not used.
pub(super) fn forward_results(ir: &mut Ir, op: ExecuteRegion) -> bool {
    let Some(yields) = yields(ir, *op).filter(|yields| !yields.is_empty()) else {
        return false;
    };
    let mut is_kept = Vec::new();
    for (position, result) in op.results(ir).to_vec().into_iter().enumerate() {
        let value = yields[0].operand(ir, position);
        if value.region(ir) != Some(op.body(ir))
            && yields
                .iter()
                .all(|other| other.operand(ir, position) == value)
        {
            result.replace_uses(ir, value);
        }
        is_kept.push(result.is_used(ir));
    }
    if !is_kept.contains(&false) {
        return false;
    }

    for terminator in yields {
        let kept = terminator
            .values(ir)
            .zip(&is_kept)
            .filter(|(_, kept)| **kept);
        let kept: Vec<_> = kept.map(|(value, _)| value).collect();
        Yield::VALUES.set(ir, *terminator, &kept);
    }
    op.retain_results(ir, |position| is_kept[position]);
    true
}

/// Returns the yields of `op`, if it has several blocks and may be inlined.
fn yields_to_redirect(ir: &Ir, op: ExecuteRegion) -> Option<Vec<Yield>> {
    if op.no_inline(ir) || op.body(ir).only_block(ir).is_some() {
        return None;
    }
    yields(ir, *op)
}

/// Moves the blocks of `op` into the region around it, if that may have several.
pub(super) fn inline_blocks(ir: &mut Ir, op: ExecuteRegion) -> bool {
    let takes_blocks = |parent: Op| {
        parent.is::<ExecuteRegion>(ir)
            || parent.has::<AffineScope>(ir) && parent.interface::<Function>(ir).is_some()
    };
    if !op.parent(ir).is_some_and(takes_blocks) || yields_to_redirect(ir, op).is_none() {
        return false;
    }
    // Each inlining moves the rest of the block. So the later ops of this kind go first, and no op
    // is moved twice.
    let from_here = std::iter::successors(Some(*op), |op| op.next(ir));
    let scopes: Vec<ExecuteRegion> = from_here.filter_map(|op| op.cast(ir)).collect();
    for scope in scopes.into_iter().rev() {
        if let Some(yields) = yields_to_redirect(ir, scope) {
            inline(ir, scope, &yields);
        }
    }
    true
}

fn inline(ir: &mut Ir, op: ExecuteRegion, yields: &[Yield]) {
    let body = op.body(ir);
    let (Some(head), Some(outer), Some(entry)) =
        (op.block(ir), op.parent_region(ir), body.entry(ir))
    else {
        return;
    };
    let location = op.location(ir);
    let tail = head.split_before(ir, *op);
    let types: Vec<_> = op.results(ir).types(ir).collect();
    let results = tail.insert_arguments(ir, 0, &types, location);
    for &terminator in yields {
        let values = terminator.values(ir).to_vec();
        Br::build(&mut Builder::before(ir, *terminator), tail, &values);
        terminator.erase(ir);
    }
    body.move_blocks(ir, outer, Some(tail));
    Br::build(
        &mut Builder::new(ir, Position::End(head), location),
        entry,
        &[],
    );
    op.replace_with(ir, &results);
}
