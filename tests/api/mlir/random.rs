//! What the passes make of random programs, as `mlir-opt` sees it.

use hir_core::Context;

use super::pipe;
use crate::random::{LOOP_PIPELINES, cases, seed};

const UNREGISTERED: &str = "--allow-unregistered-dialect";
const LOWERING: [&str; 4] = [
    UNREGISTERED,
    "--split-input-file",
    "--lower-affine",
    "--convert-scf-to-cf",
];

/// A random program, without the denied promises that only hir reads.
pub(super) fn program(context: &Context, choices: &[u8]) -> String {
    hir_testing::random_program(context, choices).replace("{llvm.noalias = false}", "")
}

/// mlir-opt does not always end when it lowers an op that uses its own result.
fn mlir_opt(seconds: &str, arguments: &[&str], input: &str) -> Result<String, String> {
    pipe(
        "timeout",
        &[&[seconds, "mlir-opt-22"], arguments].concat(),
        input,
    )
}

#[test]
#[ignore = "needs mlir-opt-22"]
fn mlir_opt_reads_and_lowers_what_each_pass_prints() {
    let context = hir_testing::context(&[]);
    let mut random = fastrand::Rng::with_seed(seed());
    let mut lowerable = Vec::new();
    let mut readable = Vec::new();
    for _ in 0..cases() {
        let choices: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(200).collect();
        let program = program(&context, &choices);
        // A graph region must stay one block, so mlir-opt lowers a loop in one only by the luck of folding it away.
        if !program.contains("other.graph") && mlir_opt("5", &LOWERING, &program).is_ok() {
            lowerable.push(program);
        } else if mlir_opt("5", &[UNREGISTERED], &program).is_ok() {
            readable.push(program);
        }
    }
    assert!(lowerable.len() > cases() as usize / 3);

    let passes = hir_pass::passes(&context);
    for pipeline in passes.iter().map(|info| info.name).chain(LOOP_PIPELINES) {
        let arguments = [
            UNREGISTERED,
            &format!("--pass-pipeline=builtin.module({pipeline})"),
        ];
        for (programs, their_arguments) in
            [(&lowerable, &LOWERING[..]), (&readable, &LOWERING[..2])]
        {
            // A lowering may say that it cannot lower something, and then prints nothing.
            let outputs = programs
                .iter()
                .map(|program| hir_testing::run(&context, &arguments, program).output);
            let outputs: Vec<_> = outputs.collect();
            let batch = outputs.join("\n// -----\n");
            if let Err(errors) = mlir_opt("60", their_arguments, &batch) {
                let is_refused = |output: &&String| mlir_opt("5", their_arguments, output).is_err();
                panic!(
                    "after {pipeline}:\n{errors}\n{}",
                    outputs.iter().find(is_refused).unwrap_or(&batch)
                );
            }
        }
    }
}

#[test]
#[ignore = "needs mlir-opt-22"]
fn mlir_opt_reads_programs_on_tensors_before_and_after_the_passes() {
    let context = hir_testing::context(&[]);
    let mut random = fastrand::Rng::with_seed(seed());
    for _ in 0..cases() {
        let choices: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(300).collect();
        let program = hir_testing::random_tensor_program(&context, &choices);
        let optimized = crate::succeed(&["--optimize-loops"], &program);
        let both = format!("{program}\n// -----\n{optimized}");
        if let Err(errors) = mlir_opt("5", &["--split-input-file"], &both) {
            panic!("{errors}\n{both}");
        }
    }
}

#[test]
#[ignore = "needs mlir-opt-22"]
fn mlir_opt_reads_what_the_patterns_make() {
    let context = hir_testing::context(&[]);
    let mut random = fastrand::Rng::with_seed(seed());
    let mut read_count = 0;
    for _ in 0..cases() {
        let choices: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(400).collect();
        let program = hir_testing::random_cleanup_program(&context, &choices);
        let program = program.replace("{llvm.noalias = false}", "");
        if mlir_opt("5", &[], &program).is_err() {
            continue;
        }
        read_count += 1;
        let output = hir_testing::run(&context, &["--canonicalize", "--cse"], &program).output;
        if let Err(errors) = mlir_opt("5", &[], &output) {
            panic!("{errors}\n{program}");
        }
    }
    assert!(read_count > cases() / 2);
}
