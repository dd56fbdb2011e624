// RUN: hir-opt %s --loop-split=points=8,4 --remarks

// The points are unordered, and off the step.
func.func @for(%start: index, %bound: index, %x: index) -> index {
  %c3 = arith.constant 3 : index
  %sum = scf.for %i = %start to %bound step %c3 iter_args(%total = %x) -> (index) {
    %next = arith.subi %i, %total : index
    scf.yield %next : index
  }
  return %sum : index
}

func.func @countdown(%from: i32, %to: i32) -> i32 {
  %sum = toy.countdown %i = %from downto %to iter_args(%total = %to) -> (i32) : i32 {
    %next = arith.subi %i, %total : i32
    toy.next %next : i32
  }
  return %sum : i32
}

func.func @repeat(%count: i32, %x: i32) -> i32 {
  %power = toy.repeat %count iter_args(%product = %x) -> (i32) : i32 {
    %next = arith.muli %product, %x : i32
    toy.next %next : i32
  }
  return %power : i32
}

// 8 is out of range, and nothing needs a clamp.
func.func @constant(%m: memref<6xindex>) {
  affine.for %i = 0 to 6 {
    affine.store %i, %m[%i] : memref<6xindex>
  }
  return
}

func.func @reduction(%n: index, %x: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sum = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%x) -> index {
    scf.reduce(%i : index) {
    ^bb0(%first: index, %second: index):
      %both = arith.addi %first, %second : index
      scf.reduce.return %both : index
    }
  }
  return %sum : index
}
