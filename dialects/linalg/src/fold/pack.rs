//! Patterns of `linalg.pack` and `linalg.unpack`.

use hir_core::Mapping;
use hir_core::attr::Number;
use hir_core::prelude::*;
use hir_core::rewrite::{Canonicalize, Fold, Folded};
use hir_core::shape::is_same_index;
use hir_core::types::DYNAMIC;
use hir_tensor::ExtractSlice;

use super::casts::Retyping;
use super::{fill, is_in_order};
use crate::pack::Tiling;
use crate::structured::shape_of;
use crate::{Pack, Unpack, has_static_shapes};

impl Fold for Pack {
    fn fold(self, ir: &Ir, constants: &[Option<Attr>]) -> Option<Folded> {
        let element = constants[0]?.as_splat()?;
        if self.padding_value(ir).is_some() && constants[2] != Some(element) {
            return None;
        }
        splat_result(ir, *self, element)
    }
}

impl Fold for Unpack {
    fn fold(self, ir: &Ir, constants: &[Option<Attr>]) -> Option<Folded> {
        splat_result(ir, *self, constants[0]?.as_splat()?)
    }
}

/// Returns a constant for the result of `op` that has `element` throughout.
fn splat_result(ir: &Ir, op: Op, element: Attr) -> Option<Folded> {
    let ty = op.result(ir, 0).ty(ir);
    if element.ty() != Some(ty.element()) {
        return None;
    }
    Attr::splat(ty, &Number::from_attr(element)?).map(Folded::from)
}

impl Canonicalize for Pack {
    fn canonicalize(self, ir: &mut Ir) -> bool {
        is_in_order(ir, *self)
            && (undo_unpack(ir, self)
                || drop_padding(ir, self)
                || make_static(ir, &self.tiling(ir))
                || fill::fold_pack(ir, self))
    }
}

impl Canonicalize for Unpack {
    fn canonicalize(self, ir: &mut Ir) -> bool {
        is_in_order(ir, *self)
            && (undo_pack(ir, self)
                || skip_overwritten_update(ir, self)
                || absorb_slice(ir, self)
                || make_static(ir, &self.tiling(ir)))
    }
}

/// Whether two ops cut the same dimensions into the same tiles, and order them alike.
fn have_same_tiles(ir: &Ir, first: &Tiling, second: &Tiling) -> bool {
    let rank = shape_of(first.unpacked.ty(ir)).len();
    let tiles = |tiling: &Tiling| tiling.tiles.terms(ir, tiling.op);
    let is_same = |(left, right)| is_same_index(ir, left, right);
    first.tiled == second.tiled
        && (0..rank).all(|outer| first.source_of(outer) == second.source_of(outer))
        && tiles(first).into_iter().zip(tiles(second)).all(is_same)
}

/// Replaces a pack of an unpack with the tiles that were unpacked. Padding would replace some of
/// their elements.
fn undo_unpack(ir: &mut Ir, pack: Pack) -> bool {
    let Some(unpack) = pack.source(ir).defined_by::<Unpack>(ir) else {
        return false;
    };
    let original = unpack.source(ir);
    let applies = pack.padding_value(ir).is_none()
        && original.ty(ir) == pack.output(ir).ty(ir)
        && have_same_tiles(ir, &pack.tiling(ir), &unpack.tiling(ir));
    if applies {
        pack.replace_with(ir, &[original]);
    }
    applies
}

/// Replaces an unpack of a pack with the tensor that was packed, if it has the same sizes.
fn undo_pack(ir: &mut Ir, unpack: Unpack) -> bool {
    let Some(pack) = unpack.source(ir).defined_by::<Pack>(ir) else {
        return false;
    };
    let original = pack.source(ir);
    let keeps_size = |&dimension: &i64| {
        original.size(ir, dimension as usize) == unpack.dest(ir).size(ir, dimension as usize)
    };
    let applies = original.ty(ir) == unpack.output(ir).ty(ir)
        && have_same_tiles(ir, &pack.tiling(ir), &unpack.tiling(ir))
        && unpack.inner_dims_pos(ir).0.iter().all(keeps_size);
    if applies {
        unpack.replace_with(ir, &[original]);
    }
    applies
}

/// Drops the padding value of a pack whose tiles are all full.
fn drop_padding(ir: &mut Ir, pack: Pack) -> bool {
    let tiling = pack.tiling(ir);
    let sizes = shape_of(pack.source(ir).ty(ir));
    let divides = |(&dimension, tile): (&i64, i64)| {
        let size = sizes[dimension as usize];
        size != DYNAMIC && tile > 0 && size % tile == 0
    };
    let applies = pack.padding_value(ir).is_some()
        && tiling.tiled.iter().zip(tiling.known_tiles(ir)).all(divides);
    if applies {
        Pack::PADDING_VALUE.set(ir, *pack, &[]);
    }
    applies
}

