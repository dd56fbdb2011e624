//! Checks that a loop op's shape agrees with how the op runs, and that every transformation
//! preserves the op's behaviour.

mod probes;
mod shape;
mod trace;

use std::fmt;

use hir_core::interfaces::{Loop, LoopLike};
use hir_core::traits::{AllowsExits, NoMemoryEffect, RecursiveEffects};
use hir_core::{Arithmetic, Context, Ir, Module, Type};
use hir_pass::{Instrumentation, PassManager, Pipeline, Report, Step, Verdict};

use crate::SemanticsCheck;

/// About how many inputs each comparison runs.
const TRIALS: usize = 400;
/// The fewest bits that hold the constants of the work.
const LEAST_WORK_WIDTH: u32 = 8;

/// A transformation that is tried on the loop.
struct Transform {
    name: &'static str,
    pipeline: &'static str,
    /// The statistic that is positive if the transformation applied.
    statistic: &'static str,
    /// Why the transformation did not apply, if no remark says.
    idle_reason: &'static str,
}

const NO_WORK: &str = "the body has nothing for it to do";
const NO_COUNTER: &str = "it has no counter that its body can see";

const TRANSFORMS: [Transform; 8] = [
    Transform {
        name: "hoisting",
        pipeline: "loop-invariant-code-motion{hoist-stores=false enable-speculative-hoist=false}",
        statistic: "ops hoisted",
        idle_reason: NO_WORK,
    },
    Transform {
        name: "promotion",
        pipeline: "loop-invariant-code-motion",
        statistic: "cells promoted",
        idle_reason: NO_WORK,
    },
    Transform {
        name: "unswitching",
        pipeline: "loop-invariant-code-motion,loop-unswitch",
        statistic: "conditions unswitched",
        idle_reason: NO_WORK,
    },
    Transform {
        name: "splitting at points",
        pipeline: "loop-split{points=-128,-3,0,1,2,5,127,200}",
        statistic: "loops split",
        idle_reason: NO_COUNTER,
    },
    Transform {
        name: "splitting on a condition",
        pipeline: "loop-split",
        statistic: "loops split",
        idle_reason: NO_COUNTER,
    },
    Transform {
        name: "peeling",
        pipeline: "loop-peel{front=2 back=2}",
        statistic: "loops peeled",
        idle_reason: NO_COUNTER,
    },
    Transform {
        name: "unrolling",
        pipeline: "loop-unroll{factor=3}",
        statistic: "loops unrolled",
        idle_reason: NO_COUNTER,
    },
    Transform {
        name: "all of --optimize-loops",
        pipeline: "optimize-loops",
        statistic: "ops hoisted",
        idle_reason: NO_WORK,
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
    /// What the check could not try, each with the reason.
    pub untried: Vec<String>,
}

impl fmt::Display for LoopReport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, applicability) in &self.transforms {
            match applicability {
                Ok(()) => writeln!(formatter, "{name}: applies")?,
                Err(reason) => writeln!(formatter, "{name}: declines ({reason})")?,
            }
        }
        for untried in &self.untried {
            writeln!(formatter, "not tried: {untried}")?;
        }
        Ok(())
    }
}

/// Checks the first loop of `module`, and reports which transformations apply to it. This is what
/// `--check-loop` and `hir_testing::check_loop` do.
///
/// # Errors
///
/// If the module has no loop, if the shape disagrees with how the op runs, or if a transformation
/// changes the op's behaviour.
pub fn check_first_loop(module: &Module) -> Result<LoopReport, String> {
    let mut untried = Vec::new();
    check_declarations(&mut module.clone(), &mut untried)?;
    shape::check(module, &mut untried)?;

    let mut with_work = module.clone();
    let gaps = probes::add_work(&mut with_work)?;
    let missing_work = [
        ("any work in the body", gaps.arithmetic),
        ("a sum in memory", gaps.memory),
        ("an invariant branch", gaps.branch),
    ];
    for (work, gap) in missing_work {
        if let Some(reason) = gap {
            untried.push(format!("{work} ({reason})"));
        }
    }

    // The example's context need not have the passes.
    let passes = crate::context(&[]);
    let mut transforms = Vec::new();
    for transform in &TRANSFORMS {
        let applicability = try_transform(&passes, &with_work, transform)?;
        transforms.push((transform.name, applicability));
    }
    if let Err(reason) = try_lowering_exits(&passes, &with_work)? {
        untried.push(format!("--lower-early-exits ({reason})"));
    }
    Ok(LoopReport {
        transforms,
        untried,
    })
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
        "no function here holds an op that lists `LoopLikeOpInterface` under `implements(...)`, or is described as a loop"
            .into(),
    )
}

