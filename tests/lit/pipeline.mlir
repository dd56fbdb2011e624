// RUN: hir-opt %s -pass-pipeline='builtin.module(func.func(loop-invariant-code-motion,cse))' | FileCheck %s
// RUN: hir-opt < %s -loop-invariant-code-motion -cse --mlir-disable-threading | hir-opt | FileCheck %s
// RUN: hir-opt %s -cse --mlir-print-ir-after-all -o /dev/null 2>&1 | FileCheck %s --check-prefix=DUMP
// RUN: not hir-opt %s --pass-pipeline='builtin.module(canonicalise)' 2>&1 | FileCheck %s --check-prefix=TYPO

// CHECK-LABEL: func.func @hoist
// CHECK-SAME:    (%[[X:.*]]: i32, %[[M:.*]]: memref<8xi32>)
// CHECK-NEXT:    %[[SQUARE:.*]] = arith.muli %[[X]], %[[X]]
// CHECK-NEXT:    affine.for
// CHECK-NEXT:      affine.store %[[SQUARE]], %[[M]]
// DUMP: IR Dump After {{.*}} (cse)
// TYPO: did you mean 'canonicalize'?
func.func @hoist(%x: i32, %m: memref<8xi32>) {
  affine.for %i = 0 to 8 {
    %square = arith.muli %x, %x : i32
    affine.store %square, %m[%i] : memref<8xi32>
  }
  return
}
