// A constant beyond 32 bits meets other constants only through inlining, so nothing that reads its
// high bits is folded. The expected value is that for 32.
// expect: 153
// check: INDEX_BITS=32 score $F -- $H --inline --canonicalize
// check: INDEX_BITS=32 score $F -- $H --sccp --canonicalize
func.func private @digest(%x: index) -> i64 {
  %c3 = arith.constant 3 : index
  %c100 = arith.constant 100 : index
  %quotient = arith.divui %x, %c3 : index
  %shifted = arith.shrui %x, %c3 : index
  %least = arith.minsi %x, %c100 : index
  %is_small = arith.cmpi ult, %x, %c100 : index
  %chosen = arith.select %is_small, %c3, %c100 : index
  %floor = affine.apply affine_map<()[s0] -> (s0 mod 7)>()[%x]
  %clamped = affine.min affine_map<()[s0] -> (s0, 1000)>()[%x]
  %tested = affine.if affine_set<()[s0] : (s0 - 100 >= 0)>()[%x] -> index {
    affine.yield %c100 : index
  } else {
    affine.yield %c3 : index
  }
  %0 = arith.addi %quotient, %shifted : index
  %1 = arith.addi %0, %least : index
  %2 = arith.addi %1, %chosen : index
  %3 = arith.addi %2, %floor : index
  %4 = arith.addi %3, %clamped : index
  %5 = arith.addi %4, %tested : index
  %sum = arith.index_cast %5 : index to i64
  %whole = arith.index_cast %x : index to i64
  %r = arith.addi %sum, %whole : i64
  return %r : i64
}
func.func @main() -> i64 {
  %wide = arith.constant 0x100000029 : i64
  %x = arith.index_cast %wide : i64 to index
  %r = call @digest(%x) : (index) -> i64
  return %r : i64
}
