//! Turns one iteration of a loop into straight-line code.

use hir_core::interfaces::{Loop, LoopLike, Stage};
use hir_core::{Builder, Ir, Mapping, Position, Value};

use crate::exits::Targets;
use crate::{
    can_carry_final_counter, carry_final_counter, check_can_remove, end_iteration_at,
    replace_with_finals, results_of_zero_trips,
};

/// Builds a copy of one run of `stages`, and returns the values that the last of them passes on.
///
/// `state` holds the loop-carried values that the first stage receives. `mapping` must cover any
/// induction variable that the stages use.
pub fn copy_stages(
    builder: &mut Builder<'_>,
    stages: &[Stage],
    mut state: Vec<Value>,
    mapping: &mut Mapping,
) -> Vec<Value> {
    let holder = stages
        .first()
        .and_then(|stage| stage.region.parent(builder));
    let targets = holder.map(|holder| Targets::of(builder, holder));
    for stage in stages {
        mapping.extend(stage.state(builder).zip(state));
        let body: Vec<_> = stage.region.block(builder).body(builder).collect();
        for op in body {
            builder.clone_op(op, mapping);
        }
        let passed = stage.next_state(builder);
        state = passed.map(|value| mapping.value(value)).collect();
    }
    if let Some(targets) = targets {
        targets.restore(builder, |exit| mapping.op(exit));
    }
    state
}

/// Replaces a counted loop whose trip count is known to be 1 with its body. Returns whether it did.
pub fn promote_if_single_iteration(ir: &mut Ir, looping: Loop) -> bool {
    let counters = looping.dimensions(ir);
    let runs_once = counters
        .iter()
        .all(|counter| counter.trip_count(ir) == Some(1));
    !counters.is_empty() && runs_once && inline_first_iteration(ir, looping)
}

/// Replaces a counted loop with its first iteration, for a caller who knows that there is exactly
/// one. Returns whether it did: a loop stays if its shape does not explain all that the loop does.
pub fn inline_first_iteration(ir: &mut Ir, looping: Loop) -> bool {
    let shape = looping.shape(ir);
    let starts: Vec<_> = looping
        .dimensions(ir)
        .iter()
        .filter_map(|counter| Some((counter.variable?, counter.start.as_term()?)))
        .collect();
    // A terminator with regions, such as a reduction, does work of its own.
    let has_plain_terminator = |stage: &Stage| !stage.region.terminator(ir).has_regions(ir);
    let is_explained = shape.other_argument_count(ir) == starts.len()
        && looping.results(ir).len() == results_of_zero_trips(ir, looping).len()
        && shape.stages.iter().all(has_plain_terminator)
        && looping.undescribed_exit(ir).is_none();
    let own_exits = looping.own_exits(ir);
    let can_remove_exits = own_exits.is_empty()
        || shape.stages.len() == 1 && check_can_remove(ir, looping, &own_exits).is_ok();
    if !is_explained || !can_remove_exits || !can_carry_final_counter(ir, looping) {
        return false;
    }
    carry_final_counter(ir, looping);
    end_iteration_at(ir, looping, &own_exits);
    let mut state = looping.init_values(ir).to_vec();
    let targets = Targets::of(ir, *looping);

    for (variable, start) in starts {
        let Some(start) = start.materialize(&mut Builder::before(ir, *looping)) else {
            return false;
        };
        variable.replace_uses(ir, start);
    }
    for stage in &shape.stages {
        for (argument, value) in stage.state(ir).to_vec().into_iter().zip(state) {
            argument.replace_uses(ir, value);
        }
        state = stage.next_state(ir).to_vec();
        let body: Vec<_> = stage.region.block(ir).body(ir).collect();
        for op in body {
            op.move_to(ir, Position::Before(*looping));
        }
    }
    replace_with_finals(ir, looping, state);
    targets.restore(ir, |exit| exit);
    true
}
