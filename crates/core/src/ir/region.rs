//! Regions.

use super::list::Ends;
use super::{Block, Handles, Ir, NONE, Op, Region, RegionData, Values};
use crate::traits::Flags;

impl Ir {
    /// A region that no op holds yet. It goes into an [`OpState`](super::OpState).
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
    /// The op that holds it.
    #[inline]
    #[track_caller]
    pub fn parent(self, ir: &Ir) -> Option<Op> {
        ir.optional(self.data(ir).parent)
    }

    /// Its place among its op's regions.
    #[inline]
    pub fn position(self, ir: &Ir) -> usize {
        self.data(ir).position as usize
    }

    /// Its first block.
    #[inline]
    #[track_caller]
    pub fn entry(self, ir: &Ir) -> Option<Block> {
        ir.optional(self.data(ir).blocks.first)
    }

    /// Its block, if it has exactly one.
    #[inline]
    pub fn only_block(self, ir: &Ir) -> Option<Block> {
        self.entry(ir).filter(|entry| entry.next(ir).is_none())
    }

    /// Its first block, which it must have.
    #[inline]
    #[track_caller]
    pub fn block(self, ir: &Ir) -> Block {
        self.entry(ir).expect("this region has no block")
    }

    /// The last op of its first block, which it must have.
    #[inline]
    #[track_caller]
    pub fn terminator(self, ir: &Ir) -> Op {
        self.block(ir)
            .last_op(ir)
            .expect("this region has no terminator yet")
    }

    /// Whether it has no block.
    #[inline]
    pub fn is_empty(self, ir: &Ir) -> bool {
        self.entry(ir).is_none()
    }

    /// Its blocks, in order.
    #[inline]
    pub fn blocks(self, ir: &Ir) -> impl Iterator<Item = Block> + Clone {
        std::iter::successors(self.entry(ir), |block| block.next(ir))
    }

    /// The ops of all its blocks, without those nested in them.
    pub fn ops(self, ir: &Ir) -> impl Iterator<Item = Op> + Clone {
        self.blocks(ir).flat_map(|block| block.ops(ir))
    }

    /// The arguments of its first block.
    #[inline]
    #[track_caller]
    pub fn arguments(self, ir: &Ir) -> Values<'_> {
        self.entry(ir)
            .map_or(Handles::EMPTY, |entry| entry.arguments(ir))
    }

    /// Whether its ops may be in any order, and use one another in cycles. An unknown op's may.
    #[inline]
    pub fn is_graph(self, ir: &Ir) -> bool {
        self.only_block(ir).is_some()
            && self
                .parent(ir)
                .is_some_and(|op| op.has_flag(ir, Flags::GRAPH_REGIONS))
    }

    /// Adds an empty block after the others.
    #[inline]
    pub fn add_block(self, ir: &mut Ir) -> Block {
        let block = ir.create_block();
        block.move_into(ir, self, None);
        block
    }

    /// Moves all its blocks into `target`, before `next` or else to the end.
    pub fn move_blocks(self, ir: &mut Ir, target: Region, next: Option<Block>) {
        while let Some(block) = self.entry(ir) {
            block.move_into(ir, target, next);
        }
    }

    /// Erases all its blocks.
    #[track_caller]
    pub fn clear(self, ir: &mut Ir) {
        let blocks: Vec<_> = self.blocks(ir).collect();
        ir.erase_blocks(&blocks);
    }
}
