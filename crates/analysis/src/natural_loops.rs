//! Finds the natural loops among the blocks of a region.
//!
//! A *back edge* is a branch to a block that dominates the branch. Its target is a loop's *header*,
//! and the loop holds the blocks that reach a back edge without passing the header. A loop is named
//! by its header.

use hashbrown::{HashMap, HashSet};
use hir_core::{Block, DominatorTree, Ir};

/// The loops of one region, and how they nest. Blocks that cannot be reached are in no loop.
#[doc(alias = "LoopInfo", alias = "CFGLoopInfo")]
#[derive(Clone, Debug, Default)]
pub struct NaturalLoops {
    headers: HashSet<Block>,
    /// The header of the innermost loop around each block. For a header, that is the next loop out.
    enclosing: HashMap<Block, Block>,
    /// How many branches go to each block, back edges aside.
    forward_edges: HashMap<Block, usize>,
    depth: usize,
}

impl NaturalLoops {
    /// Finds the loops of the region whose dominator tree is `tree`. Returns `None` if the region is
    /// irreducible: if it has a cycle with more than one entry.
    pub fn new(ir: &Ir, tree: &DominatorTree) -> Option<Self> {
        let blocks = tree.preorder();
        let mut loops = Self::default();
        for &block in &blocks {
            for target in forward_successors(ir, tree, block) {
                *loops.forward_edges.entry(target).or_default() += 1;
            }
        }
        if !loops.is_reducible(ir, tree, &blocks) {
            return None;
        }
        let mut outermost = Outermost::default();
        for &block in blocks.iter().rev() {
            loops.collect_body(ir, tree, block, &mut outermost);
        }
        loops.depth = loops.measure_depth(&blocks);
        Some(loops)
    }

    /// Whether `block` is the header of a loop.
    pub fn is_header(&self, block: Block) -> bool {
        self.headers.contains(&block)
    }

    /// Returns the header of the innermost loop that holds `block`, other than one that `block` heads.
    pub fn enclosing_header(&self, block: Block) -> Option<Block> {
        self.enclosing.get(&block).copied()
    }

    /// Returns the headers of all the loops that hold `block`, innermost first.
    pub fn headers_around(&self, block: Block) -> impl Iterator<Item = Block> {
        self.outwards_from(block)
            .filter(|&outer| self.is_header(outer))
    }

    /// Whether the loop of `header` holds `block`. A loop holds its own header.
    pub fn contains(&self, header: Block, block: Block) -> bool {
        self.headers_around(block).any(|around| around == header)
    }

    /// Counts the branches to `block` that are not back edges.
    pub fn forward_edge_count(&self, block: Block) -> usize {
        self.forward_edges.get(&block).copied().unwrap_or(0)
    }

    /// Returns how deep the loops nest, which is 0 if there is none.
    pub fn depth(&self) -> usize {
        self.depth
    }

    fn outwards_from(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(Some(block), |&block| self.enclosing_header(block))
    }

    /// A region is reducible if its blocks can be sorted topologically once back edges are removed.
    fn is_reducible(&self, ir: &Ir, tree: &DominatorTree, blocks: &[Block]) -> bool {
        let mut unsorted_edges = self.forward_edges.clone();
        let mut ready = Vec::from_iter(blocks.first().copied());
        let mut sorted = 0;
        while let Some(block) = ready.pop() {
            sorted += 1;
            for target in forward_successors(ir, tree, block) {
                let edges = unsorted_edges.entry(target).or_default();
                *edges -= 1;
                if *edges == 0 {
                    ready.push(target);
                }
            }
        }
        sorted == blocks.len()
    }

    /// Puts the blocks that lead back to `header` into its loop. Inner loops must be complete.
    fn collect_body(
        &mut self,
        ir: &Ir,
        tree: &DominatorTree,
        header: Block,
        outermost: &mut Outermost,
    ) {
        let predecessors_inside = |block: Block| {
            let is_inside = |&from: &Block| tree.is_reachable(from) && tree.dominates(header, from);
            block.predecessors(ir).filter(is_inside)
        };
        let mut pending: Vec<_> = predecessors_inside(header).collect();
        if !pending.is_empty() {
            self.headers.insert(header);
        }
        while let Some(block) = pending.pop() {
            let block = outermost.around(block);
            if block != header {
                self.enclosing.insert(block, header);
                outermost.0.insert(block, header);
                pending.extend(predecessors_inside(block));
            }
        }
    }

    /// `blocks` must have each header before the blocks of its loop.
    fn measure_depth(&self, blocks: &[Block]) -> usize {
        let mut depths = HashMap::new();
        for &block in blocks {
            if self.is_header(block) {
                let outer = self
                    .enclosing_header(block)
                    .map_or(0, |outer| depths[&outer]);
                depths.insert(block, outer + 1);
            }
        }
        depths.into_values().max().unwrap_or(0)
    }
}

/// A union-find forest. It maps each block that is known to be in a loop to some header around it.
#[derive(Default)]
struct Outermost(HashMap<Block, Block>);

impl Outermost {
    /// Returns the header of the outermost loop that is known to hold `block`, or else `block`.
    fn around(&mut self, mut block: Block) -> Block {
        while let Some(&outer) = self.0.get(&block) {
            // Halving the path keeps later searches short.
            let next = self.0.get(&outer).copied().unwrap_or(outer);
            self.0.insert(block, next);
            block = next;
        }
        block
    }
}

/// Returns the targets of the branches from `block` that are not back edges.
fn forward_successors(ir: &Ir, tree: &DominatorTree, block: Block) -> impl Iterator<Item = Block> {
    block
        .successors(ir)
        .filter(move |&target| !tree.dominates(target, block))
}
