// RUN: hir-opt %s --affine-loop-unroll="unroll-factor=4 cleanup-unroll" --canonicalize
// RUN: hir-opt %s --affine-loop-unroll="unroll-factor=-1 unroll-full-threshold=2" --canonicalize
// RUN: hir-opt %s --affine-loop-tile=tile-size=2 --canonicalize
// RUN: hir-opt %s --affine-loop-unroll-jam=unroll-jam-factor=2 --canonicalize
// RUN: hir-opt %s --affine-loop-fusion=mode=producer --affine-scalrep --affine-loop-invariant-code-motion

func.func @f(%a: memref<2x6xindex>, %x: index) {
  affine.for %i = 0 to 2 {
    affine.for %j = 0 to 6 {
      %square = arith.muli %x, %x : index
      affine.store %square, %a[%i, %j] : memref<2x6xindex>
    }
  }
  affine.for %i = 0 to 2 {
    %first = affine.load %a[%i, 0] : memref<2x6xindex>
    %again = affine.load %a[%i, 0] : memref<2x6xindex>
    %sum = arith.addi %first, %again : index
    affine.store %sum, %a[%i, 1] : memref<2x6xindex>
  }
  return
}
