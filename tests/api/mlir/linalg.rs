//! The ops of `linalg` beside compiled code, and the pipeline of `docs/tensors.md` that uses both tools.

use super::{mlir_opt, pipe};
use crate::linalg::{CASES, program};
use crate::{assert_has, succeed};

/// Has mlir-opt turn the ops that it cannot bufferize into ops that it can.
const DECOMPOSITION: &str = r#"
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %pack = transform.structured.match ops{["linalg.pack"]} in %root : (!transform.any_op) -> !transform.op<"linalg.pack">
    %0:3 = transform.structured.lower_pack %pack : (!transform.op<"linalg.pack">)
      -> (!transform.op<"tensor.pad">, !transform.op<"tensor.expand_shape">, !transform.op<"linalg.transpose">)
    %unpack = transform.structured.match ops{["linalg.unpack"]} in %root : (!transform.any_op) -> !transform.op<"linalg.unpack">
    %1:4 = transform.structured.lower_unpack %unpack : (!transform.op<"linalg.unpack">)
      -> (!transform.op<"tensor.empty">, !transform.op<"linalg.transpose">, !transform.op<"tensor.collapse_shape">,
          !transform.op<"tensor.extract_slice">)
    %softmax = transform.structured.match ops{["linalg.softmax"]} in %root : (!transform.any_op) -> !transform.any_op
    %2 = transform.structured.decompose_interface %softmax : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}"#;

const BUFFERIZATION: [&str; 5] = [
    "--transform-interpreter",
    "--test-transform-dialect-erase-schedule",
    "--test-linalg-transform-patterns=test-decompose-winograd-ops",
    "--one-shot-bufferize",
    "--convert-linalg-to-loops",
];

/// Returns what `@main` of `text`, which has no tensors, returns when it is compiled.
fn compile_and_run(text: &str) -> String {
    let lowering = [
        "--expand-strided-metadata",
        "--lower-affine",
        "--convert-scf-to-cf",
        "--convert-to-llvm",
        "--reconcile-unrealized-casts",
    ];
    let library = "--shared-libs=/usr/lib/llvm-22/lib/libmlir_c_runner_utils.so.22.1";
    let lowered = mlir_opt(&lowering, text).unwrap();
    pipe(
        "mlir-runner-22",
        &["--entry-point-result=i64", library],
        &lowered,
    )
    .unwrap()
}

#[test]
#[ignore = "needs mlir-opt-22 and mlir-runner-22"]
fn each_kind_of_op_gives_what_compiled_code_gives() {
    for (op, shapes) in CASES {
        let text = program(op, shapes);
        let on_buffers = mlir_opt(&BUFFERIZATION, &format!("{text}{DECOMPOSITION}")).unwrap();
        assert_eq!(
            succeed(&["--run=main"], &text),
            compile_and_run(&on_buffers),
            "{op}"
        );
    }
}

/// Returns the first block of `language` in `text`.
fn block<'a>(text: &'a str, language: &str) -> &'a str {
    let (_, rest) = text.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0
}

#[test]
#[ignore = "needs mlir-opt-22 and mlir-runner-22"]
fn the_documented_pipeline_keeps_the_result() {
    let page = include_str!("../../../docs/tensors.md");
    let (_, section) = page.split_once("## With mlir-opt").unwrap();
    let source = block(section, "mlir");

    let mut text = source.to_string();
    for command in block(section, "sh").split('|') {
        let words = shlex::split(command).unwrap();
        let flags: Vec<_> = words
            .iter()
            .map(String::as_str)
            .filter(|word| word.starts_with("--"))
            .collect();
        text = match words[0].as_str() {
            "hir-opt" => succeed(&flags, &text),
            _ => mlir_opt(&flags, &text).unwrap(),
        };
    }
    assert!(
        !text.contains("linalg.") && !text.contains("tensor."),
        "{text}"
    );
    assert_has(&text, "iter_args");
    assert_eq!(compile_and_run(&text), succeed(&["--run=main"], source));
}
