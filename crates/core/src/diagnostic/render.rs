//! Draws a diagnostic with miette.
//!
//! miette gets an excerpt for each line and never the whole file, which may be huge, have lines of
//! megabytes, and hold bytes that are not text.

use std::fmt::Write;

use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError, MietteSpanContents,
    SourceCode, SourceSpan, SpanContents,
};

use super::{Diagnostic, Origin, Severity};
use crate::Source;

/// How many bytes of a line are shown on each side of a location.
const CONTEXT_BYTES: usize = 100;
/// How many characters of a message are shown. A type in a message can be as long as the input.
const LONGEST_MESSAGE: usize = 1000;
/// The mark for text that was cut off.
const ELLIPSIS: &str = "...";
/// The characters other than letters and digits that an underlined word may contain.
const WORD_PUNCTUATION: &str = "%^@#!_.$\"";

// ANSI escape codes.
const BOLD: &str = "\x1b[1m";
const RED: &str = "\x1b[31m";
const MAGENTA: &str = "\x1b[35m";
const CYAN: &str = "\x1b[36m";
const DEFAULT_COLOUR: &str = "\x1b[39m";
const RESET: &str = "\x1b[0m";

/// Whether a diagnostic is drawn for a terminal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Without escape codes.
    Plain,
    /// In colour.
    Colour,
}

/// One line of the source, cut to a readable length, with its labels.
#[derive(Debug, thiserror::Error)]
#[error("")]
struct Excerpt {
    file: String,
    line: usize,
    /// The column of the first location that was placed on this excerpt.
    column: usize,
    /// The range of the line's bytes that `text` shows.
    shown: std::ops::Range<usize>,
    text: String,
    labels: Vec<LabeledSpan>,
    help: Option<String>,
}

/// Decodes `bytes`, and replaces invalid UTF-8 and control characters other than tabs.
fn printable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace(|c: char| c.is_control() && c != '\t', "\u{fffd}")
}

/// Cuts a message to [`LONGEST_MESSAGE`] characters, and makes each line printable.
fn abridged(text: &str) -> String {
    let end = text
        .char_indices()
        .nth(LONGEST_MESSAGE)
        .map_or(text.len(), |(end, _)| end);
    let lines: Vec<_> = text[..end]
        .lines()
        .map(|line| printable(line.as_bytes()))
        .collect();
    let mut shown = lines.join("\n");
    if end < text.len() {
        shown += ELLIPSIS;
    }
    shown
}

impl Excerpt {
    fn new(source: &Source, line: usize, column: usize) -> Self {
        let bytes = source.line(line);
        let start = (column - 1).min(bytes.len()).saturating_sub(CONTEXT_BYTES);
        let end = bytes.len().min(column + CONTEXT_BYTES);
        let prefix = if start > 0 { ELLIPSIS } else { "" };
        let suffix = if end < bytes.len() { ELLIPSIS } else { "" };
        // The final space gives a label at the end of the line something to underline.
        let text = format!("{prefix}{}{suffix} ", printable(&bytes[start..end]));
        Self {
            file: source.name().into(),
            line,
            column,
            shown: start..end,
            text,
            labels: Vec::new(),
            help: None,
        }
    }

