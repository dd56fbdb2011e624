//! Simplifies extractions and insertions by their positions and shapes, which may be dynamic or
//! scalable.

use std::ops::Deref;

use hir_core::prelude::*;

use super::{Rewritten, producer, rebuild, replace_with_broadcast, require};
use crate::constant::constant_index;
use crate::movement::position_of;
use crate::shape::{Dim, dims, is_vector, is_within, sizes};
use crate::{Broadcast, Extract, ExtractStridedSlice, Insert, POISON_INDEX, ShapeCast};

/// Moves each index that is a constant in bounds into the op's properties.
pub(super) fn constant_position(ir: &mut Ir, op: impl Deref<Target = Op>) -> Rewritten {
    let (list, vector) = match op.cast::<Insert>(ir) {
        Some(insert) => (Insert::POSITION, insert.dest(ir)),
        None => (Extract::POSITION, op.operand(ir, 0)),
    };
    require(!list.values(ir, *op).is_empty())?;
    let old = position_of(ir, *op);
    let stated = |(&index, &size): (&Term, &i64)| match constant_index(ir, index) {
        Some(constant) if constant == POISON_INDEX || is_within(constant, size) => {
            Term::index(constant)
        }
        _ => index,
    };
    let new: Vec<_> = old.iter().zip(sizes(vector.ty(ir))).map(stated).collect();
    require(new != old)?;
    list.set(ir, *op, &new);
    Some(())
}

pub(super) fn extract_of_extract(ir: &mut Ir, op: Extract) -> Rewritten {
    let inner = producer::<Extract>(ir, op.source(ir))?;
    require(inner.has_exact_type(ir))?;
    let position = [position_of(ir, *inner), position_of(ir, *op)].concat();
    let source = inner.source(ir);
    Extract::SOURCE.set(ir, *op, &[source]);
    Extract::POSITION.set(ir, *op, &position);
    Some(())
}

/// Extracts from the source of a broadcast, or broadcasts that source to the extracted shape.
pub(super) fn extract_of_broadcast(ir: &mut Ir, op: Extract) -> Rewritten {
    let source = producer::<Broadcast>(ir, op.source(ir))?.source(ir);
    require(op.has_exact_type(ir))?;
    let position = position_of(ir, *op);
    let own = dims(source.ty(ir));
    let whole = dims(op.source(ir).ty(ir));
    let leading = whole.len() - own.len();
    let unwraps_source = is_vector(source.ty(ir)) && position.len() == whole.len();
    if position.len() <= leading && !unwraps_source {
        return replace_with_broadcast(ir, *op, source);
    }

    // Only the indexed dimensions may be stretched, or else a broadcast would still be needed.
    let indexed = position.len() - leading;
    require(own[indexed..] == whole[position.len()..])?;
    let in_source = |(&index, &dim): (&Term, &Dim)| {
        if dim == Dim::UNIT {
            Term::index(0)
        } else {
            index
        }
    };
    let position: Vec<_> = position[leading..]
        .iter()
        .zip(&own)
        .map(in_source)
        .collect();
    Extract::SOURCE.set(ir, *op, &[source]);
    Extract::POSITION.set(ir, *op, &position);
    Some(())
}

/// Casts straight to the extracted shape, if the extraction only drops dimensions of size one.
pub(super) fn extract_of_cast(ir: &mut Ir, op: Extract) -> Rewritten {
    let source = producer::<ShapeCast>(ir, op.source(ir))?.source(ir);
    let ty = op.output(ir).ty(ir);
    let depth = op.static_position(ir).0.len();
    let dropped = &dims(op.source(ir).ty(ir))[..depth];
    require(op.has_exact_type(ir) && is_vector(ty) && dropped.iter().all(|&dim| dim == Dim::UNIT))?;
    rebuild(ir, *op, |builder| ShapeCast::build(builder, source, ty))
}

/// Replaces an insertion that leaves nothing of its destination.
pub(super) fn whole_insertion(ir: &mut Ir, op: Insert) -> Rewritten {
    let depth = op.static_position(ir).0.len();
    let whole = dims(op.dest(ir).ty(ir));
    require(op.has_exact_type(ir) && whole[..depth].iter().all(|&dim| dim == Dim::UNIT))?;
    replace_with_broadcast(ir, *op, op.value(ir))
}

/// Broadcasts to the shape of a slice, if that cuts only dimensions along which lanes repeat.
pub(super) fn slice_of_broadcast(ir: &mut Ir, op: ExtractStridedSlice) -> Rewritten {
    let source = producer::<Broadcast>(ir, op.source(ir))?.source(ir);
    replace_with_broadcast(ir, *op, source)
}
