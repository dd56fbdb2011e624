// RUN: hir-opt %s --loop-invariant-code-motion --canonicalize --remarks

// The tensor lives in the buffer, so it is read before that is freed.
func.func @read_before_free(%n: index, %x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%unused = %x) -> i64 {
    %buffer = memref.alloc() : memref<4xi64>
    linalg.fill ins(%x : i64) outs(%buffer : memref<4xi64>)
    %t = bufferization.to_tensor %buffer restrict : memref<4xi64> to tensor<4xi64>
    %element = tensor.extract %t[%c1] : tensor<4xi64>
    memref.dealloc %buffer : memref<4xi64>
    scf.yield %element : i64
  }
  return %last : i64
}

// The first insertion copies the buffer, and must do so before the stores.
func.func @copy_before_write(%buffer: memref<4xi64>, %x: i64) -> tensor<4xi64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %t = bufferization.to_tensor %buffer restrict : memref<4xi64> to tensor<4xi64>
  %result = scf.for %i = %c0 to %c4 step %c1 iter_args(%a = %t) -> tensor<4xi64> {
    %old = tensor.extract %a[%c0] : tensor<4xi64>
    %new = arith.addi %old, %x : i64
    %next = tensor.insert %new into %a[%c0] : tensor<4xi64>
    memref.store %new, %buffer[%i] : memref<4xi64>
    scf.yield %next : tensor<4xi64>
  }
  return %result : tensor<4xi64>
}

// An affine loop that carried the tensor could not be bufferized. Only the product sinks.
func.func @no_first_tensor(%t: tensor<4xi64>, %m: memref<4xi64>, %k: index, %x: i64) -> i64 {
  %c2 = arith.constant 2 : index
  %last = affine.for %i = 0 to 4 iter_args(%unused = %x) -> i64 {
    %updated = tensor.insert %x into %t[%i] : tensor<4xi64>
    %stored = tensor.extract %updated[%k] : tensor<4xi64>
    memref.store %stored, %m[%i] : memref<4xi64>
    %element = tensor.extract %updated[%c2] : tensor<4xi64>
    %product = arith.muli %element, %x : i64
    affine.yield %product : i64
  }
  return %last : i64
}

// A placeholder for the slice would be in another memory space.
func.func @other_memory_space(%buffer: memref<8xi64, 1>, %m: memref<4xi64>, %offset: index, %p: i1) {
  %t = bufferization.to_tensor %buffer restrict : memref<8xi64, 1> to tensor<8xi64>
  affine.for %i = 0 to 4 {
    scf.if %p {
      %slice = tensor.extract_slice %t[%offset] [4] [1] : tensor<8xi64> to tensor<4xi64>
      %element = tensor.extract %slice[%i] : tensor<4xi64>
      memref.store %element, %m[%i] : memref<4xi64>
    }
  }
  return
}

// The loop would start from a slice in one memory space, and pass on a tensor in another.
func.func @slice_in_other_memory_space(%x: i64) -> tensor<8xi64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %shared = bufferization.alloc_tensor() {memory_space = 3} : tensor<8xi64>
  %t = linalg.fill ins(%x : i64) outs(%shared : tensor<8xi64>) -> tensor<8xi64>
  %empty = tensor.empty() : tensor<2xi64>
  %result = scf.for %i = %c0 to %c4 step %c1 iter_args(%a = %t) -> tensor<8xi64> {
    %old = tensor.extract_slice %a[1] [2] [1] : tensor<8xi64> to tensor<2xi64>
    %new = linalg.add ins(%old, %old : tensor<2xi64>, tensor<2xi64>) outs(%empty : tensor<2xi64>) -> tensor<2xi64>
    %next = tensor.insert_slice %new into %a[1] [2] [1] : tensor<2xi64> into tensor<8xi64>
    scf.yield %next : tensor<8xi64>
  }
  return %result : tensor<8xi64>
}
