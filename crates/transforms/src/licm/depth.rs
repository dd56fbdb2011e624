//! How many loops are around each region.
//!
//! A value that is used in a loop is invariant there just if fewer loops are around its definition than
//! around the loop's body. Guards change no depth, so the table stays right as they are added.

use hir_core::interfaces::Loop;
use hir_core::{Handle, Ir, Region, Value};

const UNKNOWN: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Depths(Vec<u32>);

impl Depths {
    #[inline]
    pub(super) fn of(&mut self, ir: &Ir, region: Region) -> u32 {
        self.0.get(region.index()).copied().filter(|&depth| depth != UNKNOWN).unwrap_or_else(|| self.fill(ir, region))
    }

    fn fill(&mut self, ir: &Ir, region: Region) -> u32 {
        self.0.resize(self.0.len().max(ir.region_capacity()), UNKNOWN);
        let outwards = std::iter::successors(Some(region), |region| region.parent(ir)?.parent_region(ir));
        let unknown: Vec<_> = outwards.clone().take_while(|region| self.0[region.index()] == UNKNOWN).collect();
        let known = outwards.clone().nth(unknown.len()).map_or(0, |region| self.0[region.index()]);
        unknown.into_iter().rev().fold(known, |outer, region| {
            self.0[region.index()] =
                outer + u32::from(region.parent(ir).is_some_and(|op| op.interface::<Loop>(ir).is_some()));
            self.0[region.index()]
        })
    }

    #[inline]
    pub(super) fn is_outside(&mut self, ir: &Ir, value: Value, depth: u32) -> bool {
        value.region(ir).is_some_and(|region| self.of(ir, region) < depth)
    }
}
