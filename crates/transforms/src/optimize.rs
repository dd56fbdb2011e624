//! The `--optimize-loops` pass, which is the standard pipeline of loop passes and cleanups.

use hir_core::{Ir, Result};
use hir_pass::{Pass, PassContext, Pipeline};

use crate::{
    Canonicalizer, Cse, DeadStoreElimination, IntRangeOptimizations, LicmConfig, LoopClosedForms,
    LoopLoadReuse, LoopSplit, LoopUnswitch, LoopVersioning, Mem2Reg,
};

/// The elements of a larger buffer would not fit in registers.
const MOST_PROMOTED_ELEMENTS: u64 = 16;

hir_pass::define! {
    /// Runs the loop passes and the cleanups, in the right order.
    ///
    /// Local variables become values first, and dead stores go last.
    /// Code motion runs early, so that conditions and split points are computed outside their
    /// loops. It runs again after splitting, which exposes more invariant code. Stores move only in
    /// that second run, when fewer of them are conditional. Nothing is inlined.
    pub struct OptimizeLoops = "optimize-loops" {}
}

impl Pass for OptimizeLoops {
    fn parts(&self) -> Vec<Box<dyn Pass>> {
        vec![
            Box::new(Canonicalizer::default()),
            Box::new(Mem2Reg {
                max_elements: MOST_PROMOTED_ELEMENTS,
                heap: true,
                ..Mem2Reg::default()
            }),
            Box::new(Canonicalizer::default()),
            Box::new(LoopClosedForms::default()),
            Box::new(LicmConfig {
                hoist_stores: false,
                ..LicmConfig::default()
            }),
            Box::new(Cse::default()),
            Box::new(LoopUnswitch::default()),
            Box::new(LoopSplit::default()),
            Box::new(IntRangeOptimizations::default()),
            Box::new(LicmConfig::default()),
            Box::new(LoopLoadReuse::default()),
            Box::new(LoopVersioning::default()),
            Box::new(Cse::default()),
            Box::new(DeadStoreElimination::default()),
            Box::new(Canonicalizer::default()),
        ]
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let pipeline = Pipeline::new().then(self.clone());
        for step in pipeline.steps() {
            step.pass.run(ir, context)?;
        }
        Ok(())
    }
}
