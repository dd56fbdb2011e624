//! Ops that read or replace a part of a tensor, a vector or a buffer.
//!
//! An op says which part that is. Hoisting it out of a loop, forwarding what was written to it, and
//! telling it apart from other parts all follow from that.

use smallvec::SmallVec;

use crate::{Attr, Builder, Ir, Mapping, Op, Term, Use, Value, interface};

/// The indices that a [`Subset`] covers along one dimension of its container.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SubsetAxis {
    /// The first index.
    pub offset: Term,
    /// The number of indices.
    pub size: Term,
    /// The distance from one index to the next.
    pub stride: Term,
    /// Whether indices past the container's end are left out. Otherwise they are undefined.
    pub is_clipped: bool,
}

impl SubsetAxis {
    /// Returns the axis of `size` adjacent indices from `offset` on, which must all be in bounds.
    pub fn run(offset: impl Into<Term>, size: i64) -> Self {
        Self {
            offset: offset.into(),
            size: Term::index(size),
            stride: Term::index(1),
            is_clipped: false,
        }
    }

    /// Whether the axis may name one index several times, because its stride may be zero.
    pub fn may_repeat(&self, ir: &Ir) -> bool {
        self.size.constant_i64(ir) != Some(1)
            && self
                .stride
                .constant_i64(ir)
                .is_none_or(|stride| stride == 0)
    }

    /// Returns the distance from the first index to just past the last, if that is a known positive
    /// number.
    pub fn span(&self, ir: &Ir) -> Option<i64> {
        let size = self.size.constant_i64(ir)?;
        let stride = self.stride.constant_i64(ir)?;
        if size < 1 || stride < 1 {
            return None;
        }
        (size - 1).checked_mul(stride)?.checked_add(1)
    }
}

/// The box of elements that an op reads or replaces.
///
/// A read gives the elements as its only result. A write to a buffer has no result, and a write to a
/// value gives the updated container as its only result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Subset {
    /// The operand that holds the tensor, the vector or the memref.
    pub container: Use,
    /// The box, along each dimension of the container.
    pub axes: SmallVec<[SubsetAxis; 4]>,
    /// The operand that a write puts in the box. A read has `None`.
    pub written: Option<Use>,
    /// How the box is laid out in the value that is read or written, unless that is in row-major
    /// order. Attributes are only compared, so any attribute will do.
    pub arrangement: Option<Attr>,
    /// The value that says which elements of the box take part, unless all do.
    pub mask: Option<Value>,
}

impl Subset {
    /// Describes a read of every element of a box, in row-major order.
    pub fn read(container: Use, axes: impl IntoIterator<Item = SubsetAxis>) -> Self {
        Self {
            container,
            axes: axes.into_iter().collect(),
            written: None,
            arrangement: None,
            mask: None,
        }
    }

    /// Describes a write of every element of a box, in row-major order.
    pub fn write(container: Use, axes: impl IntoIterator<Item = SubsetAxis>, written: Use) -> Self {
        Self {
            written: Some(written),
            ..Self::read(container, axes)
        }
    }

    /// Whether some elements of the box may be left out, by a mask or by clipping.
    pub fn is_partial(&self) -> bool {
        self.mask.is_some() || self.axes.iter().any(|axis| axis.is_clipped)
    }
}

/// An op that does nothing but read or replace a [`Subset`] of a value or of a buffer.
#[interface(SubsetAccess)]
pub trait SubsetOpInterface {
    /// Returns the subset, or `None` if this op's elements do not form a box.
    ///
    /// Whether there is a subset must not depend on how the operands are computed, since that changes
    /// while a pass holds on to the op. Such conditions belong in [`Self::keeps_to_subset`].
    fn subset(self, ir: &Ir) -> Option<Subset>;

    /// Whether the values of the operands are known to make the op do just what its subset says. A
    /// load that may run on into the next row does not. Only an op that has a subset is asked.
    fn keeps_to_subset(self, _ir: &Ir) -> bool {
        true
    }

    /// Builds what this read gives just after `written` has been written to the same subset.
    ///
    /// A read that pads the elements that it leaves out must put its padding in their place.
    fn build_read_back(self, _builder: &mut Builder<'_>, written: Value) -> Value {
        written
    }

    /// Records that the clipped axis at `position` is known to be within the container. Returns
    /// whether the op has changed.
    fn assume_in_bounds(self, _ir: &mut Ir, _position: usize) -> bool {
        false
    }
}

impl SubsetAccess {
    /// Copies this op, with another container and, for a write, another value to write.
    ///
    /// # Panics
    ///
    /// If the op has no [subset](Self::subset).
    pub fn build_copy(
        self,
        builder: &mut Builder<'_>,
        container: Value,
        written: Option<Value>,
    ) -> Op {
        let subset = self.subset(builder).expect("the op must have a subset");
        let mut mapping = Mapping::new();
        let copy = builder.clone_op(*self, &mut mapping);
        let mut set = |original: Use, value| {
            let op = if original.op == *self {
                copy
            } else {
                mapping.op(original.op)
            };
            op.set_operand(builder, original.position, value);
        };
        set(subset.container, container);
        if let (Some(operand), Some(value)) = (subset.written, written) {
            set(operand, value);
        }
        copy
    }
}
