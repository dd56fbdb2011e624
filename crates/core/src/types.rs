//! Types.

mod layout;

use std::num::NonZeroU32;

pub use layout::{DYNAMIC, Strides};

use crate::attr::{Opaque, Parametric};
use crate::intern::{Interner, leak};
use crate::limits::MAX_INTEGER_WIDTH;
use crate::number::{FloatType, Sign};
use crate::{Attr, AttrKind};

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

const INTERNED: u32 = 1 << 31;
const ALIASED: u32 = 1 << 30;
const SIGNLESS: u32 = 1;
const SIGNED: u32 = 2;
const UNSIGNED: u32 = 3;
const INDEX: u32 = 4;
const FLOAT: u32 = 5;
const NONE: u32 = 6;

/// What a type is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(
    missing_docs,
    reason = "the fields are named in each variant's example"
)]
pub enum TypeKind<'a> {
    /// `i32`, `si8` or `ui1`.
    Integer { width: u32, sign: Option<Sign> },
    /// `index`.
    Index,
    /// `f32` and its kin.
    Float(FloatType),
    /// `none`.
    None,
    /// `complex<element>`.
    Complex(Type),
    /// `tuple<a, b>`.
    Tuple(&'a [Type]),
    /// `(inputs) -> results`.
    Function(Signature<'a>),
    /// `vector<4x[8]xf32>`, with a flag for each dimension.
    Vector {
        shape: &'a [i64],
        scalable: &'a [bool],
        element: Type,
    },
    /// `tensor<4x?xf32, encoding>`, or `tensor<*xf32>` with no shape.
    Tensor {
        shape: Option<&'a [i64]>,
        element: Type,
        encoding: Option<Attr>,
    },
    /// `memref<4x?xf32, layout, space>`.
    MemRef(MemRefType<'a>),
    /// A type of a registered dialect.
    Dialect(Parametric<'a>),
    /// A type of any other dialect, kept as text.
    Opaque(Opaque),
}

/// The inputs and results of a function type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Signature<'a> {
    /// What it takes.
    pub inputs: &'a [Type],
    /// What it gives.
    pub results: &'a [Type],
}

/// The parts of a memref type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemRefType<'a> {
    /// The size of each dimension, or [`DYNAMIC`]. An unranked memref has no shape.
    pub shape: Option<&'a [i64]>,
    /// What it holds.
    pub element: Type,
    /// An affine map or strides. The identity is `None`.
    pub layout: Option<Attr>,
    /// The memory space. The default one is `None`.
    pub space: Option<Attr>,
}

impl Type {
    /// A number that no other has, and that is not 0.
    #[inline]
    pub(crate) fn id(self) -> u32 {
        self.0.get()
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
    pub const INDEX: Self = Self::scalar(INDEX, 64);
    /// `f32`.
    pub const F32: Self = Self::float(FloatType::F32);
    /// `f64`.
    pub const F64: Self = Self::float(FloatType::F64);
    /// `none`.
    pub const NONE: Self = Self::scalar(NONE, 0);

    const fn from_raw(raw: u32) -> Self {
        Self(NonZeroU32::new(raw).expect("a tag is never zero"))
    }

    const fn scalar(tag: u32, payload: u32) -> Self {
        assert!(
            payload <= MAX_INTEGER_WIDTH,
            "an integer type has fewer than 2^24 bits"
        );
        Self::from_raw(tag << 24 | payload)
    }

    /// The signless integer type of `width` bits.
    pub const fn integer(width: u32) -> Self {
        Self::scalar(SIGNLESS, width)
    }

    /// The type of floats of that format.
    pub const fn float(format: FloatType) -> Self {
        Self::scalar(FLOAT, format as u32)
    }

    /// `(inputs) -> results`.
    pub fn function(inputs: &[Type], results: &[Type]) -> Self {
        Self::new(TypeKind::Function(Signature { inputs, results }))
    }

    /// A ranked memref with the identity layout, in the default memory space.
    pub fn memref(shape: &[i64], element: Type) -> Self {
        Self::new(TypeKind::MemRef(MemRefType {
            shape: Some(shape),
            element,
            layout: None,
            space: None,
        }))
    }

    /// A ranked tensor.
    pub fn tensor(shape: &[i64], element: Type) -> Self {
        Self::new(TypeKind::Tensor {
            shape: Some(shape),
            element,
            encoding: None,
        })
    }

    /// The one type that is made of `kind`.
    pub fn new(mut kind: TypeKind<'_>) -> Self {
        match &mut kind {
            TypeKind::Integer { width, sign: None } => return Self::scalar(SIGNLESS, *width),
            TypeKind::Integer {
                width,
                sign: Some(Sign::Signed),
            } => return Self::scalar(SIGNED, *width),
            TypeKind::Integer {
                width,
                sign: Some(Sign::Unsigned),
            } => return Self::scalar(UNSIGNED, *width),
            TypeKind::Index => return Self::INDEX,
            TypeKind::Float(format) => return Self::float(*format),
            TypeKind::None => return Self::NONE,
            TypeKind::MemRef(memref) => {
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
        Self::from_raw(INTERNED | if kind.may_print_alias() { ALIASED } else { 0 } | id)
    }

    #[inline]
    fn tag(self) -> u32 {
        self.0.get() >> 24
    }

    #[inline]
    fn payload(self) -> u32 {
        self.0.get() & MAX_INTEGER_WIDTH
    }

    /// Whether printing it needs the file's tables of aliases.
    #[inline]
    pub(crate) fn may_print_alias(self) -> bool {
        self.0.get() & ALIASED != 0
    }

    /// What it is made of.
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
            _ => *TYPES.get(self.0.get() % ALIASED),
        }
    }

    /// Whether it is an integer type, with or without a sign. `index` is not.
    #[inline]
    pub fn is_integer(self) -> bool {
        matches!(self.tag(), SIGNLESS | SIGNED | UNSIGNED)
    }

    /// Whether it is `iN`.
    #[inline]
    pub fn is_signless_integer(self) -> bool {
        self.tag() == SIGNLESS
    }

    /// Whether it is a float type.
    #[inline]
    pub fn is_float(self) -> bool {
        self.tag() == FLOAT
    }

    /// Whether it is an integer, an index or a float.
    #[inline]
    pub fn is_number(self) -> bool {
        self.tag() <= FLOAT
    }

    /// The width of an integer type, or 64 for `index`.
    #[inline]
    pub fn integer_width(self) -> Option<u32> {
        (self.tag() <= INDEX).then(|| self.payload())
    }

    /// The width of an integer, an index or a float.
    #[inline]
    pub fn width(self) -> Option<u32> {
        self.integer_width()
            .or_else(|| self.as_float().map(FloatType::width))
    }

    /// How much memory a number takes: its bytes, rounded up to a power of two.
    #[inline]
    pub fn size_in_bytes(self) -> Option<u64> {
        self.width()
            .map(|width| u64::from(width.div_ceil(8)).next_power_of_two())
    }

    /// The format of a float type.
    #[inline]
    pub fn as_float(self) -> Option<FloatType> {
        self.is_float()
            .then(|| FloatType::ALL[self.payload() as usize])
    }

    /// The parts of a memref type, ranked or not.
    #[inline]
    pub fn as_memref(self) -> Option<MemRefType<'static>> {
        if let TypeKind::MemRef(memref) = self.kind() {
            Some(memref)
        } else {
            None
        }
    }

    /// The parts of a function type.
    pub fn as_function(self) -> Option<Signature<'static>> {
        if let TypeKind::Function(signature) = self.kind() {
            Some(signature)
        } else {
            None
        }
    }

    /// Whether it belongs to a dialect that is not registered, and so may have any property.
    pub fn is_opaque(self) -> bool {
        matches!(self.kind(), TypeKind::Opaque(_))
    }

    /// Whether it is a vector, a tensor or a memref.
    #[inline]
    pub fn is_shaped(self) -> bool {
        self.element() != self
    }

    /// What a vector, a tensor or a memref holds. Any other type is its own element.
    #[inline]
    pub fn element(self) -> Type {
        match self.kind() {
            TypeKind::Vector { element, .. } | TypeKind::Tensor { element, .. } => element,
            TypeKind::MemRef(memref) => memref.element,
            _ => self,
        }
    }

    /// The shape of a vector, or of a ranked tensor or memref.
    #[inline]
    pub fn shape(self) -> Option<&'static [i64]> {
        match self.kind() {
            TypeKind::Vector { shape, .. } => Some(shape),
            TypeKind::Tensor { shape, .. } | TypeKind::MemRef(MemRefType { shape, .. }) => shape,
            _ => None,
        }
    }

    /// The number of dimensions of a ranked type.
    #[inline]
    pub fn rank(self) -> Option<usize> {
        self.shape().map(<[i64]>::len)
    }

    /// The number of elements, if the shape is static. It saturates.
    pub fn element_count(self) -> Option<u64> {
        self.shape()?.iter().try_fold(1u64, |count, &size| {
            Some(count.saturating_mul(u64::try_from(size).ok()?))
        })
    }

    /// Whether both are scalars, or are the same kind of container with the same shape.
    pub fn has_shape_of(self, other: Type) -> bool {
        match (self.kind(), other.kind()) {
            (TypeKind::Vector { .. }, _) => self.with_element(other.element()) == other,
            (TypeKind::Tensor { .. }, TypeKind::Tensor { .. })
            | (TypeKind::MemRef(_), TypeKind::MemRef(_)) => self.shape() == other.shape(),
            _ => !self.is_shaped() && !other.is_shaped(),
        }
    }

    /// The same, where a size or a rank of a tensor that is not known matches any.
    pub fn may_have_shape_of(self, other: Type) -> bool {
        let are_tensors = [self, other]
            .iter()
            .all(|ty| matches!(ty.kind(), TypeKind::Tensor { .. }));
        let may_match = |(own, other): (&[i64], &[i64])| {
            own.len() == other.len()
                && own
                    .iter()
                    .zip(other)
                    .all(|(&a, &b)| a == b || a == DYNAMIC || b == DYNAMIC)
        };
        if are_tensors {
            self.shape().zip(other.shape()).is_none_or(may_match)
        } else {
            self.has_shape_of(other)
        }
    }

    /// The same container around another element, or just that element for a type that is no container.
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

