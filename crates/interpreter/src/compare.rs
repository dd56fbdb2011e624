//! Whether one module may stand in for another.
//!
//! Both versions of a function are run on the same generated inputs. Where the first is defined and ends, the second must
//! *refine* it: give the same results, leave the same memory and make the same external calls, except that any value may
//! take the place of poison.
//!
//! | File | Its job |
//! |---|---|
//! | `symbols` | pairs the modules, and compares their public symbols |
//! | `subject` | finds what a function takes as input, and the numbers that matter to it |
//! | `case`, `generate`, `numbers` | describe an input, and make them up |
//! | `layout` | builds an input in a machine's memory |
//! | `world` | stands in for external functions and other threads |
//! | `observation` | records what a run lets others see |
//! | `trial` | runs both versions on one input |
//! | `search` | chooses the inputs, and shrinks one that shows a difference |

mod case;
mod generate;
mod layout;
mod numbers;
mod observation;
mod search;
mod subject;
mod symbols;
mod trial;
mod world;

use hir_core::{ArenaId, Diagnostic, HandleSet, Location, Module, Name};
use search::Finding;
use subject::Subject;
use symbols::Table;
pub(crate) use world::World;

use crate::Halt;

/// What came of [`compare`].
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Comparison {
    /// The functions that were run, each with the number of inputs that counted.
    pub checked: Vec<(Name, usize)>,
    /// The functions that could not be run.
    pub skipped: Vec<Skipped>,
    /// The first difference, if one was found.
    pub difference: Option<Difference>,
    /// The functions of the second module that ran on an input that counted, called directly or not.
    pub exercised: HandleSet<ArenaId>,
}

/// A function that was not checked.
#[derive(Clone, Debug)]
pub struct Skipped {
    /// Its name.
    pub function: Name,
    /// Where it is.
    pub location: Location,
    /// Why not.
    pub reason: String,
}

impl std::fmt::Display for Skipped {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            formatter,
            "'@{}' was not checked: {}",
            self.function, self.reason
        )
    }
}

/// A symbol that differs between two modules.
#[derive(Debug)]
#[non_exhaustive]
pub struct Difference {
    /// The function, or the other symbol.
    pub function: Name,
    /// Where the first version is.
    pub location: Location,
    /// What differs.
    pub what: String,
    /// The input that shows it, as a line for each argument and global.
    pub input: Vec<String>,
    /// Why the second version stopped, if it did.
    pub halt: Option<Halt>,
}

impl Difference {
    fn of_symbol(name: Name, location: Location, what: &str) -> Self {
        Self {
            function: name,
            location,
            what: what.into(),
            input: Vec::new(),
            halt: None,
        }
    }

    /// An error at the first version.
    pub fn to_diagnostic(&self) -> Diagnostic {
        let error = Diagnostic::error(
            self.location,
            format_args!("'@{}' differs: {}", self.function, self.what),
        );
        if self.input.is_empty() {
            return error;
        }
        error.help(format_args!("the input was\n  {}", self.input.join("\n  ")))
    }
}

/// How hard a comparison tries.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Effort {
    /// About how many inputs each function is run on.
    pub trials: usize,
    /// Whether inputs that run long are tried again with more fuel.
    pub is_patient: bool,
    /// Whether ops of unknown dialects run as calls of external functions.
    pub runs_unknown_ops: bool,
}

impl Effort {
    /// The effort of [`compare`].
    pub fn new(trials: usize) -> Self {
        Self {
            trials,
            is_patient: true,
            runs_unknown_ops: false,
        }
    }
}

/// Compares the public symbols of two modules, and runs both versions of each function on about `trials` inputs, which are
/// the same every time.
///
/// A private function that something calls is checked through its callers, since a pass may rely on what they pass.
pub fn compare(before: &Module, after: &Module, trials: usize) -> Comparison {
    compare_with_effort(before, after, Effort::new(trials))
}

/// Does what [`compare`] does, with more or less effort.
pub fn compare_with_effort(before: &Module, after: &Module, effort: Effort) -> Comparison {
    let mut comparison = Comparison::default();
    let nothing = Module::new(after.context());
    for [first, second] in symbols::paired_tables(before, after, &nothing) {
        comparison.difference = symbols::public_difference(&first, &second);
        if comparison.difference.is_none() {
            compare_functions(&first, &second, effort, &mut comparison);
        }
        if comparison.difference.is_some() {
            break;
        }
    }
    comparison
}

fn compare_functions<'m>(
    before: &Table<'m>,
    after: &Table<'m>,
    effort: Effort,
    comparison: &mut Comparison,
) {
    for (name, function) in before.entry_points(after) {
        let location = function.location(before.scope);
        let finding = match Subject::new(before, after, name, function) {
            Ok(subject) => search::search(&subject, effort),
            Err(ty) => Finding::Unrunnable(format!("there is no way to make up a {ty}")),
        };
        match finding {
            Finding::Same { inputs, exercised } => {
                comparison.checked.push((name, inputs));
                comparison.exercised.extend(exercised);
            }
            Finding::Unrunnable(reason) => comparison.skipped.push(Skipped {
                function: name,
                location,
                reason,
            }),
            Finding::Different { what, input, halt } => {
                comparison.difference = Some(Difference {
                    function: name,
                    location,
                    what,
                    input,
                    halt,
                });
                return;
            }
        }
    }
}
