//! Each rule of the parser and the verifier, and what is said when it is broken.
//!
//! Each file in `rules` has one invalid input on each line. It stands in a function with
//! [`ARGUMENTS`], or after `top:` alone. A line `arguments: %t: T, ...` adds arguments for the rest
//! of its file.

use crate::{CONTEXT, files};

const ARGUMENTS: &str = "%c: i1, %b: i8, %w: i32, %i: index, %f: f32, %vc: vector<2xi1>, %fn: () -> (), \
                         %m: memref<4x8xf32>, %bytes: memref<64xi8>";

/// An invalid input.
pub(crate) struct BrokenRule {
    /// The line of a file in `rules`.
    pub(crate) line: String,
    /// The whole input that the line stands for.
    pub(crate) input: String,
}

/// The invalid inputs of one file in `rules`.
fn rules_in(text: &str) -> Vec<BrokenRule> {
    let mut arguments = ARGUMENTS.to_owned();
    let mut rules = Vec::new();
    for line in text.lines() {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        if let Some(more) = line.strip_prefix("arguments: ") {
            arguments = format!("{arguments}, {more}");
            continue;
        }
        let input = match line.strip_prefix("top: ") {
            Some(whole) => format!("{whole}\n"),
            None => format!("func.func @rule({arguments}) {{\n{line}\nreturn\n}}\n"),
        };
        let line = line.to_owned();
        rules.push(BrokenRule { line, input });
    }
    rules
}

/// The invalid inputs of all files in `rules`.
pub(crate) fn broken_rules() -> Vec<BrokenRule> {
    let all = files("api/rules", "txt");
    all.iter().flat_map(|(_, text)| rules_in(text)).collect()
}

/// The rule's line, with the error and the help that it gets.
fn verdict(BrokenRule { line, input }: BrokenRule) -> String {
    let run = hir_testing::run(&CONTEXT, &[], input);
    assert_eq!((run.status, &*run.output), (1, ""), "{line}");
    let headline = run
        .errors
        .lines()
        .next()
        .and_then(|first| first.strip_prefix("<stdin>:"))
        .expect(&line);
    let help = run
        .errors
        .lines()
        .filter(|line| line.contains("help:"))
        .map(|help| format!("  {}\n", help.trim()));
    format!("{line}\n  {headline}\n{}", help.collect::<String>())
}

#[test]
fn each_broken_rule_is_a_located_error() {
    for (path, text) in files("api/rules", "txt") {
        let verdicts: String = rules_in(&text).into_iter().map(verdict).collect();
        insta::assert_snapshot!(path.file_stem().unwrap().to_str().unwrap(), verdicts);
    }
}

#[test]
fn an_error_shows_both_places_and_both_types() {
    let text = "func.func @f(%n: index, %zero: i64, %narrow: i32) {
  %sum = scf.for %i = %n to %n step %n iter_args(%total = %zero) -> (i64) {
    scf.yield %narrow : i32
  }
  return
}";
    insta::assert_snapshot!(hir_testing::diagnostics(&CONTEXT, "", text));
}

#[test]
fn the_excerpt_of_a_long_line_is_cut() {
    let errors = hir_testing::diagnostics(
        &CONTEXT,
        "",
        &format!("#a = [{}?{}]", "1, ".repeat(100_000), ", 1".repeat(100_000)),
    );
    assert!(
        errors.starts_with("<stdin>:1:300007: error: expected an attribute") && errors.len() < 1000,
        "{errors}"
    );
}
