// RUN: hir-opt %s --int-range-optimizations

// Both operands of the select are in range.
func.func @either_way(%n: i8, %m: i8 {llvm.noundef}) -> i8 {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c4 = arith.constant 4 : i8
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %c1) -> (i8) : i8 {
    %top = arith.subi %n, %c1 : i8
    %back = arith.subi %top, %i : i8
    %odd = arith.trunci %m : i8 to i1
    %w = arith.select %odd, %i, %back : i8
    %t = arith.cmpi ult, %w, %n : i8
    %x = arith.select %t, %i, %c4 : i8
    %y = arith.xori %s, %x : i8
    scf.yield %y : i8
  }
  return %r : i8
}

// The remainder and the minimum change nothing.
func.func @identities(%n: i8, %m: i8 {llvm.noundef}) -> i8 {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c4 = arith.constant 4 : i8
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %c1) -> (i8) : i8 {
    %rest = arith.remsi %i, %n : i8
    %least = arith.minsi %rest, %n : i8
    %t = arith.cmpi eq, %least, %m : i8
    %x = arith.select %t, %i, %c4 : i8
    %y = arith.xori %s, %x : i8
    scf.yield %y : i8
  }
  return %r : i8
}

// The sum may wrap, so the comparison stays.
func.func @wraps(%n: i8, %m: i8 {llvm.noundef}) -> i8 {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c4 = arith.constant 4 : i8
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %c1) -> (i8) : i8 {
    %j = arith.addi %i, %c4 : i8
    %t = arith.cmpi sgt, %j, %i : i8
    %x = arith.select %t, %i, %c4 : i8
    %y = arith.xori %s, %x : i8
    scf.yield %y : i8
  }
  return %r : i8
}

// The cast may be negative if an index has 32 bits.
func.func @narrow_index(%x: i32) -> i1 {
  %c0 = arith.constant 0 : index
  %i = arith.index_castui %x : i32 to index
  %t = arith.cmpi sge, %i, %c0 : index
  return %t : i1
}
