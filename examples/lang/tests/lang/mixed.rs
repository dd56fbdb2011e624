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
