//! What the author of a dialect meets: loops unlike the toys, and what is said of mistakes.

use hir_core::prelude::*;
use hir_core::{Context, Module};
use hir_interpreter::{Execute, Frame, Outcome};
use hir_testing::{check_loop, try_check_loop};

use crate::{CONTEXT, assert_has, last_function, op, parse};

#[op(
    name = "lang.next",
    traits(Pure, Terminator),
    format = "attr-dict ($values^ `:` type($values))?"
)]
struct Next {
    values: Variadic<Operand>,
}

/// Defines a loop that runs while `counter <= last`, with a shape that may say otherwise.
macro_rules! inclusive_loop {
    ($name:ident $text:literal, $predicate:ident, $step:expr, $reorder:expr) => {
        #[op(
            name = $text,
            traits(RecursiveEffects, EndsWith<Next>),
            implements(LoopLikeOpInterface, Execute),
            format = "$counter `=` $first `thru` $last `by` $stride carried($state, $inits) `:` type($first) $body attr-dict"
        )]
        struct $name {
            first: Operand<SignlessInteger>,
            #[same_type(first)]
            last: Operand,
            #[same_type(first)]
            stride: Operand,
            inits: Variadic<Operand>,
            #[same_types(inits)]
            finals: Variadic<OpResult>,
            #[arguments(counter = type_of(first), state = types_of(inits))]
            body: Region,
        }

        impl LoopLikeOpInterface for $name {
            fn shape(self, ir: &Ir) -> LoopShape {
                let variable = self.counter(ir);
                let start = Self::FIRST;
                let bound = Self::LAST;
                let counter = Counter { variable, start, bound, step: $step, runs_while: Predicate::$predicate };
                LoopShape::counted(self.body(ir), counter).carrying(Self::INITS, Self::STATE, Next::VALUES, Self::FINALS)
            }
        }

        impl Execute for $name {
            fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
                let [first, last, stride] = [frame.index(self.first(ir))?, frame.index(self.last(ir))?, frame.index(self.stride(ir))?];
                if stride < 0 || stride == 0 && $text != "lang.endless" {
                    return Err(hir_interpreter::Halt::undefined("the stride is not positive"));
                }
                let width = frame.int(self.first(ir))?.width();
                let mut state = frame.values(self.inits(ir));
                for counter in std::iter::successors(Some(first), |counter| counter.checked_add(stride)).take_while(|&counter| counter <= last) {
                    state = frame.run(self.body(ir), [Int::new(width, counter).into()].into_iter().chain(state))?;
                    let reorder: fn(&mut [hir_interpreter::Datum]) = $reorder;
                    reorder(&mut state);
                }
                frame.set_all(self.finals(ir), state)
            }
        }
    };
}

inclusive_loop!(Do "lang.do", Sle, Step::Add(Self::STRIDE), |_| ());
inclusive_loop!(WrongPredicate "lang.wrong_predicate", Slt, Step::Add(Self::STRIDE), |_| ());
inclusive_loop!(WrongStep "lang.wrong_step", Sle, Step::Constant(1), |_| ());
inclusive_loop!(WrongOrder "lang.wrong_order", Sle, Step::Add(Self::STRIDE), <[_]>::reverse);
inclusive_loop!(WrongWay "lang.wrong_way", Sle, Step::Constant(-1), |_| ());
inclusive_loop!(Endless "lang.endless", Sle, Step::Add(Self::STRIDE), |_| ());
inclusive_loop!(WrongField "lang.wrong_field", Sle, Step::Add(Do::STRIDE), |_| ());

/// C's `for`.
#[op(
    name = "lang.for",
    traits(RecursiveEffects, SingleBlock),
    implements(LoopLikeOpInterface, Execute),
    format = "carried($tested, $inits) $test `do` $body `then` $step attr-dict"
)]
struct For {
    inits: Variadic<Operand>,
    #[same_types(inits)]
    finals: Variadic<OpResult>,
    #[arguments(tested = types_of(inits))]
    test: Region,
    #[arguments(state = types_of(inits))]
    body: Region,
    #[arguments(stepped = types_of(inits))]
    step: Region,
}

