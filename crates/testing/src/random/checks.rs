//! The checks that each pass must pass on a random program.

use std::panic::{AssertUnwindSafe, catch_unwind};

use hir_core::diagnostic::Style;
use hir_core::text::ParseOptions;
use hir_core::{Context, Diagnostic, Location, Module, Source};
use hir_interpreter::{Effort, compare_with_effort};
use hir_memref::AllocaScope;
use hir_opt::SemanticsCheck;
use hir_pass::{Instrumentation, PassManager, Pipeline, Report, Step};

/// About how many inputs the program is run on around each pass.
const TRIALS: usize = 24;
/// The pipeline that lowers structured control flow to branches.
const LOWERING: &str = "lower-affine,convert-scf-to-cf";
/// Parts of the errors with which a pass refuses, as it is meant to: a lowering that cannot lower
/// something, and a full unroll past its limit.
const REFUSALS: [&str; 2] = [
    "cannot become",
    "cannot be unrolled fully: its function would have more than",
];

/// Reads a program, which may have ops of unknown dialects. A warning counts as an error.
pub(super) fn parse(context: &Context, text: &str) -> Result<Module, String> {
    let source = Source::from_text("<random>", text);
    let options = ParseOptions {
        allow_unregistered: true,
        ..ParseOptions::default()
    };
    let module = Module::read(context, &source, &options)
        .map_err(|error| error.render(Some(&source), Style::Plain))?;
    match module.warnings().first() {
        Some(warning) => Err(warning.render(Some(&source), Style::Plain)),
        None => Ok(module),
    }
}

fn lower(mut module: Module) -> Result<(), String> {
    let pipeline =
        Pipeline::parse(module.context(), LOWERING).map_err(|error| error.to_string())?;
    match PassManager::default().run(&pipeline, &mut module) {
        // The loops of another dialect are lowered first, by a pass of their own.
        Err(error) if !error.message().contains("inside 'toy.") => Err(error.message().into()),
        _ => Ok(()),
    }
}

/// Checks that the output of each pass reads back, and can be lowered to branches if the original
/// program could be.
struct OutputCheck {
    can_be_lowered: bool,
    /// How many passes have changed the program.
    changes: usize,
}

impl Instrumentation for OutputCheck {
    fn after(&mut self, step: &Step, module: &Module, report: &Report) -> hir_core::Result<()> {
        if !report.has_changed {
            return Ok(());
        }

        self.changes += 1;
        let pass = step.pass.name();
        let fail = |what: &str, why: String| {
            Diagnostic::error(
                Location::UNKNOWN,
                format_args!("what the pass '{pass}' prints {what}"),
            )
            .help(why)
        };
        let reparsed = parse(module.context(), &module.to_string())
            .map_err(|why| fail("does not read back", why))?;
        if self.can_be_lowered {
            lower(reparsed).map_err(|why| fail("can no longer be lowered", why))?;
        }
        Ok(())
    }
}

/// Whether a structured op stands directly in an op that must stay a single block. The loops of
/// `toy` are left to [`lower`].
fn blocks_lowering(program: &Module) -> bool {
    program.children().any(|ir| {
        let mut holders = ir
            .all_holders()
            .filter(|op| ["scf", "affine"].contains(&op.schema(ir).dialect()));
        holders.any(|op| {
            op.parent(ir)
                .is_some_and(|parent| !parent.is_registered(ir) || parent.is::<AllocaScope>(ir))
        })
    })
}

/// Runs `pipeline` on `program` with every check, and describes the first that fails. A panic is a
/// failure too, so that its program is reduced like any other.
pub(super) fn try_pipeline(context: &Context, pipeline: &str, program: &str) -> Result<(), String> {
    let run = AssertUnwindSafe(|| run_with_checks(context, pipeline, program));
    catch_unwind(run).unwrap_or_else(|payload| {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or(payload.downcast_ref::<&str>().copied());
        Err(format!(
            "there was a panic: {}",
            message.unwrap_or_default()
        ))
    })
}

/// Compares a program with what a whole pipeline has made of it. Constants that depend on the width
/// of `index` confine a comparison to one width, so one pass can hide those from the next.
fn compare_ends(original: &Module, last: &Module) -> Result<(), String> {
    let mut effort = Effort::new(TRIALS);
    effort.retries_long_runs = false;
    effort.runs_unknown_ops = true;
    match compare_with_effort(original, last, effort).difference {
        Some(difference) => Err(format!(
            "each pass is right alone, but {}",
            difference
                .to_diagnostic()
                .render(original.source(), Style::Plain)
        )),
        None => Ok(()),
    }
}

fn run_with_checks(context: &Context, pipeline: &str, program: &str) -> Result<(), String> {
    let mut module = parse(context, program)?;
    let steps = Pipeline::parse(context, pipeline).map_err(|error| error.to_string())?;
    let mut semantics = SemanticsCheck::new(TRIALS).hurried().running_unknown_ops();
    let mut output = OutputCheck {
        can_be_lowered: !blocks_lowering(&module),
        changes: 0,
    };
    let mut manager = PassManager {
        instrumentations: vec![&mut semantics, &mut output],
        ..PassManager::default()
    };
    let original = module.clone();
    match manager.run(&steps, &mut module) {
        Ok(()) if output.changes > 1 => compare_ends(&original, &module),
        Err(error) if !REFUSALS.iter().any(|part| error.message().contains(part)) => {
            Err(error.render(module.source(), Style::Plain))
        }
        _ => Ok(()),
    }
}
