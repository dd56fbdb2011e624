// RUN: hir-opt %s --loop-invariant-code-motion --remarks

// The inner loop may not end. Only the cell of the local buffer is promoted.
func.func @count(%seen: memref<i8> {llvm.noalias}, %i: index, %n: i8) -> i8 {
  %zero = arith.constant 0 : i8
  %two = arith.constant 2 : i8
  %local = memref.alloca() : memref<64xi8>
  memref.store %zero, %local[%i] : memref<64xi8>
  affine.for %round = 0 to 3 {
    %old = memref.load %local[%i] : memref<64xi8>
    %new = arith.addi %old, %two : i8
    memref.store %new, %local[%i] : memref<64xi8>
    memref.store %new, %seen[] : memref<i8>
    %end = scf.while (%at = %new) : (i8) -> i8 {
      %more = arith.cmpi ne, %at, %n : i8
      scf.condition(%more) %at : i8
    } do {
    ^bb0(%at: i8):
      %next = arith.addi %at, %two : i8
      scf.yield %next : i8
    }
  }
  %last = memref.load %local[%i] : memref<64xi8>
  return %last : i8
}
