//! Runs reductions and products.
//!
//! Floats are combined in the order in which MLIR's default lowering to LLVM combines them.

use hir_arith::ReductionKind;
use hir_core::attr::Number;
use hir_core::number::Float;
use hir_core::prelude::*;
use hir_interpreter::{Datum, Frame, Halt, Outcome, Sizes};
use hir_memref::reduce as combine;

use super::{LaneData, lanes_of, mismatched, outer_mask, select, set_lanes, sizes_of};
use crate::movement::{Strided, lane_count};
use crate::product::Projection;
use crate::shape::scalar;
use crate::{
    CombiningKind, Contract, IteratorType, IteratorTypes, MultiReduction, OuterProduct, Reduction,
    Scan,
};

/// Returns the operation that `kind` is on the elements of `value`.
fn operation(ir: &Ir, kind: CombiningKind, value: Value) -> Outcome<ReductionKind> {
    kind.on(scalar(value.ty(ir))).ok_or_else(mismatched)
}

/// Returns the value that `kind` leaves other values of type `ty` unchanged with.
fn identity(frame: &mut Frame<'_, '_>, kind: ReductionKind, ty: Type) -> Outcome<Datum> {
    let ty = match ty {
        Type::INDEX => Type::integer(frame.machine().index_bits()),
        other => other,
    };
    Ok(kind.identity(ty).ok_or_else(mismatched)?.into())
}

/// Combines `total` with `new`, unless `mask` turns `lane` off.
fn accumulate(
    kind: ReductionKind,
    total: &mut Datum,
    new: &Datum,
    mask: Option<&LaneData>,
    lane: usize,
) {
    let combined = combine(kind, total, new);
    *total = match mask {
        Some(mask) => select(&mask[lane], combined, total),
        None => combined,
    };
}

pub(super) fn reduce(ir: &Ir, op: Reduction, frame: &mut Frame<'_, '_>) -> Outcome {
    let output = op.output(ir);
    let kind = operation(ir, op.kind(ir), output)?;
    let source = frame.vector(op.source(ir))?;
    let mask = outer_mask(ir, *op, frame)?;
    frame.machine().spend(source.len() as u64)?;

    let mut total = match op.acc(ir) {
        Some(acc) => frame.get(acc).clone(),
        None => identity(frame, kind, output.ty(ir))?,
    };
    let breaks_promise = |datum: &Datum| match datum {
        Datum::Number(number) => op.fastmath(ir).check(&[], number.clone()).is_err(),
        _ => false,
    };
    if op.acc(ir).is_some() && breaks_promise(&total) {
        total = Datum::Poison;
    }
    for (lane, element) in source.iter().enumerate() {
        let element = if breaks_promise(element) {
            &Datum::Poison
        } else {
            element
        };
        accumulate(kind, &mut total, element, mask.as_ref(), lane);
    }
    frame.set(
        output,
        if breaks_promise(&total) {
            Datum::Poison
        } else {
            total
        },
    )
}

pub(super) fn reduce_dimensions(ir: &Ir, op: MultiReduction, frame: &mut Frame<'_, '_>) -> Outcome {
    let kind = operation(ir, op.kind(ir), op.acc(ir))?;
    let source = frame.vector(op.source(ir))?;
    let mask = outer_mask(ir, *op, frame)?;
    let targets = Strided::projected(
        &sizes_of(ir, frame, op.source(ir))?,
        &op.kept_dimensions(ir),
    );
    frame.machine().spend(source.len() as u64)?;

    let mut totals = lanes_of(ir, frame, op.acc(ir))?.to_vec();
    for (lane, element) in source.iter().enumerate() {
        accumulate(
            kind,
            &mut totals[targets.at(lane)],
            element,
            mask.as_ref(),
            lane,
        );
    }
    set_lanes(ir, frame, op.output(ir), totals.into())
}

pub(super) fn scan(ir: &Ir, op: Scan, frame: &mut Frame<'_, '_>) -> Outcome {
    let kind = operation(ir, op.kind(ir), op.source(ir))?;
    let source = frame.vector(op.source(ir))?;
    let sizes = sizes_of(ir, frame, op.source(ir))?;
    let dimension = op.reduction_dim(ir) as usize;
    let stride = lane_count(&sizes[dimension + 1..]);
    let length = sizes[dimension] as usize;
    let mut last = frame.vector(op.initial_value(ir))?.to_vec();
    let has_same_element = scalar(op.source(ir).ty(ir)) == scalar(op.initial_value(ir).ty(ir));
    if !has_same_element || last.len() * length != source.len() {
        return Err(mismatched());
    }

    let is_inclusive = op.inclusive(ir);
    let mut running = Vec::with_capacity(source.len());
    for lane in 0..source.len() {
        let total = &mut last[lane / (stride * length) * stride + lane % stride];
        let is_first = (lane / stride).is_multiple_of(length);
        match (is_inclusive, is_first) {
            (true, true) => *total = source[lane].clone(),
            (true, false) => *total = combine(kind, total, &source[lane]),
            (false, true) => {}
            (false, false) => *total = combine(kind, total, &source[lane - stride]),
        }
        running.push(total.clone());
    }
    set_lanes(ir, frame, op.dest(ir), running.into())?;
    set_lanes(ir, frame, op.accumulated_value(ir), last.into())
}

/// Computes `lhs * rhs + acc` on floats, and rounds once.
fn fuse(lhs: &Datum, rhs: &Datum, acc: &Datum) -> Outcome<Datum> {
    match (lhs, rhs, acc) {
        (Datum::Number(lhs), Datum::Number(rhs), Datum::Number(acc)) => {
            Ok(lhs.float().mul_add(rhs.float(), acc.float())?.into())
        }
        _ => Ok(Datum::Poison),
    }
}

