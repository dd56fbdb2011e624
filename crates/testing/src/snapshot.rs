//! Running the driver on a string, with every check turned on.

use hir_core::Context;
use hir_core::diagnostic::Style;
use hir_opt::Streams;

/// Names are kept, so that a snapshot changes only where the program does.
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
    let mut output = Vec::new();
    let mut errors = Vec::new();
    let status = hir_opt::run(
        context,
        arguments,
        &mut Streams {
            input: &mut input.as_ref(),
            output: &mut output,
            errors: &mut errors,
            style: Style::Plain,
        },
    );
    Run {
        status,
        output: String::from_utf8_lossy(&output).into(),
        errors: String::from_utf8_lossy(&errors).into(),
    }
}

/// Runs the driver with every check turned on. If it could not check a function, its errors say what to do about that.
pub(crate) fn run_checked(context: &Context, flags: &[&str], input: &[u8]) -> Run {
    let text = String::from_utf8_lossy(input);
    let lists = text
        .lines()
        .filter_map(|line| Some(line.split_once(UNCHECKED)?.1));
    let names = lists.flat_map(|list| {
        list.split([' ', '\t', ','])
            .filter(|word| word.starts_with('@'))
    });
    let allowed = names.flat_map(|name| ["--allow-unchecked", name]);
    let arguments: Vec<_> = CHECKS
        .into_iter()
        .chain(allowed)
        .chain(flags.iter().copied())
        .collect();
    let mut run = run(context, &arguments, input);
    if run.status == NOT_CHECKED {
        run.errors +=
            &format!("If that is expected, name the function in a comment: {UNCHECKED} @name\n");
    }
    run
}

fn run_pipeline(context: &Context, pipeline: &str, text: &str, flags: &[&str]) -> Run {
    run_checked(
        context,
        &[&["--pass-pipeline", pipeline], flags].concat(),
        text.as_bytes(),
    )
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
/// It also panics if a function that changes cannot be run, unless `text` expects that with `// UNCHECKED: @name`.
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

/// Diagnostics without their excerpts.
pub(crate) fn headlines(errors: &str) -> String {
    errors
        .lines()
        .filter_map(|line| line.strip_prefix("<stdin>:"))
        .flat_map(|line| [line, "\n"])
        .collect()
}
