//! Errors, warnings and remarks.

mod origin;
mod render;

use std::fmt::{self, Display};
use std::sync::Arc;

pub use origin::{FilePosition, Origin};
pub use render::Style;

use crate::{Location, Source};

/// The result of anything that bad input can make fail.
pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// How much a diagnostic matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The input is refused.
    Error,
    /// The input is accepted, but may not mean what its author meant.
    Warning,
    /// What a pass did or declined.
    Remark,
    /// More about another diagnostic.
    Note,
}

/// A message about a place in the source, and about the other places that explain it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Content>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Content {
    severity: Severity,
    location: Location,
    message: String,
    labels: Vec<(Location, String)>,
    help: Option<String>,
}

impl Diagnostic {
    /// A message at `location`.
    #[cold]
    pub fn new(severity: Severity, location: Location, message: impl Display) -> Self {
        Self(Box::new(Content {
            severity,
            location,
            message: message.to_string(),
            labels: Vec::new(),
            help: None,
        }))
    }

    /// An error at `location`.
    #[cold]
    pub fn error(location: Location, message: impl Display) -> Self {
        Self::new(Severity::Error, location, message)
    }

    /// Points at another place too.
    #[must_use]
    pub fn label(mut self, location: Location, text: impl Display) -> Self {
        self.0.labels.push((location, text.to_string()));
        self
    }

    /// Says what to do about it.
    #[must_use]
    pub fn help(mut self, text: impl Display) -> Self {
        self.0.help = Some(text.to_string());
        self
    }

    /// Asks "did you mean" about the one of `known` that is nearest to `written`, if any is near.
    #[must_use]
    pub fn suggest<T: AsRef<str>>(self, written: &str, known: impl IntoIterator<Item = T>) -> Self {
        match nearest(written, known) {
            Some(meant) => self.help(format_args!("did you mean '{}'?", meant.as_ref())),
            None => self,
        }
    }

    /// The same, as a warning.
    #[must_use]
    pub fn into_warning(mut self) -> Self {
        self.0.severity = Severity::Warning;
        self
    }

    /// Rewords it.
    #[must_use]
    pub fn map_message(mut self, reword: impl FnOnce(&str) -> String) -> Self {
        self.0.message = reword(&self.0.message);
        self
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    /// Where it is.
    pub fn location(&self) -> Location {
        self.0.location
    }

    /// What it says.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The other places, each with what is said of it.
    pub fn labels(&self) -> &[(Location, String)] {
        &self.0.labels
    }

    /// An error that shows the lines it is about.
    pub fn with_source(self, source: Arc<Source>) -> Error {
        Error {
            diagnostic: self,
            source,
        }
    }
}

/// The one of `known` that `written` is most likely a misspelling of. Ties go by spelling, not by order.
fn nearest<T: AsRef<str>>(written: &str, known: impl IntoIterator<Item = T>) -> Option<T> {
    const LONGEST_WORD: usize = 100;
    let tolerance = (written.len() / 3).max(1);
    let is_comparable = |word: &T| {
        written.len() <= LONGEST_WORD && word.as_ref().len().abs_diff(written.len()) <= tolerance
    };
    let scored = known
        .into_iter()
        .filter(is_comparable)
        .map(|word| (strsim::osa_distance(written, word.as_ref()), word));
    let near = scored.filter(|(distance, _)| (1..=tolerance).contains(distance));
    near.min_by(|(a, first), (b, second)| (a, first.as_ref()).cmp(&(b, second.as_ref())))
        .map(|(_, word)| word)
}

/// Writes "1 operand" or "2 operands".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Returns an error at an op unless a condition holds: `ensure!(ir, op, condition, "needs {what}")`.
#[macro_export]
macro_rules! ensure {
    ($ir:expr, $op:expr, $condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($op.error($ir, format_args!($($message)+)));
        }
    };
}

impl Display for Severity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(["error", "warning", "remark", "note"][*self as usize])
    }
}

impl Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.message())
    }
}

impl std::error::Error for Diagnostic {}

/// A [`Diagnostic`] with its source. It prints with the lines that it is about, also from `unwrap`.
#[derive(Clone)]
pub struct Error {
    /// What is wrong.
    pub diagnostic: Diagnostic,
    source: Arc<Source>,
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.diagnostic.render(Some(&self.source), Style::Plain))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, formatter)
    }
}

impl std::error::Error for Error {}
