//! Blocks.

use smallvec::SmallVec;

use super::list::{Ends, Links};
use super::{
    ARGUMENT, Block, BlockData, ERASED, Handles, Ir, Location, NONE, Op, Position, Region, Use,
    Value, Values,
};
use crate::Type;
use crate::traits::Flags;

impl Ir {
    /// A block that is in no region yet.
    pub fn create_block(&mut self) -> Block {
        let arguments = SmallVec::new();
        let argument_locations = SmallVec::new();
        self.blocks.push(BlockData {
            links: Links::DETACHED,
            ops: Ends::EMPTY,
            arguments,
            argument_locations,
        });
        self.successors.add_target();
        self.handle(self.blocks.len() as u32 - 1)
    }
}

impl Block {
    /// The region that holds it.
    #[inline]
    #[track_caller]
    pub fn region(self, ir: &Ir) -> Option<Region> {
        ir.optional(self.data(ir).links.parent)
    }

    /// The op that holds it.
    #[inline]
    pub fn parent(self, ir: &Ir) -> Option<Op> {
        self.region(ir)?.parent(ir)
    }

    /// The block after it in its region.
    #[inline]
    pub fn next(self, ir: &Ir) -> Option<Block> {
        ir.optional(self.data(ir).links.next)
    }

    /// Whether it is the first of its region.
    #[inline]
    pub fn is_entry(self, ir: &Ir) -> bool {
        self.data(ir).links.previous == NONE
    }

