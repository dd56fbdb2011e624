//! Transfers between a vector and a slice of a tensor or a memref.
//!
//! The permutation map says along which dimension of the base each dimension of the vector runs. A
//! result of 0 repeats an element instead. The mask has the dimensions that run, in the base's order.

mod arrange;
mod syntax;
mod verify;

use hir_core::affine::{AffineExpr, AffineMap, ExprKind};
use hir_core::prelude::*;
use hir_core::{OperandField, Use};

use crate::Booleans;
use crate::constant::constant_index;
use crate::mask::enclosing_mask;
use crate::shape::{Container, Dim, Dims, MaskLanes, dims, rank, scalar, sizes, vector_of};

/// Reads a slice of a tensor or a memref. A lane gets the padding if it is masked off, or lies past
/// the end in a dimension that is not `in_bounds`. Any other lane must be in bounds.
#[op(
    name = "vector.transfer_read",
    implements(Verify, Syntax, MemoryEffectOpInterface, ConditionallySpeculatable)
)]
pub struct TransferRead {
    base: Operand<Container>,
    indices: Variadic<Operand<Index>>,
    permutation_map: Property<AffineMap<'static>>,
    padding: Operand,
    mask: Option<Operand<MaskLanes>>,
    in_bounds: Property<Booleans>,
    output: OpResult<AnyVector>,
}

/// Writes a slice of a memref, or gives a tensor with a slice replaced. A lane is left out if it is
/// masked off, or lies past the end in a dimension that is not `in_bounds`. Any other lane must be in
/// bounds.
#[op(
    name = "vector.transfer_write",
    implements(
        Verify,
        Syntax,
        MemoryEffectOpInterface,
        ConditionallySpeculatable,
        DestinationStyleOpInterface
    )
)]
pub struct TransferWrite {
    value: Operand<AnyVector>,
    base: Operand<Container>,
    indices: Variadic<Operand<Index>>,
    permutation_map: Property<AffineMap<'static>>,
    mask: Option<Operand<MaskLanes>>,
    in_bounds: Property<Booleans>,
    output: Option<OpResult<RankedTensor>>,
}

/// What a read and a write have in common.
pub(crate) struct Transfer {
    pub op: Op,
    pub base: Use,
    pub indices: SmallVec<[Value; 4]>,
    pub map: AffineMap<'static>,
    /// The op's own mask. A `vector.mask` around the op may give it another.
    pub mask: Option<Value>,
    /// The field that holds `mask`.
    pub mask_field: OperandField,
    pub in_bounds: SmallVec<[bool; 4]>,
    /// The type of the vector that is read or written.
    pub vector: Type,
}

/// A dimension of the vector that runs along a dimension of the base.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    /// The dimension of the vector.
    pub of_vector: usize,
    /// The dimension of the base.
    pub of_base: usize,
    pub dim: Dim,
}

macro_rules! transfers {
    ($($name:ident: base at $position:literal, $vector:ident, $effect:ident;)*) => {$(
        impl $name {
            pub(crate) fn transfer(self, ir: &Ir) -> Transfer {
                Transfer {
                    op: *self,
                    base: Use { op: *self, position: $position },
                    indices: self.indices(ir).collect(),
                    map: self.permutation_map(ir),
                    mask: self.mask(ir),
                    mask_field: Self::MASK,
                    in_bounds: self.in_bounds(ir).0,
                    vector: self.$vector(ir).ty(ir),
                }
            }
        }

        impl MemoryEffectOpInterface for $name {
            fn memory_effects(self, ir: &Ir) -> Effects {
                effects_on(ir, self.base(ir), EffectKind::$effect)
            }
        }

        impl ConditionallySpeculatable for $name {
            fn is_always_defined(self, ir: &Ir) -> bool {
                self.transfer(ir).is_always_defined(ir)
            }
        }
    )*};
}

transfers! {
    TransferRead: base at 0, output, Read;
    TransferWrite: base at 1, value, Write;
}

impl DestinationStyleOpInterface for TransferWrite {
    fn destinations(self, ir: &Ir) -> Values<'_> {
        Self::BASE.values(ir, *self)
    }
}

/// Returns the effect of an access to `base`, which has none if it is a tensor.
pub(crate) fn effects_on(ir: &Ir, base: Value, kind: EffectKind) -> Effects {
    if RankedTensor::allows(base.ty(ir)) {
        return Effects::new();
    }
    let target = Some(base);
    smallvec![Effect { kind, target }]
}

/// Returns the map that keeps the last `results` of `dimensions` dimensions, if there are so many.
pub(crate) fn minor_identity(dimensions: usize, results: usize) -> Option<AffineMap<'static>> {
    let first = dimensions.checked_sub(results)?;
    let results: Vec<_> = (first..dimensions)
        .map(|position| AffineExpr::dimension(position as u32))
        .collect();
    let map = AffineMap {
        dimensions: dimensions as u32,
        symbols: 0,
        results: &results,
    };
    Some(map.interned())
}

