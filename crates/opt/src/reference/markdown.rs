//! The pieces of Markdown from which the reference pages are built.

use regex_lite::Regex;

/// One row of a table. Every table of the reference has three columns.
pub(super) type Row = [String; 3];

/// Returns a doc comment without the links that only rustdoc can follow.
pub(super) fn prose(documentation: &str) -> String {
    let link = Regex::new(r"\[(`[^`\]]+`)\](\([\w:]+\))?|\[([\w ]+)\]\(\w+::[\w:]+\)")
        .expect("the pattern is valid");
    let lines: Vec<_> = documentation
        .lines()
        .map(|line| line.strip_prefix(' ').unwrap_or(line))
        .collect();
    link.replace_all(&lines.join("\n"), "$1$3").into_owned()
}

/// Escapes the characters of `text` that have a meaning in Markdown.
pub(super) fn plain(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if "\\`*_[]<>&~".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// Returns `text` as a code span on one line, between more backticks than it holds in a row.
pub(super) fn code(text: &str) -> String {
    let backtick_runs = text.split(|character| character != '`');
    let longest_run = backtick_runs.map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let padding = if text.contains('`') { " " } else { "" };
    let words: Vec<_> = text.split_whitespace().collect();
    format!("{fence}{padding}{}{padding}{fence}", words.join(" "))
}

/// Returns a table, or an empty string if there are no rows.
pub(super) fn table(heading: [&str; 3], rows: &[Row]) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let heading = table_line(&heading.map(String::from));
    let body: String = rows.iter().map(table_line).collect();
    format!("\n{heading}|---|---|---|\n{body}")
}

fn table_line(row: &Row) -> String {
    let cells = row.each_ref().map(|cell| cell.replace('|', "\\|"));
    format!("| {} |\n", cells.join(" | "))
}

/// Returns a paragraph that lists `items` as code, or an empty string if there are none.
pub(super) fn list(label: &str, items: impl Iterator<Item = String>) -> String {
    let items: Vec<_> = items.map(|item| code(&item)).collect();
    if items.is_empty() {
        return String::new();
    }
    format!("\n{label}: {}.\n", items.join(", "))
}
