// RUN: hir-opt %s --canonicalize

#id = affine_map<(i) -> (i)>
#id2 = affine_map<(i, j) -> (i, j)>
#swap = affine_map<(i, j) -> (j, i)>
#row = affine_map<(i, j) -> (i)>
!v = tensor<4xi32>
!m = tensor<4x4xi32>
!any = tensor<?x?xi32>

func.func @sizes_spread(%a: tensor<2x3xi32>, %b: !any, %c: !any) -> !any {
  %forgotten = tensor.cast %a : tensor<2x3xi32> to !any
  %0 = linalg.matmul ins(%forgotten, %b : !any, !any) outs(%c : !any) -> !any
  return %0 : !any
}

func.func @shapes_that_must_be_equal(%a: tensor<2x3xi32>, %b: !any) -> !any {
  %forgotten = tensor.cast %a : tensor<2x3xi32> to !any
  %0 = linalg.transpose ins(%forgotten : !any) outs(%b : !any) permutation = [1, 0]
  return %0 : !any
}

func.func @cast_of_result(%x: i32, %t: tensor<?xi32>) -> !v {
  %0 = linalg.fill ins(%x : i32) outs(%t : tensor<?xi32>) -> tensor<?xi32>
  %1 = tensor.cast %0 : tensor<?xi32> to !v
  return %1 : !v
}

// UNCHECKED: @sizes_that_disagree
// With static types, the op would not verify.
func.func @sizes_that_disagree(%a: !v, %b: tensor<5xi32>) -> tensor<?xi32> {
  %from = tensor.cast %a : !v to tensor<?xi32>
  %to = tensor.cast %b : tensor<5xi32> to tensor<?xi32>
  %0 = linalg.copy ins(%from : tensor<?xi32>) outs(%to : tensor<?xi32>) -> tensor<?xi32>
  return %0 : tensor<?xi32>
}

func.func @memrefs(%x: i32, %m: memref<4xi32>, %none: memref<0xi32>) {
  %forgotten = memref.cast %m : memref<4xi32> to memref<?xi32, strided<[?], offset: ?>>
  linalg.fill ins(%x : i32) outs(%forgotten : memref<?xi32, strided<[?], offset: ?>>)
  linalg.fill ins(%x : i32) outs(%none : memref<0xi32>)
  linalg.copy ins(%m : memref<4xi32>) outs(%m : memref<4xi32>)
  return
}

func.func @identities(%a: !m, %b: !m) -> (!m, !m, !m, !m) {
  %0 = linalg.generic {indexing_maps = [#swap, #swap], iterator_types = ["parallel", "parallel"]} ins(%a : !m) outs(%b : !m) {
  ^bb0(%x: i32, %y: i32):
    linalg.yield %x : i32
  } -> !m
  %1 = linalg.transpose ins(%a : !m) outs(%b : !m) permutation = [1, 0]
  %2 = linalg.transpose ins(%1 : !m) outs(%b : !m) permutation = [1, 0]
  %3 = linalg.broadcast ins(%a : !m) outs(%b : !m) dimensions = []
  %4 = linalg.copy ins(%a : !m) outs(%b : !m) -> !m
  return %0, %2, %3, %4 : !m, !m, !m, !m
}

func.func @only_the_diagonal_is_copied(%a: !m, %b: !m) -> !m {
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i, i)>, affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]}
      ins(%a : !m) outs(%b : !m) {
  ^bb0(%x: i32, %y: i32):
    linalg.yield %x : i32
  } -> !m
  return %0 : !m
}

func.func @merged(%a: tensor<2x3x4xi32>, %b: tensor<3x4x2xi32>, %c: tensor<4x3x2xi32>, %v: tensor<3xi32>, %m: tensor<3x4xi32>)
    -> (tensor<4x3x2xi32>, tensor<2x3x4xi32>) {
  %0 = linalg.transpose ins(%a : tensor<2x3x4xi32>) outs(%b : tensor<3x4x2xi32>) permutation = [1, 2, 0]
  %1 = linalg.transpose ins(%0 : tensor<3x4x2xi32>) outs(%c : tensor<4x3x2xi32>) permutation = [1, 0, 2]
  %2 = linalg.broadcast ins(%v : tensor<3xi32>) outs(%m : tensor<3x4xi32>) dimensions = [1]
  %3 = linalg.broadcast ins(%2 : tensor<3x4xi32>) outs(%a : tensor<2x3x4xi32>) dimensions = [0]
  return %1, %3 : tensor<4x3x2xi32>, tensor<2x3x4xi32>
}

