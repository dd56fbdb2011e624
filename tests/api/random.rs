//! Every pass, on programs that nobody wrote.

use hir_testing::{check_random, find_failure, find_tensor_failure, find_variable_failure};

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
fn passes_on_memory_and_calls_keep_what_programs_do() {
    let others = ["optimize-loops", "loop-invariant-code-motion", "cse"];
    let pipelines = [&MEMORY_AND_CALL_PIPELINES[..], &others].concat();
    for find in [find_variable_failure, find_failure, find_tensor_failure] {
        if let Some(failure) = find(&CONTEXT, &pipelines, 3, cases(), seed()) {
            panic!("{failure}");
        }
    }
}
