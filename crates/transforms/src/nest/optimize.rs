//! The `--optimize-nests` pass, and its part that reorders.

use hir_analysis::{Aliases, CallEffects};
use hir_core::interfaces::Loop;
use hir_core::{Diagnostic, Ir, Result};
use hir_pass::{Pass, PassContext, Pipeline, Snapshot};

use super::choose::{Choice, Outcome, Step};
use super::fuse::Fusions;
use super::passes::{for_each_level, liftable_runs};
use super::{Refusal, Reordering};
use crate::{Canonicalizer, OptimizeLoops, remark_at};

/// Defines a pass whose options describe the target. The defaults suit both x86-64 with AVX2 and Arm
/// with NEON, whose registers hold as many bytes in all.
macro_rules! define_with_target {
    ($(#[doc = $doc:literal])* $name:ident = $flag:literal) => {
        hir_pass::define! {
            $(#[doc = $doc])*
            pub struct $name = $flag {
                /// The size of the first data cache.
                l1_bytes: usize = 32768,
                /// The size of the second cache.
                l2_bytes: usize = 524288,
                /// The size of a cache line.
                line_bytes: usize = 64,
                /// The size of a vector register.
                vector_bytes: usize = 32,
                /// The number of vector registers.
                registers: usize = 16,
            }
        }
    };
}

define_with_target! {
    /// Reorders loop nests for one thread of a CPU, and then does what `--optimize-loops` does.
    OptimizeNests = "optimize-nests"
}

define_with_target! {
    /// Reorders loop nests for one thread of a CPU, and cleans nothing up.
    ///
    /// A cost model of cache lines, reuse and the latency of recurrences chooses among fusion,
    /// interchange, tiling, unroll-and-jam, skewing and splitting. Every result keeps its bits.
    ReorderNests = "reorder-nests"
}

impl Pass for OptimizeNests {
    fn parts(&self) -> Vec<Box<dyn Pass>> {
        let reorder = ReorderNests {
            l1_bytes: self.l1_bytes,
            l2_bytes: self.l2_bytes,
            line_bytes: self.line_bytes,
            vector_bytes: self.vector_bytes,
            registers: self.registers,
        };
        vec![
            Box::new(Canonicalizer::default()),
            Box::new(reorder),
            Box::new(OptimizeLoops::default()),
        ]
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        for step in Pipeline::new().then(self.clone()).steps() {
            step.pass.run(ir, context)?;
        }
        Ok(())
    }
}

impl Pass for ReorderNests {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        snapshot.require::<CallEffects>(module);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let aliases = &mut Aliases::new(context.snapshot().get());
        for_each_level(ir, |ir, loops| {
            let mut unlifted = Vec::new();
            for run in liftable_runs(ir, &loops, aliases, context, &mut unlifted) {
                if run.len() == 1 || !self.reorder(ir, &run, aliases, context) {
                    for root in run {
                        self.reorder(ir, &[root], aliases, context);
                    }
                }
            }
            unlifted
        });
        Ok(())
    }
}

impl ReorderNests {
    /// Reorders `roots` as one nest, and returns whether it did. Several roots are reordered together
    /// only if some of them are fused.
    fn reorder(
        &self,
        ir: &mut Ir,
        roots: &[Loop],
        aliases: &mut Aliases<'_>,
        context: &mut PassContext<'_>,
    ) -> bool {
        let mut trial = context.tentative();
        let outcome = self.try_to_reorder(ir, roots, aliases, &mut trial);
        match &outcome {
            Ok(true) => context.adopt(trial),
            _ if roots.len() > 1 => {}
            Ok(false) => context.adopt(trial),
            Err(refusal) => {
                context.declined(|| refusal.remark(ir, *roots[0], "this nest is left alone"))
            }
        }
        outcome == Ok(true)
    }

    fn try_to_reorder(
        &self,
        ir: &mut Ir,
        roots: &[Loop],
        aliases: &mut Aliases<'_>,
        context: &mut PassContext<'_>,
    ) -> Result<bool, Refusal> {
        aliases.start_afresh();
        let mut plan = Reordering::of(ir, roots, aliases)?;
        let mut has_changed = false;
        if roots.len() > 1 {
            plan.fuse_where(Fusions::Streaming)?;
            let remark = remark_at(roots[0].location(ir));
            context.did("nests fused", || {
                remark("fused the loops here that stream through the same cells".into())
            });
            has_changed = true;
        }

        for choice in plan.choose(ir, self) {
            if matches!(choice.outcome, Outcome::Reordered { .. } | Outcome::Split) {
                context.did("kernels reordered", || choice.remark(ir));
                has_changed = true;
            } else {
                context.declined(|| choice.remark(ir));
            }
        }
        if has_changed {
            plan.replaces_scalars = true;
            plan.apply(ir, aliases)?;
        }
        Ok(has_changed)
    }
}

impl Choice {
    /// Returns the remark that says what was chosen, and why.
    fn remark(&self, ir: &Ir) -> Diagnostic {
        match &self.outcome {
            Outcome::Reordered {
                steps,
                before,
                after,
            } => {
                let message = format_args!(
                    "reordered the loops around this one, which was held up by {}: about {:.2} cycles for each iteration, from {:.2}",
                    before.bottleneck, after.cycles, before.cycles
                );
                let mut remark = self.place.remark(ir, message);
                for step in steps {
                    remark = step.label(ir, remark);
                }
                remark
            }
            Outcome::Split => {
                let message = "split off the one iteration that the others depend on";
                self.place.remark(ir, message)
            }
            Outcome::Kept(cost) => {
                let message = format_args!(
                    "this loop keeps its order: no other promises much less than its {:.2} cycles for each iteration",
                    cost.cycles
                );
                self.place.remark(ir, message)
            }
            Outcome::Refused(refusal) => {
                let summary = "this loop keeps its order, though another would be faster";
                refusal.remark(ir, self.place, summary)
            }
        }
    }
}

impl Step {
    fn label(&self, ir: &Ir, remark: Diagnostic) -> Diagnostic {
        let (place, text) = match *self {
            Self::MadeInnermost(place) => (place, "made innermost".into()),
            Self::MadeOutermost(place) => (place, "made outermost".into()),
            Self::Jammed {
                place,
                factor,
                is_skewed: false,
            } => (place, format!("unrolled and jammed by {factor}")),
            Self::Jammed {
                place,
                factor,
                is_skewed: true,
            } => (place, format!("skewed, unrolled and jammed by {factor}")),
            Self::Tiled(place, size) => (place, format!("tiled by {size}")),
        };
        remark.label(place.location(ir), text)
    }
}
