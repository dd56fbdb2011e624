//! Rewrites of integer expressions that need a new op. The new op carries no flags.
//!
//! They apply to vectors and tensors too, where a splat takes the place of a constant.

use hir_core::builders::IntegerOps;
use hir_core::interfaces::{Computation, Expression};
use hir_core::number::{Int, IntOp, Sign};
use hir_core::{Arithmetic, Ir, Term, Type, Value};

/// Returns `x`, if `value` is the bitwise complement of `x`.
pub(super) fn negated(ir: &Ir, value: Value) -> Option<Value> {
    match value.expression(ir)? {
        Expression::Binary(IntOp::Xor, inner, mask, _)
            if mask.splat_int(ir).and_then(Int::to_i64) == Some(-1) && inner != value =>
        {
            Some(inner)
        }
        _ => None,
    }
}

/// A value of the form `base + constant`, `base - constant` or `constant - base`.
struct Offset {
    base: Value,
    /// Whether `base` is subtracted.
    is_negated: bool,
    /// Whether `constant` is added or subtracted.
    op: IntOp,
    constant: Value,
}

impl Offset {
    fn of(ir: &Ir, value: Value) -> Option<Self> {
        let Expression::Binary(op @ (IntOp::Add | IntOp::Sub), left, right, _) =
            value.expression(ir)?
        else {
            return None;
        };
        match (left.splat_int(ir), right.splat_int(ir)) {
            (None, Some(_)) => Some(Self {
                base: left,
                is_negated: false,
                op,
                constant: right,
            }),
            (Some(_), None) => Some(Self {
                base: right,
                is_negated: op == IntOp::Sub,
                op: IntOp::Add,
                constant: left,
            }),
            _ => None,
        }
    }
}

fn is_constant(ir: &Ir, value: Value) -> bool {
    value.splat_int(ir).is_some()
}

/// Rewrites `(x + a) + b` as `x + (a + b)`, and likewise with subtractions.
fn merge_offsets(build: &mut Arithmetic<'_>, result: Value) -> Option<Term> {
    let outer = Offset::of(build, result)?;
    let inner = Offset::of(build, outer.base)?;
    if inner.base == result {
        return None;
    }

    let zero = Term::splat(result.ty(build), 0)?;
    let total = build.binary(outer.op, zero, outer.constant);
    let adds_inner = (inner.op == IntOp::Sub) == outer.is_negated;
    let combine = if adds_inner { IntOp::Add } else { IntOp::Sub };
    let total = build.binary(combine, total, inner.constant);
    if inner.is_negated == outer.is_negated {
        Some(build.binary(IntOp::Add, inner.base, total))
    } else {
        Some(build.binary(IntOp::Sub, total, inner.base))
    }
}

/// Merges `result`, which is `left op constant`, with the op that defines `left`: `(x op a) op b`
/// becomes `x op (a op b)`, and the complement of a comparison becomes the opposite comparison.
fn merge_with_left(
    build: &mut Arithmetic<'_>,
    result: Value,
    op: IntOp,
    left: Value,
    constant: Value,
) -> Option<Term> {
    match left.expression(build)? {
        Expression::Binary(inner_op, base, inner_constant, _)
            if inner_op == op
                && is_constant(build, inner_constant)
                && !is_constant(build, base)
                && base != result
                && left != result =>
        {
            let merged = build.binary(op, inner_constant, constant);
            Some(build.binary(op, base, merged))
        }
        Expression::Compare(predicate, first, second)
            if negated(build, result).is_some()
                && Arithmetic::can_build(build, first.ty(build).scalar()) =>
        {
            Some(build.compare(predicate.negated(), first, second))
        }
        _ => None,
    }
}

