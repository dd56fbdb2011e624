// RUN: hir-opt %s --cse --canonicalize

func.func @past_another_write(%t: tensor<?xi32>, %i: index, %x: i32, %y: i32) -> (i32, i32, tensor<?xi32>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %j = arith.addi %i, %c1 : index
  %a = tensor.insert %x into %t[%i] : tensor<?xi32>
  %b = tensor.insert %y into %a[%j] : tensor<?xi32>
  %forwarded = tensor.extract %b[%i] : tensor<?xi32>
  %unknown = tensor.extract %b[%c2] : tensor<?xi32>
  return %forwarded, %unknown, %b : i32, i32, tensor<?xi32>
}

func.func @written_back_and_overwritten(%t: tensor<8xi32>, %x: tensor<2xi32>, %y: tensor<2xi32>) -> tensor<8xi32> {
  %slice = tensor.extract_slice %t[1] [4] [1] : tensor<8xi32> to tensor<4xi32>
  %a = tensor.insert_slice %slice into %t[1] [4] [1] : tensor<4xi32> into tensor<8xi32>
  %b = tensor.insert_slice %x into %a[5] [2] [1] : tensor<2xi32> into tensor<8xi32>
  %c = tensor.insert_slice %y into %b[5] [2] [1] : tensor<2xi32> into tensor<8xi32>
  return %c : tensor<8xi32>
}

// The last read overlaps the second write.
func.func @in_memory(%m: memref<12xi32>, %x: vector<4xi32>, %y: vector<4xi32>) -> (vector<4xi32>, vector<4xi32>) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  vector.store %x, %m[%c0] : memref<12xi32>, vector<4xi32>
  vector.store %y, %m[%c4] : memref<12xi32>, vector<4xi32>
  %forwarded = vector.load %m[%c0] : memref<12xi32>, vector<4xi32>
  vector.store %y, %m[%c2] : memref<12xi32>, vector<4xi32>
  %clobbered = vector.load %m[%c0] : memref<12xi32>, vector<4xi32>
  return %forwarded, %clobbered : vector<4xi32>, vector<4xi32>
}

func.func @unit_dimensions(%m: memref<2x4xi32>, %i: index, %j: index, %pad: i32) {
  %c0 = arith.constant 0 : index
  %wide = vector.transfer_read %m[%i, %c0], %pad {in_bounds = [true, true]} : memref<2x4xi32>, vector<1x4xi32>
  %row = vector.extract %wide[0] : vector<4xi32> from vector<1x4xi32>
  %doubled = arith.addi %row, %row : vector<4xi32>
  %widened = vector.broadcast %doubled : vector<4xi32> to vector<1x4xi32>
  vector.transfer_write %widened, %m[%j, %c0] {in_bounds = [true, true]} : vector<1x4xi32>, memref<2x4xi32>
  return
}

// With a stride of zero, both elements are written to one place.
func.func @stride_may_be_zero(%t: tensor<8xi32>, %x: tensor<2xi32>, %stride: index) -> tensor<2xi32> {
  %updated = tensor.insert_slice %x into %t[3] [2] [%stride] : tensor<2xi32> into tensor<8xi32>
  %read = tensor.extract_slice %updated[3] [2] [%stride] : tensor<8xi32> to tensor<2xi32>
  return %read : tensor<2xi32>
}

// The rows overlap, so only a write within one row is forwarded.
func.func @rows_overlap(%m: memref<2x4xi32, strided<[1, 1]>>, %rows: vector<2x4xi32>, %row: vector<4xi32>)
    -> (vector<2x4xi32>, vector<4xi32>) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0 : i32
  vector.transfer_write %rows, %m[%c0, %c0] : vector<2x4xi32>, memref<2x4xi32, strided<[1, 1]>>
  %both = vector.transfer_read %m[%c0, %c0], %pad : memref<2x4xi32, strided<[1, 1]>>, vector<2x4xi32>
  vector.transfer_write %row, %m[%c0, %c0] {in_bounds = [true]} : vector<4xi32>, memref<2x4xi32, strided<[1, 1]>>
  %one = vector.transfer_read %m[%c0, %c0], %pad {in_bounds = [true]} : memref<2x4xi32, strided<[1, 1]>>, vector<4xi32>
  return %both, %one : vector<2x4xi32>, vector<4xi32>
}

// The rows of a window into a matrix do not overlap, whatever their stride is.
func.func @rows_of_a_window(%m: memref<?x?xi32>, %rows: vector<2x2xi32>) -> vector<2x2xi32> {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0 : i32
  %tile = memref.subview %m[0, 0] [2, 2] [1, 1] : memref<?x?xi32> to memref<2x2xi32, strided<[?, 1]>>
  vector.transfer_write %rows, %tile[%c0, %c0] {in_bounds = [true, true]} : vector<2x2xi32>, memref<2x2xi32, strided<[?, 1]>>
  %read = vector.transfer_read %tile[%c0, %c0], %pad {in_bounds = [true, true]} : memref<2x2xi32, strided<[?, 1]>>, vector<2x2xi32>
  return %read : vector<2x2xi32>
}
