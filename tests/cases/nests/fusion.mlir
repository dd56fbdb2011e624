// RUN: hir-opt %s --loop-fusion --remarks

// The test shows that the two bounds are equal. Both results outlive the fused loop.
func.func @two_sums(%a: memref<?xi32>, %n: index, %m: index, %x: i32) -> (i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%partial = %x) -> (i32) {
    %y = memref.load %a[%i] : memref<?xi32>
    %next = arith.addi %partial, %y : i32
    scf.yield %next : i32
  }
  %product = scf.for %i = %c0 to %m step %c1 iter_args(%partial = %x) -> (i32) {
    %y = memref.load %a[%i] : memref<?xi32>
    %next = arith.muli %partial, %y : i32
    scf.yield %next : i32
  }
  return %sum, %product : i32, i32
}

// The second loop is shifted to start with the first.
func.func @shifted(%a: memref<2x9xf32>, %x: f32) {
  affine.for %i = 0 to 8 {
    affine.store %x, %a[0, %i] : memref<2x9xf32>
  }
  affine.for %i = 1 to 9 {
    %y = affine.load %a[0, %i - 1] : memref<2x9xf32>
    affine.store %y, %a[1, %i] : memref<2x9xf32>
  }
  return
}

// The second loop reads a cell that the first would not yet have written.
func.func @ahead(%a: memref<2x9xf32>, %x: f32) {
  affine.for %i = 0 to 8 {
    affine.store %x, %a[0, %i] : memref<2x9xf32>
  }
  affine.for %i = 0 to 8 {
    %y = affine.load %a[0, %i + 1] : memref<2x9xf32>
    affine.store %y, %a[1, %i] : memref<2x9xf32>
  }
  return
}

func.func @parallel(%a: memref<4x4xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  scf.parallel (%i, %j) = (%c0, %c0) to (%c4, %c4) step (%c1, %c1) {
    memref.store %x, %a[%i, %j] : memref<4x4xf32>
  }
  scf.parallel (%i, %j) = (%c0, %c0) to (%c4, %c4) step (%c1, %c1) {
    %y = memref.load %a[%i, %j] : memref<4x4xf32>
    %square = arith.mulf %y, %y : f32
    memref.store %square, %a[%i, %j] : memref<4x4xf32>
  }
  return
}
