// RUN: hir-opt %s --canonicalize=test-convergence=true

func.func private @see(i32)
func.func private @see_flag(i1)

// Where %a is false, %b may be poison. So the two are joined by a select.
func.func @nested_conditionals(%a: i1, %b: i1, %x: i32, %y: i32) -> i32 {
  %r = scf.if %a -> i32 {
    %inner = scf.if %b -> i32 {
      func.call @see(%x) : (i32) -> ()
      %sum = arith.addi %x, %y : i32
      scf.yield %sum : i32
    } else {
      scf.yield %y : i32
    }
    scf.yield %inner : i32
  } else {
    scf.yield %y : i32
  }
  return %r : i32
}

func.func @invariant_condition_stays_apart(%a: i1, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c4 = arith.constant 4 : i32
  scf.for %i = %c0 to %c4 step %c1 : i32 {
    %b = arith.cmpi slt, %i, %n : i32
    scf.if %a {
      scf.if %b {
        func.call @see(%i) : (i32) -> ()
      }
    }
  }
  return
}

func.func @opposite_conditions(%c: i1, %x: i32) {
  %true = arith.constant true
  %not = arith.xori %c, %true : i1
  scf.if %not {
    func.call @see(%x) : (i32) -> ()
  }
  scf.if %c {
    func.call @see_flag(%c) : (i1) -> ()
  }
  scf.if %not {
    func.call @see_flag(%c) : (i1) -> ()
  }
  return
}

func.func @blocks_of_a_scope(%c: i1, %x: i32, %y: i32) -> (i32, i32, i32) {
  %r:3 = scf.execute_region -> (i32, i32, i32) {
    cf.cond_br %c, ^first, ^second
  ^first:
    func.call @see(%x) : (i32) -> ()
    scf.yield %x, %x, %y : i32, i32, i32
  ^second:
    %sum = arith.addi %x, %y : i32
    scf.yield %sum, %sum, %y : i32, i32, i32
  }
  return %r#0, %r#1, %r#2 : i32, i32, i32
}

func.func @scope_that_must_stay(%c: i1, %x: i32) -> i32 {
  %r = scf.execute_region -> i32 no_inline {
    cf.cond_br %c, ^first, ^second
  ^first:
    func.call @see(%x) : (i32) -> ()
    scf.yield %x : i32
  ^second:
    scf.yield %x : i32
  }
  return %r : i32
}

func.func @branches(%c: i1, %d: i1, %e: i1, %x: i32, %y: i32) -> i32 {
  cf.cond_br %c, ^known, ^never
^known:
  cf.cond_br %d, ^taken, ^join
^taken:
  func.call @see_flag(%d) : (i1) -> ()
  cf.br ^join
^join:
  cf.cond_br %e, ^exit(%x : i32), ^exit(%y : i32)
^exit(%r: i32):
  return %r : i32
^never:
  ub.unreachable
}

func.func @switches(%k: i8, %x: i32, %y: i32) -> i32 {
  cf.switch %k : i8, [default: ^other, 0: ^zero, 1: ^other]
^zero:
  func.call @see(%x) : (i32) -> ()
  cf.switch %k : i8, [default: ^exit(%x : i32), 0: ^exit(%y : i32)]
^other:
  func.call @see(%y) : (i32) -> ()
  cf.switch %k : i8, [default: ^exit(%y : i32), 0: ^exit(%x : i32), 2: ^exit(%x : i32)]
^exit(%r: i32):
  return %r : i32
}

// Without its flag, the last bound may have wrapped.
func.func @bounds_at_an_offset(%start: i32) {
  %c2 = arith.constant 2 : i32
  %minus = arith.constant -2 : i32
  %next = arith.addi %start, %c2 overflow<nsw> : i32
  scf.for %i = %start to %next step %c2 : i32 {
    func.call @see(%i) : (i32) -> ()
  }
  %before = arith.addi %start, %minus overflow<nsw> : i32
  scf.for %i = %start to %before step %c2 : i32 {
    func.call @see(%i) : (i32) -> ()
  }
  %wrapped = arith.addi %start, %c2 : i32
  scf.for %i = %start to %wrapped step %c2 : i32 {
    func.call @see(%i) : (i32) -> ()
  }
  return
}

