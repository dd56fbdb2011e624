//! Other ways to index the same buffer.

use hir_core::MixedList;
use hir_core::affine::{AffineMap, ExprKind};
use hir_core::attr::I64Array;
use hir_core::prelude::*;
use hir_core::types::{DYNAMIC, MemRefType, Strides};

use crate::{StridedMemRef, dynamic_count, memref_type, shape, verify_same_memory};

macro_rules! windows {
    ($($(#[$docs:meta])* $name:ident $text:literal $source:ident -> $output:ident $format:literal;)*) => {$(
        $(#[$docs])*
        #[op(name = $text, traits(Pure), implements(Verify, NameResults), format = $format)]
        pub struct $name {
            source: Operand<$source>,
            offsets: Variadic<Operand<Index>>,
            sizes: Variadic<Operand<Index>>,
            strides: Variadic<Operand<Index>>,
            static_offsets: Property<I64Array<'static>>,
            static_sizes: Property<I64Array<'static>>,
            static_strides: Property<I64Array<'static>>,
            output: OpResult<$output>,
        }

        impl $name {
            /// The offsets, the sizes and the strides.
            pub const WINDOW: [MixedList; 3] = [
                MixedList::new(Self::OFFSETS, Self::STATIC_OFFSETS),
                MixedList::new(Self::SIZES, Self::STATIC_SIZES),
                MixedList::new(Self::STRIDES, Self::STATIC_STRIDES),
            ];
        }
    )*};
}

windows! {
    /// Views a box of elements. Dimensions of size 1 may be dropped.
    SubView "memref.subview" StridedMemRef -> StridedMemRef
        "$source `` dynamic_list($offsets, $static_offsets) dynamic_list($sizes, $static_sizes)
        dynamic_list($strides, $static_strides) attr-dict `:` type($source) `to` type($output)";
    /// Views the source's buffer with a new offset, sizes and strides, whatever the source's were.
    ReinterpretCast "memref.reinterpret_cast" AnyMemRef -> StridedMemRef
        "$source `to` `offset` `` `:` dynamic_list($offsets, $static_offsets) `,` `sizes` `` `:`
        dynamic_list($sizes, $static_sizes) `,` `strides` `` `:` dynamic_list($strides, $static_strides)
        attr-dict `:` type($source) `to` type($output)";
}

fn verify_window(
    ir: &Ir,
    op: Op,
    window: [MixedList; 3],
    lengths: [usize; 3],
) -> Result<[&'static [i64]; 3]> {
    for ((list, length), what) in window
        .into_iter()
        .zip(lengths)
        .zip(["offsets", "sizes", "strides"])
    {
        list.verify(ir, op, length, what)?;
        let is_natural = list
            .constants(ir, op)
            .iter()
            .all(|&number| number >= 0 || number == DYNAMIC);
        ensure!(
            ir,
            op,
            is_natural || what == "strides",
            "cannot have negative {what}"
        );
    }
    verify_same_memory(ir, op)?;
    Ok(window.map(|list| list.constants(ir, op)))
}

impl SubView {
    /// The layout of the box, before any dimension is dropped.
    fn full_layout(self, ir: &Ir) -> Option<Strides> {
        let base = memref_type(ir, self.source(ir)).strides()?;
        let [offsets, _, strides] = Self::WINDOW.map(|list| list.constants(ir, *self));
        let scaled = |numbers: &[i64]| {
            numbers
                .iter()
                .zip(&base.strides)
                .map(|(&a, &b)| Strides::product(a, b))
                .collect::<Vec<_>>()
        };
        Some(Strides {
            offset: scaled(offsets).into_iter().fold(base.offset, Strides::sum),
            strides: scaled(strides),
        })
    }

    /// The source's dimension that each of the result's stands for, if the result has the type that it should.
    pub fn kept_dimensions(self, ir: &Ir) -> Option<Vec<usize>> {
        let full = self.full_layout(ir)?;
        let actual = memref_type(ir, self.output(ir)).strides()?;
        let mut kept = Vec::new();
        let mut wanted = shape(ir, self.output(ir))
            .iter()
            .zip(&actual.strides)
            .peekable();
        for (dimension, given) in self
            .static_sizes(ir)
            .0
            .iter()
            .zip(&full.strides)
            .enumerate()
        {
            match wanted.next_if_eq(&given) {
                Some(_) => kept.push(dimension),
                None if *given.0 == 1 => {}
                None => return None,
            }
        }
        (wanted.next().is_none() && full.offset == actual.offset).then_some(kept)
    }
}

impl Verify for SubView {
    fn verify(self, ir: &Ir) -> Result<()> {
        let extents = shape(ir, self.source(ir));
        let [offsets, sizes, strides] = verify_window(ir, *self, Self::WINDOW, [extents.len(); 3])?;
        if let Some(layout) = self.full_layout(ir)
            && self.kept_dimensions(ir).is_none()
        {
            let expected = Type::from(MemRefType {
                shape: Some(sizes),
                layout: Some(layout.to_attr()),
                ..memref_type(ir, self.source(ir))
            });
            return Err(self.error(
                ir,
                format_args!(
                    "gives {expected}, or that without dimensions of size 1, but not {}",
                    self.output(ir).ty(ir)
                ),
            ));
        }
        for (dimension, &extent) in extents
            .iter()
            .enumerate()
            .filter(|&(dimension, &extent)| extent != DYNAMIC && offsets[dimension] != DYNAMIC)
        {
            let offset = offsets[dimension];
            let size = sizes[dimension];
            let stride = strides[dimension];
            let last = (size != DYNAMIC && stride != DYNAMIC)
                .then(|| i128::from(offset) + i128::from(size - 1) * i128::from(stride));
            ensure!(
                ir,
                self,
                offset < extent && last.is_none_or(|last| last < extent.into()),
                "reaches outside dimension #{dimension}, whose size is {extent}"
            );
        }
        Ok(())
    }
}

impl Verify for ReinterpretCast {
    fn verify(self, ir: &Ir) -> Result<()> {
        let output = self.output(ir);
        let rank = shape(ir, self.output(ir)).len();
        let given = verify_window(ir, *self, Self::WINDOW, [1, rank, rank])?;
        let Some(layout) = memref_type(ir, output).strides() else {
            return Ok(());
        };
        for ((given, declared), what) in given
            .into_iter()
            .zip([&[layout.offset][..], shape(ir, output), &layout.strides])
            .zip(["offset", "sizes", "strides"])
        {
            let agrees = given
                .iter()
                .zip(declared)
                .all(|(given, declared)| *declared == DYNAMIC || given == declared);
            ensure!(
                ir,
                self,
                agrees,
                "needs its {what} to agree with {}",
                output.ty(ir)
            );
        }
        Ok(())
    }
}

/// An affine map that a format writes bare: `(d0, d1) -> (d1, d0)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Permutation(pub AffineMap<'static>);

impl Permutation {
    /// The dimension that each result is, if it names each just once.
    pub fn order(self) -> Option<Vec<usize>> {
        let position = |result: &hir_core::affine::AffineExpr| {
            if let ExprKind::Dimension(at) = result.kind() {
                Some(at as usize)
            } else {
                None
            }
        };
        let order = self
            .0
            .results
            .iter()
            .map(position)
            .collect::<Option<Vec<_>>>()?;
        let mut sorted = order.clone();
        sorted.sort_unstable();
        (self.0.symbols == 0 && sorted.into_iter().eq(0..self.0.dimensions as usize))
            .then_some(order)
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
        let Some(order) = self
            .permutation(ir)
            .order()
            .filter(|order| order.len() == sizes.len())
        else {
            return Err(self.error(
                ir,
                format_args!("needs a permutation of {} dimensions", sizes.len()),
            ));
        };
        verify_same_memory(ir, *self)?;
        let permuted = |numbers: &[i64]| {
            order
                .iter()
                .map(|&dimension| numbers[dimension])
                .collect::<Vec<_>>()
        };
        let layout = memref_type(ir, self.source(ir))
            .strides()
            .map(|base| Strides {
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
    /// One for each dynamic dimension.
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
