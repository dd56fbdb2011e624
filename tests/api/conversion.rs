//! Pattern sets, the conversion driver, and the removal of casts.

mod seq;

use std::fmt::Write;
use std::sync::LazyLock;

use hir_arith::{AddI, MulI, SubI};
use hir_conversion::{
    Conversion, Operands, PatternSet, Replacement, Rewriter, Rewritten, Signatures,
};
use hir_core::builtin::UnrealizedConversionCast;
use hir_core::prelude::*;
use hir_core::text::ParseOptions;
use hir_core::{Context, Module, Source};
use insta::assert_snapshot;

use crate::{assert_has, last_function, parse, succeed};

static CONTEXT: LazyLock<Context> = LazyLock::new(|| hir_testing::context(&[seq::register]));

/// Returns the text after the conversions, or else the error.
fn convert(conversions: &[Conversion], text: &str) -> Result<String, String> {
    let source = Source::from_text("<test>", text);
    let show = |error: Diagnostic| error.with_source(source.clone()).to_string();
    let mut module = Module::read(&CONTEXT, &source, &ParseOptions::default())
        .map_err(show)
        .unwrap();
    for conversion in conversions {
        conversion.apply(&mut module).map_err(show)?;
        module.verify().map_err(show).unwrap();
    }
    Ok(module.to_string())
}

const FILL: &str = "!a = !seq.array<i32>
func.func @fill(%n: index, %x: i32) -> (!a, index) {
  %first = seq.new %n : !a
  %start = seq.start : !seq.token
  %r:3 = seq.each %i in %first iter_args(%t = %start, %a = %first, %last = %n) -> (!seq.token, !a, index) : !a {
    %u = seq.set %t, %a[%i], %x : !seq.token, !a, i32
    %length = seq.length %a : !a
    seq.next %u, %a, %length : !seq.token, !a, index
  }
  return %r#1, %r#2 : !a, index
}";

const LENGTH: &str = "func.func @f(%a: !seq.array<i32>) -> index {
  %n = seq.length %a : !seq.array<i32>
  return %n : index
}";

const SQUARE: &str = "func.func @f(%x: i32) -> i32 {
  %y = arith.muli %x, %x : i32
  return %y : i32
}";

#[test]
fn a_loop_carries_the_parts_of_its_values() {
    assert_snapshot!(convert(&[seq::lowering()], FILL).unwrap());
}

#[test]
fn signatures_calls_and_branches_are_converted() {
    let text = "!a = !seq.array<i32>
!t = !seq.token
func.func private @g(!t {llvm.noundef}, !a {llvm.noalias, llvm.noundef}, i32 {my.own}) -> (!t, !a {llvm.noundef})
func.func @f(%t: !t, %a: !a, %x: i32, %c: i1) -> !a {
  %u, %b = call @g(%t, %a, %x) {arg_attrs = [{}, {llvm.noundef}, {my.own}]} : (!t, !a, i32) -> (!t, !a)
  %g = constant @g : (!t, !a, i32) -> (!t, !a)
  %v, %d = call_indirect %g(%u, %b, %x) : (!t, !a, i32) -> (!t, !a)
  cf.cond_br %c, ^choose(%v, %d : !t, !a), ^end(%a : !a)
^choose(%w: !t, %e: !a):
  %chosen = scf.if %c -> !a { scf.yield %e : !a } else { scf.yield %b : !a }
  cf.switch %x : i32, [default: ^end(%chosen : !a), 1: ^choose(%w, %a : !t, !a), 2: ^end(%e : !a)]
^end(%r: !a):
  return %r : !a
}
module @inner {
  seq.procedure @p {
  ^entry(%t: !t, %a: !a):
    cf.br ^next(%a : !a)
  ^next(%b: !a):
    seq.leave
  }
}";
    assert_snapshot!(convert(&[seq::lowering()], text).unwrap());
}

#[test]
fn two_parts_that_may_alias_lose_noalias() {
    let mut conversion = Conversion::new();
    let half = Type::memref(&[4], Type::I32);
    conversion
        .types
        .add(move |_, ty| seq::Array::of(ty).map(|_| vec![half, half]));
    let text = "func.func private @g(!seq.array<i32> {llvm.noalias})";
    assert_has(
        &convert(&[conversion], text).unwrap(),
        "@g(memref<4xi32>, memref<4xi32>)",
    );
}

#[test]
fn casts_stand_at_the_seams_until_a_later_step_cancels_them() {
    let partial = || {
        let mut conversion = seq::lowering();
        conversion.signatures = Signatures::Keep;
        conversion.target.allow::<seq::Set>();
        conversion
    };
    assert_snapshot!(convert(&[partial()], FILL).unwrap());
    assert_eq!(
        convert(&[partial(), seq::lowering()], FILL),
        convert(&[seq::lowering()], FILL)
    );
}

#[test]
fn new_ops_have_the_location_of_the_op_that_they_replace() {
    let mut module = Module::parse(&CONTEXT, FILL).unwrap();
    seq::lowering().apply(&mut module).unwrap();
    let ir = last_function(&mut module);
    let line_of = |name: &str| {
        let op = ir.root().walk(ir).find(|op| op.name(ir) == name).unwrap();
        FILL[..op.location(ir).offset().unwrap()].lines().count()
    };
    assert_eq!(
        ["memref.alloc", "scf.for", "memref.store", "scf.yield"].map(line_of),
        [3, 5, 6, 8]
    );
}

