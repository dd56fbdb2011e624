//! `--print-diff`. Values keep their names through passes, so that only real changes show.
//!
//! This module does not arrange that itself: with this flag, the job makes the parser keep names.

use hir_core::diagnostic::Style;
use hir_core::text::PrintOptions;
use hir_core::{Module, Result};
use hir_pass::{Instrumentation, Report, Step};

use crate::console::Console;
use crate::difference::unified;

const GREEN: &str = "\x1b[32m";
const RED: &str = "\x1b[31m";
const BOLD: &str = "\x1b[1m";
const RESET: &str = "\x1b[0m";

/// Shows a unified diff of the module after each pass.
pub(crate) struct Differ<'a> {
    console: &'a Console<'a>,
    /// The module's text before the current pass.
    previous: Option<String>,
}

impl<'a> Differ<'a> {
    pub(crate) fn new(console: &'a Console<'a>) -> Self {
        Self {
            console,
            previous: None,
        }
    }
}

/// Prints `module` without aliases, which would be renumbered whenever a map comes or goes.
fn text(module: &Module) -> String {
    module.to_text(&PrintOptions {
        local_scope: true,
        ..PrintOptions::default()
    })
}

/// Ends one line of a diff, and colours it by its first character if `style` allows.
fn paint(line: &str, style: Style) -> String {
    let colour = match (style, line.as_bytes().first()) {
        (Style::Colour, Some(b'+')) => GREEN,
        (Style::Colour, Some(b'-')) => RED,
        (Style::Colour, Some(b'=' | b'@')) => BOLD,
        _ => return format!("{line}\n"),
    };
    format!("{colour}{line}{RESET}\n")
}

impl Instrumentation for Differ<'_> {
    fn before(&mut self, _: &Step, module: &Module) {
        if self.previous.is_none() {
            self.previous = Some(text(module));
        }
    }

    fn after(&mut self, step: &Step, module: &Module, _: &Report) -> Result<()> {
        // The `before` hook has always stored the text.
        let before = self.previous.take().unwrap_or_default();
        let after = text(module);
        let pass = step.pass.name();
        let difference = if before == after {
            format!("=== {pass} changed nothing\n")
        } else {
            format!("=== {pass}\n{}", unified(&before, &after))
        };
        let shown: String = difference
            .lines()
            .map(|line| paint(line, self.console.style))
            .collect();
        self.console.say(&shown);
        self.previous = Some(after);
        Ok(())
    }
}
