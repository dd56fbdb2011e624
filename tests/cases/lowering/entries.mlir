// RUN: hir-opt %s --lift-cf-to-scf --canonicalize

// The entries take different arguments.
func.func @two_entries(%n: i8, %odd: i1) -> i8 {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c4 = arith.constant 4 : i8
  cf.cond_br %odd, ^second(%c0, %c4, %odd : i8, i8, i1), ^first(%c0, %c1 : i8, i8)
^first(%i: i8, %s: i8):
  %t = arith.muli %s, %n : i8
  %small = arith.cmpi ult, %t, %c4 : i8
  cf.br ^second(%i, %t, %small : i8, i8, i1)
^second(%j: i8, %u: i8, %flag: i1):
  %v = arith.select %flag, %j, %u : i8
  %next = arith.addi %j, %c1 : i8
  %more = arith.cmpi slt, %next, %n : i8
  cf.cond_br %more, ^first(%next, %v : i8, i8), ^done
^done:
  return %v : i8
}
