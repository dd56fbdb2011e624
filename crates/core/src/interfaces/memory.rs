//! Which memory an op reaches.

use crate::affine::AffineMap;
use crate::{Arithmetic, Builder, Ir, Name, Term, Value, Values, interface};

/// The one element that a load or a store reaches.
#[derive(Clone, Debug)]
pub struct Access<'a> {
    /// The memref.
    pub memref: Value,
    /// What turns the operands into indices. Without it, they are the indices.
    pub map: Option<AffineMap<'static>>,
    /// The indices, or the operands of the map.
    pub operands: Values<'a>,
    /// What a store writes. A load has its value as its only result.
    pub stored: Option<Value>,
}

impl Access<'_> {
    /// Whether both name their element in the same way.
    pub fn is_same_place(&self, other: &Access<'_>) -> bool {
        self.memref == other.memref
            && self.map == other.map
            && self.operands.clone().eq(other.operands.clone())
    }
}

/// An op that does nothing but read or write one element.
#[interface(MemoryAccess)]
pub trait MemoryAccessOpInterface {
    /// The element, and what is written to it.
    fn access(self, ir: &Ir) -> Access<'_>;

    /// The number of bytes that the address is promised to be a multiple of. By default it is the element's own size.
    fn alignment(self, _ir: &Ir) -> Option<u64> {
        None
    }

    /// Makes a load of the same element, with the same alignment.
    fn build_load(self, builder: &mut Builder<'_>) -> Value;

    /// Makes a store to the same element, with the same alignment.
    fn build_store(self, builder: &mut Builder<'_>, value: Value);
}

/// How the elements of a view relate to those of its source.
#[derive(Clone, Debug)]
pub enum ViewKind {
    /// They are the same, under the same indices.
    Same,
    /// The same, and no other result of this op shares any.
    Distinct,
    /// For each dimension of the source: where the view starts, and which of its indices steps there by how much.
    Window(Vec<(Term, Option<(usize, Term)>)>),
    /// They are some of the source's.
    Within,
    /// They may be anywhere in the source's buffer.
    Buffer,
}

/// An op whose memref results point into the memory of its operands.
#[interface(ViewLike)]
pub trait ViewLikeOpInterface {
    /// The source of the result at `position`, and how the two relate.
    fn view(self, ir: &Ir, position: usize) -> (Value, ViewKind);

    /// Whether it may give poison although no operand is poison, as a cast to a shape that its source lacks does.
    fn may_give_poison(self, _ir: &Ir) -> bool {
        true
    }
}

/// An op whose result is the memory of a global.
#[interface(GlobalAddress)]
pub trait GlobalAddressOpInterface {
    /// The global's name.
    fn global_name(self, ir: &Ir) -> Name;
}

/// A symbol that stands for memory.
#[interface(GlobalBuffer)]
pub trait GlobalOpInterface {
    /// Whether it is undefined to write to it.
    fn is_read_only(self, ir: &Ir) -> bool;
}

/// How to ask at run time where a memref lies. `memref` [provides](crate::Registry::provide) it.
#[derive(Clone, Copy)]
pub struct AddressOps {
    /// Whether `extent` works for memrefs of this type.
    pub is_measurable: fn(crate::Type, crate::IndexWidth) -> bool,
    /// The address of the first byte that a memref can reach, and one past the last.
    pub extent: fn(&mut Arithmetic<'_>, Value) -> [Term; 2],
}
