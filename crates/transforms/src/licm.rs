//! Loop-invariant code motion.
//!
//! First each op that is always safe to run moves, once, to its outermost legal place. Then each loop,
//! innermost first, has the rest hoisted, its cells promoted, and its work sunk. What leaves an inner loop
//! lands in the body of the next, where it is looked at again: that is how guards compose.

mod config;
mod depth;
mod hoist;
mod memory;
mod nest;
mod probe;
mod promote;
mod pure;
mod refusal;
mod regroup;
mod scratch;
mod sink;

pub use config::LicmConfig;
use hir_analysis::{Aliases, CallEffects};
use hir_core::interfaces::{Call, Loop, LoopShape};
use hir_core::{Ir, Op, Result, Value};
use hir_pass::{Pass, PassContext, Snapshot};
use memory::Footprint;
use nest::Nest;
pub(crate) use probe::would_rely_on_assumptions;
use refusal::Refusal;

use crate::{cleanup, guard, loops_innermost_first};

impl Pass for LicmConfig {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        snapshot.require::<CallEffects>(module);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        self.move_code(
            ir,
            ir.root(),
            &mut Aliases::new(context.snapshot().get()),
            context,
        );
        Ok(())
    }
}

impl LicmConfig {
    /// Works on the loops at or inside `top`.
    pub(crate) fn move_code(
        &self,
        ir: &mut Ir,
        top: Op,
        aliases: &mut Aliases<'_>,
        context: &mut PassContext<'_>,
    ) {
        let loops = loops_innermost_first(ir, top);
        let mut nest = Nest::default();
        if self.enable_hoist && self.enable_speculative_hoist && !loops.is_empty() {
            pure::hoist_all(ir, top, self, context);
        }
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
                queries: self.clobber_query_cap,
                entry: None,
                reached: Vec::new(),
                not_hoisted: Vec::new(),
            };
            let revision = ir.revision();
            match self.refuse(ir, looping, depth) {
                Some(refusal) => motion.declined(ir, *looping, "this loop is left alone", &refusal),
                None => motion.run(ir),
            }
            let footprint = if ir.revision() == revision {
                motion.footprint
            } else {
                nest.footprint_of(ir, *looping, aliases)
            };
            nest.finish(looping, footprint);
        }
    }

    fn may_move(&self, ir: &Ir, op: Op) -> bool {
        self.hoist_calls
            || op
                .walk(ir)
                .all(|inner| inner.interface::<Call>(ir).is_none())
    }

    fn refuse(&self, ir: &Ir, looping: Loop, depth: u32) -> Option<Refusal> {
        let trips = || {
            looping
                .dimensions(ir)
                .iter()
                .map(|counter| counter.trip_count(ir))
                .reduce(|a, b| a?.checked_mul(b?))?
        };
        if let Some(holder) = looping.enclosing_symbol(ir) {
            return Some(Refusal::InSymbol(holder));
        }
        let too_deep = self
            .max_loop_depth
            .filter(|&most| depth > most)
            .map(Refusal::TooDeep);
        too_deep.or_else(|| {
            trips()
                .filter(|&trips| trips < self.min_trip_count)
                .map(Refusal::TooFewTrips)
        })
    }
}

/// The work on one loop.
struct Motion<'a, 'c, 'm> {
    config: &'a LicmConfig,
    context: &'a mut PassContext<'c>,
    aliases: &'a mut Aliases<'m>,
    nest: &'a mut Nest,
    looping: Loop,
    shape: LoopShape,
    /// How many loops are around its body.
    depth: u32,
    footprint: Footprint,
    /// The precise alias queries that are left.
    queries: u32,
    /// Caches whether the loop is guarded, so that hoisted code runs only when the body does.
    entry: Option<bool>,
    /// The loads and stores that stay, and that the first iteration is sure to reach.
    reached: Vec<hoist::Reached>,
    /// The invariant ops that stay. Promotion may yet take them away, so their remarks wait.
    not_hoisted: Vec<(Op, Refusal)>,
}

impl Motion<'_, '_, '_> {
    fn run(&mut self, ir: &mut Ir) {
        if self.config.enable_hoist {
            cleanup::forward_unchanged_state(ir, self.looping, &self.shape);
        }
        self.hoist(ir);
        if self.config.hoist_stores && self.config.enable_sink {
            self.promote(ir);
        }
        for (op, refusal) in std::mem::take(&mut self.not_hoisted)
            .into_iter()
            .filter(|(op, _)| op.is_live(ir))
        {
            self.declined(ir, op, "not hoisted", &refusal);
        }
        if self.config.enable_sink {
            self.sink(ir);
        }
    }

    #[inline]
    fn is_invariant(&mut self, ir: &Ir, value: Value) -> bool {
        self.nest.depths.is_outside(ir, value, self.depth)
    }

    /// Whether `stage` is known to run if what is put before the loop does.
    fn is_entered(&mut self, ir: &Ir, stage: usize) -> bool {
        self.shape
            .is_sure_to_run(ir, self.shape.stages[stage].region)
            || *self
                .entry
                .get_or_insert_with(|| self.aliases.ranges.is_known_to_run(ir, self.looping))
    }

    fn check_entry(&mut self, ir: &Ir, stage: usize) -> Result<(), Refusal> {
        if self.is_entered(ir, stage) {
            Ok(())
        } else {
            Ok(guard::check(ir, self.looping, &self.shape)?)
        }
    }

    /// Puts the loop behind its one guard, unless `stage` is known to run already.
    fn ensure_entry(&mut self, ir: &mut Ir, stage: usize) {
        if !self.is_entered(ir, stage) {
            guard::guard_loop(ir, self.looping);
            self.context.count("guards added", 1);
            self.entry = Some(true);
        }
    }

    /// Makes a plan, and takes back the assumptions that it made if it fails.
    fn attempt<T>(
        &mut self,
        plan: impl FnOnce(&mut Self) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let assumed = self.aliases.assumptions().len();
        plan(self).inspect_err(|_| self.aliases.retract_to(assumed))
    }

    fn did(&mut self, ir: &Ir, op: Op, statistic: &'static str, what: &str) {
        let looping = self.looping;
        self.context.did(statistic, || {
            op.remark(ir, what).label(looping.location(ir), "this loop")
        });
    }

    fn declined(&mut self, ir: &Ir, op: Op, what: &str, refusal: &Refusal) {
        self.context.declined(|| {
            let remark = op.remark(ir, format_args!("{what}: {refusal}"));
            match refusal.obstacle().filter(|obstacle| obstacle.is_live(ir)) {
                Some(obstacle) => remark.label(obstacle.location(ir), "this is in the way"),
                None => remark,
            }
        });
    }
}
