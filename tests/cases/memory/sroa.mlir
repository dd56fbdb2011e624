// RUN: hir-opt %s --sroa
// RUN: hir-opt %s --optimize-loops

func.func @pair(%c: i1, %x: i32, %y: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pair = memref.alloca() : memref<2x2xi32>
  memref.store %x, %pair[%c0, %c1] : memref<2x2xi32>
  affine.store %y, %pair[%c1, %c1 - 1] : memref<2x2xi32>
  scf.if %c {
    memref.store %y, %pair[%c0, %c1] : memref<2x2xi32>
  }
  %first = affine.load %pair[0, 1] : memref<2x2xi32>
  %second = memref.load %pair[%c1, %c0] : memref<2x2xi32>
  %difference = arith.subi %first, %second : i32
  return %difference : i32
}

func.func @unknown_index(%i: index, %x: i32) -> i32 {
  %pair = memref.alloca() : memref<2xi32>
  memref.store %x, %pair[%i] : memref<2xi32>
  %value = affine.load %pair[1] : memref<2xi32>
  return %value : i32
}

func.func @elements_overlap(%x: i32) -> i32 {
  %pair = memref.alloca() : memref<2x2xi32, strided<[1, 1]>>
  affine.store %x, %pair[0, 1] : memref<2x2xi32, strided<[1, 1]>>
  %value = affine.load %pair[1, 0] : memref<2x2xi32, strided<[1, 1]>>
  return %value : i32
}