impl TypeKind<'_> {
    /// MLIR prints a tuple with more members than this as an alias.
    pub(crate) const LONGEST_INLINE_TUPLE: usize = 16;

    fn leak(self) -> TypeKind<'static> {
        self.keep_attributes();
        use TypeKind::*;
        match self {
            Integer { .. } | Index | Float(_) | None => {
                unreachable!("scalar types are not interned")
            }
            Complex(element) => Complex(element),
            Tuple(members) => Tuple(leak(members)),
            Function(Signature { inputs, results }) => Function(Signature {
                inputs: leak(inputs),
                results: leak(results),
            }),
            Vector {
                shape,
                scalable,
                element,
            } => Vector {
                shape: leak(shape),
                scalable: leak(scalable),
                element,
            },
            Tensor {
                shape,
                element,
                encoding,
            } => Tensor {
                shape: shape.map(leak),
                element,
                encoding,
            },
            MemRef(MemRefType {
                shape,
                element,
                layout,
                space,
            }) => MemRef(MemRefType {
                shape: shape.map(leak),
                element,
                layout,
                space,
            }),
            Dialect(parametric) => Dialect(parametric.leak()),
            Opaque(opaque) => Opaque(opaque),
        }
    }

    /// Keeps the large constants in the type's attributes, since a type is never freed.
    fn keep_attributes(self) {
        let keep = |attr: Option<Attr>| {
            if let Some(attr) = attr {
                attr.keep();
            }
        };
        match self {
            Self::Tensor { encoding, .. } => keep(encoding),
            Self::MemRef(memref) => {
                keep(memref.layout);
                keep(memref.space);
            }
            Self::Dialect(parametric) => {
                for parameter in parametric.parameters {
                    parameter.keep();
                }
            }
            _ => {}
        }
    }

    fn may_print_alias(self) -> bool {
        let any = |types: &[Type]| types.iter().any(|ty| ty.may_print_alias());
        let optional = |attr: Option<Attr>| attr.is_some_and(Attr::may_print_alias);
        match self {
            Self::Tuple(members) => members.len() > Self::LONGEST_INLINE_TUPLE || any(members),
            Self::Function(Signature { inputs, results }) => any(inputs) || any(results),
            Self::Complex(element) | Self::Vector { element, .. } => element.may_print_alias(),
            Self::Tensor {
                element, encoding, ..
            } => element.may_print_alias() || optional(encoding),
            Self::MemRef(memref) => {
                memref.element.may_print_alias()
                    || optional(memref.layout)
                    || optional(memref.space)
            }
            Self::Dialect(parametric) => parametric.may_print_alias(),
            _ => false,
        }
    }
}
