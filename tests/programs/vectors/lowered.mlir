// Programs that MLIR compiles. Each function takes nothing and prints its results.

func.func @shapes() {
  %g = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : vector<2x3xi32>
  %a = arith.constant dense<[7, 8, 9]> : vector<3xi32>
  %0 = vector.broadcast %a : vector<3xi32> to vector<2x3xi32>
  vector.print %0 : vector<2x3xi32>
  %1 = vector.transpose %g, [1, 0] : vector<2x3xi32> to vector<3x2xi32>
  vector.print %1 : vector<3x2xi32>
  %2 = vector.shape_cast %1 : vector<3x2xi32> to vector<6xi32>
  vector.print %2 : vector<6xi32>
  %3 = vector.bitcast %2 : vector<6xi32> to vector<3xi64>
  vector.print %3 : vector<3xi64>
  %4 = vector.shuffle %a, %2 [8, 0, 4] : vector<3xi32>, vector<6xi32>
  vector.print %4 : vector<3xi32>
  %5 = vector.interleave %a, %4 : vector<3xi32> -> vector<6xi32>
  vector.print %5 : vector<6xi32>
  %even, %odd = vector.deinterleave %2 : vector<6xi32> -> vector<3xi32>
  %6:3 = vector.to_elements %odd : vector<3xi32>
  %7 = vector.from_elements %6#2, %6#0 : vector<2x1xi32>
  vector.print %7 : vector<2x1xi32>
  %8 = vector.step : vector<3xindex>
  vector.print %8 : vector<3xindex>
  return
}

func.func @parts() {
  %g = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : vector<2x3xi32>
  %a = arith.constant dense<[7, 8, 9]> : vector<3xi32>
  %c2 = arith.constant 2 : index
  %0 = vector.extract %g[1, %c2] : i32 from vector<2x3xi32>
  vector.print %0 : i32
  %1 = vector.insert %a, %g[0] : vector<3xi32> into vector<2x3xi32>
  vector.print %1 : vector<2x3xi32>
  %2 = vector.extract_strided_slice %g {offsets = [0, 1], sizes = [2, 2], strides = [1, 1]} : vector<2x3xi32> to vector<2x2xi32>
  vector.print %2 : vector<2x2xi32>
  %3 = vector.insert_strided_slice %2, %1 {offsets = [0, 0], strides = [1, 1]} : vector<2x2xi32> into vector<2x3xi32>
  vector.print %3 : vector<2x3xi32>
  return
}

func.func @reductions() {
  %g = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : vector<2x3xi32>
  %a = arith.constant dense<[7, 8, 9]> : vector<3xi32>
  %k = arith.constant dense<[true, false, true]> : vector<3xi1>
  %pad = arith.constant -1 : i32
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %0 = vector.reduction <xor>, %a : vector<3xi32> into i32
  vector.print %0 : i32
  %1 = vector.mask %k { vector.reduction <mul>, %a, %pad : vector<3xi32> into i32 } : vector<3xi1> -> i32
  vector.print %1 : i32
  %box = vector.create_mask %c1, %c2 : vector<2x3xi1>
  vector.print %box : vector<2x3xi1>
  %2 = vector.mask %box { vector.multi_reduction <add>, %g, %a [0] : vector<2x3xi32> to vector<3xi32> } : vector<2x3xi1> -> vector<3xi32>
  vector.print %2 : vector<3xi32>
  %p = arith.constant dense<[1, -1]> : vector<2xi32>
  %3 = vector.mask %box { vector.outerproduct %p, %a, %g : vector<2xi32>, vector<3xi32> } : vector<2x3xi1> -> vector<2x3xi32>
  vector.print %3 : vector<2x3xi32>
  %4 = vector.mask %box { vector.contract {indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>], iterator_types = ["parallel", "reduction"]} %g, %a, %p : vector<2x3xi32>, vector<3xi32> into vector<2xi32> } : vector<2x3xi1> -> vector<2xi32>
  vector.print %4 : vector<2xi32>
  return
}

func.func @order_of_sums() {
  // A one is lost when it is added to the large number, and kept when that has cancelled.
  %terms = arith.constant dense<[1.0e10, -1.0e10, 2.0]> : vector<3xf32>
  %ones = arith.constant dense<1.0> : vector<3xf32>
  %one = arith.constant 1.0 : f32
  %acc = arith.constant dense<1.0> : vector<1xf32>
  %row = vector.broadcast %terms : vector<3xf32> to vector<1x3xf32>
  %0 = vector.reduction <add>, %terms, %one : vector<3xf32> into f32
  vector.print %0 : f32
  %1 = vector.multi_reduction <add>, %row, %acc [1] : vector<1x3xf32> to vector<1xf32>
  vector.print %1 : vector<1xf32>
  %2 = vector.contract {indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>], iterator_types = ["parallel", "reduction"]} %row, %ones, %acc : vector<1x3xf32>, vector<3xf32> into vector<1xf32>
  vector.print %2 : vector<1xf32>
  %3 = vector.contract {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>], iterator_types = ["reduction"]} %terms, %ones, %one : vector<3xf32>, vector<3xf32> into f32
  vector.print %3 : f32
  %4 = vector.fma %terms, %ones, %terms : vector<3xf32>
  vector.print %4 : vector<3xf32>
  return
}

