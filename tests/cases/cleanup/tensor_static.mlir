// RUN: hir-opt %s --canonicalize=test-convergence=true

func.func @new_tensors(%x: index, %t: tensor<2xindex>) -> (tensor<?xindex>, tensor<?xindex>, tensor<?xindex>, tensor<?xindex>, tensor<?xindex>) {
  %c3 = arith.constant 3 : index
  %empty = tensor.empty(%c3) : tensor<?xindex>
  %splat = tensor.splat %x[%c3] : tensor<?xindex>
  %generated = tensor.generate %c3 {
  ^bb0(%i: index):
    tensor.yield %i : index
  } : tensor<?xindex>
  %padded = tensor.pad %splat low[%c3] high[1] {
  ^bb0(%i: index):
    tensor.yield %i : index
  } : tensor<?xindex> to tensor<?xindex>
  %joined = tensor.concat dim(0) %splat, %t : (tensor<?xindex>, tensor<2xindex>) -> tensor<?xindex>
  return %empty, %splat, %generated, %padded, %joined : tensor<?xindex>, tensor<?xindex>, tensor<?xindex>, tensor<?xindex>, tensor<?xindex>
}

func.func @tile(%t: tensor<8x8xi32>, %u: tensor<?x?xi32>, %i: index, %x: i32) -> tensor<?x?xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %any = tensor.cast %t : tensor<8x8xi32> to tensor<?x?xi32>
  %tile = tensor.extract_slice %any[%i, %c0] [%c2, %c2] [%c1, %c2] : tensor<?x?xi32> to tensor<?x?xi32>
  %marked = tensor.insert %x into %tile[%c0, %c1] : tensor<?x?xi32>
  %flat = tensor.collapse_shape %marked [[0, 1]] : tensor<?x?xi32> into tensor<?xi32>
  %size = tensor.dim %flat, %c0 : tensor<?xi32>
  %r = tensor.insert_slice %flat into %u[%c1, %i] [1, %size] [1, 1] : tensor<?xi32> into tensor<?x?xi32>
  return %r : tensor<?x?xi32>
}

func.func @expansion(%t: tensor<?xi32>) -> tensor<?x2xi32> {
  %c3 = arith.constant 3 : index
  %r = tensor.expand_shape %t [[0, 1]] output_shape [%c3, 2] : tensor<?xi32> into tensor<?x2xi32>
  return %r : tensor<?x2xi32>
}

func.func @claimed_sizes(%t: tensor<8xi32>, %n: index, %x: i32) -> (tensor<1xi32>, tensor<1xi32>, tensor<9xi32>) {
  %empty = tensor.empty(%n) : tensor<?xi32>
  %a = tensor.cast %empty : tensor<?xi32> to tensor<1xi32>
  %slice = tensor.extract_slice %t[2] [%n] [1] : tensor<8xi32> to tensor<?xi32>
  %b = tensor.cast %slice : tensor<?xi32> to tensor<1xi32>
  %padded = tensor.pad %t low[%n] high[0] {
  ^bb0(%i: index):
    tensor.yield %x : i32
  } : tensor<8xi32> to tensor<?xi32>
  %c = tensor.cast %padded : tensor<?xi32> to tensor<9xi32>
  return %a, %b, %c : tensor<1xi32>, tensor<1xi32>, tensor<9xi32>
}

// None of these would verify in static form.
func.func @out_of_bounds(%t: tensor<4xi32>, %c: i1) -> (tensor<?xi32>, tensor<?xi32>, tensor<?xi32>) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %minus = arith.constant -1 : index
  %any = tensor.cast %t : tensor<4xi32> to tensor<?xi32>
  %nothing = tensor.extract_slice %t[%c4] [%c0] [1] : tensor<4xi32> to tensor<?xi32>
  %r:2 = scf.if %c -> (tensor<?xi32>, tensor<?xi32>) {
    %negative = tensor.empty(%minus) : tensor<?xi32>
    %beyond = tensor.extract_slice %t[1] [%c4] [1] : tensor<4xi32> to tensor<?xi32>
    scf.yield %negative, %beyond : tensor<?xi32>, tensor<?xi32>
  } else {
    scf.yield %any, %any : tensor<?xi32>, tensor<?xi32>
  }
  return %nothing, %r#0, %r#1 : tensor<?xi32>, tensor<?xi32>, tensor<?xi32>
}

func.func @carried_through_nest(%t: tensor<4xindex>, %n: index) -> tensor<4xindex> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %init = tensor.cast %t : tensor<4xindex> to tensor<?xindex>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %init) -> (tensor<?xindex>) {
    %inner = affine.for %j = 0 to 4 iter_args(%b = %a) -> (tensor<?xindex>) {
      %next = tensor.insert %i into %b[%j] : tensor<?xindex>
      affine.yield %next : tensor<?xindex>
    }
    scf.yield %inner : tensor<?xindex>
  }
  %final = tensor.cast %r : tensor<?xindex> to tensor<4xindex>
  return %final : tensor<4xindex>
}

// The first tensor starts and is passed on with one size, and the second with two.
func.func @init_and_yield_are_casts(%t: tensor<2xindex>, %n: index) -> (tensor<?xindex>, tensor<?xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %init = tensor.cast %t : tensor<2xindex> to tensor<?xindex>
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %init, %b = %init) -> (tensor<?xindex>, tensor<?xindex>) {
    %x = tensor.extract %a[%c1] : tensor<?xindex>
    %two = tensor.from_elements %x, %i : tensor<2xindex>
    %three = tensor.from_elements %x, %i, %i : tensor<3xindex>
    %same = tensor.cast %two : tensor<2xindex> to tensor<?xindex>
    %longer = tensor.cast %three : tensor<3xindex> to tensor<?xindex>
    scf.yield %same, %longer : tensor<?xindex>, tensor<?xindex>
  }
  return %r#0, %r#1 : tensor<?xindex>, tensor<?xindex>
}

func.func @carried_through_while(%t: tensor<4xindex>) -> tensor<?xindex> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %init = tensor.cast %t : tensor<4xindex> to tensor<?xindex>
  %r:2 = scf.while (%a = %init, %i = %c0) : (tensor<?xindex>, index) -> (tensor<?xindex>, index) {
    %size = tensor.dim %a, %c0 : tensor<?xindex>
    %goes_on = arith.cmpi slt, %i, %size : index
    scf.condition(%goes_on) %a, %i : tensor<?xindex>, index
  } do {
  ^bb0(%b: tensor<?xindex>, %j: index):
    %next = tensor.insert %j into %b[%j] : tensor<?xindex>
    %k = arith.addi %j, %c1 : index
    scf.yield %next, %k : tensor<?xindex>, index
  }
  return %r#0 : tensor<?xindex>
}

func.func @shared(%t: tensor<4xindex>) -> tensor<?xindex> {
  %c2 = arith.constant 2 : index
  %init = tensor.cast %t : tensor<4xindex> to tensor<?xindex>
  %r = scf.forall (%i) = (0) to (4) step (2) shared_outs(%o = %init) -> (tensor<?xindex>) {
    %tile = tensor.splat %i[%c2] : tensor<?xindex>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %tile into %o[%i] [%c2] [1] : tensor<?xindex> into tensor<?xindex>
    }
  }
  return %r : tensor<?xindex>
}
