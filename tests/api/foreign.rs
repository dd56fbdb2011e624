//! A dialect with its own pointers, numbers, booleans and exits. A pass that cannot be sure of them leaves them alone.

use hir_core::Context;
use hir_core::interfaces::{Access, Control, Dimension, Dimensions, Test};
use hir_core::prelude::*;

use crate::assert_has;

hir_core::define_type! {
    struct Pointer = "own.ptr" {}
}

hir_core::define_type! {
    struct Number = "own.number" {}
}

hir_core::define_type! {
    struct Boolean = "own.bool" {}
}

#[op(name = "own.alloca", format = "attr-dict `:` type($pointer)")]
struct Alloca {
    #[allocates]
    pointer: OpResult,
}

#[op(
    name = "own.offset",
    traits(Pure),
    format = "$base attr-dict `:` type($base)"
)]
struct Offset {
    base: Operand,
    #[same_type(base)]
    pointer: OpResult,
}

#[op(
    name = "own.load",
    implements(MemoryAccessOpInterface),
    format = "$pointer `[` $indices `]` attr-dict `:` type($pointer) `->` type($output)"
)]
struct Load {
    #[reads]
    pointer: Operand,
    indices: Variadic<Operand<Index>>,
    output: OpResult,
}

impl MemoryAccessOpInterface for Load {
    fn access(self, ir: &Ir) -> Access<'_> {
        Access {
            memref: self.pointer(ir),
            map: None,
            operands: self.indices(ir),
            stored: None,
        }
    }

    fn build_load(self, _: &mut Builder<'_>) -> Value {
        panic!("nothing here may be promoted")
    }

    fn build_store(self, _: &mut Builder<'_>, _: Value) {
        panic!("nothing here may be promoted")
    }
}

#[op(
    name = "own.next",
    traits(Pure, Terminator),
    format = "attr-dict ($values^ `:` type($values))?"
)]
struct Next {
    values: Variadic<Operand>,
}

/// Ends the innermost loop, whose results are its operands.
#[op(
    name = "own.break",
    format = "attr-dict `(` $values `:` type($values) `)`"
)]
struct Break {
    values: Variadic<Operand>,
}

/// Ends the function.
#[op(name = "own.return", format = "attr-dict")]
struct Return {}

/// Runs its body for each element of a list, which may be empty.
#[op(
    name = "own.foreach",
    traits(RecursiveEffects, EndsWith<Next>),
    implements(LoopLikeOpInterface),
    format = "$element `in` $list `:` type($list) $body attr-dict"
)]
struct Foreach {
    list: Operand,
    #[arguments(element = type_of(list))]
    body: Region,
}

impl LoopLikeOpInterface for Foreach {
    fn shape(self, ir: &Ir) -> LoopShape {
        LoopShape::new(self.body(ir), Control::Described)
    }
}

/// Runs its body for each of the first `count` elements of a list.
#[op(
    name = "own.take",
    traits(RecursiveEffects, EndsWith<Next>),
    implements(LoopLikeOpInterface),
    format = "$element `in` $list `,` $count `:` type($list) $body attr-dict"
)]
struct Take {
    list: Operand,
    count: Operand<Index>,
    #[arguments(element = type_of(list))]
    body: Region,
}

impl LoopLikeOpInterface for Take {
    fn shape(self, ir: &Ir) -> LoopShape {
        LoopShape::repeated(self.body(ir), Self::COUNT)
    }
}

/// Runs its body eight times. Nothing can change that.
#[op(name = "own.eight", traits(RecursiveEffects, EndsWith<Next>), implements(LoopLikeOpInterface), format = "$body attr-dict")]
struct Eight {
    #[arguments()]
    body: Region,
}

impl LoopLikeOpInterface for Eight {
    fn shape(self, ir: &Ir) -> LoopShape {
        LoopShape::new(self.body(ir), Control::Described)
    }

    fn dimensions(self, _: &Ir) -> Dimensions {
        Dimensions::from_buf([Dimension::ascending(
            None,
            Type::INDEX,
            Term::index(0),
            Term::index(8),
            Term::index(1),
        )])
    }
}

