// RUN: hir-opt %s --allow-unregistered-dialect

#id = affine_map<(i, j) -> (i, j)>
#swap = affine_map<(i, j) -> (j, i)>
#row = affine_map<(i, j) -> (i)>
#lhs = affine_map<(m, n, k) -> (m, k)>
#rhs = affine_map<(m, n, k) -> (n, k)>
#out = affine_map<(m, n, k) -> (m, n)>
#trait = {indexing_maps = [#id, #row], iterator_types = ["parallel", "reduction"]}
!v = tensor<4xf32>
!m = tensor<4x4xf32>
!b = tensor<4x4x4xf32>

func.func @generic(%m: !m, %v: !v, %x: f32, %buffer: memref<4x?xf32>) {
  %0 = linalg.generic #trait ins(%m : !m) outs(%v : !v) {
  ^bb0(%element: f32, %sum: f32):
    %next = arith.addf %element, %sum : f32
    linalg.yield %next : f32
  } -> !v
  %1:2 = linalg.generic {doc = "twice", indexing_maps = [affine_map<(i, j) -> ()>, #id, #swap],
                         iterator_types = ["parallel", "parallel"], library_call = "f", early}
      ins(%x : f32) outs(%m, %m : !m, !m) attrs = {late} {
  ^bb0(%a: f32, %b: f32, %c: f32):
    %j = linalg.index 1 {note} : index
    linalg.yield %a, %b {note} : f32, f32
  } -> (!m, !m)
  linalg.generic {indexing_maps = [#id], iterator_types = ["parallel", "parallel"]} ins(%buffer : memref<4x?xf32>) {
  ^bb0(%a: f32):
    linalg.yield
  }
  return
}

func.func @payloads(%m: !m, %v: !v, %x: f32, %n: memref<4xi32>, %sum: memref<i32>) {
  %0 = linalg.map { arith.addf {fastmath = #arith.fastmath<fast>, note} } ins(%m, %m : !m, !m) outs(%m : !m) {note}
  %1 = linalg.map ins(%m, %m : !m, !m) outs(%m : !m) (%a: f32, %b: f32, %c: f32) {
    %difference = arith.subf %b, %a : f32
    linalg.yield %difference : f32
  }
  %2 = linalg.map outs(%m : !m) (%a: f32) {
    linalg.yield %x : f32
  }
  %3 = linalg.reduce { arith.addf } ins(%m : !m) outs(%v : !v) dimensions = [1] {note}
  %4:2 = linalg.reduce ins(%m, %m : !m, !m) outs(%v, %v : !v, !v) dimensions = [0] (%a: f32, %b: f32, %c: f32, %d: f32) {
    linalg.yield %a, %d : f32, f32
  }
  linalg.reduce { arith.addi } ins(%n : memref<4xi32>) outs(%sum : memref<i32>) dimensions = [0]
  return
}

func.func @rearrange(%m: !m, %b: !b, %v: !v) {
  %0 = linalg.transpose ins(%b : !b) outs(%b : !b) permutation = [1, 2, 0] {note}
  %1 = linalg.broadcast ins(%v : !v) outs(%b : !b) dimensions = [2, 0]
  %2 = linalg.elementwise kind=#linalg.elementwise_kind<add> {note} ins(%m, %m : !m, !m) outs(%m : !m) -> !m
  %3 = linalg.elementwise kind=#linalg.elementwise_kind<exp> indexing_maps = [#row, #swap] ins(%v : !v) outs(%m : !m) -> !m
  %4 = linalg.softmax {note} dimension(1) ins(%m : !m) outs(%m : !m) -> !m
  return
}

func.func @products(%m: !m, %b: !b, %bytes: tensor<4x4xi8>, %bits: tensor<4x4xi1>, %half: tensor<4x4xf16>) {
  %0 = linalg.matmul {early} ins(%m, %half : !m, tensor<4x4xf16>) outs(%m : !m) {late} -> !m
  %1 = linalg.matmul indexing_maps = [#lhs, #rhs, #out] {cast = #linalg.type_fn<cast_unsigned>}
      ins(%bytes, %bits : tensor<4x4xi8>, tensor<4x4xi1>) outs(%m : !m) -> !m
  %2 = linalg.matmul ins(%bits, %bytes : tensor<4x4xi1>, tensor<4x4xi8>) outs(%bits : tensor<4x4xi1>) -> tensor<4x4xi1>
  %3 = linalg.contract indexing_maps = [#lhs, #rhs, #out] ins(%m, %bits : !m, tensor<4x4xi1>) outs(%bytes : tensor<4x4xi8>) -> tensor<4x4xi8>
  %4 = linalg.batch_matmul ins(%b, %b : !b, !b) outs(%b : !b) -> !b
  %5 = linalg.batch_reduce_matmul
      indexing_maps = [affine_map<(b, m, n, k) -> (m, k)>, affine_map<(b, m, n, k) -> (b, n, k)>, affine_map<(b, m, n, k) -> (m, n)>]
      ins(%m, %b : !m, !b) outs(%m : !m) -> !m
  return
}

func.func @complex(%real: memref<4xi32>, %narrow: memref<4xcomplex<f32>>, %wide: memref<4xcomplex<f64>>) {
  linalg.copy ins(%real : memref<4xi32>) outs(%narrow : memref<4xcomplex<f32>>)
  linalg.copy ins(%narrow : memref<4xcomplex<f32>>) outs(%wide : memref<4xcomplex<f64>>)
  linalg.mul ins(%wide, %wide : memref<4xcomplex<f64>>, memref<4xcomplex<f64>>) outs(%wide : memref<4xcomplex<f64>>)
  return
}

func.func @pack(%m: tensor<5x8xf32>, %tiles: tensor<4x3x2x2xf32>, %some: tensor<5x?x?xf32>, %x: f32, %n: index) {
  %0 = linalg.pack %m padding_value(%x : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [2, 2]
      into %tiles {note} : tensor<5x8xf32> -> tensor<4x3x2x2xf32>
  %1 = linalg.pack %m inner_dims_pos = [1] inner_tiles = [%n] into %some : tensor<5x8xf32> -> tensor<5x?x?xf32>
  %2 = linalg.unpack %tiles outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [2, 2]
      into %m : tensor<4x3x2x2xf32> -> tensor<5x8xf32>
  %3 = linalg.unpack %some inner_dims_pos = [1] inner_tiles = [%n] into %m : tensor<5x?x?xf32> -> tensor<5x8xf32>
  return
}

func.func @winograd(%filter: tensor<2x3x3x5xf32>, %filters: tensor<6x6x5x2xf32>, %image: tensor<2x10x10x5xf32>,
                    %tiles: tensor<6x6x2x2x2x5xf32>, %result: tensor<2x8x8x5xf32>) {
  %0 = linalg.winograd_filter_transform fmr(F_4_3) ins(%filter : tensor<2x3x3x5xf32>) outs(%filters : tensor<6x6x5x2xf32>) -> tensor<6x6x5x2xf32>
  %1 = linalg.winograd_input_transform fmr(F_4_3) ins(%image : tensor<2x10x10x5xf32>) outs(%tiles : tensor<6x6x2x2x2x5xf32>) -> tensor<6x6x2x2x2x5xf32>
  %2 = linalg.winograd_output_transform fmr(F_4_3) ins(%tiles : tensor<6x6x2x2x2x5xf32>) outs(%result : tensor<2x8x8x5xf32>) -> tensor<2x8x8x5xf32>
  return
}

func.func private @attributes() attributes {
  functions = [#linalg.unary_fn<exp>, #linalg.binary_fn<max_signed>, #linalg.ternary_fn<select>],
  loop = #linalg.iterator_type<reduction>
}
