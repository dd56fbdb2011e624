// RUN: hir-opt %s --convert-linalg-to-loops

func.func @product(%a: memref<?x?xf32>, %b: memref<?x3xf16>, %c: memref<?x3xf32>) {
  linalg.matmul ins(%a, %b : memref<?x?xf32>, memref<?x3xf16>) outs(%c : memref<?x3xf32>)
  return
}

func.func @strided_window(%image: memref<1x9x2xi32>, %window: memref<2xi32>, %pooled: memref<1x3x2xi32>) {
  linalg.pooling_nwc_max {strides = dense<2> : tensor<1xi64>, dilations = dense<3> : tensor<1xi64>}
      ins(%image, %window : memref<1x9x2xi32>, memref<2xi32>) outs(%pooled : memref<1x3x2xi32>)
  return
}

func.func @no_loops(%x: f32, %cell: memref<f32>) {
  linalg.fill ins(%x : f32) outs(%cell : memref<f32>)
  return
}

func.func @indices_and_two_outputs(%in: memref<1x2xindex>, %a: memref<3x4xindex>, %b: memref<4xindex, strided<[2]>>) {
  linalg.generic {
    indexing_maps = [affine_map<(i, j) -> (0, j floordiv 2)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>],
    iterator_types = ["reduction", "parallel"]
  } ins(%in : memref<1x2xindex>) outs(%a, %b : memref<3x4xindex>, memref<4xindex, strided<[2]>>) {
  ^bb0(%x: index, %y: index, %sum: index):
    %i = linalg.index 0 : index
    %next = arith.addi %sum, %x : index
    linalg.yield %i, %next : index, index
  }
  return
}

func.func @nested(%outer: memref<2xindex>, %inner: memref<3xindex>) {
  linalg.map outs(%outer : memref<2xindex>) (%a: index) {
    %i = linalg.index 0 : index
    linalg.map outs(%inner : memref<3xindex>) (%b: index) {
      %j = linalg.index 0 : index
      %sum = arith.addi %i, %j : index
      linalg.yield %sum : index
    }
    linalg.yield %i : index
  }
  return
}

func.func @tensors_stay(%x: f32, %t: tensor<4xf32>) -> tensor<4xf32> {
  %filled = linalg.fill ins(%x : f32) outs(%t : tensor<4xf32>) -> tensor<4xf32>
  return %filled : tensor<4xf32>
}
