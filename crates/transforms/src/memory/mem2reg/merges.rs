//! Finds the blocks of a region that need an argument for a cell.
//!
//! Those are the blocks in the iterated dominance frontier of the stores that some read depends on.
//! A read finds its definition by a binary search, so the cost for a cell does not grow with the
//! number of blocks that merely lie between the two.

use hir_core::{Block, DominatorTree, HandleMap, HandleSet, Ir, Region};

use super::fuel::{Fuel, OutOfFuel};

/// The dominance relations of a region with several blocks.
pub(super) struct Graph {
    pub tree: DominatorTree,
    /// The reachable blocks, each before those that it dominates.
    pub preorder: Vec<Block>,
    /// The positions in `preorder` of the blocks that each block dominates.
    spans: HandleMap<Block, Span>,
    /// The dominance frontier of each block, once some cell has needed them.
    frontiers: Option<Frontiers>,
}

type Frontiers = HandleMap<Block, Vec<Block>>;

#[derive(Clone, Copy)]
struct Span {
    start: usize,
    end: usize,
}

/// From position `start` of the preorder on, `block` is the nearest dominator that defines a cell.
struct Segment {
    start: usize,
    block: Option<Block>,
}

impl Graph {
    pub(super) fn new(ir: &Ir, region: Region) -> Self {
        let tree = DominatorTree::new(ir, region);
        let preorder = tree.preorder();
        let mut spans = HandleMap::<Block, Span>::default();
        let mut sizes = HandleMap::<Block, usize>::default();
        for (start, &block) in preorder.iter().enumerate().rev() {
            let size = 1 + sizes.get(&block).copied().unwrap_or(0);
            let end = start + size;
            spans.insert(block, Span { start, end });
            if let Some(dominator) = tree.immediate_dominator(block) {
                *sizes.entry(dominator).or_default() += size;
            }
        }
        Self {
            tree,
            preorder,
            spans,
            frontiers: None,
        }
    }

    fn find_frontiers(&self, ir: &Ir, fuel: &mut Fuel) -> Result<Frontiers, OutOfFuel> {
        let tree = &self.tree;
        let mut frontiers = Frontiers::default();
        for &block in &self.preorder {
            fuel.spend(1)?;
            let Some(dominator) = tree.immediate_dominator(block) else {
                continue;
            };
            for from in block
                .predecessors(ir)
                .filter(|&from| tree.is_reachable(from))
            {
                let dominators =
                    std::iter::successors(Some(from), |&at| tree.immediate_dominator(at));
                for runner in dominators.take_while(|&runner| runner != dominator) {
                    let frontier = frontiers.entry(runner).or_default();
                    if frontier.last() == Some(&block) {
                        break;
                    }
                    fuel.spend(1)?;
                    frontier.push(block);
                }
            }
        }
        Ok(frontiers)
    }

    /// Returns the blocks that need an argument for a cell which the blocks of `writers` define,
    /// and whose value on entry the blocks of `readers` need.
    pub(super) fn merges(
        &mut self,
        ir: &Ir,
        writers: &HandleSet<Block>,
        readers: &[Block],
        fuel: &mut Fuel,
    ) -> Result<Vec<Block>, OutOfFuel> {
        if readers.is_empty() {
            return Ok(Vec::new());
        }
        let frontiers = match &self.frontiers {
            Some(frontiers) => frontiers,
            None => self.frontiers.insert(self.find_frontiers(ir, fuel)?),
        };
        let mut unused = iterated_frontier(frontiers, writers, fuel)?;
        let candidates = unused.clone();
        let segments = self.segments(writers.union(&candidates).copied().collect());
        let definer_at_end = |block: Block| {
            let start = self.spans.get(&block)?.start;
            let count = segments.partition_point(|segment| segment.start <= start);
            segments[..count].last()?.block
        };
        // A block that writes the cell hides its own argument from the blocks that follow.
        let merge_at_end = |block| definer_at_end(block).filter(|at| !writers.contains(at));

        let mut pending = Vec::new();
        for &reader in readers {
            if candidates.contains(&reader) {
                pending.push(reader);
            } else if let Some(merge) = self.tree.immediate_dominator(reader).and_then(merge_at_end)
            {
                pending.push(merge);
            }
        }
        let mut merges = Vec::new();
        while let Some(merge) = pending.pop() {
            if unused.remove(&merge) {
                for _ in merge.predecessors(ir) {
                    fuel.spend(1)?;
                }
                merges.push(merge);
                pending.extend(merge.predecessors(ir).filter_map(merge_at_end));
            }
        }
        Ok(merges)
    }

    /// Divides the preorder by which of `definers` is the nearest dominator.
    fn segments(&self, mut definers: Vec<Block>) -> Vec<Segment> {
        definers.sort_unstable_by_key(|block| self.spans[block].start);
        let mut segments = Vec::new();
        // The definers that dominate the current position, outermost first.
        let mut open = Vec::<Block>::new();
        // The final `None` stands for the end of the preorder, which closes every span.
        for block in definers.into_iter().map(Some).chain([None]) {
            let start = block.map_or(self.preorder.len(), |block| self.spans[&block].start);
            while let Some(closed) = open.pop_if(|top| self.spans[&*top].end <= start) {
                segments.push(Segment {
                    start: self.spans[&closed].end,
                    block: open.last().copied(),
                });
            }
            segments.push(Segment { start, block });
            if let Some(block) = block {
                open.push(block);
            }
        }
        segments
    }
}

fn iterated_frontier(
    frontiers: &Frontiers,
    blocks: &HandleSet<Block>,
    fuel: &mut Fuel,
) -> Result<HandleSet<Block>, OutOfFuel> {
    let mut found = HandleSet::default();
    let mut pending: Vec<_> = blocks.iter().copied().collect();
    while let Some(block) = pending.pop() {
        for &merge in frontiers.get(&block).into_iter().flatten() {
            fuel.spend(1)?;
            if found.insert(merge) {
                pending.push(merge);
            }
        }
    }
    Ok(found)
}
