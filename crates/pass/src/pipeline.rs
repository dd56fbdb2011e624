//! Pipelines: lists of passes, each with the anchors that say where it runs.
//!
//! An *arena* is the `Ir` of one function or module.

mod parse;
mod print;

use std::sync::Arc;

use hir_core::schema::Schema;
use hir_core::{Ir, Module, Result};

use crate::{Pass, PassManager};

/// Selects among the functions and modules directly inside an arena.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    /// Selects every function and module.
    Any,
    /// Selects the ops of one kind.
    Op(&'static Schema),
}

impl Anchor {
    pub(crate) fn matches(self, ir: &Ir) -> bool {
        self == Self::Any || self == Self::Op(ir.root().schema(ir))
    }
}

/// One pass, and where it runs.
#[derive(Clone)]
pub struct Step {
    /// The path from the outermost module to the pass's targets, with one anchor for each level.
    pub anchors: Vec<Anchor>,
    /// The pass.
    pub pass: Arc<dyn Pass>,
    /// Whether this step and the next are [parts](Pass::parts) of the same pass.
    pub continues_in_next_step: bool,
}

impl Step {
    /// Returns the arenas in `module` that the step's anchors select.
    pub fn targets<'a>(&self, module: &'a Ir) -> Vec<&'a Ir> {
        let mut level = vec![module];
        for anchor in &self.anchors {
            level = level
                .into_iter()
                .flat_map(Ir::children)
                .filter(|ir| anchor.matches(ir))
                .collect();
        }
        level
    }
}

/// Passes in the order in which they run. Each pass finishes on all arenas before the next starts.
#[derive(Clone, Default)]
pub struct Pipeline {
    steps: Vec<Step>,
}

impl Pipeline {
    /// Creates an empty pipeline.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a pass that runs on the outermost module.
    #[must_use]
    pub fn then(mut self, pass: impl Pass) -> Self {
        self.push(&[], Box::new(pass));
        self
    }

    /// Adds a step for `pass`, or one for each of its parts if it has any.
    fn push(&mut self, anchors: &[Anchor], pass: Box<dyn Pass>) {
        let parts = pass.parts();
        if parts.is_empty() {
            self.steps.push(Step {
                anchors: anchors.to_vec(),
                pass: pass.into(),
                continues_in_next_step: false,
            });
            return;
        }

        for (position, part) in parts.into_iter().enumerate() {
            if position > 0
                && let Some(previous) = self.steps.last_mut()
            {
                previous.continues_in_next_step = true;
            }
            self.push(anchors, part);
        }
    }

    /// Returns the steps, in the order in which they run.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Runs the pipeline, and verifies after each pass. Use a [`PassManager`] for other settings.
    ///
    /// # Errors
    ///
    /// Fails if a pass fails, panics or leaves invalid IR.
    pub fn run(&self, module: &mut Module) -> Result<()> {
        PassManager::default().run(self, module)
    }
}

impl FromIterator<Step> for Pipeline {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Self {
        Self {
            steps: steps.into_iter().collect(),
        }
    }
}
