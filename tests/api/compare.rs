//! `--compare-with`, and the checks that are built on it, shown to fail.

use hir_core::interfaces::{Loop, LoopLike};
use hir_core::traits::NoMemoryEffect;
use hir_core::{Context, Ir, Result};
use hir_pass::{Pass, PassContext, RegisterPass};
use hir_testing::{Run, find_failure};

use crate::{CONTEXT, assert_has};

pub(crate) fn compare(before: &str, after: &str) -> Run {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, after).unwrap();
    hir_testing::run(
        &CONTEXT,
        &["--compare-with", file.path().to_str().unwrap()],
        before,
    )
}

fn function(body: &str) -> String {
    format!(
        "func.func private @log(i32)
         func.func @f(%x: i32, %y: i32, %a: memref<i32>, %b: memref<i32>) -> i32 {{ {body} return %r : i32 }}"
    )
}

const PLAIN: &str = "%r = arith.addi %x, %y : i32";
const DIVISION: &str = "%q = arith.divsi %x, %y : i32";

#[test]
fn each_kind_of_difference_is_found() {
    let store = "memref.store %x, %a[] : memref<i32>";
    let load = "%r = memref.load %b[] : memref<i32>";
    let log = |first, second| {
        format!(
            "func.call @log({first}) : (i32) -> ()  func.call @log({second}) : (i32) -> ()  {PLAIN}"
        )
    };
    let at_edge =
        |number| format!("%k = arith.constant {number} : i32  %r = arith.minsi %x, %k : i32");
    let hang = format!(
        "%t = arith.cmpi eq, %x, %y : i32  scf.while : () -> () {{ scf.condition(%t) }} do {{ scf.yield }} {PLAIN}"
    );
    let pairs = [
        (
            at_edge(77_777),
            at_edge(77_778),
            "the result was 77777, and now is 77778",
        ),
        (
            PLAIN.into(),
            format!("{store} {PLAIN}"),
            "argument #2, afterwards,",
        ),
        (
            format!("{store} {load}"),
            format!("{load} {store}"),
            "at the same address as #2",
        ),
        (
            log("%x", "%y"),
            log("%y", "%x"),
            "external call #0 to '@log'",
        ),
        (
            PLAIN.into(),
            format!("{DIVISION} {PLAIN}"),
            "it was defined and ended, and now: undefined behaviour",
        ),
        (
            PLAIN.into(),
            hang,
            "it was defined and ended, and now: the program has not ended",
        ),
    ];
    for (before, after, difference) in pairs {
        let run = compare(&function(&before), &function(&after));
        assert_has(&run.errors, difference);
        assert_eq!(run.status, 1);
    }
}

#[test]
fn inputs_on_which_the_first_is_undefined_are_skipped() {
    let run = compare(&function(&format!("{DIVISION} {PLAIN}")), &function(PLAIN));
    assert_eq!(
        (run.status, run.output.starts_with("@f: no difference")),
        (0, true)
    );
}

#[test]
fn checking_nothing_is_not_success() {
    let text = "func.func @f(%v: complex<f32>) { return }";
    let run = compare(text, text);
    assert_has(
        &run.errors,
        "'@f' was not checked: there is no way to make up a complex<f32>",
    );
    assert_eq!(run.status, 3);
}

#[test]
fn modules_are_paired_by_name() {
    let module = |name, value| {
        format!(
            "module @{name} {{ func.func @g() -> i8 {{ %c = arith.constant {value} : i8  return %c : i8 }} }}"
        )
    };
    let both = format!("module {{ {} {} }}", module("a", 1), module("b", 2));
    assert_eq!(
        compare(
            &both,
            &format!("module {{ {} {} }}", module("b", 2), module("a", 1))
        )
        .status,
        0
    );
    assert_has(
        &compare(&both, &format!("module {{ {} }}", module("a", 1))).errors,
        "'@g' differs: it is gone",
    );
}

hir_pass::define! {
    /// Hoists divisions out of loops that may not run.
    struct Reckless = "reckless" {}
}