/// Returns the dimensions of `vector` that `map` makes run, in the order of the base's dimensions.
fn runs(map: AffineMap<'_>, vector: Type) -> SmallVec<[Run; 4]> {
    let mut runs = SmallVec::<[Run; 4]>::new();
    for (of_vector, (result, dim)) in map.results.iter().zip(dims(vector)).enumerate() {
        if let ExprKind::Dimension(position) = result.kind() {
            let of_base = position as usize;
            runs.push(Run {
                of_vector,
                of_base,
                dim,
            });
        }
    }
    runs.sort_by_key(|run| run.of_base);
    runs
}

/// Returns the type of the mask of a transfer of `vector` under `map`.
fn mask_type(map: AffineMap<'_>, vector: Type) -> Type {
    let mut running: Dims = runs(map, vector).iter().map(|run| run.dim).collect();
    if running.is_empty() {
        running.push(Dim::UNIT);
    }
    vector_of(&running, Type::I1)
}

impl Transfer {
    pub(crate) fn of(ir: &Ir, op: Op) -> Option<Self> {
        match op.cast::<TransferRead>(ir) {
            Some(read) => Some(read.transfer(ir)),
            None => Some(op.cast::<TransferWrite>(ir)?.transfer(ir)),
        }
    }

    pub(crate) fn base_type(&self, ir: &Ir) -> Type {
        self.base.get(ir).ty(ir)
    }

    /// Returns the dimensions of the vector that are not broadcast, in the base's order.
    pub(crate) fn runs(&self) -> SmallVec<[Run; 4]> {
        runs(self.map, self.vector)
    }

    pub(crate) fn mask_type(&self) -> Type {
        mask_type(self.map, self.vector)
    }

    pub(crate) fn is_minor_identity(&self) -> bool {
        minor_identity(self.indices.len(), self.map.results.len()) == Some(self.map)
    }

    pub(crate) fn has_broadcast(&self) -> bool {
        self.runs().len() < self.map.results.len()
    }

    /// Whether the op has a mask of its own, or stands in a `vector.mask`.
    pub(crate) fn is_masked(&self, ir: &Ir) -> bool {
        self.mask.is_some() || enclosing_mask(ir, self.op).is_some()
    }

    /// Whether the op may leave out lanes that lie past the end of the base.
    pub(crate) fn is_clipped(&self) -> bool {
        self.runs().iter().any(|run| !self.in_bounds[run.of_vector])
    }

    /// Whether the vector is made of whole elements of the base. Otherwise it reinterprets their bits.
    pub(crate) fn has_whole_elements(&self, ir: &Ir) -> bool {
        let element = self.base_type(ir).element();
        scalar(element) == scalar(self.vector)
            && dims(self.vector)[self.map.results.len()..] == *dims(element)
    }

    /// Whether the types and constants show that `length` elements fit from the index in `dimension`
    /// of the base on.
    pub(crate) fn is_known_to_fit(&self, ir: &Ir, dimension: usize, length: Dim) -> bool {
        let size = self.base_type(ir).shape().unwrap_or_default()[dimension];
        let index = constant_index(ir, self.indices[dimension]);
        !length.is_scalable
            && size >= 0
            && index.is_some_and(|index| (0..=size - length.size).contains(&index))
    }

    /// Sets which dimensions of the vector are in bounds.
    pub(crate) fn set_in_bounds(&self, ir: &mut Ir, in_bounds: SmallVec<[bool; 4]>) {
        self.op
            .set_attribute(ir, "in_bounds", Some(Booleans(in_bounds).to_attr()));
    }

    /// A memref may have been freed, and a mask may be poison. So only a plain transfer at a known
    /// place in a static tensor is sure to be defined.
    fn is_always_defined(&self, ir: &Ir) -> bool {
        let base = self.base_type(ir);
        if !RankedTensor::allows(base) || base.element_count().is_none() {
            return false;
        }
        let runs = self.runs();
        let is_defined_along = |dimension| match runs.iter().find(|run| run.of_base == dimension) {
            Some(run) if self.in_bounds[run.of_vector] => {
                self.is_known_to_fit(ir, dimension, run.dim)
            }
            _ => self.is_known_to_fit(ir, dimension, Dim::UNIT),
        };
        !self.is_masked(ir) && self.has_whole_elements(ir) && (0..rank(base)).all(is_defined_along)
    }
}

/// Returns how many leading dimensions of `vector` step from one element of `base` to another, unless
/// an element has more dimensions than `vector`.
fn transfer_rank(base: Type, vector: Type) -> Option<usize> {
    sizes(vector).len().checked_sub(sizes(base.element()).len())
}
