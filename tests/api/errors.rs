//! Several errors from one run of the parser and the verifier.

use hir_core::limits::MAX_ERRORS;
use hir_core::{Module, Source};

use crate::{CONTEXT, assert_has, fail, succeed};

/// Checks that the errors of `text` are on the lines that end with `// error`, with and without a
/// module around the text.
#[track_caller]
fn check(text: &str) {
    let indented = text.replace('\n', "\n  ");
    for text in [text.to_owned(), format!("module {{{indented}\n}}")] {
        let error = Module::parse(&CONTEXT, &text).unwrap_err();
        let source = Source::from_text("", &text);
        let all = std::iter::once(&error.diagnostic).chain(error.diagnostic.further());
        let mut lines: Vec<_> = all
            .map(|error| source.line_and_column(error.location().offset().unwrap()).0)
            .collect();
        assert!(lines[1..].is_sorted(), "{error}");
        lines.sort_unstable();
        let marked = (1..)
            .zip(text.lines())
            .filter(|(_, line)| line.ends_with("// error"));
        let expected: Vec<_> = marked.map(|(number, _)| number).collect();
        assert_eq!(lines, expected, "{error}");
    }
}

#[test]
fn syntax_errors_and_broken_rules_come_together() {
    check(
        "
func.func @rule() -> i32 {
  return // error
}
func.func @syntax(%a: i32) {
  %0 = arith.addi %a %a : i32 // error
  return
}
func.func @header(%a i32) { // error
  return
}
func.func @caller(%a: i32) {
  call @syntax(%a) : (i32) -> ()
  call @header(%a) : (i32) -> ()
  return
}
func.func @missing() {
  call @nowhere() : () -> () // error
  return
}",
    );
}

#[test]
fn each_function_has_its_own_undefined_values() {
    check(
        "
func.func @f() -> i32 {
  return %x : i32 // error
}
func.func @g(%x: i32) -> i32 {
  return %y : i32 // error
}
func.func @h(%x: i32) -> i32 {
  return %y : i32 // error
}",
    );
}

#[test]
fn the_verifier_checks_each_item() {
    check(
        r#"
func.func @f() {
  call @nowhere() : () -> () // error
  return
}
"func.func"() <{sym_name = "untyped"}> ({}) : () -> () // error
func.func @g() {
  call @untyped() : () -> ()
  return
}
func.func private @twice()
func.func private @twice() // error
%0 = "arith.addi"() : () -> i32 // error
%1 = arith.addi %0, %0 : i32
module {
  func.func @public() // error
  func.func @too() // error
}"#,
    );
}

#[test]
fn a_missing_or_extra_brace_is_one_error() {
    check(
        "
func.func @f(%c: i1) {
  scf.if %c {
  func.return
}
func.func @swallowed(%c: i1) { // error
  return
}
func.func @g() {
  call @swallowed() : () -> ()
  return 1 // error
}",
    );
    check(
        "
func.func @f(%c: i1) {
  scf.if %c {
  }}
  %0 = arith.constant 0 : i32
  return // error
}
func.func @g() -> i32 {
  %0 = arith.constant 0 : i32
  return // error
}",
    );
}

#[test]
fn uses_of_a_broken_alias_are_no_errors() {
    let text = "!t = memref<4x>\nfunc.func private @f(!t)\nfunc.func private @g(!u)";
    let error = Module::parse(&CONTEXT, text).unwrap_err().diagnostic;
    let further: Vec<_> = error
        .further()
        .iter()
        .map(|error| error.message())
        .collect();
    assert_eq!(further, ["the alias '!u' is not defined"]);
}

#[test]
fn errors_are_limited_and_do_not_depend_on_threads() {
    let text = |count: usize, body: &str| -> String {
        let function = |number| {
            let body = if number % 400 == 7 { body } else { "return" };
            format!("func.func @f{number}() {{\n  {body}\n}}\n")
        };
        (0..400 * count).map(function).collect()
    };
    for body in ["oops", "call @none() : () -> ()\n return"] {
        for count in [MAX_ERRORS, MAX_ERRORS + 1] {
            let text = text(count, body);
            let errors = fail(&[], &text);
            assert_eq!(errors.matches(": error: ").count(), MAX_ERRORS);
            assert_eq!(
                errors.contains("more errors were left out"),
                count > MAX_ERRORS
            );
            assert_eq!(errors, fail(&["--mlir-disable-threading"], &text));
        }
    }
}

#[test]
fn a_further_error_may_be_expected() {
    let text = |comment: &str| {
        format!("func.func @f() // expected-error {{{{private}}}}\nfunc.func @g() // {comment}")
    };
    succeed(&["--verify-diagnostics"], text(""));
    succeed(
        &["--verify-diagnostics"],
        text("expected-error {{private}}"),
    );
    let errors = fail(&["--verify-diagnostics"], text("expected-error {{other}}"));
    assert_has(&errors, "was not produced");
}
