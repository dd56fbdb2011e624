module {
  func.func @scaleNUMBER(%m: memref<?x1NUMBERxf32>, %n: index, %x: f32) {
    affine.for %i = 0 to affine_map<(d0) -> (d0 + NUMBER)>(%n) {
      %old = affine.load %m[%i, 0] : memref<?x1NUMBERxf32> loc("a.c":1NUMBER:5)
      %new = arith.mulf %old, %x fastmath<nnan> : f32 loc("a.c":1NUMBER:9)
      affine.store %new, %m[%i + 1, 0] : memref<?x1NUMBERxf32> loc("a.c":1NUMBER:3)
    }
    return
  }
}
