//! Which blocks and values are sure to have been reached before others.

use hashbrown::HashMap;

use super::flow::{Adjacency, Search};
use super::{Block, HandleTable, Ir, Op, Region, Value, ValueOrigin};

const UNSEEN: usize = usize::MAX;

/// The dominator tree of one region, by Lengauer and Tarjan's algorithm.
#[derive(Clone, Debug, Default)]
pub struct DominatorTree {
    /// The depth-first number of each block that can be reached.
    numbers: HandleTable<Block>,
    nodes: Vec<Node>,
}

#[derive(Clone, Debug)]
struct Node {
    block: Block,
    dominator: usize,
    /// Its subtree holds the preorder numbers `first..first + size`.
    first: usize,
    size: usize,
}

impl DominatorTree {
    /// Computes the tree of `region`.
    pub fn new(ir: &Ir, region: Region) -> Self {
        let search = Search::new(ir, region);
        let node = |&(block, parent)| Node {
            block,
            dominator: parent as usize,
            first: 0,
            size: 1,
        };
        let mut tree = Self {
            numbers: search.reached.iter().map(|reached| reached.0).collect(),
            nodes: search.reached.iter().map(node).collect(),
        };
        tree.find_dominators(&search.predecessors());
        tree.number_subtrees();
        tree
    }

    /// Replaces each node's depth-first parent with its immediate dominator.
    fn find_dominators(&mut self, predecessors: &Adjacency) {
        let count = self.nodes.len();
        let mut forest = Forest {
            ancestor: vec![UNSEEN; count],
            best: (0..count).collect(),
            semi: (0..count).collect(),
            path: Vec::new(),
        };
        // The nodes waiting at each semidominator, as linked lists.
        let mut first_waiting = vec![UNSEEN; count];
        let mut next_waiting = vec![UNSEEN; count];
        for node in (1..count).rev() {
            let parent = self.nodes[node].dominator;
            for &from in predecessors.of(node) {
                let best = forest.lowest(from as usize);
                forest.semi[node] = forest.semi[node].min(forest.semi[best]);
            }
            next_waiting[node] = std::mem::replace(&mut first_waiting[forest.semi[node]], node);
            forest.ancestor[node] = parent;
            let mut waiting = std::mem::replace(&mut first_waiting[parent], UNSEEN);
            while waiting != UNSEEN {
                let best = forest.lowest(waiting);
                self.nodes[waiting].dominator = if forest.semi[best] < forest.semi[waiting] {
                    best
                } else {
                    parent
                };
                waiting = next_waiting[waiting];
            }
        }
        for node in 1..count {
            if self.nodes[node].dominator != forest.semi[node] {
                self.nodes[node].dominator = self.nodes[self.nodes[node].dominator].dominator;
            }
        }
    }

    fn number_subtrees(&mut self) {
        for node in (1..self.nodes.len()).rev() {
            let Node {
                dominator, size, ..
            } = self.nodes[node];
            self.nodes[dominator].size += size;
        }
        let mut used = vec![1; self.nodes.len()];
        for node in 1..self.nodes.len() {
            let Node {
                dominator, size, ..
            } = self.nodes[node];
            self.nodes[node].first = self.nodes[dominator].first + used[dominator];
            used[dominator] += size;
        }
    }

    fn node(&self, block: Block) -> Option<&Node> {
        Some(&self.nodes[self.numbers.get(block)? as usize]).filter(|node| node.block == block)
    }

    /// Whether some path leads from the entry to `block`.
    pub fn is_reachable(&self, block: Block) -> bool {
        self.node(block).is_some()
    }

    /// Whether every path from the entry to `below` passes `above`. A block dominates itself.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let Some(below) = self.node(below) else {
            return true;
        };
        self.node(above)
            .is_some_and(|above| (above.first..above.first + above.size).contains(&below.first))
    }

    /// The nearest other block that dominates `block`.
    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        Some(self.nodes[self.node(block)?.dominator].block).filter(|&dominator| dominator != block)
    }

    /// The blocks that can be reached, each directly before all those that it dominates.
    pub fn preorder(&self) -> Vec<Block> {
        let mut blocks: Vec<_> = self.nodes.iter().map(|node| node.block).collect();
        self.nodes
            .iter()
            .for_each(|node| blocks[node.first] = node.block);
        blocks
    }
}

/// The part of the depth-first tree that has been processed, with compressed paths.
struct Forest {
    ancestor: Vec<usize>,
    best: Vec<usize>,
    semi: Vec<usize>,
    path: Vec<usize>,
}

impl Forest {
    /// The node with the lowest semidominator on the way up from `node`.
    fn lowest(&mut self, node: usize) -> usize {
        let mut top = node;
        while self.ancestor[top] != UNSEEN && self.ancestor[self.ancestor[top]] != UNSEEN {
            self.path.push(top);
            top = self.ancestor[top];
        }
        while let Some(below) = self.path.pop() {
            let above = self.ancestor[below];
            if self.semi[self.best[above]] < self.semi[self.best[below]] {
                self.best[below] = self.best[above];
            }
            self.ancestor[below] = self.ancestor[above];
        }
        self.best[node]
    }
}

/// Dominance across nested regions. It builds trees as they are needed; drop it when branches change.
#[derive(Debug, Default)]
pub struct Dominance {
    trees: HashMap<Region, DominatorTree>,
}

impl Dominance {
    /// Whether `value` is defined on every path to `user`, so that `user` may use it.
    pub fn is_available(&mut self, ir: &Ir, value: Value, user: Op) -> bool {
        let (Some(home), Some(region)) = (value.block(ir), value.region(ir)) else {
            return false;
        };
        let Some(holder) = user.ancestor_in(ir, region) else {
            return false;
        };
        match (holder.block(ir), value.origin(ir)) {
            (Some(block), _) if block != home => self.tree(ir, region).dominates(home, block),
            (_, ValueOrigin::Result(op, _)) => op.is_before(ir, holder) || region.is_graph(ir),
            (_, ValueOrigin::Argument(..)) => true,
        }
    }

    /// Whether `above` has been reached whenever `below` is. An op dominates itself and its contents.
    pub fn dominates(&mut self, ir: &Ir, above: Op, below: Op) -> bool {
        let (Some(home), Some(region)) = (above.block(ir), above.parent_region(ir)) else {
            return true;
        };
        let Some(holder) = below.ancestor_in(ir, region) else {
            return false;
        };
        match holder.block(ir) {
            Some(block) if block != home => self.tree(ir, region).dominates(home, block),
            _ => above == holder || above.is_before(ir, holder),
        }
    }

    /// The tree of one region.
    pub fn tree(&mut self, ir: &Ir, region: Region) -> &DominatorTree {
        self.trees
            .entry(region)
            .or_insert_with(|| DominatorTree::new(ir, region))
    }
}
