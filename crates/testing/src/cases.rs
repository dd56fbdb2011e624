//! A folder of `.mlir` files as tests.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use hir_core::Context;
use libtest_mimic::{Arguments, Failed, Trial};

use crate::snapshot::{NOT_CHECKED, headlines, run_checked};

/// Makes each `.mlir` file at or below `folder` a test of its own. Call it as the `main` of a test with `harness = false`.
///
/// A file has lines such as `// RUN: hir-opt %s --canonicalize`, or `// RUN: not hir-opt %s` for one that must fail. Each is run with
/// the checks of [`output`](crate::output), and what they print is snapshotted beside the file. Remarks are shown one to a line.
pub fn run_cases(context: &Context, folder: impl AsRef<Path>) -> ExitCode {
    let folder = fs::canonicalize(&folder)
        .unwrap_or_else(|error| panic!("cannot open {}: {error}", folder.as_ref().display()));
    let trial = |path: PathBuf| {
        let name = path
            .strip_prefix(&folder)
            .unwrap_or(&path)
            .with_extension("");
        let context = context.clone();
        Trial::test(
            name.to_string_lossy().replace(['/', '\\'], "::"),
            move || run_case(&context, &path),
        )
    };
    libtest_mimic::run(
        &Arguments::from_args(),
        files(&folder).into_iter().map(trial).collect(),
    )
    .exit_code()
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
        .into_iter()
        .flat_map(|path| {
            if path.is_dir() {
                files(&path)
            } else {
                Vec::from_iter(
                    path.extension()
                        .is_some_and(|kind| kind == "mlir")
                        .then_some(path),
                )
            }
        })
        .collect()
}

fn run_case(context: &Context, path: &Path) -> Result<(), Failed> {
    let bytes = fs::read(path)?;
    let mut printed = String::new();
    let text = String::from_utf8_lossy(&bytes);
    let commands: Vec<_> = text
        .lines()
        .filter_map(|line| Some(line.split_once("// RUN:")?.1.trim()))
        .collect();
    if commands.is_empty() {
        return Err("this file has no '// RUN:' line".into());
    }
    for command in &commands {
        let words = shlex::split(command).ok_or("the quotes of this RUN line are not balanced")?;
        let must_fail = words.first().is_some_and(|word| word == "not");
        let flags = words
            .iter()
            .map(String::as_str)
            .skip(1 + usize::from(must_fail))
            .take_while(|word| *word != "|")
            .filter(|word| *word != "%s");
        let run = run_checked(context, &flags.collect::<Vec<_>>(), &bytes);
        if (run.status != 0) != must_fail || run.status == NOT_CHECKED {
            return Err(format!("'{command}' exited with {}:\n{}", run.status, run.errors).into());
        }
        let heading = if commands.len() > 1 {
            format!("// {command}\n")
        } else {
            String::new()
        };
        printed += &[
            heading,
            if command.contains("-remarks") && !must_fail && !command.contains("json") {
                headlines(&run.errors)
            } else {
                run.errors
            },
            run.output,
        ]
        .concat();
    }
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let folder = path.parent().unwrap_or(path);
    insta::with_settings!({ snapshot_path => folder, prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name.as_ref(), printed);
    });
    Ok(())
}
