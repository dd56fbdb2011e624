// RUN: hir-opt %s --cse

memref.global "private" @cell : memref<i32> = dense<0>

func.func private @quotient(%x: i32, %y: i32) -> i32 {
  %q = arith.divsi %x, %y : i32
  return %q : i32
}

func.func private @count(%x: i32) -> i32 {
  %cell = memref.get_global @cell : memref<i32>
  %old = memref.load %cell[] : memref<i32>
  %new = arith.addi %old, %x : i32
  memref.store %new, %cell[] : memref<i32>
  return %new : i32
}

func.func @calls(%x: i32, %y: i32) -> (i32, i32, i32, i32, i32) {
  %a = func.call @quotient(%x, %y) : (i32, i32) -> i32
  %first = func.call @count(%x) : (i32) -> i32
  %again = func.call @quotient(%x, %y) : (i32, i32) -> i32
  %swapped = func.call @quotient(%y, %x) : (i32, i32) -> i32
  %second = func.call @count(%x) : (i32) -> i32
  return %a, %again, %swapped, %first, %second : i32, i32, i32, i32, i32
}
