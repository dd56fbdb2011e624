//! The flags of `hir-opt`, and how it treats files.

use std::{fs, io};

use hir_core::{Ir, Result};
use hir_pass::{Pass, PassContext, RegisterPass};

use crate::{CONTEXT, assert_has, fail, succeed};

const TEXT: &str = "func.func @f(%x: i32) -> i32 {
  %a = arith.addi %x, %x : i32
  %b = arith.addi %x, %x : i32
  %c = arith.muli %a, %b : i32
  return %c : i32
}";

#[track_caller]
fn errors(arguments: &[&str], input: &str) -> String {
    let run = hir_testing::run(&CONTEXT, arguments, input);
    assert_eq!(run.status, 0, "{}", run.errors);
    run.errors
}

#[test]
fn passes_are_given_in_any_of_mlir_opts_ways() {
    let expected = succeed(&["--cse"], TEXT);
    assert_eq!(expected.matches("addi").count(), 1);
    for flag in [
        "-cse",
        "--pass-pipeline=builtin.module(func.func(cse))",
        "-pass-pipeline=any(any(cse))",
        "-p=cse",
    ] {
        assert_eq!(
            succeed(
                &[flag, "-verify-each=false", "--mlir-disable-threading=1"],
                TEXT
            ),
            expected
        );
    }
    assert_eq!(
        succeed(
            &["--pass-pipeline=builtin.module(builtin.module(cse))"],
            TEXT
        ),
        succeed(&[], TEXT)
    );
}

#[test]
fn whatever_is_misspelt_gets_a_suggestion() {
    let mistakes = [
        ("--canonicalise", "--canonicalize"),
        ("--pass-pipeline=builtin.module(cs)", "did you mean 'cse'?"),
        (
            "--pass-pipeline=builtin.module(func.fnuc(cse))",
            "did you mean 'func.func'?",
        ),
        (
            "--pass-pipeline=builtin.module(func.func(inline))",
            "runs on a module",
        ),
        ("--loop-peel=frnt=1", "did you mean 'front'?"),
        ("--loop-peel=front=x", "'front' must be a whole number"),
        ("--mlir-print-ir-after=cs", "did you mean 'cse'?"),
        ("--print-reference=scff", "did you mean 'scf'?"),
        ("--run=g", "there is no function '@g'"),
    ];
    mistakes
        .into_iter()
        .for_each(|(flag, help)| assert_has(&fail(&[flag], TEXT), help));
}

#[test]
fn the_ir_is_shown_around_passes() {
    let dumps = |flags: &[&str]| {
        errors(&[&["--sccp", "--cse"], flags].concat(), TEXT)
            .lines()
            .filter(|line| line.contains("IR Dump"))
            .count()
    };
    assert_eq!(
        [
            dumps(&["--mlir-print-ir-before-all"]),
            dumps(&["--mlir-print-ir-after=cse"])
        ],
        [2, 1]
    );
    assert_eq!(
        dumps(&["--mlir-print-ir-after-all", "--mlir-print-ir-after-change"]),
        1
    );
    assert_eq!(dumps(&["--mlir-print-ir-after-failure"]), 0);
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(
        dumps(&[
            "--mlir-print-ir-after-all",
            "--mlir-print-ir-tree-dir",
            folder.path().to_str().unwrap()
        ]),
        0
    );
    assert_eq!(crate::files(&folder, "mlir").len(), 2);
}

#[test]
fn the_reports_say_what_happened() {
    assert_has(
        &errors(&["--cse", "--mlir-pass-statistics"], TEXT),
        "(S) 1 ops replaced",
    );
    assert_has(&errors(&["--cse", "--mlir-timing"], TEXT), "%)  cse");
    assert_has(
        &errors(&["--loop-peel=back=2", "--dump-pass-pipeline"], TEXT),
        "builtin.module(loop-peel{back=2})",
    );
    assert_has(
        &errors(&["--print-op-stats=json"], TEXT),
        "\"arith.addi\": 2",
    );
    assert_has(
        &errors(
            &["--view-op-graph"],
            "module attributes {a.b = \"q\\\"&\"} {}",
        ),
        r#"a.b: \"q\\22&amp;\""#,
    );
    let remark = errors(
        &["--loop-unroll", "--remarks=json"],
        "func.func @f() {\n  affine.for %i = 0 to 2 {} return }",
    );
    let remark: serde_json::Value = serde_json::from_str(&remark).unwrap();
    assert!(
        remark["line"] == 2
            && remark["column"] == 3
            && remark["verdict"] == "declined"
            && remark["pass"] == "loop-unroll"
    );
    assert_has(
        &succeed(&["--show-dialects"], ""),
        "affine,arith,bufferization,builtin,cf,func,index,linalg,math,memref,scf,tensor,",
    );
    assert_has(&succeed(&["--loop-peel", "--help"], ""), "front=1");
    assert!(succeed(&["--help"], "").lines().count() <= 100);
}

