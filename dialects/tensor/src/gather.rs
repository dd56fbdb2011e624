//! Ops that read or replace whole slices at the coordinates that a tensor lists.

use hir_core::attr::I64Array;
use hir_core::prelude::*;
use hir_core::shape::shape;
use hir_core::type_constraints;

use crate::with_shape;

type_constraints! {
    pub Coordinates = "a ranked tensor of signless integers or indices",
        |ty| RankedTensor::allows(ty) && SignlessInteger::allows(ty.element());
}

/// Gives the slice of the source at each of the coordinates, which must be in bounds.
#[op(
    name = "tensor.gather",
    traits(NoMemoryEffect),
    format = "$source `[` $coordinates `]` `gather_dims` `(` $gather_dims `)` (`unique` $unique^)?
        attr-dict `:` functional-type($source, $coordinates, $output)"
)]
pub struct Gather {
    source: Operand<RankedTensor>,
    /// Its last dimension has one index for each of `gather_dims`.
    coordinates: Operand<Coordinates>,
    gather_dims: Property<I64Array<'static>>,
    /// Whether it is undefined for coordinates to repeat.
    unique: Flag,
    output: OpResult<RankedTensor>,
}

/// Gives the destination with the slice at each of the coordinates replaced. The coordinates must be
/// in bounds, and must not repeat.
#[op(
    name = "tensor.scatter",
    traits(NoMemoryEffect),
    format = "$source `into` $destination `[` $coordinates `]` `scatter_dims` `(` $scatter_dims `)`
        (`unique` $unique^)? attr-dict `:` functional-type($source, $destination, $coordinates, $output)"
)]
pub struct Scatter {
    source: Operand<RankedTensor>,
    destination: Operand<RankedTensor>,
    /// Its last dimension has one index for each of `scatter_dims`.
    coordinates: Operand<Coordinates>,
    scatter_dims: Property<I64Array<'static>>,
    unique: Flag,
    output: OpResult<RankedTensor>,
}

/// What a gather and a scatter have in common.
pub(crate) struct Indexing {
    /// The tensor into which the coordinates point.
    pub(crate) container: Value,
    pub(crate) coordinates: Value,
    /// The dimensions of the container that the coordinates index.
    pub(crate) dimensions: &'static [i64],
    /// The tensor that has one slice for each of the coordinates.
    pub(crate) slices: Value,
}

impl Gather {
    pub(crate) fn indexing(self, ir: &Ir) -> Indexing {
        Indexing {
            container: self.source(ir),
            coordinates: self.coordinates(ir),
            dimensions: self.gather_dims(ir).0,
            slices: self.output(ir),
        }
    }
}

impl Scatter {
    pub(crate) fn indexing(self, ir: &Ir) -> Indexing {
        Indexing {
            container: self.destination(ir),
            coordinates: self.coordinates(ir),
            dimensions: self.scatter_dims(ir).0,
            slices: self.source(ir),
        }
    }
}

/// What becomes of the indexed dimensions in the shape of the slices.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Indexed {
    KeptAsOne,
    Dropped,
}

impl Indexing {
    /// Returns the shape of the slices, given those of the coordinates and of the container.
    pub(crate) fn slices_shape(
        &self,
        coordinates: &[i64],
        container: &[i64],
        indexed: Indexed,
    ) -> Vec<i64> {
        let mut sizes = coordinates.to_vec();
        sizes.pop();
        for (dimension, &size) in (0..).zip(container) {
            if self.dimensions.binary_search(&dimension).is_err() {
                sizes.push(size);
            } else if indexed == Indexed::KeptAsOne {
                sizes.push(1);
            }
        }
        sizes
    }

    fn verify(&self, ir: &Ir, op: Op) -> Result<()> {
        let container = shape(ir, self.container);
        let coordinates = shape(ir, self.coordinates);
        let dimensions = self.dimensions;
        let exists = |dimension| (0..container.len() as i64).contains(dimension);
        ensure!(
            ir,
            op,
            !dimensions.is_empty(),
            "needs at least one dimension to index"
        );
        ensure!(
            ir,
            op,
            dimensions.iter().all(exists) && dimensions.is_sorted_by(|a, b| a < b),
            "needs to list dimensions of {} in increasing order",
            self.container.ty(ir)
        );
        ensure!(
            ir,
            op,
            coordinates.last() == Some(&(dimensions.len() as i64)),
            "needs the last size of {} to be {}",
            self.coordinates.ty(ir),
            dimensions.len()
        );

        let [full, reduced] = [Indexed::KeptAsOne, Indexed::Dropped].map(|indexed| {
            with_shape(
                self.container.ty(ir),
                &self.slices_shape(coordinates, container, indexed),
            )
        });
        let actual = self.slices.ty(ir);
        ensure!(
            ir,
            op,
            actual == full || actual == reduced,
            "needs its slices to be {full} or {reduced}, not {actual}"
        );
        Ok(())
    }
}

impl Verify for Gather {
    fn verify(self, ir: &Ir) -> Result<()> {
        self.indexing(ir).verify(ir, *self)
    }
}

impl Verify for Scatter {
    fn verify(self, ir: &Ir) -> Result<()> {
        ensure!(ir, self, self.unique(ir), "needs 'unique'");
        self.indexing(ir).verify(ir, *self)
    }
}
