// RUN: hir-opt %s --loop-invariant-code-motion --remarks

// Each op goes straight to the outermost place that its operands allow.
func.func @levels(%n: index, %x: index, %out: memref<?x?xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %n step %c1 {
      %square = arith.muli %x, %x : index
      %row = arith.xori %square, %i : index
      %cell = arith.addi %row, %j : index
      memref.store %cell, %out[%i, %j] : memref<?x?xindex>
    }
  }
  return
}

// A division leaves both levels, behind both entry tests.
func.func @guards_compose(%a: index, %b: index, %c: index, %x: i64, %y: i64) -> i64 {
  %c1 = arith.constant 1 : index
  %outer = scf.for %i = %a to %b step %c1 iter_args(%s = %x) -> (i64) {
    %inner = scf.for %j = %a to %c step %c1 iter_args(%t = %s) -> (i64) {
      %quotient = arith.divsi %x, %y : i64
      %next = arith.addi %t, %quotient : i64
      scf.yield %next : i64
    }
    scf.yield %inner : i64
  }
  return %outer : i64
}

func.func @regrouped(%n: i32, %x: i32, %y: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %sum = scf.for %i = %c1 to %n step %c1 iter_args(%s = %x) -> (i32) : i32 {
    %first = arith.muli %i, %x : i32
    %second = arith.muli %first, %y : i32
    %next = arith.xori %s, %second : i32
    scf.yield %next : i32
  }
  return %sum : i32
}
