// RUN: hir-opt %s --loop-invariant-code-motion --remarks

// `before` is sure to run, so its division needs no guard. That of `after` does.
func.func @both_regions(%x: i32, %y: i32) -> i32 {
  %last = scf.while (%i = %x) : (i32) -> i32 {
    %limit = arith.divui %y, %x : i32
    %goes_on = arith.cmpi ult, %i, %limit : i32
    scf.condition(%goes_on) %i : i32
  } do {
  ^bb0(%i: i32):
    %pure = arith.ori %x, %y : i32
    %stride = arith.remui %pure, %y : i32
    %next = arith.addi %i, %stride : i32
    scf.yield %next : i32
  }
  return %last : i32
}
