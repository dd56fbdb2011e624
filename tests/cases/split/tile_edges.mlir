// RUN: hir-opt %s --loop-split --canonicalize

func.func @clipped(%m: memref<?xi32>, %pad: i32) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %n = memref.dim %m, %c0 : memref<?xi32>
  scf.for %i = %c0 to %n step %c4 {
    %old = vector.transfer_read %m[%i], %pad : memref<?xi32>, vector<4xi32>
    %new = arith.addi %old, %old : vector<4xi32>
    vector.transfer_write %new, %m[%i] : vector<4xi32>, memref<?xi32>
  }
  return
}

func.func @masked(%m: memref<?xi32>, %n: index, %x: vector<4xi32>) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  scf.for %i = %c0 to %n step %c4 {
    %remaining = arith.subi %n, %i : index
    %mask = vector.create_mask %remaining : vector<4xi1>
    vector.maskedstore %m[%i], %mask, %x : memref<?xi32>, vector<4xi1>, vector<4xi32>
  }
  return
}

// The transfer is longer than a step, and the other buffer may be shorter than the loop.
func.func @stays_clipped(%m: memref<?xi32>, %other: memref<?xi32>, %x: vector<8xi32>, %y: vector<4xi32>) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %n = memref.dim %m, %c0 : memref<?xi32>
  scf.for %i = %c0 to %n step %c4 {
    vector.transfer_write %x, %m[%i] : vector<8xi32>, memref<?xi32>
    vector.transfer_write %y, %other[%i] : vector<4xi32>, memref<?xi32>
  }
  return
}

func.func @sizes_become_static(%t: tensor<22xi32>, %x: i32) -> tensor<22xi32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c22 = arith.constant 22 : index
  %result = scf.for %i = %c0 to %c22 step %c4 iter_args(%a = %t) -> tensor<22xi32> {
    %size = affine.min affine_map<(d0) -> (4, 22 - d0)>(%i)
    %tile = tensor.extract_slice %a[%i] [%size] [1] : tensor<22xi32> to tensor<?xi32>
    %filled = linalg.fill ins(%x : i32) outs(%tile : tensor<?xi32>) -> tensor<?xi32>
    %b = tensor.insert_slice %filled into %a[%i] [%size] [1] : tensor<?xi32> into tensor<22xi32>
    scf.yield %b : tensor<22xi32>
  }
  return %result : tensor<22xi32>
}
