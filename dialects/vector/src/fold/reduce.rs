//! Replaces reductions that combine only one element with the accumulator by plain arithmetic.

use hir_arith::{FastMath, ReductionKind, reduction_op};
use hir_core::prelude::*;

use super::{Rewritten, replace, require};
use crate::mask::enclosing_mask;
use crate::shape::{Dim, dims, is_vector, scalar};
use crate::{CombiningKind, Extract, MultiReduction, Reduction, ShapeCast};

/// Returns the operation of `arith` that `kind` is on the elements of `value`.
fn arithmetic(ir: &Ir, kind: CombiningKind, value: Value) -> Option<ReductionKind> {
    let element = scalar(value.ty(ir));
    require(element.is_signless_integer() || !element.is_integer())?;
    kind.on(element)
}

/// Builds `source` as a `ty`, which lacks only dimensions of size one.
fn squeeze(builder: &mut Builder<'_>, source: Value, ty: Type) -> Value {
    if is_vector(ty) {
        return ShapeCast::build(builder, source, ty).output(builder);
    }
    let origin = vec![Term::index(0); dims(source.ty(builder)).len()];
    Extract::at(builder, source, &origin).output(builder)
}

/// Replaces `op`, and any `vector.mask` around it, with `acc` combined with the lanes of `source`.
fn combine_once(ir: &mut Ir, op: Op, kind: ReductionKind, source: Value, acc: Value) -> Rewritten {
    let masking = enclosing_mask(ir, op);
    let whole = masking.map_or(op, |masking| *masking);
    let ty = acc.ty(ir);
    let mut builder = Builder::before(ir, whole);
    let element = squeeze(&mut builder, source, ty);
    let mut result = reduction_op(&mut builder, kind, acc, element);
    if let Some(masking) = masking {
        let mask = masking.mask(&builder);
        let mask = squeeze(&mut builder, mask, ty.with_element(Type::I1));
        result = hir_arith::Select::build(&mut builder, mask, result, acc).output(&builder);
    }
    whole.replace_with(ir, &[result]);
    Some(())
}

pub(super) fn of_one_element(ir: &mut Ir, op: Reduction) -> Rewritten {
    let source = op.source(ir);
    require(dims(source.ty(ir)).iter().all(|&dim| dim == Dim::UNIT))?;
    let kind = arithmetic(ir, op.kind(ir), source)?;
    if let Some(acc) = op.acc(ir) {
        return combine_once(ir, *op, kind, source, acc);
    }
    // A sum starts from positive zero, which changes a negative one.
    require(kind != ReductionKind::AddF || op.fastmath(ir).contains(FastMath::NSZ))?;
    require(enclosing_mask(ir, *op).is_none())?;
    let ty = op.output(ir).ty(ir);
    let element = squeeze(&mut Builder::before(ir, *op), source, ty);
    replace(ir, *op, element)
}

pub(super) fn of_unit_dimensions(ir: &mut Ir, op: MultiReduction) -> Rewritten {
    let source = op.source(ir);
    let kept = op.kept_dimensions(ir);
    let mut all = dims(source.ty(ir)).into_iter().enumerate();
    require(all.all(|(dimension, dim)| dim == Dim::UNIT || kept.contains(&dimension)))?;
    let kind = arithmetic(ir, op.kind(ir), source)?;
    combine_once(ir, *op, kind, source, op.acc(ir))
}
