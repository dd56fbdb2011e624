//! The loop depth of each region, which gives a constant-time test of invariance.
//!
//! A value that is used in a loop is invariant there exactly if fewer loops are around its
//! definition than around the loop's body. A guard changes no depth, so the table stays valid as
//! guards are added.

use hashbrown::HashSet;
use hir_analysis::Accessor;
use hir_core::interfaces::Loop;
use hir_core::limits::recurse;
use hir_core::{HandleTable, Ir, Op, Region, Value};

/// A cache of the number of loops around each region.
#[derive(Default)]
pub(super) struct Depths(HandleTable<Region>);

impl Depths {
    /// Returns the number of loops around `region`.
    #[inline]
    pub(super) fn of(&mut self, ir: &Ir, region: Region) -> u32 {
        self.0
            .get(region)
            .unwrap_or_else(|| self.compute(ir, region))
    }

    fn compute(&mut self, ir: &Ir, region: Region) -> u32 {
        let Some(holder) = region.parent(ir) else {
            return 0;
        };
        let outer_depth = holder
            .parent_region(ir)
            .map_or(0, |outer| recurse(|| self.of(ir, outer)));
        let depth = outer_depth + u32::from(holder.interface::<Loop>(ir).is_some());
        self.0.set(region, depth);
        depth
    }

    /// Whether `value`, which is used in the loop at `depth`, is defined outside that loop.
    #[inline]
    pub(super) fn is_outside(&mut self, ir: &Ir, value: Value, depth: u32) -> bool {
        value
            .region(ir)
            .is_some_and(|region| self.of(ir, region) < depth)
    }

    /// Whether every value that `op` uses or captures is defined outside the loop at `depth`.
    #[inline]
    pub(super) fn is_fed_from_outside(&mut self, ir: &Ir, op: Op, depth: u32) -> bool {
        op.operands(ir)
            .all(|value| self.is_outside(ir, value, depth))
            && (!op.has_regions(ir) || self.has_captures_outside(ir, op, depth))
    }

    /// Whether every value that the regions of `op` capture is defined outside the loop at `depth`.
    fn has_captures_outside(&mut self, ir: &Ir, op: Op, depth: u32) -> bool {
        let mut own_regions = HashSet::new();
        op.walk(ir).all(|inner| {
            own_regions.extend(inner.regions(ir));
            inner.operands(ir).all(|value| {
                self.is_outside(ir, value, depth)
                    || value
                        .region(ir)
                        .is_some_and(|region| own_regions.contains(&region))
            })
        })
    }

    /// Whether the address of `op` is defined outside the loop at `depth`. The address includes a
    /// memref, but not a tensor, of which the loop may carry versions.
    pub(super) fn has_address_outside(&mut self, ir: &Ir, op: Accessor, depth: u32) -> bool {
        (!op.is_in_memory(ir) || self.is_outside(ir, op.container(ir), depth))
            && op
                .address_operands(ir)
                .into_iter()
                .all(|value| self.is_outside(ir, value, depth))
    }
}
