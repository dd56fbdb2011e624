//! Checks that a loop op's shape agrees with how the op runs, and that every transformation
//! preserves the op's behaviour.

mod probes;
mod reference;

use std::fmt;

use hir_core::interfaces::{Control, Loop, LoopLike};
use hir_core::traits::{NoMemoryEffect, RecursiveEffects};
use hir_core::{Arithmetic, Context, Ir, Module, Term};
use hir_interpreter::{HaltKind, Skipped, compare};
use hir_opt::SemanticsCheck;
use hir_pass::{Instrumentation, PassManager, Pipeline, Report, Step, Verdict};

/// About how many inputs each comparison runs.
const TRIALS: usize = 400;

/// A transformation that is tried on the loop.
struct Transform {
    name: &'static str,
    pipeline: &'static str,
    /// The statistic that is positive if the transformation applied.
    statistic: &'static str,
}

const TRANSFORMS: [Transform; 8] = [
    Transform {
        name: "hoisting",
        pipeline: "loop-invariant-code-motion{hoist-stores=false enable-speculative-hoist=false}",
        statistic: "ops hoisted",
    },
    Transform {
        name: "promotion",
        pipeline: "loop-invariant-code-motion",
        statistic: "cells promoted",
    },
    Transform {
        name: "unswitching",
        pipeline: "loop-invariant-code-motion,loop-unswitch",
        statistic: "conditions unswitched",
    },
    Transform {
        name: "splitting at points",
        pipeline: "loop-split{points=-128,-3,0,1,2,5,127,200}",
        statistic: "loops split",
    },
    Transform {
        name: "splitting on a condition",
        pipeline: "loop-split",
        statistic: "loops split",
    },
    Transform {
        name: "peeling",
        pipeline: "loop-peel{front=2 back=2}",
        statistic: "loops peeled",
    },
    Transform {
        name: "unrolling",
        pipeline: "loop-unroll{factor=3}",
        statistic: "loops unrolled",
    },
    Transform {
        name: "all of --optimize-loops",
        pipeline: "optimize-loops",
        statistic: "ops hoisted",
    },
];

/// `Ok` if a transformation applied, or else the reason why it declined.
type Applicability = Result<(), String>;

/// Which transformations apply to a loop op.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoopReport {
    /// The name of each transformation, with the reason if it declined.
    pub transforms: Vec<(&'static str, Result<(), String>)>,
}

impl fmt::Display for LoopReport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, applicability) in &self.transforms {
            match applicability {
                Ok(()) => writeln!(formatter, "{name}: applies")?,
                Err(reason) => writeln!(formatter, "{name}: declines ({reason})")?,
            }
        }
        Ok(())
    }
}

/// Checks the first loop in `example`, and reports which transformations apply to it.
///
/// The loop should stand in a public function and take its bounds from that function's arguments,
/// which are tried at their edge cases. The body may be empty, since the check puts work into it.
/// `context` comes from [`context`](crate::context).
///
/// # Panics
///
/// If the shape disagrees with how the op runs, or if a transformation changes the op's behaviour.
#[track_caller]
pub fn check_loop(context: &Context, example: &str) -> LoopReport {
    match try_check_loop(context, example) {
        Ok(report) => report,
        Err(problem) => panic!("{problem}"),
    }
}

/// Checks a loop as [`check_loop`] does, but returns a problem instead of panicking.
///
/// # Errors
///
/// If `example` does not parse or has no loop, if the shape disagrees with how the op runs, or if a
/// transformation changes the op's behaviour.
pub fn try_check_loop(context: &Context, example: &str) -> Result<LoopReport, String> {
    let module = Module::parse(context, example).map_err(|error| error.to_string())?;
    check_declarations(&mut module.clone())?;
    check_shape(&module)?;
    check_zero_step(&module)?;

    let mut with_work = module.clone();
    probes::add_work(&mut with_work)?;
    let mut transforms = Vec::new();
    for transform in &TRANSFORMS {
        transforms.push((transform.name, try_transform(&with_work, transform)?));
    }
    Ok(LoopReport { transforms })
}

/// Returns the first loop of a module, with its arena.
fn first_loop(module: &mut Module) -> Result<(&mut Ir, Loop), String> {
    for ir in module.children_mut() {
        let found = ir.root().walk(ir).find_map(|op| op.interface::<Loop>(ir));
        if let Some(looping) = found {
            return Ok((ir, looping));
        }
    }
    Err(
        "no function here holds an op that lists `LoopLikeOpInterface` under `implements(...)`"
            .into(),
    )
}

fn render(module: &Module, error: &hir_core::Diagnostic) -> String {
    error.render(module.source(), hir_core::diagnostic::Style::Plain)
}

/// Finds errors in the op's traits and shape that would otherwise show only as a transformation
/// that declines or miscompiles.
fn check_declarations(module: &mut Module) -> Result<(), String> {
    let (ir, looping) = first_loop(module)?;
    let shape = looping.shape(ir);
    let name = looping.name(ir);
    let counters = looping.induction_variables(ir).len();
    if looping.has::<NoMemoryEffect>(ir) || !looping.has::<RecursiveEffects>(ir) {
        Err(format!(
            "'{name}' does what the ops inside it do: give it the trait `RecursiveEffects`, and not `Pure`"
        ))
    } else if shape.finals.is_none() && looping.header_region(ir).arguments(ir).len() > counters {
        Err(format!(
            "the shape of '{name}' does not say where its carried values are: add `.carrying(...)`"
        ))
    } else {
        Ok(())
    }
}

