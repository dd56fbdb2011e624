//! Draws a diagnostic with miette.
//!
//! miette is shown an excerpt for each line and never the file, which may be huge, have lines of
//! megabytes, and hold bytes that are not text.

use std::fmt::Write;

use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError, MietteSpanContents,
    SourceCode, SourceSpan, SpanContents,
};

use super::{Diagnostic, Origin, Severity};
use crate::{Location, Source};

/// The bytes of a line that are shown on each side of the place.
const CONTEXT_BYTES: usize = 100;
/// The characters of a message that are shown. A type in one can be as long as the input.
const LONGEST_MESSAGE: usize = 1000;

/// Whether a diagnostic is drawn for a terminal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Without escape codes.
    Plain,
    /// In colour.
    Colour,
}

/// One line of the source, cut to a readable length, with what is said about it.
#[derive(Debug, thiserror::Error)]
#[error("")]
struct Excerpt {
    file: String,
    line: usize,
    column: usize,
    /// The range of the line's bytes that `text` shows.
    shown: std::ops::Range<usize>,
    text: String,
    labels: Vec<LabeledSpan>,
    help: Option<String>,
}

fn printable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace(|c: char| c.is_control() && c != '\t', "\u{fffd}")
}

fn abridged(text: &str) -> String {
    let end = text
        .char_indices()
        .nth(LONGEST_MESSAGE)
        .map_or(text.len(), |(end, _)| end);
    let lines: Vec<_> = text[..end]
        .lines()
        .map(|line| printable(line.as_bytes()))
        .collect();
    lines.join("\n") + if end < text.len() { "..." } else { "" }
}

impl Excerpt {
    fn new(source: &Source, line: usize, column: usize) -> Self {
        let bytes = source.line(line);
        let shown = (column - 1).min(bytes.len()).saturating_sub(CONTEXT_BYTES)
            ..bytes.len().min(column + CONTEXT_BYTES);
        let ellipsis = |is_cut| if is_cut { "..." } else { "" };
        let text = format!(
            "{}{}{} ",
            ellipsis(shown.start > 0),
            printable(&bytes[shown.clone()]),
            ellipsis(shown.end < bytes.len())
        );
        Self {
            file: source.name().into(),
            line,
            column,
            shown,
            text,
            labels: Vec::new(),
            help: None,
        }
    }

    /// Underlines the word that starts at `column`.
    fn add_label(&mut self, source: &Source, column: usize, text: Option<String>) {
        let before = &source.line(self.line)[self.shown.start..(column - 1).min(self.shown.end)];
        let start = self.text.floor_char_boundary(
            printable(before).len() + if self.shown.start > 0 { 3 } else { 0 },
        );
        let rest = &self.text[start..];
        let word = rest
            .find(|c: char| !c.is_alphanumeric() && !"%^@#!_.$\"".contains(c))
            .unwrap_or(rest.len());
        self.labels.push(LabeledSpan::new(
            text,
            start,
            rest.ceil_char_boundary(word.max(1)),
        ));
    }
}

impl SourceCode for Excerpt {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let name = self.file.clone();
        let whole = (0, self.text.len()).into();
        Ok(Box::new(MietteSpanContents::new_named(
            name,
            self.text.as_bytes(),
            whole,
            self.line - 1,
            self.column - 1,
            1,
        )))
    }
}

impl miette::Diagnostic for Excerpt {
    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.labels.iter().cloned()))
    }

    fn help(&self) -> Option<Box<dyn std::fmt::Display + '_>> {
        Some(Box::new(self.help.as_ref()?))
    }
}

/// Writes `FILE:LINE:COL: note: ...` for an origin of the diagnostic's own place, or else of one with a `label`.
fn write_origin(text: &mut String, origin: Origin, label: Option<&str>) {
    let mut note = origin
        .position
        .map_or_else(String::new, |position| format!("{position}: "));
    note += "note: ";
    note += match (origin.is_caller, label) {
        (true, _) => "called from",
        (false, Some(label)) => label,
        (false, None) => "comes from",
    };
    match origin.name {
        Some(name) if label.is_some() && !origin.is_caller => _ = write!(note, ", in '{name}'"),
        Some(name) => _ = write!(note, " '{name}'"),
        None if label.is_some() && !origin.is_caller => {}
        None => note += " here",
    }
    _ = writeln!(text, "{}", abridged(&note));
}

