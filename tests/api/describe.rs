//! Dialects that are loaded from descriptions.

mod mistakes;
mod mutations;

use hir_core::Context;
use hir_testing::{context, load_dialect, output, run};

use crate::{CONTEXT, assert_has, files};

const TOY: &str = include_str!("../../descriptions/toy.hir");
const FIR: &str = include_str!("../../descriptions/fir.hir");
const ZOO: &str = include_str!("describe/zoo.hir");
const ZOO_PROGRAM: &str = include_str!("describe/zoo.mlir");
const FIR_PROGRAM: &str = include_str!("describe/fir.mlir");

fn described(description: &str) -> Context {
    load_dialect(&context(&[]), description)
}

/// What the driver prints for `text`, where unknown ops pass through.
#[track_caller]
fn print(context: &Context, flags: &[&str], text: &str) -> String {
    let run = run(
        context,
        &[&["--allow-unregistered-dialect", "--keep-names"], flags].concat(),
        text,
    );
    assert_eq!(run.status, 0, "{}", run.errors);
    run.output
}

#[test]
fn the_described_toy_loops_give_the_snapshots_of_those_in_rust() {
    let toy = described(TOY);
    let mut compared = 0;
    for (path, text) in files("cases", "mlir") {
        if !text.contains("toy.") {
            continue;
        }
        let commands = text
            .lines()
            .filter_map(|line| line.strip_prefix("// RUN: hir-opt %s"));
        for flags in commands.chain(["--optimize-loops"]) {
            let words = shlex::split(flags).unwrap();
            let flags: Vec<_> = words.iter().map(String::as_str).collect();
            let expected = run(&CONTEXT, &flags, &text);
            assert_eq!(expected.status, 0, "{}", expected.errors);
            assert_eq!(run(&toy, &flags, &text), expected, "{}", path.display());
            compared += 1;
        }
    }
    assert!(compared >= 4);
}

#[test]
fn described_toy_loops_are_short_and_can_be_checked() {
    let toy = described(TOY);
    for op in TOY.split("\n\n") {
        assert!(op.lines().count() < 15, "{op}");
    }
    let in_rust = include_str!("snapshots/api__authoring__the_built_in_loops_pass_the_check.snap");
    let looping = "toy.repeat %a : i8 {}";
    let text = format!("func.func @f(%a: i8) {{ {looping} return }}");
    let report = run(&toy, &["--check-loop"], text).output;
    let (transforms, _) = report.split_once("not tried").unwrap();
    assert_has(in_rust, &format!("{looping}\n{transforms}"));
    assert_eq!(
        run(&toy, &["--check-loop"], "func.func @f() { return }").status,
        1
    );
}

#[test]
fn every_kind_of_clause_runs_and_is_optimized() {
    let zoo = described(ZOO);
    let results = run(&zoo, &["--run=main", "--arg=6"], ZOO_PROGRAM);
    assert_eq!(results.output.trim(), "54", "{}", results.errors);
    insta::assert_snapshot!(output(&zoo, "optimize-loops", ZOO_PROGRAM));
}

