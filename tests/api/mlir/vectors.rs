//! The ops of `vector` in the interpreter, beside compiled code.

use super::{mlir_opt, pipe};
use crate::tensor_ops::programs;
use crate::vector_ops::printed_after;

const LOWERING: [&str; 11] = [
    "--lower-vector-mask",
    "--one-shot-bufferize",
    "--lower-vector-multi-reduction",
    "--convert-vector-to-scf",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--convert-vector-to-llvm",
    "--finalize-memref-to-llvm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
];

#[test]
#[ignore = "needs mlir-runner-22"]
fn compiled_programs_print_the_same() {
    let text = include_str!("../../programs/vectors/lowered.mlir");
    let calls: Vec<_> = programs(text)
        .map(|name| format!("call @{name}() : () -> ()"))
        .collect();
    let whole = format!(
        "{text} func.func @entry() {{ {} return }}",
        calls.join("\n")
    );
    let arguments = [
        "-e",
        "entry",
        "--entry-point-result=void",
        "--shared-libs=/usr/lib/llvm-22/lib/libmlir_c_runner_utils.so.22.1",
    ];
    let printed = pipe(
        "mlir-runner-22",
        &arguments,
        &mlir_opt(&LOWERING, &whole).unwrap(),
    );
    assert_eq!(printed.unwrap(), printed_after(text, ""));
}
