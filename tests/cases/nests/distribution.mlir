// RUN: hir-opt %s --loop-distribution --remarks

// The first statement reads what the second wrote an iteration ago, so its loop comes last.
func.func @backwards(%a: memref<9xf32> {llvm.noalias}, %b: memref<9xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  scf.for %i = %c0 to %c8 step %c1 {
    %old = memref.load %a[%i] : memref<9xf32>
    memref.store %old, %b[%i] : memref<9xf32>
    %next = arith.addi %i, %c1 : index
    memref.store %x, %a[%next] : memref<9xf32>
  }
  return
}

// The two statements depend on each other.
func.func @cycle(%a: memref<9xf32> {llvm.noalias}, %b: memref<9xf32>) {
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<9xf32>
    affine.store %x, %b[%i] : memref<9xf32>
    %y = affine.load %b[%i] : memref<9xf32>
    affine.store %y, %a[%i + 1] : memref<9xf32>
  }
  return
}

// The memrefs may overlap, so the source stays as the other branch.
func.func @imperfect(%a: memref<4x4xf32>, %b: memref<4xf32>, %x: f32) {
  affine.for %i = 0 to 4 {
    affine.store %x, %b[%i] : memref<4xf32>
    affine.for %j = 0 to 4 {
      affine.store %x, %a[%i, %j] : memref<4x4xf32>
    }
  }
  return
}

func.func @parallel(%a: memref<2x8xf32>, %x: f32, %y: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  scf.parallel (%i) = (%c0) to (%c8) step (%c1) {
    memref.store %x, %a[%c0, %i] : memref<2x8xf32>
    memref.store %y, %a[%c1, %i] : memref<2x8xf32>
  }
  return
}
