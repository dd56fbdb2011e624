//! The interfaces through which analyses and transformations read the dialect's ops.

use hir_core::attach;
use hir_core::prelude::*;
use hir_core::shape::satisfies;

use crate::shape::memref_type;
use crate::{
    Alloc, Alloca, AssumeAlignment, Cast, CollapseShape, DistinctObjects, ExpandShape,
    ExtractStridedMetadata, GetGlobal, Global, Load, MemorySpaceCast, ReinterpretCast, Reshape,
    Store, SubView, Transpose, View, extent,
};

pub(crate) fn register(registry: &mut Registry) {
    attach!(registry, MemoryAccessOpInterface: Load, Store);
    attach!(registry, ViewLikeOpInterface:
        Cast, MemorySpaceCast, AssumeAlignment, DistinctObjects, SubView, Transpose,
        CollapseShape, ExpandShape, Reshape, View, ReinterpretCast, ExtractStridedMetadata
    );
    attach!(registry, GlobalAddressOpInterface: GetGlobal);
    attach!(registry, GlobalOpInterface: Global);
    registry.provide_for("memref", |ty| ty.as_memref().is_some(), extent::ADDRESS_OPS);
}

/// Implements `MemoryAccessOpInterface`. Each op comes with a function that returns the value
/// that it stores, if any.
macro_rules! accesses {
    ($($name:ident $stored:expr;)*) => {$(
        impl MemoryAccessOpInterface for $name {
            fn access(self, ir: &Ir) -> Access<'_> {
                Access {
                    memref: self.memref(ir),
                    map: None,
                    operands: self.indices(ir),
                    stored: $stored(self, ir),
                }
            }

            fn alignment(self, ir: &Ir) -> Option<u64> {
                $name::alignment(self, ir).map(i64::cast_unsigned)
            }

            fn build_load(self, builder: &mut Builder<'_>) -> Value {
                let memref = self.memref(builder);
                let indices = self.indices(builder).to_vec();
                let load = Load::build(builder, memref, &indices);
                let alignment = $name::alignment(self, builder);
                load.set_alignment(builder, alignment);
                load.output(builder)
            }

            fn build_store(self, builder: &mut Builder<'_>, value: Value) {
                let memref = self.memref(builder);
                let indices = self.indices(builder).to_vec();
                let alignment = $name::alignment(self, builder);
                Store::build(builder, value, memref, &indices).set_alignment(builder, alignment);
            }
        }
    )*};
}

accesses! {
    Load |_, _| None;
    Store |store: Store, ir| Some(store.value(ir));
}

/// Implements `ResultSizesOpInterface` for ops whose field `sizes` has the dynamic sizes.
macro_rules! sized_by_operands {
    ($($name:ident),*) => {$(
        impl ResultSizesOpInterface for $name {
            fn result_size(self, ir: &Ir, position: usize, dimension: usize) -> Option<Size> {
                Size::among(ir, self.sizes(ir), self.result(ir, position), dimension)
            }
        }
    )*};
}

sized_by_operands!(Alloc, Alloca, View, SubView);

impl ResultSizesOpInterface for ReinterpretCast {
    fn result_size(self, ir: &Ir, _: usize, dimension: usize) -> Option<Size> {
        let [_, sizes, _] = Self::WINDOW;
        sizes
            .terms(ir, *self)
            .get(dimension)
            .copied()
            .map(Size::Term)
    }
}

impl ResultSizesOpInterface for Cast {
    fn result_size(self, ir: &Ir, _: usize, dimension: usize) -> Option<Size> {
        let source = self.source(ir);
        source.ty(ir).rank().map(|_| Size::Of(source, dimension))
    }
}

/// Implements `ViewLikeOpInterface` for ops whose `ViewKind` is always the same.
macro_rules! views {
    ($($kind:ident: $($name:ident),*;)*) => {$($(
        impl ViewLikeOpInterface for $name {
            fn view(self, ir: &Ir, position: usize) -> (Value, ViewKind) {
                (self.operand(ir, position), ViewKind::$kind)
            }

            fn may_give_poison(self, ir: &Ir) -> bool {
                makes_a_claim(ir, *self)
            }
        }
    )*)*};
}

views! {
    Same: Cast, MemorySpaceCast, AssumeAlignment;
    Distinct: DistinctObjects;
    Within: CollapseShape, ExpandShape, Reshape, View;
    Buffer: ReinterpretCast, ExtractStridedMetadata;
}

/// Whether a view claims a size, a stride or an alignment that its source may not have.
fn makes_a_claim(ir: &Ir, op: Op) -> bool {
    match op.cast::<Cast>(ir) {
        Some(cast) => !only_forgets(ir, cast),
        None => op.is::<AssumeAlignment>(ir) || op.is::<Reshape>(ir),
    }
}

/// Whether the source's type implies everything that the result's type says.
pub(crate) fn only_forgets(ir: &Ir, cast: Cast) -> bool {
    let from = memref_type(ir, cast.source(ir));
    let to = memref_type(ir, cast.output(ir));
    let Some(to_sizes) = to.shape else {
        return true;
    };
    // A type without a layout claims a contiguous buffer, even if its strides are dynamic.
    if to.layout.is_none() && from.layout.is_some() {
        return false;
    }

    let (Some(from_sizes), Some(from_layout), Some(to_layout)) =
        (from.shape, from.strides(), to.strides())
    else {
        return false;
    };
    satisfies(from_sizes, to_sizes)
        && satisfies(&from_layout.strides, &to_layout.strides)
        && satisfies(&[from_layout.offset], &[to_layout.offset])
}

impl ViewLikeOpInterface for SubView {
    fn view(self, ir: &Ir, _: usize) -> (Value, ViewKind) {
        let Some(kept) = self.kept_dimensions(ir) else {
            return (self.source(ir), ViewKind::Within);
        };
        let [offsets, _, strides] = Self::WINDOW;
        let offsets = offsets.terms(ir, *self);
        let strides = strides.terms(ir, *self);

        let window = offsets
            .iter()
            .enumerate()
            .map(|(dimension, &offset)| WindowAxis {
                offset,
                dimension: kept.iter().position(|&kept| kept == dimension),
                stride: strides[dimension],
            });
        (self.source(ir), ViewKind::Window(window.collect()))
    }

    fn may_give_poison(self, _: &Ir) -> bool {
        false
    }
}

impl ViewLikeOpInterface for Transpose {
    fn view(self, ir: &Ir, _: usize) -> (Value, ViewKind) {
        // The verifier has checked that the map is a permutation.
        let order = self.permutation(ir).order().unwrap_or_default();
        let window = (0..order.len()).map(|dimension| WindowAxis {
            offset: Term::index(0),
            dimension: order.iter().position(|&from| from == dimension),
            stride: Term::index(1),
        });
        (self.source(ir), ViewKind::Window(window.collect()))
    }

    fn may_give_poison(self, _: &Ir) -> bool {
        false
    }
}

impl GlobalAddressOpInterface for GetGlobal {
    fn global_name(self, ir: &Ir) -> Name {
        self.global(ir).0
    }
}

impl GlobalOpInterface for Global {
    fn is_read_only(self, ir: &Ir) -> bool {
        self.constant(ir)
    }

    fn initial_elements(self, ir: &Ir) -> Option<Attr> {
        self.initial_value(ir)
    }
}
