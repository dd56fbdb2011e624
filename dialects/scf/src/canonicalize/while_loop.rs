//! Uses, in the second region of `scf.while`, the fact that the condition has held.

use hashbrown::HashMap;
use hir_core::prelude::*;

use super::is_idle;
use crate::{Condition, If, While};

/// Replaces each comparison in the second region that repeats the loop's test, or its opposite.
pub(super) fn propagate_comparison(ir: &mut Ir, op: While) -> bool {
    let test = op.condition_op(ir);
    let Some(Expression::Compare(predicate, left, right)) = test.condition(ir).expression(ir)
    else {
        return false;
    };
    let received = |value: Value| {
        let position = test.forwarded(ir).position(|other| other == value);
        position.map(|position| op.after_arguments(ir).at(position))
    };
    let Some(argument) = received(left).or(received(right)) else {
        return false;
    };
    let compared = [left, right].map(|value| received(value).unwrap_or(value));

    let outcome = |user: Op| {
        let result = user.results(ir).get(0)?;
        let Expression::Compare(other, left, right) = result.expression(ir)? else {
            return None;
        };
        let is_same = [left, right] == compared && result.ty(ir) == Type::I1 && result.is_used(ir);
        let is_related = other == predicate || other == predicate.negated();
        (is_same && is_related).then_some((result, other == predicate))
    };
    let known: Vec<_> = argument.users(ir).filter_map(outcome).collect();
    let mut has_changed = false;
    for (result, holds) in known {
        if let Some(constant) = Term::boolean(holds).materialize(&mut Builder::before(ir, *op)) {
            result.replace_uses(ir, constant);
            has_changed = true;
        }
    }
    has_changed
}

/// Moves the work of a conditional that ends the first region, and has the loop's own condition, to
/// the start of the second region.
///
/// ```text
/// while { r = if c { f(x) } else { y }; condition(c) r } do (r) { .. }
///   =>   while { condition(c) y, x } do (_, x) { r = f(x); .. }
/// ```
pub(super) fn move_conditional_down(ir: &mut Ir, op: While) -> bool {
    let test = op.condition_op(ir);
    let Some(conditional) = test.previous(ir).and_then(|last| last.cast::<If>(ir)) else {
        return false;
    };
    let body = conditional.then_region(ir);
    let otherwise = conditional.else_region(ir);
    let is_movable = conditional.condition(ir) == test.condition(ir)
        && is_idle(ir, otherwise)
        && conditional.attribute_dictionary(ir).is_none()
        && op.early_exit(ir).is_none()
        && conditional
            .regions(ir)
            .all(|region| ends_in_yield(ir, region));
    if !is_movable {
        return false;
    }
    // A value that is passed to the second region would no longer be an affine symbol there.
    let before = op.before(ir);
    let is_symbol = |value: Value| value.region(ir) == Some(before) && value.has_restricted_use(ir);
    if body.walk(ir).any(|inner| inner.operands(ir).any(is_symbol)) {
        return false;
    }

    for (position, value) in test.forwarded(ir).to_vec().into_iter().enumerate() {
        if value.defining_op(ir) == Some(*conditional) {
            let [if_true, if_false] = [body, otherwise]
                .map(|region| region.terminator(ir).operand(ir, value.position(ir)));
            test.set_operand(
                ir,
                Condition::FORWARDED.range(ir, *test).start + position,
                if_false,
            );
            op.after_arguments(ir)
                .at(position)
                .replace_uses(ir, if_true);
        }
    }
    body.terminator(ir).erase(ir);
    let start = Position::start(ir, op.after(ir).block(ir));
    body.block(ir).inline_at(ir, start, &[]);
    conditional.erase(ir);
    forward_captured_values(ir, op);
    true
}

fn ends_in_yield(ir: &Ir, region: Region) -> bool {
    region.is_empty(ir) || region.terminator(ir).is::<crate::Yield>(ir)
}

/// Passes on, as further arguments, the values of the first region that the second region uses.
fn forward_captured_values(ir: &mut Ir, op: While) {
    let before = op.before(ir);
    let after = op.after(ir).block(ir);
    let mut captured = Vec::new();
    let mut arguments = HashMap::new();
    for user in op.after(ir).walk(ir).collect::<Vec<_>>() {
        for position in 0..user.operands(ir).len() {
            let value = user.operand(ir, position);
            if value.region(ir) == Some(before) {
                let argument = *arguments.entry(value).or_insert_with(|| {
                    captured.push(value);
                    after.add_argument(ir, value.ty(ir), value.location(ir))
                });
                user.set_operand(ir, position, argument);
            }
        }
    }

    let test = op.condition_op(ir);
    let end = test.operands(ir).len();
    test.splice_operands(ir, end..end, &captured);
    let types: Vec<_> = captured.iter().map(|value| value.ty(ir)).collect();
    op.insert_results(ir, op.results(ir).len(), &types);
}
