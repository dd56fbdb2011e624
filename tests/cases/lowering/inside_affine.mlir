// RUN: not hir-opt %s --convert-scf-to-cf

func.func @f(%c: i1) {
  affine.for %i = 0 to 4 {
    scf.if %c {
    }
  }
  return
}
