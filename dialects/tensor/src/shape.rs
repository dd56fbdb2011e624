//! Ops that read a tensor's rank and sizes, and the types that differ only in those.

use hir_core::prelude::*;
use hir_core::shape::constant_dimension;
use hir_core::type_constraints;

type_constraints! {
    pub WithDimensions = "a tensor that has dimensions",
        |ty| AnyTensor::allows(ty) && ty.rank() != Some(0);
}

/// Gives the size of one dimension. It is undefined to ask for a dimension that does not exist.
#[op(
    name = "tensor.dim",
    traits(NoMemoryEffect, ReadsOnlyShape),
    implements(SizeQueryOpInterface),
    format = "attr-dict $source `,` $index `:` type($source)"
)]
pub struct Dim {
    source: Operand<WithDimensions>,
    index: Operand<Index>,
    size: OpResult<Index>,
}

impl Dim {
    /// Returns the dimension that the op asks about, if the index is a constant within the rank.
    pub fn known_index(self, ir: &Ir) -> Option<usize> {
        constant_dimension(ir, self.source(ir), self.index(ir))
    }
}

impl SizeQueryOpInterface for Dim {
    fn measured(self, ir: &Ir) -> Option<(Value, usize)> {
        Some((self.source(ir), self.known_index(ir)?))
    }
}

/// Gives the number of dimensions.
#[op(
    name = "tensor.rank",
    traits(Pure, ReadsOnlyShape),
    format = "$source attr-dict `:` type($source)"
)]
pub struct Rank {
    source: Operand<AnyTensor>,
    rank: OpResult<Index>,
}

/// Returns the encoding of a tensor type.
pub(crate) fn encoding(ty: Type) -> Option<Attr> {
    match ty.kind() {
        TypeKind::Tensor { encoding, .. } => encoding,
        _ => None,
    }
}

/// Returns the tensor type of this shape that has the element type and the encoding of `ty`.
pub fn with_shape(ty: Type, shape: &[i64]) -> Type {
    Type::new(TypeKind::Tensor {
        shape: Some(shape),
        element: ty.element(),
        encoding: encoding(ty),
    })
}
