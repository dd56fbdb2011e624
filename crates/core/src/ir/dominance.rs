//! Dominance among blocks, ops and values.

use hashbrown::HashMap;

use super::flow::{Adjacency, Reached, Search};
use super::{Block, HandleTable, Ir, Op, Region, Value, ValueOrigin};

/// The index that stands for no node.
const NO_NODE: usize = usize::MAX;

/// The dominator tree of one region, by Lengauer and Tarjan's algorithm.
#[derive(Clone, Debug, Default)]
pub struct DominatorTree {
    /// The depth-first number of each block that can be reached.
    numbers: HandleTable<Block>,
    /// The reachable blocks, indexed by depth-first number.
    nodes: Vec<Node>,
}

#[derive(Clone, Debug)]
struct Node {
    block: Block,
    /// The number of the immediate dominator. The entry block is its own dominator.
    dominator: usize,
    /// The node's position in a preorder of the dominator tree. Its subtree holds the positions
    /// `first..first + size`.
    first: usize,
    size: usize,
}

impl DominatorTree {
    /// Computes the tree of `region`.
    pub fn new(ir: &Ir, region: Region) -> Self {
        let search = Search::new(ir, region);
        let node = |&Reached { block, parent }| Node {
            block,
            dominator: parent as usize,
            first: 0,
            size: 1,
        };
        let mut tree = Self {
            numbers: search.reached.iter().map(|reached| reached.block).collect(),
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
            ancestor: vec![NO_NODE; count],
            best: (0..count).collect(),
            semidominator: (0..count).collect(),
            path: Vec::new(),
        };
        // The nodes waiting at each semidominator, as linked lists.
        let mut first_waiting = vec![NO_NODE; count];
        let mut next_waiting = vec![NO_NODE; count];
        for node in (1..count).rev() {
            let parent = self.nodes[node].dominator;
            for &from in predecessors.of(node) {
                let best = forest.eval(from as usize);
                forest.semidominator[node] =
                    forest.semidominator[node].min(forest.semidominator[best]);
            }
            next_waiting[node] =
                std::mem::replace(&mut first_waiting[forest.semidominator[node]], node);
            forest.ancestor[node] = parent;

            let mut waiting = std::mem::replace(&mut first_waiting[parent], NO_NODE);
            while waiting != NO_NODE {
                let best = forest.eval(waiting);
                self.nodes[waiting].dominator =
                    if forest.semidominator[best] < forest.semidominator[waiting] {
                        best
                    } else {
                        parent
                    };
                waiting = next_waiting[waiting];
            }
        }

        // A node whose dominator is not its semidominator shares the dominator of the node noted
        // above.
        for node in 1..count {
            let noted = self.nodes[node].dominator;
            if noted != forest.semidominator[node] {
                self.nodes[node].dominator = self.nodes[noted].dominator;
            }
        }
    }

    /// Computes `size` and `first` for each node. A dominator has a lower number than the nodes
    /// that it dominates.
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
        let node = &self.nodes[self.numbers.get(block)? as usize];
        if node.block == block {
            Some(node)
        } else {
            None
        }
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

    /// Returns the nearest other block that dominates `block`.
    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        let dominator = self.nodes[self.node(block)?.dominator].block;
        if dominator == block {
            None
        } else {
            Some(dominator)
        }
    }

    /// Returns the reachable blocks in a preorder of the dominator tree.
    pub fn preorder(&self) -> Vec<Block> {
        let mut blocks: Vec<_> = self.nodes.iter().map(|node| node.block).collect();
        for node in &self.nodes {
            blocks[node.first] = node.block;
        }
        blocks
    }
}

/// The part of the depth-first tree that has been processed, with compressed paths.
struct Forest {
    /// Each node's ancestor in the forest, or `NO_NODE` for a root.
    ancestor: Vec<usize>,
    /// For each node, the node with the lowest semidominator on the compressed path above it.
    best: Vec<usize>,
    semidominator: Vec<usize>,
    /// Scratch space for path compression.
    path: Vec<usize>,
}

impl Forest {
    /// Returns the node with the lowest semidominator on the way up from `node`, and compresses
    /// that path. This is `EVAL` in Lengauer and Tarjan's paper.
    fn eval(&mut self, node: usize) -> usize {
        let mut top = node;
        while self.ancestor[top] != NO_NODE && self.ancestor[self.ancestor[top]] != NO_NODE {
            self.path.push(top);
            top = self.ancestor[top];
        }
        while let Some(below) = self.path.pop() {
            let above = self.ancestor[below];
            if self.semidominator[self.best[above]] < self.semidominator[self.best[below]] {
                self.best[below] = self.best[above];
            }
            self.ancestor[below] = self.ancestor[above];
        }
        self.best[node]
    }
}

/// Dominance across nested regions. Trees are built on demand and cached, so drop this when
/// branches change.
#[derive(Debug, Default)]
pub struct Dominance {
    trees: HashMap<Region, DominatorTree>,
}

impl Dominance {
    /// Whether `value` is defined on every path to `user`, so that `user` may use it.
    pub fn is_available(&mut self, ir: &Ir, value: Value, user: Op) -> bool {
        let (Some(defining_block), Some(region)) = (value.block(ir), value.region(ir)) else {
            return false;
        };
        let Some(holder) = user.ancestor_in(ir, region) else {
            return false;
        };
        match (holder.block(ir), value.origin(ir)) {
            (Some(block), _) if block != defining_block => {
                self.tree(ir, region).dominates(defining_block, block)
            }
            (_, ValueOrigin::Result(op, _)) => op.is_before(ir, holder) || region.is_graph(ir),
            (_, ValueOrigin::Argument(..)) => true,
        }
    }

    /// Whether `above` has been reached whenever `below` is. An op dominates itself and its
    /// contents.
    pub fn dominates(&mut self, ir: &Ir, above: Op, below: Op) -> bool {
        let (Some(defining_block), Some(region)) = (above.block(ir), above.parent_region(ir))
        else {
            return true;
        };
        let Some(holder) = below.ancestor_in(ir, region) else {
            return false;
        };
        match holder.block(ir) {
            Some(block) if block != defining_block => {
                self.tree(ir, region).dominates(defining_block, block)
            }
            _ => above == holder || above.is_before(ir, holder),
        }
    }

    /// Returns the dominator tree of `region`.
    pub fn tree(&mut self, ir: &Ir, region: Region) -> &DominatorTree {
        self.trees
            .entry(region)
            .or_insert_with(|| DominatorTree::new(ir, region))
    }
}
