//! Running the driver on a string, with every check turned on.

use hir_core::Context;
use hir_core::diagnostic::Style;
use hir_opt::Streams;

/// Names are kept, so that a snapshot changes only where the program does.
pub(crate) const CHECKS: [&str; 4] = ["--keep-names", "--verify-roundtrip", "--verify-semantics", "--trials=100"];

/// What a run of the driver gave.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// Its exit status.
    pub status: u8,
    /// What it wrote to standard output.
    pub output: String,
    /// What it wrote to standard error.
    pub errors: String,
}

/// Runs the driver in this process, with just these arguments and with `input` as standard input.
pub fn run(context: &Context, arguments: &[&str], input: impl AsRef<[u8]>) -> Run {
    let (mut output, mut errors) = (Vec::new(), Vec::new());
    let status = hir_opt::run(
        context,
        arguments,
        &mut Streams { input: &mut input.as_ref(), output: &mut output, errors: &mut errors, style: Style::Plain },
    );
    Run { status, output: String::from_utf8_lossy(&output).into(), errors: String::from_utf8_lossy(&errors).into() }
}

fn run_pipeline(context: &Context, pipeline: &str, text: &str, flags: &[&str]) -> Run {
    run(context, &[&CHECKS[..], &["--pass-pipeline", pipeline], flags].concat(), text)
}

#[track_caller]
fn succeed(context: &Context, pipeline: &str, text: &str, flags: &[&str]) -> Run {
    let run = run_pipeline(context, pipeline, text, flags);
    assert!(run.status == 0, "'{pipeline}' failed:\n{}", run.errors);
    run
}

/// What `pipeline` makes of `text`.
///
/// It panics unless both verify, both read back as they are printed, and each pass leaves every function doing what it did.
#[track_caller]
pub fn output(context: &Context, pipeline: &str, text: &str) -> String {
    let printed = succeed(context, pipeline, text, &[]).output;
    succeed(context, "", &printed, &[]);
    printed
}

/// What each pass of `pipeline` changes in `text`, with the checks of [`output`].
#[track_caller]
pub fn diff(context: &Context, pipeline: &str, text: &str) -> String {
    succeed(context, pipeline, text, &["--print-diff"]).errors
}

/// The remarks of `pipeline` on `text`, one to a line, with the checks of [`output`].
#[track_caller]
pub fn remarks(context: &Context, pipeline: &str, text: &str) -> String {
    headlines(&succeed(context, pipeline, text, &["--remarks"]).errors)
}

/// The error that reading `text` or running `pipeline` on it gives. It panics if there is none.
#[track_caller]
pub fn diagnostics(context: &Context, pipeline: &str, text: &str) -> String {
    let run = run_pipeline(context, pipeline, text, &[]);
    assert!(run.status != 0, "there was no error, and the output was:\n{}", run.output);
    run.errors
}

/// Diagnostics without their excerpts.
pub(crate) fn headlines(errors: &str) -> String {
    errors.lines().filter_map(|line| line.strip_prefix("<stdin>:")).flat_map(|line| [line, "\n"]).collect()
}
