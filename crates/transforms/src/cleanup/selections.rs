//! Simplifies ops that run one of their regions.
//!
//! Each rewrite returns whether it changed anything. Results that it leaves unused are dropped
//! later, as dead code.

use std::iter::successors;

use hir_core::interfaces::{BranchPoint, Conditional, Test};
use hir_core::traits::AutomaticAllocationScope;
use hir_core::{Arithmetic, Ir, Mapping, Op, Position, Region, SmallVec, Use, Value};

use super::enclosing::enclosing_test;
use super::integers::negated;
use crate::selection::{Selection, ends_in_exit};
use crate::uses_later_values;

pub(super) fn simplify(ir: &mut Ir, selection: Selection) -> bool {
    let op = *selection.branch;
    if let Some(region) = taken_region(ir, selection)
        && !ends_in_exit(ir, region)
    {
        selection.replace_with(ir, region);
        return true;
    }
    if selection.has_exiting_arm(ir) {
        return false;
    }
    let Some(condition) = condition_of(ir, op) else {
        return forward_results(ir, op, None);
    };
    forward_results(ir, op, Some(condition))
        || swap_if_negated(ir, op, condition)
        || drop_empty_else(ir, op)
        || merge_run(ir, op)
}

fn condition_of(ir: &Ir, op: Op) -> Option<Value> {
    op.interface::<Conditional>(ir)?.condition(ir)
}

/// Returns the region that is known to run, if that region can stand in the op's place.
fn taken_region(ir: &Ir, Selection { branch }: Selection) -> Option<Region> {
    let constants: SmallVec<[_; 2]> = branch
        .operands(ir)
        .map(|operand| operand.constant(ir))
        .collect();
    match branch.entry_successors(ir, &constants)[..] {
        [BranchPoint::Region(region)] => {
            let must_stay = branch.has::<AutomaticAllocationScope>(ir)
                || branch.attribute(ir, "no_inline").is_some();
            if must_stay { None } else { Some(region) }
        }
        [BranchPoint::Parent] => branch.regions(ir).find(|region| region.is_empty(ir)),
        _ => region_implied_by_outer_test(ir, *branch),
    }
}

/// Returns the region of `op` that must run because an outer conditional has the same condition.
fn region_implied_by_outer_test(ir: &Ir, op: Op) -> Option<Region> {
    let Test::Value(condition) = op.interface::<Conditional>(ir)?.test(ir) else {
        return None;
    };
    let outer = enclosing_test(ir, op, condition)?;
    Some(op.region(ir, usize::from(!outer.holds)))
}

/// Returns the value that `region` yields at `position`, if that value is defined outside it.
fn yielded_from_outside(ir: &Ir, region: Region, position: usize) -> Option<Value> {
    let value = region.entry(ir)?.last_op(ir)?.operand(ir, position);
    (value.region(ir) != Some(region)).then_some(value)
}

/// Replaces each result for which no region computes anything, with the value that all the regions
/// yield or with a select.
fn forward_results(ir: &mut Ir, op: Op, condition: Option<Value>) -> bool {
    let mut has_changed = false;
    for position in 0..op.results(ir).len() {
        let result = op.result(ir, position);
        if !result.is_used(ir) {
            continue;
        }
        let yielded: Option<SmallVec<[Value; 2]>> = op
            .regions(ir)
            .map(|region| yielded_from_outside(ir, region, position))
            .collect();
        let Some(yielded) = yielded else {
            continue;
        };

        let replacement = if yielded.iter().all(|&value| value == yielded[0]) {
            yielded[0]
        } else if let Some(condition) = condition
            && let [if_true, if_false] = yielded[..]
            && Arithmetic::can_build(ir, condition.ty(ir))
        {
            let mut build = Arithmetic::before(ir, op);
            let selected = build.select(condition.into(), if_true, if_false);
            build.value_as(selected, result.ty(&build))
        } else {
            continue;
        };
        result.replace_uses(ir, replacement);
        has_changed = true;
    }
    has_changed
}

