//! Merges nested conditionals, and prepares neighbours with opposite conditions for merging.

use std::iter::successors;

use hir_core::Arithmetic;
use hir_core::prelude::*;

use super::{is_idle, only_op};
use crate::{If, Yield};

/// How many enclosing ops are searched for a loop.
const MOST_DEPTH: usize = 16;

/// Returns `c`, if `condition` is `not c`.
fn opposite(ir: &Ir, condition: Value) -> Option<Value> {
    match condition.expression(ir)? {
        Expression::Binary(IntOp::Xor, inner, mask, _) if Term::from(mask).is_true(ir) => {
            Some(inner)
        }
        _ => None,
    }
}

/// Gives `if not c { a }` the form `if c {} else { a }` next to a conditional on `c`, so that the two
/// can merge. The whole run of such conditionals is changed at once, and so merges at once.
pub(super) fn align_with_neighbour(ir: &mut Ir, op: If) -> bool {
    let negation = op.condition(ir);
    let Some(condition) = opposite(ir, negation) else {
        return false;
    };
    let is_on = |other: &If, wanted| other.condition(ir) == wanted;
    let is_negated = |other: &If| is_on(other, negation) && other.else_region(ir).is_empty(ir);
    let in_run = |other: Op| {
        let other = other.cast::<If>(ir)?;
        (is_on(&other, condition) || is_negated(&other)).then_some(other)
    };
    let previous = |op: &If| in_run(op.previous(ir)?);
    let next = |op: &If| in_run(op.next(ir)?);
    let mut neighbours = [previous(&op), next(&op)].into_iter().flatten();
    if !is_negated(&op) || !neighbours.any(|other| is_on(&other, condition)) {
        return false;
    }

    let first = successors(Some(op), previous).last();
    for member in successors(first, next).collect::<Vec<_>>() {
        if member.condition(ir) == negation {
            move_body_to_else(ir, member);
        }
        // This also queues the members that stay as they are, since each merges into the one before.
        member.set_operand(ir, 0, condition);
    }
    true
}

fn move_body_to_else(ir: &mut Ir, op: If) {
    let then_region = op.then_region(ir);
    then_region.move_blocks(ir, op.else_region(ir), None);
    let block = then_region.add_block(ir);
    let location = op.location(ir);
    Yield::build(&mut Builder::new(ir, Position::End(block), location), &[]);
}

/// Rewrites `if a { if b { x } }` as `if a && b { x }`.
///
/// The new condition is `a ? b : false`. An `and` would be poison where `a` is false and `b` is
/// poison.
pub(super) fn merge_nested(ir: &mut Ir, op: If) -> bool {
    let Some(inner) = only_op::<If>(ir, op.then_region(ir)) else {
        return false;
    };
    let first = op.condition(ir);
    let second = inner.condition(ir);
    // On the same condition, the inner op is about to be replaced with its first region.
    let is_plain = first != second
        && Arithmetic::can_build(ir, Type::I1)
        && op.attribute_dictionary(ir).is_none()
        && inner.attribute_dictionary(ir).is_none();
    if !is_plain || !has_same_alternative(ir, op, inner) || hinders_unswitching(ir, op, second) {
        return false;
    }

    let build = &mut Arithmetic::before(ir, *op);
    let both = build.select(first.into(), second, Term::boolean(false));
    let both = build.value_as(both, Type::I1);
    op.set_operand(ir, 0, both);
    let body = inner.then_region(ir);
    let terminator = body.terminator(ir);
    let results = terminator.operands(ir).to_vec();
    terminator.erase(ir);
    body.block(ir).inline_at(ir, Position::Before(*inner), &[]);
    inner.replace_with(ir, &results);
    true
}

/// Returns the values that `region` yields, if it does nothing else.
fn yielded_at_once(ir: &Ir, region: Region) -> Option<Values<'_>> {
    let Some(block) = region.entry(ir) else {
        return Some(Values::EMPTY);
    };
    let terminator = block.last_op(ir)?.cast::<Yield>(ir)?;
    is_idle(ir, region).then(|| terminator.values(ir))
}

/// Whether `outer` only gives the same values, whether its own condition or that of `inner` fails.
fn has_same_alternative(ir: &Ir, outer: If, inner: If) -> bool {
    let (Some(if_outer_fails), Some(if_inner_fails)) = (
        yielded_at_once(ir, outer.else_region(ir)),
        yielded_at_once(ir, inner.else_region(ir)),
    ) else {
        return false;
    };
    let passed_on = outer.then_region(ir).terminator(ir);
    if !passed_on.is::<Yield>(ir) || !inner.then_region(ir).terminator(ir).is::<Yield>(ir) {
        return false;
    }
    let mut pairs = passed_on.operands(ir).zip(if_outer_fails);
    pairs.all(|(value, alternative)| {
        if value.defining_op(ir) == Some(*inner) {
            if_inner_fails.at(value.position(ir)) == alternative
        } else {
            value == alternative
        }
    })
}

/// Whether `other` or the condition of `op` may change in the loop around `op`. Merged with such a
/// condition, an invariant one could no longer be tested before the loop.
fn hinders_unswitching(ir: &Ir, op: If, other: Value) -> bool {
    let mut around = op.ancestors(ir).take(MOST_DEPTH);
    let Some(looping) = around.find(|outer| outer.interface::<Loop>(ir).is_some()) else {
        return false;
    };
    [op.condition(ir), other]
        .iter()
        .any(|condition| condition.is_defined_inside(ir, looping))
}
