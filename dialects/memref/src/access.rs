//! Loads, stores and copies.

use hir_core::prelude::*;
use hir_core::shape::verify_indices;

use crate::shape::{memref_type, shapes_may_agree};
use crate::verify::verify_alignment;

/// Reads an element.
#[op(
    name = "memref.load",
    implements(Verify),
    format = "$memref `[` $indices `]` attr-dict `:` type($memref)"
)]
pub struct Load {
    #[reads]
    memref: Operand<RankedMemRef>,
    indices: Variadic<Operand<Index>>,
    #[implied(false)]
    nontemporal: Option<Property<bool>>,
    alignment: Option<Property<i64>>,
    #[type_from(memref, memref_element)]
    output: OpResult,
}

impl Verify for Load {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_alignment(ir, *self, self.alignment(ir))?;
        verify_indices(ir, *self, self.memref(ir), self.indices(ir).len())
    }
}

/// Writes an element.
#[op(
    name = "memref.store",
    implements(Verify),
    format = "$value `,` $memref `[` $indices `]` attr-dict `:` type($memref)"
)]
pub struct Store {
    #[type_from(memref, memref_element)]
    value: Operand,
    #[writes]
    memref: Operand<RankedMemRef>,
    indices: Variadic<Operand<Index>>,
    #[implied(false)]
    nontemporal: Option<Property<bool>>,
    alignment: Option<Property<i64>>,
}

impl Verify for Store {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_alignment(ir, *self, self.alignment(ir))?;
        verify_indices(ir, *self, self.memref(ir), self.indices(ir).len())
    }
}

/// Copies every element into another memref of the same shape.
#[op(
    name = "memref.copy",
    implements(Verify),
    format = "$source `,` $target attr-dict `:` type($source) `to` type($target)"
)]
pub struct CopyOp {
    #[reads]
    source: Operand<AnyMemRef>,
    #[writes]
    target: Operand<AnyMemRef>,
}

impl Verify for CopyOp {
    fn verify(self, ir: &Ir) -> Result<()> {
        let source = memref_type(ir, self.source(ir));
        let target = memref_type(ir, self.target(ir));
        let fits = source.element == target.element && shapes_may_agree(source, target);
        ensure!(
            ir,
            self,
            fits,
            "needs the same shape and elements in {} and {}",
            Type::from(source),
            Type::from(target)
        );
        Ok(())
    }
}
