//! What no run of a single thread shows: barriers, promises at a call, and the stack. Also code that is never reached.

use crate::{assert_has, succeed};

const MARKS: [&str; 3] = [
    "convergent",
    "llvm.noduplicate",
    r#"passthrough = ["convergent"]"#,
];

#[track_caller]
fn assert_declined(pass: &str, text: &str, reason: &str) {
    let run = hir_testing::run(
        &crate::CONTEXT,
        &["--allow-unregistered-dialect", "--remarks", pass],
        text,
    );
    assert_eq!(
        run.output,
        succeed(&["--allow-unregistered-dialect"], text),
        "{pass}: {}",
        run.errors
    );
    assert_has(&run.errors, reason);
}

/// A loop to `bound` that runs `barrier`, and then branches on an argument.
fn loop_with(barrier: &str, bound: &str) -> String {
    format!(
        "func.func private @work()
         func.func @f(%n: index, %c: i1 {{llvm.noundef}}) {{
           affine.for %i = 0 to {bound} {{ {barrier}  scf.if %c {{ func.call @work() : () -> () }} }}
           return
         }}"
    )
}

#[test]
fn an_unknown_op_is_copied_only_where_all_threads_agree() {
    let barrier = r#""gpu.barrier"() : () -> ()"#;
    assert_declined(
        "--loop-unswitch",
        &loop_with(barrier, "8"),
        "may be a barrier",
    );
    assert_declined(
        "--loop-split=points=4",
        &loop_with(barrier, "%n"),
        "may be a barrier",
    );
    let uniform = succeed(
        &["--allow-unregistered-dialect", "--loop-split=points=4"],
        loop_with(barrier, "8"),
    );
    assert_eq!(uniform.matches("gpu.barrier").count(), 2);
}

#[test]
fn a_call_of_a_marked_function_is_never_copied() {
    for mark in MARKS {
        let text = format!(
            "func.func private @meet() attributes {{{mark}}} {{ return }} {}",
            loop_with("func.call @meet() : () -> ()", "8")
        );
        assert_declined("--loop-unswitch", &text, "may be a barrier");
        assert_declined("--loop-peel=front=1", &text, "may not be copied");
        assert_declined("--loop-unroll=full", &text, "may not be copied");
        assert_declined("--inline", &text, "its mark would be lost");
    }
}

#[test]
fn a_call_of_a_marked_function_does_not_sink_under_a_condition() {
    let text =
        "func.func private @vote(%x: index) -> index attributes {convergent} { return %x : index }
    func.func @f(%c: i1, %out: memref<index>) {
      affine.for %i = 0 to 8 {
        %votes = func.call @vote(%i) : (index) -> index
        scf.if %c { memref.store %votes, %out[] : memref<index> }
      }
      return
    }";
    let output = succeed(&["--loop-invariant-code-motion"], text);
    assert!(
        output.find("call @vote").unwrap() < output.find("scf.if").unwrap(),
        "{output}"
    );
}

#[test]
fn a_call_that_promises_a_defined_argument_is_not_speculated() {
    let text = "func.func private @same(%x: i32) -> i32 { return %x : i32 }
    func.func @f(%n: index, %x: i32, %out: memref<?xi32>) {
      affine.for %i = 0 to %n {
        %y = func.call @same(%x) {arg_attrs = [{llvm.noundef}]} : (i32) -> i32
        memref.store %y, %out[%i] : memref<?xi32>
      }
      return
    }";
    let output = succeed(&["--loop-invariant-code-motion"], text);
    assert!(
        output.find("scf.if").unwrap() < output.find("call @same").unwrap(),
        "{output}"
    );
}

#[test]
fn stack_memory_is_not_inlined_into_a_longer_life() {
    let text = "func.func private @scratch(%x: i8) {
      %buffer = memref.alloca() : memref<4096xi8>
      func.call @fill(%buffer) : (memref<4096xi8>) -> ()
      return
    }
    func.func private @fill(memref<4096xi8>)
    func.func @f(%n: index, %x: i8) { affine.for %i = 0 to %n { func.call @scratch(%x) : (i8) -> () } return }";
    assert_declined("--inline", text, "stack");
}

#[test]
fn an_op_that_uses_its_own_result_where_control_never_comes_is_left_alone() {
    let text = "func.func @f(%n: index, %x: i64, %c: i1, %out: memref<i64>) {
      affine.for %i = 0 to %n {
        %r = scf.execute_region -> i64 {
          cf.br ^end(%x : i64)
        ^never:
          %own = arith.maxsi %own, %x : i64
          cf.cond_br %c, ^end(%x : i64), ^never
        ^end(%y: i64):
          scf.yield %y : i64
        }
        memref.store %r, %out[] : memref<i64>
        %w = arith.index_cast %i : index to i64
        memref.store %w, %out[] : memref<i64>
      }
      return
    }";
    assert_has(
        &hir_testing::output(&crate::CONTEXT, "loop-invariant-code-motion", text),
        "%own = arith.maxsi %own, %x",
    );
}

#[test]
fn a_fold_does_not_put_an_ops_result_into_its_own_region() {
    let text = "func.func @f(%x: i64, %c: i1, %out: memref<i64>) {
      %true = arith.constant true
      affine.for %i = 0 to 8 {
        scf.execute_region {
          scf.yield
        ^never:
          %picked = arith.select %true, %chosen, %x : i64
          %chosen = scf.if %c -> i64 { scf.yield %picked : i64 } else { scf.yield %x : i64 }
          memref.store %chosen, %out[] : memref<i64>
          scf.yield
        }
      }
      return
    }";
    assert_has(
        &succeed(&["--canonicalize=region-simplify=disabled"], text),
        "arith.select",
    );
}
