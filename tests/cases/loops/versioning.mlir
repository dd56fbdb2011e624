// RUN: hir-opt %s --loop-versioning --remarks

func.func @sum(%n: index, %values: memref<?xi32>, %total: memref<i32>) {
  affine.for %i = 0 to %n {
    %value = affine.load %values[%i] : memref<?xi32>
    %old = affine.load %total[] : memref<i32>
    %new = arith.addi %old, %value : i32
    affine.store %new, %total[] : memref<i32>
  }
  return
}

func.func @too_short(%values: memref<?xi32>, %total: memref<i32>) {
  affine.for %i = 0 to 3 {
    %value = affine.load %values[%i] : memref<?xi32>
    affine.store %value, %total[] : memref<i32>
  }
  return
}
