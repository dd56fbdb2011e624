//! Comparisons with LLVM 22's `mlir-opt` and `mlir-runner`. Run them with `cargo test --test api -- --ignored`.

mod execution;
mod fortran;
mod linalg;
mod random;
mod tablegen;
mod tensors;
mod vectors;

use std::io::Write;
use std::process::{Command, Stdio};

use crate::compare::compare;
use crate::{files, succeed};

/// What a tool prints, or else what it says as it fails.
fn pipe(
    tool: impl AsRef<std::ffi::OsStr>,
    arguments: &[&str],
    input: &str,
) -> Result<String, String> {
    let streams = |command: &mut Command| {
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
    };
    let mut child =
        streams(Command::new(tool).args(arguments)).expect("install Debian's mlir-22-tools");
    child
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(text(&output.stderr))
    }
}

pub(crate) fn mlir_opt(arguments: &[&str], input: &str) -> Result<String, String> {
    pipe("mlir-opt-22", arguments, input)
}

#[test]
#[ignore = "needs mlir-opt-22"]
fn each_op_is_printed_as_mlir_opt_prints_it() {
    let ways = [
        "-",
        "--mlir-print-op-generic",
        "--mlir-print-debuginfo",
        "--mlir-print-local-scope",
        "--mlir-elide-elementsattrs-if-larger=1",
    ];
    for (text, way) in crate::text::samples()
        .iter()
        .flat_map(|text| ways.map(|way| (text, way)))
    {
        let arguments = ["--allow-unregistered-dialect", way];
        let ours = succeed(&arguments, text);
        let theirs = mlir_opt(&arguments, text).unwrap();
        assert_eq!(
            ours.lines()
                .zip(theirs.lines())
                .find(|(ours, theirs)| ours != theirs),
            None,
            "{way}"
        );
        assert_eq!(ours, theirs);
    }
}

#[test]
#[ignore = "needs mlir-opt-22"]
fn mlir_opt_has_each_rule_too() {
    let accepted: Vec<_> = crate::rules::broken_rules()
        .into_iter()
        // mlir-opt knows more dialects.
        .filter(|rule| !rule.line.contains("gpu.thread_id"))
        .filter(|rule| mlir_opt(&[], &rule.input).is_ok())
        .map(|rule| rule.line)
        .collect();
    assert_eq!(accepted, [""; 0]);
}

/// A trap without its `@main`, and with its other functions public.
fn kernels(text: &str) -> String {
    let public = |line: &str| {
        if line.ends_with('{') {
            line.replace("func.func private", "func.func")
        } else {
            line.into()
        }
    };
    text[..text.find("func.func @main").unwrap()]
        .lines()
        .map(|line| public(line) + "\n")
        .collect()
}

#[test]
#[ignore = "needs mlir-opt-22"]
fn mlir_opts_miscompilations_are_caught() {
    let miscompilations = [
        (
            "--loop-invariant-code-motion",
            &["zerotrip-2", "zerotrip-3"][..],
        ),
        (
            "--affine-loop-invariant-code-motion",
            &["alias-7", "zerotrip-6"],
        ),
        ("--scf-for-loop-peeling", &["peel-1"]),
        ("--canonicalize", &["narrow-3", "split-8", "while-5"]),
    ];
    for (pass, name) in miscompilations
        .into_iter()
        .flat_map(|(pass, names)| names.iter().map(move |name| (pass, name)))
    {
        let before =
            kernels(&std::fs::read_to_string(format!("programs/traps/{name}.mlir")).unwrap());
        let run = compare(&before, &mlir_opt(&[pass], &before).unwrap());
        assert!(
            run.status == 1 && run.errors.contains("differs"),
            "{pass} on {name}: {run:?}"
        );
    }
}

#[test]
#[ignore = "needs mlir-opt-22"]
fn its_cse_raises_no_alarm() {
    for (path, text) in files("programs/traps", "mlir") {
        let run = compare(
            &kernels(&text),
            &mlir_opt(&["--cse"], &kernels(&text)).unwrap(),
        );
        assert_eq!(run.status, 0, "{}: {}", path.display(), run.errors);
    }
}
