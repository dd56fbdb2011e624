//! `--lower-lang`.

use hir_core::Module;
use hir_interpreter::compare;
use hir_pass::Pipeline;

#[test]
fn the_checker_follows_each_function_across_its_new_signature() {
    let context = hir_lang::context();
    let lowering = Pipeline::parse(&context, hir_lang::LOWERING).unwrap();
    let text = "
        fn twist(a: [felt], marks: [bool], x: felt) -> [felt] {
            foreach e, i in a {
                if marks[i] { return new felt[i]; }
                a[i] = e * x + felt(i);
            }
            return a;
        }
        fn last(a: int, b: int, step_: int) -> int {
            do i = a, b, step_ { if i % 7 == 0 { break; } }
            return i;
        }";
    let original = hir_lang::compile(&context, text).unwrap();
    let mut lowered = original.clone();
    lowering.run(&mut lowered).unwrap();
    assert!(!lowered.to_string().contains("lang."));

    let comparison = compare(&original, &lowered, 200);
    assert!(
        comparison.difference.is_none(),
        "{:?}",
        comparison.difference
    );
    assert_eq!(comparison.checked.len(), 2, "{:?}", comparison.skipped);
}

#[test]
fn an_exit_must_be_lowered_first() {
    let context = hir_lang::context();
    let mut module = Module::parse(&context, include_str!("dialect.mlir")).unwrap();
    let error = Pipeline::parse(&context, "lower-lang")
        .unwrap()
        .run(&mut module)
        .unwrap_err();
    let shown = error.render(None, hir_core::diagnostic::Style::Plain);
    assert!(shown.contains("--lower-early-exits"), "{shown}");
}
