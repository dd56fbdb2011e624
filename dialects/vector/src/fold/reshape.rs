//! Shortens chains of broadcasts, shape casts and transpositions.

use hir_core::attr::I64Array;
use hir_core::prelude::*;

use super::{Rewritten, producer, rebuild, replace, replace_all, replace_with_broadcast, require};
use crate::attributes::dense_array;
use crate::reshape::{is_broadcastable, row_count};
use crate::shape::{Dim, Dims, dims, is_scalable, is_vector, sizes};
use crate::{BitCast, Broadcast, Deinterleave, Interleave, ShapeCast, Shuffle, Transpose};

/// Returns the dimensions of `ty`, from the first whose size is not one.
fn without_leading_units(ty: Type) -> impl Iterator<Item = Dim> {
    dims(ty).into_iter().skip_while(|&dim| dim == Dim::UNIT)
}

/// Whether two types differ only in leading dimensions of size one.
fn differ_in_leading_units(first: Type, second: Type) -> bool {
    without_leading_units(first).eq(without_leading_units(second))
}

/// Whether a broadcast from `from` to `to` repeats no lane.
fn repeats_nothing(from: Type, to: Type) -> bool {
    let without_units = |ty| dims(ty).into_iter().filter(|&dim| dim != Dim::UNIT);
    is_vector(from) && without_units(from).eq(without_units(to))
}

impl Transpose {
    /// Whether each dimension of the result is scalable just if its source is. MLIR does not check it.
    pub(super) fn has_exact_type(self, ir: &Ir) -> bool {
        let from = dims(self.source(ir).ty(ir));
        let I64Array(permutation) = self.permutation(ir);
        let permuted = permutation.iter().map(|&source| from[source as usize]);
        permuted.eq(dims(self.output(ir).ty(ir)))
    }

    /// Whether the lanes stay in their order, since only dimensions of size one move.
    fn keeps_order(self, ir: &Ir) -> bool {
        let from = dims(self.source(ir).ty(ir));
        let I64Array(permutation) = self.permutation(ir);
        let has_many_lanes = |source: &&i64| from[**source as usize] != Dim::UNIT;
        self.has_exact_type(ir) && permutation.iter().filter(has_many_lanes).is_sorted()
    }
}

/// Broadcasts the source of a broadcast, or of a shape cast that the broadcast can do itself.
pub(super) fn broadcast_of_reshape(ir: &mut Ir, op: Broadcast) -> Rewritten {
    let middle = op.source(ir);
    let source = match producer::<Broadcast>(ir, middle) {
        Some(inner) => inner.source(ir),
        None => {
            let source = producer::<ShapeCast>(ir, middle)?.source(ir);
            require(differ_in_leading_units(source.ty(ir), middle.ty(ir)))?;
            source
        }
    };
    require(is_broadcastable(source.ty(ir), op.output(ir).ty(ir)))?;
    Broadcast::SOURCE.set(ir, *op, &[source]);
    Some(())
}

/// Casts the source of an op that leaves the lanes in their order.
pub(super) fn cast_of_reshape(ir: &mut Ir, op: ShapeCast) -> Rewritten {
    let middle = op.source(ir);
    let source = if let Some(inner) = producer::<ShapeCast>(ir, middle) {
        inner.source(ir)
    } else if let Some(inner) = producer::<Transpose>(ir, middle) {
        require(inner.keeps_order(ir))?;
        inner.source(ir)
    } else {
        let source = producer::<Broadcast>(ir, middle)?.source(ir);
        require(repeats_nothing(source.ty(ir), middle.ty(ir)))?;
        source
    };
    ShapeCast::SOURCE.set(ir, *op, &[source]);
    Some(())
}

/// Broadcasts straight to the shape of the cast, if that repeats the lanes in the same way.
pub(super) fn cast_of_broadcast(ir: &mut Ir, op: ShapeCast) -> Rewritten {
    let middle = op.source(ir);
    let source = producer::<Broadcast>(ir, middle)?.source(ir);
    let to = op.output(ir).ty(ir);
    // A source that is repeated only as a whole fills any shape that ends in its own.
    let own: Dims = without_leading_units(source.ty(ir)).collect();
    let is_repeated_whole = dims(middle.ty(ir)).ends_with(&own) && dims(to).ends_with(&own);
    require(is_repeated_whole || differ_in_leading_units(middle.ty(ir), to))?;
    replace_with_broadcast(ir, *op, source)
}