#[op(
    name = "own.for",
    traits(RecursiveEffects, EndsWith<Next>),
    implements(LoopLikeOpInterface),
    format = "$counter `=` $from `to` $to carried($state, $inits) `:` type($from) $body attr-dict"
)]
struct For {
    from: Operand,
    #[same_type(from)]
    to: Operand,
    inits: Variadic<Operand>,
    #[same_types(inits)]
    finals: Variadic<OpResult>,
    #[arguments(counter = type_of(from), state = types_of(inits))]
    body: Region,
}

impl LoopLikeOpInterface for For {
    fn shape(self, ir: &Ir) -> LoopShape {
        let counter = Counter {
            variable: self.counter(ir),
            start: Self::FROM,
            bound: Self::TO,
            step: Step::Constant(1),
            runs_while: Predicate::Slt,
        };
        LoopShape::counted(self.body(ir), counter).carrying(
            Self::INITS,
            Self::STATE,
            Next::VALUES,
            Self::FINALS,
        )
    }
}

#[op(
    name = "own.when",
    traits(RecursiveEffects, EndsWith<Next>),
    implements(ConditionalOpInterface),
    format = "$condition `:` type($condition) $then_region `else` $else_region attr-dict"
)]
struct When {
    condition: Operand,
    #[arguments()]
    then_region: Region,
    #[arguments()]
    else_region: Region,
}

impl ConditionalOpInterface for When {
    fn test(self, ir: &Ir) -> Test {
        Test::Value(self.condition(ir))
    }

    fn set_test(self, ir: &mut Ir, _: Test, operands: &[Value]) {
        Self::CONDITION.set(ir, *self, operands);
    }
}

fn context() -> Context {
    hir_testing::context(&[|registry| {
        register_ops!(
            registry, Alloca, Offset, Load, Next, Break, Return, Foreach, Take, Eight, For, When
        );
        registry.add_type(Pointer::DEFINITION);
        registry.add_type(Number::DEFINITION);
        registry.add_type(Boolean::DEFINITION);
    }])
}

const CUTS: [&str; 5] = [
    "loop-peel{front=1}",
    "loop-peel{back=1}",
    "loop-split{points=3}",
    "loop-unroll{factor=2}",
    "loop-unroll{full}",
];
const USE: &str = "func.func private @use(i64)";

/// The program after `pipeline`, which must verify after each pass.
#[track_caller]
fn after(pipeline: &str, text: &str) -> String {
    let run = hir_testing::run(
        &context(),
        &[&format!("--pass-pipeline=builtin.module({pipeline})")],
        text,
    );
    assert_eq!(run.status, 0, "{pipeline}: {}", run.errors);
    run.output
}

#[track_caller]
fn assert_unchanged(pipelines: &[&str], text: &str) {
    for pipeline in pipelines {
        assert_eq!(after(pipeline, text), after("", text), "{pipeline}");
    }
}

#[test]
fn a_load_stays_behind_a_call_that_is_given_a_pointer_derived_from_its_own() {
    let text = "func.func private @write(!own.ptr)
    func.func @f(%n: index, %m: index) {
      %cell = own.alloca : !own.ptr
      %inside = own.offset %cell : !own.ptr
      own.for %i = %n to %m : index {
        func.call @write(%inside) : (!own.ptr) -> ()
        %x = own.load %cell[] : !own.ptr -> i64
        func.call @use(%x) : (i64) -> ()
      }
      return
    }";
    assert_unchanged(&["loop-invariant-code-motion"], &format!("{USE} {text}"));
}

#[test]
fn a_load_at_an_unknown_index_does_not_run_when_its_loop_does_not() {
    let text = "func.func @f(%n: index, %m: index, %at: index, %zero: i64) -> i64 {
      %cells = own.alloca : !own.ptr
      %sum = own.for %i = %n to %m iter_args(%so_far = %zero) -> (i64) : index {
        %x = own.load %cells[%at] : !own.ptr -> i64
        %next = arith.addi %so_far, %x : i64
        own.next %next : i64
      }
      return %sum : i64
    }";
    let output = after("loop-invariant-code-motion", text);
    assert!(
        output.find("scf.if").unwrap() < output.find("own.load").unwrap(),
        "{output}"
    );
}