/// Returns the error from lowering `seq.length` with `pattern`.
fn error_with(pattern: fn(&mut Rewriter<'_>, seq::Length, &Operands) -> Rewritten) -> String {
    let mut conversion = seq::without_patterns();
    conversion.patterns.add("mine", pattern);
    convert(&[conversion], LENGTH).unwrap_err()
}

#[test]
fn what_stays_illegal_is_an_error_with_reasons() {
    let mut twice = seq::without_patterns();
    twice
        .patterns
        .add("static", |_, _: seq::Length, _| {
            Err("the length is not constant".into())
        })
        .add("plain", |rewriter, _: seq::Length, operands| {
            let [length] = operands.parts(rewriter, seq::Length::ARRAY)?;
            Ok(Replacement::Flat(vec![length]))
        });
    let mut full = seq::lowering();
    full.target
        .allow_dialect("func")
        .allow::<seq::Length>()
        .forbid_others();
    let errors = [
        convert(&[seq::without_patterns()], LENGTH).unwrap_err(),
        error_with(|rewriter, op, _| rewriter.retype(*op)),
        convert(&[twice], LENGTH).unwrap_err(),
        convert(&[full], LENGTH).unwrap_err(),
    ];
    assert_snapshot!(errors.join("\n"));
}

#[test]
fn a_pattern_that_breaks_a_rule_is_named() {
    let error = error_with(|_, _, operands| Ok(Replacement::Flat(operands.flat().to_vec())));
    assert_has(
        &error,
        "'mine' for 'seq.length' gives (memref<?xi32>, index) in place of (index)",
    );
    let error = error_with(|_, _, _| Ok(Replacement::Lists(Vec::new())));
    assert_has(&error, "gives 0 lists for 1 result");
    let error = error_with(|_, _, _| Ok(Replacement::Lists(vec![vec![]])));
    assert_has(&error, "gives () for result #0, which becomes (index)");
    let error = error_with(|rewriter, op, _| Ok(Replacement::results_of(rewriter, *op)));
    assert_has(&error, "replaces the op with its own result");
    let error = error_with(|rewriter, _, _| {
        UnrealizedConversionCast::build(rewriter, &[], &[Type::I1]);
        Err("it changed its mind".into())
    });
    assert_has(
        &error,
        "edited the IR, and then declined: it changed its mind",
    );
}

#[test]
fn patterns_that_never_finish_are_an_error() {
    let idle = error_with(|_, _, _| Ok(Replacement::Done));
    assert_has(
        &idle,
        "<test>:2:8: error: 'seq.length' is still not legal after 1000 rewrites",
    );
    let doubling = error_with(|rewriter, op, _| {
        let array = op.array(rewriter);
        seq::Length::build(rewriter, array);
        let again = seq::Length::build(rewriter, array);
        Ok(Replacement::results_of(rewriter, *again))
    });
    assert_has(&doubling, "the pattern 'mine' rewrote it last");
}

#[test]
fn a_branch_that_cannot_be_edited_is_an_error() {
    let text = r#"func.func @f(%t: !seq.token) { "my.jump"(%t)[^b] : (!seq.token) -> ()  ^b(%u: !seq.token): return }"#;
    let options = ParseOptions {
        allow_unregistered: true,
        ..Default::default()
    };
    let mut module = Module::read(&CONTEXT, &Source::from_text("<test>", text), &options).unwrap();
    let error = seq::lowering().apply(&mut module).unwrap_err();
    assert_has(error.message(), "'my.jump' cannot pass converted values");
}

/// Patterns that turn a product into a sum, and the sum into a difference.
fn two_steps() -> PatternSet {
    let mut patterns = PatternSet::new();
    patterns.add("product", |rewriter, _: MulI, operands| {
        let sum = AddI::build(rewriter, operands[0][0], operands[1][0]);
        Ok(Replacement::results_of(rewriter, *sum))
    });
    patterns.add_for_interface("sum", |rewriter, op: Computation, _| {
        let Expression::Binary(IntOp::Add, left, right, _) = op.expression(rewriter) else {
            return Err("it is not a sum".into());
        };
        let difference = SubI::build(rewriter, left, right);
        Ok(Replacement::results_of(rewriter, *difference))
    });
    patterns
}

#[test]
fn one_set_serves_both_drivers() {
    let mut module = parse(SQUARE);
    assert!(two_steps().apply_greedily(last_function(&mut module)));
    assert_has(&module.to_string(), "arith.constant 0 : i32");

    let mut conversion = Conversion::new();
    conversion.patterns = two_steps();
    assert_has(
        &convert(&[conversion], SQUARE).unwrap(),
        "arith.subi %arg0, %arg0",
    );
}

#[test]
fn legality_may_depend_on_the_op() {
    let narrow = || {
        let mut conversion = Conversion::new();
        conversion.patterns = two_steps();
        conversion
            .target
            .allow_others()
            .allow_if(|ir, op: MulI| op.result(ir, 0).ty(ir) == Type::I32);
        conversion
    };
    assert_has(&convert(&[narrow()], SQUARE).unwrap(), "arith.muli");
    assert_has(
        &convert(&[narrow()], &SQUARE.replace("i32", "i64")).unwrap(),
        "arith.addi",
    );
}

#[test]
fn a_long_chain_of_casts_cancels() {
    const LINKS: usize = 20_000;
    let mut text = "func.func @f(%0: i1) -> i1 {\n".to_string();
    for link in 1..=LINKS {
        let width = link % LINKS + 1;
        writeln!(
            text,
            "%{link} = builtin.unrealized_conversion_cast %{} : i{link} to i{width}",
            link - 1
        )
        .unwrap();
    }
    write!(text, "return %{LINKS} : i1 }}").unwrap();
    let output = succeed(&["--reconcile-unrealized-casts"], text);
    assert_has(&output, "{\n    return %arg0 : i1");
}
