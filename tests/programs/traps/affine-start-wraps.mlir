// The start wraps, so its remainder by the step is not that of the argument.
// expect: -9223372036854775777

func.func @kernel(%n: index) -> i64 {
  %seed = arith.constant 1 : i64
  %r = affine.for %i = affine_map<(d) -> (d + 6)>(%n) to affine_map<(d) -> (d + 20)>(%n) step 3 iter_args(%s = %seed) -> (i64) {
    %v = arith.index_cast %i : index to i64
    %t = arith.addi %s, %v : i64
    affine.yield %t : i64
  }
  return %r : i64
}

func.func @main() -> i64 {
  %n = arith.constant 9223372036854775802 : index
  %r = call @kernel(%n) : (index) -> i64
  return %r : i64
}
