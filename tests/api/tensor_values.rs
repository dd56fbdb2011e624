//! Tensors and vectors in the interpreter and the checker, with no dialect that is about them.

use std::sync::LazyLock;

use hir_core::prelude::*;
use hir_core::{Context, Module, Name, Source};
use hir_interpreter::{Datum, Execute, Frame, Limits, Machine, Outcome, compare};

use crate::{assert_has, fail, succeed};

/// Gives a tensor with one element replaced.
#[op(
    name = "demo.put",
    traits(NoMemoryEffect),
    implements(Execute),
    format = "$value `into` $tensor `at` $index attr-dict `:` type($tensor)"
)]
pub struct Put {
    value: Operand<Index>,
    tensor: Operand,
    index: Operand<Index>,
    #[same_type(tensor)]
    output: OpResult,
}

impl Execute for Put {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let mut tensor = frame.take_shaped(*self, self.tensor(ir))?;
        let value = Datum::index(frame.index(self.value(ir))?);
        tensor.store(&[frame.index(self.index(ir))?], value)?;
        frame.set_updated(*self, [tensor])
    }
}

/// Prints its operand.
#[op(
    name = "demo.show",
    implements(Execute),
    format = "$value attr-dict `:` type($value)"
)]
pub struct Show {
    value: Operand,
}

impl Execute for Show {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let line = format!("{}\n", frame.get(self.value(ir)));
        frame.machine().print(&line)
    }
}

static CONTEXT: LazyLock<Context> = LazyLock::new(|| {
    let register = |registry: &mut Registry| {
        register_ops!(registry, Put, Show);
    };
    hir_testing::context(&[register, hir_toy::register])
});

fn read(text: &str) -> Module {
    let source = Source::from_text("<test>", text);
    let module = Module::read(&CONTEXT, &source, &Default::default());
    module.map_err(|error| error.with_source(source)).unwrap()
}

/// A function of `size` steps. `body` makes `%r` of the tensor `%t`, where `T` is their type.
fn filling(size: u64, body: &str) -> String {
    format!(
        "!T = tensor<{size}xindex>
        func.func private @put(%t: !T, %i: index) -> !T {{ %u = demo.put %i into %t at %i : !T  return %u : !T }}
        func.func @f() -> !T {{
          %0 = index.constant 0  %1 = index.constant 1  %n = index.constant {size}
          %t = arith.constant dense<7> : !T
          {body}
          return %r : !T
        }}"
    )
}

/// Ways to set each element to its index.
const FILLINGS: [&str; 9] = [
    "%r = scf.for %i = %0 to %n step %1 iter_args(%a = %t) -> !T { %b = demo.put %i into %a at %i : !T  scf.yield %b : !T }",
    "%r = affine.for %i = 0 to %n iter_args(%a = %t) -> !T { %b = func.call @put(%a, %i) : (!T, index) -> !T  affine.yield %b : !T }",
    "%r, %end = toy.repeat %n iter_args(%a = %t, %i = %0) -> (!T, index) : index {
       %b = demo.put %i into %a at %i : !T  %j = index.add %i, %1  toy.next %b, %j : !T, index }",
    "%r = affine.for %i = 0 to %n iter_args(%a = %t) -> !T { %j = index.add %i, %1
       %b = scf.for %k = %i to %j step %1 iter_args(%c = %a) -> !T { %d = demo.put %k into %c at %k : !T  scf.yield %d : !T }
       affine.yield %b : !T }",
    "%r = affine.for %i = 0 to %n iter_args(%a = %t) -> !T { %bit = index.and %i, %1  %odd = index.cmp eq(%bit, %1)
       %b = scf.if %odd -> !T { %c = demo.put %i into %a at %i : !T  scf.yield %c : !T } else { scf.yield %a : !T }
       %d = scf.if %odd -> !T { scf.yield %b : !T } else { %c = demo.put %i into %b at %i : !T  scf.yield %c : !T }
       affine.yield %d : !T }",
    "%r, %end = scf.while (%a = %t, %i = %0) : (!T, index) -> (!T, index) { %more = index.cmp slt(%i, %n)  scf.condition(%more) %a, %i : !T, index }
     do { ^bb0(%b: !T, %j: index): %c = demo.put %j into %b at %j : !T  %k = index.add %j, %1  scf.yield %c, %k : !T, index }",
    "cf.br ^head(%t, %0 : !T, index)
     ^head(%a: !T, %i: index): %more = index.cmp slt(%i, %n)  cf.cond_br %more, ^body(%a : !T), ^end(%a : !T)
     ^body(%b: !T): %c = demo.put %i into %b at %i : !T  %j = index.add %i, %1  cf.br ^head(%c, %j : !T, index)
     ^end(%r: !T):",
    "cf.br ^head(%t, %0 : !T, index)
     ^head(%r: !T, %i: index): %more = index.cmp slt(%i, %n)  cf.cond_br %more, ^body, ^end
     ^body: %c = demo.put %i into %r at %i : !T  %j = index.add %i, %1  cf.br ^head(%c, %j : !T, index)
     ^end:",
    "%r = affine.for %i = 0 to %n iter_args(%a = %t) -> !T { %first = index.cmp eq(%i, %0)
       %b = arith.select %first, %t, %a : !T  %c = demo.put %i into %b at %i : !T  affine.yield %c : !T }",
];

