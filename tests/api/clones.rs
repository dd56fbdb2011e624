//! A clone of an arena has handles of its own.

use crate::{last_function, op, parse, value};

const TEXT: &str =
    "func.func @f(%x: i32) {\n  %sum = arith.addi %x, %x : i32\n  cf.br ^end\n^end:\n  return\n}";

#[test]
#[should_panic(expected = "belongs to another function or module")]
fn a_handle_does_not_read_a_clone() {
    let mut module = parse(TEXT);
    let sum = op(last_function(&mut module), "sum");
    sum.name(last_function(&mut module.clone()));
}

#[test]
fn a_handle_has_a_counterpart_in_a_clone() {
    let mut module = parse(TEXT);
    let mut clone = module.clone();
    let names = hir_core::text::PrintOptions::default();
    assert_eq!(clone.to_text(&names), module.to_text(&names));
    crate::assert_has(&clone.to_text(&names), "^end:");

    let original = last_function(&mut module);
    let copy = last_function(&mut clone);
    assert_eq!(copy.counterpart(value(original, "sum")), value(copy, "sum"));
    assert!(!value(copy, "sum").is_live(original));
    copy.counterpart(op(original, "sum")).erase(copy);
    assert_eq!(copy.op_count() + 1, original.op_count());
}
