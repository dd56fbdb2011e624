// RUN: hir-opt %s --scf-for-loop-peeling

// The first tile is full in the main loop. The second is computed in another type, and stays.
func.func @tiles(%bound: i32) -> (i32, index) {
  %c0 = arith.constant 0 : i32
  %c4 = arith.constant 4 : i32
  %zero = arith.constant 0 : index
  %sums:2 = scf.for %i = %c0 to %bound step %c4 iter_args(%narrow = %c0, %wide = %zero) -> (i32, index) : i32 {
    %left = arith.subi %bound, %i : i32
    %tile = arith.minsi %left, %c4 : i32
    %at = arith.index_cast %i : i32 to index
    %end = arith.index_cast %bound : i32 to index
    %other = affine.min affine_map<(d0, d1) -> (4, d1 - d0)>(%at, %end)
    %a = arith.addi %narrow, %tile : i32
    %b = arith.addi %wide, %other : index
    scf.yield %a, %b : i32, index
  }
  return %sums#0, %sums#1 : i32, index
}
