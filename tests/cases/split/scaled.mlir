// RUN: hir-opt %s --loop-split --canonicalize --cse

// The product is poison if it wraps.
func.func @product(%n: i8, %m: i8 {llvm.noundef}) -> i8 {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c4 = arith.constant 4 : i8
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %c1) -> (i8) : i8 {
    %p = arith.muli %i, %c4 overflow<nsw> : i8
    %t = arith.cmpi slt, %p, %m : i8
    %x = arith.select %t, %i, %c4 : i8
    %y = arith.xori %s, %x : i8
    scf.yield %y : i8
  }
  return %r : i8
}

// The product may wrap, so the far iterations stay as they are.
func.func @wrapping_product(%n: i8, %m: i8 {llvm.noundef}) -> i8 {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c4 = arith.constant 4 : i8
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %c1) -> (i8) : i8 {
    %p = arith.shli %i, %c1 : i8
    %t = arith.cmpi sle, %p, %m : i8
    %x = arith.select %t, %i, %c4 : i8
    %y = arith.xori %s, %x : i8
    scf.yield %y : i8
  }
  return %r : i8
}

// The new limit saturates.
func.func @quotient(%n: i8, %m: i8 {llvm.noundef}) -> i8 {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c4 = arith.constant 4 : i8
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %c1) -> (i8) : i8 {
    %q = arith.divsi %i, %c4 : i8
    %t = arith.cmpi slt, %q, %m : i8
    %x = arith.select %t, %i, %c4 : i8
    %y = arith.xori %s, %x : i8
    scf.yield %y : i8
  }
  return %r : i8
}

// Four values have this quotient.
func.func @equal_quotient(%n: i8, %m: i8 {llvm.noundef}) -> i8 {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c4 = arith.constant 4 : i8
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %c1) -> (i8) : i8 {
    %q = arith.divui %i, %c4 : i8
    %t = arith.cmpi eq, %q, %c4 : i8
    %x = arith.select %t, %i, %c4 : i8
    %y = arith.xori %s, %x : i8
    scf.yield %y : i8
  }
  return %r : i8
}

// An unsigned counter is fenced first.
func.func @unsigned_quotient(%n: i8, %m: i8 {llvm.noundef}) -> i8 {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c4 = arith.constant 4 : i8
  %r = scf.for unsigned %i = %c0 to %n step %c1 iter_args(%s = %c1) -> (i8) : i8 {
    %q = arith.divui %i, %c4 : i8
    %t = arith.cmpi ult, %q, %c4 : i8
    %x = arith.select %t, %i, %c4 : i8
    %y = arith.xori %s, %x : i8
    scf.yield %y : i8
  }
  return %r : i8
}

// A negative dividend rounds up, so nothing is split.
func.func @rounds_to_zero(%n: i8, %m: i8 {llvm.noundef}) -> i8 {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c4 = arith.constant 4 : i8
  %r = scf.for %i = %m to %n step %c1 iter_args(%s = %c1) -> (i8) : i8 {
    %q = arith.divsi %i, %c4 : i8
    %t = arith.cmpi slt, %q, %c0 : i8
    %x = arith.select %t, %i, %c4 : i8
    %y = arith.xori %s, %x : i8
    scf.yield %y : i8
  }
  return %r : i8
}

// An unsigned limit may be negative when it is read as signed.
func.func @unsigned_product(%n: i8, %m: i8 {llvm.noundef}) -> i8 {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c4 = arith.constant 4 : i8
  %r = scf.for unsigned %i = %c0 to %n step %c1 iter_args(%s = %c1) -> (i8) : i8 {
    %p = arith.muli %i, %c4 overflow<nuw> : i8
    %t = arith.cmpi ult, %p, %m : i8
    %x = arith.select %t, %i, %c4 : i8
    %y = arith.xori %s, %x : i8
    scf.yield %y : i8
  }
  return %r : i8
}
