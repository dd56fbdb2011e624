//! Which values may be used at the point that the verifier's walk has reached.

use std::sync::Arc;

use crate::traits::Flags;
use crate::{Block, DominatorTree, Handle, Ir, Op, Region, Value};

#[derive(Clone)]
pub(super) struct Scope {
    /// For each block, the order number before which its values are known to be defined. It is 0 for most.
    limits: Vec<u64>,
    /// For each region, its place in `open`, or a stale number.
    places: Vec<u32>,
    /// The regions that have been entered and not left, outermost first.
    open: Vec<Open>,
    /// The place of the innermost one that is isolated from above.
    isolation: u32,
}

#[derive(Clone)]
struct Open {
    region: Region,
    entry: Block,
    /// The block that is being checked.
    block: Block,
    /// Only a region of several blocks has one.
    tree: Option<Arc<DominatorTree>>,
    outer_isolation: u32,
}

impl Scope {
    pub(super) fn new(ir: &Ir) -> Self {
        Self {
            limits: vec![0; ir.block_capacity()],
            places: vec![0; ir.region_capacity()],
            open: Vec::new(),
            isolation: 0,
        }
    }

    pub(super) fn enter(&mut self, ir: &Ir, parent: Op, region: Region) {
        let entry = region.block(ir);
        let place = self.open.len() as u32;
        let tree = entry
            .next(ir)
            .map(|_| Arc::new(DominatorTree::new(ir, region)));
        self.places[region.index()] = place;
        self.open.push(Open {
            region,
            entry,
            block: entry,
            tree,
            outer_isolation: self.isolation,
        });
        if parent.has_flag(ir, Flags::ISOLATED) {
            self.isolation = place;
        }
    }

    pub(super) fn leave(&mut self) {
        if let Some(Open {
            entry,
            block,
            outer_isolation,
            ..
        }) = self.open.pop()
        {
            (
                self.limits[entry.index()],
                self.limits[block.index()],
                self.isolation,
            ) = (0, 0, outer_isolation);
        }
    }

    /// Goes on to a block of the innermost region. The entry block dominates all the others.
    pub(super) fn move_to(&mut self, block: Block) {
        if let Some(open) = self.open.last_mut() {
            self.limits[std::mem::replace(&mut open.block, block).index()] = 0;
            self.limits[open.entry.index()] = u64::MAX;
        }
    }

    /// Goes on to an op of the current block.
    #[inline(always)]
    pub(super) fn reach(&mut self, ir: &Ir, block: Block, op: Op) {
        self.limits[block.index()] = op.order(ir);
    }

    /// Whether the current op may use `value`.
    #[inline(always)]
    pub(super) fn holds(&self, ir: &Ir, value: Value) -> bool {
        self.isolation == 0 && self.has_passed(ir, value) || self.holds_otherwise(ir, value)
    }

    #[inline(always)]
    fn has_passed(&self, ir: &Ir, value: Value) -> bool {
        let (block, order) = value.block_and_order(ir);
        self.limits.get(block).is_some_and(|&limit| order < limit)
    }

    #[inline(never)]
    fn holds_otherwise(&self, ir: &Ir, value: Value) -> bool {
        let Some((home, place)) = value.block(ir).zip(self.place_of(ir, value)) else {
            return false;
        };
        let open = &self.open[place as usize];
        let dominates =
            |tree: &Arc<DominatorTree>| home != open.block && tree.dominates(home, open.block);
        place >= self.isolation
            && (self.has_passed(ir, value)
                || open.tree.as_ref().is_some_and(dominates)
                || open.region.is_graph(ir))
    }

    fn place_of(&self, ir: &Ir, value: Value) -> Option<u32> {
        let region = value.region(ir)?;
        let place = self.places[region.index()];
        (self.open.get(place as usize)?.region == region).then_some(place)
    }

    /// If a region around the current op defines `value`, whether no isolated op lies between the two.
    pub(super) fn is_in_sight(&self, ir: &Ir, value: Value) -> Option<bool> {
        self.place_of(ir, value)
            .map(|place| place >= self.isolation)
    }

    /// Whether some path leads to the current block from the entry of its region.
    pub(super) fn is_reachable(&self) -> bool {
        self.open.last().is_none_or(|open| {
            open.tree
                .as_ref()
                .is_none_or(|tree| tree.is_reachable(open.block))
        })
    }
}
