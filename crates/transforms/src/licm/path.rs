//! The conditions under which the first iteration of a loop is sure to reach an op.

use hir_core::{Arithmetic, Op, SmallVec, Term, Value};

use super::Refusal;

/// The most conditions that a hoisted op takes along.
const MOST_CONDITIONS: usize = 8;

/// The way by which the first iteration gets to an op, with no observable op before it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Path {
    /// The position of the stage that contains the op.
    pub stage: usize,
    /// The invariant conditions on the way, outermost first, each with the outcome that leads to
    /// the op.
    conditions: SmallVec<[(Value, bool); 2]>,
}

/// The path to an op, or the reason why the first iteration is not sure to reach the op.
pub(super) type Reach = Result<Path, Refusal>;

/// A load or a store that the first iteration is sure to reach.
pub(super) struct Reached {
    pub op: Op,
    pub path: Path,
}

impl Path {
    pub(super) fn is_conditional(&self) -> bool {
        !self.conditions.is_empty()
    }

    /// Whether the path has room for another condition.
    pub(super) fn can_extend(&self) -> bool {
        self.conditions.len() < MOST_CONDITIONS
    }

    /// Extends the path into the branch that runs when `condition` equals `outcome`.
    pub(super) fn extend(&mut self, condition: Value, outcome: bool) {
        self.conditions.push((condition, outcome));
    }

    /// Builds the condition under which the path is taken. Returns `None` if it always is.
    ///
    /// The conjunction short-circuits, as an inner condition may be poison if an outer one fails.
    pub(super) fn build_condition(&self, build: &mut Arithmetic<'_>) -> Option<Value> {
        if !self.is_conditional() {
            return None;
        }

        let mut is_taken = Term::boolean(true);
        for &(condition, outcome) in &self.conditions {
            let has_outcome = if outcome {
                condition.into()
            } else {
                build.not(condition)
            };
            is_taken = build.select(is_taken, has_outcome, Term::boolean(false));
        }
        Some(build.value(is_taken))
    }
}
