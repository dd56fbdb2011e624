//! Cuts a large region into runs of ops, for threads to read.

use rayon::prelude::*;

use super::{Ir, Op, Region};
use crate::limits::recurse;
use crate::schema::Flags;
use crate::threads;

/// The number of ops that an op with regions is assumed to hold. A global, with its initial value,
/// weighs as much.
const HOLDER_WEIGHT: usize = 16;
/// The number of ops that a function in a nested module is assumed to hold.
const NESTED_ARENA_WEIGHT: usize = 8;
/// Fewer ops than this are not worth a thread.
const PARALLEL_OPS: usize = 4096;
/// An arena with more ops than this is shared among threads by itself.
const HEAVY_ARENA_OPS: usize = 4 * PARALLEL_OPS;
/// A region is worth sharing among threads once its ops weigh this much.
const PARALLEL_REGION_WEIGHT: usize = PARALLEL_OPS / 2;
/// One op adds at most this much to the weight of its region.
const MAX_COUNTED_WEIGHT: usize = PARALLEL_OPS / 16;

impl Ir {
    /// Whether the arenas inside this one are worth sharing among threads.
    pub fn is_worth_threads(&self) -> bool {
        let mut total = 0;
        self.children().nth(1).is_some()
            && self.children().any(|child| {
                total += child.weight();
                total >= PARALLEL_OPS
            })
    }

    /// Calls `edit` with each arena directly inside this one, on threads if that is worthwhile.
    pub(crate) fn for_each_child(&mut self, edit: impl Fn(&mut Ir) + Sync) {
        let visit = |slot: &mut Option<Box<Ir>>| {
            if let Some(child) = slot {
                recurse(|| edit(child));
            }
        };
        if self.is_worth_threads() {
            self.nested.par_iter_mut().for_each(visit);
        } else {
            self.nested.iter_mut().for_each(visit);
        }
    }

    /// Estimates how many ops the arena amounts to, including those in the arenas inside it.
    pub(crate) fn weight(&self) -> usize {
        self.op_count() + NESTED_ARENA_WEIGHT * self.slots().len()
    }
}

impl Op {
    /// Whether the op is so large that it is better shared among threads by itself than as a part
    /// of a run. This may miss some large ops.
    pub(crate) fn is_heavy(self, ir: &Ir) -> bool {
        // Ops that were made together lie together, so a look at both ends of a region rules out
        // most.
        let spans_many_rows = |region: Region| {
            let ends = region
                .entry(ir)
                .and_then(|entry| entry.first_op(ir).zip(entry.last_op(ir)));
            ends.is_some_and(|(first, last)| {
                first.index.abs_diff(last.index) as usize > PARALLEL_OPS
            })
        };
        match self.nested(ir) {
            Some(arena) => arena.weight() > HEAVY_ARENA_OPS,
            None => {
                self.regions(ir).any(spans_many_rows) && self.walk(ir).nth(PARALLEL_OPS).is_some()
            }
        }
    }

    /// Estimates how many ops this op amounts to, including those inside it.
    pub(crate) fn weight(self, ir: &Ir) -> usize {
        if self.is_leaf(ir) && !self.has_flag(ir, Flags::SYMBOL) {
            1
        } else {
            self.nested(ir).map_or(HOLDER_WEIGHT, Ir::weight)
        }
    }
}

impl Region {
    /// Whether the region has enough ops to share among threads. If one op holds nearly everything,
    /// that op's own regions are shared instead.
    pub(crate) fn is_worth_threads(self, ir: &Ir) -> bool {
        if ir.op_capacity() < PARALLEL_OPS && !ir.root().has_flag(ir, Flags::SYMBOL_TABLE) {
            return false;
        }
        let mut total = 0;
        for op in self.ops(ir) {
            total += op.weight(ir).min(MAX_COUNTED_WEIGHT);
            if total >= PARALLEL_REGION_WEIGHT {
                return threads::are_available();
            }
        }
        false
    }

    /// Returns the first op of each run of about `weight` ops.
    pub(crate) fn run_starts(self, ir: &Ir, weight: usize) -> Vec<Op> {
        let mut starts = Vec::new();
        let mut load = 0;
        for op in self.ops(ir) {
            if starts.is_empty() || load >= weight {
                starts.push(op);
                load = 0;
            }
            load += op.weight(ir);
        }
        starts
    }
}
