//! The context in which a pass runs on one arena, and the report that the pass fills in.
//!
//! An *arena* is the `Ir` of one function or module.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use hir_core::{Analysis, ArenaId, Diagnostic, Ir};

use crate::cache::{ArenaCache, Snapshot};

/// Whether a pass applied a transformation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The pass applied the transformation.
    Done,
    /// The pass could not apply the transformation, or chose not to.
    Declined,
}

/// A pass's message about one place in the IR.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Remark {
    /// Whether the pass transformed that place.
    pub verdict: Verdict,
    /// A description of the change, or the reason why the pass declined.
    pub diagnostic: Diagnostic,
    /// Whether the remark is what the pass [is for](PassContext::show), and tells of no change.
    pub is_output: bool,
}

/// The outcome of running one pass on all its arenas.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Whether the pass edited the IR.
    pub has_changed: bool,
    /// How long the pass took.
    pub duration: Duration,
    /// The pass's remarks, if remarks were requested. Their order does not depend on threads.
    pub remarks: Vec<Remark>,
    /// The pass's counters, by name.
    pub statistics: BTreeMap<&'static str, u64>,
    /// Text for the user, from a pass that prints.
    pub output: String,
    /// The arenas that the pass may have edited, and those around them.
    pub(crate) edited: Vec<ArenaId>,
}

impl Report {
    /// Appends `other` to this report. The duration stays as it is.
    pub(crate) fn merge(&mut self, other: Self) {
        self.has_changed |= other.has_changed;
        self.remarks.extend(other.remarks);
        self.edited.extend(other.edited);
        if self.output.is_empty() {
            self.output = other.output;
        } else {
            self.output += &other.output;
        }
        for (name, count) in other.statistics {
            *self.statistics.entry(name).or_default() += count;
        }
    }
}

/// Gives a pass its analyses, and collects its report, while the pass works on one arena.
pub struct PassContext<'a> {
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) cache: ArenaCache,
    pub(crate) wants_remarks: bool,
    pub(crate) report: Report,
}

impl<'a> PassContext<'a> {
    /// Creates a context for calling a transformation outside any pipeline. It keeps remarks.
    pub fn standalone(snapshot: &'a Snapshot) -> Self {
        Self {
            snapshot,
            cache: ArenaCache::default(),
            wants_remarks: true,
            report: Report::default(),
        }
    }

    /// Returns the whole-module analyses that [`Pass::prepare`](crate::Pass::prepare) gathered.
    pub fn snapshot(&self) -> &'a Snapshot {
        self.snapshot
    }

    /// Returns an analysis of this arena. The analysis is cached until any pass edits the arena.
    pub fn analysis<A: Analysis>(&mut self, ir: &Ir) -> Arc<A> {
        self.cache.analysis(ir)
    }

    /// Returns this arena's value of type `T`, which passes share for the rest of the pipeline.
    /// The first call creates the value with `initial`.
    ///
    /// Unlike an analysis, the value survives edits. For example, the passes that copy code keep
    /// their shared growth budget here.
    pub fn state<T: Any + Send>(&mut self, initial: impl FnOnce() -> T) -> &mut T {
        self.cache.state(initial)
    }

    /// Whether remarks were requested. If not, a pass may skip work that serves only remarks.
    pub fn wants_remarks(&self) -> bool {
        self.wants_remarks
    }

    /// Counts one transformation under `statistic`, and records a remark if remarks were requested.
    #[inline]
    pub fn did(&mut self, statistic: &'static str, remark: impl FnOnce() -> Diagnostic) {
        self.count(statistic, 1);
        self.remark(Verdict::Done, remark);
    }

    /// Records a remark like [`did`](Self::did), for a pass that keeps its own count.
    #[inline]
    pub fn remark_done(&mut self, remark: impl FnOnce() -> Diagnostic) {
        self.remark(Verdict::Done, remark);
    }

    /// Creates a context for work that may be discarded. Its report counts only once the context
    /// is [adopted](Self::adopt).
    pub fn tentative(&self) -> Self {
        Self {
            wants_remarks: self.wants_remarks,
            ..Self::standalone(self.snapshot)
        }
    }

    /// Adds the report of a [tentative](Self::tentative) context to this context's report.
    pub fn adopt(&mut self, other: Self) {
        self.report.merge(other.report);
    }

    /// Records why a transformation was not applied, if remarks were requested.
    #[inline]
    pub fn declined(&mut self, remark: impl FnOnce() -> Diagnostic) {
        self.remark(Verdict::Declined, remark);
    }

    #[inline]
    fn remark(&mut self, verdict: Verdict, remark: impl FnOnce() -> Diagnostic) {
        if self.wants_remarks {
            self.report.remarks.push(Remark {
                verdict,
                diagnostic: remark(),
                is_output: false,
            });
        }
    }

    /// Records a remark whether or not remarks were requested, for a pass whose job is to make them.
    pub fn show(&mut self, diagnostic: Diagnostic) {
        let verdict = Verdict::Done;
        self.report.remarks.push(Remark {
            verdict,
            diagnostic,
            is_output: true,
        });
    }

    /// Adds to a counter that `--mlir-pass-statistics` shows.
    pub fn count(&mut self, statistic: &'static str, amount: u64) {
        *self.report.statistics.entry(statistic).or_default() += amount;
    }

    /// Gives the user text, which `hir-opt` writes to standard error.
    pub fn print(&mut self, text: &str) {
        self.report.output += text;
    }

    /// Returns the report so far.
    pub fn report(&self) -> &Report {
        &self.report
    }
}
