//! Simplifies any loop through its shape.
//!
//! Each rewrite returns whether it changed anything. Loop-carried values that it leaves unused are
//! dropped later, as dead code.

mod carried;
mod unchanged;

use hashbrown::HashMap;
use hir_core::interfaces::{Exit, Loop, LoopLike, LoopShape};
use hir_core::{Arithmetic, Ir, Position, Term, Value};

pub(crate) use self::unchanged::{Users, forward_unchanged_state};
use crate::guard;

/// Erases a zero-trip loop, inlines a loop that runs once, or else forwards its unchanged and
/// duplicate loop-carried values. Returns whether the IR changed.
pub(super) fn simplify(ir: &mut Ir, looping: Loop) -> bool {
    let shape = looping.shape(ir);
    let counters = looping.dimensions(ir);
    let fewest_trips = counters
        .iter()
        .filter_map(|counter| counter.trip_count(ir))
        .min();
    if fewest_trips == Some(0) && guard::erase_zero_trip(ir, looping) {
        return true;
    }
    if fewest_trips == Some(1) && hir_edit::promote_if_single_iteration(ir, looping) {
        return true;
    }
    if looping.early_exit(ir).is_some() {
        return forward_unchanged_state(ir, looping, &shape, Users::Fold);
    }
    if inline_if_always_exits(ir, looping, &shape) {
        return true;
    }
    let has_forwarded = forward_unchanged_state(ir, looping, &shape, Users::Fold);
    let has_merged = merge_duplicates(ir, looping, &shape);
    has_forwarded || has_merged || carried::simplify(ir, looping, &shape, &counters)
}

/// Gives the users of `value` its `replacement`. Returns whether that changed any operand.
fn replace(ir: &mut Ir, value: Value, replacement: Value) -> bool {
    let is_change = value.is_used(ir) && value != replacement;
    if is_change {
        value.replace_uses(ir, replacement);
    }
    is_change
}

/// Returns the value of the exit condition for which the loop is left.
fn exiting_condition(exit: Exit) -> bool {
    matches!(exit, Exit::When(_))
}

/// Simplifies the values that the exit test passes to the loop's results and to the next stage. A
/// value that is passed twice is received once, and the exit condition becomes a constant.
fn merge_duplicates(ir: &mut Ir, looping: Loop, shape: &LoopShape) -> bool {
    let Some((exit_stage, exit)) = shape.exit(ir) else {
        return false;
    };
    let next_stage = shape.stages.get(exit_stage + 1);
    let condition = shape.exit_condition(ir);
    let passed = shape.stages[exit_stage].next_state(ir);
    if passed.len() < 2 && passed.get(0) != condition {
        return false;
    }
    let passed = passed.to_vec();

    let mut has_changed = false;
    let mut first_positions = HashMap::new();
    for (position, value) in passed.into_iter().enumerate() {
        let first = *first_positions.entry(value).or_insert(position);
        let is_condition = Some(value) == condition && value.ty(ir).is_boolean();
        let replacement = |ir: &mut Ir, receiver: Value, first_receiver, condition_there| {
            if is_condition && receiver.is_used(ir) && Arithmetic::can_build(ir, value.ty(ir)) {
                let ty = value.ty(ir);
                Arithmetic::before(ir, *looping).value_as(Term::boolean(condition_there), ty)
            } else {
                first_receiver
            }
        };

        let result = shape.final_values(ir, *looping).at(position);
        let first_result = shape.final_values(ir, *looping).at(first);
        let on_exit = replacement(ir, result, first_result, exiting_condition(exit));
        has_changed |= replace(ir, result, on_exit);

        if let Some(next_stage) = next_stage {
            let argument = next_stage.state(ir).at(position);
            let first_argument = next_stage.state(ir).at(first);
            let in_loop = replacement(ir, argument, first_argument, !exiting_condition(exit));
            has_changed |= replace(ir, argument, in_loop);
        }
    }
    has_changed
}

/// Replaces a loop whose exit is always taken with its stages up to that exit.
fn inline_if_always_exits(ir: &mut Ir, looping: Loop, shape: &LoopShape) -> bool {
    let Some((exit_stage, exit)) = shape.exit(ir) else {
        return false;
    };
    let always_exits = shape
        .exit_condition(ir)
        .and_then(|condition| condition.constant_i64(ir))
        .is_some_and(|bit| (bit != 0) == exiting_condition(exit));
    if !always_exits || !guard::has_no_other_results(ir, looping) || !shape.takes_only_state(ir) {
        return false;
    }

    let mut state = looping.init_values(ir).to_vec();
    for stage in &shape.stages[..=exit_stage] {
        let terminator = stage.region.terminator(ir);
        let passed = stage.passed;
        stage
            .region
            .block(ir)
            .inline_at(ir, Position::Before(*looping), &state);
        state = passed.map_or_else(Vec::new, |passed| passed.values(ir, terminator).to_vec());
        terminator.erase(ir);
    }
    looping.replace_with(ir, &state);
    true
}