    /// Its arguments.
    #[inline]
    #[track_caller]
    pub fn arguments(self, ir: &Ir) -> Values<'_> {
        ir.handles(&self.data(ir).arguments)
    }

    /// Its first op.
    #[inline]
    #[track_caller]
    pub fn first_op(self, ir: &Ir) -> Option<Op> {
        ir.optional(self.data(ir).ops.first)
    }

    /// Its last op.
    #[inline]
    #[track_caller]
    pub fn last_op(self, ir: &Ir) -> Option<Op> {
        ir.optional(self.data(ir).ops.last)
    }

    /// Its last op, if that is known to be a terminator.
    #[inline]
    pub fn terminator(self, ir: &Ir) -> Option<Op> {
        self.last_op(ir)
            .filter(|op| op.has_flag(ir, Flags::TERMINATOR))
    }

    /// Its ops, in order.
    #[inline]
    pub fn ops(self, ir: &Ir) -> impl Iterator<Item = Op> + Clone {
        std::iter::successors(self.first_op(ir), |op| op.next(ir))
    }

    /// Its ops, without the terminator.
    pub fn body(self, ir: &Ir) -> impl Iterator<Item = Op> + Clone {
        let terminator = self.terminator(ir);
        self.ops(ir).filter(move |&op| Some(op) != terminator)
    }

    /// The blocks that its last op may branch to.
    #[inline]
    pub fn successors(self, ir: &Ir) -> Handles<'_, Block> {
        self.last_op(ir)
            .map_or(Handles::EMPTY, |op| op.successors(ir))
    }

    /// The branches to it: each is an op and a position among that op's successors.
    pub fn branches(self, ir: &Ir) -> impl Iterator<Item = Use> + Clone {
        self.data(ir);
        ir.successors.uses(self.index).map(|(slot, owner)| {
            let start = ir.edges[ir.ops[owner as usize].edges as usize]
                .successors
                .start;
            Use {
                op: ir.handle(owner),
                position: (slot - start) as usize,
            }
        })
    }

    /// The block of each branch to it.
    pub fn predecessors(self, ir: &Ir) -> impl Iterator<Item = Block> {
        self.branches(ir).filter_map(|branch| branch.op.block(ir))
    }

    /// Adds an argument after the others.
    #[inline]
    pub fn add_argument(self, ir: &mut Ir, ty: Type, location: Location) -> Value {
        let value = ir.create_value(ty, self.index, ARGUMENT | self.arguments(ir).len() as u32);
        let data = self.data_mut(ir);
        data.arguments.push(value.index);
        data.argument_locations.push(location);
        ir.revision += 1;
        value
    }

    /// Adds arguments, the first of them at `position`.
    pub fn insert_arguments(
        self,
        ir: &mut Ir,
        position: usize,
        types: &[Type],
        location: Location,
    ) -> Vec<Value> {
        let added = types
            .iter()
            .map(|&ty| self.add_argument(ir, ty, location))
            .collect();
        let data = self.data_mut(ir);
        data.arguments[position..].rotate_right(types.len());
        data.argument_locations[position..].rotate_right(types.len());
        self.renumber_arguments(ir, position);
        added
    }

    /// Erases the arguments whose positions `is_kept` rejects. They must be unused.
    #[track_caller]
    pub fn retain_arguments(self, ir: &mut Ir, is_kept: impl Fn(usize) -> bool) {
        let data = self.data_mut(ir);
        let arguments = std::mem::take(&mut data.arguments);
        let locations = std::mem::take(&mut data.argument_locations);
        for (position, (value, location)) in arguments.into_iter().zip(locations).enumerate() {
            if is_kept(position) {
                self.data_mut(ir).arguments.push(value);
                self.data_mut(ir).argument_locations.push(location);
            } else {
                ir.erase_value(value);
            }
        }
        self.renumber_arguments(ir, 0);
        ir.revision += 1;
    }

    fn renumber_arguments(self, ir: &mut Ir, from: usize) {
        for (position, &value) in ir.blocks[self.index as usize]
            .arguments
            .iter()
            .enumerate()
            .skip(from)
        {
            ir.values[value as usize].position = ARGUMENT | position as u32;
        }
    }

    /// Moves it into `region`, before `next` or else to the end.
    #[track_caller]
    pub fn move_into(self, ir: &mut Ir, region: Region, next: Option<Block>) {
        assert!(
            next.is_none_or(|next| next != self && next.region(ir) == Some(region)),
            "`next` must be in `region`"
        );
        self.detach(ir);
        region.data(ir);
        let next = next.map_or(NONE, |block| block.index);
        ir.regions[region.index as usize].blocks.insert(
            &mut ir.blocks,
            region.index,
            self.index,
            next,
        );
    }

    fn detach(self, ir: &mut Ir) {
        if let Some(region) = self.region(ir) {
            ir.regions[region.index as usize]
                .blocks
                .remove(&mut ir.blocks, self.index);
        }
        ir.revision += 1;
    }

    /// Moves `first` and the ops after it to a new block, which follows this one.
    #[track_caller]
    pub fn split_before(self, ir: &mut Ir, first: Op) -> Block {
        assert!(
            first.block(ir) == Some(self),
            "a block is split before one of its own ops"
        );
        let tail = ir.create_block();
        if let Some(region) = self.region(ir) {
            tail.move_into(ir, region, self.next(ir));
        }
        let mut next = Some(first);
        while let Some(op) = next {
            next = op.next(ir);
            op.move_to(ir, Position::End(tail));
        }
        tail
    }

    /// Moves its ops to `position`, with `arguments` in place of its own, and erases it.
    ///
    /// To merge it into its predecessor, erase the branch there and give that block's end.
    #[track_caller]
    pub fn inline_at(self, ir: &mut Ir, position: Position, arguments: &[Value]) {
        assert!(
            arguments.len() == self.arguments(ir).len(),
            "each argument of an inlined block needs a value"
        );
        for (place, &value) in arguments.iter().enumerate() {
            self.arguments(ir).at(place).replace_uses(ir, value);
        }
        while let Some(op) = self.first_op(ir) {
            op.move_to(ir, position);
        }
        self.erase(ir);
    }

    /// Erases it with all that it holds. Nothing outside may still use its values or branch to it.
    #[track_caller]
    pub fn erase(self, ir: &mut Ir) {
        ir.erase_blocks(&[self]);
    }

    /// Erases a block that has lost its ops.
    #[track_caller]
    pub(super) fn bury(self, ir: &mut Ir) {
        assert!(
            self.branches(ir).next().is_none(),
            "a block was erased while an op still branches to it"
        );
        self.retain_arguments(ir, |_| false);
        self.detach(ir);
        self.data_mut(ir).links.parent = ERASED;
    }
}
