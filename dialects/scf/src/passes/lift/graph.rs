//! The loops among a region's blocks.

use hashbrown::{HashMap, HashSet};
use hir_cf::{Br, CondBr, Switch};
use hir_core::DominatorTree;
use hir_core::limits::MAX_NESTING;
use hir_core::prelude::*;

/// How deep regions may come to nest. The rest of the limit is left to the modules around them and the types in them.
const DEEPEST_REGION: usize = MAX_NESTING - MAX_NESTING / 8;

/// How deep regions nest inside `region`.
fn content_depth(ir: &Ir, region: Region) -> usize {
    let mut deepest = 0;
    let mut pending = vec![(region, 0)];
    while let Some((region, depth)) = pending.pop() {
        deepest = deepest.max(depth);
        pending.extend(
            region
                .ops(ir)
                .flat_map(|op| op.regions(ir))
                .map(|inner| (inner, depth + 1)),
        );
    }
    deepest
}

pub(super) struct Graph {
    /// One of the terminators that leave the region, which are all of one kind.
    pub exit: Op,
    /// How many ops may be around a conditional that still has blocks written into its arms.
    pub deepest_choice: usize,
    /// How many branches go to each block, other than back to a loop's header.
    forward_edges: HashMap<Block, usize>,
    /// The header of the innermost loop around each block. For a header, that is the next loop out.
    around: HashMap<Block, Block>,
    headers: HashSet<Block>,
    /// The headers of the loops that some other block leaves.
    left_from_inside: HashSet<Block>,
}

impl Graph {
    pub(super) fn new(ir: &Ir, holder: Op, region: Region) -> Result<Self, &'static str> {
        let tree = DominatorTree::new(ir, region);
        let blocks = tree.preorder();
        let ends = || blocks.iter().filter_map(|block| block.last_op(ir));
        let exit = region
            .blocks(ir)
            .filter_map(|block| block.last_op(ir))
            .find(|last| last.has::<ReturnLike>(ir))
            .ok_or("control never leaves them")?;
        let is_known = |last: Op| {
            let is_switch = last
                .cast::<Switch>(ir)
                .is_some_and(|switch| switch.flag(ir).ty(ir).is_signless_integer());
            is_switch
                || [
                    Br::SCHEMA,
                    CondBr::SCHEMA,
                    hir_ub::Unreachable::SCHEMA,
                    exit.schema(ir),
                ]
                .contains(&last.schema(ir))
        };
        let mut later_values = blocks[1..].iter().flat_map(|block| {
            block
                .arguments(ir)
                .chain(block.ops(ir).flat_map(|op| op.results(ir)))
        });
        if !holder.is_registered(ir) || !ends().all(is_known) {
            return Err("they are in an op, or end with one, whose meaning is not known");
        } else if ends().any(|last| last.successors(ir).len() > super::DEEPEST) {
            return Err("a switch among them has too many cases to nest");
        } else if later_values
            .any(|value| value.constant(ir).is_none() && value.has_restricted_use(ir))
        {
            return Err("an affine symbol would no longer be at the top of its function");
        }
        let (forward_edges, around, headers, left_from_inside) = Default::default();
        let mut graph = Self {
            exit,
            deepest_choice: 0,
            forward_edges,
            around,
            headers,
            left_from_inside,
        };
        let forward = |from: Block| {
            from.successors(ir).filter({
                let tree = &tree;
                move |&to| !tree.dominates(to, from)
            })
        };
        blocks
            .iter()
            .flat_map(|&from| forward(from))
            .for_each(|to| *graph.forward_edges.entry(to).or_default() += 1);
        let mut waiting = graph.forward_edges.clone();
        let mut ready = vec![blocks[0]];
        let mut ordered = 0;
        while let Some(block) = ready.pop() {
            ordered += 1;
            ready.extend(forward(block).filter(|to| {
                waiting
                    .get_mut(to)
                    .is_some_and(|count| std::mem::replace(count, *count - 1) == 1)
            }));
        }
        if ordered < blocks.len() {
            return Err("a loop among them has more than one entry");
        }
        blocks
            .iter()
            .rev()
            .for_each(|&header| graph.find_loop(ir, &tree, header));
        // Each loop may bring a conditional with it, and so may the innermost block.
        let below = 2 * graph.loop_depth(&blocks) + 1 + content_depth(ir, region);
        let deepest_choice = DEEPEST_REGION
            .checked_sub(below)
            .filter(|&depth| depth > holder.ancestors(ir).count());
        graph.deepest_choice = deepest_choice
            .ok_or("their loops would nest too deep to be read back")?
            .min(super::DEEPEST);
        for (&from, to) in blocks
            .iter()
            .flat_map(|from| from.successors(ir).map(move |to| (from, to)))
        {
            let left: Vec<_> = graph
                .loops_of(from)
                .take_while(|&header| !graph.contains(header, to))
                .filter(|&header| header != from)
                .collect();
            graph.left_from_inside.extend(left);
        }
        Ok(graph)
    }

    /// Claims the blocks that lead back to `header`. Inner loops have claimed theirs already.
    fn find_loop(&mut self, ir: &Ir, tree: &DominatorTree, header: Block) {
        let inside = |block: Block| {
            block
                .predecessors(ir)
                .filter(|&from| tree.is_reachable(from) && tree.dominates(header, from))
        };
        let mut pending: Vec<_> = inside(header).collect();
        self.headers.extend(pending.first().map(|_| header));
        while let Some(block) = pending.pop() {
            let outermost =
                std::iter::successors(Some(block), |block| self.around.get(block).copied())
                    .last()
                    .unwrap_or(block);
            if outermost != header {
                self.around.insert(outermost, header);
                pending.extend(inside(outermost));
            }
        }
    }

    /// How deep loops nest. `blocks` has each header before the blocks of its loop.
    fn loop_depth(&self, blocks: &[Block]) -> usize {
        let mut depths = HashMap::new();
        for &header in blocks.iter().filter(|&&block| self.is_header(block)) {
            let outer = self.around.get(&header).map_or(0, |outer| depths[outer]);
            depths.insert(header, outer + 1);
        }
        depths.into_values().max().unwrap_or(0)
    }

    /// The headers of the loops that `block` is in, innermost first.
    fn loops_of(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(Some(block), |block| self.around.get(block).copied())
            .filter(|&block| self.is_header(block))
    }

    pub(super) fn is_header(&self, block: Block) -> bool {
        self.headers.contains(&block)
    }

    pub(super) fn contains(&self, header: Block, block: Block) -> bool {
        self.loops_of(block).any(|around| around == header)
    }

    pub(super) fn is_left_only_by_header(&self, header: Block) -> bool {
        !self.left_from_inside.contains(&header)
    }

    /// Whether `block` lies directly in the loop `current`, and `edges` are all the forward branches to it.
    pub(super) fn is_ready(&self, block: Block, edges: usize, current: Option<Block>) -> bool {
        self.around.get(&block).copied() == current
            && self.forward_edges.get(&block).copied().unwrap_or(0) == edges
    }
}
