//! `--verify-diagnostics`: holds diagnostics to comments such as `// expected-error @+1 {{text}}`.
//!
//! A diagnostic's labels count as notes that may be expected, and need not be.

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

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Offset(isize),
    Above,
    Below,
    Unknown,
}

struct Expectation {
    written: Location,
    line: usize,
    place: Place,
    severity: String,
    text: String,
    pattern: Option<Regex>,
    is_met: bool,
}

impl Expectation {
    fn read(directive: &str, written: Location, line: usize) -> Option<Result<Self, Diagnostic>> {
        let parts = Grammar::parse(Rule::directive, directive).ok()?.flatten();
        let severity = String::new();
        let text = String::new();
        let mut this = Self {
            written,
            line,
            place: Place::Offset(0),
            severity,
            text,
            pattern: None,
            is_met: false,
        };
        let mut is_regex = false;
        for part in parts {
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
        let pattern = is_regex
            .then(|| pattern(&this.text).map_err(|problem| Diagnostic::error(written, problem)))
            .transpose();
        Some(pattern.map(|pattern| Self { pattern, ..this }))
    }

    fn accepts(&self, severity: Severity, message: &str) -> bool {
        self.severity == severity.to_string()
            && self.pattern.as_ref().map_or_else(
                || message.contains(&self.text),
                |pattern| pattern.is_match(message),
            )
    }
}

/// In `expected-*-re`, what is in `{{...}}` is a regular expression and the rest is plain text.
fn pattern(text: &str) -> Result<Regex, String> {
    let mut pieces = text.split("{{");
    let mut expression = regex_lite::escape(pieces.next().unwrap_or_default());
    for piece in pieces {
        let (inner, plain) = piece.split_once("}}").ok_or("this '{{' has no '}}'")?;
        expression += &format!("({inner}){}", regex_lite::escape(plain));
    }
    Regex::new(&expression).map_err(|error| format!("this regular expression is invalid: {error}"))
}

/// The expectations in `range`, by the line that each is about. Line 0 stands for no location.
fn expectations(
    source: &Source,
    range: Range<usize>,
    problems: &mut Vec<Diagnostic>,
) -> HashMap<usize, Vec<Expectation>> {
    let mut all: Vec<Expectation> = Vec::new();
    for offset in memchr::memmem::find_iter(&source.bytes()[range.clone()], "expected-")
        .map(|found| range.start + found)
    {
        let (line, column) = source.line_and_column(offset);
        if all.last().is_none_or(|last| last.line != line) {
            let directive = String::from_utf8_lossy(&source.line(line)[column - 1..]);
            all.extend(
                Expectation::read(&directive, Location::at(offset), line)
                    .and_then(|read| read.map_err(|problem| problems.push(problem)).ok()),
            );
        }
    }
    // `above` and `below` skip the lines that have directives themselves.
    let runs = all.chunk_by(|first, second| first.line + 1 == second.line);
    let ends: Vec<_> = runs
        .flat_map(|run| {
            std::iter::repeat_n((run[0].line - 1, run[run.len() - 1].line + 1), run.len())
        })
        .collect();
    let mut by_line: HashMap<_, Vec<_>> = HashMap::new();
    for (expectation, (above, below)) in all.into_iter().zip(ends) {
        let line = match expectation.place {
            Place::Offset(offset) => expectation.line.saturating_add_signed(offset),
            Place::Above => above,
            Place::Below => below,
            Place::Unknown => 0,
        };
        by_line.entry(line).or_default().push(expectation);
    }
    by_line
}

/// An error for each diagnostic that was not expected, and for each expected one that did not come.
pub(crate) fn check(
    source: &Source,
    range: Range<usize>,
    diagnostics: Vec<Diagnostic>,
    strictness: Strictness,
) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    let mut by_line = expectations(source, range, &mut problems);
    let mut meet = |severity, location: Location, message: &str| {
        let line = location
            .offset()
            .map_or(0, |offset| source.line_and_column(offset).0);
        let matching = by_line
            .get_mut(&line)
            .into_iter()
            .flatten()
            .filter(|expectation| expectation.accepts(severity, message));
        matching
            .min_by_key(|expectation| expectation.is_met)
            .map(|expectation| expectation.is_met = true)
            .is_some()
    };
    for diagnostic in diagnostics {
        diagnostic
            .labels()
            .iter()
            .for_each(|(location, text)| _ = meet(Severity::Note, *location, text));
        if !meet(
            diagnostic.severity(),
            diagnostic.location(),
            diagnostic.message(),
        ) && strictness == Strictness::All
        {
            problems.push(Diagnostic::error(
                diagnostic.location(),
                format_args!("unexpected {}: {diagnostic}", diagnostic.severity()),
            ));
        }
    }
    let mut unmet: Vec<_> = by_line
        .into_values()
        .flatten()
        .filter(|expectation| !expectation.is_met)
        .collect();
    unmet.sort_by_key(|expectation| expectation.line);
    let missing = |Expectation {
                       written,
                       severity,
                       text,
                       ..
                   }| {
        Diagnostic::error(
            written,
            format_args!("expected {severity} \"{text}\" was not produced"),
        )
    };
    problems
        .into_iter()
        .chain(unmet.into_iter().map(missing))
        .collect()
}