    /// Underlines the word that starts at `column`.
    fn add_label(&mut self, source: &Source, column: usize, text: Option<String>) {
        let before = &source.line(self.line)[self.shown.start..(column - 1).min(self.shown.end)];
        let mut start = printable(before).len();
        if self.shown.start > 0 {
            start += ELLIPSIS.len();
        }
        let start = self.text.floor_char_boundary(start);

        let rest = &self.text[start..];
        let word_end = rest
            .find(|c: char| !c.is_alphanumeric() && !WORD_PUNCTUATION.contains(c))
            .unwrap_or(rest.len());
        let length = rest.ceil_char_boundary(word_end.max(1));
        self.labels.push(LabeledSpan::new(text, start, length));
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

/// Writes `FILE:LINE:COL: note: ...` for an origin. `label` is the text of the label that the
/// origin belongs to, or `None` for the diagnostic's own location.
fn write_origin(text: &mut String, origin: Origin, label: Option<&str>) {
    let description = if let Some(label) = label
        && !origin.is_caller
    {
        match origin.name {
            Some(name) => format!("{label}, in '{name}'"),
            None => label.to_owned(),
        }
    } else {
        let verb = if origin.is_caller {
            "called from"
        } else {
            "comes from"
        };
        match origin.name {
            Some(name) => format!("{verb} '{name}'"),
            None => format!("{verb} here"),
        }
    };
    let note = match origin.position {
        Some(position) => format!("{position}: note: {description}"),
        None => format!("note: {description}"),
    };
    _ = writeln!(text, "{}", abridged(&note));
}

/// Draws each excerpt in a box.
fn write_excerpts(text: &mut String, excerpts: &[Excerpt], style: Style) {
    let theme = match style {
        Style::Plain => GraphicalTheme::unicode_nocolor(),
        Style::Colour => GraphicalTheme::unicode(),
    };
    let handler = GraphicalReportHandler::new_themed(theme)
        .with_wrap_lines(false)
        .with_links(false);

    for excerpt in excerpts {
        let mut drawn = String::new();
        if handler.render_report(&mut drawn, excerpt).is_err() {
            continue;
        }
        // miette starts with a line for the message, but the headline has already given the
        // message in the form that editors read.
        for line in drawn.lines().skip_while(|line| !line.contains('╭')) {
            _ = writeln!(text, "{}", line.trim_end());
        }
    }
}

impl Diagnostic {
    /// Renders the headline `FILE:LINE:COL: error: message`, then the source lines that the
    /// diagnostic refers to, and then a note for each place that a `loc(...)` names. The
    /// [further](Self::further) errors follow in the same form.
    pub fn render(&self, source: Option<&Source>, style: Style) -> String {
        let mut excerpts = source.map_or_else(Vec::new, |source| self.excerpts(source));
        let mut origins = self.location().origins(source);
        let place = self.headline_place(source, &excerpts, &mut origins);
        let mut text = self.headline(&place, style);

        if let Some(help) = self.0.help.as_deref().map(abridged) {
            match excerpts.last_mut() {
                Some(last) => last.help = Some(help),
                None => _ = writeln!(text, "  help: {help}"),
            }
        }
        write_excerpts(&mut text, &excerpts, style);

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
        for further in self.further() {
            text += &further.render(source, style);
        }
        text
    }

    /// Returns the start of the headline, such as `FILE:LINE:COL: `, and removes from `origins` the
    /// notes that would only repeat it.
    fn headline_place(
        &self,
        source: Option<&Source>,
        excerpts: &[Excerpt],
        origins: &mut Vec<Origin>,
    ) -> String {
        if self.location().offset().is_some()
            && let Some(first) = excerpts.first()
        {
            return format!("{}:{}:{}: ", first.file, first.line, first.column);
        }

        // An op from a builder has no place in the IR's text, so the front end's place is used.
        if let Some(position) = origins.iter().find_map(|origin| origin.position) {
            origins.retain(|origin| {
                origin.position != Some(position) || origin.name.is_some() || origin.is_caller
            });
            return format!("{}: ", abridged(&position.to_string()));
        }
        source.map_or_else(String::new, |source| format!("{}: ", source.name()))
    }

    fn headline(&self, place: &str, style: Style) -> String {
        let severity = self.severity();
        let message = abridged(self.message());
        if style == Style::Plain {
            return format!("{place}{severity}: {message}\n");
        }

        let colour = match severity {
            Severity::Error => RED,
            Severity::Warning => MAGENTA,
            Severity::Remark | Severity::Note => CYAN,
        };
        format!("{BOLD}{place}{colour}{severity}:{DEFAULT_COLOUR} {message}{RESET}\n")
    }

    /// Returns the excerpts for the primary location and the labels. Nearby places on one line
    /// share an excerpt.
    fn excerpts(&self, source: &Source) -> Vec<Excerpt> {
        let labels = self
            .labels()
            .iter()
            .map(|(location, text)| (*location, Some(abridged(text))));
        let is_primary_labelled = self
            .labels()
            .iter()
            .any(|(location, _)| location.offset() == self.location().offset());

        let mut excerpts: Vec<Excerpt> = Vec::new();
        for (location, text) in std::iter::once((self.location(), None)).chain(labels) {
            let Some(offset) = location.offset() else {
                continue;
            };
            if offset > source.bytes().len() {
                continue;
            }

            let (line, column) = source.line_and_column(offset);
            let existing = excerpts
                .iter()
                .position(|excerpt| excerpt.line == line && excerpt.shown.contains(&(column - 1)));
            let index = existing.unwrap_or(excerpts.len());
            if existing.is_none() {
                excerpts.push(Excerpt::new(source, line, column));
            }
            // The primary location needs no bare underline if a label underlines the same place.
            if text.is_some() || !is_primary_labelled {
                excerpts[index].add_label(source, column, text);
            }
        }
        excerpts
    }
}
