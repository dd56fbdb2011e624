//! Types. A scalar type is encoded in its id, and every other type is interned.

mod interfaces;
mod kind;
mod layout;

use std::num::NonZeroU32;

pub use interfaces::{
    IntegerTypeInterface, OwnValue, ReferenceTypeInterface, TypeFamily, TypeInterfaces,
    ValueTypeInterface,
};
#[doc(hidden)]
pub use interfaces::{Lacks, TypeProbe};
pub use kind::{MemRefType, Signature, TypeKind};
pub use layout::{DYNAMIC, Strides};

use crate::AttrKind;
use crate::intern::Interner;
use crate::limits::MAX_INTEGER_WIDTH;
use crate::number::{FloatType, Sign};

static TYPES: Interner<TypeKind<'static>> = Interner::new();

/// A type: four bytes that compare by identity and are valid in every context and thread.
///
/// ```
/// use hir_core::{Type, types::DYNAMIC};
///
/// assert_eq!(Type::memref(&[4, DYNAMIC], Type::F32).to_string(), "memref<4x?xf32>");
/// ```
// A scalar type is a tag and a width, and needs no table.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(NonZeroU32);

/// Set if the id indexes the interner, as it does for every type but a scalar.
const INTERNED: u32 = 1 << 31;
/// Set if printing the type needs the file's tables of aliases.
const ALIASED: u32 = 1 << 30;
/// Set if the type has an [`IntegerTypeInterface`].
const OWN_INTEGER: u32 = 1 << 29;
/// The bits of an interned type's id that index the interner.
const INTERNER_INDEX: u32 = OWN_INTEGER - 1;
/// The position of a scalar's tag. The bits below it hold the width or the float format.
const TAG_SHIFT: u32 = 24;

// The tags of scalars. `is_number` and `integer_width` rely on their order.
const SIGNLESS: u32 = 1;
const SIGNED: u32 = 2;
const UNSIGNED: u32 = 3;
const INDEX: u32 = 4;
const FLOAT: u32 = 5;
const NONE: u32 = 6;

impl Type {
    /// Returns a nonzero number that identifies the type.
    #[inline]
    pub(crate) fn id(self) -> u32 {
        self.0.get()
    }

    /// Returns the type's index in its interner, if [`Self::from_index`] can make it again.
    #[inline]
    pub(crate) fn index(self) -> Option<u32> {
        let is_plain = self.id() & (INTERNED | OWN_INTEGER) == INTERNED;
        is_plain.then_some(self.id() & INTERNER_INDEX)
    }

    #[inline]
    pub(crate) fn from_index(index: u32, may_print_alias: bool) -> Self {
        let aliased = if may_print_alias { ALIASED } else { 0 };
        Self::from_raw(INTERNED | aliased | index)
    }

    /// `i1`.
    pub const I1: Self = Self::integer(1);
    /// `i8`.
    pub const I8: Self = Self::integer(8);
    /// `i16`.
    pub const I16: Self = Self::integer(16);
    /// `i32`.
    pub const I32: Self = Self::integer(32);
    /// `i64`.
    pub const I64: Self = Self::integer(64);
    /// `index`.
    pub const INDEX: Self = Self::packed(INDEX, 64);
    /// `f32`.
    pub const F32: Self = Self::float(FloatType::F32);
    /// `f64`.
    pub const F64: Self = Self::float(FloatType::F64);
    /// `none`.
    pub const NONE: Self = Self::packed(NONE, 0);

    const fn from_raw(raw: u32) -> Self {
        Self(NonZeroU32::new(raw).expect("a tag is never zero"))
    }

    const fn packed(tag: u32, payload: u32) -> Self {
        assert!(
            payload <= MAX_INTEGER_WIDTH,
            "an integer type has fewer than 2^24 bits"
        );
        Self::from_raw(tag << TAG_SHIFT | payload)
    }

    /// Returns the signless integer type of `width` bits.
    ///
    /// # Panics
    ///
    /// If `width` exceeds [`MAX_INTEGER_WIDTH`].
    pub const fn integer(width: u32) -> Self {
        Self::packed(SIGNLESS, width)
    }

    /// Returns the type of floats of that format.
    pub const fn float(format: FloatType) -> Self {
        Self::packed(FLOAT, format as u32)
    }

    /// Returns the function type `(inputs) -> results`.
    pub fn function(inputs: &[Type], results: &[Type]) -> Self {
        Self::new(TypeKind::Function(Signature { inputs, results }))
    }

    /// Returns a ranked memref with the identity layout, in the default memory space.
    pub fn memref(shape: &[i64], element: Type) -> Self {
        Self::new(TypeKind::MemRef(MemRefType {
            shape: Some(shape),
            element,
            layout: None,
            space: None,
        }))
    }

