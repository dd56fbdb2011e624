//! Loads and stores of vectors, and the view of a buffer as vectors.

use hir_core::prelude::*;
use hir_core::shape::verify_indices;
use hir_core::types::Strides;

use crate::shape::{
    Container, FixedMaskLanes, Lanes, MaskLanes, OffsetLanes, StaticMemRef, is_scalable, rank,
    scalar, sizes,
};
use crate::transfer::effects_on;
use crate::verify::verify_updated;

/// Reads a slice of a memref along its last dimensions, or one element of a memref of vectors.
#[op(
    name = "vector.load",
    implements(Verify),
    format = "$base `[` $indices `]` attr-dict `:` type($base) `,` type($output)"
)]
pub struct Load {
    #[reads]
    base: Operand<RankedMemRef>,
    indices: Variadic<Operand<Index>>,
    #[implied(false)]
    nontemporal: Option<Property<bool>>,
    alignment: Option<Property<i64>>,
    output: OpResult<AnyVector>,
}

/// Writes a slice of a memref along its last dimensions, or one element of a memref of vectors.
#[op(
    name = "vector.store",
    implements(Verify),
    format = "$value `,` $base `[` $indices `]` attr-dict `:` type($base) `,` type($value)"
)]
pub struct Store {
    value: Operand<AnyVector>,
    #[writes]
    base: Operand<RankedMemRef>,
    indices: Variadic<Operand<Index>>,
    #[implied(false)]
    nontemporal: Option<Property<bool>>,
    alignment: Option<Property<i64>>,
}

/// Defines a load and a store that take a mask.
macro_rules! masked_accesses {
    ($($(#[$load_docs:meta])* $load:ident $load_name:literal, $(#[$store_docs:meta])* $store:ident $store_name:literal, $mask:ident;)*) => {$(
        $(#[$load_docs])*
        #[op(
            name = $load_name,
            implements(Verify),
            format = "$base `[` $indices `]` `,` $mask `,` $pass_thru attr-dict `:` type($base) `,` type($mask) `,` type($pass_thru) `into` type($output)"
        )]
        pub struct $load {
            #[reads]
            base: Operand<RankedMemRef>,
            indices: Variadic<Operand<Index>>,
            mask: Operand<$mask>,
            pass_thru: Operand<Lanes>,
            alignment: Option<Property<i64>>,
            #[same_type(pass_thru)]
            output: OpResult,
        }

        $(#[$store_docs])*
        #[op(
            name = $store_name,
            implements(Verify),
            format = "$base `[` $indices `]` `,` $mask `,` $value attr-dict `:` type($base) `,` type($mask) `,` type($value)"
        )]
        pub struct $store {
            #[writes]
            base: Operand<RankedMemRef>,
            indices: Variadic<Operand<Index>>,
            mask: Operand<$mask>,
            value: Operand<Lanes>,
            alignment: Option<Property<i64>>,
        }
    )*};
}

masked_accesses! {
    /// Reads the lanes of a slice that the mask selects, and takes the others from `pass_thru`.
    MaskedLoad "vector.maskedload",
    /// Writes the lanes of a slice that the mask selects.
    MaskedStore "vector.maskedstore",
    MaskLanes;

    /// Reads adjacent elements into the lanes that the mask selects, and takes the others from
    /// `pass_thru`.
    ExpandLoad "vector.expandload",
    /// Writes the lanes that the mask selects to adjacent elements.
    CompressStore "vector.compressstore",
    FixedMaskLanes;
}

/// Reads, for each lane that the mask selects, the element that lies at that lane's offset from the
/// indices. The other lanes come from `pass_thru`.
#[op(
    name = "vector.gather",
    implements(Verify, MemoryEffectOpInterface),
    format = "$base `[` $indices `]` ` ` `[` $offsets `]` `,` $mask `,` $pass_thru attr-dict `:` type($base) `,` type($offsets) `,` type($mask) `,` type($pass_thru) `into` type($output)"
)]
pub struct Gather {
    base: Operand<Container>,
    indices: Variadic<Operand<Index>>,
    offsets: Operand<OffsetLanes>,
    mask: Operand<MaskLanes>,
    pass_thru: Operand<Lanes>,
    alignment: Option<Property<i64>>,
    #[same_type(pass_thru)]
    output: OpResult,
}

/// Writes each lane that the mask selects to the element that lies at that lane's offset from the
/// indices. On a tensor it gives the updated tensor.
#[op(
    name = "vector.scatter",
    implements(Verify, MemoryEffectOpInterface, DestinationStyleOpInterface),
    format = "$base `[` $indices `]` ` ` `[` $offsets `]` `,` $mask `,` $value attr-dict `:` type($base) `,` type($offsets) `,` type($mask) `,` type($value) (`->` type($output)^)?"
)]
pub struct Scatter {
    base: Operand<Container>,
    indices: Variadic<Operand<Index>>,
    offsets: Operand<OffsetLanes>,
    mask: Operand<MaskLanes>,
    value: Operand<Lanes>,
    alignment: Option<Property<i64>>,
    output: Option<OpResult<RankedTensor>>,
}

impl MemoryEffectOpInterface for Gather {
    fn memory_effects(self, ir: &Ir) -> Effects {
        effects_on(ir, self.base(ir), EffectKind::Read)
    }
}

impl MemoryEffectOpInterface for Scatter {
    fn memory_effects(self, ir: &Ir) -> Effects {
        effects_on(ir, self.base(ir), EffectKind::Write)
    }
}

impl DestinationStyleOpInterface for Scatter {
    fn destinations(self, ir: &Ir) -> Values<'_> {
        Self::BASE.values(ir, *self)
    }
}

