//! Standard error, which all parts of the driver share.

use std::cell::RefCell;
use std::io::Write;

use hir_core::diagnostic::Style;
use hir_core::{Diagnostic, Severity, Source};

use crate::arguments::{Arguments, Verbosity};
use crate::status::Status;

pub(crate) struct Console<'a> {
    errors: RefCell<&'a mut dyn Write>,
    pub style: Style,
    verbosity: Verbosity,
    shows_labels: bool,
    /// Under `--verify-diagnostics`, diagnostics wait here and are not shown.
    held: Option<RefCell<Vec<Diagnostic>>>,
}

impl<'a> Console<'a> {
    pub(crate) fn new(errors: &'a mut dyn Write, style: Style) -> Self {
        Self {
            errors: RefCell::new(errors),
            style,
            verbosity: Verbosity::Remarks,
            shows_labels: true,
            held: None,
        }
    }

    /// Follows the flags on diagnostics. Under `--verify-diagnostics` they are kept for
    /// [`Self::take_held`], and not shown.
    pub(crate) fn configure(&mut self, arguments: &Arguments) {
        match arguments.diagnostics.color {
            Some(true) => self.style = Style::Colour,
            Some(false) => self.style = Style::Plain,
            None => {}
        }
        self.verbosity = arguments.diagnostics.mlir_diagnostic_verbosity_level;
        self.shows_labels = !arguments.diagnostics.mlir_disable_diagnostic_notes;
        if arguments.reading.verify_diagnostics.is_some() {
            self.held = Some(RefCell::default());
        }
    }

    pub(crate) fn take_held(&self) -> Vec<Diagnostic> {
        self.held.as_ref().map(RefCell::take).unwrap_or_default()
    }

    /// Writes `text` as it is.
    pub(crate) fn say(&self, text: &str) {
        // If standard error cannot be written, there is nowhere left to report that.
        _ = self.errors.borrow_mut().write_all(text.as_bytes());
    }

    /// Shows or holds a diagnostic whose locations point into `source`.
    pub(crate) fn report(&self, diagnostic: Diagnostic, source: Option<&Source>) {
        let needed = match diagnostic.severity() {
            Severity::Error | Severity::Note => Verbosity::Errors,
            Severity::Warning => Verbosity::Warnings,
            Severity::Remark => Verbosity::Remarks,
        };
        match &self.held {
            Some(held) => held.borrow_mut().push(diagnostic),
            None if needed > self.verbosity => {}
            None if self.shows_labels => self.say(&diagnostic.render(source, self.style)),
            None => self.say(&diagnostic.without_labels().render(source, self.style)),
        }
    }

    /// Reports an error, and returns the status for it.
    pub(crate) fn fail(&self, error: Diagnostic, source: &Source) -> Status {
        self.report(error, Some(source));
        Status::Failure
    }
}
