// RUN: hir-opt %s --canonicalize=test-convergence=true --cse

func.func @casts(%t: tensor<4x8xi32>, %m: memref<8xi32>, %g: vector<2x4xi32>, %k: vector<2x4xi1>, %x: i32) -> (tensor<?x?xi32>, vector<4xi32>) {
  %c3 = arith.constant 3 : index
  %any = tensor.cast %t : tensor<4x8xi32> to tensor<?x?xi32>
  %0 = vector.mask %k { vector.transfer_write %g, %any[%c3, %c3] : vector<2x4xi32>, tensor<?x?xi32> } : vector<2x4xi1> -> tensor<?x?xi32>
  %view = memref.cast %m : memref<8xi32> to memref<?xi32>
  %1 = vector.transfer_read %view[%c3], %x : memref<?xi32>, vector<4xi32>
  return %0, %1 : tensor<?x?xi32>, vector<4xi32>
}

func.func @clipped_read_back(%t: tensor<?xi32>, %a: vector<4xi32>, %i: index, %x: i32) -> (vector<4xi32>, vector<4xi32>) {
  %poison = ub.poison : i32
  %0 = vector.transfer_write %a, %t[%i] : vector<4xi32>, tensor<?xi32>
  %padded = vector.transfer_read %0[%i], %x : tensor<?xi32>, vector<4xi32>
  %unpadded = vector.transfer_read %0[%i], %poison : tensor<?xi32>, vector<4xi32>
  return %padded, %unpadded : vector<4xi32>, vector<4xi32>
}

#swap = affine_map<(i, j) -> (j, i)>
func.func @masked_read_back(%t: tensor<4x4xi32>, %g: vector<2x3xi32>, %other: vector<2x3xi32>, %k: vector<3x2xi1>, %x: i32) -> (vector<2x3xi32>, vector<2x3xi32>) {
  %c1 = arith.constant 1 : index
  %0 = vector.transfer_write %g, %t[%c1, %c1], %k {permutation_map = #swap} : vector<2x3xi32>, tensor<4x4xi32>
  %padded = vector.transfer_read %0[%c1, %c1], %x, %k {permutation_map = #swap} : tensor<4x4xi32>, vector<2x3xi32>
  %passed = vector.mask %k, %other { vector.transfer_read %0[%c1, %c1], %x {permutation_map = #swap} : tensor<4x4xi32>, vector<2x3xi32> } : vector<3x2xi1> -> vector<2x3xi32>
  return %padded, %passed : vector<2x3xi32>, vector<2x3xi32>
}

func.func @masked_load_back(%m: memref<8xi32>, %a: vector<4xi32>, %b: vector<4xi32>, %k: vector<4xi1>) -> vector<4xi32> {
  %c2 = arith.constant 2 : index
  vector.maskedstore %m[%c2], %k, %a : memref<8xi32>, vector<4xi1>, vector<4xi32>
  %0 = vector.maskedload %m[%c2], %k, %b : memref<8xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  return %0 : vector<4xi32>
}

func.func @rearranged(%t: tensor<4x4xi32>, %g: vector<2x3xi32>, %x: i32) -> vector<3x2x2xi32> {
  %c1 = arith.constant 1 : index
  %0 = vector.transfer_write %g, %t[%c1, %c1] : vector<2x3xi32>, tensor<4x4xi32>
  %1 = vector.transfer_read %0[%c1, %c1], %x {permutation_map = affine_map<(i, j) -> (j, 0, i)>} : tensor<4x4xi32>, vector<3x2x2xi32>
  return %1 : vector<3x2x2xi32>
}

func.func @whole_tensor(%from: tensor<4xi32>, %to: tensor<4xi32>, %k: vector<4xi1>, %x: i32) -> (tensor<4xi32>, tensor<4xi32>) {
  %c0 = arith.constant 0 : index
  %0 = vector.transfer_read %from[%c0], %x : tensor<4xi32>, vector<4xi32>
  %copy = vector.transfer_write %0, %to[%c0] : vector<4xi32>, tensor<4xi32>
  %mixture = vector.transfer_write %0, %to[%c0], %k : vector<4xi32>, tensor<4xi32>
  return %copy, %mixture : tensor<4xi32>, tensor<4xi32>
}

// The second store runs on into the row of the first.
func.func @past_the_row(%m: memref<2x4xi32>, %a: vector<4xi32>, %b: vector<4xi32>) -> vector<4xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  vector.store %a, %m[%c1, %c0] : memref<2x4xi32>, vector<4xi32>
  vector.store %b, %m[%c0, %c1] : memref<2x4xi32>, vector<4xi32>
  %0 = vector.load %m[%c1, %c0] : memref<2x4xi32>, vector<4xi32>
  return %0 : vector<4xi32>
}

func.func @within_the_row(%m: memref<2x8xi32>, %a: vector<4xi32>, %b: vector<4xi32>, %tile: index) -> vector<4xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %j = arith.muli %tile, %c4 : index
  vector.store %a, %m[%c1, %c0] : memref<2x8xi32>, vector<4xi32>
  vector.store %b, %m[%c0, %j] : memref<2x8xi32>, vector<4xi32>
  %0 = vector.load %m[%c1, %c0] : memref<2x8xi32>, vector<4xi32>
  return %0 : vector<4xi32>
}

func.func @adjacent_offsets(%m: memref<8xi32>, %n: memref<8xi32>, %a: vector<4xi32>, %k: vector<4xi1>) {
  %c2 = arith.constant 2 : index
  %step = vector.step : vector<4xindex>
  %counted = arith.constant dense<[0, 1, 2, 3]> : vector<4xi32>
  %0 = vector.gather %m[%c2] [%step], %k, %a : memref<8xi32>, vector<4xindex>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  vector.scatter %n[%c2] [%counted], %k, %0 : memref<8xi32>, vector<4xi32>, vector<4xi1>, vector<4xi32>
  return
}
