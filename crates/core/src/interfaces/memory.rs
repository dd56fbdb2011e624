//! Interfaces that say which memory an op reaches.

use crate::affine::AffineMap;
use crate::{Attr, Builder, Ir, Name, Term, Value, Values, interface};

/// The one element that a load or a store reaches.
#[derive(Clone, Debug)]
pub struct Access<'a> {
    /// The memref.
    pub memref: Value,
    /// The map from the operands to the indices. Without a map, the operands are the indices.
    pub map: Option<AffineMap<'static>>,
    /// The indices, or the operands of the map.
    pub operands: Values<'a>,
    /// The value that a store writes. A load has `None`, and its only result is the loaded value.
    pub stored: Option<Value>,
}

impl Access<'_> {
    /// Whether both accesses have the same memref, map and operands.
    pub fn is_same_place(&self, other: &Access<'_>) -> bool {
        self.memref == other.memref
            && self.map == other.map
            && self.operands.clone().eq(other.operands.clone())
    }
}

/// An op that does nothing but read or write one element.
#[interface(MemoryAccess)]
pub trait MemoryAccessOpInterface {
    /// Returns the element that is accessed, with the value that a store writes to it.
    fn access(self, ir: &Ir) -> Access<'_>;

    /// Returns the promised alignment of the address in bytes. `None` stands for the element's own
    /// size.
    fn alignment(self, _ir: &Ir) -> Option<u64> {
        None
    }

    /// Makes a load of the same element, with the same alignment.
    fn build_load(self, builder: &mut Builder<'_>) -> Value;

    /// Makes a store to the same element, with the same alignment.
    fn build_store(self, builder: &mut Builder<'_>, value: Value);
}

/// How a [window](ViewKind::Window) lies along one dimension of its source.
#[derive(Clone, Copy, Debug)]
pub struct WindowAxis {
    /// The index at which the window starts.
    pub offset: Term,
    /// The dimension of the window that steps along this one, unless the window drops it.
    pub dimension: Option<usize>,
    /// How far one such step goes.
    pub stride: Term,
}

/// How the elements of a view relate to those of its source.
#[derive(Clone, Debug)]
pub enum ViewKind {
    /// The view has the source's elements, under the same indices.
    Same,
    /// Like [`Self::Same`], and no other result of the op shares any of the elements.
    Distinct,
    /// The view is a strided window, described along each dimension of the source.
    Window(Vec<WindowAxis>),
    /// The view has some of the source's elements.
    Within,
    /// The view's elements may be anywhere in the source's buffer.
    Buffer,
}

/// An op whose memref results point into the memory of its operands.
#[interface(ViewLike)]
pub trait ViewLikeOpInterface {
    /// Returns the source of the result at `position`, and how the two relate.
    fn view(self, ir: &Ir, position: usize) -> (Value, ViewKind);

    /// Whether the op may give poison although no operand is poison, as a cast does if its source
    /// lacks the target shape.
    fn may_give_poison(self, _ir: &Ir) -> bool {
        true
    }
}

/// An op whose result is the memory of a global.
#[interface(GlobalAddress)]
pub trait GlobalAddressOpInterface {
    /// Returns the global's name.
    fn global_name(self, ir: &Ir) -> Name;
}

/// A symbol that stands for memory.
#[interface(GlobalBuffer)]
pub trait GlobalOpInterface {
    /// Whether writing to the global is undefined.
    fn is_read_only(self, ir: &Ir) -> bool;

    /// Returns the elements that the global starts with, in the shape of its buffer.
    fn initial_elements(self, _ir: &Ir) -> Option<Attr> {
        None
    }
}
