//! How many loops are around each region.
//!
//! A value that is used in a loop is invariant there just if fewer loops are around its definition than
//! around the loop's body. Guards change no depth, so the table stays right as they are added.

use hashbrown::HashSet;
use hir_core::interfaces::{Loop, MemoryAccess};
use hir_core::limits::recurse;
use hir_core::{HandleTable, Ir, Op, Region, Value};

#[derive(Default)]
pub(super) struct Depths(HandleTable<Region>);

impl Depths {
    #[inline]
    pub(super) fn of(&mut self, ir: &Ir, region: Region) -> u32 {
        self.0.get(region).unwrap_or_else(|| self.fill(ir, region))
    }

    fn fill(&mut self, ir: &Ir, region: Region) -> u32 {
        let Some(holder) = region.parent(ir) else {
            return 0;
        };
        let outer = holder
            .parent_region(ir)
            .map_or(0, |outer| recurse(|| self.of(ir, outer)));
        let depth = outer + u32::from(holder.interface::<Loop>(ir).is_some());
        self.0.set(region, depth);
        depth
    }

    #[inline]
    pub(super) fn is_outside(&mut self, ir: &Ir, value: Value, depth: u32) -> bool {
        value
            .region(ir)
            .is_some_and(|region| self.of(ir, region) < depth)
    }

    /// Whether everything that `op` and the ops inside it use is defined inside it, or else outside `depth` loops.
    #[inline]
    pub(super) fn is_fed_from_outside(&mut self, ir: &Ir, op: Op, depth: u32) -> bool {
        op.operands(ir)
            .all(|value| self.is_outside(ir, value, depth))
            && (!op.has_regions(ir) || self.are_contents_fed_from_outside(ir, op, depth))
    }

    fn are_contents_fed_from_outside(&mut self, ir: &Ir, op: Op, depth: u32) -> bool {
        let mut inside = HashSet::new();
        op.walk(ir).all(|inner| {
            inside.extend(inner.regions(ir));
            inner.operands(ir).all(|value| {
                self.is_outside(ir, value, depth)
                    || value
                        .region(ir)
                        .is_some_and(|region| inside.contains(&region))
            })
        })
    }

    /// Whether the memref and the indices of `op` are defined outside the loop at `depth`.
    pub(super) fn has_address_outside(&mut self, ir: &Ir, op: MemoryAccess, depth: u32) -> bool {
        let access = op.access(ir);
        let mut address = access.operands.chain([access.memref]);
        address.all(|value| self.is_outside(ir, value, depth))
    }
}
