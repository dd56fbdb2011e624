// The point is aligned inside the outer loop, and must still be a symbol there.
// RUN: hir-opt %s --loop-split

func.func @f(%n: index, %edge: index {llvm.noundef}, %m: memref<index>) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to affine_map<(d0) -> (d0)>(%i) step 2 {
      %t = arith.cmpi slt, %j, %edge : index
      scf.if %t { memref.store %j, %m[] : memref<index> }
    }
  }
  return
}
