// Programs that MLIR cannot compile. Each public function takes nothing and gives a tensor.

func.func private @grid() -> tensor<3x4xi64> {
  %0 = arith.constant dense<[[0, 1, 2, 3], [10, 11, 12, 13], [20, 21, 22, 23]]> : tensor<3x4xi64>
  return %0 : tensor<3x4xi64>
}

func.func @gathered_elements() -> tensor<3xi64> {
  %t = call @grid() : () -> tensor<3x4xi64>
  %at = arith.constant dense<[[2, 3], [0, 1], [2, 3]]> : tensor<3x2xi32>
  %0 = tensor.gather %t[%at] gather_dims([0, 1]) : (tensor<3x4xi64>, tensor<3x2xi32>) -> tensor<3xi64>
  return %0 : tensor<3xi64>
}

func.func @gathered_columns() -> tensor<2x3x1xi64> {
  %t = call @grid() : () -> tensor<3x4xi64>
  %at = arith.constant dense<[[3], [1]]> : tensor<2x1xindex>
  %0 = tensor.gather %t[%at] gather_dims([1]) unique : (tensor<3x4xi64>, tensor<2x1xindex>) -> tensor<2x3x1xi64>
  return %0 : tensor<2x3x1xi64>
}

func.func @scattered_columns() -> tensor<3x4xi64> {
  %t = call @grid() : () -> tensor<3x4xi64>
  %at = arith.constant dense<[[3], [0]]> : tensor<2x1xindex>
  %columns = arith.constant dense<[[-1, -2, -3], [-4, -5, -6]]> : tensor<2x3xi64>
  %0 = tensor.scatter %columns into %t[%at] scatter_dims([1]) unique : (tensor<2x3xi64>, tensor<3x4xi64>, tensor<2x1xindex>) -> tensor<3x4xi64>
  return %0 : tensor<3x4xi64>
}

func.func @bits_of_floats() -> tensor<2xi32> {
  %t = arith.constant dense<[1.0, -0.0]> : tensor<2xf32>
  %0 = tensor.bitcast %t : tensor<2xf32> to tensor<2xi32>
  return %0 : tensor<2xi32>
}

// The first buffer is retained through a view, and so can still be read. The second is listed twice, and is freed once.
func.func @ownerships() -> tensor<3xi1> {
  %true = arith.constant true
  %false = arith.constant false
  %c0 = arith.constant 0 : index
  %a = memref.alloc() : memref<2xi1>
  %b = memref.alloc() : memref<2xi1>
  %c = memref.alloc() : memref<2xi1>
  %view = memref.cast %a : memref<2xi1> to memref<?xi1>
  memref.store %true, %a[%c0] : memref<2xi1>
  %owns:2 = bufferization.dealloc (%a, %b, %b, %c : memref<2xi1>, memref<2xi1>, memref<2xi1>, memref<2xi1>)
      if (%true, %true, %true, %false) retain (%view, %c : memref<?xi1>, memref<2xi1>)
  %x = memref.load %view[%c0] : memref<?xi1>
  %0 = tensor.from_elements %owns#0, %owns#1, %x : tensor<3xi1>
  return %0 : tensor<3xi1>
}

// Each iteration sees the buffer as it is then, so the store stays in the loop and the conversion does too.
func.func @buffer_read_in_a_loop() -> tensor<3xindex> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %cell = memref.alloca() : memref<index>
  %init = tensor.empty() : tensor<3xindex>
  %0 = scf.for %i = %c0 to %c3 step %c1 iter_args(%seen = %init) -> (tensor<3xindex>) {
    memref.store %i, %cell[] : memref<index>
    %t = bufferization.to_tensor %cell : memref<index> to tensor<index>
    %x = tensor.extract %t[] : tensor<index>
    %next = tensor.insert %x into %seen[%i] : tensor<3xindex>
    scf.yield %next : tensor<3xindex>
  }
  return %0 : tensor<3xindex>
}

// Each conversion gives a buffer that has not been written yet.
func.func @buffers_of_one_tensor() -> tensor<2xi64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %t = call @grid() : () -> tensor<3x4xi64>
  %init = tensor.empty() : tensor<2xi64>
  %0 = scf.for %i = %c0 to %c2 step %c1 iter_args(%seen = %init) -> (tensor<2xi64>) {
    %a = bufferization.to_buffer %t : tensor<3x4xi64> to memref<3x4xi64>
    %b = bufferization.to_buffer %t : tensor<3x4xi64> to memref<3x4xi64>
    %x = memref.load %a[%c1, %c1] : memref<3x4xi64>
    %twice = arith.addi %x, %x : i64
    memref.store %twice, %a[%c1, %c1] : memref<3x4xi64>
    %y = memref.load %b[%c1, %c1] : memref<3x4xi64>
    %next = tensor.insert %y into %seen[%i] : tensor<2xi64>
    scf.yield %next : tensor<2xi64>
  }
  return %0 : tensor<2xi64>
}
