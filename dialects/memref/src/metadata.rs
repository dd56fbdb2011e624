//! Ops that read a memref's rank, sizes, strides or address.

use hir_core::prelude::*;
use hir_core::shape::{constant_dimension, shape};
use hir_core::type_constraints;
use hir_core::types::MemRefType;

use crate::StridedMemRef;
use crate::shape::memref_type;

type_constraints! {
    pub WithDimensions = "a memref that has dimensions",
        |ty| ty.as_memref().is_some() && ty.rank() != Some(0);
}

/// Gives the size of one dimension. It is undefined to ask for a dimension that does not exist.
#[op(
    name = "memref.dim",
    traits(NoMemoryEffect, ReadsOnlyShape),
    implements(NameResults, ConditionallySpeculatable, SizeQueryOpInterface),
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

impl ConditionallySpeculatable for Dim {
    fn is_always_defined(self, ir: &Ir) -> bool {
        self.known_index(ir).is_some()
    }
}

impl SizeQueryOpInterface for Dim {
    fn measured(self, ir: &Ir) -> Option<(Value, usize)> {
        Some((self.source(ir), self.known_index(ir)?))
    }
}

/// Gives the number of dimensions.
#[op(
    name = "memref.rank",
    traits(Pure, ReadsOnlyShape),
    format = "$source attr-dict `:` type($source)"
)]
pub struct Rank {
    source: Operand<AnyMemRef>,
    rank: OpResult<Index>,
}

/// Gives the address of the buffer that a memref views.
#[op(
    name = "memref.extract_aligned_pointer_as_index",
    traits(Pure, ExposesAddress),
    implements(NameResults),
    format = "$source `:` type($source) `->` type($address) attr-dict"
)]
pub struct ExtractAlignedPointerAsIndex {
    source: Operand<AnyMemRef>,
    address: OpResult<Index>,
}

/// Returns the type of a memref's base buffer, which has rank 0 and no layout.
fn buffer_of(ty: Type) -> Option<Type> {
    let buffer = MemRefType {
        shape: Some(&[]),
        layout: None,
        ..ty.as_memref()?
    };
    Some(buffer.into())
}

/// Takes a memref apart into its buffer, its offset, its sizes and its strides.
#[op(
    name = "memref.extract_strided_metadata",
    traits(Pure),
    implements(Syntax, Verify, NameResults)
)]
pub struct ExtractStridedMetadata {
    source: Operand<StridedMemRef>,
    #[type_from(source, buffer_of)]
    base_buffer: OpResult,
    offset: OpResult<Index>,
    sizes: Variadic<OpResult<Index>>,
    strides: Variadic<OpResult<Index>>,
}

impl Syntax for ExtractStridedMetadata {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let source = parser.value_name()?;
        let ty = parser.colon_type()?;
        state.add_operands([parser.resolve(source, ty)?]);
        parser.expect("->")?;
        state.result_types.extend(parser.separated(Parser::ty)?);
        parser.attributes(state)
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        printer
            .text(" ")
            .value(self.source(ir))
            .text(" : ")
            .ty(memref_type(ir, self.source(ir)).into());
        printer
            .text(" -> ")
            .types(self.results(ir).types(ir))
            .attributes(*self, &[]);
    }
}

impl Verify for ExtractStridedMetadata {
    fn verify(self, ir: &Ir) -> Result<()> {
        let rank = shape(ir, self.source(ir)).len();
        ensure!(
            ir,
            self,
            self.sizes(ir).len() == rank,
            "gives a size and a stride for each of {rank} dimensions"
        );
        Ok(())
    }
}

impl NameResults for ExtractStridedMetadata {
    fn name_results(self, ir: &Ir, name: &mut ResultNamer<'_>) {
        name(self.base_buffer(ir), format_args!("base_buffer"));
        name(self.offset(ir), format_args!("offset"));
        if let Some(first) = self.sizes(ir).next() {
            name(first, format_args!("sizes"));
        }
        if let Some(first) = self.strides(ir).next() {
            name(first, format_args!("strides"));
        }
    }
}
