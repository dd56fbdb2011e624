//! Views that are given by a *window*: lists of offsets, sizes and strides.

use hir_core::MixedList;
use hir_core::attr::I64Array;
use hir_core::prelude::*;
use hir_core::types::{DYNAMIC, MemRefType, Strides};

use crate::StridedMemRef;
use crate::shape::{memref_type, satisfies, shape};
use crate::verify::verify_same_memory;

/// Defines one op for each row: its struct, its name in IR text, its type constraints and its
/// format.
macro_rules! windows {
    ($(
        $(#[$docs:meta])*
        $name:ident $text:literal $source:ident -> $output:ident $format:literal;
    )*) => {$(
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
    /// Views a strided rectangular part of the source. Dimensions of size 1 may be dropped.
    SubView "memref.subview" StridedMemRef -> StridedMemRef
        "$source `` dynamic_list($offsets, $static_offsets) dynamic_list($sizes, $static_sizes)
        dynamic_list($strides, $static_strides) attr-dict `:` type($source) `to` type($output)";
    /// Views the source's buffer with a new offset, sizes and strides, ignoring the source's own.
    ReinterpretCast "memref.reinterpret_cast" AnyMemRef -> StridedMemRef
        "$source `to` `offset` `` `:` dynamic_list($offsets, $static_offsets) `,` `sizes` `` `:`
        dynamic_list($sizes, $static_sizes) `,` `strides` `` `:` dynamic_list($strides, $static_strides)
        attr-dict `:` type($source) `to` type($output)";
}

/// Checks a list that must have `length` entries, none of them negative. `noun` names the list.
fn verify_non_negative(ir: &Ir, op: Op, list: MixedList, length: usize, noun: &str) -> Result<()> {
    list.verify(ir, op, length, noun)?;
    let constants = list.constants(ir, op);
    ensure!(
        ir,
        op,
        constants
            .iter()
            .all(|&number| number >= 0 || number == DYNAMIC),
        "cannot have negative {noun}"
    );
    Ok(())
}

/// Checks a window that must have `offset_count` offsets, and `rank` sizes and strides.
fn verify_window(
    ir: &Ir,
    op: Op,
    window: [MixedList; 3],
    offset_count: usize,
    rank: usize,
) -> Result<()> {
    let [offsets, sizes, strides] = window;
    verify_non_negative(ir, op, offsets, offset_count, "offsets")?;
    verify_non_negative(ir, op, sizes, rank, "sizes")?;
    strides.verify(ir, op, rank, "strides")?;
    verify_same_memory(ir, op)
}

impl SubView {
    /// Returns the layout of the result before any dimension is dropped.
    fn full_layout(self, ir: &Ir) -> Option<Strides> {
        let base = memref_type(ir, self.source(ir)).strides()?;
        let scaled = |numbers: &'static [i64]| {
            let pairs = numbers.iter().zip(&base.strides);
            pairs.map(|(&number, &stride)| Strides::product(number, stride))
        };
        Some(Strides {
            offset: scaled(self.static_offsets(ir).0).fold(base.offset, Strides::sum),
            strides: scaled(self.static_strides(ir).0).collect(),
        })
    }

    /// Returns, for each dimension of the result, the dimension of the source that it comes from.
    /// Returns `None` if a layout is not strided, or if the result's type does not fit the window.
    pub fn kept_dimensions(self, ir: &Ir) -> Option<Vec<usize>> {
        let full = self.full_layout(ir)?;
        let actual = memref_type(ir, self.output(ir)).strides()?;
        let in_window = self.static_sizes(ir).0.iter().zip(&full.strides);
        let result_sizes = shape(ir, self.output(ir));
        let mut in_result = result_sizes.iter().zip(&actual.strides).peekable();

        let mut kept = Vec::new();
        for (dimension, (size, stride)) in in_window.enumerate() {
            if in_result.next_if_eq(&(size, stride)).is_some() {
                kept.push(dimension);
            } else if *size != 1 {
                return None;
            }
        }
        if in_result.next().is_some() || full.offset != actual.offset {
            return None;
        }
        Some(kept)
    }

    fn verify_result_type(self, ir: &Ir) -> Result<()> {
        let Some(layout) = self.full_layout(ir) else {
            return Ok(());
        };
        if self.kept_dimensions(ir).is_some() {
            return Ok(());
        }

        let expected = Type::from(MemRefType {
            shape: Some(self.static_sizes(ir).0),
            layout: Some(layout.to_attr()),
            ..memref_type(ir, self.source(ir))
        });
        let actual = self.output(ir).ty(ir);
        Err(self.error(
            ir,
            format_args!(
                "gives {expected}, or that without dimensions of size 1, but not {actual}"
            ),
        ))
    }

    /// Checks that the window stays inside the source, as far as its static parts show.
    fn verify_bounds(self, ir: &Ir) -> Result<()> {
        let offsets = self.static_offsets(ir).0;
        let sizes = self.static_sizes(ir).0;
        let strides = self.static_strides(ir).0;
        for (dimension, &extent) in shape(ir, self.source(ir)).iter().enumerate() {
            let offset = offsets[dimension];
            if extent == DYNAMIC || offset == DYNAMIC {
                continue;
            }

            let size = sizes[dimension];
            let stride = strides[dimension];
            let mut is_inside = offset < extent;
            if size != DYNAMIC && stride != DYNAMIC {
                let last = i128::from(offset) + i128::from(size - 1) * i128::from(stride);
                is_inside &= last < i128::from(extent);
            }
            ensure!(
                ir,
                self,
                is_inside,
                "reaches outside dimension #{dimension}, whose size is {extent}"
            );
        }
        Ok(())
    }
}

impl Verify for SubView {
    fn verify(self, ir: &Ir) -> Result<()> {
        let rank = shape(ir, self.source(ir)).len();
        verify_window(ir, *self, Self::WINDOW, rank, rank)?;
        self.verify_result_type(ir)?;
        self.verify_bounds(ir)
    }
}

impl Verify for ReinterpretCast {
    fn verify(self, ir: &Ir) -> Result<()> {
        let output = self.output(ir);
        let sizes = shape(ir, output);
        verify_window(ir, *self, Self::WINDOW, 1, sizes.len())?;
        let Some(layout) = memref_type(ir, output).strides() else {
            return Ok(());
        };

        let verify_list = |given: I64Array<'_>, declared: &[i64], noun: &str| {
            ensure!(
                ir,
                self,
                satisfies(given.0, declared),
                "needs its {noun} to agree with {}",
                output.ty(ir)
            );
            Ok(())
        };
        verify_list(self.static_offsets(ir), &[layout.offset], "offset")?;
        verify_list(self.static_sizes(ir), sizes, "sizes")?;
        verify_list(self.static_strides(ir), &layout.strides, "strides")
    }
}
