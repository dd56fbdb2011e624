// Programs that MLIR does not compile for every target. Each function takes nothing and prints its results.

func.func @scalable() {
  %c5 = arith.constant 5 : index
  %scale = vector.vscale
  vector.print %scale : index
  %step = vector.step : vector<[4]xindex>
  vector.print %step : vector<[4]xindex>
  %0 = vector.create_mask %c5 : vector<[4]xi1>
  vector.print %0 : vector<[4]xi1>
  %1 = vector.constant_mask [1, 2] : vector<2x[2]xi1>
  vector.print %1 : vector<2x[2]xi1>
  %fixed = vector.scalable.extract %step[6] : vector<2xindex> from vector<[4]xindex>
  vector.print %fixed : vector<2xindex>
  %scaled = vector.scalable.extract %step[2] : vector<[2]xindex> from vector<[4]xindex>
  vector.print %scaled : vector<[2]xindex>
  %2 = vector.scalable.insert %fixed, %step[2] : vector<2xindex> into vector<[4]xindex>
  vector.print %2 : vector<[4]xindex>
  %3 = vector.mask %0 { vector.reduction <maxsi>, %step : vector<[4]xindex> into index } : vector<[4]xi1> -> index
  vector.print %3 : index
  return
}

func.func @scans() {
  %g = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : vector<2x3xi32>
  %initial = arith.constant dense<[100, 200]> : vector<2xi32>
  %0:2 = vector.scan <add>, %g, %initial {inclusive = true, reduction_dim = 1} : vector<2x3xi32>, vector<2xi32>
  %1:2 = vector.scan <add>, %g, %initial {inclusive = false, reduction_dim = 1} : vector<2x3xi32>, vector<2xi32>
  vector.print %0#0 : vector<2x3xi32>
  vector.print %0#1 : vector<2xi32>
  vector.print %1#0 : vector<2x3xi32>
  vector.print %1#1 : vector<2xi32>
  return
}

func.func @extended_factors() {
  %bytes = arith.constant dense<[[-128, 127]]> : vector<1x2xi8>
  %row = arith.constant dense<-128> : vector<2xi8>
  %acc = arith.constant dense<1> : vector<1xi32>
  %0 = vector.contract {indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>], iterator_types = ["parallel", "reduction"]} %bytes, %row, %acc : vector<1x2xi8>, vector<2xi8> into vector<1xi32>
  vector.print %0 : vector<1xi32>
  return
}

func.func @one_rounding() {
  %near = arith.constant dense<4097.0> : vector<1xf32>
  %square = arith.constant dense<-16785408.0> : vector<1xf32>
  %factor = arith.constant 4097.0 : f32
  %0 = vector.fma %near, %near, %square : vector<1xf32>
  vector.print %0 : vector<1xf32>
  %1 = vector.outerproduct %near, %factor, %square : vector<1xf32>, f32
  vector.print %1 : vector<1xf32>
  return
}

func.func @passed_through() {
  %a = arith.constant dense<[7, 8, 9]> : vector<3xi32>
  %k = arith.constant dense<[true, false, true]> : vector<3xi1>
  %pad = arith.constant -1 : i32
  %c2 = arith.constant 2 : index
  %t = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %offsets = arith.constant dense<[1, 100, -2]> : vector<3xi32>
  %on = vector.constant_mask [3] : vector<3xi1>
  %0 = vector.mask %k, %a { vector.transfer_read %t[%c2], %pad : tensor<4xi32>, vector<3xi32> } : vector<3xi1> -> vector<3xi32>
  vector.print %0 : vector<3xi32>
  %1 = vector.mask %k, %a { vector.gather %t[%c2] [%offsets], %on, %0 : tensor<4xi32>, vector<3xi32>, vector<3xi1>, vector<3xi32> into vector<3xi32> } : vector<3xi1> -> vector<3xi32>
  vector.print %1 : vector<3xi32>
  %new = vector.scatter %t[%c2] [%offsets], %k, %a : tensor<4xi32>, vector<3xi32>, vector<3xi1>, vector<3xi32> -> tensor<4xi32>
  %2 = vector.transfer_read %new[%c2], %pad : tensor<4xi32>, vector<2xi32>
  vector.print %2 : vector<2xi32>
  return
}

func.func @elements_that_are_vectors() {
  %g = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : vector<2x3xi32>
  %a = arith.constant dense<[7, 8, 9]> : vector<3xi32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.alloca() : memref<2xvector<3xi32>>
  vector.transfer_write %g, %m[%c0] : vector<2x3xi32>, memref<2xvector<3xi32>>
  %0 = vector.transfer_read %m[%c1], %a : memref<2xvector<3xi32>>, vector<2x3xi32>
  vector.print %0 : vector<2x3xi32>
  return
}
