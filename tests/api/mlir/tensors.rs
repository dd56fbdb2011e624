//! The ops of `tensor` and `bufferization` in the interpreter, beside compiled code.

use std::fmt::Write;

use hir_interpreter::Datum;

use super::{mlir_opt, pipe};
use crate::tensor_ops::{programs, result_of};
use crate::{parse, succeed};

const LOWERING: [&str; 11] = [
    "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops",
    "--convert-bufferization-to-memref",
    "--convert-linalg-to-loops",
    "--scf-forall-to-for",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--arith-expand",
    "--finalize-memref-to-llvm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
];

/// A function `@entry` that prints what each program of `text` gives.
fn entry(text: &str) -> String {
    let mut body = String::new();
    let headers = text.lines().filter(|line| line.starts_with("func.func @"));
    for (name, header) in programs(text).zip(headers) {
        let ty = header.split_once("-> ").unwrap().1.trim_end_matches(" {");
        _ = writeln!(
            body,
            "%{name} = call @{name}() : () -> {ty}
             %{name}.any = tensor.cast %{name} : {ty} to tensor<*xi64>
             call @printMemrefI64(%{name}.any) : (tensor<*xi64>) -> ()"
        );
    }
    format!(
        "func.func private @printMemrefI64(tensor<*xi64>) func.func @entry() {{ {body} return }}"
    )
}

/// The elements of each tensor that the compiled `module` prints.
fn compiled_results(module: &str) -> Vec<Vec<String>> {
    let libraries = ["runner", "c_runner"]
        .map(|name| format!("--shared-libs=/usr/lib/llvm-22/lib/libmlir_{name}_utils.so.22.1"));
    let arguments = [
        "-e",
        "entry",
        "--entry-point-result=void",
        &libraries[0],
        &libraries[1],
    ];
    let printed = pipe(
        "mlir-runner-22",
        &arguments,
        &mlir_opt(&LOWERING, module).unwrap(),
    )
    .unwrap();
    let elements = |tensor: &str| {
        let words = tensor
            .split_once("data =")
            .unwrap()
            .1
            .split(['[', ']', ',', ' ', '\n']);
        words
            .filter(|word| !word.is_empty())
            .map(String::from)
            .collect()
    };
    printed
        .split("Unranked Memref")
        .skip(1)
        .map(elements)
        .collect()
}

#[test]
#[ignore = "needs mlir-runner-22"]
fn compiled_programs_give_the_same_tensors() {
    let text = include_str!("../../programs/tensors/lowered.mlir");
    let module = parse(text);
    let elements = |name| match result_of(&module, name) {
        Datum::Tensor(tensor) => tensor.elements().iter().map(Datum::to_string).collect(),
        other => panic!("@{name} gives {other}"),
    };
    let ours: Vec<Vec<_>> = programs(text).map(elements).collect();

    let whole = format!("{text}{}", entry(text));
    assert_eq!(compiled_results(&whole), ours);
    assert_eq!(
        compiled_results(&succeed(&["--optimize-loops"], &whole)),
        ours
    );
}
