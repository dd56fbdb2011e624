//! Writes the outcome of a loop as text or as JSON.

use std::fmt::Write;

use hir_core::{Location, Source};
use serde_json::{Value, json};

use super::{Finding, Outcome};
use crate::watchers::{message_to_json, remark_to_json, verdict_name};

/// The most characters that are quoted from a line.
const LONGEST_QUOTE: usize = 80;

/// Replaces control characters, which a terminal would obey.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Returns the number and the text of the line at `location`.
fn quote(location: Location, source: &Source) -> String {
    let Some(offset) = location.offset() else {
        return "     | (an op that a pass made)".into();
    };
    let (line, column) = source.line_and_column(offset);
    let mut bytes = source.line(line).trim_ascii();
    // A line that holds many ops is quoted from the op on.
    if column > LONGEST_QUOTE {
        bytes = source.line(line).get(column - 1..).unwrap_or_default();
    }
    let shown = &bytes[..bytes.len().min(LONGEST_QUOTE)];
    let ellipsis = if shown.len() < bytes.len() { "..." } else { "" };
    format!(
        "{line:4} | {}{ellipsis}",
        printable(&String::from_utf8_lossy(shown))
    )
}

/// Whether two findings differ only in their op, so that they can share a heading.
fn are_alike(first: &Finding, second: &Finding) -> bool {
    first.pass == second.pass
        && first.diagnostic.message() == second.diagnostic.message()
        && first.diagnostic.labels() == second.diagnostic.labels()
}

pub(crate) fn to_text(outcome: &Outcome, source: &Source) -> String {
    let (line, column) = source.line_and_column(outcome.location.offset().unwrap_or(0));
    let function = outcome
        .function
        .map_or(String::new(), |name| format!(" in @{name}"));
    let heading = format!(
        "{}:{line}:{column}: {}{function} {}",
        source.name(),
        outcome.name,
        outcome.fate
    );
    let mut text = printable(&heading) + "\n";
    for group in outcome.findings.chunk_by(are_alike) {
        write_group(&mut text, group, outcome, source);
    }
    text
}

/// Writes findings that are alike under one heading. The line of the loop itself is not quoted.
fn write_group(text: &mut String, group: &[Finding], outcome: &Outcome, source: &Source) {
    let diagnostic = &group[0].diagnostic;
    let verdict = verdict_name(group[0].verdict);
    let message = printable(diagnostic.message());
    let pass = group[0]
        .pass
        .map_or(String::new(), |pass| format!(" [{pass}]"));
    _ = writeln!(text, "  {verdict}: {message}{pass}");
    for finding in group {
        let location = finding.diagnostic.location();
        if !outcome.is_at(location) {
            _ = writeln!(text, "  {}", quote(location, source));
        }
    }
    for (location, label) in diagnostic.labels() {
        if !outcome.is_at(*location) {
            let line = quote(*location, source);
            _ = writeln!(text, "  {line}  <- {}", printable(label));
        }
    }
    if let Some(advice) = diagnostic.advice() {
        _ = writeln!(text, "    help: {}", printable(advice));
    }
}

pub(crate) fn to_json(outcome: &Outcome, source: Option<&Source>) -> Value {
    let mut json = message_to_json(source, outcome.location, &outcome.fate);
    json["loop"] = json!(outcome.name);
    json["function"] = json!(outcome.function.map(|name| name.text()));
    json["depth"] = json!(outcome.depth);
    let finding = |finding: &Finding| {
        let mut json = remark_to_json(finding.pass, finding.verdict, &finding.diagnostic, source);
        json["help"] = json!(finding.diagnostic.advice());
        json
    };
    json["findings"] = outcome.findings.iter().map(finding).collect();
    json
}
