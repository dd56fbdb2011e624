// RUN: hir-opt %s

func.func @tensors(%t: tensor<?xf32> {bufferization.writable = true}, %n: index) {
  %0 = bufferization.alloc_tensor() : tensor<4xf32>
  %1 = bufferization.alloc_tensor(%n) size_hint=%n : tensor<?xf32>
  %2 = bufferization.alloc_tensor() copy(%t) {memory_space = 1 : i64} : tensor<?xf32>
  %3 = bufferization.materialize_in_destination %t in %0 : (tensor<?xf32>, tensor<4xf32>) -> tensor<4xf32>
  bufferization.dealloc_tensor %1 : tensor<?xf32>
  return
}

func.func @buffers(%t: tensor<?xf32>, %m: memref<?xf32>, %u: memref<*xf32>, %c: i1) {
  %0 = bufferization.to_tensor %m : memref<?xf32> to tensor<?xf32>
  %1 = bufferization.to_tensor %u restrict writable : memref<*xf32> to tensor<*xf32>
  %2 = bufferization.to_buffer %t : tensor<?xf32> to memref<?xf32>
  %3 = bufferization.to_buffer %t read_only {note} : tensor<?xf32> to memref<?xf32, strided<[?], offset: ?>, 1>
  bufferization.materialize_in_destination %t in restrict writable %m : (tensor<?xf32>, memref<?xf32>) -> ()
  %4 = bufferization.clone %m : memref<?xf32> to memref<?xf32>
  bufferization.dealloc
  bufferization.dealloc (%4 : memref<?xf32>) if (%c) {note}
  %5 = bufferization.dealloc retain (%m : memref<?xf32>)
  %6:2 = bufferization.dealloc (%m, %u : memref<?xf32>, memref<*xf32>) if (%c, %c) retain (%2, %u : memref<?xf32>, memref<*xf32>)
  return
}
