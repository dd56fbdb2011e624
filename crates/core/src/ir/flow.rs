//! The control-flow graph of one region, with blocks as small numbers.
//!
//! Branch ops lie far apart in memory. Gathering them once, in order, spares a graph search a cache
//! miss at each branch.

use super::{Block, HandleTable, Ir, Region};

/// The adjacency lists of a graph, in compressed sparse row form.
pub(super) struct Adjacency {
    /// Where each node's list starts in `nodes`, followed by where the last list ends.
    starts: Vec<u32>,
    /// All the lists, one after another.
    nodes: Vec<u32>,
}

impl Adjacency {
    /// Groups the `(from, to)` edges among `count` nodes by `from`, with a stable counting sort.
    fn new(count: usize, edges: &[(u32, u32)]) -> Self {
        let mut starts = vec![0; count + 1];
        for &(from, _) in edges {
            starts[from as usize] += 1;
        }
        for node in 0..count {
            starts[node + 1] += starts[node];
        }

        // Each entry is now the end of a list. Filling the list backwards moves it to the start.
        let mut nodes = vec![0; edges.len()];
        for &(from, to) in edges.iter().rev() {
            starts[from as usize] -= 1;
            nodes[starts[from as usize] as usize] = to;
        }
        Self { starts, nodes }
    }

    /// Returns the nodes that are adjacent to `node`.
    pub(super) fn of(&self, node: usize) -> &[u32] {
        &self.nodes[self.starts[node] as usize..self.starts[node + 1] as usize]
    }
}

/// A block that the search has reached.
pub(super) struct Reached {
    pub block: Block,
    /// The preorder number of the block's parent in the search tree.
    pub parent: u32,
}

/// A depth-first search from the entry block, which numbers the reachable blocks in preorder.
pub(super) struct Search {
    /// The reachable blocks in preorder.
    pub reached: Vec<Reached>,
    /// The preorder number of each block, indexed by the block's position in the region.
    numbers: Vec<Option<u32>>,
    /// Every branch, as the positions in the region of its source and its target.
    edges: Vec<(u32, u32)>,
}

impl Search {
    /// Searches the blocks of `region` depth first from its entry, and numbers them in preorder.
    pub(super) fn new(ir: &Ir, region: Region) -> Self {
        let blocks: Vec<_> = region.blocks(ir).collect();
        let edges = branch_edges(ir, &blocks);
        let successors = Adjacency::new(blocks.len(), &edges);

        let mut numbers = vec![None; blocks.len()];
        let mut reached = Vec::with_capacity(blocks.len());
        let mut pending = Vec::new();
        if !blocks.is_empty() {
            // The entry block counts as its own parent.
            pending.push((0, 0));
        }
        while let Some((position, parent)) = pending.pop() {
            if numbers[position].is_some() {
                continue;
            }
            let number = reached.len() as u32;
            numbers[position] = Some(number);
            reached.push(Reached {
                block: blocks[position],
                parent,
            });
            for &next in successors.of(position).iter().rev() {
                pending.push((next as usize, number));
            }
        }
        Self {
            reached,
            numbers,
            edges,
        }
    }

    /// Returns the reachable predecessors of each reachable block, all as preorder numbers.
    pub(super) fn predecessors(&self) -> Adjacency {
        let number = |position: u32| self.numbers[position as usize];
        let reversed: Vec<_> = self
            .edges
            .iter()
            .filter_map(|&(from, to)| Some((number(to)?, number(from)?)))
            .collect();
        Adjacency::new(self.reached.len(), &reversed)
    }
}

/// Returns each branch among `blocks` as the positions of its source and its target.
fn branch_edges(ir: &Ir, blocks: &[Block]) -> Vec<(u32, u32)> {
    let positions: HandleTable<_> = blocks.iter().copied().collect();
    let successors: Vec<_> = blocks.iter().map(|block| block.successors(ir)).collect();

    let mut edges = Vec::with_capacity(2 * blocks.len());
    for (from, targets) in (0..).zip(successors) {
        for target in targets {
            // The verifier calls this before it has checked that no branch leaves the region.
            if let Some(to) = positions.get(target) {
                edges.push((from, to));
            }
        }
    }
    edges
}

impl Region {
    /// Returns the blocks that are reachable from the entry, in depth-first preorder. Each block
    /// therefore comes after its dominators.
    pub fn reachable_blocks(self, ir: &Ir) -> Vec<Block> {
        Search::new(ir, self)
            .reached
            .into_iter()
            .map(|reached| reached.block)
            .collect()
    }
}
