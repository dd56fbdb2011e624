// RUN: hir-opt %s

func.func @create(%n: index, %x: f32) {
  %0 = tensor.empty() : tensor<4xf32>
  %1 = tensor.empty(%n, %n) {note} : tensor<?x4x?xf32, "encoding">
  %2 = tensor.splat %x : tensor<4xf32>
  %3 = tensor.splat %x[%n] : tensor<?x2xf32>
  %4 = tensor.from_elements %x, %x : tensor<1x2xf32>
  %5 = tensor.from_elements %n : tensor<index>
  %6 = tensor.from_elements : tensor<0xf32>
  %7 = tensor.generate %n {
  ^bb0(%i: index, %j: index):
    tensor.yield %j : index
  } {note} : tensor<?x3xindex>
  %8 = tensor.generate {
    tensor.yield %x : f32
  } : tensor<f32>
  return
}

func.func @shapes(%t: tensor<4x?xf32>, %u: tensor<*xf32>, %sizes: tensor<2xi32>, %n: index) {
  %0 = tensor.dim %t, %n : tensor<4x?xf32>
  %1 = tensor.dim {note} %u, %n : tensor<*xf32>
  %2 = tensor.rank %u : tensor<*xf32>
  %3 = tensor.cast %t : tensor<4x?xf32> to tensor<?x8xf32>
  %4 = tensor.cast %u : tensor<*xf32> to tensor<f32>
  %5 = tensor.bitcast %t : tensor<4x?xf32> to tensor<4x?xui32>
  %6 = tensor.collapse_shape %t [[0, 1]] : tensor<4x?xf32> into tensor<?xf32>
  %7 = tensor.expand_shape %t [[0, 1], [2]] output_shape [2, 2, %n] : tensor<4x?xf32> into tensor<2x2x?xf32>
  %8 = tensor.expand_shape %4 [] output_shape [1] : tensor<f32> into tensor<1xf32>
  %9 = tensor.collapse_shape %8 [] : tensor<1xf32> into tensor<f32>
  %10 = tensor.reshape %u(%sizes) : (tensor<*xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  return
}

func.func @parts(%t: tensor<4x?xf32>, %at: tensor<3x1xindex>, %n: index, %x: f32) {
  %0 = tensor.extract %t[%n, %n] : tensor<4x?xf32>
  %1 = tensor.insert %x into %t[%n, %n] : tensor<4x?xf32>
  %2 = tensor.extract_slice %t[1, %n] [1, %n] [1, %n] : tensor<4x?xf32> to tensor<?xf32>
  %3 = tensor.insert_slice %2 into %t[%n, 0] [1, %n] [1, 2] {note} : tensor<?xf32> into tensor<4x?xf32>
  %4 = tensor.gather %t[%at] gather_dims([0]) : (tensor<4x?xf32>, tensor<3x1xindex>) -> tensor<3x1x?xf32>
  %5 = tensor.gather %t[%at] gather_dims([1]) unique : (tensor<4x?xf32>, tensor<3x1xindex>) -> tensor<3x4xf32>
  %6 = tensor.scatter %5 into %t[%at] scatter_dims([1]) unique : (tensor<3x4xf32>, tensor<4x?xf32>, tensor<3x1xindex>) -> tensor<4x?xf32>
  %7 = tensor.concat dim(0) %t, %5 : (tensor<4x?xf32>, tensor<3x4xf32>) -> tensor<7x4xf32>
  %8 = tensor.pad %t low[1, %n] high[2, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %x : f32
  } : tensor<4x?xf32> to tensor<7x?xf32>
  %9 = tensor.pad %2 nofold low[0] high[%n] {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } {note} : tensor<?xf32> to tensor<8xf32>
  %10 = scf.forall (%i) in (4) shared_outs(%shared = %t) -> (tensor<4x?xf32>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %2 into %shared[%i, 0] [1, %n] [1, 1] : tensor<?xf32> into tensor<4x?xf32>
    }
  }
  return
}

func.func @size_as_symbol(%t: tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  affine.for %i = 0 to 4 {
    %size = tensor.dim %t, %c0 : tensor<?xf32>
    affine.for %j = 0 to %size {
    }
  }
  return
}
