// RUN: hir-opt %s --loop-closed-forms --canonicalize --cse

// The inner total is an invariant of the outer loop.
func.func @nest(%n: i8, %m: i8, %x: i8) -> i8 {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c4 = arith.constant 4 : i8
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%p = %c0) -> (i8) : i8 {
    %q = scf.for %j = %c0 to %m step %c4 iter_args(%o = %p) -> (i8) : i8 {
      %next = arith.addi %o, %x : i8
      scf.yield %next : i8
    }
    scf.yield %q : i8
  }
  return %r : i8
}

// The sum is wider than the counter.
func.func @counters(%m: i8, %n: i8) -> i32 {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c4 = arith.constant 4 : i8
  %zero = arith.constant 0 : i32
  %r = scf.for %i = %m to %n step %c1 iter_args(%s = %zero) -> (i32) : i8 {
    %wide = arith.extsi %i : i8 to i32
    %next = arith.addi %s, %wide : i32
    scf.yield %next : i32
  }
  return %r : i32
}

// The loop needs the running value, so it keeps counting.
func.func @used(%n: i8, %a: memref<i8>) -> i8 {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c4 = arith.constant 4 : i8
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %c0) -> (i8) : i8 {
    memref.store %s, %a[] : memref<i8>
    %next = arith.addi %s, %c4 : i8
    scf.yield %next : i8
  }
  return %r : i8
}
