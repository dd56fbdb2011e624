//! Each reason for which splitting and unrolling decline.

use hir_testing::remarks;

use crate::licm::in_function;
use crate::{CONTEXT, assert_has};

#[track_caller]
fn assert_refuses(pipeline: &str, body: &str, refusal: &str) {
    assert_has(&remarks(&CONTEXT, pipeline, &in_function(body)), refusal)
}

#[test]
fn each_refusal_about_the_counter_says_why() {
    let points = "loop-split{points=3}";
    let store = "affine.store %x, %out[0] : memref<8xi32>";
    let counting = |predicate, before, after| {
        format!(
            "%one = arith.constant 1 : i32  %r = scf.while (%i = %x) : (i32) -> i32 {{ {before}
                 %t = arith.cmpi {predicate}, %i, %y : i32  scf.condition(%t) %i : i32 }} do {{
                 ^bb0(%i: i32): {after}  %j = arith.addi %i, %one : i32  scf.yield %j : i32 }}"
        )
    };
    assert_refuses(
        points,
        "scf.while : () -> () { scf.condition(%c) } do { scf.yield }",
        "it has no counter",
    );
    assert_refuses(
        points,
        &counting("slt", store, store),
        "one of them would be repeated at the seam",
    );
    let narrowed = format!(
        "scf.for %i = %x to %y step %y : i32 {{ %b = arith.trunci %i : i32 to i8  %z = arith.constant 0 : i8
             %t = arith.cmpi slt, %b, %z : i8  scf.if %t {{ {store} }} }}"
    );
    assert_refuses("loop-split", &narrowed, "the counter may wrap");
    let wide = format!(
        "%w = arith.extsi %x : i32 to i128  %z = arith.constant 9 : i128
         scf.for %i = %w to %z step %z : i128 {{ %b = arith.trunci %i : i128 to i32
             %t = arith.cmpi slt, %b, %y : i32  scf.if %t {{ {store} }} }}"
    );
    assert_refuses("loop-split", &wide, "its counter has more than 64 bits");
    assert_refuses(
        points,
        "affine.for %i = max affine_map<()[s] -> (0, s)>()[%n] to 9 step 2 {}",
        "its start is a maximum",
    );
    assert_refuses(
        "loop-unroll{full}",
        "affine.for %i = 0 to %n {}",
        "its trip count is not known",
    );
    assert_refuses(
        "loop-unroll",
        "affine.for %i = 0 to 3 {}",
        "it runs too few times",
    );
}

#[test]
fn each_refusal_about_the_values_says_why() {
    let points = "loop-split{points=3}";
    let store = "affine.store %x, %out[0] : memref<8xi32>";
    let poison = format!(
        "%k = arith.shli %n, %n : index  affine.for %i = 0 to %n {{ func.call @external() : () -> ()
             %t = arith.cmpi slt, %i, %k : index  scf.if %t {{ {store} }} }}"
    );
    assert_refuses(
        "loop-split",
        &poison,
        "may be poison where the loop would not have used it",
    );
    let exported = "%one = arith.constant 1 : i32  %r:2 = scf.while (%i = %x) : (i32) -> (i32, memref<8xi32>) {
                    affine.store %x, %out[0] : memref<8xi32>  %t = arith.cmpi slt, %i, %y : i32
                    scf.condition(%t) %i, %out : i32, memref<8xi32> } do {
                    ^bb0(%i: i32, %m: memref<8xi32>): %j = arith.addi %i, %one : i32  scf.yield %j : i32 }";
    assert_refuses(
        points,
        exported,
        "its results cannot be handed from one part to the next",
    );
    let far = "%far = index.constant 2147483648
        affine.for %i = 11 to %n { %least = index.mins %far, %i  memref.store %x, %out[%least] : memref<8xi32> }";
    assert_refuses("loop-split", far, "the point does not fit an index");
    let symbol = "affine.for %o = 0 to %n {
        %s = affine.for %i = 0 to 8 iter_args(%a = %n) -> index { affine.yield %a : index }
        affine.store %x, %out[symbol(%s)] : memref<8xi32> }";
    assert_refuses(
        points,
        symbol,
        "it is part of an op whose result is an affine symbol",
    );
}

#[test]
fn each_refusal_of_a_step_that_is_no_constant_says_why() {
    let strided = |test: &str, body: &str| {
        format!(
            "%r = scf.while (%i = %x) : (i32) -> i32 {{ {test}
               %t = arith.cmpi slt, %i, %x : i32  scf.condition(%t) %i : i32 }} do {{
             ^bb0(%i: i32): {body}  %least = arith.minsi %i, %x : i32
               affine.store %least, %out[0] : memref<8xi32>
               %j = arith.addi %i, %y : i32  scf.yield %j : i32 }}"
        )
    };
    let store = "affine.store %x, %out[1] : memref<8xi32>";
    for (test, body, refusal) in [
        ("", "", "'llvm.noundef'"),
        (store, "", "the loop's own test has effects"),
        (
            "",
            "%m = memref.alloca() : memref<i32>",
            "allocates on the stack",
        ),
    ] {
        assert_refuses("loop-split", &strided(test, body), refusal);
    }
    let barrier = strided("", r#""other.barrier"() : () -> ()"#);
    let flags = ["--allow-unregistered-dialect", "--loop-split", "--remarks"];
    let run = hir_testing::run(&CONTEXT, &flags, in_function(&barrier));
    assert_has(&run.errors, "it holds an op that may be a barrier");
}

#[test]
fn each_refusal_of_a_full_unroll_says_why() {
    let reducing =
        "%r = affine.parallel (%i) = (0) to (2) reduce (\"addi\") -> i32 { affine.yield %x : i32 }";
    let wrapping = "%one = arith.constant 1 : i8  %last = arith.constant 127 : i8
        %r = scf.while (%i = %one) : (i8) -> i8 { %t = arith.cmpi sle, %i, %last : i8  scf.condition(%t) %i : i8 }
        do { ^bb0(%i: i8): %j = arith.addi %i, %one : i8  scf.yield %j : i8 }";
    let late = "affine.for %o = 0 to min affine_map<()[s0] -> (s0, 4)>()[%n] {
        affine.for %i = max affine_map<(d0) -> (d0, d0 + 1)>(%o) to affine_map<(d0) -> (d0 + 3)>(%o) {} }";
    for (body, refusal) in [
        (reducing, "it is a parallel loop with results"),
        (wrapping, "its trip count is not known"),
        (late, "its start would be no affine dimension"),
    ] {
        assert_refuses("loop-unroll{full}", body, refusal);
    }
    let barrier = r#"scf.forall (%i) in (2) { "other.barrier"() : () -> () }"#;
    let flags = [
        "--allow-unregistered-dialect",
        "--loop-unroll=full",
        "--remarks",
    ];
    let run = hir_testing::run(&CONTEXT, &flags, in_function(barrier));
    assert_has(&run.errors, "it is a parallel loop that may hold a barrier");
}

#[test]
fn a_full_unroll_past_its_limit_is_an_error() {
    let text = in_function("affine.for %i = 0 to 1000001 {}");
    let error = crate::fail(&["--loop-unroll=full max-million-ops=1"], text);
    assert_has(&error, "more than 1 million ops");
}