#[op(
    name = "lang.check",
    traits(Pure, Terminator),
    format = "`(` $holds `)` attr-dict ($values^ `:` type($values))?"
)]
struct Check {
    holds: Operand<I1>,
    values: Variadic<Operand>,
}

impl LoopLikeOpInterface for For {
    fn shape(self, ir: &Ir) -> LoopShape {
        LoopShape::conditional(self.test(ir), Exit::Unless(Check::HOLDS))
            .carrying(Self::INITS, Self::TESTED, Check::VALUES, Self::FINALS)
            .then(self.body(ir), Self::STATE, Next::VALUES)
            .then(For::step(self, ir), Self::STEPPED, Next::VALUES)
    }
}

impl Execute for For {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let mut state = frame.run(self.test(ir), frame.values(self.inits(ir)))?;
        while state.remove(0).is_true()? {
            state = [self.body(ir), self.step(ir), self.test(ir)]
                .into_iter()
                .try_fold(state, |state, region| frame.run(region, state))?;
        }
        frame.set_all(self.finals(ir), state)
    }
}

hir_core::define_type! {
    struct Fixed = "lang.fixed" { storage: Type, fraction: i64 } where |fixed| fixed.fraction >= 0, "its fraction is negative"
}

hir_core::define_attribute! {
    struct Rounding = "lang.rounding" { is_even: bool }
}

/// Rounds `a | b`, as in [`Fixed`].
#[op(
    name = "lang.round",
    traits(Pure),
    format = "$input `|` $mode attr-dict `:` type($input)"
)]
struct Round {
    input: Operand<Fixed>,
    mode: Property<Rounding>,
}

fn context() -> Context {
    hir_testing::context(&[|registry| {
        register_ops!(
            registry,
            Next,
            Do,
            WrongPredicate,
            WrongStep,
            WrongOrder,
            WrongWay,
            WrongField,
            Endless,
            For,
            Check,
            Round
        );
        registry.add_type(Fixed::DEFINITION);
        registry.add_attribute(Rounding::DEFINITION);
    }])
}

fn inclusive(name: &str) -> String {
    format!(
        "func.func @f(%first: i8, %last: i8, %stride: i8, %x: i32, %y: i32) -> i32 {{
           %r:2 = lang.{name} %i = %first thru %last by %stride iter_args(%a = %x, %b = %y) -> (i32, i32) : i8 {{
             lang.next %a, %b : i32, i32
           }}
           return %r#0 : i32
         }}"
    )
}

const C_FOR: &str = "func.func @f(%first: i8, %bound: i8, %x: i8) -> i8 {
  %one = arith.constant 1 : i8
  %r:3 = lang.for iter_args(%i = %first, %last = %x, %dead = %x) -> (i8, i8, i8) {
    %holds = arith.cmpi slt, %i, %bound : i8
    lang.check(%holds) %i, %last, %dead : i8, i8, i8
  } do {
  ^bb0(%i: i8, %unread: i8, %dead: i8):
    lang.next %i, %i, %i : i8, i8, i8
  } then {
  ^bb0(%i: i8, %last: i8, %dead: i8):
    %next = arith.addi %i, %one : i8
    lang.next %next, %last, %i : i8, i8, i8
  }
  return %r#1 : i8
}";

#[test]
fn an_inclusive_loop_gets_every_transformation() {
    insta::assert_snapshot!(check_loop(&context(), &inclusive("do")));
}

#[test]
fn a_loop_of_three_regions_gets_them_too() {
    insta::assert_snapshot!(check_loop(&context(), C_FOR));
}

#[test]
fn the_check_needs_no_help_to_find_a_wrong_order_or_an_endless_loop() {
    let problem = |name| {
        let example = format!(
            "func.func @f(%a: i8, %b: i8, %c: i8) {{ lang.{name} %i = %a thru %b by %c : i8 {{}} return }}"
        );
        try_check_loop(&context(), &example).unwrap_err()
    };
    assert_has(
        &problem("wrong_order"),
        "'@results' was 5, 3, and now is 3, 5",
    );
    assert_has(&problem("endless"), "never ends with a step of 0");
}

