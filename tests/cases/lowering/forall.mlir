// RUN: hir-opt %s --scf-forall-to-for
// RUN: hir-opt %s --scf-forall-to-parallel

func.func @grid(%a: memref<4x8xindex>, %n: index) {
  scf.forall (%i, %j) = (0, 1) to (4, %n) step (1, 2) {
    memref.store %j, %a[%i, %j] : memref<4x8xindex>
  }
  return
}

// No `scf.parallel` may have this step.
func.func @never_stepped(%c: i1, %n: index) {
  %c0 = arith.constant 0 : index
  scf.if %c {
    scf.forall (%i) = (0) to (%n) step (%c0) {
    }
  }
  return
}
