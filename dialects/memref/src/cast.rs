//! Ops that give back the same memref, with a different type or with a promise about it.

use hir_core::prelude::*;
use hir_core::shape::may_agree;
use hir_core::types::MemRefType;

use crate::shape::{memref_type, shapes_may_agree};
use crate::verify::{verify_alignment, verify_same_memory};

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
    /// Whether a memref of type `from` may also have the type `to` at run time.
    pub fn is_possible(from: Type, to: Type) -> bool {
        types_may_agree(from, to, UnitStrides::MustAgree)
    }
}

/// How a cast treats the stride of a dimension of size 1, which never affects an address.
#[derive(Clone, Copy, PartialEq)]
enum UnitStrides {
    MustAgree,
    MayDiffer,
}

fn types_may_agree(from: Type, to: Type, unit_strides: UnitStrides) -> bool {
    let (Some(from), Some(to)) = (from.as_memref(), to.as_memref()) else {
        return false;
    };
    from.element == to.element
        && from.space == to.space
        && shapes_may_agree(from, to)
        && layouts_may_agree(from, to, unit_strides)
}

/// Whether the offsets and strides of two memref types may be equal at run time.
fn layouts_may_agree(from: MemRefType<'_>, to: MemRefType<'_>, unit_strides: UnitStrides) -> bool {
    let (Some(from_sizes), Some(to_sizes)) = (from.shape, to.shape) else {
        // A cast needs at least one ranked side.
        return from.shape.is_some() || to.shape.is_some();
    };
    if from.layout == to.layout {
        return true;
    }
    let (Some(from), Some(to)) = (from.strides(), to.strides()) else {
        return false;
    };

    let strides = from.strides.iter().zip(&to.strides);
    let sizes = from_sizes.iter().zip(to_sizes);
    may_agree(from.offset, to.offset)
        && strides
            .zip(sizes)
            .all(|((&from_stride, &to_stride), (&from_size, &to_size))| {
                let is_unit = from_size == 1 || to_size == 1;
                may_agree(from_stride, to_stride)
                    || (is_unit && unit_strides == UnitStrides::MayDiffer)
            })
}

impl Verify for Cast {
    fn verify(self, ir: &Ir) -> Result<()> {
        let from = self.source(ir).ty(ir);
        let to = self.output(ir).ty(ir);
        verify_same_memory(ir, *self)?;
        ensure!(
            ir,
            self,
            types_may_agree(from, to, UnitStrides::MayDiffer),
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
        let expected = MemRefType {
            space: to.space,
            ..from
        };
        ensure!(
            ir,
            self,
            expected == to,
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
