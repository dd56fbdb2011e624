//! Views that are given by a *window*: lists of offsets, sizes and strides.

use hir_core::MixedList;
use hir_core::attr::I64Array;
use hir_core::prelude::*;
use hir_core::shape::{Window, kept_dimensions, satisfies, shape};
use hir_core::types::{MemRefType, Strides};

use crate::StridedMemRef;
use crate::shape::memref_type;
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

/// Returns the layout of a window with these offsets and strides, in a memref of the layout `base`.
pub(crate) fn window_layout(base: &Strides, offsets: &[i64], strides: &[i64]) -> Strides {
    let scale = |(&number, &stride): (&i64, &i64)| Strides::product(number, stride);
    let distances = offsets.iter().zip(&base.strides).map(scale);
    Strides {
        offset: distances.fold(base.offset, Strides::sum),
        strides: strides.iter().zip(&base.strides).map(scale).collect(),
    }
}

impl SubView {
    /// Returns the layout of the result before any dimension is dropped.
    fn full_layout(self, ir: &Ir) -> Option<Strides> {
        let base = memref_type(ir, self.source(ir)).strides()?;
        Some(window_layout(
            &base,
            self.static_offsets(ir).0,
            self.static_strides(ir).0,
        ))
    }

    /// Returns, for each dimension of the result, the dimension of the source that it comes from.
    /// Returns `None` if a layout is not strided, or if the result's type does not fit the window.
    pub fn kept_dimensions(self, ir: &Ir) -> Option<Vec<usize>> {
        let full = self.full_layout(ir)?;
        let actual = memref_type(ir, self.output(ir)).strides()?;
        let in_window = self.static_sizes(ir).0.iter().zip(&full.strides);
        let result_sizes = shape(ir, self.output(ir));
        let in_result = result_sizes.iter().zip(&actual.strides);
        if full.offset != actual.offset {
            return None;
        }
        // Of dimensions that look alike, MLIR drops the first. So they are matched from the right.
        let from_right =
            kept_dimensions(in_window.rev(), in_result.rev(), |&(&size, _)| size == 1)?;
        let mirrored = |distance| full.strides.len() - 1 - distance;
        Some(from_right.into_iter().rev().map(mirrored).collect())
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
}

impl Verify for SubView {
    fn verify(self, ir: &Ir) -> Result<()> {
        let extents = shape(ir, self.source(ir));
        let window = Window::new(*self, Self::WINDOW);
        window.verify(ir, extents.len(), extents.len())?;
        verify_same_memory(ir, *self)?;
        self.verify_result_type(ir)?;
        window.verify_bounds(ir, extents)
    }
}

impl Verify for ReinterpretCast {
    fn verify(self, ir: &Ir) -> Result<()> {
        let output = self.output(ir);
        let sizes = shape(ir, output);
        Window::new(*self, Self::WINDOW).verify(ir, 1, sizes.len())?;
        verify_same_memory(ir, *self)?;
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