fn render(module: &Module, error: &hir_core::Diagnostic) -> String {
    error.render(module.source(), hir_core::diagnostic::Style::Plain)
}

/// Finds errors in the op's traits and shape that would otherwise show only as a transformation
/// that declines or miscompiles.
fn check_declarations(module: &mut Module, untried: &mut Vec<String>) -> Result<(), String> {
    let (ir, looping) = first_loop(module)?;
    let shape = looping.shape(ir);
    let name = looping.name(ir);
    if looping.has::<AllowsExits>(ir) && looping.exits(ir).is_empty() {
        untried.push("early exits (the example has none)".into());
    }
    if looping.has::<NoMemoryEffect>(ir) || !looping.has::<RecursiveEffects>(ir) {
        Err(format!(
            "'{name}' does what the ops inside it do: give it the trait `RecursiveEffects`, and not `Pure`"
        ))
    } else if shape.finals.is_none() && looping.has_unexplained_arguments(ir) {
        Err(format!(
            "the shape of '{name}' does not say where its carried values are: add `.carrying(...)`"
        ))
    } else {
        Ok(())
    }
}

/// Returns the integer type in which the check computes, or why there is none. That is the type of
/// the counter if it is a dialect's, or else `i64`, or else any integer that the function uses.
fn work_type(ir: &Ir, looping: Loop) -> Result<Type, String> {
    let counter = probes::find_body(ir, looping)
        .counter
        .map(|counter| counter.ty(ir));
    let own_counter = counter.filter(|ty| ty.is_own_integer());
    let used = ir
        .root()
        .walk(ir)
        .flat_map(|op| op.operands(ir).chain(op.results(ir)));
    let mut candidates = own_counter
        .into_iter()
        .chain([Type::I64])
        .chain(used.map(|value| value.ty(ir).element()));
    let is_usable = |&ty: &Type| {
        Arithmetic::can_build(ir, ty)
            && ty
                .integer_width()
                .is_some_and(|width| width >= LEAST_WORK_WIDTH)
    };
    candidates
        .find(is_usable)
        .ok_or_else(|| "no dialect provides `IntegerOps` for an integer of the example".into())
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

/// Why a pipeline did not pass the check.
enum Failure {
    /// A pass failed, or changed the behaviour.
    Error(hir_core::Diagnostic),
    /// The check could not be made, for this reason.
    Unchecked(String),
}

impl Failure {
    fn describe(self, module: &Module) -> String {
        match self {
            Self::Error(error) => format!(
                "{}\nThe loop, with work put into it, was:\n{module}",
                render(module, &error)
            ),
            Self::Unchecked(reason) => reason,
        }
    }
}

/// Runs a pipeline on a copy of `module`. Fails unless the behaviour is seen to be preserved.
fn run_checked(passes: &Context, module: &Module, text: &str) -> Result<ReportLog, Failure> {
    let pipeline =
        Pipeline::parse(passes, text).map_err(|error| Failure::Unchecked(error.to_string()))?;
    let mut semantics = SemanticsCheck::new(TRIALS);
    let mut log = ReportLog::default();
    let mut manager = PassManager {
        wants_remarks: true,
        instrumentations: vec![&mut semantics, &mut log],
        ..PassManager::default()
    };
    manager
        .run(&pipeline, &mut module.clone())
        .map_err(Failure::Error)?;
    if let Some(skipped) = semantics.unchecked_changes().first() {
        return Err(Failure::Unchecked(format!("after '{text}', {skipped}")));
    }
    Ok(log)
}

/// Checks a transformation, and says whether it applied.
fn try_transform(
    passes: &Context,
    module: &Module,
    transform: &Transform,
) -> Result<Applicability, String> {
    let log = run_checked(passes, module, transform.pipeline)
        .map_err(|failure| failure.describe(module))?;
    if log.has_counted(transform.statistic) {
        return Ok(Ok(()));
    }
    let reason = log.refusal().unwrap_or(transform.idle_reason);
    Ok(Err(reason.into()))
}

/// Checks `--lower-early-exits`, and says whether it applied. That pass fails where others decline.
fn try_lowering_exits(passes: &Context, module: &Module) -> Result<Applicability, String> {
    let Err(failure) = run_checked(passes, module, "lower-early-exits") else {
        return Ok(Ok(()));
    };
    if let Failure::Error(error) = &failure
        && let Some((_, reason)) = error.message().split_once("cannot be lowered: ")
    {
        return Ok(Err(reason.into()));
    }
    Err(failure.describe(module))
}
