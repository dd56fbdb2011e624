//! Reading and editing regions.

use super::list::Ends;
use super::walk::first_from;
use super::{Block, Handles, Ir, NONE, Op, Region, RegionData, Values};
use crate::schema::Flags;

impl Ir {
    /// Creates an empty region that no op holds yet, for use in an [`OpState`](super::OpState).
    pub fn create_region(&mut self) -> Region {
        self.regions.push(RegionData {
            parent: NONE,
            position: 0,
            blocks: Ends::EMPTY,
        });
        self.handle(self.regions.len() as u32 - 1)
    }
}

impl Region {
    /// Returns the op that holds this region.
    #[inline]
    #[track_caller]
    pub fn parent(self, ir: &Ir) -> Option<Op> {
        ir.optional(self.data(ir).parent)
    }

    /// Returns the position of this region among its op's regions.
    #[inline]
    pub fn position(self, ir: &Ir) -> usize {
        self.data(ir).position as usize
    }

    /// Returns the entry block, or `None` if the region is empty.
    #[inline]
    #[track_caller]
    pub fn entry(self, ir: &Ir) -> Option<Block> {
        ir.optional(self.data(ir).blocks.first)
    }

    /// Returns the region's block, if it has exactly one.
    #[inline]
    pub fn only_block(self, ir: &Ir) -> Option<Block> {
        self.entry(ir).filter(|entry| entry.next(ir).is_none())
    }

    /// Returns the entry block.
    ///
    /// # Panics
    ///
    /// Panics if the region is empty.
    #[inline]
    #[track_caller]
    pub fn block(self, ir: &Ir) -> Block {
        self.entry(ir).expect("this region has no block")
    }

    /// Returns the last op of the entry block.
    ///
    /// # Panics
    ///
    /// Panics if the region or its entry block is empty.
    #[inline]
    #[track_caller]
    pub fn terminator(self, ir: &Ir) -> Op {
        self.block(ir)
            .last_op(ir)
            .expect("this region has no terminator yet")
    }

    /// Whether the region has no block.
    #[inline]
    pub fn is_empty(self, ir: &Ir) -> bool {
        self.entry(ir).is_none()
    }

    /// Iterates over the region's blocks, in order.
    #[inline]
    pub fn blocks(self, ir: &Ir) -> impl Iterator<Item = Block> + Clone {
        std::iter::successors(self.entry(ir), |block| block.next(ir))
    }

    /// Iterates over the ops of all the region's blocks, without the ops nested in them.
    pub fn ops(self, ir: &Ir) -> impl Iterator<Item = Op> + Clone {
        // This is several times as fast as a `flat_map` over the blocks.
        let after = |op: &Op| {
            op.next(ir)
                .or_else(|| first_from(ir, op.block(ir)?.next(ir)))
        };
        std::iter::successors(first_from(ir, self.entry(ir)), after)
    }

    /// Returns the arguments of the entry block. An empty region has none.
    #[inline]
    #[track_caller]
    pub fn arguments(self, ir: &Ir) -> Values<'_> {
        self.entry(ir)
            .map_or(Handles::EMPTY, |entry| entry.arguments(ir))
    }

    /// Whether this is a graph region, whose ops may be in any order and may use one another in
    /// cycles. A single-block region of an unregistered op counts as one.
    #[inline]
    pub fn is_graph(self, ir: &Ir) -> bool {
        self.only_block(ir).is_some()
            && self
                .parent(ir)
                .is_some_and(|op| op.has_flag(ir, Flags::GRAPH_REGIONS))
    }

    /// Appends an empty block, and returns it.
    #[inline]
    pub fn add_block(self, ir: &mut Ir) -> Block {
        let block = ir.create_block();
        block.move_into(ir, self, None);
        block
    }

    /// Moves all the region's blocks into `target`, before `next` or else to the end.
    pub fn move_blocks(self, ir: &mut Ir, target: Region, next: Option<Block>) {
        while let Some(block) = self.entry(ir) {
            block.move_into(ir, target, next);
        }
    }

    /// Erases all the region's blocks.
    #[track_caller]
    pub fn clear(self, ir: &mut Ir) {
        let blocks: Vec<_> = self.blocks(ir).collect();
        ir.erase_blocks(&blocks);
    }
}
