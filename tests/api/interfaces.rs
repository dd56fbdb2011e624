//! What loops and other region ops say about themselves.

use hir_core::interfaces::{
    BranchPoint, EffectKind, InvocationBounds, Loop, LoopLike, RegionBranch,
};
use hir_core::{Attr, Term, Type};

use crate::{assert_has, last_function, op, parse, value};

const TEXT: &str = "func.func @f(%c: i1, %n: index, %x: i32, %m: memref<i32>) {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %for = scf.for %i = %c2 to %n step %c3 iter_args(%state = %x) -> (i32) {
    %loaded = memref.load %m[] : memref<i32>
    scf.yield %loaded : i32
  }
  %while = scf.while (%before = %x) : (i32) -> i1 {
    scf.condition(%c) %c : i1
  } do {
  ^bb0(%after: i1):
    scf.yield %x : i32
  }
  %if = scf.if %c -> i32 { scf.yield %x : i32 } else { scf.yield %for : i32 }
  %once = scf.for %j = %c2 to %c3 step %c3 iter_args(%k = %n) -> (index) {
    %sum = arith.addi %j, %k : index
    scf.yield %sum : index
  }
  return
}";

#[test]
fn a_shape_gives_all_the_parts_of_a_loop() {
    let mut module = parse(TEXT);
    let ir = last_function(&mut module);
    let looping: Loop = op(ir, "for").interface(ir).unwrap();
    let carried = [
        looping.init_values(ir),
        looping.region_iter_args(ir),
        looping.yielded_values(ir),
        looping.loop_results(ir),
    ];
    assert_eq!(
        carried.map(|values| values.to_vec()),
        ["x", "state", "loaded", "for"].map(|name| vec![value(ir, name)])
    );
    assert_eq!(looping.induction_variables(ir), [value(ir, "i")]);
    assert_eq!(
        (looping.lower_bounds(ir), looping.upper_bounds(ir)),
        (vec![value(ir, "c2").into()], vec![value(ir, "n").into()])
    );
    assert_eq!(looping.steps(ir), [Term::Value(value(ir, "c3"))]);
    assert_eq!(
        ["x", "loaded", "i"].map(|name| looping.is_defined_outside_of_loop(ir, value(ir, name))),
        [true, false, false]
    );

    assert!(!hir_edit::promote_if_single_iteration(ir, looping));
    let once = op(ir, "once").interface::<Loop>(ir).unwrap();
    assert!(hir_edit::promote_if_single_iteration(ir, once));
    assert_has(
        &module.to_string(),
        "\n    %sum = arith.addi %c2, %n : index",
    );
}

#[test]
fn a_while_loop_carries_more_and_fewer_values() {
    let mut module = parse(TEXT);
    let ir = last_function(&mut module);
    let looping = op(ir, "while").interface::<Loop>(ir).unwrap();
    let typed = op(ir, "while").cast::<hir_scf::While>(ir).unwrap();
    looping.add_carried(ir, &[value(ir, "n")]);
    assert_eq!(
        (
            typed.condition_op(ir).forwarded(ir).len(),
            typed.yield_op(ir).values(ir).len()
        ),
        (2, 2)
    );
    looping.retain_carried(ir, 1, &|position| position == 1);
    assert_has(&module.to_string(), ": (i32, index) -> index {");
}

#[test]
fn region_ops_say_where_control_goes_and_how_often() {
    let mut module = parse(TEXT);
    let ir = last_function(&mut module);
    let [counted, conditional, choice] =
        ["for", "while", "if"].map(|name| op(ir, name).interface::<RegionBranch>(ir).unwrap());
    let [before, after] =
        [0, 1].map(|position| BranchPoint::Region(conditional.region(ir, position)));
    assert_eq!(
        conditional.successor_regions(ir, BranchPoint::Parent)[..],
        [before]
    );
    assert_eq!(
        conditional.successor_regions(ir, before)[..],
        [after, BranchPoint::Parent]
    );
    assert_eq!(
        [counted, conditional, choice].map(|op| op.has_loop(ir)),
        [true, true, false]
    );
    assert!(
        counted.is_repetitive_region(ir, counted.region(ir, 0))
            && !choice.is_repetitive_region(ir, choice.region(ir, 0))
    );
    assert!(!counted.are_types_compatible(Type::I32, Type::I64));

    let bounds = |lower, upper| InvocationBounds { lower, upper };
    let index = |number| Some(Attr::integer(Type::INDEX, number));
    assert_eq!(
        counted.invocation_bounds(ir, &[index(2), index(9), index(3), None]),
        [bounds(3, Some(3))]
    );
    assert_eq!(
        conditional.invocation_bounds(ir, &[None]),
        [bounds(1, None), bounds(0, None)]
    );
    assert_eq!(
        choice.invocation_bounds(ir, &[Some(Attr::integer(Type::I1, 0))]),
        [bounds(0, Some(0)), bounds(1, Some(1))]
    );
}

#[test]
fn effects_include_those_inside() {
    let mut module = parse(TEXT);
    let ir = last_function(&mut module);
    let effects: Vec<_> = op(ir, "for")
        .effects(ir)
        .unwrap()
        .iter()
        .map(|effect| (effect.kind, effect.target))
        .collect();
    assert_eq!(effects, [(EffectKind::Read, Some(value(ir, "m")))]);
    assert_eq!(
        ["for", "while", "if"].map(|name| op(ir, name).may_not_end(ir)),
        [false, true, false]
    );
}
