//! Inputs that were once handled wrongly. Each `// check:` line of a file in `tests/faults` is a command that must succeed.
//!
//! A command runs in an empty folder, with the driver in `$H` and its file in `$F`.
#![cfg(target_os = "linux")]

use std::path::{Path, PathBuf};
use std::process::Command;

/// `score FILE -- COMMAND`: what the command makes of the file still lowers, and returns what `// expect:` says.
const SCORE: &str = r#"score() {
  "${@:3}" < "$1" | "$H" --lower-affine --convert-scf-to-cf --index-bitwidth="${INDEX_BITS:-64}" --run=main |
    grep -x -e "$(sed -n 's|^// expect: ||p' "$1")"
}"#;

struct Check {
    file: PathBuf,
    command: String,
}

impl Check {
    fn needs_mlir_opt(&self) -> bool {
        self.command.contains("mlir-opt-22")
    }

    /// What the command says, if it fails.
    fn failure(&self) -> Option<String> {
        let folder = tempfile::tempdir().unwrap();
        let output = Command::new("bash")
            .args([
                "-o",
                "pipefail",
                "-c",
                &format!("{SCORE}\n{}", self.command),
            ])
            .env("H", env!("CARGO_BIN_EXE_hir-opt"))
            .env("F", &self.file)
            .current_dir(&folder)
            .output()
            .unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        (!output.status.success())
            .then(|| format!("{}: {}\n{errors}", self.file.display(), self.command))
    }
}

fn entries(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
}

fn checks() -> Vec<Check> {
    let topics = entries(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/faults"));
    let mut checks = Vec::new();
    for file in topics.flat_map(entries).filter(|file| {
        file.extension()
            .is_some_and(|extension| extension == "mlir")
    }) {
        let text = std::fs::read_to_string(&file).unwrap();
        let commands: Vec<_> = text
            .lines()
            .filter_map(|line| line.strip_prefix("// check: "))
            .collect();
        assert!(!commands.is_empty(), "{} has no check", file.display());
        checks.extend(commands.into_iter().map(|command| Check {
            file: file.clone(),
            command: command.into(),
        }));
    }
    checks
}

fn assert_all_hold(checks: impl Iterator<Item = Check>) {
    let failures: Vec<_> = checks.filter_map(|check| check.failure()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn no_fault_comes_back() {
    assert_all_hold(checks().into_iter().filter(|check| !check.needs_mlir_opt()));
}

#[test]
#[ignore = "needs mlir-opt-22"]
fn no_difference_from_mlir_opt_comes_back() {
    assert_all_hold(checks().into_iter().filter(Check::needs_mlir_opt));
}
