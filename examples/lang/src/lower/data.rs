//! Patterns for integers, elements of the field, and arrays.

use hir_arith::integer_op;
use hir_conversion::{Operands, PatternSet, Replacement, Rewriter, Rewritten};
use hir_core::prelude::*;

use super::{cast, constant};
use crate::dialect::{
    Address, Constant, FeltAdd, FeltMul, FromFelt, Length, Load, New, PRIME, Store, ToFelt,
    Undefined,
};

pub(super) fn add_patterns(patterns: &mut PatternSet) {
    patterns
        .add_for_interface("expression", lower_expression)
        .add("constant", lower_constant)
        .add("undefined", lower_undefined)
        .add("new", lower_new)
        .add("length", lower_length)
        .add("address", lower_address)
        .add("load", lower_load)
        .add("store", lower_store);
    patterns.add("to felt", |rewriter, _: ToFelt, operands| {
        let wide = cast(rewriter, operands[0][0], Type::I64, Sign::Unsigned);
        reduce(rewriter, wide)
    });
    patterns.add("from felt", |rewriter, _: FromFelt, operands| {
        one(cast(rewriter, operands[0][0], Type::I32, Sign::Unsigned))
    });
    patterns.add("felt add", |rewriter, _: FeltAdd, operands| {
        let sum = integer_op(rewriter, IntOp::Add, operands[0][0], operands[1][0]);
        reduce(rewriter, sum)
    });
    patterns.add("felt mul", |rewriter, _: FeltMul, operands| {
        let product = integer_op(rewriter, IntOp::Mul, operands[0][0], operands[1][0]);
        reduce(rewriter, product)
    });
}

fn one(value: Value) -> Rewritten {
    Ok(Replacement::Flat(vec![value]))
}

fn reduce(builder: &mut Builder<'_>, number: Value) -> Rewritten {
    let prime = constant(builder, Type::I64, PRIME.cast_signed());
    let residue = integer_op(builder, IntOp::Rem(Sign::Unsigned), number, prime);
    one(residue)
}

/// Lowers all the integer arithmetic, since each such op says what it computes.
fn lower_expression(
    rewriter: &mut Rewriter<'_>,
    op: Computation,
    operands: &Operands,
) -> Rewritten {
    let scalar = |position: usize| operands[position][0];
    match op.expression(rewriter) {
        Expression::Binary(operation, ..) => {
            one(integer_op(rewriter, operation, scalar(0), scalar(1)))
        }
        Expression::Compare(predicate, ..) => {
            let compare = hir_arith::CmpI::build(rewriter, predicate, scalar(0), scalar(1));
            one(compare.output(rewriter))
        }
        Expression::Cast(_, sign, _) => {
            let ty = rewriter.result_types(*op)[0];
            one(cast(rewriter, scalar(0), ty, sign))
        }
        Expression::Select(..) => {
            let mut parts = Vec::new();
            for (&if_true, &if_false) in operands[1].iter().zip(&operands[2]) {
                let select = hir_arith::Select::build(rewriter, scalar(0), if_true, if_false);
                parts.push(select.output(rewriter));
            }
            Ok(Replacement::Flat(parts))
        }
        Expression::Affine(..) => Err("'lang' has no affine maps".into()),
    }
}

fn lower_constant(rewriter: &mut Rewriter<'_>, op: Constant, _: &Operands) -> Rewritten {
    let value = op.value(rewriter);
    one(hir_arith::Constant::build(rewriter, value).output(rewriter))
}

/// Gives zero, or an empty array.
fn lower_undefined(rewriter: &mut Rewriter<'_>, op: Undefined, _: &Operands) -> Rewritten {
    match rewriter.result_types(*op)[..] {
        [ty] if ty.is_signless_integer() => one(constant(rewriter, ty, 0)),
        [memref, _] => {
            let length = constant(rewriter, Type::I32, 0);
            zeros(rewriter, memref, length)
        }
        _ => Err("its type is not one of the language's".into()),
    }
}

fn lower_new(rewriter: &mut Rewriter<'_>, op: New, operands: &Operands) -> Rewritten {
    let memref = rewriter.result_types(*op)[0];
    zeros(rewriter, memref, operands[0][0])
}

/// Builds the two parts of a new array, and a loop that fills it with zeros.
fn zeros(builder: &mut Builder<'_>, ty: Type, length: Value) -> Rewritten {
    let size = cast(builder, length, Type::INDEX, Sign::Signed);
    let memref = hir_memref::Alloc::build(builder, &[size], &[], ty).result(builder, 0);
    let zero = constant(builder, ty.element(), 0);
    let start = constant(builder, Type::INDEX, 0);
    let step = constant(builder, Type::INDEX, 1);
    let fill = hir_scf::For::build(builder, start, size, step, &[]);
    let index = fill.counter(builder);
    let body = fill.body(builder).block(builder);
    let inside = &mut builder.at(Position::End(body));
    hir_memref::Store::build(inside, zero, memref, &[index]);
    hir_scf::Yield::build(inside, &[]);
    Ok(Replacement::Flat(vec![memref, length]))
}

fn lower_length(rewriter: &mut Rewriter<'_>, _: Length, operands: &Operands) -> Rewritten {
    let [_memref, length] = operands.parts(rewriter, Length::ARRAY)?;
    one(length)
}

fn lower_address(rewriter: &mut Rewriter<'_>, _: Address, operands: &Operands) -> Rewritten {
    let pointer =
        hir_memref::ExtractAlignedPointerAsIndex::build(rewriter, operands[0][0]).address(rewriter);
    one(cast(rewriter, pointer, Type::I64, Sign::Unsigned))
}

/// Builds a load from the memref of an array.
pub(super) fn load(builder: &mut Builder<'_>, memref: Value, index: Value) -> Value {
    let index = cast(builder, index, Type::INDEX, Sign::Signed);
    hir_memref::Load::build(builder, memref, &[index]).output(builder)
}

fn lower_load(rewriter: &mut Rewriter<'_>, _: Load, operands: &Operands) -> Rewritten {
    let [memref, _length] = operands.parts(rewriter, Load::ARRAY)?;
    let [index] = operands.parts(rewriter, Load::INDEX)?;
    one(load(rewriter, memref, index))
}

fn lower_store(rewriter: &mut Rewriter<'_>, _: Store, operands: &Operands) -> Rewritten {
    let [value] = operands.parts(rewriter, Store::VALUE)?;
    let [memref, _length] = operands.parts(rewriter, Store::ARRAY)?;
    let [index] = operands.parts(rewriter, Store::INDEX)?;
    let index = cast(rewriter, index, Type::INDEX, Sign::Signed);
    hir_memref::Store::build(rewriter, value, memref, &[index]);
    Ok(Replacement::Flat(Vec::new()))
}
