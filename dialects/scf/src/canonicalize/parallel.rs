//! Removes the counters of parallel loops that take one value, and merges nested parallel loops.

use hir_analysis::{Aliases, Ranges};
use hir_core::prelude::*;

use super::only_op;
use crate::{Forall, Parallel};

/// Merging stops at this many counters, since each look at a loop goes over them all.
const MOST_MERGED_COUNTERS: usize = 32;

/// Replaces each counter that takes one value with its start. Returns, for each counter, whether it
/// may take another number of values.
fn replace_single_trips(ir: &mut Ir, op: Op, counters: &[Dimension]) -> Vec<bool> {
    let mut varies = Vec::new();
    for counter in counters {
        let Some(variable) = counter.variable else {
            continue;
        };
        let is_single = counter.trip_count(ir) == Some(1);
        if is_single
            && variable.is_used(ir)
            && let Some(start) = counter.start.as_term()
            && let Some(start) = start.materialize(&mut Builder::before(ir, op))
        {
            variable.replace_uses(ir, start);
        }
        varies.push(!is_single || variable.is_used(ir));
    }
    varies
}

/// Returns those of `items` whose entry in `is_kept` is true.
fn kept<T>(items: impl IntoIterator<Item = T>, is_kept: &[bool]) -> Vec<T> {
    let pairs = items.into_iter().zip(is_kept);
    pairs
        .filter(|(_, kept)| **kept)
        .map(|(item, _)| item)
        .collect()
}

/// Moves the ops of `region`, but for its terminator, to before `op`.
fn move_body_before(ir: &mut Ir, region: Region, op: Op) {
    for inner in region.block(ir).body(ir).collect::<Vec<_>>() {
        inner.move_to(ir, Position::Before(op));
    }
}

/// Drops the counters that take one value, and inlines a loop that has no others.
pub(super) fn drop_single_trips(ir: &mut Ir, op: Parallel) -> bool {
    let revision = ir.revision();
    let varies = replace_single_trips(ir, *op, &op.dimensions(ir));
    if !varies.contains(&true) && op.undescribed_exit(ir).is_none() {
        inline_parallel(ir, op);
    } else if varies.contains(&true)
        && varies.contains(&false)
        // An attribute may have an entry for each counter.
        && op.attribute_dictionary(ir).is_none()
    {
        for field in [Parallel::STARTS, Parallel::BOUNDS, Parallel::STRIDES] {
            field.set(ir, *op, &kept(field.values(ir, *op), &varies));
        }
        op.body(ir).block(ir).retain_arguments(ir, |at| varies[at]);
    }
    ir.revision() != revision
}

/// Replaces a loop that runs once with its body, and then its reductions.
fn inline_parallel(ir: &mut Ir, op: Parallel) {
    move_body_before(ir, op.body(ir), *op);
    let reduce = op.body(ir).terminator(ir);
    let mut results = Vec::new();
    for (position, reduction) in reduce.regions(ir).to_vec().into_iter().enumerate() {
        let operands = [op.inits(ir).at(position), reduce.operand(ir, position)];
        for (argument, operand) in reduction.arguments(ir).to_vec().into_iter().zip(operands) {
            argument.replace_uses(ir, operand);
        }
        move_body_before(ir, reduction, *op);
        results.push(reduction.terminator(ir).operand(ir, 0));
    }
    op.replace_with(ir, &results);
}

/// Does what [`drop_single_trips`] does. A loop that is mapped to hardware keeps its counters.
pub(super) fn drop_single_trips_of_forall(ir: &mut Ir, op: Forall) -> bool {
    let revision = ir.revision();
    let varies = replace_single_trips(ir, *op, &op.dimensions(ir));
    let is_mapped = op.mapping(ir).is_some_and(|mapping| !mapping.is_empty());
    if is_mapped {
        return ir.revision() != revision;
    }
    if !varies.contains(&true) {
        inline_forall(ir, op);
    } else if varies.contains(&false) && op.attribute_dictionary(ir).is_none() {
        for list in Forall::RANGES {
            list.set(ir, *op, &kept(list.terms(ir, *op), &varies));
        }
        let is_kept = |position| varies.get(position).is_none_or(|&varies| varies);
        op.body(ir).block(ir).retain_arguments(ir, is_kept);
    }
    ir.revision() != revision
}

/// Replaces a loop that runs once with its body, and then its updates, if those are understood.
fn inline_forall(ir: &mut Ir, op: Forall) {
    let updates = op.updates(ir).ops(ir);
    let updates = updates.map(|update| update.interface::<ParallelCombining>(ir));
    let Some(updates) = updates.collect::<Option<Vec<_>>>() else {
        return;
    };
    if op.undescribed_exit(ir).is_some() {
        return;
    }
    let rank = op.rank(ir);
    let target = |update: &ParallelCombining| update.updated_destination(ir).position(ir) - rank;
    let targets: Vec<_> = updates.iter().map(target).collect();

    let mut results = op.shared(ir).to_vec();
    for (argument, &init) in op.shared_arguments(ir).to_vec().into_iter().zip(&results) {
        argument.replace_uses(ir, init);
    }
    move_body_before(ir, op.body(ir), *op);
    for (update, target) in updates.into_iter().zip(targets) {
        let location = update.location(ir);
        let builder = &mut Builder::new(ir, Position::Before(*op), location);
        results[target] = update.build_update(builder, results[target]);
    }
    op.replace_with(ir, &results);
}

/// Gives a loop the counters of the loop that is all its body, if neither reduces anything.
pub(super) fn merge_nested(ir: &mut Ir, op: Parallel) -> bool {
    let body = op.body(ir);
    let Some(inner) = only_op::<Parallel>(ir, body) else {
        return false;
    };
    if op.counters(ir).len() + inner.counters(ir).len() > MOST_MERGED_COUNTERS {
        return false;
    }
    let is_plain = |op: Parallel| op.inits(ir).is_empty() && op.attribute_dictionary(ir).is_none();
    let is_box = inner.operands(ir).all(|end| end.region(ir) != Some(body));
    if !is_plain(op) || !is_plain(inner) || !is_box || !may_evaluate_early(ir, op, inner) {
        return false;
    }
    // Such an op may end the inner loop, and would then end both.
    if inner.undescribed_exit(ir).is_some() {
        return false;
    }

    for field in [Parallel::STARTS, Parallel::BOUNDS, Parallel::STRIDES] {
        let both = field.values(ir, *op).chain(field.values(ir, *inner));
        field.set(ir, *op, &both.collect::<Vec<_>>());
    }
    for counter in inner.counters(ir).to_vec() {
        let location = counter.location(ir);
        let merged = body.block(ir).add_argument(ir, Type::INDEX, location);
        merged.inherit_name(ir, counter);
        counter.replace_uses(ir, merged);
    }
    move_body_before(ir, inner.body(ir), *inner);
    inner.erase(ir);
    true
}

/// Whether the ranges of `inner` are defined even where `outer` would not have run it.
fn may_evaluate_early(ir: &Ir, outer: Parallel, inner: Parallel) -> bool {
    let aliases = Aliases::new(None);
    let is_defined = |end| !aliases.may_be_poison_before(ir, end, *outer);
    let is_positive = |step: Value| hir_core::shape::portable_constant(ir, step) > Some(0);
    inner.operands(ir).all(is_defined) && inner.strides(ir).all(is_positive)
        || Ranges::default().is_known_to_run(ir, outer.as_loop(ir))
}