pub(super) fn outer_product(ir: &Ir, op: OuterProduct, frame: &mut Frame<'_, '_>) -> Outcome {
    let output = op.output(ir);
    let kind = operation(ir, op.kind(ir), output)?;
    let multiply = operation(ir, CombiningKind::Mul, output)?;
    let count = lane_count(&sizes_of(ir, frame, output)?);
    let lhs = frame.vector(op.lhs(ir))?;
    let rhs = lanes_of(ir, frame, op.rhs(ir))?;
    let acc = op.acc(ir).map(|acc| frame.vector(acc)).transpose()?;
    let mask = outer_mask(ir, *op, frame)?;

    let datum_at = |lane: usize| {
        let left = &lhs[lane / rhs.len()];
        let right = &rhs[lane % rhs.len()];
        let Some(acc) = &acc else {
            return Ok(combine(multiply, left, right));
        };
        let total = match kind {
            ReductionKind::AddF => fuse(left, right, &acc[lane])?,
            _ => combine(kind, &combine(multiply, left, right), &acc[lane]),
        };
        Ok(match &mask {
            Some(mask) => select(&mask[lane], total, &acc[lane]),
            None => total,
        })
    };
    let lanes = (0..count).map(datum_at).collect::<Outcome<_>>()?;
    set_lanes(ir, frame, output, lanes)
}

/// Returns the lanes of a factor, extended to the element type `to` of the accumulator.
fn extended(ir: &Ir, frame: &Frame<'_, '_>, factor: Value, to: Type) -> Outcome<LaneData> {
    let lanes = frame.vector(factor)?;
    let from = scalar(factor.ty(ir));
    if from == to {
        return Ok(lanes);
    }
    if from.is_float() != to.is_float() || from == Type::INDEX || to == Type::INDEX {
        return Err(Halt::unsupported(format_args!(
            "a contraction of {from} into {to}"
        )));
    }
    let extend = |lane: &Datum| match (lane, to.as_float()) {
        (Datum::Number(Number::Float(value)), Some(format)) => value.convert(format).into(),
        (Datum::Number(Number::Int(value)), _) => value
            .resize(to.width().unwrap_or_default(), Sign::Signed)
            .into(),
        _ => Datum::Poison,
    };
    Ok(lanes.iter().map(extend).collect())
}

/// Whether the lowering sums the products by themselves, and adds the accumulator last. It peels the
/// parallel iterators off one by one, and does so if a matrix by a vector is left on the way.
fn adds_accumulator_last(iterators: &[IteratorType], lhs: &Projection, rhs: &Projection) -> bool {
    let is_reduction = |iterator: &usize| iterators[*iterator] == IteratorType::Reduction;
    let mut reductions = (0..iterators.len()).filter(is_reduction);
    let (Some(reduction), None) = (reductions.next(), reductions.next()) else {
        return false;
    };
    let last_free = |own: &Projection, other: &Projection| {
        own.iter()
            .copied()
            .rfind(|iterator| !other.contains(iterator))
    };
    let peeled_last = last_free(rhs, lhs).or(last_free(lhs, rhs));
    peeled_last.is_some_and(|iterator| iterator < reduction)
}

/// Returns the extent of each iterator in this run.
fn extents(ir: &Ir, op: Contract, frame: &mut Frame<'_, '_>) -> Outcome<Sizes> {
    let mut extents = Sizes::from_elem(0, op.iterator_types(ir).0.len());
    for (operand, projection) in op.operands(ir).zip(op.projections(ir)) {
        for (iterator, size) in projection.into_iter().zip(sizes_of(ir, frame, operand)?) {
            if extents[iterator] != 0 && extents[iterator] != size {
                return Err(mismatched());
            }
            extents[iterator] = size;
        }
    }
    Ok(extents)
}

pub(super) fn contract(ir: &Ir, op: Contract, frame: &mut Frame<'_, '_>) -> Outcome {
    let element = scalar(op.acc(ir).ty(ir));
    let kind = operation(ir, op.kind(ir), op.acc(ir))?;
    let multiply = operation(ir, CombiningKind::Mul, op.acc(ir))?;
    let extents = extents(ir, op, frame)?;
    let points = lane_count(&extents);
    frame.machine().spend(points as u64)?;
    let lhs = extended(ir, frame, op.lhs(ir), element)?;
    let rhs = extended(ir, frame, op.rhs(ir), element)?;
    let acc = lanes_of(ir, frame, op.acc(ir))?;

    // A mask that is all true may be removed, so it must not change the order of the sum.
    let is_partial = |mask: &LaneData| !mask.iter().all(|lane| matches!(lane.is_true(), Ok(true)));
    let mask = outer_mask(ir, *op, frame)?.filter(is_partial);
    let projections = op.projections(ir);
    let IteratorTypes(iterators) = op.iterator_types(ir);
    let starts_from_zero = kind == ReductionKind::AddF
        && mask.is_none()
        && adds_accumulator_last(&iterators, &projections[0], &projections[1]);
    let mut totals = match element.as_float() {
        Some(format) if starts_from_zero => vec![Float::from_f64(format, 0.0).into(); acc.len()],
        _ => acc.to_vec(),
    };

    let [left, right, target] =
        projections.map(|projection| Strided::projected(&extents, &projection));
    for point in 0..points {
        let product = combine(multiply, &lhs[left.at(point)], &rhs[right.at(point)]);
        accumulate(
            kind,
            &mut totals[target.at(point)],
            &product,
            mask.as_ref(),
            point,
        );
    }
    if starts_from_zero {
        for (total, acc) in totals.iter_mut().zip(acc.iter()) {
            *total = combine(kind, total, acc);
        }
    }
    set_lanes(ir, frame, op.output(ir), totals.into())
}
