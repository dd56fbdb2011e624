//! Brings a run of small arenas into the cache, just before a thread works on them.
//!
//! A walk over a function waits for one cache miss after another, since each row leads to the next.
//! A plain loop over the tables has many misses under way at once.

use std::hint::black_box;

use super::{Ir, Op, Slot};
use crate::threads::RUN_WEIGHT;

/// The bytes in a line of the cache.
const LINE: usize = 64;

/// Reads one word from each line of `table`, and returns a sum that depends on them all.
#[inline(always)]
fn read_lines<T>(table: &[T], word: impl Fn(&T) -> u32) -> u32 {
    let rows = table.iter().step_by((LINE / size_of::<T>()).max(1));
    rows.fold(0, |sum, row| sum ^ word(row))
}

impl Ir {
    fn read_tables(&self) -> u32 {
        read_lines(&self.ops, |op| op.edges)
            ^ read_lines(&self.edges, |edges| edges.successors.len)
            ^ read_lines(&self.blocks, |block| block.first_use)
            ^ read_lines(&self.regions, |region| region.parent)
            ^ read_lines(&self.values, |value| value.owner)
            ^ read_lines(&self.results, |&value| value)
            ^ read_lines(&self.properties, |property| property.is_some().into())
            ^ read_lines(&self.operands.targets, |&value| value)
            ^ read_lines(&self.nested, |slot| slot.arena().is_some().into())
    }

    /// Preloads the arenas that some of `ops` stand in for.
    pub(crate) fn preload_inside(&self, ops: impl Iterator<Item = Op>) {
        if !self.nested.is_empty() {
            preload(ops.filter_map(|op| op.slot(self)));
        }
    }
}

/// Preloads the arenas in `slots`, and those inside them, unless they are large.
pub(super) fn preload<'a>(slots: impl IntoIterator<Item = &'a Slot>) {
    let small = slots
        .into_iter()
        .filter(|slot| slot.load().weight <= RUN_WEIGHT);
    let mut level: Vec<&Ir> = small.filter_map(Slot::arena).collect();
    let mut sum = 0;
    while !level.is_empty() {
        // The tables are found through the arena, so all arenas come first.
        for ir in &level {
            sum ^= ir.ops.len() ^ ir.regions.len() ^ ir.properties.len() ^ ir.nested.len();
            sum ^= ir.operands.targets.len() ^ ir.root as usize;
        }
        for ir in &level {
            sum ^= ir.read_tables() as usize;
        }
        level = level.iter().flat_map(|ir| ir.children()).collect();
    }
    black_box(sum);
}
