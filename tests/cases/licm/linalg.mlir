// RUN: hir-opt %s --optimize-loops --control-flow-sink

#id = affine_map<(i) -> (i)>
#each = {indexing_maps = [#id], iterator_types = ["parallel"]}
!v = tensor<4xi32>
!any = tensor<?xi32>

func.func @hoisted_and_merged(%n: index {llvm.noundef}, %a: !v, %b: !v) -> !v {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %b) -> !v {
    %0 = linalg.mul ins(%a, %a : !v, !v) outs(%b : !v) -> !v
    %1 = linalg.mul ins(%a, %a : !v, !v) outs(%b : !v) -> !v
    %dead = linalg.sub ins(%a, %sum : !v, !v) outs(%b : !v) -> !v
    %2 = linalg.add ins(%0, %sum : !v, !v) outs(%1 : !v) -> !v
    scf.yield %2 : !v
  }
  return %r : !v
}

// The sizes may disagree, so the op runs only if the loop does.
func.func @guarded(%n: index {llvm.noundef}, %a: !any, %b: !any) -> !any {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %b) -> !any {
    %0 = linalg.mul ins(%a, %a : !any, !any) outs(%b : !any) -> !any
    %1 = linalg.add ins(%0, %sum : !any, !any) outs(%sum : !any) -> !any
    scf.yield %1 : !any
  }
  return %r : !any
}

func.func @ops_without_a_body(%a: tensor<4xf32>, %tiles: tensor<2x2xf32>) -> (tensor<4xf32>, tensor<2x2xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%x = %a, %y = %tiles) -> (tensor<4xf32>, tensor<2x2xf32>) {
    %0 = linalg.softmax dimension(0) ins(%a : tensor<4xf32>) outs(%a : tensor<4xf32>) -> tensor<4xf32>
    %1 = linalg.softmax dimension(0) ins(%a : tensor<4xf32>) outs(%a : tensor<4xf32>) -> tensor<4xf32>
    %dead = linalg.softmax dimension(0) ins(%x : tensor<4xf32>) outs(%a : tensor<4xf32>) -> tensor<4xf32>
    %2 = linalg.pack %1 inner_dims_pos = [0] inner_tiles = [2] into %tiles : tensor<4xf32> -> tensor<2x2xf32>
    %3 = arith.addf %x, %0 : tensor<4xf32>
    %4 = arith.addf %y, %2 : tensor<2x2xf32>
    scf.yield %3, %4 : tensor<4xf32>, tensor<2x2xf32>
  }
  return %r#0, %r#1 : tensor<4xf32>, tensor<2x2xf32>
}

func.func @sunk(%c: i1, %a: !v, %b: !v) -> !v {
  %0 = linalg.mul ins(%a, %a : !v, !v) outs(%b : !v) -> !v
  %1 = scf.if %c -> !v {
    %2 = linalg.add ins(%0, %a : !v, !v) outs(%b : !v) -> !v
    scf.yield %2 : !v
  } else {
    scf.yield %a : !v
  }
  return %1 : !v
}

// The op writes only its output, so the load of the other buffer is invariant.
func.func @only_its_operands(%out: memref<4xi32> {llvm.noalias}, %cell: memref<i32> {llvm.noalias}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  scf.for %i = %c0 to %c3 step %c1 {
    %x = memref.load %cell[] : memref<i32>
    linalg.add ins(%out, %x : memref<4xi32>, i32) outs(%out : memref<4xi32>)
  }
  return
}

func.func @a_buffer_does_not_escape(%x: i32, %other: memref<i32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %local = memref.alloca() : memref<i32>
  linalg.fill ins(%x : i32) outs(%local : memref<i32>)
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%sum = %x) -> i32 {
    %y = memref.load %local[] : memref<i32>
    memref.store %sum, %other[] : memref<i32>
    %next = arith.addi %sum, %y : i32
    scf.yield %next : i32
  }
  return %r : i32
}

// The body runs once for each element, or never.
func.func @accesses_in_a_body(%t: !any, %cell: memref<i32>, %n: index {llvm.noundef}) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  memref.store %one, %cell[] : memref<i32>
  scf.for %i = %c0 to %n step %c1 {
    %unused = linalg.generic #each outs(%t : !any) {
    ^bb0(%x: i32):
      %old = memref.load %cell[] : memref<i32>
      %new = arith.addi %old, %x : i32
      memref.store %new, %cell[] : memref<i32>
      linalg.yield %x : i32
    } -> !any
  }
  %last = memref.load %cell[] : memref<i32>
  return %last : i32
}

// The body reads the element that the op has just written.
func.func @a_body_reads_the_output(%m: memref<4xi32>, %x: i32) {
  %c0 = arith.constant 0 : index
  memref.store %x, %m[%c0] : memref<4xi32>
  linalg.generic #each outs(%m : memref<4xi32>) {
  ^bb0(%old: i32):
    %first = memref.load %m[%c0] : memref<4xi32>
    %new = arith.addi %first, %old : i32
    linalg.yield %new : i32
  }
  return
}

func.func @an_unread_buffer_with_a_body_that_stores(%cell: memref<i32>, %x: i32) {
  %scratch = memref.alloca() : memref<4xi32>
  linalg.generic #each outs(%scratch : memref<4xi32>) {
  ^bb0(%old: i32):
    memref.store %x, %cell[] : memref<i32>
    linalg.yield %x : i32
  }
  return
}

func.func @indices_stay(%c: i1, %outer: tensor<2xindex>, %inner: tensor<3xindex>) -> tensor<2xindex> {
  %c2 = arith.constant 2 : index
  %0 = linalg.map outs(%outer : tensor<2xindex>) (%x: index) {
    %i = linalg.index 0 : index
    %1 = linalg.map outs(%inner : tensor<3xindex>) (%y: index) {
      %j = linalg.index 0 : index
      linalg.yield %j : index
    }
    %last = tensor.extract %1[%c2] : tensor<3xindex>
    %2 = scf.if %c -> index {
      %product = arith.divui %last, %i : index
      scf.yield %product : index
    } else {
      scf.yield %last : index
    }
    linalg.yield %2 : index
  }
  return %0 : tensor<2xindex>
}
