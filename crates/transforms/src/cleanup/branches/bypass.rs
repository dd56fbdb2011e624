//! Bypasses a block that only jumps: its predecessors branch straight to the jump's target.

use std::ops::Range;

use hir_core::interfaces::Branch;
use hir_core::{Block, Ir, Value};

use super::{Edge, edges_to, has_few_successors, removable_jump};

/// Bypasses those of `blocks` that only jump, and erases them.
pub(super) fn bypass(ir: &mut Ir, blocks: impl IntoIterator<Item = Block>) {
    // A branch with many successors is costly to edit for each of them, so it is edited once, last.
    let mut wide_branches = Vec::new();
    for block in blocks {
        if !block.is_live(ir) || lone_jump(ir, block).is_none() {
            continue;
        }
        // If some predecessor is not a `Branch`, no edge is redirected.
        for Edge { branch, position } in edges_to(ir, block).unwrap_or_default() {
            if has_few_successors(ir, *branch) {
                skip_jumps(ir, branch, position..position + 1);
            } else {
                wide_branches.push(branch);
            }
        }
    }

    wide_branches.sort_unstable_by_key(|branch| **branch);
    wide_branches.dedup_by_key(|branch| **branch);
    for branch in wide_branches {
        skip_jumps(ir, branch, 0..branch.successors(ir).len());
    }
}

/// Returns the jump of a block that can be bypassed. The jump goes to another block, is the only op
/// in its own, and is the only user of that block's arguments.
fn lone_jump(ir: &Ir, block: Block) -> Option<Branch> {
    if block.is_entry(ir) || block.first_op(ir) != block.last_op(ir) {
        return None;
    }
    let jump = removable_jump(ir, block)?;
    let mut users = block.arguments(ir).flat_map(|value| value.users(ir));
    let can_bypass = jump.successor(ir, 0) != block && users.all(|user| user == *jump);
    can_bypass.then_some(jump)
}

/// A successor of a branch that is replaced with the target of its jump.
struct Shortcut {
    /// The position among the branch's successors.
    position: usize,
    skipped: Block,
    target: Block,
}

/// Makes `branch` go past the successors at `positions` that only jump, and erases any of those
/// that become unreachable.
fn skip_jumps(ir: &mut Ir, branch: Branch, positions: Range<usize>) {
    let mut operands = Vec::new();
    let mut shortcuts = Vec::new();
    for position in positions {
        let skipped = branch.successor(ir, position);
        let passed = branch.passed(ir, position);
        let Some(jump) = lone_jump(ir, skipped) else {
            continue;
        };
        let substitute = |value: Value| {
            if value.block(ir) == Some(skipped) {
                passed.at(value.position(ir))
            } else {
                value
            }
        };
        operands.push((position, jump.operands(ir).map(substitute).collect()));
        let target = jump.successor(ir, 0);
        shortcuts.push(Shortcut {
            position,
            skipped,
            target,
        });
    }

    branch.set_each_successor_operands(ir, &operands);
    for shortcut in &shortcuts {
        branch.set_successor(ir, shortcut.position, shortcut.target);
    }
    for Shortcut { skipped, .. } in shortcuts {
        if skipped.is_live(ir) && skipped.branches(ir).next().is_none() {
            skipped.erase(ir);
        }
    }
}
