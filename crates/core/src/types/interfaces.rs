//! What a dialect's type may say about itself, so that code which knows no dialect can work with it.
//!
//! A type from [`define_type!`](crate::define_type) has an interface as soon as its struct
//! implements the trait. A type that says nothing may hold any pointer, and cannot be run.

use std::any::Any;
use std::fmt::{Debug, Display};
use std::marker::PhantomData;
use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use super::{DYNAMIC, MemRefType, Type, TypeKind};
use crate::schema::TypeDescription;

/// A family of types that [`define_type!`](crate::define_type) has defined.
pub trait TypeFamily: Copy + 'static {
    /// Returns the parameters of `ty`, if it is of this family.
    fn parameters_of(ty: Type) -> Option<Self>;
}

/// A type whose values are integers without a sign of their own, like those of `i32`. With a
/// width of 1 it is a boolean.
///
/// Its values can be induction variables and conditions, and are folded, bounded and run. To let
/// passes compute with them, also provide [`IntegerOps`](crate::builders::IntegerOps).
pub trait IntegerTypeInterface: TypeFamily {
    /// Returns the number of bits, which is at least 1.
    fn width(self) -> u32;
}

/// A type whose values refer to elements in memory, which lie side by side in row-major order.
///
/// Such a value is analysed and run as a memref without a layout is. Ops access it through
/// [`MemoryAccessOpInterface`](crate::interfaces::MemoryAccessOpInterface).
pub trait ReferenceTypeInterface: TypeFamily {
    /// Returns the type of the elements.
    fn element(self) -> Type;

    /// Returns the size of each dimension, or [`DYNAMIC`] where only the value knows it. By default
    /// there is one dimension of unknown size. A reference to a single cell has none.
    fn extents(self) -> SmallVec<[i64; 2]> {
        smallvec![DYNAMIC]
    }
}

/// A type with values of its own kind, such as the elements of a field. They hold no reference to
/// memory, and can be run, stored, compared and made up by the checker.
pub trait ValueTypeInterface: TypeFamily {
    /// How the interpreter holds one value.
    type Value: OwnValue;

    /// Returns some value of this type for the checker to try. The seeds 0 to 7 should give the
    /// values on which a mistake is most likely to show, such as zero and one.
    fn example(self, seed: u64) -> Self::Value;
}

/// The content of a value whose type has a [`ValueTypeInterface`]. Any Rust type that can be
/// compared and printed will do.
pub trait OwnValue: Any + Debug + Display {
    /// Whether `other` is of the same Rust type, and equal.
    fn equals(&self, other: &dyn OwnValue) -> bool;
}

impl<T: Any + Debug + Display + PartialEq> OwnValue for T {
    fn equals(&self, other: &dyn OwnValue) -> bool {
        let other: &dyn Any = other;
        other.downcast_ref() == Some(self)
    }
}

type MakeExample = fn(Type, u64) -> Option<Rc<dyn OwnValue>>;

/// The interfaces of one family of types. [`define_type!`](crate::define_type) fills this in.
#[derive(Clone, Copy, Debug)]
pub struct TypeInterfaces {
    #[doc(hidden)]
    pub width: Option<fn(Type) -> Option<u32>>,
    #[doc(hidden)]
    pub storage: Option<fn(Type) -> Option<Type>>,
    #[doc(hidden)]
    pub example: Option<MakeExample>,
    /// The family's syntax, in place of its definition's, if the family was loaded from a description.
    pub description: Option<&'static dyn TypeDescription>,
}

impl TypeInterfaces {
    /// The interfaces of a family that says nothing about itself.
    pub const NONE: Self = Self {
        width: None,
        storage: None,
        example: None,
        description: None,
    };
}

/// Finds which interfaces `T` implements. Each constant is the inherent one if `T` has the
/// interface, and else that of [`Lacks`].
#[doc(hidden)]
pub struct TypeProbe<T>(PhantomData<T>);

#[doc(hidden)]
pub trait Lacks {
    const WIDTH: Option<fn(Type) -> Option<u32>> = None;
    const STORAGE: Option<fn(Type) -> Option<Type>> = None;
    const EXAMPLE: Option<MakeExample> = None;
}

impl<T> Lacks for TypeProbe<T> {}

impl<T: IntegerTypeInterface> TypeProbe<T> {
    pub const WIDTH: Option<fn(Type) -> Option<u32>> =
        Some(|ty| Some(T::parameters_of(ty)?.width()));
}

impl<T: ReferenceTypeInterface> TypeProbe<T> {
    pub const STORAGE: Option<fn(Type) -> Option<Type>> = Some(|ty| {
        let reference = T::parameters_of(ty)?;
        Some(Type::memref(&reference.extents(), reference.element()))
    });
}

impl<T: ValueTypeInterface> TypeProbe<T> {
    pub const EXAMPLE: Option<MakeExample> =
        Some(|ty, seed| Some(Rc::new(T::parameters_of(ty)?.example(seed))));
}

impl Type {
    #[inline]
    fn interfaces(self) -> &'static TypeInterfaces {
        match self.kind() {
            TypeKind::Dialect(member) => &member.definition.interfaces,
            _ => &TypeInterfaces::NONE,
        }
    }

    /// Returns the width that the type's [`IntegerTypeInterface`] gives.
    #[inline(never)]
    pub(super) fn own_width(self) -> Option<u32> {
        self.interfaces().width?(self)
    }

    /// Whether the type is `i1`, or a dialect's integer of one bit.
    #[inline]
    pub fn is_boolean(self) -> bool {
        self == Self::I1 || self.is_own_integer() && self.own_width() == Some(1)
    }

    /// Returns the parts of a memref, or of the memref that a dialect's
    /// [reference](ReferenceTypeInterface) behaves as.
    #[inline]
    pub fn as_reference(self) -> Option<MemRefType<'static>> {
        match self.kind() {
            TypeKind::MemRef(memref) => Some(memref),
            TypeKind::Dialect(member) => member.definition.interfaces.storage?(self)?.as_memref(),
            _ => None,
        }
    }

    /// Whether the type has a [`ValueTypeInterface`].
    pub fn has_own_values(self) -> bool {
        self.interfaces().example.is_some()
    }

    /// Returns the [example](ValueTypeInterface::example) for `seed`, if the type has own values.
    pub fn example(self, seed: u64) -> Option<Rc<dyn OwnValue>> {
        self.interfaces().example?(self, seed)
    }

    /// Whether a value of the type is known to hold no reference to memory: whether it is a number,
    /// a dialect's integer, or a value of a dialect's own kind.
    #[inline]
    pub fn is_plain_data(self) -> bool {
        self.is_number() || self.is_own_integer() || self.has_own_values()
    }
}
