//! Passes on memory and calls, around terminators and other ops that do more than they say.

use crate::{CONTEXT, assert_has};

const DESCRIPTION: &str = "
    op my.give { traits(Pure, Terminator) }
    op my.flush { buffer: Operand, traits(Terminator), writes(buffer) }
    op my.release { buffer: Operand, traits(Terminator), frees(buffer) }
    op my.table { body: Region, traits(SymbolTable, NoTerminator, SingleBlock, RecursiveEffects) }";

fn transform(pass: &str, text: &str) -> String {
    let context = hir_testing::load_dialect(&CONTEXT, DESCRIPTION);
    let run = hir_testing::run(&context, &[pass, "--keep-names"], text);
    assert_eq!(run.status, 0, "{}", run.errors);
    run.output
}

/// Returns a module in which `terminator` ends one way through a private function.
fn callee_ending_with(terminator: &str) -> String {
    format!(
        "func.func private @callee(%c: i1, %x: i32) -> i32 {{
           %one = arith.constant 1 : i32
           cf.cond_br %c, ^plain, ^other
         ^plain: return %one : i32
         ^other: {terminator}
         }}
         func.func @caller(%c: i1, %x: i32) -> i32 {{
           %result = call @callee(%c, %x) : (i1, i32) -> i32
           return %result : i32
         }}"
    )
}

#[test]
fn a_terminator_that_may_return_keeps_its_function_apart() {
    let giving = callee_ending_with(r#""my.give"(%x) : (i32) -> ()"#);
    assert_has(&transform("--sccp", &giving), "return %result");
    assert_has(&transform("--inline", &giving), "call @callee");
    let unused = giving.replace("return %result", "return %x");
    let kept = transform("--remove-dead-values", &unused);
    assert_has(&kept, "@callee(%c: i1, %x: i32) -> i32");

    let stopping = callee_ending_with("ub.unreachable");
    assert_has(&transform("--sccp", &stopping), "return %c1_i32");
    assert!(!transform("--inline", &stopping).contains("@callee"));
}

#[test]
fn a_terminator_is_not_erased_with_its_buffer() {
    for terminator in ["my.flush", "my.release"] {
        let text = format!(
            r#"func.func @f() {{
                 %buffer = memref.alloc() : memref<i32>
                 "{terminator}"(%buffer) : (memref<i32>) -> ()
               }}"#
        );
        for pass in ["--dead-store-elimination", "--mem2reg=heap"] {
            assert_has(&transform(pass, &text), terminator);
        }
    }
}

#[test]
fn a_table_inside_a_function_hides_the_symbols_outside() {
    let text = r#"
        memref.global constant @g : memref<i32> = dense<1>
        func.func private @step(%out: memref<i32>) { return }
        func.func @f(%out: memref<i32>) {
          "my.table"() ({
            func.func private @step(memref<i32>)
            func.call @step(%out) : (memref<i32>) -> ()
            memref.global constant @g : memref<i32> = dense<2>
            %g = memref.get_global @g : memref<i32>
            %two = memref.load %g[] : memref<i32>
            memref.store %two, %out[] : memref<i32>
          }) : () -> ()
          return
        }"#;
    assert_has(&transform("--canonicalize", text), "memref.store %two");
    assert_has(&transform("--inline", text), "call @step");
}
