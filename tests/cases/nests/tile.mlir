// RUN: hir-opt %s --loop-tile="sizes=4,2" --remarks

// A loop that runs at most once finds where each partial tile starts.
func.func @dynamic(%a: memref<?x?xf32>, %n: index, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %n step %c1 {
      memref.store %x, %a[%j, %i] : memref<?x?xf32>
    }
  }
  return
}

// Only the columns that all rows of a tile have are tiled.
func.func @triangle(%a: memref<8x8xf32>) {
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to affine_map<(i) -> (i)>(%i) {
      %x = affine.load %a[%j, %i] : memref<8x8xf32>
      affine.store %x, %a[%i, %j] : memref<8x8xf32>
    }
  }
  return
}

func.func @parallel(%a: memref<8x8xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  scf.parallel (%i, %j) = (%c0, %c0) to (%c8, %c8) step (%c1, %c1) {
    memref.store %x, %a[%j, %i] : memref<8x8xf32>
  }
  return
}
