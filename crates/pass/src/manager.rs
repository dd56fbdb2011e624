//! Runs pipelines.
//!
//! Arenas are disjoint, so threads share nothing that changes. What they report is merged in the order
//! of the arenas, and so the outcome is the same on any number of threads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use hashbrown::HashMap;
use hir_core::limits::recurse;
use hir_core::{Diagnostic, Ir, Module, Op, Result};
use rayon::prelude::*;

use crate::context::Memory;
use crate::{Anchor, PassContext, Pipeline, Report, Scope, Snapshot, Step};

/// Watches a pipeline run.
pub trait Instrumentation {
    /// Called before each step.
    fn before(&mut self, _step: &Step, _module: &Module) {}

    /// Called after each step that succeeded. An error stops the pipeline.
    fn after(&mut self, _step: &Step, _module: &Module, _report: &Report) -> Result<()> {
        Ok(())
    }

    /// Called after a step that failed, panicked or left IR that does not verify.
    fn after_failure(&mut self, _step: &Step, _module: &Module) {}

    /// Whether it must see the module between the [parts](crate::Pass::parts) of a pass. If none must, each function goes
    /// through all the parts while it is in the cache, and only the last part is announced.
    fn watches_parts(&self) -> bool {
        true
    }
}

/// How a pipeline is run.
pub struct PassManager<'a> {
    /// Whether to verify after each pass that changed something. Otherwise only the final result is verified.
    pub verifies_each: bool,
    /// Whether passes make remarks.
    pub wants_remarks: bool,
    /// Whether a function that is mostly erased ops may be copied between passes, to free those. No handle into it
    /// is then valid afterwards.
    pub compacts: bool,
    /// What watches.
    pub instrumentations: Vec<&'a mut dyn Instrumentation>,
}

impl Default for PassManager<'_> {
    fn default() -> Self {
        Self { verifies_each: true, wants_remarks: false, compacts: false, instrumentations: Vec::new() }
    }
}

/// Changes whenever any arena does.
fn fingerprint(module: &Ir) -> Vec<(Op, u64)> {
    module.arenas().into_iter().map(|ir| (ir.root(), ir.revision())).collect()
}

impl PassManager<'_> {
    /// Runs `pipeline` on a module that verifies.
    pub fn run(&mut self, pipeline: &Pipeline, module: &mut Module) -> Result<()> {
        let (mut snapshot, memories, mut is_verified) = (Snapshot::default(), Mutex::default(), true);
        let mut passes = pipeline.steps().chunk_by(|step, _| step.is_continued).peekable();
        while let Some(parts) = passes.next() {
            // The parts of a pass share one snapshot, so that it makes no difference whether they run apart.
            parts.iter().for_each(|part| part.pass.prepare(module, &mut snapshot));
            let runs_apart = self.instrumentations.iter().any(|watcher| watcher.watches_parts())
                || parts.iter().any(|part| part.pass.scope() != Scope::EachArena);
            let (is_last_pass, mut has_changed) = (passes.peek().is_none(), false);
            for steps in parts.chunks(if runs_apart { 1 } else { parts.len() }) {
                let step = &steps[steps.len() - 1];
                let run = Run {
                    steps,
                    snapshot: &snapshot,
                    memories: &memories,
                    wants_remarks: self.wants_remarks,
                    compacts: self.compacts && !step.is_continued && (parts.len() > 1 || !is_last_pass),
                };
                let verifies = !step.is_continued && (self.verifies_each || is_last_pass);
                has_changed |= self.watched(step, module, |module| {
                    let report = run.everywhere(module)?;
                    is_verified &= !report.has_changed;
                    if verifies && !std::mem::replace(&mut is_verified, true) {
                        let help = format_args!("the IR was found like this after '{}'", step.pass.name());
                        module.verify().map_err(|error| error.help(help))?;
                    }
                    Ok(report)
                })?;
            }
            if has_changed {
                snapshot = Snapshot::default();
            }
        }
        Ok(())
    }

    /// Tells the watchers of a step that `work` does, and says whether that changed anything.
    fn watched(
        &mut self,
        step: &Step,
        module: &mut Module,
        work: impl FnOnce(&mut Module) -> Result<Report>,
    ) -> Result<bool> {
        self.instrumentations.iter_mut().for_each(|watcher| watcher.before(step, module));
        let report = work(module).inspect_err(|_| {
            self.instrumentations.iter_mut().for_each(|watcher| watcher.after_failure(step, module))
        })?;
        self.instrumentations.iter_mut().try_for_each(|watcher| watcher.after(step, module, &report))?;
        Ok(report.has_changed)
    }
}

/// One pass, or some parts of one, on its way over the arenas.
struct Run<'a> {
    steps: &'a [Step],
    snapshot: &'a Snapshot,
    memories: &'a Mutex<HashMap<Op, Memory>>,
    wants_remarks: bool,
    compacts: bool,
}

impl Run<'_> {
    fn everywhere(&self, module: &mut Ir) -> Result<Report> {
        let (start, before) = (Instant::now(), fingerprint(module));
        let report = self.below(module, &self.steps[0].anchors)?;
        Ok(Report { has_changed: fingerprint(module) != before, duration: start.elapsed(), ..report })
    }

    fn below(&self, ir: &mut Ir, anchors: &[Anchor]) -> Result<Report> {
        let (mut report, (anchor, rest)) = match (anchors.split_first(), self.steps[0].pass.scope()) {
            (Some((&anchor, rest)), _) => (Report::default(), (anchor, rest)),
            (None, Scope::EachArena) => (self.on(ir)?, (Anchor::Any, anchors)),
            (None, Scope::Anchor | Scope::Module) => return self.on(ir),
        };
        let is_parallel = ir.is_worth_threads();
        let children: Vec<_> = ir.children_mut().filter(|child| anchor.matches(child)).collect();
        let visit = |child| recurse(|| self.below(child, rest));
        let outcomes: Vec<_> = if is_parallel {
            children.into_par_iter().map(visit).collect()
        } else {
            children.into_iter().map(visit).collect()
        };
        outcomes.into_iter().try_for_each(|outcome| outcome.map(|inner| report.merge(inner)))?;
        Ok(report)
    }

    fn on(&self, ir: &mut Ir) -> Result<Report> {
        let memories = || self.memories.lock().unwrap_or_else(PoisonError::into_inner);
        let (root, location, revision) = (ir.root(), ir.root().location(ir), ir.revision());
        let memory = memories().remove(&root).unwrap_or_default();
        let mut context = PassContext {
            snapshot: self.snapshot,
            memory,
            wants_remarks: self.wants_remarks,
            report: Report::default(),
        };
        for Step { pass, .. } in self.steps {
            catch_unwind(AssertUnwindSafe(|| pass.run(ir, &mut context))).unwrap_or_else(|panic| {
                let message = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref().copied())
                    .unwrap_or("no message");
                Err(Diagnostic::error(location, format_args!("the pass '{}' panicked here: {message}", pass.name())))
            })?;
        }
        if self.compacts && ir.revision() != revision && ir.is_worth_compacting() {
            *ir = ir.duplicate();
            context.memory.forget_analyses();
        }
        // Growing doubles an arena's tables, which across many functions would nearly double the memory.
        ir.trim();
        memories().insert(ir.root(), context.memory);
        Ok(context.report)
    }
}
