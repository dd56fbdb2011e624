// RUN: hir-opt %s --loop-invariant-subset-hoisting --canonicalize --remarks

// A slice, and a transfer within it, leave both loops.
func.func @through_a_nest(%t: tensor<4x8xi32>, %x: vector<4xi32>, %n: index) -> tensor<4x8xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pad = arith.constant 0 : i32
  %outer = scf.for %i = %c0 to %n step %c1 iter_args(%a = %t) -> tensor<4x8xi32> {
    %inner = scf.for %j = %c0 to %i step %c1 iter_args(%b = %a) -> tensor<4x8xi32> {
      %row = tensor.extract_slice %b[2, 0] [1, 8] [1, 1] : tensor<4x8xi32> to tensor<8xi32>
      %old = vector.transfer_read %row[%c1], %pad {in_bounds = [true]} : tensor<8xi32>, vector<4xi32>
      %new = arith.addi %old, %x : vector<4xi32>
      %updated = vector.transfer_write %new, %row[%c1] {in_bounds = [true]} : vector<4xi32>, tensor<8xi32>
      %next = tensor.insert_slice %updated into %b[2, 0] [1, 8] [1, 1] : tensor<8xi32> into tensor<4x8xi32>
      scf.yield %next : tensor<4x8xi32>
    }
    scf.yield %inner : tensor<4x8xi32>
  }
  return %outer : tensor<4x8xi32>
}

// Two elements are carried, and a third that is only read is hoisted. The last read is of an old version.
func.func @disjoint(%t: tensor<?xi32>, %k: index, %n: index) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %k1 = arith.addi %k, %c1 : index
  %k2 = arith.addi %k, %c2 : index
  %result = scf.for %i = %c0 to %n step %c1 iter_args(%a = %t) -> tensor<?xi32> {
    %step = tensor.extract %a[%k2] : tensor<?xi32>
    %first = tensor.extract %a[%k] : tensor<?xi32>
    %sum = arith.addi %first, %step : i32
    %b = tensor.insert %sum into %a[%k] : tensor<?xi32>
    %second = tensor.extract %a[%k1] : tensor<?xi32>
    %product = arith.muli %second, %sum : i32
    %c = tensor.insert %product into %b[%k1] : tensor<?xi32>
    scf.yield %c : tensor<?xi32>
  }
  return %result : tensor<?xi32>
}

// The lanes that the mask leaves out are padded anew in each iteration.
func.func @masked_buffer(%m: memref<8xi32>, %count: index, %pad: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0 : i32
  %mask = vector.create_mask %count : vector<4xi1>
  %total = scf.for %i = %c0 to %c3 step %c1 iter_args(%sum = %zero) -> i32 {
    %old = vector.mask %mask { vector.transfer_read %m[%c1], %pad {in_bounds = [true]} : memref<8xi32>, vector<4xi32> } : vector<4xi1> -> vector<4xi32>
    %new = arith.addi %old, %old : vector<4xi32>
    vector.transfer_write %new, %m[%c1], %mask {in_bounds = [true]} : vector<4xi32>, memref<8xi32>
    %next = vector.reduction <add>, %new, %sum : vector<4xi32> into i32
    scf.yield %next : i32
  }
  return %total : i32
}

func.func @under_a_condition(%t: tensor<4xi32>, %n: i32) -> tensor<4xi32> {
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %result = scf.for %i = %zero to %n step %one iter_args(%a = %t) -> tensor<4xi32> : i32 {
    %old = tensor.extract %a[%c2] : tensor<4xi32>
    %is_less = arith.cmpi slt, %old, %i : i32
    %b = scf.if %is_less -> tensor<4xi32> {
      %raised = tensor.insert %i into %a[%c2] : tensor<4xi32>
      scf.yield %raised : tensor<4xi32>
    } else {
      scf.yield %a : tensor<4xi32>
    }
    scf.yield %b : tensor<4xi32>
  }
  return %result : tensor<4xi32>
}

func.func @overlapping(%t: tensor<8xi32>) -> tensor<8xi32> {
  %result = affine.for %i = 0 to 3 iter_args(%a = %t) -> tensor<8xi32> {
    %slice = tensor.extract_slice %a[0] [4] [1] : tensor<8xi32> to tensor<4xi32>
    %b = tensor.insert_slice %slice into %a[3] [4] [1] : tensor<4xi32> into tensor<8xi32>
    affine.yield %b : tensor<8xi32>
  }
  return %result : tensor<8xi32>
}

func.func @used_whole(%t: tensor<4xi32>, %x: i32) -> tensor<4xi32> {
  %c0 = arith.constant 0 : index
  %result = affine.for %i = 0 to 3 iter_args(%a = %t) -> tensor<4xi32> {
    %b = tensor.insert %x into %a[%c0] : tensor<4xi32>
    %c = arith.addi %b, %b : tensor<4xi32>
    affine.yield %c : tensor<4xi32>
  }
  return %result : tensor<4xi32>
}

func.func @stale(%t: tensor<4xi32>, %x: i32) -> (tensor<4xi32>, i32) {
  %c0 = arith.constant 0 : index
  %result:2 = affine.for %i = 0 to 3 iter_args(%a = %t, %last = %x) -> (tensor<4xi32>, i32) {
    %b = tensor.insert %last into %a[%c0] : tensor<4xi32>
    %old = tensor.extract %a[%c0] : tensor<4xi32>
    affine.yield %b, %old : tensor<4xi32>, i32
  }
  return %result#0, %result#1 : tensor<4xi32>, i32
}

func.func @swapped(%s: tensor<4xi32>, %t: tensor<4xi32>, %x: i32) -> (tensor<4xi32>, tensor<4xi32>) {
  %c0 = arith.constant 0 : index
  %result:2 = affine.for %i = 0 to 3 iter_args(%a = %s, %b = %t) -> (tensor<4xi32>, tensor<4xi32>) {
    %c = tensor.insert %x into %a[%c0] : tensor<4xi32>
    affine.yield %b, %c : tensor<4xi32>, tensor<4xi32>
  }
  return %result#0, %result#1 : tensor<4xi32>, tensor<4xi32>
}

func.func @only_written(%t: tensor<?xi32>, %part: tensor<4xi32>, %k: index) -> tensor<?xi32> {
  %result = affine.for %i = 0 to 3 iter_args(%a = %t) -> tensor<?xi32> {
    %b = tensor.insert_slice %part into %a[%k] [4] [1] : tensor<4xi32> into tensor<?xi32>
    affine.yield %b : tensor<?xi32>
  }
  return %result : tensor<?xi32>
}

// Once it is bufferized, the tensor is the buffer. The read may not sink past the store.
func.func @tensor_in_a_buffer(%m: memref<4xi32>, %x: i32) -> i32 {
  %t = bufferization.to_tensor %m restrict : memref<4xi32> to tensor<4xi32>
  %last = affine.for %i = 0 to 4 iter_args(%previous = %x) -> i32 {
    %element = tensor.extract %t[%i] : tensor<4xi32>
    affine.store %x, %m[%i] : memref<4xi32>
    affine.yield %element : i32
  }
  return %last : i32
}

// The sizes need only agree where the sum is computed, so it takes its condition along.
func.func @sizes_may_differ(%a: tensor<?xi32>, %b: tensor<?xi32>, %m: memref<?xi32>, %n: index, %p: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.if %p {
      %sum = arith.addi %a, %b : tensor<?xi32>
      %x = tensor.extract %sum[%i] : tensor<?xi32>
      memref.store %x, %m[%i] : memref<?xi32>
    }
  }
  return
}
