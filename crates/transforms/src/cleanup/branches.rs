//! Simplifies the blocks of a region and the branches between them.

use hir_analysis::Phi;
use hir_core::interfaces::{Branch, BranchOps};
use hir_core::{Block, Builder, Ir, Op, Position, SmallVec};

use super::chosen;

/// A block with more arguments than this, or more branches to it, is simplified only with its whole region.
const MOST_INPUTS: usize = 16;

/// A branch that always goes one way becomes a jump.
pub(super) fn simplify(ir: &mut Ir, branch: Branch) -> bool {
    let constants: SmallVec<[_; 4]> = branch.operands(ir).map(|operand| operand.constant(ir)).collect();
    let is_like_first = |position| {
        branch.successor(ir, position) == branch.successor(ir, 0)
            && branch.passed(ir, position).eq(branch.passed(ir, 0))
    };
    let taken =
        || branch.taken_successor(ir, &constants).or((1..branch.successors(ir).len()).all(is_like_first).then_some(0));
    let Some((position, ops)) =
        (!is_jump(ir, branch)).then(taken).flatten().zip(ir.context().service::<BranchOps>().copied())
    else {
        return false;
    };
    let (target, values) = (branch.successor(ir, position), branch.passed(ir, position).to_vec());
    (ops.jump)(&mut Builder::before(ir, *branch), target, &values);
    branch.erase(ir);
    true
}

fn is_jump(ir: &Ir, branch: Branch) -> bool {
    branch.successors(ir).len() == 1 && branch.passed(ir, 0).len() == branch.operands(ir).len()
}

fn as_jump(ir: &Ir, block: Block) -> Option<Branch> {
    block.last_op(ir)?.interface(ir).filter(|&branch| is_jump(ir, branch))
}

/// Drops blocks that cannot be reached or only pass control on, merges straight runs, and forwards arguments that have one source.
pub(super) fn simplify_regions(ir: &mut Ir) {
    let regions: Vec<_> = ir.all_regions().filter(|region| region.blocks(ir).nth(1).is_some()).collect();
    for region in regions {
        if region.is_live(ir) {
            ir.erase_blocks(&region.unreachable_blocks(ir));
            region.blocks(ir).collect::<Vec<_>>().into_iter().rev().for_each(|block| bypass(ir, block));
            for block in region.blocks(ir).collect::<Vec<_>>() {
                if block.is_live(ir) {
                    forward_arguments(ir, block);
                    while merge_successor(ir, block) {}
                }
            }
        }
    }
}

/// Sends the branches to a block that only jumps straight on to where it jumps.
fn bypass(ir: &mut Ir, block: Block) {
    let is_bare = |jump: &Branch| {
        jump.successor(ir, 0) != block
            && block.arguments(ir).flat_map(|value| value.users(ir)).all(|user| user == **jump)
    };
    let is_lone_op = !block.is_entry(ir) && block.first_op(ir) == block.last_op(ir);
    let Some(jump) = is_lone_op.then(|| as_jump(ir, block)).flatten().filter(is_bare) else { return };
    let Some(edges) = edges_to(ir, block) else { return };
    for (branch, position) in edges {
        let given = branch.passed(ir, position);
        let values: Vec<_> = jump
            .operands(ir)
            .map(|value| if value.block(ir) == Some(block) { given.at(value.position(ir)) } else { value })
            .collect();
        branch.set_successor_operands(ir, position, &values);
        branch.set_successor(ir, position, jump.successor(ir, 0));
    }
    block.erase(ir);
}

/// Simplifies the block of `branch` and those that it goes to, unless they are too large to go over for each branch.
pub(super) fn simplify_around(ir: &mut Ir, branch: Op) -> bool {
    let revision = ir.revision();
    let is_small = |ir: &Ir, block: Block| {
        block.arguments(ir).len() <= MOST_INPUTS && block.branches(ir).nth(MOST_INPUTS).is_none()
    };
    for position in 0..branch.successors(ir).len() {
        if let Some(block) = Some(branch.successor(ir, position)).filter(|&block| is_small(ir, block)) {
            forward_arguments(ir, block);
        }
    }
    if let Some(block) = branch.block(ir).filter(|&block| !block.is_entry(ir) && is_small(ir, block)) {
        let kept: SmallVec<[_; 8]> = block.arguments(ir).map(|argument| argument.is_used(ir)).collect();
        if kept.contains(&false) {
            retain_arguments(ir, block, &kept);
        }
        bypass(ir, block);
    }
    ir.revision() != revision
}

/// The branches to `block`, each with the position that leads there, if they are all understood.
fn edges_to(ir: &Ir, block: Block) -> Option<SmallVec<[(Branch, usize); 4]>> {
    block.branches(ir).map(|edge| Some((edge.op.interface::<Branch>(ir)?, edge.position))).collect()
}

/// Drops the unused arguments that `kept` rejects, with what is passed to them, if all the branches are understood.
pub(super) fn retain_arguments(ir: &mut Ir, block: Block, kept: &[bool]) {
    let Some(edges) = edges_to(ir, block) else { return };
    for (branch, position) in edges {
        branch.set_successor_operands(ir, position, &chosen(branch.passed(ir, position), kept));
    }
    block.retain_arguments(ir, |at| kept[at]);
}

fn forward_arguments(ir: &mut Ir, block: Block) {
    let is_entry = block.is_entry(ir);
    for position in (0..block.arguments(ir).len()).filter(|_| !is_entry) {
        let argument = block.arguments(ir).at(position);
        let only = argument.is_used(ir).then(|| Phi::of(ir, argument)).flatten().and_then(|phi| {
            let mut sources = phi.values(ir).filter(|&source| source != argument);
            sources.next().filter(|&first| sources.all(|other| other == first))
        });
        if let Some(only) = only {
            argument.replace_uses(ir, only);
        }
    }
}

fn merge_successor(ir: &mut Ir, block: Block) -> bool {
    let Some(jump) = as_jump(ir, block)
        .filter(|jump| jump.successor(ir, 0) != block && jump.successor(ir, 0).branches(ir).nth(1).is_none())
    else {
        return false;
    };
    let (next, values) = (jump.successor(ir, 0), jump.operands(ir).to_vec());
    jump.erase(ir);
    next.inline_at(ir, Position::End(block), &values);
    true
}
