//! Views that permute the dimensions of a memref, or give its bytes another type.

use hir_core::affine::{AffineMap, ExprKind};
use hir_core::prelude::*;
use hir_core::shape::{dynamic_count, shape};
use hir_core::types::{MemRefType, Strides};

use crate::StridedMemRef;
use crate::shape::memref_type;
use crate::verify::verify_same_memory;

/// An affine map that a format writes bare: `(d0, d1) -> (d1, d0)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Permutation(pub AffineMap<'static>);

impl Permutation {
    /// Returns the dimension that each result of the map names, or `None` if the map is not a
    /// permutation.
    pub fn order(self) -> Option<Vec<usize>> {
        let Self(map) = self;
        let mut order = Vec::new();
        for result in map.results {
            let ExprKind::Dimension(dimension) = result.kind() else {
                return None;
            };
            order.push(dimension as usize);
        }

        let mut sorted = order.clone();
        sorted.sort_unstable();
        let names_each_once = sorted.into_iter().eq(0..map.dimensions as usize);
        (map.symbols == 0 && names_each_once).then_some(order)
    }
}

impl AttrValue for Permutation {
    const DESCRIPTION: &'static str = "an affine map";

    fn from_attr(attr: Attr) -> Option<Self> {
        attr.to().map(Self)
    }

    fn to_attr(self) -> Attr {
        self.0.to_attr()
    }

    fn parse(parser: &mut Parser<'_>) -> Result<Attr> {
        parser.affine_map()
    }

    fn print(attr: Attr, printer: &mut Printer<'_>) {
        if let Some(map) = attr.to() {
            printer.affine_map(map);
        }
    }
}

/// Views the dimensions in another order.
#[op(
    name = "memref.transpose",
    traits(Pure),
    implements(Verify, NameResults),
    format = "$source $permutation attr-dict `:` type($source) `to` type($output)"
)]
pub struct Transpose {
    source: Operand<StridedMemRef>,
    permutation: Property<Permutation>,
    output: OpResult<StridedMemRef>,
}

impl Verify for Transpose {
    fn verify(self, ir: &Ir) -> Result<()> {
        let sizes = shape(ir, self.source(ir));
        let result = memref_type(ir, self.output(ir));
        let rank = sizes.len();
        let order = self.permutation(ir).order();
        let Some(order) = order.filter(|order| order.len() == rank) else {
            return Err(self.error(ir, format_args!("needs a permutation of {rank} dimensions")));
        };
        verify_same_memory(ir, *self)?;

        let permuted = |numbers: &[i64]| -> Vec<i64> {
            order.iter().map(|&dimension| numbers[dimension]).collect()
        };
        let source_layout = memref_type(ir, self.source(ir)).strides();
        let layout = source_layout.map(|base| Strides {
            strides: permuted(&base.strides),
            ..base
        });
        let sizes = permuted(sizes);
        let expected = Type::from(MemRefType {
            shape: Some(&sizes),
            layout: layout.as_ref().map(Strides::to_attr),
            ..result
        });
        ensure!(
            ir,
            self,
            result.shape == Some(&sizes) && result.strides() == layout,
            "gives {expected}, not {}",
            Type::from(result)
        );
        Ok(())
    }
}

/// Views bytes as elements of any type.
#[op(
    name = "memref.view",
    traits(Pure),
    implements(Verify, NameResults),
    format = "$source `[` $byte_shift `]` `` `[` $sizes `]` attr-dict `:` type($source) `to` type($output)"
)]
pub struct View {
    source: Operand<RankedMemRef>,
    byte_shift: Operand<Index>,
    /// The size of each dynamic dimension of the result.
    sizes: Variadic<Operand<Index>>,
    output: OpResult<RankedMemRef>,
}

impl Verify for View {
    fn verify(self, ir: &Ir) -> Result<()> {
        let source = memref_type(ir, self.source(ir));
        let result = memref_type(ir, self.output(ir));
        ensure!(
            ir,
            self,
            source.element == Type::I8 && shape(ir, self.source(ir)).len() == 1,
            "needs a source of i8 with one dimension"
        );
        ensure!(
            ir,
            self,
            source.has_identity_layout() && result.has_identity_layout(),
            "takes and gives memrefs with no layout"
        );
        ensure!(
            ir,
            self,
            source.space == result.space,
            "cannot change the memory space"
        );
        ensure!(
            ir,
            self,
            self.sizes(ir).len() == dynamic_count(shape(ir, self.output(ir))),
            "needs a size for each dynamic dimension of its result"
        );
        Ok(())
    }
}