/// Two versions of a module, in both of which the loop reports each iteration.
struct TracedPair {
    /// The version with the loop op itself.
    actual: Module,
    /// The version with the `scf.while` that the op's shape describes.
    described: Module,
    /// The shape in words.
    claim: String,
}

/// Builds the versions to compare, or returns `None` if the loop cannot become an `scf.while`.
fn traced_pair(module: &Module) -> Result<Option<TracedPair>, String> {
    let mut actual = module.clone();
    probes::add_trace(&mut actual)?;
    let mut described = actual.clone();
    let (ir, looping) = first_loop(&mut described)?;
    let claim = reference::replace(ir, looping);
    Ok(claim.map(|claim| TracedPair {
        actual,
        described,
        claim,
    }))
}

/// Checks that a step of zero is undefined, since a counted loop is assumed to terminate.
fn check_zero_step(module: &Module) -> Result<(), String> {
    let mut module = module.clone();
    let (ir, looping) = first_loop(&mut module)?;
    let name = looping.name(ir);
    let is_counted = matches!(looping.shape(ir).control, Control::Counted(_));
    if !is_counted || !hir_edit::can_set_step(ir, looping) {
        return Ok(());
    }

    let zero = Term::integer(looping.dimensions(ir)[0].ty, 0);
    hir_edit::set_step(&mut Arithmetic::before(ir, *looping), looping, zero);
    let Some(pair) = traced_pair(&module)? else {
        return Ok(());
    };

    let halt = compare(&pair.described, &pair.actual, TRIALS)
        .difference
        .and_then(|difference| difference.halt);
    if halt.is_some_and(|halt| halt.kind() == HaltKind::Exhausted) {
        return Err(format!(
            "'{name}' never ends with a step of 0, but a counted loop is taken to end: \
             make its `Execute` return `Halt::undefined` for a step that does not move towards the bound"
        ));
    }
    Ok(())
}

/// Compares the loop op with the `scf.while` that its shape describes.
fn check_shape(module: &Module) -> Result<(), String> {
    let Some(TracedPair {
        mut actual,
        described,
        claim,
    }) = traced_pair(module)?
    else {
        return Ok(());
    };
    let name = first_loop(&mut actual).map(|(ir, looping)| looping.name(ir))?;

    let comparison = compare(&actual, &described, TRIALS);
    if let Some(Skipped { reason, .. }) = comparison.skipped.first()
        && comparison.difference.is_none()
    {
        return Err(format!(
            "'{name}' could not be run, so its shape cannot be checked: {reason}\nDoes it implement `Execute`?"
        ));
    }
    let Some(difference) = comparison.difference else {
        return Ok(());
    };

    let details = render(module, &difference.to_diagnostic());
    Err(format!(
        "the shape of '{name}' disagrees with how it runs.\nIt says that {claim}.\n\
             Below, \"was\" is the op and \"now\" is the shape; each iteration calls '@{}' with its counter and what it carries, \
             and '@{}' gets the results.\n{details}",
        probes::TRACE,
        probes::RESULTS
    ))
}

/// Keeps the reports of a pipeline.
#[derive(Default)]
struct ReportLog {
    reports: Vec<Report>,
}

impl ReportLog {
    /// Whether some pass has a positive count for `statistic`.
    fn has_counted(&self, statistic: &str) -> bool {
        self.reports
            .iter()
            .filter_map(|report| report.statistics.get(statistic))
            .any(|&count| count > 0)
    }

    /// Returns the first reason that the last pass to decline gave.
    fn refusal(&self) -> Option<&str> {
        let mut remarks = self.reports.iter().rev().flat_map(|report| &report.remarks);
        let declined = remarks.find(|remark| remark.verdict == Verdict::Declined)?;
        let message = declined.diagnostic.message();
        Some(
            message
                .split_once(": ")
                .map_or(message, |(_, reason)| reason),
        )
    }
}

impl Instrumentation for ReportLog {
    fn after(&mut self, _: &Step, _: &Module, report: &Report) -> hir_core::Result<()> {
        self.reports.push(report.clone());
        Ok(())
    }
}

/// Runs a transformation on a copy of `module`. Fails unless the behaviour is seen to be preserved.
fn try_transform(module: &Module, transform: &Transform) -> Result<Applicability, String> {
    let text = transform.pipeline;
    let pipeline = Pipeline::parse(module.context(), text).map_err(|error| error.to_string())?;
    let mut semantics = SemanticsCheck::new(TRIALS);
    let mut log = ReportLog::default();
    let mut manager = PassManager {
        wants_remarks: true,
        instrumentations: vec![&mut semantics, &mut log],
        ..PassManager::default()
    };
    manager
        .run(&pipeline, &mut module.clone())
        .map_err(|error| {
            format!(
                "{}\nThe loop, with work put into it, was:\n{module}",
                render(module, &error)
            )
        })?;
    if let Some(skipped) = semantics.unchecked_changes().first() {
        return Err(format!("after '{text}', {skipped}"));
    }

    if log.has_counted(transform.statistic) {
        return Ok(Ok(()));
    }
    let reason = log
        .refusal()
        .unwrap_or("it has no counter that its body can see");
    Ok(Err(reason.into()))
}
