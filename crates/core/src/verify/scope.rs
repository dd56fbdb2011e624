//! Tracks which values may be used at the point that the verifier's walk has reached.
//!
//! Most uses are of a value that the walk has already passed, in the current block or an entry
//! block of an enclosing region. One comparison with `limits` accepts those. Other uses need a
//! dominator tree.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use crate::schema::Flags;
use crate::{Block, DominatorTree, Handle, Ir, Op, Region, Value};

#[derive(Clone)]
pub(super) struct Scope {
    /// For each block, the order number below which its values are known to dominate the current
    /// op. The limit is 0 for most blocks.
    limits: SmallVec<[u64; 8]>,
    /// For each region, its depth: its index in `open`. The number is stale unless the region is
    /// open.
    depths: SmallVec<[u32; 8]>,
    /// The regions that have been entered and not left, outermost first.
    open: SmallVec<[OpenRegion; 4]>,
    /// The depth of the innermost open region that is isolated from above.
    isolated_depth: u32,
}

/// A region that the walk is inside.
#[derive(Clone)]
struct OpenRegion {
    region: Region,
    entry: Block,
    /// The block that is being checked.
    block: Block,
    /// The dominator tree, if the region has several blocks.
    tree: Option<Arc<DominatorTree>>,
    /// The `isolated_depth` to restore when the walk leaves this region.
    outer_isolated_depth: u32,
}

impl Scope {
    pub(super) fn new(ir: &Ir) -> Self {
        Self {
            limits: smallvec![0; ir.block_capacity()],
            depths: smallvec![0; ir.region_capacity()],
            open: SmallVec::new(),
            isolated_depth: 0,
        }
    }

    /// Enters `region`, a region of `parent` that has at least one block.
    pub(super) fn enter(&mut self, ir: &Ir, parent: Op, region: Region) {
        let entry = region.block(ir);
        let depth = self.open.len() as u32;
        let tree = if entry.next(ir).is_some() {
            Some(Arc::new(DominatorTree::new(ir, region)))
        } else {
            None
        };

        self.depths[region.index()] = depth;
        self.open.push(OpenRegion {
            region,
            entry,
            block: entry,
            tree,
            outer_isolated_depth: self.isolated_depth,
        });
        if parent.has_flag(ir, Flags::ISOLATED) {
            self.isolated_depth = depth;
        }
    }

    /// Leaves the innermost open region.
    pub(super) fn leave(&mut self) {
        if let Some(open) = self.open.pop() {
            self.limits[open.entry.index()] = 0;
            self.limits[open.block.index()] = 0;
            self.isolated_depth = open.outer_isolated_depth;
        }
    }

    /// Leaves all regions but the outermost, after a walk that an error has cut short.
    pub(super) fn unwind(&mut self) {
        while self.open.len() > 1 {
            self.leave();
        }
    }

    /// Moves on to a block of the innermost region.
    pub(super) fn move_to(&mut self, block: Block) {
        if let Some(open) = self.open.last_mut() {
            self.limits[open.block.index()] = 0;
            open.block = block;
            // The entry block dominates all the others.
            self.limits[open.entry.index()] = u64::MAX;
        }
    }

    /// Moves on to `op`, which is in the current `block`.
    #[inline(always)]
    pub(super) fn reach(&mut self, ir: &Ir, block: Block, op: Op) {
        self.limits[block.index()] = op.order(ir);
    }

    /// Whether the current op may use `value`.
    #[inline(always)]
    pub(super) fn holds(&self, ir: &Ir, value: Value) -> bool {
        (self.isolated_depth == 0 && self.has_passed(ir, value)) || self.holds_slow(ir, value)
    }

    /// Whether `limits` shows that the definition of `value` dominates the current op.
    #[inline(always)]
    fn has_passed(&self, ir: &Ir, value: Value) -> bool {
        let (block, order) = value.block_and_order(ir);
        self.limits.get(block).is_some_and(|&limit| order < limit)
    }

    /// The slow path of [`Self::holds`], which considers isolation, dominator trees and graph
    /// regions.
    #[inline(never)]
    fn holds_slow(&self, ir: &Ir, value: Value) -> bool {
        let (Some(defining_block), Some(depth)) = (value.block(ir), self.depth_of(ir, value))
        else {
            return false;
        };
        if depth < self.isolated_depth {
            return false;
        }
        if self.has_passed(ir, value) {
            return true;
        }

        let open = &self.open[depth as usize];
        if let Some(tree) = &open.tree
            && defining_block != open.block
            && tree.dominates(defining_block, open.block)
        {
            return true;
        }
        open.region.is_graph(ir)
    }

    /// Returns the depth of the region that defines `value`, if that region is open.
    fn depth_of(&self, ir: &Ir, value: Value) -> Option<u32> {
        let region = value.region(ir)?;
        let depth = self.depths[region.index()];
        let open = self.open.get(depth as usize)?;
        (open.region == region).then_some(depth)
    }

    /// Whether no isolated op lies between the current op and the region that defines `value`.
    /// Returns `None` if that region does not enclose the current op.
    pub(super) fn is_visible(&self, ir: &Ir, value: Value) -> Option<bool> {
        let depth = self.depth_of(ir, value)?;
        Some(depth >= self.isolated_depth)
    }

    /// Whether the current block is reachable from the entry of its region.
    pub(super) fn is_reachable(&self) -> bool {
        if let Some(open) = self.open.last()
            && let Some(tree) = &open.tree
        {
            return tree.is_reachable(open.block);
        }
        true
    }
}
