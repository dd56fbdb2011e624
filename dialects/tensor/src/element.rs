//! Ops that read or replace one element.

use hir_core::Use;
use hir_core::prelude::*;
use hir_core::shape::verify_indices;

/// Gives an element. An index that is out of bounds is undefined.
#[op(
    name = "tensor.extract",
    traits(NoMemoryEffect),
    format = "$source `[` $indices `]` attr-dict `:` type($source)"
)]
pub struct Extract {
    source: Operand<RankedTensor>,
    indices: Variadic<Operand<Index>>,
    #[type_from(source, element_of)]
    output: OpResult,
}

/// Gives the destination with one element replaced. An index that is out of bounds is undefined.
#[op(
    name = "tensor.insert",
    traits(NoMemoryEffect),
    format = "$value `into` $destination `[` $indices `]` attr-dict `:` type($destination)"
)]
pub struct Insert {
    #[type_from(destination, element_of)]
    value: Operand,
    destination: Operand<RankedTensor>,
    indices: Variadic<Operand<Index>>,
    #[same_type(destination)]
    output: OpResult,
}

impl Verify for Extract {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_indices(ir, *self, self.source(ir), self.indices(ir).len())
    }
}

impl Verify for Insert {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_indices(ir, *self, self.destination(ir), self.indices(ir).len())
    }
}

/// Returns the box of the one element at `indices`.
pub(crate) fn element_axes(indices: Values<'_>) -> impl Iterator<Item = SubsetAxis> {
    indices.map(|index| SubsetAxis::run(index, 1))
}

/// Returns the use of the operand of `op` at `position`.
pub(crate) fn operand_use(op: Op, position: usize) -> Use {
    Use { op, position }
}

impl SubsetOpInterface for Extract {
    fn subset(self, ir: &Ir) -> Option<Subset> {
        Some(Subset::read(
            operand_use(*self, 0),
            element_axes(self.indices(ir)),
        ))
    }
}

impl SubsetOpInterface for Insert {
    fn subset(self, ir: &Ir) -> Option<Subset> {
        let axes = element_axes(self.indices(ir));
        Some(Subset::write(
            operand_use(*self, 1),
            axes,
            operand_use(*self, 0),
        ))
    }
}

impl DestinationStyleOpInterface for Insert {
    fn destinations(self, ir: &Ir) -> Values<'_> {
        Self::DESTINATION.values(ir, *self)
    }
}