    /// Returns a ranked tensor.
    pub fn tensor(shape: &[i64], element: Type) -> Self {
        Self::new(TypeKind::Tensor {
            shape: Some(shape),
            element,
            encoding: None,
        })
    }

    /// Returns the one type that is made of `kind`.
    pub fn new(mut kind: TypeKind<'_>) -> Self {
        match &mut kind {
            TypeKind::Integer { width, sign } => {
                let tag = match sign {
                    None => SIGNLESS,
                    Some(Sign::Signed) => SIGNED,
                    Some(Sign::Unsigned) => UNSIGNED,
                };
                return Self::packed(tag, *width);
            }
            TypeKind::Index => return Self::INDEX,
            TypeKind::Float(format) => return Self::float(*format),
            TypeKind::None => return Self::NONE,
            TypeKind::MemRef(memref) => {
                // The default layout and space have one spelling, so that equal types are one type.
                memref.layout.take_if(
                    |layout| matches!(layout.kind(), AttrKind::AffineMap(map) if map.is_identity()),
                );
                memref
                    .space
                    .take_if(|space| space.as_int().is_some_and(|number| number.is_zero()));
            }
            _ => {}
        }
        let id = TYPES.intern(kind, |known| *known == kind, || kind.leak());
        let aliased = if kind.may_print_alias() { ALIASED } else { 0 };
        let own_integer = match kind {
            TypeKind::Dialect(member) if member.definition.interfaces.width.is_some() => {
                OWN_INTEGER
            }
            _ => 0,
        };
        Self::from_raw(INTERNED | aliased | own_integer | id)
    }

    #[inline]
    fn tag(self) -> u32 {
        self.0.get() >> TAG_SHIFT
    }

    #[inline]
    fn payload(self) -> u32 {
        self.0.get() & MAX_INTEGER_WIDTH
    }

    /// Whether printing the type needs the file's tables of aliases.
    #[inline]
    pub(crate) fn may_print_alias(self) -> bool {
        self.0.get() & ALIASED != 0
    }

