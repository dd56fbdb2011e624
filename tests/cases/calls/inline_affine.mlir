// RUN: hir-opt %s --inline

func.func private @at(%a: memref<16xi32>, %i: index) -> i32 {
  %j = affine.apply affine_map<(d0) -> (d0 * 2 + 1)>(%i)
  %value = affine.load %a[%j] : memref<16xi32>
  return %value : i32
}

func.func private @fill(%a: memref<16xi32>, %n: index, %x: i32) {
  affine.for %i = 0 to %n {
    affine.store %x, %a[%i] : memref<16xi32>
  }
  return
}

// A dimension stays a dimension, and a symbol a symbol.
func.func @stays_affine(%a: memref<16xi32>, %n: index) {
  affine.for %i = 0 to 4 {
    %x = func.call @at(%a, %i) : (memref<16xi32>, index) -> i32
    func.call @fill(%a, %n, %x) : (memref<16xi32>, index, i32) -> ()
  }
  return
}

func.func @is_lowered(%a: memref<16xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %x = func.call @at(%a, %i) : (memref<16xi32>, index) -> i32
    func.call @fill(%a, %i, %x) : (memref<16xi32>, index, i32) -> ()
  }
  return
}