/// Rewrites a cast of a cast as one cast. `result` is a cast of `middle` with `outer_sign`.
fn merge_casts(
    build: &mut Arithmetic<'_>,
    result: Value,
    middle: Value,
    outer_sign: Sign,
) -> Option<Term> {
    let Expression::Cast(source, inner_sign, _) = middle.expression(build)? else {
        return None;
    };
    // A widened unsigned value is not negative, so the outer cast's sign does not matter.
    let signs_agree = outer_sign == inner_sign || inner_sign == Sign::Unsigned;
    let is_one_cast = build.index_width().candidates().all(|index_bits| {
        let width = |value: Value| value.ty(build).scalar().width_given(index_bits);
        width(result) <= width(middle) || width(source) < width(middle) && signs_agree
    });
    if !is_one_cast
        || !Arithmetic::can_mix(build, source.ty(build).scalar(), result.ty(build).scalar())
        || middle.ty(build).scalar() == Type::INDEX
    {
        return None;
    }
    Some(build.cast(source, result.ty(build), inner_sign))
}

/// Builds a simpler equivalent of `result`, which is defined as `expression`, if there is one.
fn build_simpler(
    build: &mut Arithmetic<'_>,
    result: Value,
    expression: Expression,
) -> Option<Term> {
    match expression {
        Expression::Binary(IntOp::Add | IntOp::Sub, ..) => merge_offsets(build, result),
        Expression::Binary(op, left, right, _) if op.may_regroup() && is_constant(build, right) => {
            merge_with_left(build, result, op, left, right)
        }
        Expression::Compare(predicate, left, right)
            if is_constant(build, left) && !is_constant(build, right) =>
        {
            Some(build.compare(predicate.swapped(), right, left))
        }
        Expression::Select(condition, first, second) => {
            let opposite = negated(build, condition)?;
            Some(build.select(opposite.into(), second, first))
        }
        Expression::Cast(middle, sign, _) => merge_casts(build, result, middle, sign),
        _ => None,
    }
}

/// Whether the rewrites of this module may be tried on `op`, which computes `expression`.
fn can_rewrite(ir: &Ir, op: Computation, expression: &Expression) -> bool {
    let has_operand_to_merge = match *expression {
        Expression::Select(operand, ..) | Expression::Cast(operand, ..) => {
            operand.defining_op(ir).is_some()
        }
        _ => op.operands(ir).any(|operand| is_constant(ir, operand)),
    };
    if !has_operand_to_merge {
        return false;
    }

    let ty = op.result(ir, 0).ty(ir);
    let scalar = ty.scalar();
    let integer = match expression {
        Expression::Select(condition, ..) => condition.ty(ir).scalar(),
        _ => scalar,
    };
    // Only a dialect that has made this op on vectors or tensors is known to build others.
    if scalar != ty && ir.context().provider::<IntegerOps>(integer) != Some(op.schema(ir).dialect())
    {
        return false;
    }
    let has_supported_types = match expression {
        Expression::Select(..) => {
            (scalar.is_number() || scalar.is_own_integer())
                && integer.is_boolean()
                && Arithmetic::can_build(ir, integer)
        }
        _ => op
            .operands(ir)
            .types(ir)
            .all(|operand| Arithmetic::can_mix(ir, operand.scalar(), scalar)),
    };
    // In a graph region, an operand may be defined after its use, and rewriting might never end.
    has_supported_types
        && op
            .parent_region(ir)
            .is_some_and(|region| !region.is_graph(ir))
}

/// Replaces `op` with something simpler than its `expression`, if it can. Returns whether it did.
pub(super) fn simplify(ir: &mut Ir, op: Computation, expression: Expression) -> bool {
    if !can_rewrite(ir, op, &expression) {
        return false;
    }
    let result = op.result(ir, 0);
    let last_old_op = op.previous(ir);
    let mut build = Arithmetic::before(ir, *op);
    let Some(term) = build_simpler(&mut build, result, expression) else {
        return false;
    };
    let value = build.value_as(term, result.ty(&build));

    // Only an op that was just built takes over the attributes.
    if let Some(definer) = value.defining_op(ir)
        && op.previous(ir) == Some(definer)
        && last_old_op != Some(definer)
        && value.constant(ir).is_none()
    {
        definer.inherit_attributes(ir, *op);
    }
    op.replace_with(ir, &[value]);
    true
}
