//! Every pass, on programs that nobody wrote.

use hir_core::Context;
use hir_testing::{
    check_random, find_counter_failure, find_failure, find_tensor_failure, find_variable_failure,
    random_counter_program, random_variable_program,
};

use crate::CONTEXT;

/// The loop passes, with their options in ways that their defaults do not reach.
pub(crate) const LOOP_PIPELINES: [&str; 19] = [
    "optimize-loops",
    "loop-invariant-code-motion",
    "loop-invariant-code-motion{enable-speculative-hoist=false min-trip-count=0}",
    "loop-invariant-code-motion{enable-hoist=false clobber-query-cap=1}",
    "loop-unswitch",
    "loop-versioning",
    "loop-load-reuse",
    "loop-split",
    "loop-split{points=-3,0,1,5,127,200}",
    "loop-peel{front=2 back=2}",
    "loop-unroll{factor=3}",
    "loop-unroll{full}",
    "int-range-optimizations",
    "loop-closed-forms",
    "scf-while-to-for",
    "affine-loop-unroll{unroll-factor=3 unroll-up-to-factor cleanup-unroll}",
    "affine-loop-unroll{unroll-factor=-1 unroll-full-threshold=8}",
    "affine-loop-tile{tile-size=3}",
    "lower-affine,convert-scf-to-cf,lift-cf-to-scf",
];

/// The passes on memory and across calls.
const MEMORY_AND_CALL_PIPELINES: [&str; 8] = [
    "mem2reg",
    "mem2reg{max-elements=16 heap}",
    "sroa",
    "dead-store-elimination",
    "promote-buffers-to-stack",
    "remove-dead-values",
    "sccp",
    "inline",
];

/// The passes that reason about counters.
const COUNTER_PIPELINES: [&str; 14] = [
    "optimize-loops",
    "loop-split",
    "loop-split",
    "loop-unswitch",
    "loop-unroll{full}",
    "int-range-optimizations",
    "loop-closed-forms",
    "scf-while-to-for",
    "scf-forall-to-for",
    "scf-forall-to-parallel",
    "affine-loop-unroll{unroll-factor=3 unroll-up-to-factor cleanup-unroll}",
    "affine-loop-unroll{unroll-factor=-1 unroll-full-threshold=8}",
    "loop-invariant-code-motion",
    "canonicalize",
];

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

pub(crate) fn cases() -> u32 {
    setting("HIR_RANDOM_CASES", 150) as u32
}

pub(crate) fn seed() -> u64 {
    setting("HIR_RANDOM_SEED", 1)
}

#[test]
fn every_pass_keeps_what_programs_do() {
    check_random(&CONTEXT, &LOOP_PIPELINES, cases(), seed());
}

#[test]
fn loop_passes_keep_what_programs_do() {
    if let Some(failure) = find_failure(&CONTEXT, &LOOP_PIPELINES[..18], 2, cases(), seed()) {
        panic!("{failure}");
    }
}

#[test]
fn loop_passes_keep_what_programs_on_tensors_do() {
    let pipelines = [&LOOP_PIPELINES[..18], &["canonicalize", "cse"]].concat();
    if let Some(failure) = find_tensor_failure(&CONTEXT, &pipelines, 2, cases(), seed()) {
        panic!("{failure}");
    }
}

#[test]
fn passes_on_counters_keep_what_programs_do() {
    if let Some(failure) = find_counter_failure(&CONTEXT, &COUNTER_PIPELINES, 3, cases(), seed()) {
        panic!("{failure}");
    }
}

#[test]
fn passes_on_memory_and_calls_keep_what_programs_do() {
    let others = ["optimize-loops", "loop-invariant-code-motion", "cse"];
    let pipelines = [&MEMORY_AND_CALL_PIPELINES[..], &others].concat();
    for find in [find_failure, find_tensor_failure] {
        if let Some(failure) = find(&CONTEXT, &pipelines, 3, cases(), seed()) {
            panic!("{failure}");
        }
    }
}

#[test]
fn passes_on_variables_keep_what_programs_do() {
    let others = ["optimize-loops", "canonicalize", "cse", "lift-cf-to-scf"];
    let pipelines = [&MEMORY_AND_CALL_PIPELINES[..], &others].concat();
    if let Some(failure) = find_variable_failure(&CONTEXT, &pipelines, 3, cases(), seed()) {
        panic!("{failure}");
    }
}

#[test]
fn the_limit_of_a_full_unroll_is_no_failure_but_other_errors_are() {
    let find = |pipeline| find_counter_failure(&CONTEXT, &[pipeline], 1, 20, 1);
    assert!(find("loop-unroll{full max-million-ops=0}").is_none());
    assert!(find("affine-loop-unroll{unroll-factor=-2}").is_some());
}

/// What `--print-diff` shows of any change.
const CHANGE: &str = "@@";

/// Checks that each pass reports its text, in a diff, a remark or a statistic, on at least one in 50
/// programs. A pass that finds no work passes every other test here.
fn assert_find_work(programs: fn(&Context, &[u8]) -> String, passes: &[(&str, &str)]) {
    const PROGRAMS: usize = 200;
    let mut random = fastrand::Rng::with_seed(1);
    let mut counts = vec![0; passes.len()];
    for _ in 0..PROGRAMS {
        let length = random.usize(20..400);
        let choices: Vec<u8> = (0..length).map(|_| random.u8(..)).collect();
        let program = programs(&CONTEXT, &choices);
        for (&(pass, text), count) in passes.iter().zip(&mut counts) {
            let flags = [pass, "--print-diff", "--remarks", "--mlir-pass-statistics"];
            let run = hir_testing::run(&CONTEXT, &flags, &program);
            // A statistic is shown as `(S) count name`, even if its count is 0.
            let is_work =
                |line: &str| line.contains(text) && line.split_whitespace().nth(1) != Some("0");
            *count += usize::from(run.errors.lines().any(is_work));
        }
    }
    let table: Vec<_> = passes.iter().zip(&counts).collect();
    println!("of {PROGRAMS} programs: {table:?}");
    assert!(
        counts.iter().all(|count| count * 50 >= PROGRAMS),
        "{table:?}"
    );
}

#[test]
fn passes_on_counters_find_work() {
    let passes = [
        ("--int-range-optimizations", CHANGE),
        ("--loop-closed-forms", CHANGE),
        ("--scf-while-to-for", CHANGE),
        ("--scf-forall-to-for", CHANGE),
        ("--scf-forall-to-parallel", CHANGE),
        ("--loop-unroll=full", CHANGE),
        ("--affine-loop-unroll", CHANGE),
        ("--loop-unswitch", CHANGE),
        ("--loop-split", "scaled comparisons solved"),
        ("--loop-split", "copied this loop as a counted one"),
        ("--loop-split", "in which a flag differs"),
    ];
    assert_find_work(random_counter_program, &passes);
}

#[test]
fn passes_on_variables_find_work() {
    let passes = [
        ("--mem2reg", CHANGE),
        ("--sroa", CHANGE),
        ("--dead-store-elimination", "stores erased"),
        ("--dead-store-elimination", "buffers erased"),
        ("--promote-buffers-to-stack", CHANGE),
        ("--remove-dead-values", "arguments removed"),
        ("--remove-dead-values", "results removed"),
        ("--sccp", CHANGE),
        ("--inline", "remark: inlined"),
        ("--lift-cf-to-scf", CHANGE),
    ];
    assert_find_work(random_variable_program, &passes);
}