/// An unpack overwrites all of its destination, so an update of that destination is not needed.
fn skip_overwritten_update(ir: &mut Ir, unpack: Unpack) -> bool {
    let destination = unpack.dest(ir);
    match destination.tied_destination(ir) {
        Some(earlier) if earlier.ty(ir) == destination.ty(ir) => {
            Unpack::DEST.set(ir, *unpack, &[earlier]);
            true
        }
        _ => false,
    }
}

/// Lets an unpack drop the elements of its last tiles that its only user, a slice, would drop.
fn absorb_slice(ir: &mut Ir, unpack: Unpack) -> bool {
    let user = unpack.output(ir).only_use(ir).map(|only| only.op);
    let Some(slice) = user.and_then(|user| user.cast::<ExtractSlice>(ir)) else {
        return false;
    };
    let tiling = unpack.tiling(ir);
    let ty = slice.output(ir).ty(ir);
    let applies = has_static_shapes(ir, *unpack)
        && slice.operands(ir).len() == 1
        && slice.static_offsets(ir).0.iter().all(|&offset| offset == 0)
        && slice.static_strides(ir).0.iter().all(|&stride| stride == 1)
        && slice.static_sizes(ir).0 == shape_of(ty)
        && tiling.fits(
            shape_of(ty),
            shape_of(tiling.packed.ty(ir)),
            &tiling.known_tiles(ir),
        );
    if applies {
        let mut mapping = Mapping::from_iter([(unpack.output(ir), unpack.dest(ir))]);
        let smaller = Builder::before(ir, *unpack).clone_op(*slice, &mut mapping);
        Unpack::DEST.set(ir, *unpack, &[smaller.result(ir, 0)]);
        unpack.output(ir).set_type(ir, ty);
        slice.replace_with(ir, &[unpack.output(ir)]);
    }
    applies
}

/// Absorbs casts that only forget, and shares the sizes of the dimensions that are not tiled.
fn make_static(ir: &mut Ir, tiling: &Tiling) -> bool {
    let op = tiling.op;
    // The positions of the two tensors among the operands: the source comes first.
    let packed = usize::from(op.is::<Pack>(ir));
    let unpacked = 1 - packed;
    let mut plan = Retyping::without_casts(ir, op, 2);
    let rank = shape_of(plan.types[unpacked]).len();
    for dimension in (0..rank).filter(|&dimension| !tiling.tiled.contains(&(dimension as i64))) {
        let outer = tiling.outer_of(dimension);
        plan.refine(packed, outer, shape_of(plan.types[unpacked])[dimension]);
        plan.refine(unpacked, dimension, shape_of(plan.types[packed])[outer]);
    }
    if !plan.changes(ir, op) {
        return false;
    }

    let unpacked_shape = shape_of(plan.types[unpacked]);
    let packed_shape = shape_of(plan.types[packed]);
    let Some(tiles) = tiles_for(ir, tiling, unpacked_shape, packed_shape) else {
        return false;
    };
    plan.apply(ir, op, 1);
    tiling.tiles.set(ir, op, &tiles);
    true
}

/// Returns the tile sizes that the op needs for these shapes, unless it would not verify with them.
fn tiles_for(
    ir: &Ir,
    tiling: &Tiling,
    unpacked_shape: &[i64],
    packed_shape: &[i64],
) -> Option<Vec<Term>> {
    let op = tiling.op;
    // A tile size is static just where the packed type says it.
    let inner_sizes = &packed_shape[unpacked_shape.len()..];
    let mut tiles = tiling.tiles.terms(ir, op);
    for (tile, &size) in tiles.iter_mut().zip(inner_sizes) {
        if size != DYNAMIC {
            *tile = Term::index(size);
        }
    }
    let known: Vec<_> = tiles
        .iter()
        .map(|tile| tile.constant_i64(ir).unwrap_or(DYNAMIC))
        .collect();
    let cannot_pad = op
        .cast::<Pack>(ir)
        .is_some_and(|pack| pack.padding_value(ir).is_none());
    let is_valid = !known.contains(&0)
        && tiling.fits(unpacked_shape, packed_shape, inner_sizes)
        && !(cannot_pad && tiling.needs_padding(unpacked_shape, packed_shape, &known));
    if is_valid { Some(tiles) } else { None }
}
