//! Builds the op for an operation that is given as data, such as an [`IntOp`].

use hir_core::Arithmetic;
use hir_core::attr::{Number, TypedAttr};
use hir_core::builders::{IntegerOps, PlaceholderOps};
use hir_core::number::FloatOp;
use hir_core::prelude::*;

use crate::{
    CmpI, Constant, ExtSI, ExtUI, IndexCast, IndexCastUI, MulSIExtended, MulUIExtended, Select,
    TruncI,
};

/// Lets passes build integer ops on the builtin types, and placeholders for floats and vectors.
pub(crate) fn register(registry: &mut Registry) {
    let is_builtin_integer = |ty: Type| Arithmetic::supports(ty) && !ty.is_own_integer();
    registry.provide_for("arith", is_builtin_integer, INTEGER_OPS);
    let is_float_or_vector = |ty: Type| {
        ty.is_float()
            || matches!(ty.kind(), TypeKind::Vector { element, .. } if element.is_number())
    };
    registry.provide_for("arith", is_float_or_vector, PlaceholderOps { build: zero });
}

fn zero(builder: &mut Builder<'_>, ty: Type) -> Value {
    let element = ty.element();
    let bits = Int::new(element.width().expect("a number has a width"), 0);
    let zero = Attr::splat(ty, &Number::from_bits(element, bits));
    let zero = zero.expect("a vector has a static shape");
    Constant::build(builder, TypedAttr(zero)).output(builder)
}

const INTEGER_OPS: IntegerOps = IntegerOps {
    boolean: Type::I1,
    constant: |builder, value| Constant::build(builder, TypedAttr(value)).output(builder),
    binary: integer_op,
    compare: |builder, predicate, lhs, rhs| {
        CmpI::build(builder, predicate, lhs, rhs).output(builder)
    },
    select: |builder, condition, if_true, if_false| {
        Select::build(builder, condition, if_true, if_false).output(builder)
    },
    cast,
};

/// Builds `lhs op rhs`, with no flags.
pub fn integer_op(builder: &mut Builder<'_>, op: IntOp, lhs: Value, rhs: Value) -> Value {
    if let Some(result) = crate::integer::build_binary(builder, op, lhs, rhs) {
        return result;
    }
    // Only the high half of a product has no op of its own.
    match op {
        IntOp::MulHigh(Sign::Signed) => MulSIExtended::build(builder, lhs, rhs).high(builder),
        _ => MulUIExtended::build(builder, lhs, rhs).high(builder),
    }
}

/// Builds `lhs op rhs`, with no flags.
pub fn float_op(builder: &mut Builder<'_>, op: FloatOp, lhs: Value, rhs: Value) -> Value {
    crate::float::build_binary(builder, op, lhs, rhs)
}

/// Builds the op that combines two values in a reduction. An assignment needs no op, and gives
/// `new`.
pub fn reduction_op(
    builder: &mut Builder<'_>,
    kind: crate::ReductionKind,
    old: Value,
    new: Value,
) -> Value {
    match (kind.on_integers(), kind.on_floats()) {
        (Some(op), _) => integer_op(builder, op, old, new),
        (_, Some(op)) => float_op(builder, op, old, new),
        _ => new,
    }
}

/// Builds the cast of an integer or an index to the type `to`.
pub(crate) fn cast(builder: &mut Builder<'_>, value: Value, to: Type, sign: Sign) -> Value {
    let from = value.ty(builder).scalar();
    let involves_index = from == Type::INDEX || to.scalar() == Type::INDEX;
    let op = match sign {
        Sign::Signed if involves_index => *IndexCast::build(builder, value, to),
        Sign::Unsigned if involves_index => *IndexCastUI::build(builder, value, to),
        _ if to.scalar().width() < from.width() => *TruncI::build(builder, value, to),
        Sign::Signed => *ExtSI::build(builder, value, to),
        Sign::Unsigned => *ExtUI::build(builder, value, to),
    };
    op.result(builder, 0)
}