#[test]
fn a_tensor_is_changed_in_place_at_its_last_use() {
    const SIZE: u64 = 4000;
    for body in FILLINGS {
        let module = read(&filling(SIZE, body));
        let mut machine = Machine::new(&module, Limits::default());
        let results = machine.call(Name::new("f"), []).unwrap();
        let Datum::Tensor(tensor) = &results[0] else {
            panic!("{} is no tensor", results[0]);
        };
        let numbers = tensor
            .elements()
            .iter()
            .map(|element| element.to_index().unwrap());
        assert!(numbers.eq(0..SIZE as i64), "{body}");
        // One copy takes several hundred units of fuel.
        assert!(
            machine.spent() < 20 * SIZE,
            "{} for {body}",
            machine.spent()
        );
    }
}

#[test]
fn a_version_that_is_read_again_stays_as_it_was() {
    // Each body leaves `%r` as the tensor that it starts with, but for the last element.
    let bodies = [
        "%b = demo.put %1 into %u at %0 : !T  %r = demo.put %1 into %u at %1 : !T",
        "%r = affine.for %i = 0 to 2 iter_args(%a = %t) -> !T { %b = demo.put %1 into %u at %i : !T  affine.yield %b : !T }",
        "%r = affine.for %i = 0 to 2 iter_args(%a = %u) -> !T { %c = demo.put %0 into %a at %0 : !T
           %b = demo.put %1 into %u at %i : !T  affine.yield %b : !T }",
        "%yes = index.cmp eq(%0, %0)  scf.if %yes { %b = demo.put %1 into %u at %0 : !T }  %r = demo.put %1 into %u at %1 : !T",
        "%b = func.call @put(%u, %0) : (!T, index) -> !T  %r = demo.put %1 into %u at %1 : !T",
        "cf.br ^head(%0 : index)
         ^head(%i: index): %r = demo.put %1 into %u at %i : !T  %again = index.cmp eq(%i, %0)  cf.cond_br %again, ^head(%1 : index), ^end
         ^end:",
    ];
    for body in bodies {
        let text = filling(2, &format!("%u = demo.put %0 into %t at %1 : !T  {body}"));
        let run = hir_testing::run(&CONTEXT, &["--run=f"], text);
        assert_eq!(
            run.output, "tensor<2xindex> [7, 1]\n",
            "{body}{}",
            run.errors
        );
    }
}

#[test]
fn constants_of_every_form_run() {
    let text = r#"func.func @f() -> (tensor<2x2xi8>, tensor<3xf32>, tensor<2xi16>, tensor<2x2xi8>, vector<[2]xi8>) {
      %dense = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>
      %splat = arith.constant dense<0.5> : tensor<3xf32>
      %resource = arith.constant dense_resource<blob> : tensor<2xi16>
      %sparse = arith.constant sparse<[[1, 0]], [9]> : tensor<2x2xi8>
      %scalable = arith.constant dense<3> : vector<[2]xi8>
      %squares = arith.muli %scalable, %scalable : vector<[2]xi8>
      return %dense, %splat, %resource, %sparse, %squares : tensor<2x2xi8>, tensor<3xf32>, tensor<2xi16>, tensor<2x2xi8>, vector<[2]xi8>
    }
    func.func @huge() -> tensor<4000000000x4000000000xi8> {
      %huge = arith.constant dense<1> : tensor<4000000000x4000000000xi8>
      return %huge : tensor<4000000000x4000000000xi8>
    }
    {-# dialect_resources: { builtin: { blob: "0x0200000005000001" } } #-}"#;
    assert_eq!(
        succeed(&["--run=f"], text),
        "tensor<2x2xi8> [1, 2, 3, 4]\ntensor<3xf32> [0.5, 0.5, 0.5]\ntensor<2xi16> [5, 256]\n\
         tensor<2x2xi8> [0, 0, 9, 0]\n<9, 9, 9, 9>\n"
    );
    assert_has(&fail(&["--run=huge"], text), "needs more than 1024 MiB");
}

