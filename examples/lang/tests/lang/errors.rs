//! Mistakes in programs.

use hir_core::Source;
use hir_core::diagnostic::Style;

fn error(text: &str) -> String {
    let error = hir_lang::compile(&crate::bare_context(), text).unwrap_err();
    error.render(Some(&Source::from_text("f.lang", text)), Style::Plain)
}

#[test]
fn each_mistake_is_shown_where_it_is() {
    // Each `@` marks the place of the error.
    let mistakes = [
        ("let x = @;", "syntax error: expected expression"),
        ("let x = @count;", "there is no variable 'count'"),
        ("if true { let x = 1; } n = @x;", "there is no variable 'x'"),
        ("@g();", "there is no function 'g'"),
        ("@f(a);", "this function takes 2 arguments, not 1"),
        ("f(@n, n);", "expected [int], found int"),
        ("n = @f(a, n);", "this function returns nothing"),
        ("n = @true;", "expected int, found bool"),
        ("while @n { }", "expected bool, found int"),
        ("a[0] = @felt(1);", "expected int, found felt"),
        ("n = @n[0];", "expected an array, found int"),
        ("n = n @+ felt(1);", "there is no '+' for int and felt"),
        ("n = @2147483648;", "this number does not fit an int"),
        ("for i in 0..n { @i = 1; }", "only its loop may change 'i'"),
        ("@break;", "this is not inside a loop"),
        (
            "loop { break @out; }",
            "no loop around this has the label 'out'",
        ),
        ("return; @n = 1;", "this can never run"),
        ("return @1;", "this function returns nothing"),
        ("} fn g() -> int { @return;", "this function returns int"),
        ("} fn @g() -> int {", "'g' must end with a 'return'"),
        ("} fn @f() {", "there is a function 'f' already"),
    ];
    for (marked, message) in mistakes {
        let line = marked.replace('@', "");
        let column = marked.find('@').unwrap() + 1;
        let shown = error(&format!("fn f(a: [int], n: int) {{\n{line}\n}}"));
        assert!(
            shown.starts_with(&format!("f.lang:2:{column}: error: {message}")),
            "{shown}"
        );
        assert!(shown.contains(&line), "{shown}");
    }
}

#[test]
fn deep_nesting_is_refused() {
    for opening in ["(", "-(", "if true {", "if true {} else "] {
        let text = format!("fn f() {{ {} {{}} }}", opening.repeat(20_000));
        assert!(error(&text).contains("nests more than 100 levels"));
    }
}

#[test]
fn nesting_up_to_the_limit_and_long_expressions_are_compiled() {
    let nested = format!("{}1{}", "min(1, ".repeat(99), ")".repeat(99));
    let text = format!(
        "fn f() -> int {{ return {nested}{}; }}",
        " + 1".repeat(20_000)
    );
    assert!(hir_lang::compile(&crate::bare_context(), &text).is_ok());
}
