//! Simplifies the blocks of a region and the branches between them.

mod bypass;

use bypass::bypass;
use hir_analysis::Phi;
use hir_core::interfaces::{Branch, BranchOps};
use hir_core::{Block, Builder, HandleTable, Ir, Op, Position, SmallVec};

use super::chosen;

/// What has more arguments, uses, branches or successors than this is simplified only with its whole region.
const FEW: usize = 16;

/// A branch that always goes one way becomes a jump.
pub(super) fn simplify(ir: &mut Ir, branch: Branch) -> bool {
    let constants: SmallVec<[_; 4]> = branch
        .operands(ir)
        .map(|operand| operand.constant(ir))
        .collect();
    let is_like_first = |position| {
        branch.successor(ir, position) == branch.successor(ir, 0)
            && branch.passed(ir, position).eq(branch.passed(ir, 0))
    };
    let taken = || {
        branch
            .taken_successor(ir, &constants)
            .or((1..branch.successors(ir).len())
                .all(is_like_first)
                .then_some(0))
    };
    let Some((position, ops)) = (!is_jump(ir, branch))
        .then(taken)
        .flatten()
        .zip(ir.context().service::<BranchOps>().copied())
    else {
        return false;
    };
    let target = branch.successor(ir, position);
    let values = branch.passed(ir, position).to_vec();
    (ops.jump)(&mut Builder::before(ir, *branch), target, &values);
    if let Some(jump) = branch.previous(ir) {
        jump.inherit_attributes(ir, *branch);
    }
    branch.erase(ir);
    true
}

fn is_jump(ir: &Ir, branch: Branch) -> bool {
    branch.successors(ir).len() == 1 && branch.passed(ir, 0).len() == branch.operands(ir).len()
}

/// The jump that ends `block`, unless it has attributes to keep, such as the annotation of the loop that it closes.
fn as_jump(ir: &Ir, block: Block) -> Option<Branch> {
    block
        .last_op(ir)?
        .interface(ir)
        .filter(|&branch| is_jump(ir, branch) && branch.attribute_dictionary(ir).is_none())
}

/// Drops blocks that cannot be reached or only pass control on, merges straight runs, and forwards arguments that have
/// one source.
pub(super) fn simplify_regions(ir: &mut Ir) {
    let regions: Vec<_> = ir
        .all_regions()
        .filter(|region| region.blocks(ir).nth(1).is_some())
        .collect();
    for region in regions {
        if region.is_live(ir) {
            let blocks = region.reachable_blocks(ir);
            let reached: HandleTable<_> = blocks.iter().copied().collect();
            ir.erase_blocks(
                &region
                    .blocks(ir)
                    .filter(|&block| reached.get(block).is_none())
                    .collect::<Vec<_>>(),
            );
            // In these orders, no branch, use or op is handed along a chain.
            bypass(ir, blocks.iter().rev().copied());
            for block in blocks {
                if block.is_live(ir) {
                    forward_arguments(ir, block, None);
                    while merge_successor(ir, block) {}
                }
            }
        }
    }
}

fn is_narrow(ir: &Ir, branch: Op) -> bool {
    branch.successors(ir).len() <= FEW
}

/// Simplifies the block of `branch` and those that it goes to, unless they are too large to go over for each branch.
pub(super) fn simplify_around(ir: &mut Ir, branch: Op) -> bool {
    let revision = ir.revision();
    let is_small = |ir: &Ir, block: Block| {
        let mut edges = block.branches(ir);
        block.arguments(ir).len() <= FEW
            && edges.by_ref().take(FEW).all(|edge| is_narrow(ir, edge.op))
            && edges.next().is_none()
    };
    if !is_narrow(ir, branch) {
        return false;
    }
    for position in 0..branch.successors(ir).len() {
        if let Some(block) =
            Some(branch.successor(ir, position)).filter(|&block| is_small(ir, block))
        {
            forward_arguments(ir, block, Some(FEW));
        }
    }
    if let Some(block) = branch
        .block(ir)
        .filter(|&block| !block.is_entry(ir) && is_small(ir, block))
    {
        let kept: SmallVec<[_; 8]> = block
            .arguments(ir)
            .map(|argument| argument.is_used(ir))
            .collect();
        if kept.contains(&false) && edges_to(ir, block).is_some() {
            retain_arguments(ir, block, &kept);
        }
        bypass(ir, [block]);
    }
    ir.revision() != revision
}

/// The branches to `block`, each with the position that leads there, if they are all understood.
fn edges_to(ir: &Ir, block: Block) -> Option<SmallVec<[(Branch, usize); 4]>> {
    block
        .branches(ir)
        .map(|edge| Some((edge.op.interface::<Branch>(ir)?, edge.position)))
        .collect()
}

/// Drops the unused arguments that `kept` rejects, with what is passed to them.
pub(super) fn retain_arguments(ir: &mut Ir, block: Block, kept: &[bool]) {
    let mut edges =
        edges_to(ir, block).expect("arguments are dropped only where every branch is understood");
    edges.sort_by_key(|edge| *edge.0);
    for edges in edges.chunk_by(|first, second| *first.0 == *second.0) {
        let list = |&(branch, position): &(Branch, usize)| {
            (position, chosen(branch.passed(ir, position), kept))
        };
        let lists: Vec<_> = edges.iter().map(list).collect();
        edges[0].0.set_each_successor_operands(ir, &lists);
    }
    block.retain_arguments(ir, |at| kept[at]);
}

/// Replaces each argument that has one source, and no more than `most_uses`.
fn forward_arguments(ir: &mut Ir, block: Block, most_uses: Option<usize>) {
    if block.is_entry(ir) {
        return;
    }
    for position in 0..block.arguments(ir).len() {
        let argument = block.arguments(ir).at(position);
        let is_wanted = argument.is_used(ir)
            && most_uses.is_none_or(|most| argument.users(ir).nth(most).is_none());
        let only = is_wanted
            .then(|| Phi::of(ir, argument))
            .flatten()
            .and_then(|phi| {
                let mut sources = phi.values(ir).filter(|&source| source != argument);
                sources
                    .next()
                    .filter(|&first| sources.all(|other| other == first))
            });
        if let Some(only) = only {
            argument.replace_uses(ir, only);
        }
    }
}

fn merge_successor(ir: &mut Ir, block: Block) -> bool {
    let Some(jump) = as_jump(ir, block).filter(|jump| {
        jump.successor(ir, 0) != block && jump.successor(ir, 0).branches(ir).nth(1).is_none()
    }) else {
        return false;
    };
    let next = jump.successor(ir, 0);
    let values = jump.operands(ir).to_vec();
    jump.erase(ir);
    next.inline_at(ir, Position::End(block), &values);
    true
}