func.func @transfers() {
  %g = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : vector<2x3xi32>
  %a = arith.constant dense<[7, 8, 9]> : vector<3xi32>
  %k = arith.constant dense<[true, false, true]> : vector<3xi1>
  %pad = arith.constant -1 : i32
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %m = memref.alloca() : memref<3x4xi32>
  %all = arith.constant dense<[[0, 1, 2, 3], [10, 11, 12, 13], [20, 21, 22, 23]]> : vector<3x4xi32>
  vector.transfer_write %all, %m[%c0, %c0] : vector<3x4xi32>, memref<3x4xi32>
  %0 = vector.transfer_read %m[%c2, %c2], %pad : memref<3x4xi32>, vector<2x3xi32>
  vector.print %0 : vector<2x3xi32>
  %1 = vector.transfer_read %m[%c0, %c1], %pad, %k {in_bounds = [true, true], permutation_map = affine_map<(i, j) -> (0, i)>} : memref<3x4xi32>, vector<2x3xi32>
  vector.print %1 : vector<2x3xi32>
  vector.transfer_write %g, %m[%c1, %c0] {permutation_map = affine_map<(i, j) -> (j, i)>} : vector<2x3xi32>, memref<3x4xi32>
  vector.mask %k { vector.transfer_write %a, %m[%c0, %c1] : vector<3xi32>, memref<3x4xi32> } : vector<3xi1>
  %after = vector.transfer_read %m[%c0, %c0], %pad : memref<3x4xi32>, vector<3x4xi32>
  vector.print %after : vector<3x4xi32>
  %t = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %new = vector.transfer_write %a, %t[%c2] : vector<3xi32>, tensor<4xi32>
  %2 = vector.transfer_read %new[%c1], %pad : tensor<4xi32>, vector<3xi32>
  vector.print %2 : vector<3xi32>
  %3 = vector.transfer_read %t[%c1], %pad : tensor<4xi32>, vector<3xi32>
  vector.print %3 : vector<3xi32>
  return
}

func.func @accesses() {
  %a = arith.constant dense<[7, 8, 9]> : vector<3xi32>
  %k = arith.constant dense<[true, false, true]> : vector<3xi1>
  %pad = arith.constant -1 : i32
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %m = memref.alloca() : memref<3x4xi32>
  %all = arith.constant dense<[[0, 1, 2, 3], [10, 11, 12, 13], [20, 21, 22, 23]]> : vector<3x4xi32>
  vector.transfer_write %all, %m[%c0, %c0] : vector<3x4xi32>, memref<3x4xi32>
  %offsets = arith.constant dense<[9, 100, 2]> : vector<3xi32>
  %0 = vector.load %m[%c0, %c2] : memref<3x4xi32>, vector<3xi32>
  vector.print %0 : vector<3xi32>
  %1 = vector.maskedload %m[%c1, %c1], %k, %a : memref<3x4xi32>, vector<3xi1>, vector<3xi32> into vector<3xi32>
  vector.print %1 : vector<3xi32>
  %2 = vector.expandload %m[%c1, %c1], %k, %a : memref<3x4xi32>, vector<3xi1>, vector<3xi32> into vector<3xi32>
  vector.print %2 : vector<3xi32>
  %3 = vector.gather %m[%c0, %c1] [%offsets], %k, %a : memref<3x4xi32>, vector<3xi32>, vector<3xi1>, vector<3xi32> into vector<3xi32>
  vector.print %3 : vector<3xi32>
  vector.store %a, %m[%c0, %c0] : memref<3x4xi32>, vector<3xi32>
  vector.maskedstore %m[%c1, %c0], %k, %a : memref<3x4xi32>, vector<3xi1>, vector<3xi32>
  vector.compressstore %m[%c2, %c0], %k, %a : memref<3x4xi32>, vector<3xi1>, vector<3xi32>
  vector.scatter %m[%c0, %c1] [%offsets], %k, %0 : memref<3x4xi32>, vector<3xi32>, vector<3xi1>, vector<3xi32>
  %after = vector.transfer_read %m[%c0, %c0], %pad : memref<3x4xi32>, vector<3x4xi32>
  vector.print %after : vector<3x4xi32>
  return
}

func.func @views() {
  %g = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : vector<2x3xi32>
  %a = arith.constant dense<[7, 8, 9]> : vector<3xi32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %whole = memref.alloca() : memref<vector<2x3xi32>>
  memref.store %g, %whole[] : memref<vector<2x3xi32>>
  %rows = vector.type_cast %whole : memref<vector<2x3xi32>> to memref<2xvector<3xi32>>
  %0 = vector.load %rows[%c1] : memref<2xvector<3xi32>>, vector<3xi32>
  vector.print %0 : vector<3xi32>
  memref.store %a, %rows[%c1] : memref<2xvector<3xi32>>
  %1 = memref.load %whole[] : memref<vector<2x3xi32>>
  vector.print %1 : vector<2x3xi32>
  return
}

func.func @text() {
  %floats = arith.constant dense<[0.1, 1.0e10, 123456.7, 1.0e-5, -0.0, 999999.5, 0xFFC00000, 0x7F800000]> : vector<8xf32>
  vector.print %floats : vector<8xf32>
  %half = arith.constant dense<0.3333> : vector<f16>
  vector.print %half : vector<f16>
  %narrow = arith.constant -1 : i4
  %index = arith.constant -1 : index
  vector.print punctuation <open>
  vector.print %narrow : i4 punctuation <comma>
  vector.print %index : index punctuation <close>
  vector.print str " and a string\n"
  return
}
