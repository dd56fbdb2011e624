// RUN: hir-opt %s --loop-invariant-code-motion=enable-speculative-hoist=false

// Once the column is computed under a condition, nothing shows any more that the store stays in its row.
func.func @column_moves_first(%m: memref<8x8xi64>, %x: i64, %n: index, %p: i1) -> i64 {
  %c2 = arith.constant 2 : index
  %outer = affine.for %i = 0 to %n iter_args(%a = %x) -> i64 {
    %inner = scf.for %j = %c2 to %n step %c2 iter_args(%b = %x) -> i64 {
      %chosen = scf.if %p -> i64 {
        %c1 = arith.constant 1 : index
        %column = arith.addi %c2, %c1 : index
        %lanes = vector.broadcast %x : i64 to vector<4xi64>
        vector.store %lanes, %m[%n, %column] : memref<8x8xi64>, vector<4xi64>
        scf.yield %b : i64
      } else {
        scf.yield %a : i64
      }
      scf.yield %chosen : i64
    }
    affine.yield %inner : i64
  }
  return %outer : i64
}
