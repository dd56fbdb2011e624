// RUN: hir-opt %s --loop-load-reuse --remarks

func.func @stencil(%n: index, %a: memref<?xi32>) {
  affine.for %i = 1 to %n {
    %left = affine.load %a[%i - 1] : memref<?xi32>
    %middle = affine.load %a[%i] : memref<?xi32>
    %right = affine.load %a[%i + 1] : memref<?xi32>
    %sides = arith.addi %left, %right : i32
    %new = arith.subi %sides, %middle : i32
    affine.store %new, %a[%i] : memref<?xi32>
  }
  return
}

// The store may change a[i] before the next iteration reads it as a[i - 1].
func.func @overlap(%n: index, %a: memref<?xi32>, %b: memref<?xi32>) {
  affine.for %i = 1 to %n {
    %left = affine.load %a[%i - 1] : memref<?xi32>
    %middle = affine.load %a[%i] : memref<?xi32>
    %new = arith.addi %left, %middle : i32
    affine.store %new, %b[%i] : memref<?xi32>
  }
  return
}
