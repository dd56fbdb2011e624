// RUN: hir-opt %s --loop-interchange --remarks

// The sum moves from a carried value into its cell, and its start gets a loop of its own.
func.func @column_sums(%a: memref<6x6xf32> {llvm.noalias}, %sums: memref<6xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %zero = arith.constant 0.0 : f32
  scf.for %j = %c0 to %c6 step %c1 {
    %sum = scf.for %i = %c0 to %c6 step %c1 iter_args(%partial = %zero) -> (f32) {
      %x = memref.load %a[%i, %j] : memref<6x6xf32>
      %next = arith.addf %partial, %x : f32
      scf.yield %next : f32
    }
    memref.store %sum, %sums[%j] : memref<6xf32>
  }
  return
}

// The new bounds come from both loops. The test keeps them from wrapping.
func.func @triangle(%a: memref<?x?xf32>, %n: index, %x: f32) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to affine_map<(i) -> (i + 1)>(%i) step 2 {
      affine.store %x, %a[%j, %i] : memref<?x?xf32>
    }
  }
  return
}

// `%m` may be poison if `%n` is 0, so the test looks at it only after `%n`.
func.func @parallel(%a: memref<?x?xf32>, %n: index, %m: index, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i, %j) = (%c0, %c0) to (%n, %m) step (%c1, %c1) {
    memref.store %x, %a[%j, %i] : memref<?x?xf32>
  }
  return
}

// The nest under the condition is a nest of its own.
func.func @under_a_condition(%a: memref<4x6xi32>, %c: i1, %x: i32) {
  affine.for %t = 0 to 2 {
    scf.if %c {
      affine.for %j = 0 to 6 {
        affine.for %i = 0 to 4 {
          affine.store %x, %a[%i, %j] : memref<4x6xi32>
        }
      }
    }
  }
  return
}