impl Diagnostic {
    /// `FILE:LINE:COL: error: message`, below it the lines that it is about, and then a note for each place that a
    /// `loc(...)` names.
    pub fn render(&self, source: Option<&Source>, style: Style) -> String {
        let mut excerpts = source.map_or_else(Vec::new, |source| self.excerpts(source));
        let mut origins = self.location().origins(source);
        let mut text = if let Some(first) = self.location().offset().and(excerpts.first()) {
            format!("{}:{}:{}: ", first.file, first.line, first.column)
        } else if let Some(position) = origins.iter().find_map(|origin| origin.position) {
            // An op that a builder made has no place in the IR's text, so the front end's takes the headline.
            origins.retain(|origin| {
                origin.position != Some(position) || origin.name.is_some() || origin.is_caller
            });
            format!("{}: ", abridged(&position.to_string()))
        } else {
            source.map_or_else(String::new, |source| format!("{}: ", source.name()))
        };
        let severity = self.severity();
        let message = abridged(self.message());
        let colour = if severity == Severity::Error {
            31
        } else if severity == Severity::Warning {
            35
        } else {
            36
        };
        text = match style {
            Style::Plain => format!("{text}{severity}: {message}\n"),
            Style::Colour => {
                format!("\x1b[1m{text}\x1b[{colour}m{severity}:\x1b[39m {message}\x1b[0m\n")
            }
        };
        match (excerpts.last_mut(), self.0.help.as_deref().map(abridged)) {
            (Some(last), help) => last.help = help,
            (None, Some(help)) => _ = writeln!(text, "  help: {help}"),
            (None, None) => {}
        }
        let theme = if style == Style::Colour {
            GraphicalTheme::unicode()
        } else {
            GraphicalTheme::unicode_nocolor()
        };
        let handler = GraphicalReportHandler::new_themed(theme)
            .with_wrap_lines(false)
            .with_links(false);
        for excerpt in excerpts {
            let mut drawn = String::new();
            // miette starts with a line for the message, which has been written above in the form that editors read.
            if handler.render_report(&mut drawn, &excerpt).is_ok() {
                drawn
                    .lines()
                    .skip_while(|line| !line.contains('╭'))
                    .for_each(|line| _ = writeln!(text, "{}", line.trim_end()));
            }
        }
        for origin in origins {
            write_origin(&mut text, origin, None);
        }
        for (location, label) in self.labels() {
            if location.attr() != self.location().attr() {
                for origin in location.origins(source) {
                    write_origin(&mut text, origin, Some(label));
                }
            }
        }
        text
    }

    fn excerpts(&self, source: &Source) -> Vec<Excerpt> {
        let labels = self
            .labels()
            .iter()
            .map(|(location, text)| (*location, Some(abridged(text))));
        let is_labelled = self
            .labels()
            .iter()
            .any(|(location, _)| location.offset() == self.location().offset());
        let mut excerpts: Vec<Excerpt> = Vec::new();
        for (location, text) in std::iter::once((self.location(), None)).chain(labels) {
            let Some(offset) =
                Location::offset(location).filter(|&offset| offset <= source.bytes().len())
            else {
                continue;
            };
            let (line, column) = source.line_and_column(offset);
            let known = excerpts
                .iter()
                .position(|known| known.line == line && known.shown.contains(&(column - 1)));
            let index = known.unwrap_or_else(|| {
                excerpts.push(Excerpt::new(source, line, column));
                excerpts.len() - 1
            });
            if text.is_some() || !is_labelled {
                excerpts[index].add_label(source, column, text);
            }
        }
        excerpts
    }
}
