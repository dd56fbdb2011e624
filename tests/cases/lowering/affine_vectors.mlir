// RUN: hir-opt %s --lower-affine

func.func @shift(%m: memref<2x16xf32>) {
  affine.for %i = 0 to 3 {
    %row = affine.vector_load %m[0, %i * 4 + 1] : memref<2x16xf32>, vector<4xf32>
    affine.vector_store %row, %m[1, %i * 4] : memref<2x16xf32>, vector<4xf32>
  }
  return
}

// An alignment of 3 is not valid, and is dropped.
func.func @hints(%m: memref<8xf32>) {
  %row = affine.vector_load %m[0] {alignment = 4 : i64} : memref<8xf32>, vector<4xf32>
  affine.vector_store %row, %m[4] {alignment = 3 : i64, nontemporal = true} : memref<8xf32>, vector<4xf32>
  return
}
