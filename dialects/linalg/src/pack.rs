//! `linalg.pack` and `linalg.unpack`, which go between a tensor and its tiles.
//!
//! The *packed* tensor has an outer dimension for each dimension of the *unpacked* one, in the order
//! of `outer_dims_perm`. After those it has an inner dimension for each tile size.

use hir_core::MixedList;
use hir_core::attr::I64Array;
use hir_core::prelude::*;
use hir_core::shape::sizes_may_agree;
use hir_core::types::DYNAMIC;

use crate::rearrange::are_distinct_dimensions;
use crate::structured::shape_of;

/// Cuts the dimensions `inner_dims_pos` of `source` into tiles, and lays the tiles out one after
/// another. Without a `padding_value`, it is undefined if a tile size does not divide its dimension.
#[op(
    name = "linalg.pack",
    traits(NoMemoryEffect, Cost<1000>),
    implements(Verify, NameResults, DestinationStyleOpInterface),
    format = "$source (`padding_value` `(` $padding_value^ `:` type($padding_value) `)`)? \
              (`outer_dims_perm` `=` $outer_dims_perm^)? `inner_dims_pos` `=` $inner_dims_pos \
              `inner_tiles` `=` dynamic_list($inner_tiles, $static_inner_tiles) \
              `into` $dest attr-dict `:` type($source) `->` type($dest)"
)]
pub struct Pack {
    source: Operand<RankedTensor>,
    dest: Operand<RankedTensor>,
    padding_value: Option<Operand>,
    inner_tiles: Variadic<Operand<Index>>,
    #[implied(I64Array(&[]))]
    outer_dims_perm: Option<Property<I64Array<'static>>>,
    inner_dims_pos: Property<I64Array<'static>>,
    static_inner_tiles: Property<I64Array<'static>>,
    #[same_type(dest)]
    output: OpResult,
}

/// Undoes `linalg.pack`, and drops the padding.
#[op(
    name = "linalg.unpack",
    traits(NoMemoryEffect, Cost<1000>),
    implements(Verify, NameResults, DestinationStyleOpInterface),
    format = "$source (`outer_dims_perm` `=` $outer_dims_perm^)? `inner_dims_pos` `=` $inner_dims_pos \
              `inner_tiles` `=` dynamic_list($inner_tiles, $static_inner_tiles) \
              `into` $dest attr-dict `:` type($source) `->` type($dest)"
)]
pub struct Unpack {
    source: Operand<RankedTensor>,
    dest: Operand<RankedTensor>,
    inner_tiles: Variadic<Operand<Index>>,
    #[implied(I64Array(&[]))]
    outer_dims_perm: Option<Property<I64Array<'static>>>,
    inner_dims_pos: Property<I64Array<'static>>,
    static_inner_tiles: Property<I64Array<'static>>,
    #[same_type(dest)]
    output: OpResult,
}

/// How a pack or an unpack relates its two tensors.
#[derive(Clone, Copy)]
pub(crate) struct Tiling {
    pub op: Op,
    pub unpacked: Value,
    pub packed: Value,
    /// The unpacked dimension of each outer dimension. If this is empty, they are in order.
    pub permutation: &'static [i64],
    /// The unpacked dimension of each inner dimension.
    pub tiled: &'static [i64],
    pub tiles: MixedList,
}

impl Tiling {
    /// Returns the unpacked dimension that the outer dimension `outer` goes over.
    pub(crate) fn source_of(&self, outer: usize) -> usize {
        self.permutation
            .get(outer)
            .map_or(outer, |&dimension| dimension as usize)
    }

    /// Returns the outer dimension that goes over the unpacked `dimension`.
    pub(crate) fn outer_of(&self, dimension: usize) -> usize {
        let mut sources = self.permutation.iter();
        sources
            .position(|&source| source == dimension as i64)
            .unwrap_or(dimension)
    }

    /// Returns the sizes of the packed tensor. Any size may be dynamic, and no tile size is zero.
    pub(crate) fn packed_sizes(&self, unpacked: &[i64], tiles: &[i64]) -> Vec<i64> {
        let mut counts = unpacked.to_vec();
        for (&dimension, &tile) in self.tiled.iter().zip(tiles) {
            let count = &mut counts[dimension as usize];
            *count = if *count < 0 || tile < 0 {
                DYNAMIC
            } else {
                (*count as u64).div_ceil(tile as u64) as i64
            };
        }
        let outer = (0..counts.len()).map(|outer| counts[self.source_of(outer)]);
        outer.chain(tiles.iter().copied()).collect()
    }

