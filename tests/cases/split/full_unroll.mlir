// RUN: hir-opt %s --loop-unroll=full --canonicalize

// The inner count is known once the outer loop is gone.
func.func @triangle(%a: memref<3x3xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  affine.for %i = 0 to 3 {
    affine.for %j = 0 to affine_map<(d0) -> (d0 + 1)>(%i) {
      affine.store %j, %a[%i, %j] : memref<3x3xindex>
    }
  }
  return
}

// The count is known although the start is not.
func.func @window(%a: memref<8xindex>, %m: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %end = arith.addi %m, %c4 overflow<nsw> : index
  scf.for %i = %m to %end step %c1 {
    memref.store %i, %a[%i] : memref<8xindex>
  }
  return
}

// The result of a while loop is the bound of a parallel one.
func.func @chained(%a: memref<2x2xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %n = scf.while (%i = %c4) : (index) -> index {
    %next = arith.subi %i, %c1 : index
    %more = arith.cmpi sgt, %next, %c1 : index
    scf.condition(%more) %next : index
  } do {
  ^bb0(%i: index):
    scf.yield %i : index
  }
  scf.forall (%i, %j) in (2, %n) {
    memref.store %i, %a[%i, %j] : memref<2x2xindex>
  }
  return
}

// As an unsigned number, -1 depends on the width of `index`, so that cast stays.
func.func @negative_counter() -> i64 {
  %start = arith.constant -1 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %sum = scf.for %i = %start to %c1 step %c1 iter_args(%partial = %zero) -> i64 {
    %wide = arith.index_castui %i : index to i64
    %next = arith.addi %partial, %wide : i64
    scf.yield %next : i64
  }
  return %sum : i64
}
