//! Simplifies ops that run one of their regions. Results that this leaves unused are dropped as dead code.

use hir_core::interfaces::{BranchPoint, Conditional, Test};
use hir_core::traits::AutomaticAllocationScope;
use hir_core::{Arithmetic, Ir, Op, Position, Region, SmallVec, Value};

use super::integers::negated;
use crate::selection::Selection;
use crate::uses_later_values;

/// How many ops outwards a test is looked for among those that decide it.
const LOOKOUT: usize = 16;

pub(super) fn simplify(ir: &mut Ir, selection: Selection) -> bool {
    let op = *selection.0;
    if let Some(region) = sure_region(ir, selection) {
        selection.replace_with(ir, region);
        return true;
    }
    let Some(condition) = condition_of(ir, op) else {
        return forward_results(ir, op, None);
    };
    forward_results(ir, op, Some(condition))
        || swap_if_negated(ir, op, condition)
        || drop_empty_else(ir, op)
        || merge_into_previous(ir, selection, condition)
}

fn condition_of(ir: &Ir, op: Op) -> Option<Value> {
    op.interface::<Conditional>(ir)?.condition(ir)
}

/// The region that is known to be the one that runs, if it can stand in the op's place.
fn sure_region(ir: &Ir, Selection(branch): Selection) -> Option<Region> {
    let constants: SmallVec<[_; 2]> = branch
        .operands(ir)
        .map(|operand| operand.constant(ir))
        .collect();
    let is_kept = || {
        branch.has::<AutomaticAllocationScope>(ir) || branch.attribute(ir, "no_inline").is_some()
    };
    match branch.entry_successors(ir, &constants)[..] {
        [BranchPoint::Region(region)] => Some(region).filter(|_| !is_kept()),
        [BranchPoint::Parent] => branch.regions(ir).find(|region| region.is_empty(ir)),
        _ => {
            let condition = condition_of(ir, *branch)?;
            branch
                .enclosing_regions(ir)
                .take(LOOKOUT)
                .find(|region| {
                    region.parent(ir).and_then(|outer| condition_of(ir, outer)) == Some(condition)
                })
                .map(|outer| branch.region(ir, outer.position(ir)))
        }
    }
}

/// A result for which no region computes anything is one value, or a choice between two.
fn forward_results(ir: &mut Ir, op: Op, condition: Option<Value>) -> bool {
    let mut has_changed = false;
    for position in 0..op.results(ir).len() {
        let result = op.result(ir, position);
        let outside = |region: Region| {
            Some(region.entry(ir)?.last_op(ir)?.operand(ir, position))
                .filter(|value| value.region(ir) != Some(region))
        };
        if !result.is_used(ir) {
            continue;
        }
        let Some(given) = op
            .regions(ir)
            .map(outside)
            .collect::<Option<SmallVec<[Value; 2]>>>()
        else {
            continue;
        };
        let replacement = match (condition, &given[..]) {
            _ if given.iter().all(|&value| value == given[0]) => given[0],
            (Some(condition), &[first, second]) if Arithmetic::is_available(ir) => {
                let mut build = Arithmetic::before(ir, op);
                let chosen = build.select(condition.into(), first, second);
                build.value(chosen)
            }
            _ => continue,
        };
        result.replace_uses(ir, replacement);
        has_changed = true;
    }
    has_changed
}

fn swap_if_negated(ir: &mut Ir, op: Op, condition: Value) -> bool {
    let first = op.region(ir, 0);
    let second = op.region(ir, 1);
    let (Some(opposite), Some(other), Some(conditional)) = (
        negated(ir, condition),
        second.entry(ir),
        op.interface::<Conditional>(ir),
    ) else {
        return false;
    };
    if op
        .parent_region(ir)
        .is_some_and(|region| region.is_graph(ir))
    {
        return false;
    }
    first.move_blocks(ir, second, None);
    other.move_into(ir, first, None);
    conditional.set_test(ir, Test::Value(opposite), &[opposite]);
    true
}

fn drop_empty_else(ir: &mut Ir, op: Op) -> bool {
    let otherwise = op.region(ir, 1);
    let is_empty = op.results(ir).is_empty()
        && otherwise
            .entry(ir)
            .is_some_and(|block| block.body(ir).next().is_none());
    if is_empty {
        otherwise.clear(ir);
    }
    is_empty
}

/// Two conditionals in a row with one condition are one.
fn merge_into_previous(ir: &mut Ir, Selection(second): Selection, condition: Value) -> bool {
    let is_alike = |first: &Op| {
        first.schema(ir) == second.schema(ir)
            && condition_of(ir, *first) == Some(condition)
            && first.attribute_dictionary(ir) == second.attribute_dictionary(ir)
    };
    let Some(first) = second
        .previous(ir)
        .filter(is_alike)
        .and_then(|first| Selection::of(ir, first))
    else {
        return false;
    };
    // Inside the merged op, a result of the first would become what a region computes, which is no affine symbol.
    if uses_later_values(ir, *first.0)
        || first
            .0
            .results(ir)
            .any(|result| result.has_restricted_use(ir))
    {
        return false;
    }
    let results = first.add_results(ir, |ir, region| {
        let from = second.region(ir, region.position(ir));
        let end = region.terminator(ir);
        let Some(block) = from.entry(ir) else {
            return Vec::new();
        };
        let uses: Vec<_> = from
            .walk(ir)
            .flat_map(|op| {
                op.operands(ir)
                    .enumerate()
                    .map(move |(position, value)| (op, position, value))
            })
            .collect();
        for (op, position, value) in uses
            .into_iter()
            .filter(|(.., value)| value.defining_op(ir) == Some(*first.0))
            .collect::<Vec<_>>()
        {
            op.set_operand(ir, position, end.operand(ir, value.position(ir)));
        }
        let given = from.terminator(ir).operands(ir).to_vec();
        for op in block.body(ir).collect::<Vec<_>>() {
            op.move_to(ir, Position::Before(end));
        }
        given
    });
    second.replace_with(ir, &results);
    true
}
