// RUN: hir-opt %s --loop-unroll-and-jam="factor=2" --remarks

// Each row has a sum of its own, and both share the load from `%v`. The odd row comes last.
func.func @carried(%a: memref<5x4xf32>, %v: memref<4xf32>, %out: memref<5xf32> {llvm.noalias}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %zero = arith.constant 0.0 : f32
  scf.for %i = %c0 to %c5 step %c1 {
    %sum = scf.for %j = %c0 to %c4 step %c1 iter_args(%partial = %zero) -> (f32) {
      %x = memref.load %a[%i, %j] : memref<5x4xf32>
      %y = memref.load %v[%j] : memref<4xf32>
      %product = arith.mulf %x, %y : f32
      %next = arith.addf %partial, %product : f32
      scf.yield %next : f32
    }
    memref.store %sum, %out[%i] : memref<5xf32>
  }
  return
}

// The cells are held in carried values. No store is added if the inner loop is empty.
func.func @in_cells(%a: memref<4x?xf32>, %out: memref<4xf32> {llvm.noalias}, %n: index) {
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to %n {
      %x = affine.load %a[%i, %j] : memref<4x?xf32>
      %old = affine.load %out[%i] : memref<4xf32>
      %new = arith.addf %old, %x : f32
      affine.store %new, %out[%i] : memref<4xf32>
    }
  }
  return
}

// All rows share one cell for their sums. Each gets a value of its own, and the cell gets the last.
func.func @temporary(%a: memref<4x5xf32>, %cell: memref<f32> {llvm.noalias}, %zero: f32) {
  affine.for %i = 0 to 4 {
    affine.store %zero, %cell[] : memref<f32>
    affine.for %j = 0 to 4 {
      %x = affine.load %a[%i, %j] : memref<4x5xf32>
      %old = affine.load %cell[] : memref<f32>
      %new = arith.addf %old, %x : f32
      affine.store %new, %cell[] : memref<f32>
    }
    %sum = affine.load %cell[] : memref<f32>
    affine.store %sum, %a[%i, 4] : memref<4x5xf32>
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
