// RUN: hir-opt %s --sccp

func.func @main(%x: i32) -> (i32, i32, i32, i32) {
  %two = arith.constant 2 : i32
  %false = arith.constant false
  %four = func.call @square(%two) : (i32) -> i32
  scf.if %false {
    %never = func.call @square(%x) : (i32) -> i32
  }
  %first = func.call @scale(%x, %four) : (i32, i32) -> i32
  %second = func.call @scale(%two, %four) : (i32, i32) -> i32
  %open = func.call @public(%two) : (i32) -> i32
  %address = func.constant @taken : (i32) -> i32
  %direct = func.call @taken(%two) : (i32) -> i32
  %indirect = func.call_indirect %address(%x) : (i32) -> i32
  %sum = arith.addi %direct, %indirect : i32
  return %first, %second, %open, %sum : i32, i32, i32, i32
}

func.func private @square(%x: i32) -> i32 {
  %square = arith.muli %x, %x : i32
  return %square : i32
}

func.func private @scale(%varies: i32, %factor: i32) -> i32 {
  %scaled = arith.muli %varies, %factor : i32
  return %scaled : i32
}

func.func @public(%x: i32) -> i32 {
  return %x : i32
}

func.func private @taken(%x: i32) -> i32 {
  return %x : i32
}
