//! What is said of a wrong description, and of an op that does not suit its description.

use hir_core::Source;
use hir_testing::run;

use super::{ZOO, described};
use crate::CONTEXT;

const MISTAKES: &str = r#"
opp a.b {}
op a.b { x: Operand
op a.b { traits(Pure }
op ab {}
op arith.addi {}
op a.b {} op a.b {}
op a.b { traits(Puer) }
op a.b { trait(Pure) }
op a.b { formt = "attr-dict" }
op a.b { x: Operend }
op a.b { x: Operand<Indx> }
op a.b { x: Operand<"vector<"> }
op a.b { x: Property<int> }
op a.b { x: Variadic<Flag> }
op a.b { x: Operand, x: OpResult }
op a.b { #[read] x: Operand }
op a.b { #[same_type(ys)] x: Operand, ys: Variadic<Operand> }
op a.b { rs: Variadic<Region>, r: Region }
op a.b { #[arguments(i = AnyFloat)] r: Region }
op a.b { value: Operand, format = "attr-dict $valeu" }
op a.b { x: Operand, format = "$x attr-dict" }
op a.b { x: Operand, traits(Pure), writes(x) }
op a.b { traits(RecursiveEffects) }
op a.b { traits(ConstantLike) }
op a.b { r: Region, traits(EndsWith<a.c>) }
op a.b { r: Region, endless(r) }
op a.b { r: Region, traits(RecursiveEffects), repeated(r) }
op a.b { r: Region, s: Region, traits(RecursiveEffects), endless(r) }
op a.b { tested_at_bottom }
op a.b { x: Operand, y: Operand, #[arguments(i = Index)] r: Region, counted(r, i, x, y, 1, sgt) }
op a.b { x: Operand, r: OpResult, view(x, same) }
op a.b { x: Operand, r: OpResult, cast(signed, x), view(x, same) }
op a.b { x: Operand, r: OpResult, load(x, store = a.b) }
op a.b { x: Operand, case has(y) {} }
op a.b { r: Region, case { traits(IsolatedFromAbove) } }
type a.t { e: i64, reference(e) }
type a.t { e: i64, format = "`<` `>`" }
enum E { x }
"#;

#[test]
fn each_mistake_has_an_error_with_its_place() {
    let mut errors = String::new();
    for line in MISTAKES.trim().lines() {
        let Err(error) = hir_describe::load(&CONTEXT, &Source::from_text("a.hir", line)) else {
            panic!("this loads: {line}");
        };
        errors += &format!("{line}\n");
        for shown in error.to_string().lines() {
            if shown.starts_with("a.hir") || shown.contains("help:") {
                errors += &format!("    {}\n", shown.trim());
            }
        }
    }
    insta::assert_snapshot!(errors);
}

#[test]
fn deep_brackets_are_refused() {
    let deep = format!("op a.b {{ case {} {{}} }}", "not(".repeat(100_000));
    assert!(hir_describe::load(&CONTEXT, &Source::from_text("a.hir", &deep)).is_err());
}

#[test]
fn an_op_that_does_not_suit_its_description_is_refused() {
    let zoo = described(ZOO);
    let ops = [
        (
            r#""zoo.free"(%i) : (index) -> ()"#,
            "needs 'array' to be a !zoo.array",
        ),
        (r#""zoo.get"(%i) : (index) -> i8"#, "needs a reference"),
        (
            r#""zoo.get"(%a) : (!zoo.array<4xi8>) -> i8"#,
            "an integer for each dimension",
        ),
        (
            r#""zoo.get"(%a, %i) : (!zoo.array<4xi8>, index) -> f32"#,
            "but the elements of",
        ),
        (
            r#""zoo.alias"(%a) : (!zoo.array<4xi8>) -> !zoo.array<i8>"#,
            "cannot see the elements",
        ),
        (
            r#""zoo.less"(%a, %i) : (!zoo.array<4xi8>, index) -> i1"#,
            "do not suit the expression",
        ),
        (
            r#""zoo.add"(%i, %i) <{mode = 2 : i8}> : (index, index) -> index"#,
            "one of 0 : i8, 1 : i8",
        ),
    ];
    for (op, message) in ops {
        let text = format!("func.func @f(%i: index, %a: !zoo.array<4xi8>) {{ {op} return }}");
        crate::assert_has(&run(&zoo, &[], text).errors, message);
    }
}
