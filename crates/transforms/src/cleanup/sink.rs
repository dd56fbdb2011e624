//! `--control-flow-sink`: moves an op into the one region of a conditional that needs it.

use hir_core::interfaces::BranchPoint;
use hir_core::limits::recurse;
use hir_core::traits::{AffineScope, NoMemoryEffect, Pinned};
use hir_core::{Block, Ir, Op, Position, Region, Result};
use hir_pass::{Pass, PassContext};

use crate::indivisible::{is_indivisible, is_pure_indivisible, reads_tensor};
use crate::selection::Selection;
use crate::uses_later_values;

hir_pass::define! {
    /// Moves an op without effects into the one conditional region that uses it.
    pub struct ControlFlowSink = "control-flow-sink" {}
}

impl Pass for ControlFlowSink {
    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        // The blocks of a conditional are reached from the block around it.
        let blocks: Vec<_> = ir
            .root()
            .walk(ir)
            .filter(|&op| op.has_regions(ir) && Selection::of(ir, op).is_none())
            .flat_map(|op| op.regions(ir))
            .flat_map(|region| region.blocks(ir))
            .collect();
        let mut is_pure =
            |ir: &Ir, op: Op| op.has::<NoMemoryEffect>(ir) || is_pure_indivisible(ir, op);
        for block in blocks {
            sink_into_branches(ir, block, &mut is_pure, context);
        }
        Ok(())
    }
}

/// Returns the region that holds `user`, at any depth, and belongs to an op in `block`.
fn region_within(ir: &Ir, block: Block, user: Op) -> Option<Region> {
    user.enclosing_regions(ir)
        .take_while(|&region| Some(region) != block.region(ir))
        .find(|region| {
            region
                .parent(ir)
                .is_some_and(|op| op.block(ir) == Some(block))
        })
}

/// Returns the region that holds every user of `op`, if a later conditional in `block` owns it.
fn only_branch_using(ir: &Ir, block: Block, op: Op) -> Option<Region> {
    let mut users = op.results(ir).flat_map(|result| result.users(ir));
    let region = region_within(ir, block, users.next()?)?;
    if !users.all(|user| region_within(ir, block, user) == Some(region)) {
        return None;
    }

    let holder = region.parent(ir)?;
    let branch = Selection::of(ir, holder)?.branch;
    let can_take_op = branch.successor_regions(ir, BranchPoint::Parent).len() > 1
        && op.is_before(ir, holder)
        && holder.enclosing_symbol(ir).is_none()
        && !(reads_tensor(ir, op) && may_write_between(ir, op, holder));
    can_take_op.then_some(region)
}

/// Whether an op after `first` and before `last`, or inside such an op, may write or free memory.
fn may_write_between(ir: &Ir, first: Op, last: Op) -> bool {
    const LONGEST_SEARCH: usize = 256;
    let between =
        std::iter::successors(first.next(ir), |op| op.next(ir)).take_while(|&op| op != last);
    let mut ops = between.flat_map(|op| op.walk(ir)).enumerate();
    ops.any(|(count, op)| {
        count == LONGEST_SEARCH || !(op.has::<NoMemoryEffect>(ir) || op.is_dispensable(ir))
    })
}

/// Sinks the ops of `block` that `can_delay` accepts, and then those inside its conditionals.
pub(crate) fn sink_into_branches(
    ir: &mut Ir,
    block: Block,
    can_delay: &mut dyn FnMut(&Ir, Op) -> bool,
    context: &mut PassContext<'_>,
) {
    let is_top_level = block
        .parent(ir)
        .is_some_and(|op| op.has::<AffineScope>(ir) || !op.is_registered(ir));
    // A value is an affine symbol by being at the top level, and would not be one in a branch.
    let defines_symbol = |ir: &Ir, op: Op| {
        is_top_level && op.results(ir).any(|result| result.has_restricted_use(ir))
    };

    // The regions of the conditionals after the current op.
    let mut branches = Vec::new();
    let mut previous = block.last_op(ir);
    while let Some(op) = previous {
        previous = op.previous(ir);
        if !is_indivisible(ir, op) {
            if Selection::of(ir, op).is_some() {
                branches.extend(op.regions(ir));
            }
        } else if !branches.is_empty()
            && let Some(region) = only_branch_using(ir, block, op)
            && !op.has::<Pinned>(ir)
            && !defines_symbol(ir, op)
            && !uses_later_values(ir, op)
            && can_delay(ir, op)
        {
            context.did("ops sunk into a branch", || {
                op.remark(ir, "sunk into the branch that uses it")
            });
            op.move_to(ir, Position::start(ir, region.block(ir)));
        }
    }

    for region in branches {
        if let Some(block) = region.entry(ir) {
            recurse(|| sink_into_branches(ir, block, can_delay, context));
        }
    }
}
