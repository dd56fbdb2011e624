//! One view of the ops that read or write an element of a buffer, and those that read or write a
//! subset of a buffer, a tensor or a vector.
//!
//! The element or the subset is the accessor's *cell*, and whatever holds it is the *container*.

use std::ops::Deref;

use hir_core::affine::AffineMap;
use hir_core::interfaces::{MemoryAccess, Subset, SubsetAccess};
use hir_core::{Attr, Builder, Ir, Name, Op, SmallVec, Type, Use, Value};

use crate::address::has_distinct_elements;

/// An op that does nothing but read or write one cell. It stays one when its operands are moved or
/// replaced by equal values, although [`Accessor::of`] may no longer be able to tell.
#[derive(Clone, Copy, Debug)]
pub enum Accessor {
    /// A load or a store of one element of a buffer.
    Element(MemoryAccess),
    /// A read or a write of a subset. The op's [`SubsetAccess::subset`] is not `None`.
    Subset(SubsetAccess),
}

impl Deref for Accessor {
    type Target = Op;

    fn deref(&self) -> &Op {
        match self {
            Self::Element(op) => op,
            Self::Subset(op) => op,
        }
    }
}

impl From<MemoryAccess> for Accessor {
    fn from(op: MemoryAccess) -> Self {
        Self::Element(op)
    }
}

fn subset_of(ir: &Ir, op: SubsetAccess) -> Subset {
    op.subset(ir).expect("an accessor has a subset")
}

impl Accessor {
    /// Returns the accessor that `op` is. If `op` stands in another op that speaks for it, as a
    /// transfer does in a mask, that other op is the accessor.
    ///
    /// A write that may reach one element twice is no accessor, since its cell may not end up with
    /// the value that is written.
    #[inline]
    pub fn of(ir: &Ir, op: Op) -> Option<Self> {
        if let Some(op) = op.interface::<MemoryAccess>(ir) {
            return Some(Self::Element(op));
        }
        let inner = op.interface::<SubsetAccess>(ir)?;
        let wrapper = op
            .parent(ir)
            .and_then(|parent| parent.interface::<SubsetAccess>(ir));
        let op = wrapper.unwrap_or(inner);

        let subset = op.subset(ir)?;
        let writes_in_place =
            subset.written.is_some() && subset.container.get(ir).ty(ir).as_reference().is_some();
        let result_count = if writes_in_place { 0 } else { 1 };
        let is_accessor = op.results(ir).len() == result_count
            && op.keeps_to_subset(ir)
            && (subset.written.is_none() || has_distinct_elements(ir, &subset));
        is_accessor.then_some(Self::Subset(op))
    }

    /// Returns the subset, unless the cell is an element of a buffer.
    pub fn subset(self, ir: &Ir) -> Option<Subset> {
        match self {
            Self::Element(_) => None,
            Self::Subset(op) => Some(subset_of(ir, op)),
        }
    }

    /// Returns the memref, the tensor or the vector that holds the cell.
    #[inline]
    pub fn container(self, ir: &Ir) -> Value {
        match self {
            Self::Element(op) => op.access(ir).memref,
            Self::Subset(op) => subset_of(ir, op).container.get(ir),
        }
    }

    /// Whether the container is a buffer. A write to any other container gives a new one.
    #[inline]
    pub fn is_in_memory(self, ir: &Ir) -> bool {
        matches!(self, Self::Element(_)) || self.container(ir).ty(ir).as_reference().is_some()
    }

    /// Returns the value that a write puts in the cell. A read has `None`.
    #[inline]
    pub fn stored(self, ir: &Ir) -> Option<Value> {
        match self {
            Self::Element(op) => op.access(ir).stored,
            Self::Subset(op) => Some(subset_of(ir, op).written?.get(ir)),
        }
    }

    /// Whether the op writes the cell.
    #[inline]
    pub fn is_store(self, ir: &Ir) -> bool {
        self.stored(ir).is_some()
    }

