//! Decides which regions and arenas are worth threads, and cuts them into runs.

use super::nested::ASSUMED_OPS;
use super::preload::preload;
use super::{Ir, Op, Region, Slot};
use crate::limits::recurse;
use crate::schema::Flags;
use crate::threads::{self, Load, RUN_WEIGHT, Run};

/// The number of ops that an op with regions is assumed to hold. A global, with its initial value,
/// weighs as much.
const HOLDER_WEIGHT: usize = 16;
/// Fewer ops than this are not worth a thread.
const PARALLEL_OPS: usize = 4096;
/// An arena with more ops than this is shared among threads by itself.
const HEAVY_ARENA_OPS: usize = 4 * PARALLEL_OPS;
/// A region is worth sharing among threads once its ops weigh this much.
const PARALLEL_REGION_WEIGHT: usize = PARALLEL_OPS / 2;
/// One op adds at most this much to the weight of its region.
const MAX_COUNTED_WEIGHT: usize = PARALLEL_OPS / 16;
/// Work is uneven, so each thread gets several runs of a list whose loads are not known.
const RUNS_PER_THREAD: usize = 8;

impl Ir {
    /// Whether the arenas inside this one are worth sharing among threads.
    pub fn is_worth_threads(&self) -> bool {
        let mut total = 0;
        self.children().nth(1).is_some()
            && self.nested.iter().any(|slot| {
                total += slot.load().weight;
                total >= PARALLEL_OPS
            })
    }

    /// Gives `visit` each of [`Self::arenas`], on threads where that is worthwhile. Each run of
    /// arenas gets a `T` of its own to add to. Returns those in the order of the arenas.
    pub fn fold_arenas<'a, T: Default + Send>(
        &'a self,
        visit: impl Fn(&mut T, &'a Ir) + Sync,
    ) -> Vec<T> {
        let mut totals = vec![T::default()];
        self.fold_arenas_into(&mut totals, &visit);
        totals
    }

    /// Adds this arena to the last of `totals`, and then those inside it.
    fn fold_arenas_into<'a, T: Default + Send>(
        &'a self,
        totals: &mut Vec<T>,
        visit: &(impl Fn(&mut T, &'a Ir) + Sync),
    ) {
        visit(totals.last_mut().expect("a run has a total"), self);
        let fold = |totals: &mut Vec<T>, slots: &'a [Slot]| {
            for child in slots.iter().filter_map(Slot::arena) {
                recurse(|| child.fold_arenas_into(totals, visit));
            }
        };
        if !self.is_worth_threads() {
            return fold(totals, &self.nested);
        }

        let runs = threads::split(&self.nested, Slot::load, RUN_WEIGHT);
        let of_runs = threads::map(runs, |slots| {
            let mut totals = vec![T::default()];
            preload(slots);
            fold(&mut totals, slots);
            totals
        });
        totals.extend(of_runs.into_iter().flatten());
    }

    /// Cuts any list of `arenas` into runs, and returns what `work` gives for each. Many arenas are
    /// shared among threads.
    pub fn map_runs<'a, T: Send>(
        arenas: &[&'a Ir],
        work: impl Fn(&[&'a Ir]) -> T + Sync,
    ) -> Vec<T> {
        if arenas.len() * ASSUMED_OPS <= PARALLEL_OPS {
            return vec![work(arenas)];
        }
        // Some work keeps a cache for its run, so the runs are few.
        let length = arenas.len().div_ceil(RUNS_PER_THREAD * threads::count());
        threads::map(arenas.chunks(length).map(Run::anywhere).collect(), work)
    }

    /// Like [`Self::fold_arenas`], for editing the arenas directly inside this one. Each comes with
    /// the next of `companions`.
    ///
    /// # Panics
    ///
    /// If `companions` does not have one for each arena.
    pub fn edit_children<C: Send, T: Default + Send>(
        &mut self,
        mut companions: &mut [C],
        edit: impl Fn(&mut T, &mut Ir, &mut C) + Sync,
    ) -> Vec<T> {
        assert_eq!(
            companions.len(),
            self.children().count(),
            "each arena needs one companion"
        );
        let fold = |slots: &mut [Slot], companions: &mut [C]| {
            let mut total = T::default();
            let children = slots.iter_mut().filter_map(Slot::arena_mut);
            for (child, companion) in children.zip(companions) {
                recurse(|| edit(&mut total, child, companion));
            }
            total
        };
        if !self.is_worth_threads() {
            return vec![fold(self.lend_slots(), companions)];
        }

        let mut pair = |slots: &[Slot]| {
            let count = slots.iter().filter_map(Slot::arena).count();
            companions.split_off_mut(..count).unwrap_or_default()
        };
        let runs = threads::split_mut(self.lend_slots(), Slot::load, RUN_WEIGHT).into_iter();
        let runs = runs.map(|run| run.map(|slots| (pair(slots), slots)));
        threads::map(runs.collect(), |(companions, slots)| {
            preload(&*slots);
            let total = fold(slots, companions);
            slots.iter_mut().for_each(Slot::settle);
            total
        })
    }

    /// Calls `edit` with each arena directly inside this one, on threads if that is worthwhile. The
    /// edit may change nothing that a [digest](super::Digest) has.
    pub(crate) fn for_each_child(&mut self, edit: impl Fn(&mut Ir) + Sync) {
        let visit = |slots: &mut [Slot]| {
            for child in slots.iter_mut().filter_map(Slot::arena_with_same_digest) {
                recurse(|| edit(child));
            }
        };
        if self.is_worth_threads() {
            threads::map(
                threads::split_mut(self.lend_slots(), Slot::load, RUN_WEIGHT),
                |slots| {
                    preload(&*slots);
                    visit(slots);
                },
            );
        } else {
            visit(self.lend_slots());
        }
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
        match self.slot(ir) {
            Some(slot) => slot.load().weight > HEAVY_ARENA_OPS,
            None => {
                self.regions(ir).any(spans_many_rows) && self.walk(ir).nth(PARALLEL_OPS).is_some()
            }
        }
    }

    /// Estimates how much work this op is, with the ops inside it.
    #[inline]
    pub(crate) fn load(self, ir: &Ir) -> Load {
        if self.is_leaf(ir) && !self.has_flag(ir, Flags::SYMBOL) {
            return Load::anywhere(1);
        }
        self.slot(ir)
            .map_or(Load::anywhere(HOLDER_WEIGHT), Slot::load)
    }
}

impl Region {
    /// Whether the region has enough ops to share among threads. If one op holds nearly everything,
    /// that op's own regions are shared instead.
    #[inline]
    pub(crate) fn is_worth_threads(self, ir: &Ir) -> bool {
        let rows = ir.op_capacity();
        rows * MAX_COUNTED_WEIGHT >= PARALLEL_REGION_WEIGHT
            && (rows >= PARALLEL_OPS || ir.root().has_flag(ir, Flags::SYMBOL_TABLE))
            && self.has_parallel_weight(ir)
    }

    #[inline(never)]
    fn has_parallel_weight(self, ir: &Ir) -> bool {
        let mut total = 0;
        for op in self.ops(ir) {
            total += op.load(ir).weight.min(MAX_COUNTED_WEIGHT);
            if total >= PARALLEL_REGION_WEIGHT {
                return threads::are_available();
            }
        }
        false
    }
}
