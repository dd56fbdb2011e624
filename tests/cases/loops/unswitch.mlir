// RUN: hir-opt %s --loop-unswitch

// The selector may be poison, so the loop goes behind its entry test.
func.func @switch(%n: index, %mode: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %c1) -> (index) {
    %x = scf.index_switch %mode -> index
    case 0 { scf.yield %i : index }
    case 2 { scf.yield %c4 : index }
    default { scf.yield %s : index }
    %y = arith.addi %s, %x : index
    scf.yield %y : index
  }
  return %r : index
}

// The test lies between two loops.
func.func @outer(%a: memref<4x4xindex>, %clears: i1 {llvm.noundef}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  scf.for %i = %c0 to %c4 step %c1 {
    scf.if %clears {
      scf.for %j = %c0 to %c4 step %c1 {
        memref.store %c0, %a[%i, %j] : memref<4x4xindex>
      }
    }
    memref.store %c1, %a[%i, %i] : memref<4x4xindex>
  }
  return
}
