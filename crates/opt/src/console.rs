//! Standard error, which all parts of the driver share.

use std::cell::RefCell;
use std::io::Write;

use hir_core::diagnostic::Style;
use hir_core::{Diagnostic, Source};

use crate::status::Status;

pub(crate) struct Console<'a> {
    errors: RefCell<&'a mut dyn Write>,
    pub style: Style,
    /// Under `--verify-diagnostics`, diagnostics wait here and are not shown.
    held: Option<RefCell<Vec<Diagnostic>>>,
}

impl<'a> Console<'a> {
    pub(crate) fn new(errors: &'a mut dyn Write, style: Style) -> Self {
        Self {
            errors: RefCell::new(errors),
            style,
            held: None,
        }
    }

    /// Keeps diagnostics for [`Self::take_held`] from now on, and does not show them.
    pub(crate) fn hold_diagnostics(&mut self) {
        self.held = Some(RefCell::default());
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
        match &self.held {
            Some(held) => held.borrow_mut().push(diagnostic),
            None => self.say(&diagnostic.render(source, self.style)),
        }
    }

    /// Reports an error, and returns the status for it.
    pub(crate) fn fail(&self, error: Diagnostic, source: &Source) -> Status {
        self.report(error, Some(source));
        Status::Failure
    }
}
