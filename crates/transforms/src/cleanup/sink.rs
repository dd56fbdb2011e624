//! `--control-flow-sink`: an op that only one region of a conditional needs moves into that region.

use hir_core::interfaces::BranchPoint;
use hir_core::limits::recurse;
use hir_core::traits::{AffineScope, NoMemoryEffect};
use hir_core::{Block, Ir, Op, Position, Region, Result};
use hir_pass::{Pass, PassContext};

use crate::selection::Selection;
use crate::uses_later_values;

hir_pass::define! {
    /// Moves an op without effects into the one conditional region that uses it.
    pub struct ControlFlowSink = "control-flow-sink" {}
}

impl Pass for ControlFlowSink {
    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let holders = ir
            .root()
            .walk(ir)
            .filter(|&op| op.has_regions(ir) && Selection::of(ir, op).is_none());
        for block in holders
            .flat_map(|op| op.regions(ir))
            .flat_map(|region| region.blocks(ir))
            .collect::<Vec<_>>()
        {
            sink_into_branches(
                ir,
                block,
                &mut |ir, op| op.has::<NoMemoryEffect>(ir),
                context,
            );
        }
        Ok(())
    }
}

/// The region of an op in `block` that holds `user`.
fn region_within(ir: &Ir, block: Block, user: Op) -> Option<Region> {
    user.enclosing_regions(ir)
        .take_while(|&region| Some(region) != block.region(ir))
        .find(|region| {
            region
                .parent(ir)
                .is_some_and(|op| op.block(ir) == Some(block))
        })
}

/// Sinks the ops of `block` that `can_delay` picks, and then those of the conditionals in it.
pub(crate) fn sink_into_branches(
    ir: &mut Ir,
    block: Block,
    can_delay: &mut dyn FnMut(&Ir, Op) -> bool,
    context: &mut PassContext<'_>,
) {
    let is_top_level = block
        .parent(ir)
        .is_some_and(|op| op.has::<AffineScope>(ir) || !op.is_registered(ir));
    let mut previous = block.last_op(ir);
    let mut branches = Vec::new();
    while let Some(op) = previous {
        previous = op.previous(ir);
        if op.has_regions(ir) {
            branches.extend(
                Selection::of(ir, op)
                    .into_iter()
                    .flat_map(|_| op.regions(ir)),
            );
        } else if !branches.is_empty() {
            let mut regions = op
                .results(ir)
                .flat_map(|result| result.users(ir))
                .map(|user| region_within(ir, block, user));
            let only = regions
                .next()
                .flatten()
                .filter(|&first| regions.all(|other| other == Some(first)));
            drop(regions);
            let is_branch = |region: &Region| {
                region
                    .parent(ir)
                    .and_then(|op| Selection::of(ir, op))
                    .is_some_and(|op| op.0.successor_regions(ir, BranchPoint::Parent).len() > 1)
            };
            let is_free =
                || !(is_top_level && op.results(ir).any(|result| result.has_restricted_use(ir)));
            let takes_it = |region: &Region| {
                region.parent(ir).is_some_and(|holder| {
                    op.is_before(ir, holder) && holder.enclosing_symbol(ir).is_none()
                })
            };
            if let Some(region) = only
                && is_branch(&region)
                && is_free()
                && takes_it(&region)
                && !uses_later_values(ir, op)
                && can_delay(ir, op)
            {
                context.did("ops sunk into a branch", || {
                    op.remark(ir, "sunk into the branch that uses it")
                });
                op.move_to(ir, Position::start(ir, region.block(ir)));
            }
        }
    }
    for block in branches
        .into_iter()
        .filter_map(|region| region.entry(ir))
        .collect::<Vec<_>>()
    {
        recurse(|| sink_into_branches(ir, block, can_delay, context));
    }
}
