//! `check_loop` on a dialect's own loops, with only `func` beside them.

use hir_core::builders::IntegerOps;
use hir_core::prelude::*;
use hir_core::{Context, Module};
use hir_interpreter::{Effort, Version, compare_versions};
use hir_testing::{check_loop, try_check_loop};

use crate::assert_has;
use crate::own_dialect::{self, context, with_aliases};

const FOREACH: &str = "own.foreach %x in %array : !ints {}";
const UP: &str = "own.up %i = %a, %b, %c : !int {}";
const FOREACH_WITH_EXITS: &str = "own.foreach %x in %array : !ints {
  %is_last = own.compare \"eq\" %x, %a : !int -> !bool
  own.if %is_last : !bool { own.leave 0 }
  %is_skipped = own.compare \"slt\" %x, %b : !int -> !bool
  own.if %is_skipped : !bool { own.continue 0 }
  %is_fatal = own.compare \"eq\" %x, %c : !int -> !bool
  own.if %is_fatal : !bool { own.leave 1 }
}";
const FOREACH_WITH_RETURN: &str = "own.foreach %x in %array : !ints {
  %is_fatal = own.compare \"eq\" %x, %c : !int -> !bool
  own.if %is_fatal : !bool { own.leave 1 }
}";
const ENDLESS: &str = "own.loop iter_args(%i = %a) -> (!int) {
  %is_done = own.compare \"sge\" %i, %b : !int -> !bool
  own.if %is_done : !bool { own.leave 1 }
  %one = own.const 1 : i8 -> !int
  %next = own.binary \"add\" %i, %one : !int
  own.next %next : !int
}";

#[op(name = "own.until", traits(Pure, Terminator))]
struct Until {
    is_done: Operand,
    values: Variadic<Operand>,
}

#[op(
    name = "own.repeat",
    traits(RecursiveEffects, EndsWith<Until>),
    implements(LoopLikeOpInterface),
    format = "carried($state, $inits) $body attr-dict"
)]
struct Repeat {
    inits: Variadic<Operand>,
    #[same_types(inits)]
    finals: Variadic<OpResult>,
    #[arguments(state = types_of(inits))]
    body: Region,
}

impl LoopLikeOpInterface for Repeat {
    fn shape(self, ir: &Ir) -> LoopShape {
        LoopShape::conditional(self.body(ir), Exit::When(Until::IS_DONE)).carrying(
            Self::INITS,
            Self::STATE,
            Until::VALUES,
            Self::FINALS,
        )
    }
}

fn register_repeat(registry: &mut Registry) {
    register_ops!(registry, Repeat, Until);
}

fn example(looping: &str) -> String {
    with_aliases(&format!(
        "func.func @f(%array: !ints, %a: !int, %b: !int, %c: !int) {{
           %zero = own.const 0 : i8 -> !int
           %cell = own.local 1 : !ints
           own.store %cell, %zero, %a : !ints, !int, !int
           {looping}
           %sum = own.load %cell, %zero : (!ints, !int) -> !int
           own.store %array, %zero, %sum : !ints, !int, !int
           return
         }}"
    ))
}

#[test]
fn each_shape_is_checked() {
    let context = context();
    let loops = [
        UP,
        "own.do %i = %a, %b, %c : !int {}",
        FOREACH,
        FOREACH_WITH_EXITS,
        FOREACH_WITH_RETURN,
        ENDLESS,
    ];
    let report = |looping| format!("{looping}\n{}\n", check_loop(&context, &example(looping)));
    insta::assert_snapshot!(loops.map(report).concat());
}

#[test]
fn own_counters_are_checked_beside_the_built_in_dialects() {
    let context = hir_testing::context(&[own_dialect::register]);
    let text = with_aliases(&format!(
        "func.func @f(%a: !int, %b: !int, %c: !int) {{ {UP} return }}"
    ));
    assert_has(
        &check_loop(&context, &text).to_string(),
        "promotion: applies",
    );
}

#[test]
fn an_empty_container_is_tried() {
    let text =
        with_aliases("func.func @f(%a: !ints) { own.never_empty %x in %a : !ints {} return }");
    let problem = try_check_loop(&context(), &text).unwrap_err();
    assert_has(&problem, "disagrees with how it runs");
    assert_has(&problem, "#0 = memref<0x!own.int<8>> []");
}

#[test]
fn the_report_says_what_was_not_tried() {
    let without_cell = with_aliases(&format!(
        "func.func @f(%array: !ints) {{ {FOREACH} return }}"
    ));
    assert_has(
        &check_loop(&context(), &without_cell).to_string(),
        "not tried: a sum in memory",
    );
    let bare = Context::new(&[hir_func::register, own_dialect::register_bare]);
    assert_has(
        &check_loop(&bare, &example(FOREACH)).to_string(),
        "not tried: any work in the body (no dialect provides `IntegerOps`",
    );
}

#[test]
fn an_execute_and_its_shape_agree_on_exits() {
    let context = context();
    let observed = "own.store %cell, %zero, %x : !ints, !int, !int }";
    let looping = FOREACH_WITH_EXITS.trim_end_matches('}').to_owned() + observed;
    let module = Module::parse(&context, &example(&looping)).unwrap();
    let actual = Version::new(&module);
    let shaped = actual.running_shape_of(context.op("own.foreach").unwrap());
    let comparison = compare_versions(actual, shaped, Effort::new(200));
    assert!(comparison.difference.is_none() && comparison.checked[0].1 > 100);
}

#[test]
fn an_inferred_counter_of_an_own_type_gets_a_condition() {
    let context = hir_testing::context(&[own_dialect::register, register_repeat]);
    let text = with_aliases(
        "func.func @f(%a: !int, %b: !int) {
           %one = own.const 1 : i8 -> !int
           %last = own.repeat iter_args(%i = %a) -> (!int) {
             %next = own.binary \"add\" %i, %one : !int
             %is_done = own.compare \"sge\" %next, %b : !int -> !bool
             \"own.until\"(%is_done, %next) : (!bool, !int) -> ()
           }
           return
         }",
    );
    let report = check_loop(&context, &text).to_string();
    assert_has(&report, "splitting on a condition: applies");
}

/// Makes `arith` refuse to build a signed division.
fn forbid_signed_division(registry: &mut Registry) {
    fn builtin_ops() -> IntegerOps {
        crate::CONTEXT.builder(Type::I64, None).unwrap()
    }
    let ops = IntegerOps {
        binary: |builder, op, left, right| {
            assert_ne!(op, IntOp::Div(Sign::Signed));
            (builtin_ops().binary)(builder, op, left, right)
        },
        ..builtin_ops()
    };
    registry.provide_for("arith", |ty| ty.is_integer(), ops);
}

#[test]
fn an_unsigned_loop_gets_unsigned_work() {
    let context = hir_testing::context(&[forbid_signed_division]);
    let text = "func.func @f(%a: i8, %b: i8, %c: i8) {
      scf.for unsigned %i = %a to %b step %c : i8 {}
      return
    }";
    assert_has(&check_loop(&context, text).to_string(), "hoisting: applies");
}
