//! Simplifies any loop through its shape. Carried values that this leaves unused are dropped as dead code.

use hashbrown::HashMap;
use hir_core::interfaces::{Exit, Loop, LoopLike, LoopShape};
use hir_core::{Arithmetic, Ir, Position, Term, Type, Value};

use crate::guard;

pub(super) fn simplify(ir: &mut Ir, looping: Loop) -> bool {
    let shape = looping.shape(ir);
    let fewest_trips = looping
        .dimensions(ir)
        .iter()
        .filter_map(|counter| counter.trip_count(ir))
        .min();
    if fewest_trips == Some(0) && guard::erase_unentered(ir, looping) {
        return true;
    } else if looping.early_exit(ir).is_some() {
        return false;
    }
    fewest_trips == Some(1) && hir_edit::promote_if_single_iteration(ir, looping)
        || inline_if_left_at_once(ir, looping, &shape)
        || forward_unchanged_state(ir, looping, &shape) | merge_duplicates(ir, looping, &shape)
}

fn replace(ir: &mut Ir, value: Value, replacement: Value) -> bool {
    let is_change = value.is_used(ir) && value != replacement;
    if is_change {
        value.replace_uses(ir, replacement);
    }
    is_change
}

/// Makes the users of a carried value that never changes use its init, and those of an invariant that is only handed on use it directly.
pub(crate) fn forward_unchanged_state(ir: &mut Ir, looping: Loop, shape: &LoopShape) -> bool {
    let has_state = || shape.stages.iter().any(|stage| !stage.state(ir).is_empty());
    let Some(inits) = shape.inits else {
        return false;
    };
    if !has_state() || !looping.can_change_carried(ir) {
        return false;
    }
    let stages = &shape.stages;
    let exit = shape.exit(ir).map(|(stage, _)| stage);
    let mut has_changed = false;
    // Follows a value back through the stages that only hand it on.
    let source = |ir: &Ir, value: Value| {
        stages.windows(2).rev().fold(value, |value, pair| {
            let received = pair[1].state(ir);
            let position = received
                .get(0)
                .and_then(|first| value.position(ir).checked_sub(first.position(ir)));
            position
                .filter(|&at| received.get(at) == Some(value))
                .map_or(value, |at| pair[0].next_state(ir).at(at))
        })
    };
    for position in 0..stages[0].state(ir).len() {
        let argument = stages[0].state(ir).at(position);
        let init = inits.values(ir, *looping).at(position);
        let next = source(ir, stages[stages.len() - 1].next_state(ir).at(position));
        if next == argument
            || next == init
            || init
                .constant(ir)
                .is_some_and(|constant| next.constant(ir) == Some(constant))
        {
            has_changed |= replace(ir, argument, init);
            has_changed |=
                exit.is_none() && replace(ir, looping.loop_results(ir).at(position), init);
        }
    }
    for (stage, pair) in stages
        .iter()
        .enumerate()
        .filter(|&(stage, _)| stage + 1 < stages.len() || exit.is_some())
    {
        for position in 0..pair.next_state(ir).len() {
            let value = pair.next_state(ir).at(position);
            if value.region(ir) != Some(pair.region) {
                has_changed |= stage + 1 < stages.len()
                    && replace(ir, stages[stage + 1].state(ir).at(position), value);
                has_changed |= exit == Some(stage)
                    && replace(ir, looping.loop_results(ir).at(position), value);
            }
        }
    }
    has_changed
}

/// Past the exit test, a value that is passed twice is one value, and the condition itself is known.
fn merge_duplicates(ir: &mut Ir, looping: Loop, shape: &LoopShape) -> bool {
    let Some((stage, exit)) = shape.exit(ir) else {
        return false;
    };
    let tester = shape.stages[stage];
    let next = shape.stages.get(stage + 1);
    let mut has_changed = false;
    let condition = shape.exit_condition(ir);
    let mut first_positions = HashMap::new();
    for (position, value) in tester.next_state(ir).to_vec().into_iter().enumerate() {
        let first = *first_positions.entry(value).or_insert(position);
        let receivers = |ir: &Ir, at| {
            [
                Some(looping.loop_results(ir).at(at)),
                next.map(|next| next.state(ir).at(at)),
            ]
        };
        for (goes_on, pair) in [false, true].into_iter().zip(
            receivers(ir, position)
                .into_iter()
                .zip(receivers(ir, first)),
        ) {
            let (Some(receiver), Some(mut same)) = pair else {
                continue;
            };
            let is_known = Some(value) == condition && value.ty(ir) == Type::I1;
            if is_known && receiver.is_used(ir) && Arithmetic::is_available(ir) {
                same = Arithmetic::before(ir, *looping)
                    .value(Term::boolean(goes_on == matches!(exit, Exit::Unless(_))));
            }
            has_changed |= replace(ir, receiver, same);
        }
    }
    has_changed
}

/// A loop whose exit is always taken is just its first stages.
fn inline_if_left_at_once(ir: &mut Ir, looping: Loop, shape: &LoopShape) -> bool {
    let Some((last, exit)) = shape.exit(ir) else {
        return false;
    };
    let known = shape
        .exit_condition(ir)
        .and_then(|condition| condition.constant_i64(ir));
    let is_plain = guard::has_no_other_results(ir, looping) && shape.takes_only_state(ir);
    if !is_plain || known.is_none_or(|bit| (bit != 0) != matches!(exit, Exit::When(_))) {
        return false;
    }
    let mut state = looping.init_values(ir).to_vec();
    for stage in &shape.stages[..=last] {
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