    /// Returns each tile size that is a constant, and [`DYNAMIC`] for the others.
    pub(crate) fn known_tiles(&self, ir: &Ir) -> Vec<i64> {
        let known = |tile: &Term| tile.constant_i64(ir).unwrap_or(DYNAMIC);
        self.tiles.terms(ir, self.op).iter().map(known).collect()
    }

    /// Whether some tile is sure to be partial, in tensors of these shapes.
    pub(crate) fn needs_padding(&self, unpacked: &[i64], packed: &[i64], tiles: &[i64]) -> bool {
        self.tiled.iter().zip(tiles).any(|(&dimension, &tile)| {
            let size = unpacked[dimension as usize];
            let count = packed[self.outer_of(dimension as usize)];
            let divisor = if tile == DYNAMIC { count } else { tile };
            size != DYNAMIC && divisor > 0 && size % divisor != 0
        })
    }

    fn verify(&self, ir: &Ir) -> Result<()> {
        let op = self.op;
        let unpacked = self.unpacked.ty(ir);
        let packed = self.packed.ty(ir);
        let rank = shape_of(unpacked).len();
        self.tiles.verify(ir, op, self.tiled.len(), "tile sizes")?;
        ensure!(
            ir,
            op,
            !self.known_tiles(ir).contains(&0),
            "has a tile size of zero"
        );
        ensure!(
            ir,
            op,
            are_distinct_dimensions(self.tiled, rank),
            "needs 'inner_dims_pos' to be distinct dimensions of {unpacked}"
        );
        ensure!(
            ir,
            op,
            [0, rank].contains(&self.permutation.len())
                && are_distinct_dimensions(self.permutation, rank),
            "needs 'outer_dims_perm' to be a permutation of {rank} dimensions"
        );
        let tiles = self.tiles.constants(ir, op);
        ensure!(
            ir,
            op,
            self.fits(shape_of(unpacked), shape_of(packed), tiles),
            "has tiles that do not turn {unpacked} into {packed}"
        );
        Ok(())
    }

    /// Whether an op with these static `tiles` may have tensors of these shapes.
    pub(crate) fn fits(&self, unpacked: &[i64], packed: &[i64], tiles: &[i64]) -> bool {
        sizes_may_agree(&self.packed_sizes(unpacked, tiles), packed) && packed.ends_with(tiles)
    }
}

/// Implements the interfaces of each op, given its result's name and which tensor is which.
macro_rules! relayouts {
    ($($op:ident $result:literal $unpacked:ident $packed:ident;)*) => {$(
        impl $op {
            pub(crate) fn tiling(self, ir: &Ir) -> Tiling {
                Tiling {
                    op: *self,
                    unpacked: self.$unpacked(ir),
                    packed: self.$packed(ir),
                    permutation: self.outer_dims_perm(ir).map_or(&[], |list| list.0),
                    tiled: self.inner_dims_pos(ir).0,
                    tiles: MixedList::new(Self::INNER_TILES, Self::STATIC_INNER_TILES),
                }
            }
        }

        impl NameResults for $op {
            fn name_results(self, ir: &Ir, name: &mut ResultNamer<'_>) {
                name(self.result(ir, 0), format_args!($result));
            }
        }

        impl DestinationStyleOpInterface for $op {
            fn destinations(self, ir: &Ir) -> Values<'_> {
                Self::DEST.values(ir, *self)
            }
        }

        /// With static shapes, the verifier has checked all that could go wrong.
        impl ConditionallySpeculatable for $op {
            fn is_always_defined(self, ir: &Ir) -> bool {
                crate::has_static_shapes(ir, *self)
            }
        }
    )*};
}

relayouts! {
    Pack "pack" source dest;
    Unpack "unpack" dest source;
}

impl Verify for Pack {
    fn verify(self, ir: &Ir) -> Result<()> {
        let tiling = self.tiling(ir);
        tiling.verify(ir)?;
        let source = self.source(ir).ty(ir);
        if let Some(padding) = self.padding_value(ir) {
            let ty = padding.ty(ir);
            ensure!(
                ir,
                self,
                ty == source.element(),
                "cannot pad {source} with {ty}"
            );
            return Ok(());
        }
        let packed = shape_of(self.dest(ir).ty(ir));
        ensure!(
            ir,
            self,
            !tiling.needs_padding(shape_of(source), packed, &tiling.known_tiles(ir)),
            "needs a 'padding_value', since its tiles do not divide {source}"
        );
        Ok(())
    }
}

impl Verify for Unpack {
    fn verify(self, ir: &Ir) -> Result<()> {
        self.tiling(ir).verify(ir)
    }
}
