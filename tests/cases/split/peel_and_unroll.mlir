// RUN: hir-opt %s --loop-peel="front=1 back=1" --canonicalize --cse
// RUN: hir-opt %s --loop-unroll=factor=2 --canonicalize --cse
// RUN: hir-opt %s --scf-for-loop-peeling --canonicalize --cse

func.func @tiles(%n: index, %x: index) -> index {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %last = scf.for %i = %c0 to %n step %c4 iter_args(%product = %x) -> (index) {
    %tile = affine.min affine_map<(i)[n] -> (4, n - i)>(%i)[%n]
    %next = arith.muli %product, %tile : index
    scf.yield %next : index
  }
  return %last : index
}
