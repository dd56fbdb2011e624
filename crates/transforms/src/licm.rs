//! Loop-invariant code motion.
//!
//! First each op that is always safe to speculate moves, once, to its outermost legal place. Then
//! each loop, innermost first, has its other invariant ops hoisted, its cells promoted, and its
//! work sunk. An op that leaves an inner loop lands in the body of the enclosing loop, where it is
//! considered again together with its guard. That is how guards compose.

mod config;
mod depth;
mod footprint;
mod hoist;
mod nest;
mod path;
mod probe;
mod promote;
mod pure;
mod refusal;
mod regroup;
mod rotate;
mod scratch;
mod sink;
mod tensor_storage;

use std::collections::VecDeque;

pub use config::LicmConfig;
use footprint::Footprint;
use hir_analysis::{Aliases, CallEffects};
use hir_core::interfaces::{Call, Loop, LoopShape};
use hir_core::{Ir, Op, Result, Value};
use hir_pass::{Pass, PassContext, Snapshot};
use nest::Nest;
use path::Reached;
pub(crate) use probe::would_rely_on_assumptions;
use refusal::Refusal;
pub(crate) use rotate::rotate_endless_loops;
pub(crate) use tensor_storage::LazyTensorStorage;

use crate::remark::{possible_loop, suggest_description, with_obstacle};
use crate::{guard, loops_innermost_first};

impl Pass for LicmConfig {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        snapshot.require::<CallEffects>(module);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        if context.wants_remarks() {
            for remark in ir.root().walk(ir).filter_map(|op| possible_loop(ir, op)) {
                context.declined(|| remark);
            }
        }
        rotate_endless_loops(ir, context);
        let tensor_storage = LazyTensorStorage::default();
        let mut aliases = Aliases::new(context.snapshot().get());
        self.move_code(ir, ir.root(), &mut aliases, &tensor_storage, context);
        Ok(())
    }
}

hir_pass::define! {
    /// mlir-opt's name for the part of code motion that hoists slices and transfers. This runs all of
    /// `--loop-invariant-code-motion`, since the offsets of a subset must leave the loop before it.
    pub struct SubsetHoisting = "loop-invariant-subset-hoisting" {}
}

impl Pass for SubsetHoisting {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        LicmConfig::default().prepare(module, snapshot);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        LicmConfig::default().run(ir, context)
    }
}

impl LicmConfig {
    /// Runs code motion on the loops at or inside `top`.
    pub(crate) fn move_code<'m>(
        &self,
        ir: &mut Ir,
        top: Op,
        aliases: &mut Aliases<'m>,
        tensor_storage: &'m LazyTensorStorage,
        context: &mut PassContext<'_>,
    ) {
        let loops = loops_innermost_first(ir, top);
        if self.enable_hoist && self.enable_speculative_hoist && !loops.is_empty() {
            pure::hoist_all(ir, top, self, context);
        }

        let mut nest = Nest::new(tensor_storage);
        for looping in loops {
            let depth = nest.depth_of(ir, looping);
            let footprint = nest.footprint_of(ir, *looping, aliases);
            let mut motion = Motion {
                config: self,
                context,
                aliases,
                nest: &mut nest,
                looping,
                shape: looping.shape(ir),
                depth,
                footprint,
                queries_left: self.clobber_query_cap,
                is_known_to_run: None,
                reached: Vec::new(),
                not_hoisted: Vec::new(),
                unsearched: None,
            };

            let revision = ir.revision();
            let refusal = self.refuse(ir, looping, depth);
            match refusal.or(motion.footprint.too_tall()) {
                Some(refusal) => motion.declined(ir, *looping, "this loop is left alone", &refusal),
                None => motion.run(ir),
            }

            // No loop around this one needs its footprint.
            if depth == 1 {
                nest.forget(|_| true);
                continue;
            }
            // The enclosing loop builds on this footprint, so it must reflect any change.
            let footprint = if ir.revision() == revision {
                motion.footprint
            } else {
                let height = motion.footprint.height;
                let mut footprint = nest.footprint_of(ir, *looping, aliases);
                footprint.height = height;
                footprint
            };
            nest.finish(looping, footprint);
        }
    }

    /// Whether the options allow `op` to move, given the calls that it is or contains.
    fn may_move(&self, ir: &Ir, op: Op) -> bool {
        self.hoist_calls
            || op
                .walk(ir)
                .all(|inner| inner.interface::<Call>(ir).is_none())
    }

    /// Returns the reason to leave alone the whole of `looping`, whose body is at `depth`.
    fn refuse(&self, ir: &Ir, looping: Loop, depth: u32) -> Option<Refusal> {
        if let Some(holder) = looping.enclosing_symbol(ir) {
            return Some(Refusal::InSymbol(holder));
        }
        if let Some(max_depth) = self.max_loop_depth
            && depth > max_depth
        {
            return Some(Refusal::TooDeep(max_depth));
        }
        if let Some(trips) = constant_trip_count(ir, looping)
            && trips < self.min_trip_count
            // An op that leaves a loop that runs once may go on to leave the enclosing loop.
            && !(trips == 1 && self.min_trip_count == 2 && depth > 1)
        {
            return Some(Refusal::TooFewTrips(trips));
        }
        None
    }
}

