//! Builds the test of whether a loop has any iteration, and says what a zero-trip loop gives.

use hir_core::builders::ContainerOps;
use hir_core::interfaces::{Control, Counter, Loop, LoopLike, Step};
use hir_core::number::{IntOp, Predicate};
use hir_core::{Arithmetic, Ir, OperandField, SmallVec, Term, Type, Value, smallvec};

use crate::{CannotBuild, CounterArithmetic, CounterRange, require};

/// Returns the types on which the loop's own test computes: those of its counters, of its
/// condition, or of its container's length. An endless loop has none.
///
/// # Errors
///
/// If the loop goes over a container for which there are no [`ContainerOps`].
pub fn control_types(ir: &Ir, looping: Loop) -> Result<SmallVec<[Type; 2]>, CannotBuild> {
    let shape = looping.shape(ir);
    let type_of = |field| operand(ir, looping, field).ty(ir);
    Ok(match shape.control {
        Control::Counted(Counter { start: field, .. }) | Control::Repeated(field) => {
            smallvec![type_of(field)]
        }
        Control::Elements(elements) => {
            smallvec![require::<ContainerOps>(ir, *looping, type_of(elements.container))?.index]
        }
        Control::Conditional(_) => shape
            .exit_condition(ir)
            .iter()
            .map(|condition| condition.ty(ir))
            .collect(),
        Control::Described => looping
            .dimensions(ir)
            .iter()
            .map(|counter| counter.ty)
            .collect(),
        Control::Endless => SmallVec::new(),
    })
}

/// Returns the only value of one of the loop's operand fields.
pub(crate) fn operand(ir: &Ir, looping: Loop, field: OperandField) -> Value {
    field.values(ir, *looping).at(0)
}

/// Builds whether a loop with counters or a container passes its first test.
///
/// # Panics
///
/// If a builder for the loop's [control types](control_types) is missing.
pub fn entry_test(build: &mut Arithmetic<'_>, looping: Loop) -> Term {
    let counters = looping.dimensions(build);
    match looping.shape(build).control {
        Control::Elements(elements) => {
            let container = operand(build, looping, elements.container);
            let ops = require::<ContainerOps>(build, *looping, container.ty(build));
            let ops = ops.expect("the caller has checked for this builder");
            let length = (ops.length)(build.builder(), container);
            build.compare(Predicate::Slt, Term::integer(ops.index, 0), length)
        }
        Control::Counted(counter) if counters.is_empty() => {
            let start = operand(build, looping, counter.start);
            passes_test(build, looping, counter, start.into())
        }
        _ => {
            let mut all_enter = Term::boolean(true);
            for counter in &counters {
                let CounterRange { start, bound } = build.range(counter);
                let enters = build.compare(counter.runs_while, start, bound);
                all_enter = build.binary(IntOp::And, all_enter, enters);
            }
            all_enter
        }
    }
}

/// Builds whether `value` passes the test of the loop's counter.
pub(crate) fn passes_test(
    build: &mut Arithmetic<'_>,
    looping: Loop,
    counter: Counter,
    value: Term,
) -> Term {
    let bound = operand(build, looping, counter.bound);
    compare_along(
        build,
        looping,
        counter,
        counter.runs_while,
        value,
        bound.into(),
    )
}

/// Builds `left predicate right`, mirrored if the counter has a step of either sign that turns out
/// to be negative.
pub(crate) fn compare_along(
    build: &mut Arithmetic<'_>,
    looping: Loop,
    counter: Counter,
    predicate: Predicate,
    left: Term,
    right: Term,
) -> Term {
    let Step::EitherSign(field) = counter.step else {
        return build.compare(predicate, left, right);
    };
    let step = operand(build, looping, field);
    let is_negative = build.compare(Predicate::Slt, step, Term::integer(step.ty(build), 0));
    match is_negative.constant_int(build) {
        Some(known) if known.is_zero() => build.compare(predicate, left, right),
        Some(_) => build.compare(predicate.swapped(), left, right),
        None => {
            let mirrored = build.compare(predicate.swapped(), left, right);
            let plain = build.compare(predicate, left, right);
            build.select(is_negative, mirrored, plain)
        }
    }
}

/// Returns the loop's results if it has no iteration: its initial values, and its start in place
/// of a final counter.
pub fn results_of_zero_trips(ir: &Ir, looping: Loop) -> Vec<Value> {
    results_from_finals(ir, looping, looping.init_values(ir).to_vec())
}

/// Returns a value for each of the loop's results, given the `finals` of its loop-carried values. The
/// counter's start stands in for a final counter.
pub(crate) fn results_from_finals(ir: &Ir, looping: Loop, mut finals: Vec<Value>) -> Vec<Value> {
    let shape = looping.shape(ir);
    if let (Some(field), Control::Counted(counter)) = (shape.final_counter, shape.control) {
        let position = field.range(ir, *looping).start;
        finals.insert(position, operand(ir, looping, counter.start));
    }
    finals
}