impl Pass for Reckless {
    fn run(&self, ir: &mut Ir, _: &mut PassContext<'_>) -> Result<()> {
        for op in ir
            .root()
            .walk(ir)
            .filter(|op| op.has::<NoMemoryEffect>(ir) && !op.results(ir).is_empty())
            .collect::<Vec<_>>()
        {
            let around = op
                .parent(ir)
                .and_then(|parent| parent.interface::<Loop>(ir));
            if let Some(looping) = around.filter(|looping| {
                op.operands(ir)
                    .all(|value| looping.is_defined_outside_of_loop(ir, value))
            }) {
                looping.move_out_of_loop(ir, op);
            }
        }
        Ok(())
    }
}

fn with_wrong_pass() -> Context {
    hir_testing::context(&[|registry| registry.add_pass::<Reckless>()])
}

#[test]
fn the_pass_at_fault_is_named() {
    let text = "func.func @f(%n: index, %x: i32, %y: i32) -> i32 {
  %last = affine.for %i = 0 to %n iter_args(%unread = %x) -> (i32) {
    %quotient = arith.divui %x, %y : i32
    affine.yield %quotient : i32
  }
  return %last : i32
}";
    insta::assert_snapshot!(hir_testing::diagnostics(
        &with_wrong_pass(),
        "cse,reckless,canonicalize",
        text
    ));
}

#[test]
fn random_programs_find_a_wrong_pass_and_shrink() {
    let failure = find_failure(&with_wrong_pass(), &["cse", "reckless"], 3, 500, 1).unwrap();
    assert_has(&failure.problem, "the pass 'reckless' is wrong");
    assert!(
        failure.pipeline == "reckless" && failure.program.lines().count() < 20,
        "{failure}"
    );
}

#[test]
fn a_constant_that_a_loop_carries_unchanged_keeps_its_meaning_at_32_bits() {
    let text = "func.func @f(%is_done: i1) -> i1 {
      %wide = arith.constant 4294967297 : i64
      %five = arith.constant 5 : index
      %no = arith.constant false
      %r:2 = toy.until iter_args(%kept = %wide, %last = %no) -> (i64, i1) {
        %index = arith.index_cast %kept : i64 to index
        %is_large = arith.cmpi ugt, %index, %five : index
        toy.done(%is_done) %kept, %is_large : i64, i1
      }
      return %r#1 : i1
    }";
    let folded = hir_testing::output(&CONTEXT, "canonicalize", text);
    assert!(folded.contains("arith.cmpi"), "{folded}");
}

#[test]
fn copying_a_large_tensor_is_no_difference_but_an_endless_loop_is() {
    let text = |size: usize, step: usize, read: &str| {
        format!(
            "func.func @f(%x: i64) -> i64 {{
              %c0 = arith.constant 0 : index
              %step = arith.constant {step} : index
              %end = arith.constant 400 : index
              %zeros = arith.constant dense<0> : tensor<{size}xi64>
              %r:2 = scf.while (%i = %c0, %t = %zeros) : (index, tensor<{size}xi64>) -> (index, tensor<{size}xi64>) {{
                %goes_on = arith.cmpi slt, %i, %end : index
                scf.condition(%goes_on) %i, %t : index, tensor<{size}xi64>
              }} do {{
              ^bb0(%i: index, %old: tensor<{size}xi64>):
                %new = tensor.insert %x into %old[%c0] : tensor<{size}xi64>
                %unused = tensor.extract {read}[%c0] : tensor<{size}xi64>
                %next = arith.addi %i, %step : index
                scf.yield %next, %new : index, tensor<{size}xi64>
              }}
              %first = tensor.extract %r#1[%c0] : tensor<{size}xi64>
              return %first : i64
            }}"
        )
    };
    let differs = |before: &str, after: &str| {
        let comparison = hir_interpreter::compare(&crate::parse(before), &crate::parse(after), 2);
        comparison.difference.is_some()
    };
    assert!(!differs(&text(20_000, 1, "%new"), &text(20_000, 1, "%old")));
    assert!(differs(&text(2, 1, "%new"), &text(2, 0, "%old")));
}