#[test]
fn expectations_are_held_to_diagnostics() {
    let check = |comment: &str| {
        hir_testing::run(
            &CONTEXT,
            &["--verify-diagnostics"],
            format!("{comment}\n#a = 1 : f32"),
        )
        .errors
    };
    for comment in [
        "// expected-error @+1 {{needs a point}}",
        "// expected-error-re @below {{a {{.*}} point}}",
    ] {
        assert_eq!(check(comment), "");
    }
    assert_has(&check(""), "unexpected error: a float needs a point");
    assert_has(
        &check("// expected-warning @+1 {{point}}"),
        "expected warning \"point\" was not produced",
    );
}

hir_pass::define! {
    struct Crash = "crash" {}
}

impl Pass for Crash {
    fn run(&self, _: &mut Ir, _: &mut PassContext<'_>) -> Result<()> {
        panic!("on purpose")
    }
}

#[test]
fn a_panic_in_a_pass_leaves_a_reproducer() {
    let context = hir_testing::context(&[|registry| registry.add_pass::<Crash>()]);
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();
    for arguments in [
        &[
            "--cse",
            "--crash",
            "--mlir-pass-pipeline-crash-reproducer",
            path,
        ][..],
        &["--run-reproducer", path],
    ] {
        let run = hir_testing::run(&context, arguments, TEXT);
        assert_has(&run.errors, "the pass 'crash' panicked here: on purpose");
        assert_eq!(run.status, 1);
    }
}

#[test]
fn an_output_file_is_replaced_only_on_success() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder
        .path()
        .join("kernel.mlir")
        .to_str()
        .unwrap()
        .to_string();
    fs::write(&path, TEXT).unwrap();
    fail(&["-o", &path], "nonsense");
    assert_eq!(fs::read_to_string(&path).unwrap(), TEXT);
    succeed(&[&path, "--cse", "-o", &path], "");
    assert_eq!(
        fs::read_to_string(&path).unwrap(),
        succeed(&["--cse"], TEXT)
    );
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    assert_has(
        &fail(&[&format!("{path}.missing")], ""),
        "cannot read this file",
    );
}

struct Failing(io::ErrorKind);

impl io::Write for Failing {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        Err(self.0.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_full_disk_is_an_error_and_a_closed_pipe_is_quiet() {
    for (kind, expected) in [
        (io::ErrorKind::StorageFull, 1),
        (io::ErrorKind::BrokenPipe, 0),
    ] {
        let style = hir_core::diagnostic::Style::Plain;
        let mut errors = Vec::new();
        let mut streams = hir_opt::Streams {
            input: &mut TEXT.as_bytes(),
            output: &mut Failing(kind),
            errors: &mut errors,
            style,
        };
        assert_eq!(
            (
                hir_opt::run(&CONTEXT, ["-"], &mut streams),
                errors.is_empty()
            ),
            (expected, expected == 0)
        );
    }
}

#[test]
fn nothing_that_is_asked_for_is_ignored() {
    assert_has(
        &fail(&["--run-reproducer", "--cse"], ""),
        "takes its passes from the file",
    );
    assert_has(
        &fail(&["--canonicalize=region-simplify=disable"], ""),
        "disabled, normal or aggressive",
    );
    assert_eq!(
        succeed(
            &["--run=f", "--arg", "-inf"],
            "func.func @f(%x: f32) -> f32 { return %x : f32 }"
        ),
        "-inf\n"
    );
}
