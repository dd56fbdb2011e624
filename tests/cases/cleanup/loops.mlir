// RUN: hir-opt %s --canonicalize

func.func @carried(%n: index, %x: index) -> (index, index) {
  %c1 = arith.constant 1 : index
  %last:3 = scf.for %i = %c1 to %n step %c1 iter_args(%same = %x, %dead = %x, %live = %x) -> (index, index, index) {
    %unread = arith.addi %dead, %i : index
    %next = arith.muli %live, %same : index
    scf.yield %same, %unread, %next : index, index, index
  }
  return %last#0, %last#2 : index, index
}

func.func @trips(%x: i8) -> i8 {
  %low = arith.constant -100 : i8
  %high = arith.constant 70 : i8
  %c50 = arith.constant 50 : i8
  %c51 = arith.constant 51 : i8
  %never = scf.for %i = %high to %low step %c50 iter_args(%s = %x) -> (i8) : i8 {
    scf.yield %i : i8
  }
  %once = scf.for %i = %c50 to %c51 step %c50 iter_args(%s = %never) -> (i8) : i8 {
    %next = arith.addi %s, %i : i8
    scf.yield %next : i8
  }
  // The distance does not fit the type, and the loop runs four times.
  %four_times = scf.for %i = %low to %high step %c50 iter_args(%s = %once) -> (i8) : i8 {
    %next = arith.subi %i, %s : i8
    scf.yield %next : i8
  }
  return %four_times : i8
}

func.func @while(%x: i32, %limit: i32) -> (i32, i32) {
  %c1 = arith.constant 1 : i32
  %last:4 = scf.while (%i = %x, %bound = %limit) : (i32, i32) -> (i32, i32, i32, i1) {
    %goes_on = arith.cmpi slt, %i, %bound : i32
    scf.condition(%goes_on) %i, %i, %bound, %goes_on : i32, i32, i32, i1
  } do {
  ^bb0(%i: i32, %twin: i32, %bound: i32, %known: i1):
    %stride = arith.select %known, %c1, %i : i32
    %next = arith.addi %twin, %stride : i32
    scf.yield %next, %bound : i32, i32
  }
  return %last#1, %last#2 : i32, i32
}

// Not ending can be observed, so this stays.
func.func @endless(%c: i1) {
  scf.while : () -> () {
    scf.condition(%c)
  } do {
    scf.yield
  }
  return
}

func.func @choices(%x: i32, %y: i32) -> i32 {
  %true = arith.constant true
  %c2 = arith.constant 2 : index
  %first = scf.if %true -> i32 {
    scf.yield %x : i32
  } else {
    scf.yield %y : i32
  }
  %second = scf.index_switch %c2 -> i32
  case 2 {
    scf.yield %first : i32
  }
  default {
    scf.yield %y : i32
  }
  return %second : i32
}
