// RUN: hir-opt %s --cse --sccp --control-flow-sink --inline --symbol-dce --print-diff

memref.global "private" @unused : memref<i32> = dense<0>

func.func private @twice(%x: i32) -> i32 {
  %sum = arith.addi %x, %x : i32
  return %sum : i32
}

func.func @f(%c: i1, %n: index, %x: i32, %cell: memref<i32>) -> i32 {
  %c7 = arith.constant 7 : i32
  %first = memref.load %cell[] : memref<i32>
  %second = memref.load %cell[] : memref<i32>
  %seven = affine.for %i = 0 to %n iter_args(%kept = %c7) -> (i32) {
    %same = arith.maxsi %kept, %c7 : i32
    affine.yield %same : i32
  }
  %product = arith.muli %first, %second : i32
  %chosen = scf.if %c -> i32 {
    %doubled = func.call @twice(%product) : (i32) -> i32
    scf.yield %doubled : i32
  } else {
    scf.yield %seven : i32
  }
  return %chosen : i32
}
