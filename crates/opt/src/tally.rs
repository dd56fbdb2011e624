//! Counts the functions that `--verify-semantics` and `--verify-changes` have checked, over all
//! chunks of a file.

use hir_core::diagnostic::counted;
use hir_core::{Module, Severity};

use crate::arguments::Arguments;
use crate::console::Console;
use crate::execution::report_skipped;
use crate::semantics::SemanticsCheck;
use crate::status::Status;

#[derive(Default)]
pub(crate) struct Tally {
    checked_functions: usize,
    /// Whether a pass changed a function that could not be run, and that the user did not exempt.
    has_unchecked_change: bool,
}

impl Tally {
    /// Adds the findings of `check` for one module, and reports the functions that it could not
    /// run.
    pub(crate) fn add(
        &mut self,
        check: &mut SemanticsCheck,
        module: &Module,
        arguments: &Arguments,
        console: &Console<'_>,
    ) {
        if arguments.verify_changes {
            for skipped in check.unchecked_changes().iter() {
                let mut exempt = arguments.allow_unchecked.iter();
                if !exempt.any(|name| skipped.function == name.trim_start_matches('@')) {
                    report_skipped(skipped, Severity::Error, module, console);
                    self.has_unchecked_change = true;
                }
            }
        } else if arguments.verify_semantics {
            check.finish(module);
            for skipped in check.skipped() {
                report_skipped(skipped, Severity::Warning, module, console);
            }
        }
        self.checked_functions += check.checked_count();
    }

    /// Says how many functions were checked, if that was asked for, and returns the exit status.
    pub(crate) fn conclude(&self, arguments: &Arguments, console: &Console<'_>) -> Status {
        if self.has_unchecked_change {
            return Status::NotChecked;
        }
        if !arguments.verify_semantics {
            return Status::Success;
        }
        if self.checked_functions == 0 {
            console.say("error: checked 0 functions, since none could be run\n");
            return Status::NotChecked;
        }
        let functions = counted(self.checked_functions, "function");
        console.say(&format!("checked {functions}\n"));
        Status::Success
    }
}
