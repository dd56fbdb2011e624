//! Simplifies an op by following each of its lanes back through the ops that only move lanes.

use std::ops::Deref;

use hir_core::prelude::*;

use super::constants::{few_lanes, static_movement};
use super::{Rewritten, definer, producer, rebuild, replace, require};
use crate::movement::{Strided, indices_of};
use crate::shape::{is_vector, scalar, sizes};
use crate::*;

/// The most definitions through which lanes are followed.
const MOST_STEPS: usize = 256;

/// Some lanes of one value.
struct Lanes {
    value: Value,
    lanes: Vec<usize>,
}

impl Lanes {
    /// Returns all lanes of `value`, if they are few.
    fn all(ir: &Ir, value: Value) -> Option<Self> {
        let lanes = (0..few_lanes(value.ty(ir))?).collect();
        Some(Self { value, lanes })
    }

    /// Returns where the lanes come from, if that is one operand of the op that defines them.
    fn earlier(&self, ir: &Ir) -> Option<Self> {
        let op = definer(ir, self.value)?;
        let movement = static_movement(ir, op)?;
        let first =
            self.value.position(ir) * self.value.ty(ir).element_count().unwrap_or(1) as usize;
        let operand = movement.pick(first + self.lanes[0])?.operand;
        let lane_in_operand = |lane: &usize| {
            let pick = movement.pick(first + lane)?;
            require(pick.operand == operand)?;
            Some(pick.lane)
        };
        let lanes = self.lanes.iter().map(lane_in_operand);
        Some(Self {
            value: op.operand(ir, operand),
            lanes: lanes.collect::<Option<_>>()?,
        })
    }

    /// Returns the corner of the box of the shape `part` that the lanes are, if they are one.
    fn as_box(&self, ir: &Ir, part: &[i64]) -> Option<SmallVec<[i64; 4]>> {
        let whole = sizes(self.value.ty(ir));
        let leading = whole.len().checked_sub(part.len())?;
        let corner = indices_of(self.lanes[0], whole);
        let fits =
            |dimension: usize| corner[dimension] + part[dimension - leading] <= whole[dimension];
        require((leading..whole.len()).all(fits))?;
        let window = Strided::window(whole, &corner, part);
        let mut sources = self.lanes.iter().enumerate();
        require(sources.all(|(lane, &source)| window.at(lane) == source))?;
        Some(corner)
    }
}

/// Follows the lanes of `result` back past the operand of its op. Returns the earliest value for which
/// `fit` gives something.
fn earliest<T>(ir: &Ir, result: Value, fit: impl Fn(&Lanes) -> Option<T>) -> Option<(Value, T)> {
    let mut lanes = Lanes::all(ir, result)?.earlier(ir)?;
    let mut found = None;
    for _ in 0..MOST_STEPS {
        // A scalar ends the search, since it is cheaper than any extraction.
        if !is_vector(lanes.value.ty(ir)) {
            break;
        }
        let Some(earlier) = lanes.earlier(ir) else {
            break;
        };
        lanes = earlier;
        if let Some(fitted) = fit(&lanes) {
            found = Some((lanes.value, fitted));
        }
    }
    found
}

/// Returns the earliest value that has all lanes of `result` at one position, and that position.
fn origin_of_part(ir: &Ir, result: Value) -> Option<(Value, Vec<Term>)> {
    let part = sizes(result.ty(ir));
    earliest(ir, result, |lanes| {
        let whole = sizes(lanes.value.ty(ir));
        require(whole.ends_with(part))?;
        let corner = lanes.as_box(ir, part)?;
        let position = &corner[..whole.len() - part.len()];
        Some(position.iter().copied().map(Term::index).collect())
    })
}

/// Extracts from the earliest value that has the extracted lanes.
pub(super) fn extract_from_origin(ir: &mut Ir, op: Extract) -> Rewritten {
    require(op.has_exact_type(ir))?;
    let (source, position) = origin_of_part(ir, op.output(ir))?;
    if source.ty(ir) == op.output(ir).ty(ir) {
        return replace(ir, *op, source);
    }
    Extract::SOURCE.set(ir, *op, &[source]);
    Extract::POSITION.set(ir, *op, &position);
    Some(())
}

/// Replaces a cast with an extraction, if an earlier value has its lanes in its shape.
pub(super) fn cast_from_origin(ir: &mut Ir, op: ShapeCast) -> Rewritten {
    require(!sizes(op.output(ir).ty(ir)).is_empty())?;
    let (source, position) = origin_of_part(ir, op.output(ir))?;
    rebuild(ir, *op, |builder| Extract::at(builder, source, &position))
}

/// Slices the earliest value of the same rank that has the lanes in one box.
pub(super) fn slice_from_origin(ir: &mut Ir, op: ExtractStridedSlice) -> Rewritten {
    let part = sizes(op.output(ir).ty(ir));
    let (source, corner) = earliest(ir, op.output(ir), |lanes| {
        require(sizes(lanes.value.ty(ir)).len() == part.len())?;
        lanes.as_box(ir, part)
    })?;
    op.set_strides(ir, Integers(smallvec![1; part.len()]));
    op.set_sizes(ir, Integers(part.into()));
    op.set_offsets(ir, Integers(corner));
    ExtractStridedSlice::SOURCE.set(ir, *op, &[source]);
    Some(())
}

/// Makes the result of an op on a `vector.from_elements` straight from the scalars.
pub(super) fn of_scalars(ir: &mut Ir, op: impl Deref<Target = Op>) -> Rewritten {
    let result = op.result(ir, 0);
    let ty = result.ty(ir);
    let origin = producer::<FromElements>(ir, op.operand(ir, 0))?;
    require(is_vector(ty))?;
    let picked = Lanes::all(ir, result)?.earlier(ir)?;
    let elements: Vec<_> = picked
        .lanes
        .iter()
        .map(|&lane| origin.operand(ir, lane))
        .collect();
    rebuild(ir, *op, |builder| {
        FromElements::build(builder, &elements, ty)
    })
}

/// Takes the elements of a broadcast from its source, which has fewer.
pub(super) fn elements_of_broadcast(ir: &mut Ir, op: ToElements) -> Rewritten {
    producer::<Broadcast>(ir, op.source(ir))?;
    let origin = Lanes::all(ir, op.source(ir))?.earlier(ir)?;
    let ty = origin.value.ty(ir);
    require(is_vector(ty))?;
    let types = vec![scalar(ty); few_lanes(ty)?];
    let fewer = ToElements::build(&mut Builder::before(ir, *op), origin.value, &types);
    fewer.inherit_attributes(ir, *op);
    let elements: Vec<_> = origin
        .lanes
        .iter()
        .map(|&lane| fewer.result(ir, lane))
        .collect();
    op.replace_with(ir, &elements);
    Some(())
}

/// Replaces a vector that is made of all the elements of another, in their order.
pub(super) fn elements_of_one_vector(ir: &mut Ir, op: FromElements) -> Rewritten {
    let origin_of = |element| Lanes::all(ir, element)?.earlier(ir);
    let source = origin_of(op.operand(ir, 0))?.value;
    let ty = op.output(ir).ty(ir);
    require(is_vector(source.ty(ir)) && source.ty(ir).element_count() == ty.element_count())?;
    for (lane, element) in op.elements(ir).enumerate() {
        let origin = origin_of(element)?;
        require(origin.value == source && origin.lanes == [lane])?;
    }
    rebuild(ir, *op, |builder| ShapeCast::build(builder, source, ty))
}
