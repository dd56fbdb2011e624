//! What the passes make of random programs, as `mlir-opt` sees it.

use super::mlir_opt;
use crate::random::{LOOP_PIPELINES, cases, seed};

const UNREGISTERED: &str = "--allow-unregistered-dialect";
const LOWERING: [&str; 4] = [UNREGISTERED, "--split-input-file", "--lower-affine", "--convert-scf-to-cf"];

#[test]
#[ignore = "needs mlir-opt-22"]
fn mlir_opt_reads_and_lowers_what_each_pass_prints() {
    let context = hir_testing::context(&[]);
    let mut random = fastrand::Rng::with_seed(seed());
    let mut lowerable = Vec::new();
    let mut others = Vec::new();
    for _ in 0..cases() {
        let choices: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(200).collect();
        let program = hir_testing::random_program(&context, &choices);
        if mlir_opt(&LOWERING, &program).is_ok() { lowerable.push(program) } else { others.push(program) }
    }
    assert!(lowerable.len() > others.len());

    let passes = hir_pass::passes(&context);
    for pipeline in passes.iter().map(|info| info.name).chain(LOOP_PIPELINES) {
        let arguments = [UNREGISTERED, &format!("--pass-pipeline=builtin.module({pipeline})")];
        for (programs, their_arguments) in [(&lowerable, &LOWERING[..]), (&others, &LOWERING[..2])] {
            // A lowering may say that it cannot lower something, and then prints nothing.
            let outputs = programs.iter().map(|program| hir_testing::run(&context, &arguments, program).output);
            let batch = outputs.collect::<Vec<_>>().join("\n// -----\n");
            if let Err(errors) = mlir_opt(their_arguments, &batch) {
                panic!("after {pipeline}:\n{errors}");
            }
        }
    }
}
