// RUN: hir-opt %s --control-flow-sink

// The first read stays before the buffer is freed.
func.func @past_a_free(%t: tensor<4xi32>, %i: index, %c: i1) -> i32 {
  %m = memref.alloc() : memref<4xi32>
  %zero = arith.constant 0 : i32
  linalg.fill ins(%zero : i32) outs(%m : memref<4xi32>)
  %held = bufferization.to_tensor %m restrict : memref<4xi32> to tensor<4xi32>
  %early = tensor.extract %held[%i] : tensor<4xi32>
  memref.dealloc %m : memref<4xi32>
  %doubled = linalg.add ins(%t, %t : tensor<4xi32>, tensor<4xi32>) outs(%t : tensor<4xi32>) -> tensor<4xi32>
  %late = tensor.extract %doubled[%i] : tensor<4xi32>
  %result = scf.if %c -> i32 {
    %sum = arith.addi %early, %late : i32
    scf.yield %sum : i32
  } else {
    scf.yield %zero : i32
  }
  return %result : i32
}
