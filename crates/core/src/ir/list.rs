//! The doubly linked lists of ops in a block and of blocks in a region, over indices.

use super::{BlockData, NONE, OpData};

#[derive(Clone, Copy)]
pub(super) struct Links {
    pub parent: u32,
    pub previous: u32,
    pub next: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Ends {
    pub first: u32,
    pub last: u32,
}

pub(super) trait Node {
    fn links(&mut self) -> &mut Links;
}

impl Node for OpData {
    fn links(&mut self) -> &mut Links {
        &mut self.links
    }
}

impl Node for BlockData {
    fn links(&mut self) -> &mut Links {
        &mut self.links
    }
}

impl Links {
    pub(super) const DETACHED: Self = Self {
        parent: NONE,
        previous: NONE,
        next: NONE,
    };
}

impl Ends {
    pub(super) const EMPTY: Self = Self {
        first: NONE,
        last: NONE,
    };

    fn after<'a>(&'a mut self, nodes: &'a mut [impl Node], node: u32) -> &'a mut u32 {
        nodes
            .get_mut(node as usize)
            .map_or(&mut self.first, |node| &mut node.links().next)
    }

    fn before<'a>(&'a mut self, nodes: &'a mut [impl Node], node: u32) -> &'a mut u32 {
        nodes
            .get_mut(node as usize)
            .map_or(&mut self.last, |node| &mut node.links().previous)
    }

    /// Puts `node` before `next`, or last if that is `NONE`.
    #[inline]
    pub(super) fn insert(&mut self, nodes: &mut [impl Node], parent: u32, node: u32, next: u32) {
        let previous = std::mem::replace(self.before(nodes, next), node);
        *self.after(nodes, previous) = node;
        *nodes[node as usize].links() = Links {
            parent,
            previous,
            next,
        };
    }

    #[inline]
    pub(super) fn remove(&mut self, nodes: &mut [impl Node], node: u32) {
        let Links { previous, next, .. } =
            std::mem::replace(nodes[node as usize].links(), Links::DETACHED);
        *self.after(nodes, previous) = next;
        *self.before(nodes, next) = previous;
    }
}
