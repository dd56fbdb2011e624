//! Each rule of the parser and the verifier, and what is said when it is broken.

use crate::CONTEXT;

const ARGUMENTS: &str = "%c: i1, %b: i8, %w: i32, %i: index, %f: f32, %vc: vector<2xi1>, %fn: () -> (), \
                         %m: memref<4x8xf32>, %bytes: memref<64xi8>";

/// Each line of `rules.txt`, and the whole input that it stands for.
pub(crate) fn broken_inputs() -> impl Iterator<Item = (&'static str, String)> {
    let lines = include_str!("rules.txt")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| match line.strip_prefix("top: ") {
        Some(whole) => (line, format!("{whole}\n")),
        None => (
            line,
            format!("func.func @rule({ARGUMENTS}) {{\n{line}\nreturn\n}}\n"),
        ),
    })
}

#[test]
fn each_broken_rule_is_a_located_error() {
    let verdict = |(line, input): (&str, String)| {
        let run = hir_testing::run(&CONTEXT, &[], input);
        assert_eq!((run.status, &*run.output), (1, ""), "{line}");
        let headline = run
            .errors
            .lines()
            .next()
            .and_then(|first| first.strip_prefix("<stdin>:"))
            .expect(line);
        let help = run
            .errors
            .lines()
            .filter(|line| line.contains("help:"))
            .map(|help| format!("  {}\n", help.trim()));
        format!("{line}\n  {headline}\n{}", help.collect::<String>())
    };
    insta::assert_snapshot!("rules", broken_inputs().map(verdict).collect::<String>());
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