func.func @needless_operands(%a: !v, %b: !v) -> !v {
  %0:2 = linalg.generic {indexing_maps = [#id, #id, #id, #id, #id], iterator_types = ["parallel"]}
      ins(%a, %b, %a : !v, !v, !v) outs(%b, %b : !v, !v) {
  ^bb0(%x: i32, %unused: i32, %again: i32, %y: i32, %z: i32):
    %sum = arith.addi %x, %y : i32
    %square = arith.muli %x, %again : i32
    linalg.yield %y, %square : i32, i32
  } -> (!v, !v)
  return %0#1 : !v
}

func.func @an_unused_input_bounds_a_loop(%a: !m, %b: !v) -> !v {
  %0 = linalg.generic {indexing_maps = [#id2, #row], iterator_types = ["parallel", "reduction"]} ins(%a : !m) outs(%b : !v) {
  ^bb0(%unused: i32, %y: i32):
    %double = arith.addi %y, %y : i32
    linalg.yield %double : i32
  } -> !v
  return %0 : !v
}

func.func @one_iteration(%t: tensor<1x4xindex>) -> tensor<1x4xindex> {
  %0 = linalg.map outs(%t : tensor<1x4xindex>) (%x: index) {
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %sum = arith.addi %i, %j : index
    linalg.yield %sum : index
  }
  return %0 : tensor<1x4xindex>
}

func.func @fills(%x: i32, %m: !m, %other: !m, %tiles: tensor<2x4x2xi32>) -> (i32, !m, !m, tensor<2x4x2xi32>, tensor<5x4xi32>) {
  %c1 = arith.constant 1 : index
  %filled = linalg.fill ins(%x : i32) outs(%m : !m) -> !m
  %0 = tensor.extract %filled[%c1, %c1] : !m
  %1 = linalg.transpose ins(%filled : !m) outs(%other : !m) permutation = [1, 0]
  %2 = linalg.copy ins(%other : !m) outs(%filled : !m) -> !m
  %3 = linalg.pack %filled inner_dims_pos = [0] inner_tiles = [2] into %tiles : !m -> tensor<2x4x2xi32>
  %4 = tensor.pad %filled low[1, 0] high[0, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %x : i32
  } : !m to tensor<5x4xi32>
  return %0, %1, %2, %3, %4 : i32, !m, !m, tensor<2x4x2xi32>, tensor<5x4xi32>
}

func.func @fills_that_are_moved(%x: i32, %m: !m, %v: !v) -> tensor<20xi32> {
  %0 = linalg.fill ins(%x : i32) outs(%m : !m) -> !m
  %1 = tensor.collapse_shape %0 [[0, 1]] : !m into tensor<16xi32>
  %2 = linalg.fill ins(%x : i32) outs(%v : !v) -> !v
  %3 = tensor.concat dim(0) %1, %2 : (tensor<16xi32>, !v) -> tensor<20xi32>
  return %3 : tensor<20xi32>
}

func.func @round_trips(%x: i32, %v: tensor<3xi32>, %w: tensor<3xi32>, %tiles: tensor<2x2xi32>, %full: !v)
    -> (tensor<3xi32>, tensor<2x2xi32>, tensor<2x2xi32>) {
  %0 = linalg.pack %v padding_value(%x : i32) inner_dims_pos = [0] inner_tiles = [2] into %tiles : tensor<3xi32> -> tensor<2x2xi32>
  %1 = linalg.unpack %0 inner_dims_pos = [0] inner_tiles = [2] into %w : tensor<2x2xi32> -> tensor<3xi32>
  %2 = linalg.unpack %tiles inner_dims_pos = [0] inner_tiles = [2] into %full : tensor<2x2xi32> -> !v
  %3 = linalg.pack %2 padding_value(%x : i32) inner_dims_pos = [0] inner_tiles = [2] into %0 : !v -> tensor<2x2xi32>
  // This one replaces an element with the padding.
  %4 = linalg.unpack %tiles inner_dims_pos = [0] inner_tiles = [2] into %w : tensor<2x2xi32> -> tensor<3xi32>
  %5 = linalg.pack %4 padding_value(%x : i32) inner_dims_pos = [0] inner_tiles = [2] into %tiles : tensor<3xi32> -> tensor<2x2xi32>
  return %1, %3, %5 : tensor<3xi32>, tensor<2x2xi32>, tensor<2x2xi32>
}

func.func @static_tiles(%m: !m, %tiles: tensor<2x4x2xi32>, %x: i32, %other: !m) -> (tensor<?x?x?xi32>, !m) {
  %c2 = arith.constant 2 : index
  %forgotten = tensor.cast %tiles : tensor<2x4x2xi32> to tensor<?x?x?xi32>
  %0 = linalg.pack %m inner_dims_pos = [0] inner_tiles = [%c2] into %forgotten : !m -> tensor<?x?x?xi32>
  %filled = linalg.fill ins(%x : i32) outs(%other : !m) -> !m
  %1 = linalg.unpack %forgotten inner_dims_pos = [0] inner_tiles = [%c2] into %filled : tensor<?x?x?xi32> -> !m
  return %0, %1 : tensor<?x?x?xi32>, !m
}

func.func @softmax(%in: memref<4xf32>, %out: memref<4xf32>) {
  %forgotten = memref.cast %in : memref<4xf32> to memref<?xf32>
  linalg.softmax dimension(0) ins(%forgotten : memref<?xf32>) outs(%out : memref<4xf32>)
  return
}

func.func @transpose_before_broadcast(%m: tensor<2x?xi32>, %a: tensor<2x4x?xi32>, %b: tensor<?x2x4xi32>) -> tensor<?x2x4xi32> {
  %0 = linalg.broadcast ins(%m : tensor<2x?xi32>) outs(%a : tensor<2x4x?xi32>) dimensions = [1]
  %1 = linalg.transpose ins(%0 : tensor<2x4x?xi32>) outs(%b : tensor<?x2x4xi32>) permutation = [2, 0, 1]
  return %1 : tensor<?x2x4xi32>
}

func.func @splats(%tiles: tensor<2x2xi32>, %v: tensor<3xi32>) -> (tensor<2x2xi32>, tensor<2x2xi32>, tensor<3xi32>) {
  %seven = arith.constant 7 : i32
  %zero = arith.constant 0 : i32
  %sevens = arith.constant dense<7> : tensor<3xi32>
  %0 = linalg.pack %sevens padding_value(%seven : i32) inner_dims_pos = [0] inner_tiles = [2] into %tiles : tensor<3xi32> -> tensor<2x2xi32>
  %1 = linalg.pack %sevens padding_value(%zero : i32) inner_dims_pos = [0] inner_tiles = [2] into %tiles : tensor<3xi32> -> tensor<2x2xi32>
  %2 = linalg.unpack %0 inner_dims_pos = [0] inner_tiles = [2] into %v : tensor<2x2xi32> -> tensor<3xi32>
  return %0, %1, %2 : tensor<2x2xi32>, tensor<2x2xi32>, tensor<3xi32>
}

// The second slice drops a whole tile, which an unpack cannot.
func.func @slices_of_an_unpack(%tiles: tensor<2x2xi32>, %v: !v) -> (tensor<3xi32>, tensor<2xi32>) {
  %0 = linalg.unpack %tiles inner_dims_pos = [0] inner_tiles = [2] into %v : tensor<2x2xi32> -> !v
  %1 = tensor.extract_slice %0[0] [3] [1] : !v to tensor<3xi32>
  %2 = linalg.unpack %tiles inner_dims_pos = [0] inner_tiles = [2] into %v : tensor<2x2xi32> -> !v
  %3 = tensor.extract_slice %2[0] [2] [1] : !v to tensor<2xi32>
  return %1, %3 : tensor<3xi32>, tensor<2xi32>
}
