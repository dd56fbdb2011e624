// RUN: hir-opt %s

func.func @f(%a: index, %t: tensor<4xf32>, %m: memref<4xf32>) {
  "test.compare"(%a, %a) : (index, index) -> ()
  %bound = "test.reify_bound"(%t) {dim = 0, type = "UB", constant} : (tensor<4xf32>) -> index
  %small = test.with_bounds {umin = 0 : index, umax = 1 : index, smin = 0 : index, smax = 1 : index} : index
  %next = test.increment %small : index
  %same = test.reflect_bounds {smax = 2 : index} %next : index
  test.destination_style_op outs(%m : memref<4xf32>)
  %new = test.destination_style_op ins(%t : tensor<4xf32>) outs(%t : tensor<4xf32>) (%a : index) -> tensor<4xf32>
  return
}

// A map gets no alias for being in an argument's attributes.
func.func @layout(%t: tensor<4xf32> {bufferization.buffer_layout = affine_map<(d0) -> (d0 + 1)>}) {
  return
}
