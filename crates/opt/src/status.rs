//! How a run of the driver ends.

use std::io;
use std::path::Path;

use hir_core::Diagnostic;
use hir_core::diagnostic::Style;

/// An exit status. When the chunks of a file end differently, the greatest status counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    Success = 0,
    Failure = 1,
    /// A check could not run the functions that it had to check.
    NotChecked = 3,
}

/// Why a run ends before it has gone through its input.
pub(crate) enum Abort {
    /// The reader of the output has closed it, which is not a failure.
    BrokenPipe,
    /// This text goes to standard error, and the run fails.
    Message(String),
}

impl Abort {
    /// Reports that `action`, such as "read", failed on a file.
    pub(crate) fn io(action: &str, path: &Path, error: &io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe {
            return Self::BrokenPipe;
        }
        let path = path.display();
        Self::Message(format!(
            "{path}: error: cannot {action} this file: {error}\n"
        ))
    }

    /// Reports an error that has no place in any file.
    pub(crate) fn unlocated(error: Diagnostic) -> Self {
        Self::Message(error.render(None, Style::Plain))
    }
}

impl From<hir_core::Error> for Abort {
    fn from(error: hir_core::Error) -> Self {
        Self::Message(error.to_string())
    }
}
