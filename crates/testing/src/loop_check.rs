//! Holds a loop op's shape to what the op does when it runs, and then every transformation to both.

mod probes;
mod reference;

use std::fmt;

use hir_core::interfaces::{Control, Loop, LoopLike};
use hir_core::traits::{NoMemoryEffect, RecursiveEffects};
use hir_core::{Arithmetic, Context, Ir, Module, Term};
use hir_interpreter::{HaltKind, Skipped, compare};
use hir_opt::SemanticsCheck;
use hir_pass::{Instrumentation, PassManager, Pipeline, Report, Step, Verdict};

const TRIALS: usize = 400;

/// Each transformation, the pipeline that does it, and the statistic that shows that it did.
const TRANSFORMS: [(&str, &str, &str); 8] = [
    (
        "hoisting",
        "loop-invariant-code-motion{hoist-stores=false enable-speculative-hoist=false}",
        "ops hoisted",
    ),
    ("promotion", "loop-invariant-code-motion", "cells promoted"),
    (
        "unswitching",
        "loop-invariant-code-motion,loop-unswitch",
        "conditions unswitched",
    ),
    (
        "splitting at points",
        "loop-split{points=-128,-3,0,1,2,5,127,200}",
        "loops split",
    ),
    ("splitting on a condition", "loop-split", "loops split"),
    ("peeling", "loop-peel{front=2 back=2}", "loops peeled"),
    ("unrolling", "loop-unroll{factor=3}", "loops unrolled"),
    ("all of --optimize-loops", "optimize-loops", "ops hoisted"),
];

/// Which transformations apply to a loop op.
#[derive(Clone, Debug)]
pub struct LoopReport {
    /// Each transformation, with why it declined if it did.
    pub transforms: Vec<(&'static str, Result<(), String>)>,
}

impl fmt::Display for LoopReport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.transforms
            .iter()
            .try_for_each(|(name, outcome)| match outcome {
                Ok(()) => writeln!(formatter, "{name}: applies"),
                Err(reason) => writeln!(formatter, "{name}: declines ({reason})"),
            })
    }
}

/// Checks the first loop in `example`, and says which transformations apply to it.
///
/// The loop should stand in a public function and take its bounds from that function's arguments, which are tried at their edges.
/// Its body need do nothing: the check puts work into it. `context` comes from [`context`](crate::context).
///
/// # Panics
///
/// If the shape disagrees with how the op runs, or if a transformation changes what it does.
#[track_caller]
pub fn check_loop(context: &Context, example: &str) -> LoopReport {
    match try_check_loop(context, example) {
        Ok(report) => report,
        Err(problem) => panic!("{problem}"),
    }
}

/// The same, with the problem as an error.
pub fn try_check_loop(context: &Context, example: &str) -> Result<LoopReport, String> {
    let module = Module::parse(context, example).map_err(|error| error.to_string())?;
    check_declarations(&mut module.clone())?;
    check_shape(&module)?;
    check_zero_step(&module)?;
    let mut working = module.clone();
    probes::add_work(&mut working)?;
    let transforms = TRANSFORMS.into_iter().map(|(name, pipeline, statistic)| {
        Ok((name, try_transform(&working, pipeline, statistic)?))
    });
    Ok(LoopReport {
        transforms: transforms.collect::<Result<_, String>>()?,
    })
}

/// The first loop of a module, and its arena.
fn first_loop(module: &mut Module) -> Result<(&mut Ir, Loop), String> {
    let find = |ir: &Ir| ir.root().walk(ir).find_map(|op| op.interface::<Loop>(ir));
    let found = module
        .children_mut()
        .find_map(|ir| find(ir).map(|looping| (ir, looping)));
    found.ok_or_else(|| {
        "no function here holds an op that lists `LoopLikeOpInterface` under `implements(...)`"
            .into()
    })
}

fn render(module: &Module, error: &hir_core::Diagnostic) -> String {
    error.render(module.source(), hir_core::diagnostic::Style::Plain)
}

/// Mistakes that would otherwise show only as a transformation that declines or goes wrong.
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

/// The loop with a trace in it, the same as its shape describes it, and that description in words.
fn traced_pair(module: &Module) -> Result<Option<(Module, Module, String)>, String> {
    let mut actual = module.clone();
    probes::add_trace(&mut actual)?;
    let mut described = actual.clone();
    let (ir, looping) = first_loop(&mut described)?;
    Ok(reference::replace(ir, looping).map(|claim| (actual, described, claim)))
}

/// A counted loop is taken to end, so a step that gets nowhere must be undefined.
fn check_zero_step(module: &Module) -> Result<(), String> {
    let mut module = module.clone();
    let (ir, looping) = first_loop(&mut module)?;
    let (name, Control::Counted(_), true) = (
        looping.name(ir),
        looping.shape(ir).control,
        hir_edit::can_set_step(ir, looping),
    ) else {
        return Ok(());
    };
    let zero = Term::integer(looping.dimensions(ir)[0].ty, 0);
    hir_edit::set_step(&mut Arithmetic::before(ir, *looping), looping, zero);
    let Some((actual, described, _)) = traced_pair(&module)? else {
        return Ok(());
    };
    let halt = compare(&described, &actual, TRIALS)
        .difference
        .and_then(|difference| difference.halt);
    match halt.is_some_and(|halt| halt.kind() == HaltKind::Exhausted) {
        true => Err(format!(
            "'{name}' never ends with a step of 0, but a counted loop is taken to end: \
             make its `Execute` return `Halt::undefined` for a step that does not move towards the bound"
        )),
        false => Ok(()),
    }
}

fn check_shape(module: &Module) -> Result<(), String> {
    let Some((mut actual, described, claim)) = traced_pair(module)? else {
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
    comparison.difference.map_or(Ok(()), |difference| {
        let details = render(module, &difference.to_diagnostic());
        Err(format!(
            "the shape of '{name}' disagrees with how it runs.\nIt says that {claim}.\n\
             Below, \"was\" is the op and \"now\" is the shape; each iteration calls '@{}' with its counter and what it carries, \
             and '@{}' gets the results.\n{details}",
            probes::TRACE,
            probes::RESULTS
        ))
    })
}

/// Keeps the reports of a pipeline.
#[derive(Default)]
struct Reports(Vec<Report>);

impl Instrumentation for Reports {
    fn after(&mut self, _: &Step, _: &Module, report: &Report) -> hir_core::Result<()> {
        self.0.push(report.clone());
        Ok(())
    }
}

fn try_transform(
    module: &Module,
    text: &str,
    statistic: &str,
) -> Result<Result<(), String>, String> {
    let pipeline = Pipeline::parse(module.context(), text).map_err(|error| error.to_string())?;
    let mut semantics = SemanticsCheck::new(TRIALS);
    let mut reports = Reports::default();
    let mut manager = PassManager {
        wants_remarks: true,
        instrumentations: vec![&mut semantics, &mut reports],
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
    if reports.0.iter().any(|report| {
        report
            .statistics
            .get(statistic)
            .is_some_and(|&count| count > 0)
    }) {
        return Ok(Ok(()));
    }
    let declined = reports
        .0
        .iter()
        .rev()
        .flat_map(|report| &report.remarks)
        .find(|remark| remark.verdict == Verdict::Declined);
    let reason = declined.map(|remark| {
        remark
            .diagnostic
            .message()
            .split_once(": ")
            .map_or(remark.diagnostic.message(), |(_, reason)| reason)
    });
    Ok(Err(reason
        .unwrap_or("it has no counter that its body can see")
        .into()))
}
