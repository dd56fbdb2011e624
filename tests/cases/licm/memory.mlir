// RUN: hir-opt %s --loop-invariant-code-motion --remarks

// No store is added to a path that had none.
func.func @conditional_store(%n: index, %values: memref<8xi32> {llvm.noalias}, %most: memref<i32>) {
  affine.for %i = 0 to %n {
    %value = affine.load %values[%i] : memref<8xi32>
    %old = affine.load %most[] : memref<i32>
    %is_more = arith.cmpi sgt, %value, %old : i32
    scf.if %is_more {
      affine.store %value, %most[] : memref<i32>
    }
  }
  return
}

// a[i][j] is not a[i][k] while k < j.
func.func @symbolic_indices(%a: memref<8x8xi32>, %i: index, %j: index) {
  affine.for %k = 0 to %j {
    %term = affine.load %a[%i, %k] : memref<8x8xi32>
    %old = affine.load %a[%i, %j] : memref<8x8xi32>
    %new = arith.subi %old, %term : i32
    affine.store %new, %a[%i, %j] : memref<8x8xi32>
  }
  return
}

func.func private @first(%m: memref<8xi32>) -> i32 {
  %value = affine.load %m[0] : memref<8xi32>
  return %value : i32
}

func.func @call_and_scratch(%in: memref<8xi32>, %x: i32) -> i32 {
  %total = affine.for %i = 0 to 8 iter_args(%sum = %x) -> (i32) {
    %scratch = memref.alloc() : memref<8xi32>
    %head = func.call @first(%in) : (memref<8xi32>) -> i32
    %mixed = arith.muli %sum, %head : i32
    affine.store %mixed, %scratch[%i] : memref<8xi32>
    %again = affine.load %scratch[%i] : memref<8xi32>
    memref.dealloc %scratch : memref<8xi32>
    affine.yield %again : i32
  }
  return %total : i32
}
