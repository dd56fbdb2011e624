//! The branches of one region as a graph of small numbers.
//!
//! A branch lies far from the next in memory. Gathering them once, in order, spares a search from waiting for each.

use super::{Block, HandleTable, Ir, Region};

/// For each of some nodes, a list of others.
pub(super) struct Adjacency {
    /// Where each list starts, and then where the last ends.
    starts: Vec<u32>,
    nodes: Vec<u32>,
}

impl Adjacency {
    /// Sorts `edges` by where they come from, and otherwise keeps their order.
    fn new(count: usize, edges: &[(u32, u32)]) -> Self {
        let mut starts = vec![0; count + 1];
        let mut nodes = vec![0; edges.len()];
        edges
            .iter()
            .for_each(|&(from, _)| starts[from as usize] += 1);
        (0..count).for_each(|node| starts[node + 1] += starts[node]);
        for &(from, to) in edges.iter().rev() {
            starts[from as usize] -= 1;
            nodes[starts[from as usize] as usize] = to;
        }
        Self { starts, nodes }
    }

    pub(super) fn of(&self, node: usize) -> &[u32] {
        &self.nodes[self.starts[node] as usize..self.starts[node + 1] as usize]
    }
}

/// The blocks that a depth-first search reaches from the entry, numbered in the order in which it does.
pub(super) struct Search {
    /// Each with the number of the one that it was reached from.
    pub reached: Vec<(Block, u32)>,
    /// By the place of a block in its region.
    numbers: Vec<Option<u32>>,
    /// From place to place.
    edges: Vec<(u32, u32)>,
}

impl Search {
    pub(super) fn new(ir: &Ir, region: Region) -> Self {
        let blocks: Vec<_> = region.blocks(ir).collect();
        let places: HandleTable<_> = blocks.iter().copied().collect();
        let exits: Vec<_> = blocks.iter().map(|block| block.successors(ir)).collect();
        let mut edges = Vec::with_capacity(2 * blocks.len());
        for (from, targets) in (0..).zip(exits) {
            // The verifier comes here before it has seen that no branch leaves the region.
            edges.extend(targets.filter_map(|to| Some((from, places.get(to)?))));
        }

        let successors = Adjacency::new(blocks.len(), &edges);
        let mut numbers = vec![None; blocks.len()];
        let mut reached = Vec::with_capacity(blocks.len());
        let mut pending = Vec::from_iter(blocks.first().map(|_| (0, 0)));
        while let Some((place, parent)) = pending.pop() {
            if numbers[place].is_none() {
                let number = *numbers[place].insert(reached.len() as u32);
                reached.push((blocks[place], parent));
                pending.extend(
                    successors
                        .of(place)
                        .iter()
                        .rev()
                        .map(|&next| (next as usize, number)),
                );
            }
        }
        Self {
            reached,
            numbers,
            edges,
        }
    }

    /// The blocks that branch to each, among those that are reached and by their numbers.
    pub(super) fn predecessors(&self) -> Adjacency {
        let backwards =
            |&(from, to): &(u32, u32)| self.numbers[to as usize].zip(self.numbers[from as usize]);
        Adjacency::new(
            self.reached.len(),
            &self.edges.iter().filter_map(backwards).collect::<Vec<_>>(),
        )
    }
}

impl Region {
    /// Its blocks to which some path leads from the entry, depth first. So each comes after all that dominate it.
    pub fn reachable_blocks(self, ir: &Ir) -> Vec<Block> {
        Search::new(ir, self)
            .reached
            .into_iter()
            .map(|(block, _)| block)
            .collect()
    }
}
