// RUN: hir-opt %s --loop-invariant-code-motion=enable-speculative-hoist=false --canonicalize

// Once the column is computed under a condition, nothing shows any more that the store stays in its row.
func.func @column_moves_first(%m: memref<8x8xi64>, %x: vector<4xi64>, %row: index, %n: index, %p: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %row step %c1 {
      scf.if %p {
        %column = arith.addi %c2, %c1 : index
        vector.store %x, %m[%row, %column] : memref<8x8xi64>, vector<4xi64>
      }
    }
  }
  return
}
