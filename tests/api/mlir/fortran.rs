//! With the description of FIR, no pass changes what a Fortran program computes.

use super::pipe;
use crate::files;

const PIPELINES: [&[&str]; 6] = [
    &["--loop-invariant-code-motion"],
    &["--optimize-loops"],
    &["--loop-split=points=4,8"],
    &[
        "--canonicalize",
        "--cse",
        "--sccp",
        "--loop-unroll=factor=3",
        "--optimize-loops",
    ],
    &["--loop-peel=front=2 back=1", "--canonicalize"],
    &["--optimize-loops", "--optimize-nests"],
];

fn tool(name: &str, arguments: &[&str], input: &str) -> String {
    pipe(format!("/usr/lib/llvm-22/bin/{name}"), arguments, input).unwrap()
}

/// Compiles FIR with flang's back end, and returns what `main` gives.
fn execute(fir: &str) -> String {
    let code = tool("tco", &["-", "-o", "-"], fir);
    let module = tool("mlir-translate", &["--import-llvm"], &code);
    // The runner chooses the target itself.
    let lines = module.lines().map(|line| {
        if line.starts_with("module attributes") {
            "module {"
        } else {
            line
        }
    });
    tool(
        "mlir-runner",
        &["-e", "main", "--entry-point-result=i64"],
        &lines.collect::<Vec<_>>().join("\n"),
    )
}

#[test]
#[ignore = "needs flang-22"]
fn passes_keep_what_fortran_programs_compute() {
    let mut programs = files("fortran", "mlir");
    for (path, _) in files("fortran", "f90") {
        let folder = tempfile::tempdir().unwrap();
        let modules = folder.path().to_str().unwrap();
        let fir = tool(
            "flang",
            &[
                "-fc1",
                "-O2",
                "-emit-fir",
                "-module-dir",
                modules,
                "-o",
                "-",
                path.to_str().unwrap(),
            ],
            "",
        );
        programs.push((path, fir));
    }
    for (path, fir) in programs {
        let generic = tool("fir-opt", &["--mlir-print-op-generic"], &fir);
        let expected = execute(&generic);
        let transform = |passes: &[&str]| {
            let flags = [
                "--allow-unregistered-dialect",
                "--load-dialect=../descriptions/fir.hir",
            ];
            crate::succeed(&[&flags, passes].concat(), &generic)
        };
        let untouched = transform(&[]);
        for passes in PIPELINES {
            let changed = transform(passes);
            assert_ne!(changed, untouched, "{} {passes:?}", path.display());
            assert_eq!(execute(&changed), expected, "{} {passes:?}", path.display());
        }
    }
}