func.func @carried_values(%n: index, %x: i32, %y: i32) -> (i32, i32, i32, i32) {
  %surely = affine.for %i = 0 to 3 iter_args(%a = %x) -> i32 {
    affine.yield %y : i32
  }
  %maybe:3 = affine.for %i = 0 to %n iter_args(%a = %x, %b = %y, %twin = %y) -> (i32, i32, i32) {
    %sum = arith.addi %b, %twin : i32
    affine.yield %y, %sum, %sum : i32, i32, i32
  }
  return %surely, %maybe#0, %maybe#1, %maybe#2 : i32, i32, i32, i32
}

func.func @test_of_a_while_loop(%n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %r = scf.while (%i = %c0) : (i32) -> i32 {
    %goes_on = arith.cmpi slt, %i, %n : i32
    scf.condition(%goes_on) %i : i32
  } do {
  ^bb0(%i: i32):
    %is_done = arith.cmpi sge, %i, %n : i32
    func.call @see_flag(%is_done) : (i1) -> ()
    %next = arith.addi %i, %c1 : i32
    scf.yield %next : i32
  }
  return %r : i32
}

func.func @body_before_the_test(%n: i32, %x: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %r = scf.while (%i = %c0) : (i32) -> i32 {
    %goes_on = arith.cmpi slt, %i, %n : i32
    %value = scf.if %goes_on -> i32 {
      func.call @see(%i) : (i32) -> ()
      %next = arith.addi %i, %c1 : i32
      scf.yield %next : i32
    } else {
      scf.yield %x : i32
    }
    scf.condition(%goes_on) %value : i32
  } do {
  ^bb0(%i: i32):
    scf.yield %i : i32
  }
  return %r : i32
}

func.func @parallel_loops(%m: memref<4x4xindex>, %x: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  scf.parallel (%i, %once) = (%c0, %c3) to (%c4, %c4) step (%c1, %c1) {
    scf.parallel (%j) = (%c0) to (%c3) step (%c1) {
      memref.store %once, %m[%i, %j] : memref<4x4xindex>
    }
  }
  scf.parallel (%i) = (%c0) to (%x) step (%c1) {
    %unused = arith.addi %i, %i : index
  }
  affine.parallel () = () to () {
    memref.store %x, %m[%c0, %c3] : memref<4x4xindex>
  }
  %r = scf.parallel (%i) = (%c3) to (%c4) step (%c1) init (%x) -> index {
    scf.reduce(%i : index) {
    ^bb0(%a: index, %b: index):
      %sum = arith.addi %a, %b : index
      scf.reduce.return %sum : index
    }
  }
  return %r : index
}

// If the outer loop does not run, %inner may be poison.
func.func @bound_that_may_be_poison(%m: memref<?x?xindex>, %outer: index, %inner: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i) = (%c0) to (%outer) step (%c1) {
    scf.parallel (%j) = (%c0) to (%inner) step (%c1) {
      memref.store %j, %m[%i, %j] : memref<?x?xindex>
    }
  }
  return
}

func.func @foralls(%t: tensor<4x4xi32>, %row: tensor<4xi32>) -> tensor<4x4xi32> {
  %once = scf.forall (%i) = (2) to (3) step (1) shared_outs(%shared = %t) -> tensor<4x4xi32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %row into %shared[%i, 0] [1, 4] [1, 1] : tensor<4xi32> into tensor<4x4xi32>
      tensor.parallel_insert_slice %row into %shared[3, 0] [1, 4] [1, 1] : tensor<4xi32> into tensor<4x4xi32>
    }
  }
  %fewer = scf.forall (%j, %i) in (1, 2) shared_outs(%shared = %once) -> tensor<4x4xi32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %row into %shared[%i, %j] [1, 4] [1, 1] : tensor<4xi32> into tensor<4x4xi32>
    }
  }
  scf.forall (%i) in (8) {
  }
  return %fewer : tensor<4x4xi32>
}

func.func @same_condition_twice(%c: i1, %x: i32) {
  scf.if %c {
    scf.if %c {
      func.call @see(%x) : (i32) -> ()
    }
  }
  return
}
