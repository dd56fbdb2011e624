// RUN: hir-opt %s --canonicalize="top-down=false test-convergence=true"

// The nested conditionals are visited again after each change, and the constants must then stay.
func.func @rounds_come_to_an_end(%a: i1, %b: i1, %m: memref<i32>) {
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  scf.if %a {
    scf.if %b {
      memref.store %one, %m[] : memref<i32>
    } else {
      memref.store %two, %m[] : memref<i32>
    }
  }
  return
}
