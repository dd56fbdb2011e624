// RUN: hir-opt %s --loop-split --canonicalize --remarks

func.func @descending_while(%from: i32, %edge: i32 {llvm.noundef}) -> i32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %last:2 = scf.while (%i = %from, %sum = %c0) : (i32, i32) -> (i32, i32) {
    %goes_on = arith.cmpi sgt, %i, %c0 : i32
    scf.condition(%goes_on) %i, %sum : i32, i32
  } do {
  ^bb0(%i: i32, %sum: i32):
    %is_high = arith.cmpi sgt, %i, %edge : i32
    %term = arith.select %is_high, %i, %c1 : i32
    %total = arith.addi %sum, %term : i32
    %next = arith.subi %i, %c1 : i32
    scf.yield %next, %total : i32, i32
  }
  return %last#1 : i32
}

func.func @triangle(%m: memref<8x8xindex>) {
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to 8 {
      affine.if affine_set<(i, j) : (i - j >= 0)>(%i, %j) {
        affine.store %j, %m[%i, %j] : memref<8x8xindex>
      }
    }
  }
  return
}

func.func @first_time(%n: index, %x: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %true = arith.constant true
  %false = arith.constant false
  %last:2 = scf.for %i = %c0 to %n step %c1 iter_args(%is_first = %true, %sum = %c0) -> (i1, index) {
    %term = arith.select %is_first, %x, %i : index
    %total = arith.addi %sum, %term : index
    scf.yield %false, %total : i1, index
  }
  return %last#1 : index
}
