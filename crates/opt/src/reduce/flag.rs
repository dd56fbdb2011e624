//! `--reduce`: decides whether a candidate is interesting, by the pipeline or by a command.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use hir_core::diagnostic::counted;
use hir_core::text::ParseOptions;
use hir_core::{Context, Diagnostic, Location, Module, Result, Severity, Source};
use hir_pass::{PassManager, Pipeline};

use super::{Size, reduce};
use crate::SemanticsCheck;
use crate::arguments::Arguments;
use crate::console::Console;

/// The inputs per function in the first, fast search. `--trials` applies to what that leaves.
const FEW_TRIALS: usize = 16;
/// A command may take this many times as long on a candidate as on the input, and [`GRACE`] more.
const SLOWDOWN: u32 = 10;
const GRACE: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(1);

/// Whether a pipeline is running on a candidate.
static IS_TESTING: AtomicBool = AtomicBool::new(false);

/// Keeps this process from printing the panic of a pass once for each candidate.
pub(crate) fn silence_panics_of_passes() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !IS_TESTING.load(Ordering::Relaxed) {
            print(panic);
        }
    }));
}

/// Reduces `module` while `command` succeeds, or if that is empty, while `pipeline` goes wrong.
pub(crate) fn run(
    module: Module,
    command: &str,
    pipeline: &Pipeline,
    arguments: &Arguments,
    console: &Console<'_>,
) -> Result<Module> {
    let ops = counted(Size::of(&module).ops, "op");
    let (reduced, reason) = match (command.is_empty(), pipeline.steps().is_empty()) {
        (true, false) => by_pipeline(module, pipeline, arguments)?,
        (false, true) => (
            by_command(module, command)?,
            "the command still succeeds".into(),
        ),
        _ => return Err(error("--reduce needs either passes or a command")),
    };
    let message = format!("reduced {ops} to {}, and {reason}", Size::of(&reduced).ops);
    console.report(
        Diagnostic::new(Severity::Note, Location::UNKNOWN, message),
        None,
    );
    Ok(reduced)
}

fn error(message: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(Location::UNKNOWN, message)
}

/// Runs a pipeline on candidates, with the check of semantics.
struct PipelineTest<'a> {
    context: Context,
    pipeline: &'a Pipeline,
    options: ParseOptions,
}

impl PipelineTest<'_> {
    /// Returns the message with which the pipeline fails on `text`, if it does.
    fn failure(&self, text: &str, trials: usize) -> Option<String> {
        let source = Source::from_text("<candidate>", text);
        let mut module = Module::read(&self.context, &source, &self.options).ok()?;
        let mut semantics = SemanticsCheck::new(trials);
        if trials <= FEW_TRIALS {
            semantics = semantics.hurried();
        }
        let mut manager = PassManager {
            compacts: true,
            instrumentations: vec![&mut semantics],
            ..PassManager::default()
        };
        IS_TESTING.store(true, Ordering::Relaxed);
        let outcome = catch_unwind(AssertUnwindSafe(|| manager.run(self.pipeline, &mut module)));
        IS_TESTING.store(false, Ordering::Relaxed);
        match outcome {
            Ok(outcome) => Some(outcome.err()?.message().into()),
            Err(_) => Some("an analysis, the verifier or the interpreter panicked".into()),
        }
    }
}

/// Returns what stays the same in the message of a failure as its input shrinks, so that one bug is
/// not traded for another. For a miscompilation, that is the name of the pass.
fn kind_of(message: &str) -> String {
    match message.split_once(" is wrong: ") {
        Some((pass, _)) => pass.into(),
        None => message.replace(|letter: char| letter.is_ascii_digit(), ""),
    }
}

/// Returns the reduced module, and words on how the pipeline fails on it.
fn by_pipeline(
    mut module: Module,
    pipeline: &Pipeline,
    arguments: &Arguments,
) -> Result<(Module, String)> {
    let test = PipelineTest {
        context: module.context().clone(),
        pipeline,
        options: ParseOptions {
            allow_unregistered: arguments.reading.allow_unregistered_dialect,
            ..ParseOptions::default()
        },
    };
    let Some(mut message) = test.failure(&module.to_string(), arguments.trials) else {
        let message =
            "there is nothing to reduce: no pass fails, panics or changes what a function does";
        return Err(error(message).help("--verify-semantics says which functions can be checked"));
    };
    let kind = kind_of(&message);
    for trials in [FEW_TRIALS.min(arguments.trials), arguments.trials] {
        let fails_alike = |text: &str, trials| {
            test.failure(text, trials)
                .filter(|new| kind_of(new) == kind)
        };
        if fails_alike(&module.to_string(), trials).is_none() {
            continue;
        }
        let reduced = reduce(module.clone(), &mut |text| {
            fails_alike(text, trials).is_some()
        });
        // The result must fail with the trials that the user will run it with.
        if let Some(confirmed) = fails_alike(&reduced.to_string(), arguments.trials) {
            module = reduced;
            message = confirmed;
        }
    }
    Ok((module, format!("still {message}")))
}

/// Returns whether `child` succeeds within `limit`, and kills it after that.
fn succeeds_within(mut child: Child, limit: Duration) -> io::Result<bool> {
    let start = Instant::now();
    while start.elapsed() < limit {
        if let Some(status) = child.try_wait()? {
            return Ok(status.success());
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    child.kill()?;
    child.wait()?;
    Ok(false)
}

fn by_command(module: Module, command: &str) -> Result<Module> {
    let words = shlex::split(command).unwrap_or_default();
    let Some((program, arguments)) = words.split_first() else {
        return Err(error(
            "the command of --reduce is blank, or has a quote that is never closed",
        ));
    };
    let cannot_run = |cause: io::Error| error(format_args!("cannot run '{program}': {cause}"));
    let folder = tempfile::tempdir().map_err(cannot_run)?;
    let file = folder.path().join("candidate.mlir");
    let test = |text: &str, limit| {
        std::fs::write(&file, text)?;
        let child = Command::new(program)
            .args(arguments)
            .arg(&file)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        succeeds_within(child, limit)
    };

    let start = Instant::now();
    if !test(&module.to_string(), Duration::MAX).map_err(cannot_run)? {
        let help = "it gets the name of a file as its last argument, and must exit with 0 if that is interesting";
        return Err(error("there is nothing to reduce: the command fails on the input").help(help));
    }
    let limit = start.elapsed() * SLOWDOWN + GRACE;
    let mut outcome = Ok(false);
    let reduced = reduce(module, &mut |text| {
        if outcome.is_ok() {
            outcome = test(text, limit);
        }
        matches!(outcome, Ok(true))
    });
    outcome.map(|_| reduced).map_err(cannot_run)
}