/// Returns the product of the trip counts of a counted loop's counters, if all are constant.
fn constant_trip_count(ir: &Ir, looping: Loop) -> Option<u64> {
    let counters = looping.dimensions(ir);
    if counters.is_empty() {
        return None;
    }
    let mut product: u64 = 1;
    for counter in &counters {
        product = product.checked_mul(counter.trip_count(ir)?)?;
    }
    Some(product)
}

/// The state of code motion on one loop. Each submodule adds the methods of its own step.
struct Motion<'a, 'c, 'm> {
    config: &'a LicmConfig,
    context: &'a mut PassContext<'c>,
    aliases: &'a mut Aliases<'m>,
    nest: &'a mut Nest<'m>,
    looping: Loop,
    shape: LoopShape,
    /// The number of loops around the loop's body, the loop itself included.
    depth: u32,
    /// The side effects of the ops that are still in the loop.
    footprint: Footprint,
    /// The number of precise alias queries that may still be made for this loop.
    queries_left: u32,
    /// Caches whether the loop is known to run, by analysis or because it has been guarded.
    is_known_to_run: Option<bool>,
    /// The loads and stores that stay in the loop, and that the first iteration is sure to reach.
    reached: Vec<Reached>,
    /// The invariant ops that stay in the loop. Promotion may yet erase them, so their remarks
    /// wait until it has run.
    not_hoisted: Vec<(Op, Refusal)>,
    /// The ops that [`Self::store_before`] has yet to search. The list is made on first use.
    unsearched: Option<VecDeque<Op>>,
}

impl Motion<'_, '_, '_> {
    fn run(&mut self, ir: &mut Ir) {
        self.hoist(ir);
        if self.config.hoist_stores && self.config.enable_sink {
            let revision = ir.revision();
            self.promote_in_carried_values(ir);
            // A tensor that is no longer written is invariant, and so may be its other reads.
            if ir.revision() != revision {
                self.hoist(ir);
            }
            self.promote_in_memory(ir);
        }
        for (op, refusal) in std::mem::take(&mut self.not_hoisted) {
            if op.is_live(ir) {
                self.declined(ir, op, "not hoisted", &refusal);
            }
        }
        if self.config.enable_sink {
            self.sink(ir);
        }
    }

    #[inline]
    fn is_invariant(&mut self, ir: &Ir, value: Value) -> bool {
        self.nest.depths.is_outside(ir, value, self.depth)
    }

    /// Whether `stage` is known to run whenever an op just before the loop runs.
    fn is_entered(&mut self, ir: &Ir, stage: usize) -> bool {
        let region = self.shape.stages[stage].region;
        if self.shape.is_sure_to_run(ir, region) {
            return true;
        }
        *self
            .is_known_to_run
            .get_or_insert_with(|| self.aliases.ranges.is_known_to_run(ir, self.looping))
    }

    /// Checks that `stage` is known to run, or that the loop can be guarded so that it is.
    fn check_entry(&mut self, ir: &Ir, stage: usize) -> Result<(), Refusal> {
        if !self.is_entered(ir, stage) {
            guard::check_can_guard(ir, self.looping, &self.shape)?;
        }
        Ok(())
    }

    /// Guards the loop, unless `stage` is already known to run. A loop gets at most one guard.
    fn ensure_entry(&mut self, ir: &mut Ir, stage: usize) {
        if !self.is_entered(ir, stage) {
            guard::guard_loop(ir, self.looping);
            self.context.count("guards added", 1);
            self.is_known_to_run = Some(true);
        }
    }

    /// Runs `plan`. If it fails, retracts the no-overlap assumptions that it made.
    fn attempt<T>(
        &mut self,
        plan: impl FnOnce(&mut Self) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let assumption_count = self.aliases.assumptions().len();
        let outcome = plan(self);
        if outcome.is_err() {
            self.aliases.retract_to(assumption_count);
        }
        outcome
    }

    /// Counts a transformation of `op` under `statistic`, and reports it in a remark.
    fn did(&mut self, ir: &Ir, op: Op, statistic: &'static str, message: &str) {
        let looping = self.looping;
        self.context.did(statistic, || {
            op.remark(ir, message)
                .label(looping.location(ir), "this loop")
        });
    }

    /// Reports in a remark why `op` was not transformed.
    fn declined(&mut self, ir: &Ir, op: Op, summary: &str, refusal: &Refusal) {
        self.context.declined(|| {
            let remark = op.remark(ir, format_args!("{summary}: {refusal}"));
            match refusal.obstacle() {
                Some(obstacle) if obstacle.is_live(ir) => with_obstacle(remark, ir, obstacle),
                _ if matches!(refusal, Refusal::Unknown) => suggest_description(remark, ir, op),
                _ => remark,
            }
        });
    }
}
