//! Early exits among the ops of the built-in dialects.

use crate::support::transformed;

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