    /// Returns the type's contents.
    #[inline]
    pub fn kind(self) -> TypeKind<'static> {
        match self.tag() {
            SIGNLESS => TypeKind::Integer {
                width: self.payload(),
                sign: None,
            },
            SIGNED => TypeKind::Integer {
                width: self.payload(),
                sign: Some(Sign::Signed),
            },
            UNSIGNED => TypeKind::Integer {
                width: self.payload(),
                sign: Some(Sign::Unsigned),
            },
            INDEX => TypeKind::Index,
            FLOAT => TypeKind::Float(FloatType::ALL[self.payload() as usize]),
            NONE => TypeKind::None,
            _ => *TYPES.get(self.0.get() & INTERNER_INDEX),
        }
    }

    /// Whether the type is a builtin integer type, with or without a sign. `index` is not.
    #[inline]
    pub fn is_integer(self) -> bool {
        matches!(self.tag(), SIGNLESS | SIGNED | UNSIGNED)
    }

    /// Whether the type is `iN`.
    #[inline]
    pub fn is_signless_integer(self) -> bool {
        self.tag() == SIGNLESS
    }

    /// Whether the type is a float type.
    #[inline]
    pub fn is_float(self) -> bool {
        self.tag() == FLOAT
    }

    /// Whether the type is a builtin integer, an index or a float.
    #[inline]
    pub fn is_number(self) -> bool {
        self.tag() <= FLOAT
    }

    /// Whether the type is a dialect's, and has an [`IntegerTypeInterface`].
    #[inline]
    pub fn is_own_integer(self) -> bool {
        self.0.get() & OWN_INTEGER != 0
    }

    /// Returns the width of an integer type, builtin or a dialect's, or 64 for `index`.
    #[inline]
    pub fn integer_width(self) -> Option<u32> {
        if self.tag() <= INDEX {
            Some(self.payload())
        } else if self.is_own_integer() {
            self.own_width()
        } else {
            None
        }
    }

    /// Returns the width of an integer, an index or a float.
    #[inline]
    pub fn width(self) -> Option<u32> {
        self.integer_width()
            .or_else(|| self.as_float().map(FloatType::width))
    }

    /// Returns the size of a number in memory: its bytes, rounded up to a power of two.
    #[inline]
    pub fn size_in_bytes(self) -> Option<u64> {
        self.width()
            .map(|width| u64::from(width.div_ceil(8)).next_power_of_two())
    }

    /// Returns the format of a float type.
    #[inline]
    pub fn as_float(self) -> Option<FloatType> {
        if self.is_float() {
            Some(FloatType::ALL[self.payload() as usize])
        } else {
            None
        }
    }

    /// Returns the parts of a memref type, ranked or not.
    #[inline]
    pub fn as_memref(self) -> Option<MemRefType<'static>> {
        if let TypeKind::MemRef(memref) = self.kind() {
            Some(memref)
        } else {
            None
        }
    }

    /// Returns the parts of a function type.
    pub fn as_function(self) -> Option<Signature<'static>> {
        if let TypeKind::Function(signature) = self.kind() {
            Some(signature)
        } else {
            None
        }
    }

    /// Whether the type belongs to a dialect that is not registered, and so may have any property.
    pub fn is_opaque(self) -> bool {
        matches!(self.kind(), TypeKind::Opaque(_))
    }

    /// Whether the type is a vector, a tensor or a memref.
    #[inline]
    pub fn is_shaped(self) -> bool {
        matches!(
            self.kind(),
            TypeKind::Vector { .. } | TypeKind::Tensor { .. } | TypeKind::MemRef(_)
        )
    }

    /// Whether the type is a tensor, ranked or not.
    #[inline]
    pub fn is_tensor(self) -> bool {
        matches!(self.kind(), TypeKind::Tensor { .. })
    }

    /// Returns the element type of a vector, a tensor, a memref or a dialect's reference. Any other
    /// type is its own element.
    #[inline]
    pub fn element(self) -> Type {
        match self.kind() {
            TypeKind::Vector { element, .. } | TypeKind::Tensor { element, .. } => element,
            TypeKind::MemRef(memref) => memref.element,
            TypeKind::Dialect(_) => self
                .as_reference()
                .map_or(self, |reference| reference.element),
            _ => self,
        }
    }

    /// Returns the type that an elementwise op computes with: the element type of a vector or a
    /// tensor, or else this type.
    #[inline]
    pub fn scalar(self) -> Type {
        match self.kind() {
            TypeKind::Vector { element, .. } | TypeKind::Tensor { element, .. } => element,
            _ => self,
        }
    }

    /// Returns the shape of a vector, or of a ranked tensor or memref.
    #[inline]
    pub fn shape(self) -> Option<&'static [i64]> {
        match self.kind() {
            TypeKind::Vector { shape, .. } => Some(shape),
            TypeKind::Tensor { shape, .. } | TypeKind::MemRef(MemRefType { shape, .. }) => shape,
            _ => None,
        }
    }

    /// Returns the number of dimensions of a ranked type.
    #[inline]
    pub fn rank(self) -> Option<usize> {
        self.shape().map(<[i64]>::len)
    }

    /// Returns the number of elements, if the shape is static. The count saturates at `u64::MAX`.
    pub fn element_count(self) -> Option<u64> {
        self.shape()?.iter().try_fold(1u64, |count, &size| {
            Some(count.saturating_mul(u64::try_from(size).ok()?))
        })
    }

    /// Whether both types are scalars, or are the same kind of container with the same shape.
    pub fn has_shape_of(self, other: Type) -> bool {
        match (self.kind(), other.kind()) {
            (TypeKind::Vector { .. }, _) => self.with_element(other.element()) == other,
            (TypeKind::Tensor { .. }, TypeKind::Tensor { .. })
            | (TypeKind::MemRef(_), TypeKind::MemRef(_)) => self.shape() == other.shape(),
            _ => self.element() == self && other.element() == other,
        }
    }

    /// Like [`Self::has_shape_of`], but a tensor's unknown size or rank matches any other.
    pub fn may_have_shape_of(self, other: Type) -> bool {
        let is_tensor = |ty: Type| matches!(ty.kind(), TypeKind::Tensor { .. });
        if !is_tensor(self) || !is_tensor(other) {
            return self.has_shape_of(other);
        }
        let (Some(shape), Some(other_shape)) = (self.shape(), other.shape()) else {
            return true;
        };
        let may_match =
            |(&left, &right): (&i64, &i64)| left == right || left == DYNAMIC || right == DYNAMIC;
        shape.len() == other_shape.len() && shape.iter().zip(other_shape).all(may_match)
    }

    /// Returns this container type with another element type. For a type that is not a container,
    /// returns `element`.
    #[inline]
    pub fn with_element(self, element: Type) -> Type {
        match self.kind() {
            TypeKind::Vector {
                shape, scalable, ..
            } => Self::new(TypeKind::Vector {
                shape,
                scalable,
                element,
            }),
            TypeKind::Tensor {
                shape, encoding, ..
            } => Self::new(TypeKind::Tensor {
                shape,
                element,
                encoding,
            }),
            TypeKind::MemRef(memref) => MemRefType { element, ..memref }.into(),
            _ => element,
        }
    }
}

impl From<MemRefType<'_>> for Type {
    fn from(memref: MemRefType<'_>) -> Self {
        Self::new(TypeKind::MemRef(memref))
    }
}
