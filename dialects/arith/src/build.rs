//! Making the op for an operation that is given as data.

use hir_core::IntegerOps;
use hir_core::attr::TypedAttr;
use hir_core::number::FloatOp;
use hir_core::prelude::*;

use crate::{
    CmpI, Constant, ExtSI, ExtUI, IndexCast, IndexCastUI, MulSIExtended, MulUIExtended, Select,
    TruncI,
};

pub(crate) const INTEGER_OPS: IntegerOps = IntegerOps {
    constant: |builder, value| Constant::build(builder, TypedAttr(value)).output(builder),
    binary: integer_op,
    compare: |builder, predicate, lhs, rhs| {
        CmpI::build(builder, predicate, lhs, rhs).output(builder)
    },
    select: |builder, condition, first, second| {
        Select::build(builder, condition, first, second).output(builder)
    },
    cast,
};

/// Makes `lhs op rhs`, with no flags.
pub fn integer_op(builder: &mut Builder<'_>, op: IntOp, lhs: Value, rhs: Value) -> Value {
    crate::integer::build_binary(builder, op, lhs, rhs).unwrap_or_else(|| match op {
        IntOp::MulHigh(Sign::Signed) => MulSIExtended::build(builder, lhs, rhs).high(builder),
        _ => MulUIExtended::build(builder, lhs, rhs).high(builder),
    })
}

/// Makes `lhs op rhs`, with no flags.
pub fn float_op(builder: &mut Builder<'_>, op: FloatOp, lhs: Value, rhs: Value) -> Value {
    crate::float::build_binary(builder, op, lhs, rhs)
}

/// Makes what combines two values in a reduction.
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

fn cast(builder: &mut Builder<'_>, value: Value, to: Type, sign: Sign) -> Value {
    let from = value.ty(builder);
    let op = match (sign, from == Type::INDEX || to == Type::INDEX) {
        (Sign::Signed, true) => *IndexCast::build(builder, value, to),
        (Sign::Unsigned, true) => *IndexCastUI::build(builder, value, to),
        _ if to.width() < from.width() => *TruncI::build(builder, value, to),
        (Sign::Signed, false) => *ExtSI::build(builder, value, to),
        (Sign::Unsigned, false) => *ExtUI::build(builder, value, to),
    };
    op.result(builder, 0)
}
