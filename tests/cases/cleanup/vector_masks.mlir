// RUN: hir-opt %s --canonicalize=test-convergence=true --cse

func.func @bounds(%n: index) -> (vector<4x4xi1>, vector<4x4xi1>, vector<[4]xi1>, vector<[4]xi1>) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c9 = arith.constant 9 : index
  %box = vector.create_mask %c3, %c9 : vector<4x4xi1>
  %none = vector.create_mask %n, %c0 : vector<4x4xi1>
  %scale = vector.vscale
  %length = arith.muli %scale, %c4 : index
  %all = vector.create_mask %length : vector<[4]xi1>
  %unknown = vector.create_mask %c4 : vector<[4]xi1>
  return %box, %none, %all, %unknown : vector<4x4xi1>, vector<4x4xi1>, vector<[4]xi1>, vector<[4]xi1>
}

func.func @parts(%n: index) -> (vector<4x3xi1>, vector<4xi1>, vector<4xi1>, vector<2x2xi1>, vector<4xi1>) {
  %c2 = arith.constant 2 : index
  %mask = vector.create_mask %c2, %n : vector<3x4xi1>
  %turned = vector.transpose %mask, [1, 0] : vector<3x4xi1> to vector<4x3xi1>
  %inside = vector.extract %mask[1] : vector<4xi1> from vector<3x4xi1>
  %outside = vector.extract %mask[2] : vector<4xi1> from vector<3x4xi1>
  %box = vector.constant_mask [2, 3] : vector<3x4xi1>
  %slice = vector.extract_strided_slice %box {offsets = [1, 1], sizes = [2, 2], strides = [1, 1]} : vector<3x4xi1> to vector<2x2xi1>
  %column = vector.constant_mask [3, 1] : vector<4x1xi1>
  %row = vector.shape_cast %column : vector<4x1xi1> to vector<4xi1>
  return %turned, %inside, %outside, %slice, %row : vector<4x3xi1>, vector<4xi1>, vector<4xi1>, vector<2x2xi1>, vector<4xi1>
}

func.func @all_true(%t: tensor<8xi32>, %m: memref<8xi32>, %a: vector<4xi32>, %x: i32) -> (i32, vector<4xi32>, vector<4xi32>) {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %all = vector.create_mask %c4 : vector<4xi1>
  %sum = vector.mask %all { vector.reduction <add>, %a : vector<4xi32> into i32 } : vector<4xi1> -> i32
  %read = vector.mask %all { vector.transfer_read %t[%c1], %x : tensor<8xi32>, vector<4xi32> } : vector<4xi1> -> vector<4xi32>
  vector.transfer_write %a, %m[%c1], %all : vector<4xi32>, memref<8xi32>
  %loaded = vector.maskedload %m[%c4], %all, %a {alignment = 4} : memref<8xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  vector.compressstore %m[%c4], %all, %read : memref<8xi32>, vector<4xi1>, vector<4xi32>
  return %sum, %read, %loaded : i32, vector<4xi32>, vector<4xi32>
}

func.func @all_false(%t: tensor<8xi32>, %m: memref<8xi32>, %a: vector<4xi32>, %i: index) -> (vector<4xi32>, vector<4xi32>, tensor<8xi32>) {
  %none = vector.constant_mask [0] : vector<4xi1>
  %0 = vector.expandload %m[%i], %none, %a : memref<8xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  vector.maskedstore %m[%i], %none, %a : memref<8xi32>, vector<4xi1>, vector<4xi32>
  %1 = vector.gather %t[%i] [%a], %none, %a : tensor<8xi32>, vector<4xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  %2 = vector.scatter %t[%i] [%a], %none, %a : tensor<8xi32>, vector<4xi32>, vector<4xi1>, vector<4xi32> -> tensor<8xi32>
  return %0, %1, %2 : vector<4xi32>, vector<4xi32>, tensor<8xi32>
}

// A plain load needs adjacent elements.
func.func @strided(%m: memref<8xi32, strided<[2]>>, %a: vector<4xi32>) -> vector<4xi32> {
  %c0 = arith.constant 0 : index
  %all = vector.constant_mask [4] : vector<4xi1>
  %0 = vector.maskedload %m[%c0], %all, %a : memref<8xi32, strided<[2]>>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  return %0 : vector<4xi32>
}

func.func @masked_op_is_no_other(%a: vector<4xi32>, %b: vector<4xi32>, %k: vector<4xi1>) -> (i32, i32, vector<4xi32>) {
  %plain = vector.reduction <add>, %a : vector<4xi32> into i32
  %masked = vector.mask %k { vector.reduction <add>, %a : vector<4xi32> into i32 } : vector<4xi1> -> i32
  %chosen = vector.mask %k, %b { vector.yield %a : vector<4xi32> } : vector<4xi1> -> vector<4xi32>
  return %plain, %masked, %chosen : i32, i32, vector<4xi32>
}
