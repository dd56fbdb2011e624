// RUN: hir-opt %s

func.func @shapes(%f: f32, %z: vector<f32>, %a: vector<4xf32>, %b: vector<2x4xf32>, %s: vector<[4]xf32>, %i: index) {
  %0 = vector.broadcast %f : f32 to vector<2x[4]xf32>
  %1 = vector.broadcast %a {note} : vector<4xf32> to vector<2x4xf32>
  %2 = vector.shape_cast %b : vector<2x4xf32> to vector<8xf32>
  %3 = vector.bitcast %b : vector<2x4xf32> to vector<2x8xi16>
  %4 = vector.transpose %b, [1, 0] : vector<2x4xf32> to vector<4x2xf32>
  %5 = vector.shuffle %a, %2 [0, 11, -1] : vector<4xf32>, vector<8xf32>
  %6 = vector.shuffle %z, %z [1, 0] {note} : vector<f32>, vector<f32>
  %7 = vector.interleave %s, %s : vector<[4]xf32> -> vector<[8]xf32>
  %8:2 = vector.deinterleave %b : vector<2x4xf32> -> vector<2x2xf32>
  %9:4 = vector.to_elements %a : vector<4xf32>
  %10 = vector.from_elements %f, %9#1 : vector<1x2xf32>
  %11 = vector.step : vector<[4]xindex>
  %12 = vector.vscale
  %c4 = arith.constant 4 : index
  %13 = arith.muli %12, %c4 : index
  return
}

func.func @parts(%f: f32, %z: vector<f32>, %a: vector<4xf32>, %b: vector<2x4xf32>, %s: vector<[8]xf32>, %i: index) {
  %0 = vector.extract %b[1] : vector<4xf32> from vector<2x4xf32>
  %1 = vector.extract %b[%i, -1] {note} : f32 from vector<2x4xf32>
  %2 = vector.extract %z[] : f32 from vector<f32>
  %3 = vector.insert %a, %b[%i] : vector<4xf32> into vector<2x4xf32>
  %4 = vector.insert %f, %b[1, 3] : f32 into vector<2x4xf32>
  %5 = vector.extract_strided_slice %b {offsets = [1], sizes = [1], strides = [1]} : vector<2x4xf32> to vector<1x4xf32>
  %6 = vector.insert_strided_slice %a, %b {offsets = [1, 0], strides = [1]} : vector<4xf32> into vector<2x4xf32>
  %7 = vector.scalable.extract %s[4] : vector<4xf32> from vector<[8]xf32>
  %8 = vector.scalable.insert %a, %s[0] : vector<4xf32> into vector<[8]xf32>
  return
}

func.func @arithmetic(%f: f32, %a: vector<4xf32>, %b: vector<2x4xf32>, %c: vector<2xf32>) {
  %0 = vector.fma %a, %a, %a : vector<4xf32>
  %1 = vector.reduction <add>, %a : vector<4xf32> into f32
  %2 = vector.reduction <maximumf>, %a, %f fastmath<nnan,ninf> : vector<4xf32> into f32
  %3 = vector.multi_reduction <mul>, %b, %c {note} [1] : vector<2x4xf32> to vector<2xf32>
  %4:2 = vector.scan <add>, %b, %a {inclusive = true, reduction_dim = 0 : i64} : vector<2x4xf32>, vector<4xf32>
  %5 = vector.outerproduct %c, %a : vector<2xf32>, vector<4xf32>
  %6 = vector.outerproduct %c, %a, %b : vector<2xf32>, vector<4xf32>
  %7 = vector.outerproduct %a, %f, %a {kind = #vector.kind<minnumf>, note} : vector<4xf32>, f32
  %8 = vector.contract {
    indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>],
    iterator_types = ["parallel", "reduction"]
  } %b, %a, %c {note} : vector<2x4xf32>, vector<4xf32> into vector<2xf32>
  %9 = vector.contract {
    indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>],
    iterator_types = ["reduction"], kind = #vector.kind<maxnumf>
  } %a, %a, %f : vector<4xf32>, vector<4xf32> into f32
  return
}

