//! Simplifies any loop through its shape.
//!
//! Each rewrite returns whether it changed anything. Loop-carried values that it leaves unused are
//! dropped later, as dead code.

use hashbrown::HashMap;
use hir_core::interfaces::{Exit, ExitKind, Loop, LoopLike, LoopShape, Stage};
use hir_core::{Arithmetic, Ir, Position, Term, Value};

use crate::guard;

/// Erases a zero-trip loop, inlines a loop that runs once, or else forwards its unchanged and
/// duplicate loop-carried values. Returns whether the IR changed.
pub(super) fn simplify(ir: &mut Ir, looping: Loop) -> bool {
    let shape = looping.shape(ir);
    let fewest_trips = looping
        .dimensions(ir)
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
        return forward_unchanged_state(ir, looping, &shape);
    }
    if inline_if_always_exits(ir, looping, &shape) {
        return true;
    }
    let has_forwarded = forward_unchanged_state(ir, looping, &shape);
    let has_merged = merge_duplicates(ir, looping, &shape);
    has_forwarded || has_merged || super::carried::simplify(ir, looping, &shape)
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

/// Replaces each loop-carried value that never changes with its init, and each that only passes an
/// invariant on with that invariant. Returns whether anything changed.
pub(crate) fn forward_unchanged_state(ir: &mut Ir, looping: Loop, shape: &LoopShape) -> bool {
    let Some(inits) = shape.inits else {
        return false;
    };
    let stages = &shape.stages;
    let has_state = stages.iter().any(|stage| !stage.state(ir).is_empty());
    if !has_state || !shape.can_carry() || looping.undescribed_exit(ir).is_some() {
        return false;
    }

    let exit_stage = shape.exit(ir).map(|(stage, _)| stage);
    let exits = looping.own_exits(ir);
    let first_stage = stages[0];
    let last_stage = stages[stages.len() - 1];
    let mut has_changed = false;
    for position in 0..first_stage.state(ir).len() {
        let argument = first_stage.state(ir).at(position);
        let init = inits.values(ir, *looping).at(position);
        let next = trace_back(ir, stages, last_stage.next_state(ir).at(position));
        let is_unchanged = |ir: &Ir, next: Value| next == argument || are_equal(ir, init, next);
        let is_unchanged_by = |ir: &Ir, kind: ExitKind| {
            let mut exits = exits.iter().filter(|exit| exit.exit_kind(ir) == kind);
            exits.all(|exit| is_unchanged(ir, exit.operand(ir, position)))
        };
        if is_unchanged(ir, next) && is_unchanged_by(ir, ExitKind::Continue) {
            let is_result_unchanged = exit_stage.is_none() && is_unchanged_by(ir, ExitKind::Leave);
            has_changed |= replace(ir, argument, init);
            if is_result_unchanged {
                has_changed |= replace(ir, looping.loop_results(ir).at(position), init);
            }
        }
    }
    if exits.is_empty() {
        has_changed |= forward_invariants(ir, looping, stages, exit_stage);
    }
    has_changed
}

/// Whether `first` and `second` are one value, or equal constants.
fn are_equal(ir: &Ir, first: Value, second: Value) -> bool {
    first == second
        || first
            .constant(ir)
            .is_some_and(|constant| second.constant(ir) == Some(constant))
}

/// Follows `value` back through the `stages` that only pass it on, and returns its source.
fn trace_back(ir: &Ir, stages: &[Stage], mut value: Value) -> Value {
    for pair in stages.windows(2).rev() {
        let received = pair[1].state(ir);
        if let Some(first) = received.get(0)
            && let Some(position) = value.position(ir).checked_sub(first.position(ir))
            && received.get(position) == Some(value)
        {
            value = pair[0].next_state(ir).at(position);
        }
    }
    value
}

/// Where a stage passes on a value from outside, makes the next stage and the users of the loop's
/// results use that value directly.
fn forward_invariants(
    ir: &mut Ir,
    looping: Loop,
    stages: &[Stage],
    exit_stage: Option<usize>,
) -> bool {
    let mut has_changed = false;
    for (index, stage) in stages.iter().enumerate() {
        let next_stage = stages.get(index + 1);
        if next_stage.is_none() && exit_stage.is_none() {
            break;
        }
        for position in 0..stage.next_state(ir).len() {
            let value = stage.next_state(ir).at(position);
            if value.region(ir) == Some(stage.region) {
                continue;
            }
            if let Some(next_stage) = next_stage {
                has_changed |= replace(ir, next_stage.state(ir).at(position), value);
            }
            if exit_stage == Some(index) {
                has_changed |= replace(ir, looping.loop_results(ir).at(position), value);
            }
        }
    }
    has_changed
}

/// Simplifies the values that the exit test passes to the loop's results and to the next stage. A
/// value that is passed twice is received once, and the exit condition becomes a constant.
fn merge_duplicates(ir: &mut Ir, looping: Loop, shape: &LoopShape) -> bool {
    let Some((exit_stage, exit)) = shape.exit(ir) else {
        return false;
    };
    let next_stage = shape.stages.get(exit_stage + 1);
    let condition = shape.exit_condition(ir);
    let passed = shape.stages[exit_stage].next_state(ir).to_vec();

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

        let result = looping.loop_results(ir).at(position);
        let first_result = looping.loop_results(ir).at(first);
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
    let is_plain = guard::has_no_other_results(ir, looping) && shape.takes_only_state(ir);
    if !is_plain || !always_exits {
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
