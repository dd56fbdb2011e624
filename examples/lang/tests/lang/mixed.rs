//! Early exits among the ops of the built-in dialects.

use crate::support::{assert_declines, transformed};

#[test]
fn an_exit_without_operands_is_not_taken_for_an_implicit_terminator() {
    let text = "func.func @f(%c: i1, %v: i32, %m: memref<i32>) {
        scf.if %c { lang.return }
        memref.store %v, %m[] : memref<i32>
        return
    }";
    assert!(transformed(text, "cse").contains("lang.return"));
}

#[test]
fn a_return_is_lowered_to_ops_of_its_own_dialect() {
    let text = "func.func @f(%c: !bool, %d: !bool, %v: !int) -> !int {
        lang.if %c { lang.return %v : !int } else { lang.yield }
        %square = lang.mul %v, %v : !int
        lang.if %d { lang.return %square : !int } else { lang.yield }
        %cube = lang.mul %square, %v : !int
        return %cube : !int
    }";
    let lowered = transformed(text, "lower-early-exits");
    for foreign in ["lang.return", "scf.", "arith.", "i1"] {
        assert!(!lowered.contains(foreign), "{lowered}");
    }
}

/// Returns a loop of branches, with `inside` in its body and `after` behind it.
fn loop_of_branches(inside: &str, after: &str) -> String {
    format!(
        "func.func @f(%c: i1) -> i32 {{
            %one = arith.constant 1 : i32
            %five = arith.constant 5 : i32
            cf.br ^body(%one : i32)
        ^body(%i: i32):
            {inside}
            %next = arith.addi %i, %one : i32
            %more = arith.cmpi slt, %next, %five : i32
            cf.cond_br %more, ^body(%next : i32), ^end
        ^end:
            {after}
            return %next : i32
        }}"
    )
}

#[test]
fn branches_are_lifted_unless_a_loop_among_them_holds_an_exit() {
    let exit = "scf.if %c { lang.return %one : i32 }";
    assert_declines(
        &loop_of_branches(exit, ""),
        "lift-cf-to-scf",
        "holds an early exit",
    );
    let lifted = transformed(&loop_of_branches("", exit), "lift-cf-to-scf");
    assert!(lifted.contains("scf.while"), "{lifted}");
}

#[test]
fn only_a_value_that_outlives_the_next_exit_needs_a_placeholder() {
    let function = |second_exit: &str| {
        format!(
            "func.func @f(%c: i1, %d: i1, %v: i32) -> i32 {{
                scf.if %c {{ lang.return %v : i32 }}
                %m = memref.alloca() : memref<i32>
                memref.store %v, %m[] : memref<i32>
                {second_exit}
                %loaded = memref.load %m[] : memref<i32>
                %sum = arith.addi %loaded, %v : i32
                return %sum : i32
            }}"
        )
    };
    assert!(!transformed(&function(""), "lower-early-exits").contains("lang.return"));
    assert_declines(
        &function("scf.if %d { lang.return %v : i32 }"),
        "lower-early-exits",
        "no dialect provides `PlaceholderOps` for memref<i32>",
    );
}

#[test]
fn an_exit_is_lowered_only_if_the_affine_symbols_after_it_stay_valid() {
    let function = |bound: &str| {
        format!(
            "func.func @f(%c: i1, %m: memref<?xindex>) {{
                scf.if %c {{ lang.return }}
                %zero = arith.constant 0 : index
                %n = {bound} : memref<?xindex>
                affine.for %i = 0 to %n {{ affine.store %i, %m[%i] : memref<?xindex> }}
                return
            }}"
        )
    };
    let lowered = transformed(&function("memref.dim %m, %zero"), "lower-early-exits");
    assert!(!lowered.contains("lang.return"), "{lowered}");
    assert_declines(
        &function("memref.load %m[%zero]"),
        "lower-early-exits",
        "an affine symbol",
    );
}
