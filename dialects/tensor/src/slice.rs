//! Ops that read or replace a *slice*: the box of elements that a window picks. The slice's type may
//! leave out dimensions of size 1.

use hir_core::MixedList;
use hir_core::attr::I64Array;
use hir_core::prelude::*;
use hir_core::shape::{Window, kept_dimensions, shape, verify_same_element};

use crate::element::operand_use;

/// Gives a slice of the source. It is undefined if the window leaves the source.
#[op(
    name = "tensor.extract_slice",
    traits(NoMemoryEffect),
    format = "$source `` dynamic_list($offsets, $static_offsets) dynamic_list($sizes, $static_sizes)
        dynamic_list($strides, $static_strides) attr-dict `:` type($source) `to` type($output)"
)]
pub struct ExtractSlice {
    source: Operand<RankedTensor>,
    offsets: Variadic<Operand<Index>>,
    sizes: Variadic<Operand<Index>>,
    strides: Variadic<Operand<Index>>,
    static_offsets: Property<I64Array<'static>>,
    static_sizes: Property<I64Array<'static>>,
    static_strides: Property<I64Array<'static>>,
    output: OpResult<RankedTensor>,
}

/// Defines one op for each row: its struct, its name in IR text, its traits and its result.
macro_rules! insertions {
    ($($(#[$docs:meta])* $name:ident $text:literal $traits:tt { $($result:tt)* })*) => {$(
        $(#[$docs])*
        #[op(
            name = $text,
            traits $traits,
            format = "$source `into` $destination `` dynamic_list($offsets, $static_offsets)
                dynamic_list($sizes, $static_sizes) dynamic_list($strides, $static_strides) attr-dict
                `:` type($source) `into` type($destination)"
        )]
        pub struct $name {
            source: Operand<RankedTensor>,
            destination: Operand<RankedTensor>,
            offsets: Variadic<Operand<Index>>,
            sizes: Variadic<Operand<Index>>,
            strides: Variadic<Operand<Index>>,
            static_offsets: Property<I64Array<'static>>,
            static_sizes: Property<I64Array<'static>>,
            static_strides: Property<I64Array<'static>>,
            $($result)*
        }
    )*};
}

insertions! {
    /// Gives the destination with a slice replaced by the source. It is undefined if the window
    /// leaves the destination, or if the source has other sizes.
    InsertSlice "tensor.insert_slice" (NoMemoryEffect) {
        #[same_type(destination)]
        output: OpResult,
    }
    /// Replaces a slice of a tensor that the iterations of a parallel loop share, as
    /// `tensor.insert_slice` does. An element that is replaced twice is unspecified.
    ParallelInsertSlice "tensor.parallel_insert_slice" () {}
}

/// What the ops on slices have in common.
#[derive(Clone, Copy)]
pub(crate) struct Slicing {
    pub(crate) window: Window,
    /// The tensor in which the window lies.
    pub(crate) container: Value,
    /// The tensor that is read from the window, or written to it.
    pub(crate) slice: Value,
}

/// Gives each op its window. A row names the op's container and its slice.
macro_rules! slicings {
    ($($name:ident $container:ident $slice:ident;)*) => {$(
        impl $name {
            /// The offsets, the sizes and the strides.
            pub const WINDOW: [MixedList; 3] = [
                MixedList::new(Self::OFFSETS, Self::STATIC_OFFSETS),
                MixedList::new(Self::SIZES, Self::STATIC_SIZES),
                MixedList::new(Self::STRIDES, Self::STATIC_STRIDES),
            ];

            pub(crate) fn slicing(self, ir: &Ir) -> Slicing {
                Slicing {
                    window: Window::new(*self, Self::WINDOW),
                    container: self.$container(ir),
                    slice: self.$slice(ir),
                }
            }
        }
    )*};
}

slicings! {
    ExtractSlice source output;
    InsertSlice destination source;
    ParallelInsertSlice destination source;
}

impl Slicing {
    /// Returns the sizes of the window, as far as they are static.
    pub(crate) fn static_sizes(self, ir: &Ir) -> &'static [i64] {
        self.window.sizes.constants(ir, self.window.op)
    }

    /// Returns, for each dimension of the slice, the dimension of the window that it stands for.
    /// Returns `None` if the slice's type does not fit the window, which the verifier rules out.
    pub(crate) fn kept_dimensions(self, ir: &Ir) -> Option<Vec<usize>> {
        kept_dimensions(self.static_sizes(ir), shape(ir, self.slice), |&&size| {
            size == 1
        })
    }

    fn verify(self, ir: &Ir) -> Result<()> {
        let op = self.window.op;
        let extents = shape(ir, self.container);
        self.window.verify(ir, extents.len(), extents.len())?;
        verify_same_element(ir, op, self.container, self.slice)?;
        let actual = self.slice.ty(ir);
        ensure!(
            ir,
            op,
            self.kept_dimensions(ir).is_some(),
            "needs its slice to be {}, or that without dimensions of size 1, but not {actual}",
            Type::tensor(self.static_sizes(ir), actual.element())
        );
        self.window.verify_bounds(ir, extents)
    }
}

impl Verify for ExtractSlice {
    fn verify(self, ir: &Ir) -> Result<()> {
        self.slicing(ir).verify(ir)
    }
}

impl Verify for InsertSlice {
    fn verify(self, ir: &Ir) -> Result<()> {
        self.slicing(ir).verify(ir)
    }
}

impl Verify for ParallelInsertSlice {
    fn verify(self, ir: &Ir) -> Result<()> {
        let may_combine =
            |parent: Op| parent.has::<CombinesInParallel>(ir) || !parent.is_registered(ir);
        ensure!(
            ir,
            self,
            self.parent(ir).is_some_and(may_combine),
            "must stand directly inside an op such as 'scf.forall.in_parallel'"
        );
        self.slicing(ir).verify(ir)
    }
}

impl SubsetOpInterface for ExtractSlice {
    fn subset(self, ir: &Ir) -> Option<Subset> {
        Some(Subset::read(
            operand_use(*self, 0),
            self.slicing(ir).window.axes(ir),
        ))
    }
}

impl SubsetOpInterface for InsertSlice {
    fn subset(self, ir: &Ir) -> Option<Subset> {
        let axes = self.slicing(ir).window.axes(ir);
        Some(Subset::write(
            operand_use(*self, 1),
            axes,
            operand_use(*self, 0),
        ))
    }
}

impl DestinationStyleOpInterface for InsertSlice {
    fn destinations(self, ir: &Ir) -> Values<'_> {
        Self::DESTINATION.values(ir, *self)
    }
}

impl ParallelCombiningOpInterface for ParallelInsertSlice {
    fn updated_destination(self, ir: &Ir) -> Value {
        self.destination(ir)
    }

    fn build_update(self, builder: &mut Builder<'_>, destination: Value) -> Value {
        let offsets = self.offsets(builder).to_vec();
        let sizes = self.sizes(builder).to_vec();
        let strides = self.strides(builder).to_vec();
        let insertion = InsertSlice::build(
            builder,
            self.source(builder),
            destination,
            &offsets,
            &sizes,
            &strides,
            self.static_offsets(builder),
            self.static_sizes(builder),
            self.static_strides(builder),
        );
        insertion.inherit_attributes(builder, *self);
        insertion.output(builder)
    }
}

impl MemoryEffectOpInterface for ParallelInsertSlice {
    fn memory_effects(self, ir: &Ir) -> Effects {
        smallvec![Effect {
            kind: EffectKind::Write,
            target: Some(self.destination(ir)),
        }]
    }
}
