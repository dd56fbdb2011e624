// RUN: hir-opt %s --print-dependences

func.func @distances(%a: memref<?x?xf32>, %n: index) {
  affine.for %i = 1 to %n {
    affine.for %j = 0 to %n {
      %x = affine.load %a[%i - 1, %j + 2] : memref<?x?xf32>
      affine.store %x, %a[%i, %j] : memref<?x?xf32>
    }
  }
  return
}

// The triangle that is read and the one that is written do not meet.
func.func @triangles(%a: memref<?x?xf32>, %n: index) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to affine_map<(i) -> (i)>(%i) {
      %x = affine.load %a[%j, %i] : memref<?x?xf32>
      affine.store %x, %a[%i, %j] : memref<?x?xf32>
    }
  }
  return
}

// The even cells are written, and the odd ones are read.
func.func @steps(%v: memref<?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  scf.for %i = %c0 to %n step %c2 {
    %next = arith.addi %i, %c1 : index
    %x = memref.load %v[%next] : memref<?xf32>
    memref.store %x, %v[%i] : memref<?xf32>
  }
  return
}

// A subscript that is not linear may be anything.
func.func @scatter(%v: memref<?xf32>, %places: memref<?xindex>, %n: index, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %place = memref.load %places[%i] : memref<?xindex>
    memref.store %x, %v[%place] : memref<?xf32>
  }
  return
}

// Subscripts are followed through a view.
func.func @view(%a: memref<8x8xf32>) {
  affine.for %i = 0 to 7 {
    %row = memref.subview %a[%i, 0] [1, 8] [1, 1] : memref<8x8xf32> to memref<8xf32, strided<[1], offset: ?>>
    %x = affine.load %row[3] : memref<8xf32, strided<[1], offset: ?>>
    affine.store %x, %a[%i + 1, 3] : memref<8x8xf32>
  }
  return
}

func.func private @unknown()

// The outer loop cannot be analysed, but the inner one can.
func.func @parallel(%v: memref<?xf32>, %n: index, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %round = %c0 to %n step %c1 {
    func.call @unknown() : () -> ()
    scf.parallel (%i) = (%c0) to (%n) step (%c1) {
      memref.store %x, %v[%i] : memref<?xf32>
    }
  }
  return
}
