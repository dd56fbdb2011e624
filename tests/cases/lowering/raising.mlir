// RUN: hir-opt %s --scf-while-to-for --canonicalize

// A trip counter runs down beside the index.
func.func @trip_counter(%n: i8) -> (i8, i8) {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c4 = arith.constant 4 : i8
  %r:3 = scf.while (%left = %n, %i = %c1, %s = %c0) : (i8, i8, i8) -> (i8, i8, i8) {
    %more = arith.cmpi sgt, %left, %c0 : i8
    scf.condition(%more) %left, %i, %s : i8, i8, i8
  } do {
  ^bb0(%left: i8, %i: i8, %s: i8):
    %t = arith.xori %s, %i : i8
    %j = arith.addi %i, %c1 : i8
    %less = arith.subi %left, %c1 : i8
    scf.yield %less, %j, %t : i8, i8, i8
  }
  return %r#0, %r#2 : i8, i8
}

// The trip count must be computed.
func.func @long_steps(%n: i8) -> (i8, i8) {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c4 = arith.constant 4 : i8
  %r:3 = scf.while (%left = %n, %i = %c1, %s = %c0) : (i8, i8, i8) -> (i8, i8, i8) {
    %more = arith.cmpi sge, %left, %c0 : i8
    scf.condition(%more) %left, %i, %s : i8, i8, i8
  } do {
  ^bb0(%left: i8, %i: i8, %s: i8):
    %t = arith.xori %s, %i : i8
    %j = arith.addi %i, %c1 : i8
    %less = arith.subi %left, %c4 : i8
    scf.yield %less, %j, %t : i8, i8, i8
  }
  return %r#0, %r#2 : i8, i8
}

// The counter may wrap on its way to zero.
func.func @until_equal(%n: i8) -> (i8, i8) {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c4 = arith.constant 4 : i8
  %r:3 = scf.while (%left = %n, %i = %c1, %s = %c0) : (i8, i8, i8) -> (i8, i8, i8) {
    %more = arith.cmpi ne, %left, %c0 : i8
    scf.condition(%more) %left, %i, %s : i8, i8, i8
  } do {
  ^bb0(%left: i8, %i: i8, %s: i8):
    %t = arith.xori %s, %i : i8
    %j = arith.addi %i, %c1 : i8
    %less = arith.subi %left, %c1 : i8
    scf.yield %less, %j, %t : i8, i8, i8
  }
  return %r#0, %r#2 : i8, i8
}

// The counter may step past the least number, so the loop stays.
func.func @steps_over(%n: i8) -> (i8, i8) {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c4 = arith.constant 4 : i8
  %r:3 = scf.while (%left = %c0, %i = %c1, %s = %c0) : (i8, i8, i8) -> (i8, i8, i8) {
    %more = arith.cmpi sgt, %left, %n : i8
    scf.condition(%more) %left, %i, %s : i8, i8, i8
  } do {
  ^bb0(%left: i8, %i: i8, %s: i8):
    %t = arith.xori %s, %i : i8
    %j = arith.addi %i, %c1 : i8
    %less = arith.subi %left, %c4 : i8
    scf.yield %less, %j, %t : i8, i8, i8
  }
  return %r#0, %r#2 : i8, i8
}

// The first iteration passes no test.
func.func @bottom(%m: i8, %n: i8) -> (i8, i8) {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c4 = arith.constant 4 : i8
  %r:3 = scf.while (%i = %c0, %s = %c4) : (i8, i8) -> (i8, i8, i8) {
    %t = arith.xori %s, %i : i8
    %j = arith.addi %i, %c1 : i8
    %more = arith.cmpi slt, %j, %n : i8
    scf.condition(%more) %j, %t, %s : i8, i8, i8
  } do {
  ^bb0(%j: i8, %t: i8, %s: i8):
    scf.yield %j, %t : i8, i8
  }
  return %r#1, %r#2 : i8, i8
}

// The first step may wrap, so the loop stays.
func.func @first_step_wraps(%m: i8, %n: i8) -> (i8, i8) {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c4 = arith.constant 4 : i8
  %r:3 = scf.while (%i = %m, %s = %c4) : (i8, i8) -> (i8, i8, i8) {
    %t = arith.xori %s, %i : i8
    %j = arith.addi %i, %c1 : i8
    %more = arith.cmpi slt, %j, %n : i8
    scf.condition(%more) %j, %t, %s : i8, i8, i8
  } do {
  ^bb0(%j: i8, %t: i8, %s: i8):
    scf.yield %j, %t : i8, i8
  }
  return %r#1, %r#2 : i8, i8
}

// The result is not carried, and there is no constant of its type to start from.
func.func @last_loaded(%a: memref<4xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %r:2 = scf.while (%i = %c0) : (index) -> (index, f32) {
    %x = memref.load %a[%i] : memref<4xf32>
    %j = arith.addi %i, %c1 : index
    %more = arith.cmpi ne, %j, %c4 : index
    scf.condition(%more) %j, %x : index, f32
  } do {
  ^bb0(%j: index, %x: f32):
    scf.yield %j : index
  }
  return %r#1 : f32
}
