//! Compares the behaviour of a module before and after every pass.
//!
//! An *arena* is the `Ir` of one function or module.

use hir_core::interfaces::Function;
use hir_core::{ArenaId, HandleMap, HandleSet, Ir, Module, Result};
use hir_interpreter::{Comparison, Effort, Skipped, compare_with_effort};
use hir_pass::{Instrumentation, Report, Step};

/// The most inputs per function when a module is compared with itself.
const SELF_COMPARISON_TRIALS: usize = 50;

/// Stops a pipeline at the first pass that changes what a function does, and names that pass.
pub struct SemanticsCheck {
    effort: Effort,
    /// A copy of the module, taken before the first pass and again after each change.
    before: Option<Module>,
    /// The revision of each arena of the module, as it was when `before` was copied.
    revisions: HandleMap<ArenaId, u64>,
    /// The functions that have run in a comparison.
    checked: HandleSet<ArenaId>,
    has_compared: bool,
    unchecked_changes: Vec<Skipped>,
    skipped: Vec<Skipped>,
}

/// Returns the functions of a module that have a body, at any depth.
fn functions(module: &Module) -> impl Iterator<Item = &Ir> {
    let has_body = |ir: &&Ir| {
        ir.root()
            .interface::<Function>(ir)
            .is_some_and(|function| !function.is_external(ir))
    };
    module.arenas().into_iter().filter(has_body)
}

/// Adds `new` to `list`, unless the list already has an entry for that function.
fn add_once(list: &mut Vec<Skipped>, new: Skipped) {
    if !list
        .iter()
        .any(|known| known.function == new.function && known.location == new.location)
    {
        list.push(new);
    }
}

impl SemanticsCheck {
    /// Tries about `trials` inputs on each function.
    pub fn new(trials: usize) -> Self {
        Self {
            effort: Effort::new(trials),
            before: None,
            revisions: HandleMap::default(),
            checked: HandleSet::default(),
            has_compared: false,
            unchecked_changes: Vec::new(),
            skipped: Vec::new(),
        }
    }

    /// Gives up on an input that runs long, instead of trying again with more fuel.
    #[must_use]
    pub fn hurried(mut self) -> Self {
        self.effort.retries_long_runs = false;
        self
    }

    /// Runs each op of an unknown dialect as a call of an external function, and its regions at the
    /// next such op.
    ///
    /// This suits passes that know nothing about those ops. A pass that rewrites them would be
    /// reported as wrong.
    #[must_use]
    pub fn running_unknown_ops(mut self) -> Self {
        self.effort.runs_unknown_ops = true;
        self
    }

    /// Returns how many functions have run in a comparison, called directly or not.
    pub fn checked_count(&self) -> usize {
        self.checked.len()
    }

    /// Returns the functions that some pass changed and that could not be run around it.
    pub fn unchecked_changes(&self) -> &[Skipped] {
        &self.unchecked_changes
    }

    /// Returns every function that could not be run, including the [unchecked
    /// changes](Self::unchecked_changes).
    pub fn skipped(&self) -> &[Skipped] {
        &self.skipped
    }

    /// If no pass has changed anything, compares `module` with itself, to learn which functions can
    /// be checked.
    pub fn finish(&mut self, module: &Module) {
        if !self.has_compared {
            let mut effort = self.effort;
            effort.trials = effort.trials.min(SELF_COMPARISON_TRIALS);
            self.record(&compare_with_effort(module, module, effort));
        }
    }

    fn record(&mut self, comparison: &Comparison) {
        self.has_compared = true;
        self.checked.extend(&comparison.exercised);
        for skipped in &comparison.skipped {
            add_once(&mut self.skipped, skipped.clone());
        }
    }

    /// Records each function that the pass changed and that `comparison` did not run.
    fn record_unchecked_changes(&mut self, module: &Module, comparison: &Comparison) {
        for ir in functions(module) {
            let has_changed = self.revisions.get(&ir.id()) != Some(&ir.revision());
            let Some(function) = ir.root().symbol_name(ir) else {
                continue;
            };
            if !has_changed || comparison.exercised.contains(&ir.id()) {
                continue;
            }
            let location = ir.root().location(ir);
            let already_skipped = comparison
                .skipped
                .iter()
                .find(|known| known.function == function && known.location == location);
            let reason = match already_skipped {
                Some(skipped) => skipped.reason.clone(),
                None => "no function that could be run has reached it".into(),
            };
            let skipped = Skipped {
                function,
                location,
                reason,
            };
            add_once(&mut self.skipped, skipped.clone());
            add_once(&mut self.unchecked_changes, skipped);
        }
    }
}

impl Instrumentation for SemanticsCheck {
    fn before(&mut self, _: &Step, module: &Module) {
        if self.before.is_none() {
            self.before = Some(module.clone());
            self.revisions = functions(module)
                .map(|ir| (ir.id(), ir.revision()))
                .collect();
        }
    }

    fn after(&mut self, step: &Step, module: &Module, report: &Report) -> Result<()> {
        if !report.has_changed {
            return Ok(());
        }
        let Some(before) = self.before.take() else {
            return Ok(());
        };
        module.verify()?;
        let comparison = compare_with_effort(&before, module, self.effort);
        let Some(difference) = &comparison.difference else {
            self.record(&comparison);
            self.record_unchecked_changes(module, &comparison);
            return Ok(());
        };

        let pass = step.pass.name();
        let error = difference
            .to_diagnostic()
            .map_message(|message| format!("the pass '{pass}' is wrong: {message}"));
        Err(match &difference.halt {
            Some(halt) => error.label(
                halt.to_diagnostic().location(),
                "it now stops at what came from here",
            ),
            None => error,
        })
    }
}
