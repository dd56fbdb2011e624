//! Runs the driver on a string, with every check turned on.

use hir_core::Context;
use hir_core::diagnostic::Style;
use hir_opt::Streams;

/// The flags of every checked run. Names are kept, so that a snapshot changes only where the
/// program does.
const CHECKS: [&str; 4] = [
    "--keep-names",
    "--verify-roundtrip",
    "--verify-changes",
    "--trials=100",
];

/// Starts a comment that lists the functions which a test expects the checker not to run.
const UNCHECKED: &str = "// UNCHECKED:";
/// The driver's exit status when it could not check a changed function.
pub(crate) const NOT_CHECKED: u8 = 3;

/// The result of a run of the driver.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Run {
    /// The exit status.
    pub status: u8,
    /// The text written to standard output.
    pub output: String,
    /// The text written to standard error.
    pub errors: String,
}

/// Runs the driver in this process, with just these arguments and with `input` as standard input.
pub fn run(context: &Context, arguments: &[&str], input: impl AsRef<[u8]>) -> Run {
    let mut output = Vec::new();
    let mut errors = Vec::new();
    let mut streams = Streams {
        input: &mut input.as_ref(),
        output: &mut output,
        errors: &mut errors,
        style: Style::Plain,
    };
    let status = hir_opt::run(context, arguments, &mut streams);
    Run {
        status,
        output: String::from_utf8_lossy(&output).into(),
        errors: String::from_utf8_lossy(&errors).into(),
    }
}

/// Runs the driver with every check turned on. If a function could not be checked, the errors end
/// with a hint.
pub(crate) fn run_checked(context: &Context, flags: &[&str], input: &[u8]) -> Run {
    let text = String::from_utf8_lossy(input);
    let mut arguments = CHECKS.to_vec();
    for (_, list) in text.lines().filter_map(|line| line.split_once(UNCHECKED)) {
        for word in list.split([' ', '\t', ',']) {
            if word.starts_with('@') {
                arguments.extend(["--allow-unchecked", word]);
            }
        }
    }
    arguments.extend(flags);

    let mut run = run(context, &arguments, input);
    if run.status == NOT_CHECKED {
        run.errors +=
            &format!("If that is expected, name the function in a comment: {UNCHECKED} @name\n");
    }
    run
}

fn run_pipeline(context: &Context, pipeline: &str, text: &str, flags: &[&str]) -> Run {
    let arguments = [&["--pass-pipeline", pipeline], flags].concat();
    run_checked(context, &arguments, text.as_bytes())
}

#[track_caller]
fn run_successfully(context: &Context, pipeline: &str, text: &str, flags: &[&str]) -> Run {
    let run = run_pipeline(context, pipeline, text, flags);
    assert!(run.status == 0, "'{pipeline}' failed:\n{}", run.errors);
    run
}

/// Runs `pipeline` on `text`, and returns the printed result.
///
/// # Panics
///
/// Unless the input and the result both verify and read back as they are printed, and each pass
/// preserves the behaviour of every function. Also if a changed function cannot be run, unless
/// `text` expects that with `// UNCHECKED: @name`.
#[track_caller]
pub fn output(context: &Context, pipeline: &str, text: &str) -> String {
    let printed = run_successfully(context, pipeline, text, &[]).output;
    run_successfully(context, "", &printed, &[]);
    printed
}

/// Returns the changes that each pass of `pipeline` makes to `text`.
///
/// # Panics
///
/// If a check of [`output`] fails.
#[track_caller]
pub fn diff(context: &Context, pipeline: &str, text: &str) -> String {
    run_successfully(context, pipeline, text, &["--print-diff"]).errors
}

/// Returns the remarks of `pipeline` on `text`, one to a line.
///
/// # Panics
///
/// If a check of [`output`] fails.
#[track_caller]
pub fn remarks(context: &Context, pipeline: &str, text: &str) -> String {
    headlines(&run_successfully(context, pipeline, text, &["--remarks"]).errors)
}

/// Returns the error from reading `text`, or from running `pipeline` on it.
///
/// # Panics
///
/// If there is no error.
#[track_caller]
pub fn diagnostics(context: &Context, pipeline: &str, text: &str) -> String {
    let run = run_pipeline(context, pipeline, text, &[]);
    assert!(
        run.status != NOT_CHECKED,
        "there was no error, but:\n{}",
        run.errors
    );
    assert!(
        run.status != 0,
        "there was no error, and the output was:\n{}",
        run.output
    );
    run.errors
}

/// Returns the first line of each diagnostic, without its excerpt.
pub(crate) fn headlines(errors: &str) -> String {
    errors
        .lines()
        .filter_map(|line| line.strip_prefix("<stdin>:"))
        .flat_map(|line| [line, "\n"])
        .collect()
}
