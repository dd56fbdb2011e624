// RUN: hir-opt %s --dead-store-elimination

func.func private @observe()

func.func @overwritten(%a: memref<8xi32>, %i: index, %x: i32, %y: i32) -> i32 {
  %tail = memref.subview %a[2] [4] [1] : memref<8xi32> to memref<4xi32, strided<[1], offset: 2>>
  affine.store %x, %tail[1] : memref<4xi32, strided<[1], offset: 2>>
  %other = affine.load %a[2] : memref<8xi32>
  affine.store %y, %a[3] : memref<8xi32>
  return %other : i32
}

func.func @may_be_seen(%a: memref<i32>, %b: memref<i32>, %c: i1, %x: i32, %y: i32) -> i32 {
  memref.store %x, %a[] : memref<i32>
  %alias = memref.load %b[] : memref<i32>
  memref.store %y, %a[] : memref<i32>
  func.call @observe() : () -> ()
  memref.store %x, %a[] : memref<i32>
  cf.assert %c, "stopped"
  memref.store %y, %a[] : memref<i32>
  return %alias : i32
}

func.func @overwritten_in_one_arm(%a: memref<i32>, %c: i1, %x: i32, %y: i32) {
  memref.store %x, %a[] : memref<i32>
  scf.if %c {
    memref.store %y, %a[] : memref<i32>
  }
  return
}

func.func @cannot_pass_another_write(%a: memref<i32>, %b: memref<i32>, %c: i1, %x: i32, %y: i32) {
  memref.store %x, %a[] : memref<i32>
  memref.store %y, %b[] : memref<i32>
  scf.if %c {
    memref.store %y, %a[] : memref<i32>
  }
  return
}

func.func @loop_may_not_run(%a: memref<i32>, %n: index, %x: i32, %y: i32) {
  memref.store %x, %a[] : memref<i32>
  affine.for %i = 0 to %n {
    memref.store %y, %a[] : memref<i32>
  }
  return
}

func.func @end_of_life(%i: index, %x: i32) -> (i32, i32) {
  %heap = memref.alloc() : memref<8xi32>
  %stack = memref.alloca() : memref<8xi32>
  memref.store %x, %heap[%i] : memref<8xi32>
  memref.store %x, %stack[%i] : memref<8xi32>
  %first = memref.load %heap[%i] : memref<8xi32>
  %second = memref.load %stack[%i] : memref<8xi32>
  memref.store %second, %heap[%i] : memref<8xi32>
  memref.store %first, %stack[%i] : memref<8xi32>
  memref.dealloc %heap : memref<8xi32>
  return %first, %second : i32, i32
}

func.func @returned(%x: i32) -> memref<i32> {
  %heap = memref.alloc() : memref<i32>
  memref.store %x, %heap[] : memref<i32>
  return %heap : memref<i32>
}

func.func @unread(%a: memref<8xi32>, %x: i32) {
  %first = memref.alloc() : memref<8xi32>
  %second = memref.alloc() : memref<2x4xi32>
  %flat = memref.collapse_shape %second [[0, 1]] : memref<2x4xi32> into memref<8xi32>
  linalg.fill ins(%x : i32) outs(%first : memref<8xi32>)
  memref.copy %first, %flat : memref<8xi32> to memref<8xi32>
  memref.copy %a, %flat : memref<8xi32> to memref<8xi32>
  memref.dealloc %second : memref<2x4xi32>
  memref.dealloc %first : memref<8xi32>
  return
}

func.func @read_as_a_shape(%a: memref<8xi32>, %x: i32) {
  %c8 = arith.constant 8 : index
  %shape = memref.alloca() : memref<1xindex>
  affine.store %c8, %shape[0] : memref<1xindex>
  %view = memref.reshape %a(%shape) : (memref<8xi32>, memref<1xindex>) -> memref<?xi32>
  affine.store %x, %view[0] : memref<?xi32>
  return
}
