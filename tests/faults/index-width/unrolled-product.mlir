// Unrolling multiplies constants beyond 32 bits. The program did not give them, so what uses the
// product is not folded at 64 bits. The expected value is that for 32.
// expect: 950
// check: INDEX_BITS=32 score $F -- $H --loop-unroll=full --canonicalize
// check: INDEX_BITS=32 score $F -- $H --loop-unroll=full --sccp --canonicalize=top-down=false
func.func @main() -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c1009 = arith.constant 1009 : index
  %factor = arith.constant 100003 : index
  %cube = scf.for %i = %c0 to %c3 step %c1 iter_args(%power = %c1) -> index {
    %next = arith.muli %power, %factor : index
    scf.yield %next : index
  }
  %rest = arith.remui %cube, %c1009 : index
  %r = arith.index_cast %rest : index to i64
  return %r : i64
}
