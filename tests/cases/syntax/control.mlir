// RUN: hir-opt %s

func.func private @declared(i32 {llvm.signext}) -> (i32 {llvm.zeroext}) attributes {demo.note = "x"}

func.func private @calls(%x: i32) -> i32 {
  %direct = call @declared(%x) : (i32) -> i32
  %function = constant @declared : (i32) -> i32
  %indirect = call_indirect %function(%direct) : (i32) -> i32
  %other = builtin.unrealized_conversion_cast %indirect : i32 to tuple<i32>
  return %indirect : i32
}

func.func private @branches(%c: i1, %x: i32) -> i32 {
  cf.assert %c, "it \"holds\"\n"
  cf.cond_br %c weights([3, 1]), ^choose(%x : i32), ^never
^late:
  cf.br ^done(%defined_below : i32)
^choose(%flag: i32):
  %defined_below = ub.poison : i32
  cf.switch %flag : i32, [
    default: ^late,
    7: ^done(%x : i32),
    -1: ^never
  ]
^never:
  ub.unreachable
^done(%result: i32):
  return %result : i32
}

func.func private @structured(%c: i1, %n: index, %b: i8, %x: f32) {
  %carried = scf.for unsigned %i = %b to %b step %b iter_args(%y = %x) -> (f32) : i8 {
    scf.if %c {
    } else {
      scf.yield
    }
    scf.yield %y : f32
  } {note}
  %left:2 = scf.while (%y = %x) : (f32) -> (f32, i8) {
    scf.condition(%c) %y, %b : f32, i8
  } do {
  ^bb0(%y: f32, %unused: i8):
    scf.yield %y : f32
  } attributes {note}
  %picked = scf.index_switch %n -> f32
  case 2 {
    scf.yield %x : f32
  }
  default {
    scf.yield %carried : f32
  }
  %inside = scf.execute_region -> f32 no_inline {
    cf.br ^next
  ^next:
    scf.yield %x : f32
  }
  %reduced = scf.parallel (%i, %j) = (%n, %n) to (%n, %n) step (%n, %n) init (%x) -> f32 {
    scf.reduce(%x : f32) {
    ^bb0(%first: f32, %second: f32):
      scf.reduce.return %first : f32
    }
  }
  scf.forall (%i, %j) in (4, %n) {
  }
  scf.forall (%i) = (1) to (%n) step (2) {
    scf.forall.in_parallel {
    }
  }
  return
}