pub(super) fn bitcast_of_bitcast(ir: &mut Ir, op: BitCast) -> Rewritten {
    let source = producer::<BitCast>(ir, op.source(ir))?.source(ir);
    // MLIR verifies no row of elements whose width is not known.
    require(op.source(ir).ty(ir).element().is_number())?;
    BitCast::SOURCE.set(ir, *op, &[source]);
    Some(())
}

pub(super) fn needless_transpose(ir: &mut Ir, op: Transpose) -> Rewritten {
    let source = op.source(ir);
    require(source.ty(ir) == op.output(ir).ty(ir) && op.keeps_order(ir))?;
    replace(ir, *op, source)
}

/// Merges a transposition with another, or with a shape cast if it leaves the lanes in their order.
pub(super) fn transpose_of_reshape(ir: &mut Ir, op: Transpose) -> Rewritten {
    if let Some(cast) = producer::<ShapeCast>(ir, op.source(ir)) {
        require(op.keeps_order(ir))?;
        let source = cast.source(ir);
        let ty = op.output(ir).ty(ir);
        return rebuild(ir, *op, |builder| ShapeCast::build(builder, source, ty));
    }
    let inner = producer::<Transpose>(ir, op.source(ir))?;
    let I64Array(first) = inner.permutation(ir);
    let I64Array(second) = op.permutation(ir);
    let composed: Vec<_> = second.iter().map(|&index| first[index as usize]).collect();
    let source = inner.source(ir);
    op.set_permutation(ir, dense_array(&composed));
    Transpose::SOURCE.set(ir, *op, &[source]);
    Some(())
}

/// Broadcasts straight to the transposed shape, if only repeated dimensions move.
pub(super) fn transpose_of_broadcast(ir: &mut Ir, op: Transpose) -> Rewritten {
    let source = producer::<Broadcast>(ir, op.source(ir))?.source(ir);
    let I64Array(permutation) = op.permutation(ir);
    let own = dims(source.ty(ir));
    let leading = permutation.len() - own.len();
    let stays = |dimension: usize| {
        own[dimension - leading] == Dim::UNIT || permutation[dimension] == dimension as i64
    };
    require((leading..permutation.len()).all(stays))?;
    replace_with_broadcast(ir, *op, source)
}

/// Replaces a shuffle that gives one of its operands, or that interleaves them.
pub(super) fn simple_shuffle(ir: &mut Ir, op: Shuffle) -> Rewritten {
    let first = op.first(ir);
    let second = op.second(ir);
    let ty = op.output(ir).ty(ir);
    let I64Array(mask) = op.mask(ir);
    let first_rows = row_count(first.ty(ir));
    let picks = |rows: std::ops::Range<i64>| mask.iter().copied().eq(rows);
    if picks(0..first_rows) {
        return replace_with_broadcast(ir, *op, first);
    }
    if picks(first_rows..first_rows.saturating_add(row_count(second.ty(ir)))) {
        return replace_with_broadcast(ir, *op, second);
    }

    require(sizes(first.ty(ir)).len() == 1 && first.ty(ir) == second.ty(ir) && !is_scalable(ty))?;
    let alternating = (0..first_rows).flat_map(|row| [row, row.saturating_add(first_rows)]);
    require(mask.iter().copied().eq(alternating))?;
    rebuild(ir, *op, |builder| {
        Interleave::build(builder, first, second, ty)
    })
}

pub(super) fn deinterleave_of_interleave(ir: &mut Ir, op: Deinterleave) -> Rewritten {
    let inner = producer::<Interleave>(ir, op.source(ir))?;
    let halves = [inner.even(ir), inner.odd(ir)];
    require(halves[0].ty(ir) == op.even(ir).ty(ir))?;
    replace_all(ir, *op, &halves)
}
