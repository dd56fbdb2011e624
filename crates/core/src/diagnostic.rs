//! Errors, warnings and remarks.

mod origin;
mod render;

use std::fmt::{self, Display};
use std::sync::Arc;

pub use origin::{FilePosition, Origin};
pub use render::Style;

use crate::limits::MAX_ERRORS;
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
    /// A report of what a pass did or declined to do.
    Remark,
    /// More detail about another diagnostic.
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
    /// Other places that explain the message, each with its own text.
    labels: Vec<(Location, String)>,
    /// Advice on what to do about the problem.
    help: Option<String>,
    /// The other errors of the same run, and last a note if some were left out.
    further: Vec<Diagnostic>,
}

impl Diagnostic {
    /// Creates a diagnostic at `location`.
    #[cold]
    pub fn new(severity: Severity, location: Location, message: impl Display) -> Self {
        Self(Box::new(Content {
            severity,
            location,
            message: message.to_string(),
            labels: Vec::new(),
            help: None,
            further: Vec::new(),
        }))
    }

    /// Creates an error at `location`.
    #[cold]
    pub fn error(location: Location, message: impl Display) -> Self {
        Self::new(Severity::Error, location, message)
    }

    /// Adds a label that points at another place.
    #[must_use]
    pub fn label(mut self, location: Location, text: impl Display) -> Self {
        self.0.labels.push((location, text.to_string()));
        self
    }

    /// Sets the advice on what to do about the problem.
    #[must_use]
    pub fn help(mut self, text: impl Display) -> Self {
        self.0.help = Some(text.to_string());
        self
    }

    /// Sets the help to "did you mean ...?" with the word in `known` that is nearest to `written`,
    /// if any word is near.
    #[must_use]
    pub fn suggest<T: AsRef<str>>(self, written: &str, known: impl IntoIterator<Item = T>) -> Self {
        match nearest(written, known) {
            Some(word) => self.help(format_args!("did you mean '{}'?", word.as_ref())),
            None => self,
        }
    }

    /// Changes the severity to a warning.
    #[must_use]
    pub fn into_warning(mut self) -> Self {
        self.0.severity = Severity::Warning;
        self
    }

    /// Replaces the message with the result of `reword`.
    #[must_use]
    pub fn map_message(mut self, reword: impl FnOnce(&str) -> String) -> Self {
        self.0.message = reword(&self.0.message);
        self
    }

    /// Returns the severity.
    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    /// Returns the primary location.
    pub fn location(&self) -> Location {
        self.0.location
    }

    /// Returns the message, without its location or labels.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Returns the other places that the diagnostic points at, each with its text.
    pub fn labels(&self) -> &[(Location, String)] {
        &self.0.labels
    }

    /// Returns the advice that [`help`](Self::help) has set.
    pub fn advice(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// Drops the labels, also those of the further errors.
    #[must_use]
    pub fn without_labels(mut self) -> Self {
        self.0.labels.clear();
        for error in &mut self.0.further {
            error.0.labels.clear();
        }
        self
    }

    /// Returns the other errors that the parser and the verifier found in the same run, in the
    /// order of the text. If there were more than [`MAX_ERRORS`] in all, the last item is a note
    /// that says so.
    ///
    /// ```
    /// use hir_core::{Context, Module};
    ///
    /// let error = Module::parse(&Context::new(&[]), "module { a }\nmodule { b }").unwrap_err();
    /// assert_eq!(error.diagnostic.message(), "unknown op 'a'");
    /// assert_eq!(error.diagnostic.further()[0].message(), "unknown op 'b'");
    /// ```
    pub fn further(&self) -> &[Diagnostic] {
        &self.0.further
    }

    /// Makes `errors` the [further](Self::further) errors of this one, which may be among them.
    pub(crate) fn followed_by(mut self, mut errors: Vec<Diagnostic>) -> Self {
        errors.retain(|error| *error != self);
        errors.sort_by_key(|error| error.location().offset().unwrap_or(usize::MAX));
        if errors.len() >= MAX_ERRORS {
            errors.truncate(MAX_ERRORS - 1);
            let message = format_args!("more errors were left out; the limit is {MAX_ERRORS}");
            errors.push(Self::new(Severity::Note, Location::UNKNOWN, message));
        }
        self.0.further = errors;
        self
    }

    /// Attaches the source, which gives an error that prints the lines it refers to.
    pub fn with_source(self, source: Arc<Source>) -> Error {
        Error {
            diagnostic: self,
            source,
        }
    }
}

/// Returns the word in `known` of which `written` is most likely a misspelling. Ties are broken
/// alphabetically, so the order of `known` does not matter.
fn nearest<T: AsRef<str>>(written: &str, known: impl IntoIterator<Item = T>) -> Option<T> {
    const LONGEST_WORD: usize = 100;
    let tolerance = (written.len() / 3).max(1);
    let is_comparable = |word: &T| {
        written.len() <= LONGEST_WORD && word.as_ref().len().abs_diff(written.len()) <= tolerance
    };

    let mut best: Option<(usize, T)> = None;
    for word in known.into_iter().filter(is_comparable) {
        let distance = strsim::osa_distance(written, word.as_ref());
        if !(1..=tolerance).contains(&distance) {
            continue;
        }
        let is_better = best.as_ref().is_none_or(|(best_distance, best_word)| {
            (distance, word.as_ref()) < (*best_distance, best_word.as_ref())
        });
        if is_better {
            best = Some((distance, word));
        }
    }
    best.map(|(_, word)| word)
}

/// Returns a count with its noun, such as "1 operand" or "2 operands".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Returns an error at an op unless a condition holds: `ensure!(ir, op, condition, "needs
/// {what}")`.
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
        formatter.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Remark => "remark",
            Self::Note => "note",
        })
    }
}

impl Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.message())
    }
}

impl std::error::Error for Diagnostic {}

/// A [`Diagnostic`] with its source. Both `Display` and `Debug` print the source lines that it
/// refers to, so `unwrap` shows them too.
#[derive(Clone)]
pub struct Error {
    /// The description of the problem.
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
