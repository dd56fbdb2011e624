//! What transforms are told about the ops.

use hir_core::prelude::*;
use hir_core::types::DYNAMIC;
use hir_core::{Arithmetic, attach};

use crate::{
    AssumeAlignment, Cast, CollapseShape, Dim, DistinctObjects, ExpandShape, ExtractAlignedPointerAsIndex,
    ExtractStridedMetadata, GetGlobal, Global, Load, MemorySpaceCast, ReinterpretCast, Reshape, Store, SubView,
    Transpose, View, memref_type, shape,
};

pub(crate) fn register(registry: &mut Registry) {
    attach!(registry, MemoryAccessOpInterface: Load, Store);
    attach!(registry, ViewLikeOpInterface: Cast, MemorySpaceCast, AssumeAlignment, DistinctObjects, SubView, Transpose);
    attach!(registry, ViewLikeOpInterface: CollapseShape, ExpandShape, Reshape, View, ReinterpretCast, ExtractStridedMetadata);
    attach!(registry, GlobalAddressOpInterface: GetGlobal);
    attach!(registry, GlobalOpInterface: Global);
    registry.provide(AddressOps { is_measurable, extent });
}

macro_rules! accesses {
    ($($name:ident $stored:expr),*) => {$(
        impl MemoryAccessOpInterface for $name {
            fn access(self, ir: &Ir) -> Access<'_> {
                Access { memref: self.memref(ir), map: None, operands: self.indices(ir), stored: $stored(self, ir) }
            }

            fn alignment(self, ir: &Ir) -> Option<u64> {
                $name::alignment(self, ir).map(i64::cast_unsigned)
            }

            fn build_load(self, builder: &mut Builder<'_>) -> Value {
                let (memref, indices) = (self.memref(builder), self.indices(builder).to_vec());
                Load::build(builder, memref, &indices).output(builder)
            }

            fn build_store(self, builder: &mut Builder<'_>, value: Value) {
                let (memref, indices) = (self.memref(builder), self.indices(builder).to_vec());
                Store::build(builder, value, memref, &indices);
            }
        }
    )*};
}

accesses!(Load |_, _| None, Store |store: Store, ir| Some(store.value(ir)));

macro_rules! views {
    ($($kind:ident: $($name:ident),*;)*) => {$($(
        impl ViewLikeOpInterface for $name {
            fn view(self, ir: &Ir, position: usize) -> (Value, ViewKind) {
                (self.operand(ir, position), ViewKind::$kind)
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

impl ViewLikeOpInterface for SubView {
    fn view(self, ir: &Ir, _: usize) -> (Value, ViewKind) {
        let [offsets, _, strides] = Self::WINDOW.map(|list| list.terms(ir, *self));
        let window = |kept: Vec<usize>| {
            let step =
                |dimension| kept.iter().position(|&kept| kept == dimension).map(|index| (index, strides[dimension]));
            ViewKind::Window(offsets.iter().enumerate().map(|(dimension, &offset)| (offset, step(dimension))).collect())
        };
        (self.source(ir), self.kept_dimensions(ir).map_or(ViewKind::Within, window))
    }
}

impl ViewLikeOpInterface for Transpose {
    fn view(self, ir: &Ir, _: usize) -> (Value, ViewKind) {
        let order = self.permutation(ir).order().unwrap_or_default();
        let step = |dimension| {
            (Term::index(0), order.iter().position(|&from| from == dimension).map(|index| (index, Term::index(1))))
        };
        (self.source(ir), ViewKind::Window((0..order.len()).map(step).collect()))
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
}

/// Addresses in other memory spaces cannot be compared, and other elements have sizes that depend on the target.
fn is_measurable(ty: Type) -> bool {
    ty.as_memref().is_some_and(|memref| {
        memref.space.is_none() && memref.strides().is_some() && memref.element.width().is_some_and(|width| width <= 64)
    })
}

fn extent(build: &mut Arithmetic<'_>, memref: Value) -> [Term; 2] {
    let (ty, sizes) = (memref_type(build, memref), shape(build, memref));
    let bytes = Term::index(ty.element.size_in_bytes().unwrap_or(1) as i64);
    let (mut low, mut high) = (Term::index(0), Term::index(1));
    if ty.has_identity_layout() {
        for (dimension, &size) in (0..).zip(sizes) {
            let size = if size == DYNAMIC {
                let dimension = build.value(Term::index(dimension));
                Dim::build(build.builder(), memref, dimension).size(build).into()
            } else {
                Term::index(size)
            };
            high = build.binary(IntOp::Mul, high, size);
        }
    } else {
        let indices = vec![Type::INDEX; sizes.len()];
        let parts = ExtractStridedMetadata::build(build.builder(), memref, &indices, &indices);
        (low, high) = (parts.offset(build).into(), build.binary(IntOp::Add, parts.offset(build), high));
        for (size, stride) in parts.sizes(build).zip(parts.strides(build)).collect::<Vec<_>>() {
            let last = build.binary(IntOp::Sub, size, Term::index(1));
            let reach = build.binary(IntOp::Mul, last, stride);
            for (end, side) in [(&mut low, IntOp::Min(Sign::Signed)), (&mut high, IntOp::Max(Sign::Signed))] {
                let outwards = build.binary(side, reach, Term::index(0));
                *end = build.binary(IntOp::Add, *end, outwards);
            }
        }
    }
    let pointer = ExtractAlignedPointerAsIndex::build(build.builder(), memref).address(build);
    [low, high].map(|elements| {
        let offset = build.binary(IntOp::Mul, elements, bytes);
        build.binary(IntOp::Add, pointer, offset)
    })
}