/// Implements `Verify` with the rules of every access, and then with each row's own.
macro_rules! access_rules {
    ($($name:ident |$op:ident, $ir:ident| $rules:expr;)*) => {$(
        impl Verify for $name {
            fn verify(self, $ir: &Ir) -> Result<()> {
                let $op = self;
                hir_memref::verify_alignment($ir, *self, self.alignment($ir))?;
                verify_indices($ir, *self, self.base($ir), self.indices($ir).len())?;
                $rules
            }
        }
    )*};
}

access_rules! {
    Load |op, ir| verify_slice(ir, *op, op.base(ir), op.output(ir));
    Store |op, ir| verify_slice(ir, *op, op.base(ir), op.value(ir));
    MaskedLoad |op, ir| verify_lanes(ir, *op, op.base(ir), op.output(ir), &[op.mask(ir)]);
    MaskedStore |op, ir| verify_lanes(ir, *op, op.base(ir), op.value(ir), &[op.mask(ir)]);
    ExpandLoad |op, ir| verify_packed(ir, *op, op.base(ir), op.output(ir), op.mask(ir));
    CompressStore |op, ir| verify_packed(ir, *op, op.base(ir), op.value(ir), op.mask(ir));
    Gather |op, ir| verify_lanes(ir, *op, op.base(ir), op.output(ir), &[op.offsets(ir), op.mask(ir)]);
    Scatter |op, ir| {
        verify_lanes(ir, *op, op.base(ir), op.value(ir), &[op.offsets(ir), op.mask(ir)])?;
        verify_updated(ir, *op, op.base(ir), op.output(ir))
    };
}

/// Whether the last dimension of a memref is known to have a stride of 1.
pub(crate) fn has_adjacent_elements(memref: Type) -> bool {
    memref
        .as_memref()
        .is_some_and(|memref| memref.has_adjacent_elements())
}

/// Whether the rank and the layout of `memref` allow a plain load or store of `vector`.
pub(crate) fn can_access_slice(memref: Type, vector: Type) -> bool {
    let is_single = vector.element_count() == Some(1) && !is_scalable(vector);
    rank(vector) <= rank(memref) && (is_single || has_adjacent_elements(memref))
}

/// Checks that `vector` can be loaded from `base` or stored there.
fn verify_slice(ir: &Ir, op: Op, base: Value, vector: Value) -> Result<()> {
    let memref = base.ty(ir);
    let ty = vector.ty(ir);
    ensure!(
        ir,
        op,
        rank(ty) <= rank(memref),
        "needs {memref} to have at least the rank of {ty}"
    );
    ensure!(
        ir,
        op,
        can_access_slice(memref, ty),
        "needs the last dimension of {memref} to have a stride of 1"
    );
    if memref.element() == ty {
        return Ok(());
    }
    verify_lanes(ir, op, base, vector, &[])
}

/// Checks that the lanes of `vector` are elements of `base`, and that `companions` have its shape.
fn verify_lanes(ir: &Ir, op: Op, base: Value, vector: Value, companions: &[Value]) -> Result<()> {
    let base = base.ty(ir);
    let ty = vector.ty(ir);
    ensure!(
        ir,
        op,
        base.element() == scalar(ty),
        "needs the same element type in {base} and {ty}"
    );
    for companion in companions {
        let other = companion.ty(ir);
        ensure!(
            ir,
            op,
            sizes(other) == sizes(ty),
            "needs the same shape in {other} and {ty}"
        );
    }
    Ok(())
}

/// Checks an expanding load or a compressing store. MLIR compares only the first size of the mask.
fn verify_packed(ir: &Ir, op: Op, base: Value, vector: Value, mask: Value) -> Result<()> {
    if sizes(mask.ty(ir))[0] == sizes(vector.ty(ir))[0] {
        verify_lanes(ir, op, base, vector, &[])
    } else {
        verify_lanes(ir, op, base, vector, &[mask])
    }
}

/// Views a memref with its last dimensions moved into the type of its elements, or out of it.
#[op(
    name = "vector.type_cast",
    traits(Pure),
    implements(Verify, ViewLikeOpInterface),
    format = "$source attr-dict `:` type($source) `to` type($output)"
)]
pub struct TypeCast {
    source: Operand<StaticMemRef>,
    output: OpResult<RankedMemRef>,
}

impl Verify for TypeCast {
    fn verify(self, ir: &Ir) -> Result<()> {
        let from = self.source(ir).ty(ir);
        let to = self.output(ir).ty(ir);
        let [Some(source), Some(result)] = [from, to].map(Type::as_memref) else {
            return Ok(());
        };
        let is_contiguous = source.strides() == source.shape.map(Strides::contiguous);
        ensure!(ir, self, is_contiguous, "needs {from} to be contiguous");
        ensure!(
            ir,
            self,
            result.has_identity_layout(),
            "needs {to} to have no layout"
        );
        ensure!(
            ir,
            self,
            source.space == result.space,
            "cannot change the memory space, from {from} to {to}"
        );
        ensure!(
            ir,
            self,
            scalar(source.element) == scalar(result.element),
            "needs the same scalars in {from} and {to}"
        );
        let all_sizes = |memref: Type| {
            memref
                .shape()
                .into_iter()
                .flatten()
                .chain(sizes(memref.element()))
        };
        ensure!(
            ir,
            self,
            all_sizes(from).eq(all_sizes(to)),
            "needs the same sizes in {from} and {to}, counting those of their elements"
        );
        Ok(())
    }
}

impl ViewLikeOpInterface for TypeCast {
    fn view(self, ir: &Ir, _: usize) -> (Value, ViewKind) {
        (self.source(ir), ViewKind::Within)
    }

    fn may_give_poison(self, _: &Ir) -> bool {
        false
    }
}
