// RUN: hir-opt %s --lower-affine
// RUN: hir-opt %s --lower-affine --scf-for-to-while
// RUN: hir-opt %s --lower-affine --convert-scf-to-cf
// RUN: hir-opt %s --lower-affine --convert-scf-to-cf --lift-cf-to-scf --scf-while-to-for --canonicalize

func.func @odd_sum(%n: index, %m: memref<?xi32>, %x: i32) -> i32 {
  %total = affine.for %i = 0 to %n iter_args(%sum = %x) -> (i32) {
    %value = affine.load %m[%i * 2 + 1] : memref<?xi32>
    %next = arith.addi %sum, %value : i32
    affine.yield %next : i32
  }
  return %total : i32
}

func.func @grid(%m: memref<2x3xindex>) {
  scf.forall (%i, %j) in (2, 3) {
    memref.store %j, %m[%i, %j] : memref<2x3xindex>
  }
  return
}