#[test]
fn a_loop_that_describes_no_counter_may_be_empty() {
    let text = "func.func @f(%list: i64, %a: i64, %b: i64) {
      own.foreach %element in %list : i64 {
        %quotient = arith.divsi %a, %b : i64
        func.call @use(%quotient) : (i64) -> ()
      }
      return
    }";
    assert_unchanged(
        &["loop-invariant-code-motion", "optimize-loops"],
        &format!("{USE} {text}"),
    );
}

#[test]
fn a_loop_with_an_argument_that_its_shape_does_not_explain_is_not_cut() {
    let text = "func.func @f(%list: i64) {
      %count = arith.constant 6 : index
      own.take %element in %list, %count : i64 { func.call @use(%element) : (i64) -> () }
      return
    }";
    assert_unchanged(&CUTS, &format!("{USE} {text}"));
}

#[test]
fn a_loop_of_fixed_length_is_not_cut() {
    let text = "func.func @f(%x: i64) { own.eight { func.call @use(%x) : (i64) -> () } return }";
    assert_unchanged(&CUTS[..4], &format!("{USE} {text}"));
}

#[test]
fn a_function_with_a_nested_return_is_not_inlined() {
    let text = "func.func private @leave(%early: i1) { scf.if %early { own.return } return }
    func.func @f(%early: i1, %x: i64) { call @leave(%early) : (i1) -> ()  call @use(%x) : (i64) -> ()  return }";
    assert_has(&after("inline", &format!("{USE} {text}")), "call @leave");
}

#[test]
fn a_break_may_give_a_loop_its_results() {
    let text = "func.func @f(%n: index, %m: index, %stop: i1, %other: i64) -> i64 {
      %seven = arith.constant 7 : i64
      %result = own.for %i = %n to %m iter_args(%same = %seven) -> (i64) : index {
        scf.if %stop { own.break (%other : i64) }
        own.next %same : i64
      }
      return %result : i64
    }";
    assert_unchanged(
        &[
            "canonicalize",
            "sccp",
            "loop-invariant-code-motion",
            "optimize-loops",
        ],
        text,
    );
    assert_unchanged(&CUTS, text);
}

#[test]
fn a_break_stays_in_the_parallel_loop_or_the_scope_that_it_may_end() {
    let text = "func.func @f(%t: tensor<4xf32>) -> tensor<4xf32> {
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      scf.parallel (%i) = (%c1) to (%c4) step (%c1) {
        scf.parallel (%j) = (%c1) to (%c4) step (%c1) { own.break (%j : index) }
      }
      affine.parallel () = () to () { own.break (%c1 : index) }
      %r = scf.forall (%k) in (4) shared_outs(%s = %t) -> tensor<4xf32> {
        own.break (%s : tensor<4xf32>)
        scf.forall.in_parallel {}
      }
      memref.alloca_scope { own.break (%c1 : index) }
      return %r : tensor<4xf32>
    }";
    assert_unchanged(&["canonicalize"], text);
}

#[test]
fn a_counter_of_the_dialects_own_type_is_not_computed_with() {
    let text = "func.func @f(%n: !own.number, %m: !own.number, %a: i64, %b: i64) {
      own.for %i = %n to %m : !own.number {
        %quotient = arith.divsi %a, %b : i64
        func.call @use(%quotient) : (i64) -> ()
      }
      return
    }";
    let text = format!("{USE} {text}");
    assert_unchanged(&["loop-invariant-code-motion", "optimize-loops"], &text);
    assert_unchanged(&CUTS, &text);
}

#[test]
fn the_dialects_own_boolean_is_not_given_to_another_conditional() {
    let text = "func.func @f(%n: index, %m: index, %flag: !own.bool {llvm.noundef}, %x: i64) {
      own.for %i = %n to %m : index {
        own.when %flag : !own.bool { func.call @use(%x) : (i64) -> () } else {}
      }
      return
    }";
    assert_unchanged(&["loop-unswitch"], &format!("{USE} {text}"));
}
