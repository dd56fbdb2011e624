// RUN: hir-opt %s --loop-peel="front=3" --loop-split=points=1,2,3 --run=main

// Cutting this loop folds its test away, since nothing is less than the least value.
func.func @main() -> i8 {
  %least = arith.constant -128 : i8
  %c1 = arith.constant 1 : i8
  %last = scf.while (%i = %least) : (i8) -> i8 {
    %goes_on = arith.cmpi slt, %i, %least : i8
    scf.condition(%goes_on) %i : i8
  } do {
  ^bb0(%i: i8):
    %next = arith.addi %i, %c1 : i8
    scf.yield %next : i8
  }
  return %last : i8
}