#[test]
fn its_regions_drop_a_carried_value_together() {
    assert_has(
        &hir_testing::output(&context(), "canonicalize", C_FOR),
        "lang.for iter_args(%i = %first, %last = %x) -> (i8, i8)",
    );
}

#[test]
fn the_built_in_loops_pass_the_check() {
    let loops = [
        "scf.for %i = %a to %b step %c : i8 {}",
        "scf.for unsigned %i = %a to %b step %c : i8 {}",
        "affine.for %i = %m to %n step 3 {}",
        "toy.countdown %i = %a downto %b : i8 {}",
        "toy.repeat %a : i8 {}",
    ];
    let report = |looping| {
        let text = format!(
            "func.func @f(%a: i8, %b: i8, %c: i8, %m: index, %n: index) {{ {looping} return }}"
        );
        format!("{looping}\n{}\n", check_loop(&CONTEXT, &text))
    };
    insta::assert_snapshot!(loops.map(report).concat());
}

#[test]
fn a_wrong_shape_fails_the_check() {
    let names = [
        "wrong_predicate",
        "wrong_step",
        "wrong_order",
        "wrong_way",
        "wrong_field",
    ];
    insta::assert_snapshot!(
        names
            .map(|name| try_check_loop(&context(), &inclusive(name)).unwrap_err())
            .join("\n")
    );
}

#[test]
fn types_and_attributes_are_read_printed_and_checked() {
    let text = |ty: &str| {
        format!("func.func @f(%x: {ty}) {{ lang.round %x | #lang.rounding<true> : {ty} return }}")
    };
    assert_has(
        &hir_testing::output(&context(), "", &text("!lang.fixed<i8,4>")),
        "%x | #lang.rounding<true> : !lang.fixed<i8, 4>",
    );
    let mistakes = [
        ("i8", "needs 'input' to be a !lang.fixed"),
        ("!lang.fixed<i8, -4>", "its fraction is negative"),
        ("!lang.fixed<4, 4>", "'storage' must be a type"),
    ];
    for (ty, complaint) in mistakes {
        assert_has(
            &hir_testing::diagnostics(&context(), "", &text(ty)),
            complaint,
        );
    }
}

#[test]
fn a_users_dialect_has_a_reference() {
    let page = hir_testing::run(&context(), &["--print-reference=lang"], "").output;
    insta::assert_snapshot!(
        page[page.find("## `lang.round`").unwrap()..page.find("## `lang.wrong").unwrap()]
    );
}

#[test]
#[should_panic = "'lang.next' is not registered: list it in `register_ops!`"]
fn building_an_op_that_is_not_registered_says_so() {
    let mut module = Module::new(&CONTEXT);
    let body = module.body();
    Next::build(&mut Builder::at_end(&mut module, body), &[]);
}

const TWO_OPS: &str =
    "func.func @f() { %one = arith.constant 1 : i8  %two = arith.addi %one, %one : i8  return }";

#[test]
#[should_panic = "this op, a 'arith.addi', was erased: ask `is_live`"]
fn a_stale_handle_says_what_it_was() {
    let mut module = parse(TWO_OPS);
    let ir = last_function(&mut module);
    let two = op(ir, "two");
    two.erase(ir);
    two.operands(ir);
}

#[test]
#[should_panic = "a 'arith.constant' was erased while a 'arith.addi' still uses it: use `replace_with`"]
fn erasing_an_op_that_has_uses_names_both() {
    let mut module = parse(TWO_OPS);
    let ir = last_function(&mut module);
    op(ir, "one").erase(ir);
}

#[test]
#[should_panic = "belongs to another function or module"]
fn a_handle_of_another_arena_says_so() {
    let mut module = parse(TWO_OPS);
    op(last_function(&mut module), "one").name(&module);
}

#[test]
fn a_mistake_in_a_definition_is_a_compile_error() {
    trybuild::TestCases::new().compile_fail("mistakes/*.rs");
}
