func.func @productNUMBER(%n: index, %a: memref<?x?xf64>, %b: memref<?x?xf64>, %c: memref<?x?xf64>) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      affine.for %k = 0 to %n {
        %left = affine.load %a[%i, %k] : memref<?x?xf64>
        %right = affine.load %b[%k, %j] : memref<?x?xf64>
        %old = affine.load %c[%i, %j] : memref<?x?xf64>
        %term = arith.mulf %left, %right : f64
        %new = arith.addf %old, %term : f64
        affine.store %new, %c[%i, %j] : memref<?x?xf64>
      }
    }
  }
  return
}
