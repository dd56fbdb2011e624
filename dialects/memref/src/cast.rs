//! The same memref, with other things known about it.

use hir_core::prelude::*;

use crate::{may_agree, memref_type, shapes_may_agree, verify_alignment, verify_same_memory};

/// Makes sizes, strides or the rank static or dynamic.
#[op(
    name = "memref.cast",
    traits(Pure),
    implements(Verify, NameResults),
    format = "$source attr-dict `:` type($source) `to` type($output)"
)]
pub struct Cast {
    source: Operand<AnyMemRef>,
    output: OpResult<AnyMemRef>,
}

impl Cast {
    /// Whether a memref of one type may also be of the other.
    pub fn is_possible(from: Type, to: Type) -> bool {
        Self::agree_but_for(from, to, |_| false)
    }

    /// The same, where the stride of a dimension may change if `is_free` holds of its size.
    fn agree_but_for(from: Type, to: Type, is_free: fn(i64) -> bool) -> bool {
        let Some((from, to)) = from.as_memref().zip(to.as_memref()) else {
            return false;
        };
        let layouts_may_agree = match (from.shape, to.shape) {
            (None, None) => false,
            (Some(first), Some(second)) if from.layout != to.layout => {
                from.strides().zip(to.strides()).is_some_and(|(a, b)| {
                    let mut dimensions = a
                        .strides
                        .iter()
                        .zip(&b.strides)
                        .zip(first.iter().zip(second));
                    may_agree(a.offset, b.offset)
                        && dimensions.all(|((&a, &b), (&first, &second))| {
                            may_agree(a, b) || is_free(first) || is_free(second)
                        })
                })
            }
            _ => true,
        };
        from.element == to.element
            && from.space == to.space
            && shapes_may_agree(from, to)
            && layouts_may_agree
    }
}

impl Verify for Cast {
    fn verify(self, ir: &Ir) -> Result<()> {
        let from = self.source(ir).ty(ir);
        let to = self.output(ir).ty(ir);
        verify_same_memory(ir, *self)?;
        ensure!(
            ir,
            self,
            Self::agree_but_for(from, to, |size| size == 1),
            "cannot cast {from} to {to}"
        );
        Ok(())
    }

    fn verify_strictly(self, ir: &Ir) -> Result<()> {
        let from = self.source(ir).ty(ir);
        let to = self.output(ir).ty(ir);
        ensure!(
            ir,
            self,
            Self::is_possible(from, to),
            "cannot change a stride, even of one element: {from} to {to}"
        );
        Ok(())
    }
}

/// Reaches the same memory through another memory space.
#[op(
    name = "memref.memory_space_cast",
    traits(Pure),
    implements(Verify, NameResults),
    format = "$source attr-dict `:` type($source) `to` type($output)"
)]
pub struct MemorySpaceCast {
    source: Operand<AnyMemRef>,
    output: OpResult<AnyMemRef>,
}

impl Verify for MemorySpaceCast {
    fn verify(self, ir: &Ir) -> Result<()> {
        let from = memref_type(ir, self.source(ir));
        let to = memref_type(ir, self.output(ir));
        let is_same = hir_core::types::MemRefType {
            space: to.space,
            ..from
        } == to;
        ensure!(
            ir,
            self,
            is_same,
            "changes only the memory space, so it cannot cast {} to {}",
            Type::from(from),
            Type::from(to)
        );
        Ok(())
    }
}

/// Promises that a memref's address is a multiple of a number of bytes.
#[op(
    name = "memref.assume_alignment",
    traits(NoMemoryEffect),
    implements(Verify, NameResults),
    format = "$source `,` $alignment attr-dict `:` type($source)"
)]
pub struct AssumeAlignment {
    source: Operand<RankedMemRef>,
    alignment: Property<i32>,
    #[same_type(source)]
    output: OpResult,
}

impl Verify for AssumeAlignment {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_alignment(ir, *self, Some(self.alignment(ir).into()))
    }
}

/// Promises that no two of its operands overlap, and gives them back.
#[op(
    name = "memref.distinct_objects",
    traits(NoMemoryEffect),
    implements(Verify),
    format = "$sources attr-dict `:` type($sources)"
)]
pub struct DistinctObjects {
    sources: Variadic<Operand<RankedMemRef>>,
    #[same_types(sources)]
    outputs: Variadic<OpResult>,
}

impl Verify for DistinctObjects {
    fn verify(self, ir: &Ir) -> Result<()> {
        ensure!(
            ir,
            self,
            !self.sources(ir).is_empty(),
            "needs at least one operand"
        );
        Ok(())
    }
}
