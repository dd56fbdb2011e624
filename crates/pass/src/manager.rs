//! Runs pipelines.
//!
//! Arenas are disjoint, so threads share nothing that changes. Reports are merged in the order of
//! the arenas, so the outcome is the same on any number of threads.
//!
//! An *arena* is the `Ir` of one function or module.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use hir_core::limits::recurse;
use hir_core::{ArenaId, Diagnostic, HandleSet, IndexWidth, Ir, Location, Module, Result};

use crate::cache::ArenaCache;
use crate::{Anchor, Pass, PassContext, Pipeline, Report, Scope, Snapshot, Step};

/// Watches a pipeline run.
pub trait Instrumentation {
    /// Called before each step.
    fn before(&mut self, _step: &Step, _module: &Module) {}

    /// Called after each step that succeeded.
    ///
    /// # Errors
    ///
    /// An implementation returns an error to stop the pipeline.
    fn after(&mut self, _step: &Step, _module: &Module, _report: &Report) -> Result<()> {
        Ok(())
    }

    /// Called after a step that failed, panicked or left IR that does not verify.
    fn after_failure(&mut self, _step: &Step, _module: &Module) {}

    /// Whether this instrumentation must see the module between the [parts](crate::Pass::parts) of
    /// a pass. If no instrumentation must, each function goes through all the parts while it is in
    /// the processor's cache, and only the last part is announced.
    fn watches_parts(&self) -> bool {
        true
    }
}

/// Runs pipelines, with settings for verification, remarks and instrumentation.
pub struct PassManager<'a> {
    /// Whether to verify after each pass that changed the IR. Otherwise only the final result is
    /// verified.
    pub verifies_each: bool,
    /// Whether passes make remarks.
    pub wants_remarks: bool,
    /// Whether a function with many erased ops is [compacted](Ir::compact) after a pass, or after
    /// a part of one. Compacting invalidates every handle into the function.
    pub compacts: bool,
    /// The instrumentations that are called around each step, in order.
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