#[test]
fn arguments_are_nested_lists() {
    let text = "func.func @f(%t: tensor<?x2xindex>, %v: vector<2xf32>) -> (tensor<?x2xindex>, vector<2xf32>) {
      %squares = arith.muli %t, %t : tensor<?x2xindex>
      %roots = math.sqrt %v : vector<2xf32>
      return %squares, %roots : tensor<?x2xindex>, vector<2xf32>
    }";
    let arguments = ["--run=f", "--arg=[[1, 2], [-3, 65536]]", "--arg=9"];
    assert_eq!(
        succeed(&arguments, text),
        "tensor<2x2xindex> [1, 4, 9, 4294967296]\n<3.0, 3.0>\n"
    );
    assert_has(
        &succeed(&[&arguments[..], &["--index-bitwidth=32"]].concat(), text),
        "[1, 4, 9, 0]",
    );
    for wrong in [
        "1",
        "[1, 2]",
        "[[1, 2], [3]]",
        "[[1, 2, 3]]",
        "[[1, 2]",
        "[[1, 2],]",
        "[[1, x]]",
        "[[1, 2]]]",
        "",
    ] {
        let errors = fail(
            &["--run=f", &format!("--arg={wrong}"), "--arg=[1, 4]"],
            text,
        );
        assert_has(&errors, "is not a value of type tensor<?x2xindex>");
    }
}

#[test]
fn poison_spreads_by_element_and_from_sizes_that_differ() {
    let text = "func.func @shift(%a: tensor<?xi8>, %b: tensor<?xi8>) -> tensor<?xi8> {
      %c = arith.shli %a, %b : tensor<?xi8>
      return %c : tensor<?xi8>
    }
    func.func @divide(%a: tensor<2xi8>) {
      %poison = ub.poison : tensor<2xi8>
      %sum = arith.addi %a, %poison : tensor<2xi8>
      %quotient = arith.divui %a, %sum : tensor<2xi8>
      return
    }";
    assert_eq!(
        succeed(&["--run=shift", "--arg=[1, 1]", "--arg=[2, 8]"], text),
        "tensor<2xi8> [4, poison]\n"
    );
    assert_eq!(
        succeed(&["--run=shift", "--arg=[1, 1]", "--arg=[2]"], text),
        "poison\n"
    );
    assert_has(
        &fail(&["--run=divide", "--arg=1"], text),
        "the divisor is poison",
    );
}

#[test]
fn text_that_was_printed_is_shown_even_after_a_halt() {
    let text = r#"func.func @f(%ok: i1) -> i1 { demo.show %ok : i1  cf.assert %ok, "no"  return %ok : i1 }"#;
    let run = |argument| hir_testing::run(&CONTEXT, &["--run=f", argument], text);
    assert_eq!(run("--arg=true").output, "true\ntrue\n");
    assert_eq!(run("--arg=false").output, "false\n");
    assert_eq!(run("--arg=false").status, 1);
}

/// Returns how the second body differs from the first, each of which makes `%r` of `%t`.
fn difference(before: &str, after: &str) -> Option<String> {
    let function = |body| {
        read(&format!(
            "!T = tensor<?xindex>
            func.func private @outside(!T) -> !T
            func.func @f(%t: !T, %i: index) -> !T {{
              %0 = index.constant 0  %far = index.constant 5000
              {body}
              return %r : !T
            }}"
        ))
    };
    let comparison = compare(&function(before), &function(after), 40);
    if comparison.difference.is_none() {
        assert!(comparison.checked[0].1 >= 20, "{comparison:?}");
    }
    Some(comparison.difference?.what)
}

#[test]
fn the_checker_compares_tensors_and_text() {
    let plain = "%r = arith.addi %t, %t : !T";
    let flagged = "%r = arith.addi %t, %t overflow<nsw> : !T";
    assert_eq!(difference(flagged, plain), None);
    assert_has(&difference(plain, flagged).unwrap(), "poison");

    // The tensor must be larger than any that is made up by chance.
    let far = "%r = demo.put %0 into %t at %far : !T";
    assert_eq!(difference(far, far), None);
    assert_has(
        &difference(far, "%r = demo.put %far into %t at %far : !T").unwrap(),
        "the result",
    );

    let call = |argument| {
        format!("%u = arith.muli %t, %t : !T  %r = func.call @outside({argument}) : (!T) -> !T")
    };
    assert_eq!(difference(&call("%u"), &call("%u")), None);
    assert_has(
        &difference(&call("%u"), &call("%t")).unwrap(),
        "external call #0",
    );

    let show = "demo.show %far : index";
    let early = format!("{show} {}", call("%t"));
    let late = format!("{} {show}", call("%t"));
    assert_has(
        &difference(&early, &late).unwrap(),
        r#"the printed text was "5000\n", and now is """#,
    );
}