func.func @transfers(%m: memref<?x?xf32>, %t: tensor<?x8xf32>, %n: memref<?xvector<4xf32>>, %i: index, %f: f32, %a: vector<4xf32>, %k: vector<4xi1>) {
  %0 = vector.transfer_read %m[%i, %i], %f : memref<?x?xf32>, vector<4xf32>
  %1 = vector.transfer_read %t[%i, %i], %f, %k {in_bounds = [false, true], permutation_map = affine_map<(i, j) -> (i, 0)>} : tensor<?x8xf32>, vector<4x2xf32>
  %2 = vector.transfer_read %n[%i], %a {in_bounds = [false]} : memref<?xvector<4xf32>>, vector<2x4xf32>
  %3 = vector.transfer_read %m[%i, %i], %f {note} : memref<?x?xf32>, vector<f32>
  vector.transfer_write %a, %m[%i, %i] {in_bounds = [true]} : vector<4xf32>, memref<?x?xf32>
  %4 = vector.transfer_write %a, %t[%i, %i], %k {permutation_map = affine_map<(i, j) -> (i)>} : vector<4xf32>, tensor<?x8xf32>
  return
}

func.func @accesses(%m: memref<4x8xf32>, %t: tensor<?xf32>, %i: index, %a: vector<4xf32>, %k: vector<4xi1>, %x: vector<4xi32>) {
  %0 = vector.load %m[%i, %i] {alignment = 16 : i64, nontemporal = true} : memref<4x8xf32>, vector<2x4xf32>
  vector.store %a, %m[%i, %i] : memref<4x8xf32>, vector<4xf32>
  %1 = vector.maskedload %m[%i, %i], %k, %a : memref<4x8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.maskedstore %m[%i, %i], %k, %a {alignment = 4 : i64} : memref<4x8xf32>, vector<4xi1>, vector<4xf32>
  %2 = vector.expandload %m[%i, %i], %k, %a : memref<4x8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.compressstore %m[%i, %i], %k, %a : memref<4x8xf32>, vector<4xi1>, vector<4xf32>
  %3 = vector.gather %t[%i] [%x], %k, %a : tensor<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.scatter %m[%i, %i] [%x], %k, %a : memref<4x8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
  %4 = vector.scatter %t[%i] [%x], %k, %a : tensor<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> -> tensor<?xf32>
  %5 = vector.type_cast %m : memref<4x8xf32> to memref<vector<4x8xf32>>
  return
}

func.func @masks(%m: memref<?xf32>, %i: index, %f: f32, %a: vector<4xf32>) {
  %0 = vector.constant_mask [1, 4] : vector<2x[4]xi1>
  %k = vector.create_mask %i : vector<4xi1>
  %1 = vector.mask %k { vector.reduction <add>, %a : vector<4xf32> into f32 } : vector<4xi1> -> f32
  %2 = vector.mask %k, %a { vector.transfer_read %m[%i], %f : memref<?xf32>, vector<4xf32> } {note} : vector<4xi1> -> vector<4xf32>
  vector.mask %k { vector.transfer_write %a, %m[%i] : vector<4xf32>, memref<?xf32> } : vector<4xi1>
  %3 = vector.mask %k {
    %r = vector.reduction <mul>, %a : vector<4xf32> into f32
    vector.yield %r : f32
  } : vector<4xi1> -> f32
  %4 = vector.mask %k, %a { vector.yield %a : vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  vector.mask %k { } : vector<4xi1>
  return
}

func.func @printing(%a: vector<4xf32>, %i: index) {
  vector.print %a : vector<4xf32>
  vector.print %i : index punctuation <comma> {note}
  vector.print punctuation <newline>
  vector.print punctuation #vector.punctuation<open>
  vector.print punctuation <newline> str "text\n"
  return
}
