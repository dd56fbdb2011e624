//! Sends the branches to a block that only jumps straight on to where it jumps.

use std::ops::Range;

use hir_core::interfaces::Branch;
use hir_core::{Block, Ir, Value};

use super::{as_jump, edges_to, is_narrow};

/// Bypasses those of `blocks` that only jump, and erases them.
pub(super) fn bypass(ir: &mut Ir, blocks: impl IntoIterator<Item = Block>) {
    // These are costly to edit one case at a time.
    let mut wide = Vec::new();
    for block in blocks {
        let edges = block
            .is_live(ir)
            .then(|| only_jump(ir, block))
            .flatten()
            .and_then(|_| edges_to(ir, block));
        for (branch, position) in edges.into_iter().flatten() {
            if is_narrow(ir, *branch) {
                skip_jumps(ir, branch, position..position + 1)
            } else {
                wide.push(branch)
            }
        }
    }
    wide.sort_unstable_by_key(|branch| **branch);
    wide.dedup_by_key(|branch| **branch);
    wide.into_iter()
        .for_each(|branch| skip_jumps(ir, branch, 0..branch.successors(ir).len()));
}

/// The jump that is all that `block` does.
fn only_jump(ir: &Ir, block: Block) -> Option<Branch> {
    let is_bare = |jump: &Branch| {
        jump.successor(ir, 0) != block
            && block
                .arguments(ir)
                .flat_map(|value| value.users(ir))
                .all(|user| user == **jump)
    };
    let is_lone_op = !block.is_entry(ir) && block.first_op(ir) == block.last_op(ir);
    is_lone_op
        .then(|| as_jump(ir, block))
        .flatten()
        .filter(is_bare)
}

/// Makes `branch` go past the successors at `positions` that only jump, and erases any that this leaves unused.
fn skip_jumps(ir: &mut Ir, branch: Branch, positions: Range<usize>) {
    let mut lists = Vec::new();
    let mut skipped = Vec::new();
    for position in positions {
        let block = branch.successor(ir, position);
        let given = branch.passed(ir, position);
        let Some(jump) = only_jump(ir, block) else {
            continue;
        };
        let through = |value: Value| {
            if value.block(ir) == Some(block) {
                given.at(value.position(ir))
            } else {
                value
            }
        };
        lists.push((position, jump.operands(ir).map(through).collect()));
        skipped.push((position, block, jump.successor(ir, 0)));
    }
    branch.set_each_successor_operands(ir, &lists);
    skipped
        .iter()
        .for_each(|&(position, _, target)| branch.set_successor(ir, position, target));
    for (_, block, _) in skipped {
        if block.is_live(ir) && block.branches(ir).next().is_none() {
            block.erase(ir);
        }
    }
}