impl PassManager<'_> {
    /// Runs `pipeline` on `module`, which must be valid.
    ///
    /// # Errors
    ///
    /// Fails if a pass fails, panics or leaves invalid IR, or if an instrumentation fails.
    pub fn run(&mut self, pipeline: &Pipeline, module: &mut Module) -> Result<()> {
        if pipeline.steps().is_empty() {
            return Ok(());
        }
        let mut snapshot = Snapshot::default();
        let mut cache = ArenaCache::default();
        let mut unverified = HandleSet::default();
        module.settle_index_width(IndexWidth::UNKNOWN);

        let mut passes = pipeline
            .steps()
            .chunk_by(|step, _| step.continues_in_next_step)
            .peekable();
        while let Some(parts) = passes.next() {
            // The parts share one snapshot, so the result is the same however they are batched.
            for part in parts {
                part.pass.prepare(module, &mut snapshot);
            }

            let is_last_pass = passes.peek().is_none();
            let mut has_changed = false;
            for steps in parts.chunks(self.batch_size(parts)) {
                let last_step = &steps[steps.len() - 1];
                let batch = Batch {
                    steps,
                    snapshot: &snapshot,
                    wants_remarks: self.wants_remarks,
                    compacts: self.compacts,
                };
                let verifies =
                    !last_step.continues_in_next_step && (self.verifies_each || is_last_pass);
                has_changed |= self.run_instrumented(last_step, module, |module| {
                    let mut report = batch.run_timed(module, &mut cache)?;
                    unverified.extend(report.edited.drain(..));
                    if verifies && !unverified.is_empty() {
                        verify_after(last_step, module, &unverified)?;
                        unverified.clear();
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

    /// Returns how many of a pass's parts run on one arena before the next arena has its turn.
    fn batch_size(&self, parts: &[Step]) -> usize {
        let must_run_apart = self
            .instrumentations
            .iter()
            .any(|watcher| watcher.watches_parts())
            || parts
                .iter()
                .any(|part| part.pass.scope() != Scope::EachArena);
        if must_run_apart { 1 } else { parts.len() }
    }

    /// Runs `work` between the instrumentations' hooks for `step`, and returns whether it changed
    /// the IR.
    fn run_instrumented(
        &mut self,
        step: &Step,
        module: &mut Module,
        work: impl FnOnce(&mut Module) -> Result<Report>,
    ) -> Result<bool> {
        for watcher in &mut self.instrumentations {
            watcher.before(step, module);
        }
        match work(module) {
            Ok(report) => {
                for watcher in &mut self.instrumentations {
                    watcher.after(step, module, &report)?;
                }
                Ok(report.has_changed)
            }
            Err(error) => {
                for watcher in &mut self.instrumentations {
                    watcher.after_failure(step, module);
                }
                Err(error)
            }
        }
    }
}

/// Verifies `module`, in which the arenas `edited` have changed, and names `step` in the error.
fn verify_after(step: &Step, module: &Module, edited: &HandleSet<ArenaId>) -> Result<()> {
    module.verify_edits(edited).map_err(|error| {
        let pass = step.pass.name();
        error.help(format_args!("the IR was found like this after '{pass}'"))
    })
}

/// One pass, or several parts of one, that run together on each arena.
struct Batch<'a> {
    /// At least one step. The first gives the anchors and the scope of the batch.
    steps: &'a [Step],
    snapshot: &'a Snapshot,
    wants_remarks: bool,
    compacts: bool,
}

impl Batch<'_> {
    fn scope(&self) -> Scope {
        self.steps[0].pass.scope()
    }

    /// Runs the batch on all its arenas in `module`, and records the duration in the report.
    fn run_timed(&self, module: &mut Module, cache: &mut ArenaCache) -> Result<Report> {
        let start = Instant::now();
        let mut report = self.descend(module, cache, &self.steps[0].anchors)?;
        report.duration = start.elapsed();
        Ok(report)
    }

    /// Follows `anchors` down from `ir`, and runs the batch on the arenas that its scope selects.
    fn descend(&self, ir: &mut Ir, cache: &mut ArenaCache, anchors: &[Anchor]) -> Result<Report> {
        if let Some((&anchor, rest)) = anchors.split_first() {
            return self.visit_children(ir, cache, anchor, rest, Report::default());
        }
        let report = self.run_on_arena(ir, cache)?;
        match self.scope() {
            Scope::EachArena => self.visit_children(ir, cache, Anchor::Any, &[], report),
            Scope::Anchor | Scope::Module => Ok(report),
        }
    }

    /// Descends into each child of `ir` that `anchor` matches, and appends the children's reports
    /// to `report`. Every child has its turn, even after an error.
    fn visit_children(
        &self,
        ir: &mut Ir,
        cache: &mut ArenaCache,
        anchor: Anchor,
        rest: &[Anchor],
        mut report: Report,
    ) -> Result<Report> {
        if ir.children().next().is_none() {
            return Ok(report);
        }
        cache.sync_children(ir);
        let outcomes = ir.edit_children(
            &mut cache.children,
            |total: &mut Outcome, child, (_, cache)| {
                if anchor.matches(child) {
                    total.add(self.descend(child, cache, rest));
                }
            },
        );
        for outcome in outcomes {
            report.merge(outcome.into_result()?);
        }
        if report.has_changed {
            report.edited.push(ir.id());
        }
        Ok(report)
    }

    /// Runs the batch's passes on `ir` in order, and turns a panic into an error. Also compacts the
    /// IR after edits, if the batch does so.
    fn run_on_arena(&self, ir: &mut Ir, cache: &mut ArenaCache) -> Result<Report> {
        let location = ir.root().location(ir);
        let before = Fingerprint::of(ir, self.scope());
        let mut context = PassContext {
            snapshot: self.snapshot,
            cache: std::mem::take(cache),
            wants_remarks: self.wants_remarks,
            report: Report::default(),
        };

        for Step { pass, .. } in self.steps {
            let revision = ir.revision();
            match catch_unwind(AssertUnwindSafe(|| pass.run(ir, &mut context))) {
                Ok(outcome) => outcome?,
                Err(payload) => return Err(panic_error(&**pass, location, &*payload)),
            }
            if self.compacts && ir.revision() != revision {
                compact_if_worthwhile(ir, &mut context.cache);
            }
        }

        let has_changed = Fingerprint::of(ir, self.scope()) != before;
        if has_changed {
            note_edited(ir, &mut context.report.edited);
        }
        // A pass with a wider scope may also have edited the arenas inside `ir`.
        if self.compacts && has_changed && self.scope() != Scope::EachArena {
            compact_descendants(ir, &mut context.cache);
        }
        if has_changed {
            ir.trim();
        }
        *cache = context.cache;
        Ok(Report {
            has_changed,
            ..context.report
        })
    }
}

/// The merged reports on some arenas, and the first error in any of them.
#[derive(Default)]
struct Outcome {
    report: Report,
    error: Option<Diagnostic>,
}

impl Outcome {
    fn add(&mut self, later: Result<Report>) {
        match later {
            Ok(report) => self.report.merge(report),
            Err(error) if self.error.is_none() => self.error = Some(error),
            Err(_) => {}
        }
    }

    fn into_result(self) -> Result<Report> {
        self.error.map_or(Ok(self.report), Err)
    }
}

/// Turns the payload of a panic in `pass` into a diagnostic.
fn panic_error(pass: &dyn Pass, location: Location, payload: &(dyn Any + Send)) -> Diagnostic {
    let message = match payload.downcast_ref::<String>() {
        Some(formatted) => formatted.as_str(),
        None => payload.downcast_ref().copied().unwrap_or("no message"),
    };
    Diagnostic::error(
        location,
        format_args!("the pass '{}' panicked here: {message}", pass.name()),
    )
}

/// A value that changes whenever an arena, or any arena inside it, changes.
#[derive(PartialEq)]
enum Fingerprint {
    /// This takes constant time, but also changes if an inner arena is only borrowed for editing.
    /// A pass that has its turn on each arena seldom does that.
    Outer {
        id: ArenaId,
        revision: u64,
        loans: u32,
    },
    /// The revision of every arena.
    Whole(Vec<(ArenaId, u64)>),
}

impl Fingerprint {
    /// Returns the fingerprint of `ir` that suits a pass of this `scope`.
    fn of(ir: &Ir, scope: Scope) -> Self {
        if scope == Scope::EachArena {
            return Self::Outer {
                id: ir.id(),
                revision: ir.revision(),
                loans: ir.loan_count(),
            };
        }
        let arenas = ir.arenas().into_iter();
        Self::Whole(arenas.map(|ir| (ir.id(), ir.revision())).collect())
    }
}

/// Adds `ir` and all arenas inside it to `edited`.
fn note_edited(ir: &Ir, edited: &mut Vec<ArenaId>) {
    edited.push(ir.id());
    for child in ir.children() {
        recurse(|| note_edited(child, edited));
    }
}

fn compact_if_worthwhile(ir: &mut Ir, cache: &mut ArenaCache) {
    if ir.is_worth_compacting() {
        ir.compact();
        cache.forget_analyses();
    }
}

fn compact_descendants(ir: &mut Ir, cache: &mut ArenaCache) {
    cache.sync_children(ir);
    for (child, (_, cache)) in ir.children_mut().zip(&mut cache.children) {
        compact_if_worthwhile(child, cache);
        recurse(|| compact_descendants(child, cache));
    }
}
