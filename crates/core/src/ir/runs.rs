//! Cutting a large region into runs of ops, for threads to read.

use super::{Ir, Op, Region};
use crate::schema::Flags;
use crate::threads;

/// How many ops one with regions is taken to hold. A global, with its initial value, counts as much.
const HOLDER_WEIGHT: usize = 16;
/// Fewer ops than this are not worth a thread.
const PARALLEL_OPS: usize = 4096;

impl Ir {
    /// Whether the arenas inside this one are worth sharing among threads.
    pub fn is_worth_threads(&self) -> bool {
        self.children().nth(1).is_some()
            && self.children().map(Ir::op_capacity).sum::<usize>() >= PARALLEL_OPS
    }
}

impl Op {
    /// Whether it holds so much that it is better shared out by itself than as a part of a run. This may miss some.
    pub(crate) fn is_heavy(self, ir: &Ir) -> bool {
        // Ops that were made together lie together, so a look at both ends of a region rules out most.
        let is_far_flung = |region: Region| {
            let ends = region
                .entry(ir)
                .and_then(|entry| entry.first_op(ir).zip(entry.last_op(ir)));
            ends.is_some_and(|(first, last)| {
                first.index.abs_diff(last.index) as usize > PARALLEL_OPS
            })
        };
        match self.nested(ir) {
            Some(arena) => arena.op_count() > 4 * PARALLEL_OPS,
            None => self.regions(ir).any(is_far_flung) && self.walk(ir).nth(PARALLEL_OPS).is_some(),
        }
    }

    /// About how many ops it is, with those inside it.
    pub(crate) fn weight(self, ir: &Ir) -> usize {
        if self.is_leaf(ir) && !self.has_flag(ir, Flags::SYMBOL) {
            1
        } else {
            self.nested(ir).map_or(HOLDER_WEIGHT, Ir::op_capacity)
        }
    }
}

impl Region {
    /// Whether it has enough ops to share out. If one of them holds nearly everything, its own regions are shared.
    pub(crate) fn is_worth_threads(self, ir: &Ir) -> bool {
        let mut totals = self.ops(ir).scan(0, |total, op| {
            *total += op.weight(ir).min(PARALLEL_OPS / 16);
            Some(*total)
        });
        (ir.op_capacity() >= PARALLEL_OPS || ir.root().has_flag(ir, Flags::SYMBOL_TABLE))
            && totals.any(|total| total >= PARALLEL_OPS / 2)
            && threads::are_available()
    }

    /// The first op of each run of about `weight` ops.
    pub(crate) fn run_starts(self, ir: &Ir, weight: usize) -> Vec<Op> {
        let mut load = weight;
        let starts_run = |op: &Op| {
            let is_full = load >= weight;
            load = if is_full { 0 } else { load } + op.weight(ir);
            is_full
        };
        self.ops(ir).filter(starts_run).collect()
    }
}
