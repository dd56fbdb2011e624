// RUN: hir-opt %s --canonicalize
// RUN: hir-opt %s --sccp --loop-invariant-code-motion

func.func @neutral(%v: vector<[4]xi32>, %t: tensor<2x3xf32>) -> (vector<[4]xi32>, tensor<2x3xf32>, tensor<2x3xf32>) {
  %zero = arith.constant dense<0> : vector<[4]xi32>
  %one = arith.constant dense<1> : vector<[4]xi32>
  %a = arith.addi %zero, %v : vector<[4]xi32>
  %b = arith.muli %a, %one : vector<[4]xi32>
  %c = arith.divsi %b, %one : vector<[4]xi32>
  %unit = arith.constant dense<1.0> : tensor<2x3xf32>
  %positive_zero = arith.constant dense<0.0> : tensor<2x3xf32>
  %d = arith.mulf %t, %unit : tensor<2x3xf32>
  // This stays, since it changes a negative zero.
  %e = arith.addf %t, %positive_zero : tensor<2x3xf32>
  return %c, %d, %e : vector<[4]xi32>, tensor<2x3xf32>, tensor<2x3xf32>
}

// There is no constant of a dynamic shape.
func.func @with_itself(%v: vector<4xi8>, %t: tensor<?xi8>) -> (vector<4xi8>, vector<4xi1>, tensor<?xi8>, tensor<?xi1>, tensor<?xi8>) {
  %a = arith.subi %v, %v : vector<4xi8>
  %b = arith.cmpi sle, %v, %v : vector<4xi8>
  %c = arith.subi %t, %t : tensor<?xi8>
  %d = arith.cmpi sle, %t, %t : tensor<?xi8>
  %e = arith.andi %t, %t : tensor<?xi8>
  return %a, %b, %c, %d, %e : vector<4xi8>, vector<4xi1>, tensor<?xi8>, tensor<?xi1>, tensor<?xi8>
}

func.func @constants() -> (tensor<3xi8>, tensor<3xi1>, tensor<3xf32>, tensor<3xi8>, tensor<0xi8>) {
  %a = arith.constant dense<[1, -2, 100]> : tensor<3xi8>
  %two = arith.constant dense<2> : tensor<3xi8>
  %product = arith.muli %a, %two : tensor<3xi8>
  %less = arith.cmpi slt, %a, %two : tensor<3xi8>
  %float = arith.sitofp %a : tensor<3xi8> to tensor<3xf32>
  %size = math.absf %float : tensor<3xf32>
  %chosen = arith.select %less, %float, %size : tensor<3xi1>, tensor<3xf32>
  %low, %high = arith.mulsi_extended %a, %a : tensor<3xi8>
  %none = arith.constant dense<> : tensor<0xi8>
  %still_none = arith.subi %none, %none : tensor<0xi8>
  return %product, %less, %chosen, %high, %still_none : tensor<3xi8>, tensor<3xi1>, tensor<3xf32>, tensor<3xi8>, tensor<0xi8>
}

// One element is poison, and one depends on the width of an index.
func.func @constants_that_stay() -> (vector<2xi8>, vector<2xindex>) {
  %a = arith.constant dense<[1, 9]> : vector<2xi8>
  %shifted = arith.shli %a, %a : vector<2xi8>
  %i = arith.constant dense<[4, -1]> : vector<2xindex>
  %two = arith.constant dense<2> : vector<2xindex>
  %half = arith.divui %i, %two : vector<2xindex>
  return %shifted, %half : vector<2xi8>, vector<2xindex>
}

func.func @selects(%c: i1, %m: vector<2xi1>, %a: vector<2xf32>, %b: vector<2xf32>) -> (vector<2xf32>, vector<2xf32>, vector<2xi1>, vector<2xi1>) {
  %all = arith.constant dense<true> : vector<2xi1>
  %none = arith.constant dense<false> : vector<2xi1>
  %first = arith.select %all, %a, %b : vector<2xi1>, vector<2xf32>
  %not = arith.xori %m, %all : vector<2xi1>
  %swapped = arith.select %not, %a, %b : vector<2xi1>, vector<2xf32>
  %mask = arith.select %m, %all, %none : vector<2xi1>, vector<2xi1>
  %spread = arith.select %c, %all, %none : vector<2xi1>
  return %first, %swapped, %mask, %spread : vector<2xf32>, vector<2xf32>, vector<2xi1>, vector<2xi1>
}

func.func @chains(%v: vector<2xi8>, %t: tensor<?xi8>) -> (vector<2xi8>, vector<2xi1>, tensor<?xi8>, tensor<?xindex>) {
  %three = arith.constant dense<3> : vector<2xi8>
  %five = arith.constant dense<5> : vector<2xi8>
  %a = arith.addi %v, %three : vector<2xi8>
  %b = arith.subi %five, %a : vector<2xi8>
  %all = arith.constant dense<true> : vector<2xi1>
  %less = arith.cmpi slt, %three, %v : vector<2xi8>
  %not_less = arith.xori %less, %all : vector<2xi1>
  %wide = arith.extsi %t : tensor<?xi8> to tensor<?xi16>
  %back = arith.trunci %wide : tensor<?xi16> to tensor<?xi8>
  %index = arith.index_cast %wide : tensor<?xi16> to tensor<?xindex>
  return %b, %not_less, %back, %index : vector<2xi8>, vector<2xi1>, tensor<?xi8>, tensor<?xindex>
}

// Only a division by which no element can fail leaves the conditional.
func.func @divisions(%v: vector<2xi8>, %n: index) -> vector<2xi8> {
  %safe = arith.constant dense<[2, 3]> : vector<2xi8>
  %unsafe = arith.constant dense<[2, -1]> : vector<2xi8>
  %total = affine.for %i = 0 to %n iter_args(%sum = %v) -> vector<2xi8> {
    %next = affine.if affine_set<(d0) : (d0 - 3 >= 0)>(%i) -> vector<2xi8> {
      %a = arith.divsi %v, %safe : vector<2xi8>
      %b = arith.divsi %v, %unsafe : vector<2xi8>
      %c = arith.addi %sum, %a : vector<2xi8>
      %d = arith.muli %c, %b : vector<2xi8>
      affine.yield %d : vector<2xi8>
    } else {
      affine.yield %sum : vector<2xi8>
    }
    affine.yield %next : vector<2xi8>
  }
  return %total : vector<2xi8>
}

func.func @floats(%v: vector<2xf16>, %x: f32) -> (vector<2xf16>, f32, f32) {
  %wide = arith.extf %v : vector<2xf16> to vector<2xf32>
  %bits = arith.bitcast %wide : vector<2xf32> to vector<2xi32>
  %again = arith.bitcast %bits : vector<2xi32> to vector<2xf32>
  %least = arith.constant dense<0xFF800000> : vector<2xf32>
  %a = arith.maximumf %again, %least : vector<2xf32>
  %b = arith.minimumf %a, %a : vector<2xf32>
  %narrow = arith.truncf %b : vector<2xf32> to vector<2xf16>
  %nan = arith.constant 0x7FC00000 : f32
  %c = arith.maxnumf %x, %nan : f32
  // This stays, since it changes a NaN.
  %infinity = arith.constant 0x7F800000 : f32
  %d = arith.minnumf %x, %infinity : f32
  return %narrow, %c, %d : vector<2xf16>, f32, f32
}