/// Rewrites `if not c { a } else { b }` as `if c { b } else { a }`.
fn swap_if_negated(ir: &mut Ir, op: Op, condition: Value) -> bool {
    let then_region = op.region(ir, 0);
    let else_region = op.region(ir, 1);
    if let Some(opposite) = negated(ir, condition)
        && let Some(else_block) = else_region.entry(ir)
        && let Some(conditional) = op.interface::<Conditional>(ir)
        && op
            .parent_region(ir)
            .is_none_or(|region| !region.is_graph(ir))
    {
        then_region.move_blocks(ir, else_region, None);
        else_block.move_into(ir, then_region, None);
        conditional.set_test(ir, Test::Value(opposite), &[opposite]);
        return true;
    }
    false
}

/// Removes the block of an else region that does nothing.
fn drop_empty_else(ir: &mut Ir, op: Op) -> bool {
    let otherwise = op.region(ir, 1);
    let is_empty = op.results(ir).is_empty()
        && op.schema(ir).terminator().is_some()
        && otherwise
            .entry(ir)
            .is_some_and(|block| block.body(ir).next().is_none());
    if is_empty {
        otherwise.clear(ir);
    }
    is_empty
}

/// Whether `second`, which directly follows `first`, has the same condition and can be merged into
/// it.
fn can_merge(ir: &Ir, first: Op, second: Op) -> bool {
    first.schema(ir) == second.schema(ir)
        && condition_of(ir, first) == condition_of(ir, second)
        && first.attribute_dictionary(ir) == second.attribute_dictionary(ir)
        && Selection::of(ir, first).is_some()
        && Selection::of(ir, second).is_some()
        && !uses_later_values(ir, first)
        // Inside the merged op, a result of the first would become a value that a region computes,
        // which is not an affine symbol.
        && !first.results(ir).any(|result| result.has_restricted_use(ir))
}

/// Merges the conditional `op`, and all its neighbours with the same condition, into the first of
/// them. A run is merged at once, since each merge copies the results that there are so far.
fn merge_run(ir: &mut Ir, op: Op) -> bool {
    let previous = |&op: &Op| op.previous(ir).filter(|&first| can_merge(ir, first, op));
    let next = |&op: &Op| op.next(ir).filter(|&second| can_merge(ir, op, second));
    let Some(first) = successors(previous(&op), previous).last() else {
        return false;
    };
    let Some(merged) = Selection::of(ir, first) else {
        return false;
    };
    let others: Vec<_> = successors(next(&first), next).collect();

    let old_results = others.iter().flat_map(|other| other.results(ir));
    let types: Vec<_> = old_results.map(|result| result.ty(ir)).collect();
    let results = merged.add_results(ir, &types, |ir, arm| append_arms(ir, first, arm, &others));
    let mut rest = &results[..];
    for other in others {
        let (own, later) = rest.split_at(other.results(ir).len());
        other.replace_with(ir, own);
        rest = later;
    }
    true
}

/// Moves the ops of the matching arm of each of `others` to the end of `target`, which is an arm of
/// `first`. Returns the values that those arms yield.
fn append_arms(ir: &mut Ir, first: Op, target: Region, others: &[Op]) -> Vec<Value> {
    let end = target.terminator(ir);
    // Inside `target`, each result of an earlier conditional is the value that its arm yields.
    let mut known: Mapping = first.results(ir).zip(end.operands(ir)).collect();
    let mut yielded = Vec::new();
    for &other in others {
        let arm = other.region(ir, target.position(ir));
        let Some(block) = arm.entry(ir) else {
            continue;
        };
        substitute(ir, arm, &known);
        let terminator = arm.terminator(ir);
        known.extend(other.results(ir).zip(terminator.operands(ir)));
        yielded.extend(terminator.operands(ir));
        for op in block.body(ir).collect::<Vec<_>>() {
            op.move_to(ir, Position::Before(end));
        }
    }
    yielded
}

/// Replaces each operand in `region` that `mapping` has a value for.
fn substitute(ir: &mut Ir, region: Region, mapping: &Mapping) {
    let mut mapped = Vec::new();
    for op in region.walk(ir) {
        for (position, value) in op.operands(ir).enumerate() {
            if mapping.contains(value) {
                mapped.push(Use { op, position });
            }
        }
    }
    for operand in mapped {
        operand.set(ir, mapping.value(operand.get(ir)));
    }
}
