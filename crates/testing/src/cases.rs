//! Runs a folder of `.mlir` files as tests.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use hir_core::Context;
use libtest_mimic::{Arguments, Failed, Trial};

use crate::snapshot::{NOT_CHECKED, headlines, run_checked};

/// Makes each `.mlir` file at or below `folder` a test of its own. Call it as the `main` of a test
/// with `harness = false`.
///
/// A file has lines such as `// RUN: hir-opt %s --canonicalize`, or `// RUN: not hir-opt %s` for a
/// command that must fail. Each command is run with the checks of [`output`](crate::output), and
/// what the commands print is snapshotted beside the file. Remarks are shown one to a line.
///
/// # Panics
///
/// If `folder` cannot be opened.
pub fn run_cases(context: &Context, folder: impl AsRef<Path>) -> ExitCode {
    let folder = fs::canonicalize(&folder)
        .unwrap_or_else(|error| panic!("cannot open {}: {error}", folder.as_ref().display()));

    let mut trials = Vec::new();
    for path in mlir_files(&folder) {
        let relative = path
            .strip_prefix(&folder)
            .unwrap_or(&path)
            .with_extension("");
        let name = relative.to_string_lossy().replace(['/', '\\'], "::");
        let context = context.clone();
        trials.push(Trial::test(name, move || run_case(&context, &path)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// Returns the `.mlir` files at or below `folder` in sorted order, and skips what cannot be read.
fn mlir_files(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else {
        return Vec::new();
    };
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();

    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            files.extend(mlir_files(&path));
        } else if path
            .extension()
            .is_some_and(|extension| extension == "mlir")
        {
            files.push(path);
        }
    }
    files
}

/// Runs the command of one `RUN` line on `input`, and returns its errors and then its output.
fn run_command(context: &Context, command: &str, input: &[u8]) -> Result<String, Failed> {
    let words = shlex::split(command).ok_or("the quotes of this RUN line are not balanced")?;
    let must_fail = words.first().is_some_and(|word| word == "not");
    let first_flag = if must_fail { 2 } else { 1 };
    let flags: Vec<_> = words
        .iter()
        .map(String::as_str)
        .skip(first_flag)
        .take_while(|word| *word != "|")
        .filter(|word| *word != "%s")
        .collect();

    let run = run_checked(context, &flags, input);
    let has_failed = run.status != 0;
    if has_failed != must_fail || run.status == NOT_CHECKED {
        return Err(format!("'{command}' exited with {}:\n{}", run.status, run.errors).into());
    }

    let shows_remarks = command.contains("-remarks") && !must_fail && !command.contains("json");
    let errors = if shows_remarks {
        headlines(&run.errors)
    } else {
        run.errors
    };
    Ok(errors + &run.output)
}

/// Runs each `RUN` line of a file, and compares what they print with the file's snapshot.
fn run_case(context: &Context, path: &Path) -> Result<(), Failed> {
    let bytes = fs::read(path)?;
    let text = String::from_utf8_lossy(&bytes);
    let commands: Vec<_> = text
        .lines()
        .filter_map(|line| line.split_once("// RUN:"))
        .map(|(_, command)| command.trim())
        .collect();
    if commands.is_empty() {
        return Err("this file has no '// RUN:' line".into());
    }

    let mut printed = String::new();
    for command in &commands {
        if commands.len() > 1 {
            printed += &format!("// {command}\n");
        }
        printed += &run_command(context, command, &bytes)?;
    }

    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let folder = path.parent().unwrap_or(path);
    insta::with_settings!({ snapshot_path => folder, prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name.as_ref(), printed);
    });
    Ok(())
}
