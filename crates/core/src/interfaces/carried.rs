//! Edits to the values that a loop carries.

use super::{Dimension, LoopShape, Stage};
use crate::{Builder, Ir, Mapping, Op, OperandField, Position, Value};

fn extend(ir: &mut Ir, op: Op, field: OperandField, values: &[Value]) {
    let all: Vec<_> = field.values(ir, op).chain(values.iter().copied()).collect();
    field.set(ir, op, &all);
}

fn filter(ir: &mut Ir, op: Op, field: OperandField, is_kept: &dyn Fn(usize) -> bool) {
    let kept = field
        .values(ir, op)
        .enumerate()
        .filter(|&(position, _)| is_kept(position));
    field.set(ir, op, &kept.map(|(_, value)| value).collect::<Vec<_>>());
}

const CARRIES: &str =
    "only a loop whose shape says where it carries values can carry more or fewer";

#[track_caller]
pub(super) fn add(ir: &mut Ir, op: Op, shape: &LoopShape, inits: &[Value]) {
    let types = inits.iter().map(|init| init.ty(ir)).collect::<Vec<_>>();
    let location = op.location(ir);
    extend(ir, op, shape.inits.expect(CARRIES), inits);
    for stage in &shape.stages {
        let end = stage.arguments.expect(CARRIES).range(ir, stage.region).end;
        let arguments = stage
            .region
            .block(ir)
            .insert_arguments(ir, end, &types, location);
        extend(
            ir,
            stage.region.terminator(ir),
            stage.passed.expect(CARRIES),
            &arguments,
        );
    }
    op.insert_results(ir, shape.finals.expect(CARRIES).range(ir, op).end, &types);
}

#[track_caller]
pub(super) fn retain(
    ir: &mut Ir,
    op: Op,
    shape: &LoopShape,
    stage: usize,
    is_kept: &dyn Fn(usize) -> bool,
) {
    let feeder = stage.checked_sub(1).unwrap_or(shape.stages.len() - 1);
    let receiver = shape.stages[stage];
    let source = shape.stages[feeder];
    filter(
        ir,
        source.region.terminator(ir),
        source.passed.expect(CARRIES),
        is_kept,
    );
    if stage == 0 {
        filter(ir, op, shape.inits.expect(CARRIES), is_kept);
    }
    let arguments = receiver
        .arguments
        .expect(CARRIES)
        .range(ir, receiver.region);
    receiver.region.block(ir).retain_arguments(ir, |at| {
        !arguments.contains(&at) || is_kept(at - arguments.start)
    });
    if feeder == shape.leaving_stage(ir) {
        let results = shape.finals.expect(CARRIES).range(ir, op);
        op.retain_results(ir, |at| {
            !results.contains(&at) || is_kept(at - results.start)
        });
    }
}

/// Replaces a loop with one run of its stages, unless it has results or arguments that its shape does not explain.
pub(super) fn inline_only_iteration(
    ir: &mut Ir,
    op: Op,
    shape: &LoopShape,
    dimensions: &[Dimension],
) -> bool {
    let mut state = shape
        .inits
        .map_or_else(Vec::new, |inits| inits.values(ir, op).to_vec());
    let counters: Vec<_> = dimensions
        .iter()
        .filter_map(|counter| Some((counter.variable?, counter.start.as_term()?)))
        .collect();
    let arguments: usize = shape
        .stages
        .iter()
        .map(|stage| stage.region.arguments(ir).len() - stage.state(ir).len())
        .sum();
    let has_plain_exits = shape
        .stages
        .iter()
        .all(|stage| stage.region.terminator(ir).regions(ir).is_empty());
    if arguments != counters.len()
        || op.results(ir).len() != state.len()
        || !has_plain_exits
        || op.early_exit(ir).is_some()
    {
        return false;
    }
    for (variable, start) in counters {
        let Some(start) = start.materialize(&mut Builder::before(ir, op)) else {
            return false;
        };
        variable.replace_uses(ir, start);
    }
    for stage in &shape.stages {
        for (argument, value) in stage.state(ir).to_vec().into_iter().zip(state) {
            argument.replace_uses(ir, value);
        }
        state = stage.next_state(ir).to_vec();
        for inner in stage.region.block(ir).body(ir).collect::<Vec<_>>() {
            inner.move_to(ir, Position::Before(op));
        }
    }
    op.replace_with(ir, &state);
    true
}

impl Builder<'_> {
    /// Builds a copy of one run of `stages` on `state`, and returns what the last passes on. `mapping` must cover any counter.
    pub fn replay(
        &mut self,
        stages: &[Stage],
        mut state: Vec<Value>,
        mapping: &mut Mapping,
    ) -> Vec<Value> {
        for stage in stages {
            mapping.extend(stage.state(self).zip(state));
            for op in stage.region.block(self).body(self).collect::<Vec<_>>() {
                self.clone_op(op, mapping);
            }
            state = stage
                .next_state(self)
                .map(|value| mapping.value(value))
                .collect();
        }
        state
    }
}
