//! What transforms are told about the ops.

use hir_core::prelude::*;
use hir_core::types::DYNAMIC;
use hir_core::{Arithmetic, IndexWidth, attach};

use crate::{
    AssumeAlignment, Cast, CollapseShape, Dim, DistinctObjects, ExpandShape,
    ExtractAlignedPointerAsIndex, ExtractStridedMetadata, GetGlobal, Global, Load, MemorySpaceCast,
    ReinterpretCast, Reshape, Store, SubView, Transpose, View, memref_type, shape,
};

pub(crate) fn register(registry: &mut Registry) {
    attach!(registry, MemoryAccessOpInterface: Load, Store);
    attach!(registry, ViewLikeOpInterface: Cast, MemorySpaceCast, AssumeAlignment, DistinctObjects, SubView, Transpose);
    attach!(registry, ViewLikeOpInterface: CollapseShape, ExpandShape, Reshape, View, ReinterpretCast, ExtractStridedMetadata);
    attach!(registry, GlobalAddressOpInterface: GetGlobal);
    attach!(registry, GlobalOpInterface: Global);
    registry.provide(AddressOps {
        is_measurable,
        extent,
    });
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

accesses!(Load |_, _| None, Store |store: Store, ir| Some(store.value(ir)));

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

/// Whether a view claims something of its source that may be false: a size, a stride or an alignment.
fn makes_a_claim(ir: &Ir, op: Op) -> bool {
    let Some(cast) = op.cast::<Cast>(ir) else {
        return op.is::<AssumeAlignment>(ir) || op.is::<Reshape>(ir);
    };
    let numbers = |value| {
        let memref = memref_type(ir, value);
        let layout = memref.strides()?;
        Some([memref.shape?, &layout.strides, &[layout.offset]].concat())
    };
    let [from, to] = [cast.source(ir), cast.output(ir)].map(|value| memref_type(ir, value));
    if to.shape.is_none() {
        return false;
    }
    let only_forgets = |(from, to): (Vec<i64>, Vec<i64>)| {
        from.iter()
            .zip(to)
            .all(|(&from, to)| to == from || to == DYNAMIC)
    };
    // Dynamic strides that no layout states are those of a contiguous buffer, which is a claim too.
    let keeps_layout = to.layout.is_some() || from.layout.is_none();
    !(keeps_layout
        && numbers(cast.source(ir))
            .zip(numbers(cast.output(ir)))
            .is_some_and(only_forgets))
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
            let step = |dimension| {
                kept.iter()
                    .position(|&kept| kept == dimension)
                    .map(|index| (index, strides[dimension]))
            };
            ViewKind::Window(
                offsets
                    .iter()
                    .enumerate()
                    .map(|(dimension, &offset)| (offset, step(dimension)))
                    .collect(),
            )
        };
        (
            self.source(ir),
            self.kept_dimensions(ir).map_or(ViewKind::Within, window),
        )
    }

    fn may_give_poison(self, _: &Ir) -> bool {
        false
    }
}

impl ViewLikeOpInterface for Transpose {
    fn view(self, ir: &Ir, _: usize) -> (Value, ViewKind) {
        let order = self.permutation(ir).order().unwrap_or_default();
        let step = |dimension| {
            (
                Term::index(0),
                order
                    .iter()
                    .position(|&from| from == dimension)
                    .map(|index| (index, Term::index(1))),
            )
        };
        (
            self.source(ir),
            ViewKind::Window((0..order.len()).map(step).collect()),
        )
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
}

/// Addresses in other memory spaces cannot be compared, and other elements have sizes that depend on the target.
fn is_measurable(ty: Type, index_width: IndexWidth) -> bool {
    ty.as_memref().is_some_and(|memref| {
        // The extent of indices of unknown width can be overestimated only from a known start.
        let has_known_start =
            memref.element != Type::INDEX || index_width.is_known() || memref.has_identity_layout();
        let is_plain = memref.element.width().is_some_and(|width| width <= 64);
        memref.space.is_none() && memref.strides().is_some() && is_plain && has_known_start
    })
}

fn extent(build: &mut Arithmetic<'_>, memref: Value) -> [Term; 2] {
    let ty = memref_type(build, memref);
    let sizes = shape(build, memref);
    let fewest_bits = ty
        .element
        .width_given(build.index_width().least())
        .unwrap_or(8);
    let bytes = Term::index(fewest_bits.div_ceil(8).next_power_of_two().into());
    let mut low = Term::index(0);
    let mut high = Term::index(1);
    if ty.has_identity_layout() {
        for (dimension, &size) in (0..).zip(sizes) {
            let size = if size == DYNAMIC {
                let dimension = build.value(Term::index(dimension));
                Dim::build(build.builder(), memref, dimension)
                    .size(build)
                    .into()
            } else {
                Term::index(size)
            };
            high = build.binary(IntOp::Mul, high, size);
        }
    } else {
        let indices = vec![Type::INDEX; sizes.len()];
        let parts = ExtractStridedMetadata::build(build.builder(), memref, &indices, &indices);
        (low, high) = (
            parts.offset(build).into(),
            build.binary(IntOp::Add, parts.offset(build), high),
        );
        for (size, stride) in parts
            .sizes(build)
            .zip(parts.strides(build))
            .collect::<Vec<_>>()
        {
            let last = build.binary(IntOp::Sub, size, Term::index(1));
            let reach = build.binary(IntOp::Mul, last, stride);
            for (end, side) in [
                (&mut low, IntOp::Min(Sign::Signed)),
                (&mut high, IntOp::Max(Sign::Signed)),
            ] {
                let outwards = build.binary(side, reach, Term::index(0));
                *end = build.binary(IntOp::Add, *end, outwards);
            }
        }
    }
    let pointer = ExtractAlignedPointerAsIndex::build(build.builder(), memref).address(build);
    let [start, end] = [low, high].map(|elements| {
        let offset = build.binary(IntOp::Mul, elements, bytes);
        build.binary(IntOp::Add, pointer, offset)
    });
    if ty.element != Type::INDEX || build.index_width().is_known() {
        return [start, end];
    }
    // Each element may take twice as much. If that passes the end of the address space, the extent stops there.
    let length = build.binary(IntOp::Sub, end, start);
    let wide_end = build.binary(IntOp::Add, end, length);
    let wraps = build.compare(Predicate::Ult, wide_end, end);
    [start, build.select(wraps, Term::index(-1), wide_end)]
}
