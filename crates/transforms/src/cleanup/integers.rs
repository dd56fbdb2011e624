//! Rewrites of integer expressions that need a new op. The new op carries no flags.

use hir_core::interfaces::{Computation, Expression};
use hir_core::number::{IntOp, Sign};
use hir_core::{Arithmetic, Ir, Term, Type, Value};

/// What `value` is the opposite of.
pub(super) fn negated(ir: &Ir, value: Value) -> Option<Value> {
    match value.expression(ir)? {
        Expression::Binary(IntOp::Xor, inner, mask, _)
            if mask.constant_i64(ir) == Some(-1) && inner != value =>
        {
            Some(inner)
        }
        _ => None,
    }
}

/// `value` as `x + c`, `x - c` or `c - x`: `x`, whether that is negated, and the operation and constant.
fn as_shifted(ir: &Ir, value: Value) -> Option<(Value, bool, IntOp, Value)> {
    let Expression::Binary(op @ (IntOp::Add | IntOp::Sub), left, right, _) =
        value.expression(ir)?
    else {
        return None;
    };
    match (left.constant_int(ir), right.constant_int(ir)) {
        (None, Some(_)) => Some((left, false, op, right)),
        (Some(_), None) => Some((right, op == IntOp::Sub, IntOp::Add, left)),
        _ => None,
    }
}

/// Two shifts by constants are one.
fn merge_shifts(build: &mut Arithmetic<'_>, result: Value) -> Option<Term> {
    let (middle, is_outer_negated, outer_op, outer) = as_shifted(build, result)?;
    let (base, is_inner_negated, inner_op, inner) =
        as_shifted(build, middle).filter(|inner| inner.0 != result)?;
    let total = build.binary(outer_op, Term::integer(result.ty(build), 0), outer);
    let total = build.binary(
        if (inner_op == IntOp::Sub) == is_outer_negated {
            IntOp::Add
        } else {
            IntOp::Sub
        },
        total,
        inner,
    );
    Some(if is_inner_negated == is_outer_negated {
        build.binary(IntOp::Add, base, total)
    } else {
        build.binary(IntOp::Sub, total, base)
    })
}

fn simpler(build: &mut Arithmetic<'_>, result: Value, expression: Expression) -> Option<Term> {
    let is_constant = |ir: &Ir, value: Value| value.constant_int(ir).is_some();
    match expression {
        Expression::Binary(IntOp::Add | IntOp::Sub, ..) => merge_shifts(build, result),
        Expression::Binary(op, left, right, _)
            if op.is_commutative()
                && !matches!(op, IntOp::MulHigh(_))
                && is_constant(build, right) =>
        {
            match left.expression(build)? {
                Expression::Binary(inner, base, first, _)
                    if inner == op
                        && is_constant(build, first)
                        && base != result
                        && left != result =>
                {
                    let both = build.binary(op, first, right);
                    Some(build.binary(op, base, both))
                }
                Expression::Compare(predicate, a, b)
                    if negated(build, result).is_some() && Arithmetic::supports(a.ty(build)) =>
                {
                    Some(build.compare(predicate.negated(), a, b))
                }
                _ => None,
            }
        }
        Expression::Compare(predicate, left, right)
            if is_constant(build, left) && !is_constant(build, right) =>
        {
            Some(build.compare(predicate.swapped(), right, left))
        }
        Expression::Select(condition, first, second) => {
            negated(build, condition).map(|opposite| build.select(opposite.into(), second, first))
        }
        Expression::Cast(middle, sign, _) => {
            let Expression::Cast(source, first_sign, _) = middle.expression(build)? else {
                return None;
            };
            let is_one_cast = build.index_width().candidates().all(|index_bits| {
                let [from, through, to] =
                    [source, middle, result].map(|value| value.ty(build).width_given(index_bits));
                // A widened unsigned value is not negative, so the second cast's sign does not matter.
                to <= through
                    || from < through && (sign == first_sign || first_sign == Sign::Unsigned)
            });
            (is_one_cast
                && Arithmetic::supports(source.ty(build))
                && middle.ty(build) != Type::INDEX)
                .then(|| build.cast(source, result.ty(build), first_sign))
        }
        _ => None,
    }
}

pub(super) fn simplify(ir: &mut Ir, op: Computation) -> bool {
    let result = op.result(ir, 0);
    let expression = op.expression(ir);
    // In a graph region, an operand may be defined after its use, and rewriting could go round in circles.
    let is_ordered = || {
        op.parent_region(ir)
            .is_some_and(|region| !region.is_graph(ir))
    };
    let has_computed_operand = op
        .operands(ir)
        .any(|operand| operand.defining_op(ir).is_some());
    let is_supported = || match expression {
        Expression::Select(condition, ..) => {
            condition.ty(ir) == Type::I1 && result.ty(ir).is_number()
        }
        _ => op
            .operands(ir)
            .chain([result])
            .all(|value| Arithmetic::supports(value.ty(ir))),
    };
    if !(has_computed_operand && is_supported() && is_ordered() && Arithmetic::is_available(ir)) {
        return false;
    }
    let previous = op.previous(ir);
    let mut build = Arithmetic::before(ir, *op);
    let Some(term) = simpler(&mut build, result, expression) else {
        return false;
    };
    let value = build.value(term);
    if let Some(new) = value
        .defining_op(ir)
        .filter(|&new| op.previous(ir) == Some(new) && previous != Some(new))
        && value.constant(ir).is_none()
    {
        new.inherit_attributes(ir, *op);
    }
    op.replace_with(ir, &[value]);
    true
}
