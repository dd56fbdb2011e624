// RUN: cp %s %t && hir-opt %t --canonicalize -o %t && FileCheck %s < %t
// RUN: hir-opt %s --run=answer | FileCheck %s --check-prefix=RUNS
// RUN: hir-opt %s --compare-with=%t | FileCheck %s --check-prefix=SAME
// RUN: not hir-opt %s -o /dev/full 2>&1 | FileCheck %s --check-prefix=FULL

// CHECK: arith.constant 42 : i32
// RUNS: {{^}}42{{$}}
// SAME: @answer: no difference
// FULL: /dev/full: error: cannot write
func.func @answer() -> i32 {
  %six = arith.constant 6 : i32
  %seven = arith.constant 7 : i32
  %product = arith.muli %six, %seven : i32
  return %product : i32
}
