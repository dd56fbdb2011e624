//! How many loops are around each region.
//!
//! A value that is used in a loop is invariant there just if fewer loops are around its definition than
//! around the loop's body. Guards change no depth, so the table stays right as they are added.

use hashbrown::HashSet;
use hir_core::interfaces::Loop;
use hir_core::limits::recurse;
use hir_core::{Handle, Ir, Op, Region, Value};

const PAGE: usize = 64;

/// A number for some regions. It is paged, so that work on one nest of a huge function fills little of it.
#[derive(Default)]
pub(super) struct RegionTable(Vec<Option<Box<[Option<u32>; PAGE]>>>);

impl RegionTable {
    #[inline]
    pub(super) fn get(&self, region: Region) -> Option<u32> {
        self.0.get(region.index() / PAGE)?.as_ref()?[region.index() % PAGE]
    }

    pub(super) fn set(&mut self, region: Region, number: u32) {
        self.0.resize(self.0.len().max(region.index() / PAGE + 1), None);
        self.0[region.index() / PAGE].get_or_insert_with(|| Box::new([None; PAGE]))[region.index() % PAGE] =
            Some(number);
    }
}

#[derive(Default)]
pub(super) struct Depths(RegionTable);

impl Depths {
    #[inline]
    pub(super) fn of(&mut self, ir: &Ir, region: Region) -> u32 {
        self.0.get(region).unwrap_or_else(|| self.fill(ir, region))
    }

    fn fill(&mut self, ir: &Ir, region: Region) -> u32 {
        let Some(holder) = region.parent(ir) else { return 0 };
        let outer = holder.parent_region(ir).map_or(0, |outer| recurse(|| self.of(ir, outer)));
        let depth = outer + u32::from(holder.interface::<Loop>(ir).is_some());
        self.0.set(region, depth);
        depth
    }

    #[inline]
    pub(super) fn is_outside(&mut self, ir: &Ir, value: Value, depth: u32) -> bool {
        value.region(ir).is_some_and(|region| self.of(ir, region) < depth)
    }

    /// Whether everything that `op` and the ops inside it use is defined inside it, or else outside `depth` loops.
    #[inline]
    pub(super) fn is_fed_from_outside(&mut self, ir: &Ir, op: Op, depth: u32) -> bool {
        op.operands(ir).all(|value| self.is_outside(ir, value, depth))
            && (!op.has_regions(ir) || self.are_contents_fed_from_outside(ir, op, depth))
    }

    fn are_contents_fed_from_outside(&mut self, ir: &Ir, op: Op, depth: u32) -> bool {
        let mut inside = HashSet::new();
        op.walk(ir).all(|inner| {
            inside.extend(inner.regions(ir));
            inner.operands(ir).all(|value| {
                self.is_outside(ir, value, depth) || value.region(ir).is_some_and(|region| inside.contains(&region))
            })
        })
    }
}
