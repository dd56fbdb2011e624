//! `--verify-diagnostics`: checks diagnostics against comments such as
//! `// expected-error @+1 {{text}}`.
//!
//! A diagnostic's labels count as notes that may be expected, and need not be. The same goes for
//! its further errors, since files that were written for mlir-opt expect only the first.

use std::collections::HashMap;
use std::ops::Range;

use grammar::{Grammar, Rule};
use hir_core::{Diagnostic, Location, Severity, Source};
use pest::Parser;
use regex_lite::Regex;

use crate::arguments::Strictness;

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "expectations.pest"]
    pub(super) struct Grammar;
}

/// Stands for the line of a diagnostic that has no location. Real lines start at 1.
const NO_LINE: usize = 0;

/// Where a directive expects its diagnostic, relative to its own line.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Offset(isize),
    Above,
    Below,
    Unknown,
}

struct Expectation {
    /// Where the directive is written.
    written: Location,
    /// The line of the directive itself.
    line: usize,
    place: Place,
    severity: String,
    text: String,
    /// The compiled text of a `-re` directive.
    pattern: Option<Regex>,
    is_met: bool,
}

impl Expectation {
    /// Reads a directive. Returns `None` if the text is no directive, and an error if its regular
    /// expression is invalid.
    fn read(directive: &str, written: Location, line: usize) -> Result<Option<Self>, Diagnostic> {
        let Ok(parts) = Grammar::parse(Rule::directive, directive) else {
            return Ok(None);
        };
        let mut this = Self {
            written,
            line,
            place: Place::Offset(0),
            severity: String::new(),
            text: String::new(),
            pattern: None,
            is_met: false,
        };
        let mut is_regex = false;
        for part in parts.flatten() {
            match part.as_rule() {
                Rule::severity => this.severity = part.as_str().into(),
                Rule::regex => is_regex = true,
                Rule::offset => {
                    this.place = Place::Offset(part.as_str().parse().unwrap_or(isize::MAX))
                }
                Rule::above => this.place = Place::Above,
                Rule::below => this.place = Place::Below,
                Rule::unknown => this.place = Place::Unknown,
                Rule::text => this.text = part.as_str().into(),
                _ => {}
            }
        }
        if is_regex {
            let pattern =
                pattern(&this.text).map_err(|problem| Diagnostic::error(written, problem))?;
            this.pattern = Some(pattern);
        }
        Ok(Some(this))
    }

    fn accepts(&self, severity: Severity, message: &str) -> bool {
        if self.severity != severity.to_string() {
            return false;
        }
        match &self.pattern {
            Some(pattern) => pattern.is_match(message),
            None => message.contains(&self.text),
        }
    }
}

/// Compiles the text of an `expected-*-re` directive. The parts inside `{{...}}` are regular
/// expressions, and the rest is plain text.
fn pattern(text: &str) -> Result<Regex, String> {
    let mut pieces = text.split("{{");
    let mut expression = regex_lite::escape(pieces.next().unwrap_or_default());
    for piece in pieces {
        let (inner, plain) = piece.split_once("}}").ok_or("this '{{' has no '}}'")?;
        expression += &format!("({inner}){}", regex_lite::escape(plain));
    }
    Regex::new(&expression).map_err(|error| format!("this regular expression is invalid: {error}"))
}

/// Reads the directives in `range`, at most one to a line. Invalid ones are added to `problems`.
fn read_directives(
    source: &Source,
    range: Range<usize>,
    problems: &mut Vec<Diagnostic>,
) -> Vec<Expectation> {
    let mut all: Vec<Expectation> = Vec::new();
    for found in memchr::memmem::find_iter(&source.bytes()[range.clone()], "expected-") {
        let offset = range.start + found;
        let (line, column) = source.line_and_column(offset);
        if all.last().is_some_and(|last| last.line == line) {
            continue;
        }
        let directive = String::from_utf8_lossy(&source.line(line)[column - 1..]);
        match Expectation::read(&directive, Location::at(offset), line) {
            Ok(Some(expectation)) => all.push(expectation),
            Ok(None) => {}
            Err(problem) => problems.push(problem),
        }
    }
    all
}

