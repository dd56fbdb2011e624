//! Reading and editing blocks and their arguments.

use smallvec::SmallVec;

use super::list::{Ends, Links};
use super::{
    ARGUMENT, Block, BlockData, ERASED, Handles, Ir, Location, NONE, Op, Position, Region, Use,
    Value, Values,
};
use crate::Type;
use crate::schema::Flags;

impl Ir {
    /// Creates an empty block that is in no region yet.
    pub fn create_block(&mut self) -> Block {
        self.blocks.push(BlockData {
            links: Links::DETACHED,
            ops: Ends::EMPTY,
            first_use: NONE,
            arguments: SmallVec::new(),
            argument_locations: SmallVec::new(),
        });
        self.handle(self.blocks.len() as u32 - 1)
    }
}

impl Block {
    /// Returns the region that holds this block.
    #[inline]
    #[track_caller]
    pub fn region(self, ir: &Ir) -> Option<Region> {
        ir.optional(self.data(ir).links.parent)
    }

    /// Returns the op that holds this block.
    #[inline]
    pub fn parent(self, ir: &Ir) -> Option<Op> {
        self.region(ir)?.parent(ir)
    }

    /// Returns the next block in the same region.
    #[inline]
    pub fn next(self, ir: &Ir) -> Option<Block> {
        ir.optional(self.data(ir).links.next)
    }

    /// Whether this block is the first of its region.
    #[inline]
    pub fn is_entry(self, ir: &Ir) -> bool {
        self.data(ir).links.previous == NONE
    }

    /// Returns the block's arguments.
    #[inline]
    #[track_caller]
    pub fn arguments(self, ir: &Ir) -> Values<'_> {
        ir.handles(&self.data(ir).arguments)
    }

    /// Returns the block's first op.
    #[inline]
    #[track_caller]
    pub fn first_op(self, ir: &Ir) -> Option<Op> {
        ir.optional(self.data(ir).ops.first)
    }

    /// Returns the block's last op.
    #[inline]
    #[track_caller]
    pub fn last_op(self, ir: &Ir) -> Option<Op> {
        ir.optional(self.data(ir).ops.last)
    }

    /// Returns the block's last op, if that op is known to be a terminator.
    #[inline]
    pub fn terminator(self, ir: &Ir) -> Option<Op> {
        self.last_op(ir)
            .filter(|op| op.has_flag(ir, Flags::TERMINATOR))
    }

    /// Iterates over the block's ops, in order.
    #[inline]
    pub fn ops(self, ir: &Ir) -> impl Iterator<Item = Op> + Clone {
        std::iter::successors(self.first_op(ir), |op| op.next(ir))
    }

    /// Iterates over the block's ops, without the terminator.
    pub fn body(self, ir: &Ir) -> impl Iterator<Item = Op> + Clone {
        let terminator = self.terminator(ir);
        self.ops(ir).filter(move |&op| Some(op) != terminator)
    }

    /// Returns the blocks that this block's last op may branch to.
    #[inline]
    pub fn successors(self, ir: &Ir) -> Handles<'_, Block> {
        self.last_op(ir)
            .map_or(Handles::EMPTY, |op| op.successors(ir))
    }

    /// Iterates over the branches to this block. Each is an op and a position among that op's
    /// successors.
    pub fn branches(self, ir: &Ir) -> impl Iterator<Item = Use> + Clone {
        let first_use = self.data(ir).first_use;
        ir.successor_slots().uses(first_use).map(|(slot, owner)| {
            let edges = ir.ops[owner as usize].edges;
            let first_slot = ir.edges[edges as usize].successors.start;
            Use {
                op: ir.handle(owner),
                position: (slot - first_slot) as usize,
            }
        })
    }

    /// Iterates over the blocks that branch to this one. A block appears once for each such branch.
    pub fn predecessors(self, ir: &Ir) -> impl Iterator<Item = Block> {
        self.branches(ir).filter_map(|branch| branch.op.block(ir))
    }

    /// Adds an argument after the others.
    #[inline]
    pub fn add_argument(self, ir: &mut Ir, ty: Type, location: Location) -> Value {
        let position = self.arguments(ir).len() as u32;
        let value = ir.create_value(ty, self.index, ARGUMENT | position);
        let data = self.data_mut(ir);
        data.arguments.push(value.index);
        data.argument_locations.push(location);
        ir.revision += 1;
        value
    }

    /// Inserts arguments, the first of them at `position`, and returns them.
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

    /// Erases the arguments whose positions `is_kept` rejects.
    ///
    /// # Panics
    ///
    /// Panics if an erased argument is still used.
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

    /// Updates the position that each argument records, starting at position `from`.
    fn renumber_arguments(self, ir: &mut Ir, from: usize) {
        let arguments = &ir.blocks[self.index as usize].arguments;
        for (position, &value) in arguments.iter().enumerate().skip(from) {
            ir.values[value as usize].position = ARGUMENT | position as u32;
        }
    }

    /// Moves this block into `region`, before `next` or else to the end.
    ///
    /// # Panics
    ///
    /// Panics if `next` is this block or is not in `region`.
    #[track_caller]
    pub fn move_into(self, ir: &mut Ir, region: Region, next: Option<Block>) {
        assert!(
            next.is_none_or(|next| next != self && next.region(ir) == Some(region)),
            "`next` must be in `region`"
        );
        self.detach(ir);
        region.assert_live(ir);

        let next = next.map_or(NONE, |block| block.index);
        let list = &mut ir.regions[region.index as usize].blocks;
        list.insert(&mut ir.blocks, region.index, self.index, next);
    }

    fn detach(self, ir: &mut Ir) {
        if let Some(region) = self.region(ir) {
            let list = &mut ir.regions[region.index as usize].blocks;
            list.remove(&mut ir.blocks, self.index);
        }
        ir.revision += 1;
    }

    /// Moves `first` and the ops after it to a new block, which follows this one, and returns the
    /// new block.
    ///
    /// # Panics
    ///
    /// Panics if `first` is not in this block.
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

    /// Moves this block's ops to `position`, replaces its arguments with `arguments`, and erases
    /// the block.
    ///
    /// To merge a block into its predecessor, erase the predecessor's branch and inline at the
    /// predecessor's end.
    ///
    /// # Panics
    ///
    /// Panics if the number of `arguments` is wrong, or if an op still branches to this block.
    #[track_caller]
    pub fn inline_at(self, ir: &mut Ir, position: Position, arguments: &[Value]) {
        assert!(
            arguments.len() == self.arguments(ir).len(),
            "each argument of an inlined block needs a value"
        );
        for (index, &value) in arguments.iter().enumerate() {
            self.arguments(ir).at(index).replace_uses(ir, value);
        }
        while let Some(op) = self.first_op(ir) {
            op.move_to(ir, position);
        }
        self.erase(ir);
    }

    /// Erases this block and everything in it.
    ///
    /// # Panics
    ///
    /// Panics if an op outside the block still uses one of its values or branches to it.
    #[track_caller]
    pub fn erase(self, ir: &mut Ir) {
        ir.erase_blocks(&[self]);
    }

    /// Erases a block whose ops have already been erased.
    #[track_caller]
    pub(super) fn erase_emptied(self, ir: &mut Ir) {
        assert!(
            self.branches(ir).next().is_none(),
            "a block was erased while an op still branches to it"
        );
        self.retain_arguments(ir, |_| false);
        self.detach(ir);
        self.data_mut(ir).links.parent = ERASED;
    }
}