#[test]
fn what_a_description_leaves_out_passes_through() {
    let partial = described(
        "type my.ref { element: Type, reference(element) }\nop my.id { b: Flag, r: OpResult, traits(Pure) }",
    );
    let text = r#"
      %0 = "my.id"() <{a = #my.mode<fast>, b, c = 1 : i8}> {d} : () -> !my.ref<i8, volatile>
      %1 = "my.other"(%0) <{z = !my.ref<f32>}> : (!my.ref<i8, volatile>) -> !my.box<[1]>"#;
    assert_eq!(print(&partial, &[], text), print(&CONTEXT, &[], text));
    assert_has(
        &run(&partial, &[], r#""my.other"() : () -> ()"#).errors,
        "not described",
    );
}

#[test]
fn an_op_is_unknown_unless_its_description_says_what_it_does() {
    let ops = described("op my.silent { r: OpResult }\nop my.pure { traits(Pure) }");
    let text = r#"func.func @f() {
      %0 = "my.silent"() : () -> i8
      %1 = "my.pure"() ({ "my.effect"() : () -> () }) : () -> i8
      %2 = "my.pure"() : () -> i16
      return
    }"#;
    let printed = print(&ops, &["--canonicalize"], text);
    assert!(
        printed.contains("my.silent") && printed.contains("my.effect") && !printed.contains("i16"),
        "{printed}"
    );
}

#[test]
fn a_fortran_dummy_argument_overlaps_nothing_unless_it_is_a_target() {
    let fir = described(FIR);
    let is_hoisted = |text: &str| {
        let printed = print(&fir, &["--loop-invariant-code-motion"], text);
        printed.find("%scale = ").unwrap() < printed.find("fir.do_loop").unwrap()
    };
    assert!(is_hoisted(FIR_PROGRAM));
    assert!(!is_hoisted(&FIR_PROGRAM.replace("intent_inout", "target")));
    assert!(!is_hoisted(
        &FIR_PROGRAM.replace("!fir.ref<i32>", "!fir.ref<i32, volatile>")
    ));
}

#[test]
fn a_fortran_loop_is_split_and_guarded_with_its_own_ops() {
    let fir = described(FIR);
    assert_eq!(
        print(&fir, &["--loop-split=points=4,8"], FIR_PROGRAM)
            .matches("fir.do_loop")
            .count(),
        3
    );
    let hoisted = print(&fir, &["--loop-invariant-code-motion"], FIR_PROGRAM);
    assert!(
        hoisted.contains("fir.if") && !hoisted.contains("scf."),
        "{hoisted}"
    );
    // The total is now carried from one iteration to the next.
    assert!(
        FIR_PROGRAM.contains("unordered") && !hoisted.contains("unordered"),
        "{hoisted}"
    );
}

#[test]
fn a_loop_whose_body_ends_with_unexplained_values_is_not_unrolled() {
    let text = r#"func.func @f(%n: index {llvm.noundef}) -> index {
      %c1 = arith.constant 1 : index
      %last = "fir.do_loop"(%c1, %n, %c1) <{finalValue, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0>}> ({
      ^bb0(%i: index):
        %next = arith.addi %i, %c1 : index
        "fir.result"(%next) : (index) -> ()
      }) : (index, index, index) -> index
      return %last : index
    }"#;
    let remarks = run(
        &described(FIR),
        &["--loop-unroll=factor=2", "--remarks"],
        text,
    )
    .errors;
    assert_has(&remarks, "ends with values that its shape does not explain");
    let flags = [
        "--allow-unregistered-dialect",
        "--loop-invariant-code-motion",
        "--remarks",
    ];
    assert_has(
        &run(&CONTEXT, &flags, text).errors,
        "a description of 'fir.do_loop' would help",
    );
}

#[test]
fn the_line_that_a_remark_shows_can_be_loaded() {
    let ops = [
        r#"%x = "my.op"() : () -> i8"#,
        r#""my.op"(%m) : (memref<i8>) -> ()"#,
        r#""my.op"() : () -> ()"#,
        r#""my.op"() ({ "my.end"() : () -> () }) : () -> ()"#,
    ];
    for op in ops {
        let text = format!(
            "func.func @f(%n: i8, %m: memref<i8>) {{ toy.repeat %n : i8 {{ {op} }} return }}"
        );
        let flags = [
            "--allow-unregistered-dialect",
            "--loop-invariant-code-motion",
            "--remarks",
        ];
        let remarks = run(&CONTEXT, &flags, &text).errors;
        let start = remarks.find("op my.op {").expect(&remarks);
        let line = remarks[start..].split_inclusive('}').next().unwrap();
        let after = run(&load_dialect(&CONTEXT, line), &flags, &text);
        assert_eq!(after.status, 0, "{}", after.errors);
    }
}
