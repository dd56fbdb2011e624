//! What a pass is given beside its arena, and what it reports.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use hashbrown::HashMap;
use hir_core::{Analysis, ArenaId, Diagnostic, HandleMap, Ir};

/// Analyses by their type.
#[derive(Default)]
pub struct Snapshot {
    analyses: HashMap<TypeId, Arc<dyn Any + Send + Sync>>,
}

impl Snapshot {
    /// The analysis of `ir`, which is computed unless it is here already.
    pub fn require<A: Analysis>(&mut self, ir: &Ir) -> Arc<A> {
        let analysis = self
            .analyses
            .entry(TypeId::of::<A>())
            .or_insert_with(|| Arc::new(A::compute(ir)));
        Arc::clone(analysis)
            .downcast()
            .expect("analyses are filed by their type")
    }

    /// The analysis, if it was required.
    pub fn get<A: Analysis>(&self) -> Option<&A> {
        self.analyses.get(&TypeId::of::<A>())?.downcast_ref()
    }
}

/// What the manager keeps for an arena from one pass to the next.
#[derive(Default)]
pub(crate) struct Memory {
    revision: u64,
    analyses: Snapshot,
    state: Vec<Box<dyn Any + Send>>,
    /// That of each arena directly inside, in order.
    pub(crate) children: Vec<(ArenaId, Memory)>,
}

impl Memory {
    pub(crate) fn forget_analyses(&mut self) {
        self.analyses = Snapshot::default();
    }

    /// Lines `children` up with the arenas that are now inside `ir`.
    pub(crate) fn follow_children(&mut self, ir: &Ir) {
        if !ir
            .children()
            .map(Ir::id)
            .eq(self.children.iter().map(|child| child.0))
        {
            let mut known: HandleMap<_, _> = self.children.drain(..).collect();
            self.children.extend(
                ir.children()
                    .map(|child| (child.id(), known.remove(&child.id()).unwrap_or_default())),
            );
        }
    }
}

/// Whether a pass did something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It did.
    Done,
    /// It could not, or chose not to.
    Declined,
}

/// What a pass says about one place.
#[derive(Clone, Debug)]
pub struct Remark {
    /// Whether it did something there.
    pub verdict: Verdict,
    /// What, or why not.
    pub diagnostic: Diagnostic,
}

/// What came of running one pass everywhere.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Whether it edited anything.
    pub has_changed: bool,
    /// How long it took.
    pub duration: Duration,
    /// Its remarks, if those were asked for. Their order does not depend on threads.
    pub remarks: Vec<Remark>,
    /// Its counters.
    pub statistics: BTreeMap<&'static str, u64>,
    /// Text for the user, from a pass that prints.
    pub output: String,
}

impl Report {
    pub(crate) fn merge(&mut self, other: Self) {
        self.has_changed |= other.has_changed;
        self.remarks.extend(other.remarks);
        self.output = if self.output.is_empty() {
            other.output
        } else {
            std::mem::take(&mut self.output) + &other.output
        };
        for (name, count) in other.statistics {
            *self.statistics.entry(name).or_default() += count;
        }
    }
}

/// A pass's line to the manager while it works on one arena.
pub struct PassContext<'a> {
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) memory: Memory,
    pub(crate) wants_remarks: bool,
    pub(crate) report: Report,
}

impl<'a> PassContext<'a> {
    /// A context for calling a transformation outside any pipeline. It keeps remarks.
    pub fn standalone(snapshot: &'a Snapshot) -> Self {
        Self {
            snapshot,
            memory: Memory::default(),
            wants_remarks: true,
            report: Report::default(),
        }
    }

    /// What [`Pass::prepare`](crate::Pass::prepare) gathered about the whole module.
    pub fn snapshot(&self) -> &'a Snapshot {
        self.snapshot
    }

    /// An analysis of this arena. It is computed again only after an edit, by this pass or another.
    pub fn analysis<A: Analysis>(&mut self, ir: &Ir) -> Arc<A> {
        if std::mem::replace(&mut self.memory.revision, ir.revision()) != ir.revision() {
            self.memory.forget_analyses();
        }
        self.memory.analyses.require(ir)
    }

    /// Something that passes share about this arena for the rest of the pipeline, made by `first` when first asked for.
    pub fn state<T: Any + Send>(&mut self, first: impl FnOnce() -> T) -> &mut T {
        let state = &mut self.memory.state;
        let position = state
            .iter()
            .position(|known| known.is::<T>())
            .unwrap_or(state.len());
        if position == state.len() {
            state.push(Box::new(first()));
        }
        state[position]
            .downcast_mut()
            .expect("it was found by its type")
    }

    /// Whether anyone will read remarks. A pass may skip work that only serves those.
    pub fn wants_remarks(&self) -> bool {
        self.wants_remarks
    }

    /// Counts something that was done under `statistic`, and says what if anyone will read it.
    #[inline]
    pub fn did(&mut self, statistic: &'static str, remark: impl FnOnce() -> Diagnostic) {
        self.count(statistic, 1);
        self.remark(Verdict::Done, remark);
    }

    /// Says what was done, if anyone will read it, for a pass that keeps its own count.
    #[inline]
    pub fn note_done(&mut self, remark: impl FnOnce() -> Diagnostic) {
        self.remark(Verdict::Done, remark);
    }

    /// A context for work that may be thrown away. What it reports counts only once it is [adopted](Self::adopt).
    pub fn tentative(&self) -> Self {
        Self {
            wants_remarks: self.wants_remarks,
            ..Self::standalone(self.snapshot)
        }
    }

    /// Takes over what a [tentative](Self::tentative) context has been told.
    pub fn adopt(&mut self, other: Self) {
        self.report.merge(other.report);
    }

    /// Says why something was not done, if anyone will read it.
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
            });
        }
    }

    /// Adds to a counter that `--mlir-pass-statistics` shows.
    pub fn count(&mut self, statistic: &'static str, amount: u64) {
        *self.report.statistics.entry(statistic).or_default() += amount;
    }

    /// Gives the user text, which `hir-opt` writes to standard error.
    pub fn print(&mut self, text: &str) {
        self.report.output += text;
    }

    /// What has been reported so far.
    pub fn report(&self) -> &Report {
        &self.report
    }
}
