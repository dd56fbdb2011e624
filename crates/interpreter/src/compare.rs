//! The checker, which tests whether one module refines another.
//!
//! Both versions of a function are run on the same generated inputs. Where the first is defined and
//! ends, the second must *refine* it: give the same results, leave the same memory and make the
//! same external calls, except that any value may take the place of poison. An input *counts* if
//! the first version is defined and ends on it.
//!
//! | File | Its job |
//! |---|---|
//! | `symbols` | pairs the modules, and compares their public symbols |
//! | `signature` | converts data where a signature has been lowered |
//! | `subject` | finds what a function takes as input, and the numbers that matter to it |
//! | `case`, `generate`, `numbers` | describe and generate inputs |
//! | `repair` | changes an input whose memrefs do not fit the program |
//! | `layout` | builds an input in a machine's memory |
//! | `world`, `declared` | stand in for external functions and other threads |
//! | `observation` | records the observable behaviour of a run |
//! | `refinement` | decides whether one observation refines another |
//! | `run` | runs one version on one input |
//! | `trial` | compares the runs of both versions on one input |
//! | `search` | chooses the inputs, and shrinks one that shows a difference |
//! | `shares` | shares the functions among threads |

mod case;
mod declared;
mod generate;
mod layout;
mod numbers;
mod observation;
mod refinement;
mod repair;
mod run;
mod search;
mod shares;
mod signature;
mod subject;
mod symbols;
mod trial;
mod world;

use hir_core::schema::Schema;
use hir_core::{ArenaId, Diagnostic, HandleSet, Location, Module, Name};
use search::Finding;
use shares::Found;
pub(crate) use world::World;

use crate::Halt;

/// The result of [`compare`].
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Comparison {
    /// The functions that were run, each with the number of inputs that counted: those on which the
    /// first version was defined and ended.
    pub checked: Vec<(Name, usize)>,
    /// The functions that could not be run.
    pub skipped: Vec<Skipped>,
    /// The first difference, if one was found.
    pub difference: Option<Difference>,
    /// The functions of the second module that ran on an input that counted, called directly or
    /// not.
    pub exercised: HandleSet<ArenaId>,
}

/// A function that was not checked.
#[derive(Clone, Debug)]
pub struct Skipped {
    /// The name of the function.
    pub function: Name,
    /// The location of the function's first version.
    pub location: Location,
    /// Why the function could not be run.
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
    /// The name of the symbol, which is usually a function.
    pub function: Name,
    /// The location of the symbol's first version.
    pub location: Location,
    /// A description of the difference.
    pub what: String,
    /// The input that shows the difference, as a line for each argument and global.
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

    /// Returns an error at the symbol's first version, which shows the input.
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
    pub retries_long_runs: bool,
    /// Whether ops of unknown dialects run as calls of external functions.
    pub runs_unknown_ops: bool,
}

impl Effort {
    /// Returns the effort that [`compare`] makes for `trials` inputs.
    pub fn new(trials: usize) -> Self {
        Self {
            trials,
            retries_long_runs: true,
            runs_unknown_ops: false,
        }
    }
}

/// Compares the public symbols of two modules, and runs both versions of each function on about
/// `trials` inputs, which are the same every time.
///
/// A private function that something calls is checked through its callers, since a pass may rely on
/// what they pass. A signature may change as a [`ValueMapping`](crate::ValueMapping) says.
pub fn compare(before: &Module, after: &Module, trials: usize) -> Comparison {
    compare_with_effort(before, after, Effort::new(trials))
}

/// Compares two modules as [`compare`] does, with the given effort.
pub fn compare_with_effort(before: &Module, after: &Module, effort: Effort) -> Comparison {
    compare_versions(Version::new(before), Version::new(after), effort)
}

/// A module, and how it is run in a comparison.
#[derive(Clone, Copy)]
pub struct Version<'m> {
    module: &'m Module,
    shaped_loop: Option<&'static Schema>,
}

impl<'m> Version<'m> {
    /// Runs `module` as usual.
    pub fn new(module: &'m Module) -> Self {
        Self {
            module,
            shaped_loop: None,
        }
    }

    /// Runs the loops of one kind from their shape, and ignores their `Execute`. A step that does not
    /// move towards the bound then ends the loop.
    #[must_use]
    pub fn running_shape_of(self, looping: &'static Schema) -> Self {
        Self {
            shaped_loop: Some(looping),
            ..self
        }
    }
}

/// Compares two modules as [`compare`] does, each run in its own way.
pub fn compare_versions(before: Version<'_>, after: Version<'_>, effort: Effort) -> Comparison {
    let mut comparison = Comparison::default();
    for found in shares::find_all(before, after, effort) {
        comparison.record(found);
        if comparison.difference.is_some() {
            break;
        }
    }
    comparison
}

impl Comparison {
    fn record(&mut self, found: Found) {
        let Found {
            function, location, ..
        } = found;
        match found.finding {
            Finding::Same { inputs, exercised } => {
                self.checked.push((function, inputs));
                self.exercised.extend(exercised);
            }
            Finding::Unrunnable(reason) => self.skipped.push(Skipped {
                function,
                location,
                reason,
            }),
            Finding::Different { what, input, halt } => {
                self.difference = Some(Difference {
                    function,
                    location,
                    what,
                    input,
                    halt,
                });
            }
        }
    }
}
