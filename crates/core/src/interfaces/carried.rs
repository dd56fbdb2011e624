//! Adds and drops loop-carried values, by editing the positions that the loop's shape names.

use super::{ExitKind, Loop};
use crate::attr::Unit;
use crate::{Ir, Op, OperandField, Value, Values};

const NO_CARRIED_VALUES: &str =
    "only a loop whose shape says where it carries values can carry more or fewer";

fn append_operands(ir: &mut Ir, op: Op, field: OperandField, values: &[Value]) {
    let mut operands = field.values(ir, op).to_vec();
    operands.extend(values);
    field.set(ir, op, &operands);
}

fn kept_values(values: Values<'_>, is_kept: &dyn Fn(usize) -> bool) -> Vec<Value> {
    let mut kept = Vec::new();
    for (position, value) in values.enumerate() {
        if is_kept(position) {
            kept.push(value);
        }
    }
    kept
}

fn retain_operands(ir: &mut Ir, op: Op, field: OperandField, is_kept: &dyn Fn(usize) -> bool) {
    let kept = kept_values(field.values(ir, op), is_kept);
    field.set(ir, op, &kept);
}

#[track_caller]
pub(super) fn add(ir: &mut Ir, looping: Loop, inits: &[Value]) {
    let shape = looping.shape(ir);
    let types: Vec<_> = inits.iter().map(|init| init.ty(ir)).collect();
    let location = looping.location(ir);
    let exits = looping.own_exits(ir);
    if let Some(flag) = shape.unordered_flag {
        flag.set(ir, *looping, None::<Unit>);
    }
    append_operands(ir, *looping, shape.inits.expect(NO_CARRIED_VALUES), inits);

    for stage in &shape.stages {
        let received = stage.arguments.expect(NO_CARRIED_VALUES);
        let end = received.range(ir, stage.region).end;
        let block = stage.region.block(ir);
        let arguments = block.insert_arguments(ir, end, &types, location);
        let passed = stage.passed.expect(NO_CARRIED_VALUES);
        append_operands(ir, stage.region.terminator(ir), passed, &arguments);
        for exit in &exits {
            if exit.ancestor_in(ir, stage.region).is_some() {
                let end = exit.operands(ir).len();
                exit.splice_operands(ir, end..end, &arguments);
            }
        }
    }

    let finals = shape.finals.expect(NO_CARRIED_VALUES);
    looping.insert_results(ir, finals.range(ir, *looping).end, &types);
}

/// Drops the loop-carried values that `stage` receives and that `is_kept` rejects, along with the
/// operands and results that match them.
#[track_caller]
pub(super) fn retain(ir: &mut Ir, looping: Loop, stage: usize, is_kept: &dyn Fn(usize) -> bool) {
    let shape = looping.shape(ir);
    let previous = stage.checked_sub(1).unwrap_or(shape.stages.len() - 1);

    let sender = shape.stages[previous];
    let passed = sender.passed.expect(NO_CARRIED_VALUES);
    retain_operands(ir, sender.region.terminator(ir), passed, is_kept);
    if stage == 0 {
        retain_operands(ir, *looping, shape.inits.expect(NO_CARRIED_VALUES), is_kept);
    }

    let feeds_results = previous == shape.leaving_stage(ir);
    for exit in looping.own_exits(ir) {
        let passes_these_values = match exit.exit_kind(ir) {
            ExitKind::Continue => stage == 0,
            ExitKind::Leave => feeds_results,
        };
        if passes_these_values {
            let kept = kept_values(exit.operands(ir), is_kept);
            exit.splice_operands(ir, 0..exit.operands(ir).len(), &kept);
        }
    }

    let receiver = shape.stages[stage];
    let received = receiver.arguments.expect(NO_CARRIED_VALUES);
    let arguments = received.range(ir, receiver.region);
    receiver.region.block(ir).retain_arguments(ir, |position| {
        !arguments.contains(&position) || is_kept(position - arguments.start)
    });

    if feeds_results {
        let results = shape.finals.expect(NO_CARRIED_VALUES).range(ir, *looping);
        looping.retain_results(ir, |position| {
            !results.contains(&position) || is_kept(position - results.start)
        });
    }
}
