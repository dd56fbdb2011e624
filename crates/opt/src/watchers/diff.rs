//! `--print-diff`. Values keep their names through passes, so that only real changes show.

use std::time::Duration;

use hir_core::diagnostic::Style;
use hir_core::text::PrintOptions;
use hir_core::{Module, Result};
use hir_pass::{Instrumentation, Report, Step};
use similar::TextDiff;

use crate::console::Console;

/// After this long, the difference is still right but may not be the shortest.
const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Differ<'a> {
    console: &'a Console<'a>,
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

/// Aliases would be renumbered whenever a map comes or goes.
fn text(module: &Module) -> String {
    module.to_text(&PrintOptions {
        local_scope: true,
        ..PrintOptions::default()
    })
}

impl Instrumentation for Differ<'_> {
    fn before(&mut self, _: &Step, module: &Module) {
        self.previous.get_or_insert_with(|| text(module));
    }

    fn after(&mut self, step: &Step, module: &Module, _: &Report) -> Result<()> {
        let before = self.previous.take().unwrap_or_default();
        let after = text(module);
        let pass = step.pass.name();
        let difference = match before == after {
            true => format!("=== {pass} changed nothing\n"),
            false => format!(
                "=== {pass}\n{}",
                TextDiff::configure()
                    .timeout(PATIENCE)
                    .diff_lines(&before, &after)
                    .unified_diff()
            ),
        };
        let coloured = |line: &str| match (self.console.style, line.as_bytes().first()) {
            (Style::Colour, Some(b'+')) => format!("\x1b[32m{line}\x1b[0m\n"),
            (Style::Colour, Some(b'-')) => format!("\x1b[31m{line}\x1b[0m\n"),
            (Style::Colour, Some(b'=' | b'@')) => format!("\x1b[1m{line}\x1b[0m\n"),
            _ => format!("{line}\n"),
        };
        self.console
            .say(&difference.lines().map(coloured).collect::<String>());
        self.previous = Some(after);
        Ok(())
    }
}