/// Returns the line on which each of `all` expects its diagnostic.
fn target_lines(all: &[Expectation]) -> Vec<usize> {
    let mut lines = Vec::with_capacity(all.len());
    // `above` and `below` skip the lines that have directives themselves.
    for run in all.chunk_by(|first, second| first.line + 1 == second.line) {
        for expectation in run {
            lines.push(match expectation.place {
                Place::Offset(offset) => expectation.line.saturating_add_signed(offset),
                Place::Above => run[0].line - 1,
                Place::Below => run[run.len() - 1].line + 1,
                Place::Unknown => NO_LINE,
            });
        }
    }
    lines
}

/// The expectations of one chunk, by the line on which each expects its diagnostic.
struct Expectations<'a> {
    source: &'a Source,
    by_line: HashMap<usize, Vec<Expectation>>,
}

impl<'a> Expectations<'a> {
    fn new(source: &'a Source, all: Vec<Expectation>) -> Self {
        let mut by_line: HashMap<_, Vec<_>> = HashMap::new();
        for (line, expectation) in target_lines(&all).into_iter().zip(all) {
            by_line.entry(line).or_default().push(expectation);
        }
        Self { source, by_line }
    }

    /// Marks one expectation that accepts the message as met, preferring one that is not met yet.
    /// Returns whether there was any.
    fn meet(&mut self, severity: Severity, location: Location, message: &str) -> bool {
        let line = location
            .offset()
            .map_or(NO_LINE, |offset| self.source.line_and_column(offset).0);
        let Some(candidates) = self.by_line.get_mut(&line) else {
            return false;
        };
        let matching = candidates
            .iter_mut()
            .filter(|expectation| expectation.accepts(severity, message));
        let Some(expectation) = matching.min_by_key(|expectation| expectation.is_met) else {
            return false;
        };
        expectation.is_met = true;
        true
    }

    /// Meets the expectations of `diagnostic` and of its labels. Returns whether the diagnostic
    /// itself was expected.
    fn meet_with_labels(&mut self, diagnostic: &Diagnostic) -> bool {
        for (location, text) in diagnostic.labels() {
            self.meet(Severity::Note, *location, text);
        }
        self.meet(
            diagnostic.severity(),
            diagnostic.location(),
            diagnostic.message(),
        )
    }

    /// Returns the expectations that nothing has met, in the order in which they are written.
    fn into_unmet(self) -> Vec<Expectation> {
        let mut unmet: Vec<_> = self
            .by_line
            .into_values()
            .flatten()
            .filter(|expectation| !expectation.is_met)
            .collect();
        unmet.sort_by_key(|expectation| expectation.line);
        unmet
    }
}

/// Returns an error for each unexpected diagnostic, and for each expected one that did not come.
pub(crate) fn check(
    source: &Source,
    range: Range<usize>,
    diagnostics: Vec<Diagnostic>,
    strictness: Strictness,
) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    let directives = read_directives(source, range, &mut problems);
    let mut expectations = Expectations::new(source, directives);

    for diagnostic in diagnostics {
        let is_expected = expectations.meet_with_labels(&diagnostic);
        if !is_expected && strictness == Strictness::All {
            let message = format_args!("unexpected {}: {diagnostic}", diagnostic.severity());
            problems.push(Diagnostic::error(diagnostic.location(), message));
        }
        for further in diagnostic.further() {
            expectations.meet_with_labels(further);
        }
    }

    for unmet in expectations.into_unmet() {
        let message = format!(
            "expected {} \"{}\" was not produced",
            unmet.severity, unmet.text
        );
        problems.push(Diagnostic::error(unmet.written, message));
    }
    problems
}
