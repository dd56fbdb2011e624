// RUN: hir-opt %s --allow-unregistered-dialect

// Other releases of MLIR define these ops.
func.func @other_releases(%f: f32, %t: tensor<4xf32>) {
  %0 = "vector.splat"(%f) : (f32) -> vector<4xf32>
  %1 = "tensor.pack"(%t) : (tensor<4xf32>) -> tensor<2x2xf32>
  %2 = "bufferization.to_memref"(%t) : (tensor<4xf32>) -> memref<4xf32>
  return
}
