//! Runs the `hir-opt` binary as a user does, in a folder of its own.

mod binary;
mod explain;
mod flags;
mod reduce;
mod report;

use std::fs;
use std::process::Command;

use tempfile::TempDir;

/// A temporary folder with an input file, `in.mlir`.
struct Folder(TempDir);

/// What a run has printed.
struct Printed {
    output: String,
    errors: String,
}

impl Folder {
    fn new(input: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("in.mlir", input);
        folder
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// Runs the driver on `in.mlir` with `flags`, which are split as a shell would.
    #[track_caller]
    fn run(&self, flags: &str, status: i32) -> Printed {
        let run = Command::new(env!("CARGO_BIN_EXE_hir-opt"))
            .arg("in.mlir")
            .args(shlex::split(flags).unwrap())
            .current_dir(&self.0)
            .output()
            .unwrap();
        let output = String::from_utf8(run.stdout).unwrap();
        let errors = String::from_utf8(run.stderr).unwrap();
        assert_eq!(run.status.code(), Some(status), "{flags}: {errors}");
        Printed { output, errors }
    }

    #[track_caller]
    fn succeed(&self, flags: &str) -> Printed {
        self.run(flags, 0)
    }

    #[track_caller]
    fn fail(&self, flags: &str) -> String {
        self.run(flags, 1).errors
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "there is no \"{part}\" in:\n{text}");
}

#[track_caller]
fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "there is \"{part}\" in:\n{text}");
}
