// RUN: hir-opt %s --canonicalize=test-convergence=true

func.func @allocations(%n: index) -> (tensor<?x?xi32>, index) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %unused = bufferization.alloc_tensor() : tensor<4xi32>
  %t = bufferization.alloc_tensor(%n, %c4) : tensor<?x?xi32>
  %size = tensor.dim %t, %c0 : tensor<?x?xi32>
  return %t, %size : tensor<?x?xi32>, index
}

func.func @size_of_buffer(%m: memref<?xi32>) -> index {
  %c0 = arith.constant 0 : index
  %t = bufferization.to_tensor %m restrict writable : memref<?xi32> to tensor<?xi32>
  %size = tensor.dim %t, %c0 : tensor<?xi32>
  return %size : index
}

// The second tensor is made after a write to the buffer.
func.func @there_and_back(%t: tensor<i32>, %x: i32) -> (tensor<i32>, tensor<i32>) {
  %m = bufferization.to_buffer %t : tensor<i32> to memref<i32>
  %same = bufferization.to_tensor %m : memref<i32> to tensor<i32>
  memref.store %x, %m[] : memref<i32>
  %changed = bufferization.to_tensor %m : memref<i32> to tensor<i32>
  return %same, %changed : tensor<i32>, tensor<i32>
}

func.func @false_conditions(%m: memref<i32>, %c: i1) -> i1 {
  %false = arith.constant false
  %new = memref.alloc() : memref<i32>
  bufferization.dealloc (%m, %new : memref<i32>, memref<i32>) if (%false, %c)
  %owns = bufferization.dealloc (%m : memref<i32>) if (%false) retain (%m : memref<i32>)
  return %owns : i1
}
