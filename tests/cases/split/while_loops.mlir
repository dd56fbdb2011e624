// RUN: hir-opt %s --loop-split --canonicalize --cse

// The step is known only at run time.
func.func @strided(%n: i8, %m: i8 {llvm.noundef}, %step: i8 {llvm.noundef}) -> i8 {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c4 = arith.constant 4 : i8
  %r:2 = scf.while (%i = %c0, %s = %c1) : (i8, i8) -> (i8, i8) {
    %more = arith.cmpi slt, %i, %n : i8
    scf.condition(%more) %i, %s : i8, i8
  } do {
  ^bb0(%i: i8, %s: i8):
    %x = arith.minsi %i, %m : i8
    %y = arith.xori %s, %x : i8
    %next = arith.addi %i, %step : i8
    scf.yield %next, %y : i8, i8
  } attributes {llvm.hint}
  return %r#1 : i8
}

// A flag differs in the first iteration of a loop without a counter.
func.func @first(%n: i8) -> i8 {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c4 = arith.constant 4 : i8
  %true = arith.constant true
  %false = arith.constant false
  %r:3 = scf.while (%x = %n, %s = %c0, %first = %true) : (i8, i8, i1) -> (i8, i8, i1) {
    %more = arith.cmpi ne, %x, %c0 : i8
    scf.condition(%more) %x, %s, %first : i8, i8, i1
  } do {
  ^bb0(%x: i8, %s: i8, %first: i1):
    %y = arith.select %first, %c4, %x : i8
    %t = arith.xori %s, %y : i8
    %half = arith.shrui %x, %c1 : i8
    scf.yield %half, %t, %false : i8, i8, i1
  }
  return %r#1 : i8
}
