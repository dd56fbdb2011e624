// RUN: hir-opt %s --loop-skew --remarks
// RUN: hir-opt %s --loop-skew --loop-interchange --remarks

// Each cell needs its neighbour above and to the right, which rules out a plain interchange.
func.func @wavefront(%a: memref<8x8xf32>) {
  affine.for %i = 1 to 8 {
    affine.for %j = 0 to 7 {
      %x = affine.load %a[%i - 1, %j + 1] : memref<8x8xf32>
      affine.store %x, %a[%i, %j] : memref<8x8xf32>
    }
  }
  return
}

func.func @structured(%a: memref<8x8xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  scf.for %i = %c0 to %c4 step %c1 {
    scf.for %j = %c0 to %c4 step %c1 {
      %diagonal = arith.addi %i, %j : index
      memref.store %x, %a[%c0, %diagonal] : memref<8x8xf32>
    }
  }
  return
}

func.func @parallel(%a: memref<8x8xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  scf.parallel (%i, %j) = (%c0, %c0) to (%c4, %c4) step (%c1, %c1) {
    memref.store %x, %a[%j, %i] : memref<8x8xf32>
  }
  return
}
