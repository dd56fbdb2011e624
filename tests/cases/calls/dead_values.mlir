// RUN: hir-opt %s --remove-dead-values

func.func @main(%x: i32, %y: i32, %n: i8, %m: memref<i32>) -> i32 {
  %costly = arith.muli %x, %y : i32
  %pair:2 = func.call @outer(%x, %costly) : (i32, i32) -> (i32, i32)
  %ignored = func.call @count(%n, %costly, %m) : (i8, i32, memref<i32>) -> i32
  %harmless:2 = func.call @public(%x, %y) : (i32, i32) -> (i32, i32)
  %address = func.constant @taken : (i32, i32) -> i32
  %direct = func.call @taken(%pair#0, %y) : (i32, i32) -> i32
  %indirect = func.call_indirect %address(%direct, %y) : (i32, i32) -> i32
  return %indirect : i32
}

func.func private @outer(%live: i32 {demo.kept}, %dead: i32 {demo.dropped}) -> (i32, i32) {
  %pair:2 = func.call @inner(%dead, %live) : (i32, i32) -> (i32, i32)
  return %pair#1, %pair#0 : i32, i32
}

func.func private @inner(%dead: i32, %live: i32 {llvm.noundef}) -> (i32, i32 {demo.kept}) {
  %square = arith.muli %dead, %dead : i32
  %twice = arith.addi %live, %live : i32
  return %square, %twice : i32, i32
}

// `%passed` and the result only go round the recursion.
func.func private @count(%n: i8, %passed: i32, %m: memref<i32>) -> i32 {
  %zero = arith.constant 0 : i8
  %one = arith.constant 1 : i8
  %wide = arith.extsi %n : i8 to i32
  memref.store %wide, %m[] : memref<i32>
  %more = arith.cmpi sgt, %n, %zero : i8
  cf.cond_br %more, ^again, ^done
^again:
  %less = arith.shrui %n, %one : i8
  %result = func.call @count(%less, %passed, %m) : (i8, i32, memref<i32>) -> i32
  return %result : i32
^done:
  return %passed : i32
}

func.func @public(%x: i32, %unused: i32) -> (i32, i32) {
  return %x, %x : i32, i32
}

func.func private @taken(%x: i32, %unused: i32) -> i32 {
  return %x : i32
}
