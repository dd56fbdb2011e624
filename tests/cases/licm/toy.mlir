// RUN: hir-opt %s --loop-invariant-code-motion --remarks

// Each loop gets hoisting, a guard where it may be empty, promotion and sinking, from its shape alone.
func.func @countdown(%from: i32, %to: i32, %x: i32, %cell: memref<i32>) -> i32 {
  %last = toy.countdown %i = %from downto %to iter_args(%unread = %x) -> (i32) : i32 {
    %square = arith.muli %x, %x : i32
    %quotient = arith.divsi %square, %to : i32
    %old = memref.load %cell[] : memref<i32>
    %new = arith.addi %old, %quotient : i32
    memref.store %new, %cell[] : memref<i32>
    %result = arith.muli %i, %i : i32
    toy.next %result : i32
  }
  return %last : i32
}

func.func @repeat(%count: i32, %x: i32, %y: i32, %cell: memref<i32>) -> i32 {
  %last = toy.repeat %count iter_args(%unread = %x) -> (i32) : i32 {
    %square = arith.muli %x, %x : i32
    %quotient = arith.divsi %square, %y : i32
    %old = memref.load %cell[] : memref<i32>
    %new = arith.addi %old, %quotient : i32
    memref.store %new, %cell[] : memref<i32>
    %result = arith.muli %old, %old : i32
    toy.next %result : i32
  }
  return %last : i32
}

func.func @until(%x: i32, %y: i32, %cell: memref<i32>) -> i32 {
  %c1 = arith.constant 1 : i32
  %last:2 = toy.until iter_args(%i = %x, %unread = %x) -> (i32, i32) {
    %square = arith.muli %x, %x : i32
    %quotient = arith.divsi %square, %y : i32
    %old = memref.load %cell[] : memref<i32>
    %new = arith.addi %old, %quotient : i32
    memref.store %new, %cell[] : memref<i32>
    %result = arith.muli %old, %old : i32
    %next = arith.addi %i, %c1 : i32
    %is_done = arith.cmpi sge, %next, %y : i32
    toy.done(%is_done) %next, %result : i32, i32
  }
  return %last#1 : i32
}
