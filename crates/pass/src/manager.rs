//! Runs pipelines.
//!
//! Arenas are disjoint, so threads share nothing that changes. What they report is merged in the order
//! of the arenas, and so the outcome is the same on any number of threads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use hir_core::limits::recurse;
use hir_core::{ArenaId, Diagnostic, IndexWidth, Ir, Module, Result, SmallVec, smallvec};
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
    /// Whether a function with many erased ops is [compacted](Ir::compact) after a pass, or after a part of one. No
    /// handle into it is then valid afterwards.
    pub compacts: bool,
    /// What watches.
    pub instrumentations: Vec<&'a mut dyn Instrumentation>,
}

impl Default for PassManager<'_> {
    fn default() -> Self {
        Self {
            verifies_each: true,
            wants_remarks: false,
            compacts: false,
            instrumentations: Vec::new(),
        }
    }
}

/// Changes whenever `ir` does, or any arena inside it.
fn fingerprint(ir: &Ir) -> SmallVec<[(ArenaId, u64); 1]> {
    let of = |ir: &Ir| (ir.id(), ir.revision());
    if ir.children().next().is_none() {
        smallvec![of(ir)]
    } else {
        ir.arenas().into_iter().map(of).collect()
    }
}

impl PassManager<'_> {
    /// Runs `pipeline` on a module that verifies.
    pub fn run(&mut self, pipeline: &Pipeline, module: &mut Module) -> Result<()> {
        let mut snapshot = Snapshot::default();
        let mut memory = Memory::default();
        let mut is_verified = true;
        module.settle_index_width(IndexWidth::UNKNOWN);
        let mut passes = pipeline
            .steps()
            .chunk_by(|step, _| step.is_continued)
            .peekable();
        while let Some(parts) = passes.next() {
            // The parts of a pass share one snapshot, so that it makes no difference whether they run apart.
            parts
                .iter()
                .for_each(|part| part.pass.prepare(module, &mut snapshot));
            let runs_apart = self
                .instrumentations
                .iter()
                .any(|watcher| watcher.watches_parts())
                || parts
                    .iter()
                    .any(|part| part.pass.scope() != Scope::EachArena);
            let is_last_pass = passes.peek().is_none();
            let mut has_changed = false;
            for steps in parts.chunks(if runs_apart { 1 } else { parts.len() }) {
                let step = &steps[steps.len() - 1];
                let run = Run {
                    steps,
                    snapshot: &snapshot,
                    wants_remarks: self.wants_remarks,
                    compacts: self.compacts,
                };
                let verifies = !step.is_continued && (self.verifies_each || is_last_pass);
                has_changed |= self.watched(step, module, |module| {
                    let start = Instant::now();
                    let report = run.below(module, &mut memory, &steps[0].anchors)?;
                    let report = Report {
                        duration: start.elapsed(),
                        ..report
                    };
                    is_verified &= !report.has_changed;
                    if verifies && !std::mem::replace(&mut is_verified, true) {
                        let help =
                            format_args!("the IR was found like this after '{}'", step.pass.name());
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
        self.instrumentations
            .iter_mut()
            .for_each(|watcher| watcher.before(step, module));
        let report = work(module).inspect_err(|_| {
            self.instrumentations
                .iter_mut()
                .for_each(|watcher| watcher.after_failure(step, module))
        })?;
        self.instrumentations
            .iter_mut()
            .try_for_each(|watcher| watcher.after(step, module, &report))?;
        Ok(report.has_changed)
    }
}

/// One pass, or some parts of one, on its way over the arenas.
struct Run<'a> {
    steps: &'a [Step],
    snapshot: &'a Snapshot,
    wants_remarks: bool,
    compacts: bool,
}

impl Run<'_> {
    fn below(&self, ir: &mut Ir, memory: &mut Memory, anchors: &[Anchor]) -> Result<Report> {
        let (report, (anchor, rest)) = match (anchors.split_first(), self.steps[0].pass.scope()) {
            (Some((&anchor, rest)), _) => (Report::default(), (anchor, rest)),
            (None, Scope::EachArena) => (self.on(ir, memory)?, (Anchor::Any, anchors)),
            (None, Scope::Anchor | Scope::Module) => return self.on(ir, memory),
        };
        memory.follow_children(ir);
        let is_parallel = ir.is_worth_threads();
        let children = ir
            .children_mut()
            .zip(&mut memory.children)
            .filter(|(child, _)| anchor.matches(child));
        let visit =
            |(child, (_, memory)): (_, &mut (_, _))| recurse(|| self.below(child, memory, rest));
        // Every arena has its turn even after an error, and the first error counts.
        let merge = |first: Result<Report>, second: Result<Report>| {
            first.and_then(|mut first| second.map(|second| first.merge(second)).map(|()| first))
        };
        if is_parallel {
            let inner = children
                .collect::<Vec<_>>()
                .into_par_iter()
                .map(visit)
                .reduce(|| Ok(Report::default()), merge);
            merge(Ok(report), inner)
        } else {
            children.map(visit).fold(Ok(report), merge)
        }
    }

    fn on(&self, ir: &mut Ir, memory: &mut Memory) -> Result<Report> {
        let location = ir.root().location(ir);
        let before = fingerprint(ir);
        let mut context = PassContext {
            snapshot: self.snapshot,
            memory: std::mem::take(memory),
            wants_remarks: self.wants_remarks,
            report: Report::default(),
        };
        for Step { pass, .. } in self.steps {
            let revision = ir.revision();
            catch_unwind(AssertUnwindSafe(|| pass.run(ir, &mut context))).unwrap_or_else(
                |panic| {
                    let message = panic
                        .downcast_ref::<String>()
                        .map(String::as_str)
                        .or(panic.downcast_ref().copied())
                        .unwrap_or("no message");
                    Err(Diagnostic::error(
                        location,
                        format_args!("the pass '{}' panicked here: {message}", pass.name()),
                    ))
                },
            )?;
            if self.compacts && ir.revision() != revision {
                compact_if_worthwhile(ir, &mut context.memory);
            }
        }
        let has_changed = fingerprint(ir) != before;
        if self.compacts && has_changed && self.steps[0].pass.scope() != Scope::EachArena {
            compact_inside(ir, &mut context.memory);
        }
        ir.trim();
        *memory = context.memory;
        Ok(Report {
            has_changed,
            ..context.report
        })
    }
}

fn compact_if_worthwhile(ir: &mut Ir, memory: &mut Memory) {
    if ir.is_worth_compacting() {
        ir.compact();
        memory.forget_analyses();
    }
}

/// For after a pass that was given the arenas inside `ir` too.
fn compact_inside(ir: &mut Ir, memory: &mut Memory) {
    memory.follow_children(ir);
    for (child, (_, memory)) in ir.children_mut().zip(&mut memory.children) {
        compact_if_worthwhile(child, memory);
        recurse(|| compact_inside(child, memory));
    }
}
