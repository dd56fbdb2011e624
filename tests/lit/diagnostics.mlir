// RUN: hir-opt %s --split-input-file --verify-diagnostics | FileCheck %s

// expected-note @below {{defined as i8}}
func.func @wrong(%x: i8) {
  // expected-error-re @+1 {{used as i{{[0-9]+}}}}
  %sum = arith.addi %x, %x : i32
  return
}

// -----

// CHECK: func.func @right
func.func @right() {
  return
}