    /// Returns the value that is written, or else the value that is read.
    pub fn content(self, ir: &Ir) -> Value {
        self.stored(ir).unwrap_or_else(|| self.result(ir, 0))
    }

    /// Returns the type of the value that is read or written.
    pub fn cell_type(self, ir: &Ir) -> Type {
        self.content(ir).ty(ir)
    }

    /// Returns every value that the op needs, but for the container and the stored value: indices,
    /// sizes, a mask and padding.
    pub fn address_operands(self, ir: &Ir) -> SmallVec<[Value; 4]> {
        let subset = match self {
            Self::Element(op) => return op.access(ir).operands.collect(),
            Self::Subset(op) => subset_of(ir, op),
        };
        self.inputs(ir)
            .filter(|&input| input != subset.container && Some(input) != subset.written)
            .map(|input: Use| input.get(ir))
            .collect()
    }

    /// Returns everything that the op specifies beside its address: its alignment, whether it is
    /// `nontemporal`, and any attributes.
    pub fn hints(self, ir: &Ir) -> Vec<(Name, Attr)> {
        let op = self.subset(ir).map_or(*self, |subset| subset.container.op);
        let schema = op.schema(ir);
        let mut hints = op.attributes(ir).to_vec();
        let properties = schema.properties.iter().zip(op.stored_properties(ir));
        for (position, (property, &value)) in properties.enumerate() {
            let Some(value) = value else { continue };
            // An affine map and the sizes of the operand segments describe the address.
            let is_address = value.to::<AffineMap<'_>>().is_some()
                || schema.segments.map(usize::from) == Some(position);
            if !is_address {
                hints.push((property.name.into(), value));
            }
        }
        hints
    }

    /// Whether both ops name their cell in the same words. Tensors and vectors are not compared,
    /// since each write gives a new one.
    pub fn is_same_place(self, ir: &Ir, other: Self) -> bool {
        match (self, other) {
            (Self::Element(first), Self::Element(second)) => {
                first.access(ir).is_same_place(&second.access(ir))
            }
            (Self::Subset(first), Self::Subset(second)) => {
                self.has_same_lanes(ir, other)
                    && subset_of(ir, first).axes == subset_of(ir, second).axes
            }
            _ => false,
        }
    }

    /// Whether two subsets would be the same cell, if their boxes were the same.
    pub(crate) fn has_same_lanes(self, ir: &Ir, other: Self) -> bool {
        let (Some(first), Some(second)) = (self.subset(ir), other.subset(ir)) else {
            return false;
        };
        (!self.is_in_memory(ir) || self.container(ir) == other.container(ir))
            && first.arrangement == second.arrangement
            && first.mask == second.mask
            && self.cell_type(ir) == other.cell_type(ir)
    }

    /// Builds a read of this op's cell in `container`. If the cell is a subset, this op must be a
    /// read. If it is an element, `container` must be this op's.
    pub fn build_load(self, builder: &mut Builder<'_>, container: Value) -> Value {
        match self {
            Self::Element(op) => op.build_load(builder),
            Self::Subset(op) => op.build_copy(builder, container, None).result(builder, 0),
        }
    }

    /// Builds a write of `value` to this op's cell in `container`. If the cell is a subset, this op
    /// must be a write. If it is an element, `container` must be this op's.
    pub fn build_store(self, builder: &mut Builder<'_>, container: Value, value: Value) {
        match self {
            Self::Element(op) => op.build_store(builder, value),
            Self::Subset(op) => {
                op.build_copy(builder, container, Some(value));
            }
        }
    }

    /// Builds what this read gives while its cell holds `content`.
    pub fn build_read_back(self, builder: &mut Builder<'_>, content: Value) -> Value {
        match self {
            Self::Element(_) => content,
            Self::Subset(op) => op.build_read_back(builder, content),
        }
    }
}
