//! Simplifies the blocks of a region and the branches between them.

mod bypass;

use bypass::bypass;
use hir_analysis::Phi;
use hir_core::interfaces::{Branch, BranchOps};
use hir_core::{Block, Builder, HandleTable, Ir, Op, Position, Region, SmallVec, Value};

use super::kept_values;

/// A block or a branch with more arguments, uses, predecessors or successors than this is
/// simplified only together with its whole region.
const FEW: usize = 16;

/// One way from a branch to a block.
#[derive(Clone, Copy)]
struct Edge {
    branch: Branch,
    /// The position of the block among the branch's successors.
    position: usize,
}

/// Replaces a branch that always goes one way with a jump. Returns whether it did.
pub(super) fn simplify(ir: &mut Ir, branch: Branch) -> bool {
    if is_jump(ir, branch) {
        return false;
    }
    let Some(position) = certain_successor(ir, branch) else {
        return false;
    };
    let Some(&ops) = ir.context().service::<BranchOps>() else {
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

/// Returns the position of a successor that is always taken, or that equals all the others.
fn certain_successor(ir: &Ir, branch: Branch) -> Option<usize> {
    let constants: SmallVec<[_; 4]> = branch
        .operands(ir)
        .map(|operand| operand.constant(ir))
        .collect();
    if let Some(taken) = branch.taken_successor(ir, &constants) {
        return Some(taken);
    }
    let are_all_equal = (1..branch.successors(ir).len()).all(|position| {
        branch.successor(ir, position) == branch.successor(ir, 0)
            && branch.passed(ir, position).eq(branch.passed(ir, 0))
    });
    are_all_equal.then_some(0)
}

fn is_jump(ir: &Ir, branch: Branch) -> bool {
    branch.successors(ir).len() == 1 && branch.passed(ir, 0).len() == branch.operands(ir).len()
}

/// Returns the jump that ends `block`, unless the jump has attributes that must be kept, such as
/// the annotation of the loop that it closes.
fn removable_jump(ir: &Ir, block: Block) -> Option<Branch> {
    block
        .last_op(ir)?
        .interface(ir)
        .filter(|&branch| is_jump(ir, branch) && branch.attribute_dictionary(ir).is_none())
}

/// Erases blocks that are unreachable or only jump, merges straight runs of blocks, and forwards
/// block arguments that have one source.
pub(super) fn simplify_regions(ir: &mut Ir) {
    let regions: Vec<_> = ir
        .all_regions()
        .filter(|region| region.blocks(ir).nth(1).is_some())
        .collect();
    for region in regions {
        if region.is_live(ir) {
            simplify_region(ir, region);
        }
    }
}

fn simplify_region(ir: &mut Ir, region: Region) {
    let blocks = region.reachable_blocks(ir);
    let reachable: HandleTable<_> = blocks.iter().copied().collect();
    let unreachable: Vec<_> = region
        .blocks(ir)
        .filter(|&block| reachable.get(block).is_none())
        .collect();
    ir.erase_blocks(&unreachable);

    // Bypassing goes backwards and merging forwards, so that no branch, use or op is moved once for
    // each block of a chain.
    bypass(ir, blocks.iter().rev().copied());
    for block in blocks {
        if block.is_live(ir) {
            forward_arguments(ir, block, None);
            while merge_successor(ir, block) {}
        }
    }
}

fn has_few_successors(ir: &Ir, branch: Op) -> bool {
    branch.successors(ir).len() <= FEW
}

/// Whether `block` is cheap enough to simplify again for each branch that touches it.
fn is_small(ir: &Ir, block: Block) -> bool {
    let mut edges = block.branches(ir);
    block.arguments(ir).len() <= FEW
        && edges
            .by_ref()
            .take(FEW)
            .all(|edge| has_few_successors(ir, edge.op))
        && edges.next().is_none()
}

/// Simplifies the block of `branch` and its successors, where they are small. Returns whether
/// anything changed.
pub(super) fn simplify_around(ir: &mut Ir, branch: Op) -> bool {
    if !has_few_successors(ir, branch) {
        return false;
    }
    let revision = ir.revision();
    for position in 0..branch.successors(ir).len() {
        let successor = branch.successor(ir, position);
        if is_small(ir, successor) {
            forward_arguments(ir, successor, Some(FEW));
        }
    }

    if let Some(block) = branch.block(ir)
        && !block.is_entry(ir)
        && is_small(ir, block)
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

/// Returns the edges that lead to `block`, if every op that goes there implements [`Branch`].
fn edges_to(ir: &Ir, block: Block) -> Option<SmallVec<[Edge; 4]>> {
    block
        .branches(ir)
        .map(|edge| {
            let branch = edge.op.interface(ir)?;
            let position = edge.position;
            Some(Edge { branch, position })
        })
        .collect()
}

/// Drops the arguments of `block` whose entry in `kept` is false, and the values passed to them.
/// Those arguments must be unused.
pub(super) fn retain_arguments(ir: &mut Ir, block: Block, kept: &[bool]) {
    let mut edges =
        edges_to(ir, block).expect("arguments are dropped only where every branch is understood");
    // Each branch is edited once, however many of its successors are this block.
    edges.sort_by_key(|edge| *edge.branch);
    for edges in edges.chunk_by(|first, second| *first.branch == *second.branch) {
        let branch = edges[0].branch;
        let operands: Vec<_> = edges
            .iter()
            .map(|&Edge { position, .. }| {
                (position, kept_values(branch.passed(ir, position), kept))
            })
            .collect();
        branch.set_each_successor_operands(ir, &operands);
    }
    block.retain_arguments(ir, |at| kept[at]);
}

/// Replaces each argument of `block` that has one source, unless it has more than `most_uses` uses.
fn forward_arguments(ir: &mut Ir, block: Block, most_uses: Option<usize>) {
    if block.is_entry(ir) {
        return;
    }
    for position in 0..block.arguments(ir).len() {
        let argument = block.arguments(ir).at(position);
        if argument.is_used(ir)
            && most_uses.is_none_or(|most| argument.users(ir).nth(most).is_none())
            && let Some(source) = only_source(ir, argument)
        {
            argument.replace_uses(ir, source);
        }
    }
}

/// Returns the one value, other than `argument` itself, that is passed to `argument`.
fn only_source(ir: &Ir, argument: Value) -> Option<Value> {
    let phi = Phi::of(ir, argument)?;
    let mut sources = phi.values(ir).filter(|&source| source != argument);
    let first = sources.next()?;
    sources.all(|other| other == first).then_some(first)
}

/// Appends to `block` the block that it jumps to, if that has no other predecessor. Returns whether
/// it did.
fn merge_successor(ir: &mut Ir, block: Block) -> bool {
    let Some(jump) = removable_jump(ir, block) else {
        return false;
    };
    let successor = jump.successor(ir, 0);
    if successor == block || successor.branches(ir).nth(1).is_some() {
        return false;
    }
    let values = jump.operands(ir).to_vec();
    jump.erase(ir);
    successor.inline_at(ir, Position::End(block), &values);
    true
}
