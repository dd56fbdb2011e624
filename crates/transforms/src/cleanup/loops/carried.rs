//! Simplifies a loop by what is known of its trips, and merges the values that it carries twice.
//!
//! Each rewrite is for a loop without early exits, and returns whether it changed anything.

use std::collections::VecDeque;

use hashbrown::HashMap;
use hir_analysis::Ranges;
use hir_core::interfaces::{Dimension, Expression, Loop, LoopLike, LoopShape};
use hir_core::number::IntOp;
use hir_core::{Ir, Term, Use, Value};

use crate::guard;

pub(super) fn simplify(
    ir: &mut Ir,
    looping: Loop,
    shape: &LoopShape,
    counters: &[Dimension],
) -> bool {
    if shape.is_parallel {
        return false;
    }
    match trips_up_to_offset(ir, counters) {
        Some(0) if guard::erase_zero_trip(ir, looping) => return true,
        Some(1) if hir_edit::inline_first_iteration(ir, looping) => return true,
        _ => {}
    }
    shape.can_carry()
        && (merge_twins(ir, looping, shape) || forward_last_values(ir, looping, shape))
}

/// Returns the trip count of a loop whose bound is its start plus something, if that is known.
fn trips_up_to_offset(ir: &Ir, counters: &[Dimension]) -> Option<u64> {
    let [counter] = counters else {
        return None;
    };
    let start = counter.start.as_term()?.as_value()?;
    match counter.bound.as_term()?.as_value()?.expression(ir)? {
        Expression::Binary(IntOp::Add, base, ..) if base == start => {}
        _ => return None,
    }
    let mut ranges = Ranges::default();
    if counter.step.constant_int(ir).is_some() {
        return ranges.trip_count(ir, counter);
    }
    // Whether a loop runs at all does not depend on the size of its step.
    let step = if counter.has_negative_step() { -1 } else { 1 };
    let unit = Dimension {
        step: Term::integer(counter.ty, step),
        ..counter.clone()
    };
    ranges.trip_count(ir, &unit).filter(|&trips| trips == 0)
}

/// Where two carried values start alike and are given the same next value, uses only the first.
fn merge_twins(ir: &mut Ir, looping: Loop, shape: &LoopShape) -> bool {
    let count = shape.init_values(ir, *looping).len();
    if count < 2 {
        return false;
    }
    let ends_with_state = shape.exit(ir).is_none();
    let inits = looping.init_values(ir).to_vec();
    let passed = looping.yielded_operands(ir);
    let arguments = looping.region_iter_args(ir).to_vec();
    let results = looping.loop_results(ir).to_vec();
    let position_of = |operand: Use| {
        let position = operand.position.checked_sub(passed[0].position)?;
        (passed.get(position) == Some(&operand)).then_some(position)
    };

    let mut has_changed = false;
    let mut first_positions = HashMap::new();
    let mut is_merged = vec![false; count];
    let mut pending: VecDeque<_> = (0..count).collect();
    while let Some(position) = pending.pop_front() {
        if is_merged[position] {
            continue;
        }
        let pair = (inits[position], passed[position].get(ir));
        let first = first_positions.entry(pair).or_insert(position);
        let twin = position.max(*first);
        *first = position.min(*first);
        if twin == *first {
            continue;
        }
        is_merged[twin] = true;
        // The values that were given the twin may now be twins themselves.
        pending.extend(arguments[twin].uses(ir).filter_map(position_of));
        let mut merge = |values: &[Value]| {
            has_changed |= values[twin].is_used(ir);
            values[twin].replace_uses(ir, values[*first]);
        };
        merge(&arguments);
        if ends_with_state {
            merge(&results);
        }
    }
    has_changed
}

/// Replaces each result for which every iteration gives the same invariant, if the loop is known to
/// run.
fn forward_last_values(ir: &mut Ir, looping: Loop, shape: &LoopShape) -> bool {
    if shape.exit(ir).is_some() {
        return false;
    }
    let last_stage = shape.last_stage();
    let pairs = shape
        .final_values(ir, *looping)
        .zip(last_stage.next_state(ir));
    let known: Vec<_> = pairs
        .filter(|&(result, last)| result.is_used(ir) && last.region(ir) != Some(last_stage.region))
        .collect();
    if known.is_empty() || !Ranges::default().is_known_to_run(ir, looping) {
        return false;
    }
    for (result, last) in known {
        result.replace_uses(ir, last);
    }
    true
}
