//! Comparing a module before and after every pass.

use hir_core::{Location, Module, Name, Result};
use hir_pass::{Instrumentation, Report, Step};

use crate::compare::{Effort, compare_with_effort};

/// Stops a pipeline at the first pass that changes what a function does, and names that pass.
pub struct SemanticsCheck {
    effort: Effort,
    before: Option<Module>,
    /// The functions that could not be run around some pass, each with where it is and why not.
    pub skipped: Vec<(Name, Location, String)>,
    /// How many inputs have been compared.
    pub inputs: usize,
}

impl SemanticsCheck {
    /// Tries up to `trials` inputs on each function.
    pub fn new(trials: usize) -> Self {
        Self { effort: Effort { trials, is_patient: true }, before: None, skipped: Vec::new(), inputs: 0 }
    }

    /// Gives up on a function that runs long on every input, instead of trying again with more fuel.
    #[must_use]
    pub fn hurried(self) -> Self {
        Self { effort: Effort { is_patient: false, ..self.effort }, ..self }
    }
}

impl Instrumentation for SemanticsCheck {
    fn before(&mut self, _: &Step, module: &Module) {
        self.before.get_or_insert_with(|| module.clone());
    }

    fn after(&mut self, step: &Step, module: &Module, report: &Report) -> Result<()> {
        let Some(before) = self.before.take_if(|_| report.has_changed) else { return Ok(()) };
        module.verify()?;
        let mut comparison = compare_with_effort(&before, module, self.effort);
        self.inputs += comparison.checked.iter().map(|(_, inputs)| inputs).sum::<usize>();
        comparison.skipped.retain(|(_, location, _)| self.skipped.iter().all(|known| known.1 != *location));
        self.skipped.extend(comparison.skipped);
        let Some(difference) = comparison.difference else { return Ok(()) };
        let error = difference
            .to_diagnostic()
            .map_message(|message| format!("the pass '{}' is wrong: {message}", step.pass.name()));
        Err(difference.halt.into_iter().fold(error, |error, halt| {
            error.label(halt.to_diagnostic().location(), "it now stops at what came from here")
        }))
    }
}
