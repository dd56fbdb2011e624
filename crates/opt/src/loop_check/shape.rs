//! Compares a loop op's own `Execute` with the run that its shape describes.

use hir_core::builders::IntegerOps;
use hir_core::prelude::*;
use hir_core::schema::Schema;
use hir_core::{Arithmetic, Module};
use hir_interpreter::{Effort, Executable, HaltKind, Skipped, Version, compare_versions};

use super::{TRIALS, first_loop, render, trace};

/// Checks that the loop runs as its shape says, and adds what could not be tried to `untried`.
pub(super) fn check(module: &Module, untried: &mut Vec<String>) -> Result<(), String> {
    let mut traced = module.clone();
    let (ir, looping) = first_loop(&mut traced)?;
    let schema = looping.schema(ir);
    if let Some(reason) = obstacle(ir, looping) {
        untried.push(format!("the shape against `Execute` ({reason})"));
        return Ok(());
    }
    let claim = in_words(ir, looping);
    trace::add(&mut traced, untried)?;
    compare_with_shape(&traced, schema, &claim)?;
    check_zero_step(traced, untried)
}

/// Returns why the op has no two ways to run.
fn obstacle(ir: &Ir, looping: Loop) -> Option<&'static str> {
    let shape = looping.shape(ir);
    let described_results =
        looping.loop_results(ir).len() + usize::from(shape.final_counter.is_some());
    let lacks_counters =
        matches!(shape.control, Control::Described) && looping.dimensions(ir).is_empty();
    if looping.interface::<Executable>(ir).is_none() {
        Some("the op has none, so only the transformations are checked")
    } else if shape.is_parallel {
        Some("the loop is parallel")
    } else if lacks_counters
        || looping.has_unexplained_arguments(ir)
        || described_results != looping.results(ir).len()
    {
        Some("the shape does not describe all its arguments and results")
    } else {
        None
    }
}

/// Says how the loop's shape claims that it runs.
fn in_words(ir: &Ir, looping: Loop) -> String {
    let shape = looping.shape(ir);
    if let Some((stage, exit)) = shape.exit(ir) {
        let when = matches!(exit, Exit::When(_));
        return format!("the loop is left after region #{stage} when the condition is {when}");
    }
    match (shape.control, &looping.dimensions(ir)[..]) {
        (Control::Elements(_), _) => "each iteration reads the container's next element".into(),
        (Control::Endless, _) => "only an early exit ends the loop".into(),
        (_, [counter]) => {
            let step = counter
                .step
                .constant_int(ir)
                .map_or("its step".into(), Int::to_string);
            let moves = if counter.is_subtracted {
                "minus"
            } else {
                "plus"
            };
            let test = counter.runs_while.keyword();
            format!("the counter goes {moves} {step} while 'counter {test} bound'")
        }
        (Control::Counted(counter), _) => format!(
            "the counter goes plus its step while 'counter {} bound', mirrored for a negative step",
            counter.runs_while.keyword()
        ),
        _ => "the counters take each combination of values, the last one fastest".into(),
    }
}

fn compare_with_shape(traced: &Module, schema: &'static Schema, claim: &str) -> Result<(), String> {
    let name = schema.name;
    let actual = Version::new(traced);
    let comparison = compare_versions(actual, actual.running_shape_of(schema), Effort::new(TRIALS));
    if let Some(difference) = comparison.difference {
        let details = render(traced, &difference.to_diagnostic());
        return Err(format!(
            "the shape of '{name}' disagrees with how it runs.\n\
             It says that {claim}, and that carried values keep their order from the operands to the results.\n\
             Below, \"was\" is the op and \"now\" is the shape; each iteration calls '@{}' with its counter and what it carries, \
             and '@{}' gets the results.\n{details}",
            trace::ITERATION,
            trace::RESULTS
        ));
    }
    match comparison.skipped.first() {
        Some(Skipped { reason, .. }) => Err(format!(
            "'{name}' could not be run, so its shape cannot be checked: {reason}"
        )),
        None => Ok(()),
    }
}

/// Checks that a step of zero is undefined, since a counted loop is assumed to terminate.
fn check_zero_step(mut traced: Module, untried: &mut Vec<String>) -> Result<(), String> {
    let (ir, looping) = first_loop(&mut traced)?;
    let schema = looping.schema(ir);
    let Control::Counted(counter) = looping.shape(ir).control else {
        return Ok(());
    };
    let Some(step) = counter.step.operand() else {
        return Ok(());
    };
    let ty = counter.variable.ty(ir);
    if let Err(missing) = hir_edit::require::<IntegerOps>(ir, *looping, ty) {
        untried.push(format!("a step of 0 ({missing})"));
        return Ok(());
    }
    let zero = Arithmetic::before(ir, *looping).value_as(Term::integer(ty, 0), ty);
    step.set(ir, *looping, &[zero]);

    let actual = Version::new(&traced);
    let halt = compare_versions(actual.running_shape_of(schema), actual, Effort::new(TRIALS))
        .difference
        .and_then(|difference| difference.halt);
    if halt.is_some_and(|halt| halt.kind() == HaltKind::Exhausted) {
        return Err(format!(
            "'{}' never ends with a step of 0, but a counted loop is taken to end: \
             make its `Execute` return `Halt::undefined` for a step that does not move towards the bound",
            schema.name
        ));
    }
    Ok(())
}
