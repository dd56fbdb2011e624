//! Doubly linked lists, of the ops in a block and of the blocks in a region. Links are indices, and
//! `NONE` stands for no node.

use super::{BlockData, NONE, OpData};

/// A node's place in a list.
#[derive(Clone, Copy)]
pub(super) struct Links {
    /// The block or region that owns the list.
    pub parent: u32,
    pub previous: u32,
    pub next: u32,
}

/// The first and the last node of a list.
#[derive(Clone, Copy)]
pub(super) struct Ends {
    pub first: u32,
    pub last: u32,
}

/// A row that can be in a list.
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

    /// Returns the forward link of `node`, or the link to the first node if `node` is `NONE`.
    fn after<'a>(&'a mut self, nodes: &'a mut [impl Node], node: u32) -> &'a mut u32 {
        nodes
            .get_mut(node as usize)
            .map_or(&mut self.first, |node| &mut node.links().next)
    }

    /// Returns the backward link of `node`, or the link to the last node if `node` is `NONE`.
    fn before<'a>(&'a mut self, nodes: &'a mut [impl Node], node: u32) -> &'a mut u32 {
        nodes
            .get_mut(node as usize)
            .map_or(&mut self.last, |node| &mut node.links().previous)
    }

    /// Inserts `node` before `next`, or at the end if `next` is `NONE`.
    #[inline(always)]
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
