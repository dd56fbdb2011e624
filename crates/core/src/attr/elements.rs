//! The numbers of a `dense<...>` attribute.

use crate::number::{Float, Int};
use crate::{Attr, AttrKind, Type, TypeKind};

/// An integer or a float.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    /// An integer or an index.
    Int(Int),
    /// A float.
    Float(Float),
}

impl Number {
    /// The number of type `ty` with these bits.
    #[inline]
    pub fn from_bits(ty: Type, bits: Int) -> Self {
        match ty.as_float() {
            Some(format) => Self::Float(Float::from_bits(format, &bits)),
            None => Self::Int(bits),
        }
    }

    /// The value of an integer or float attribute.
    pub fn from_attr(attr: Attr) -> Option<Self> {
        match attr.kind() {
            AttrKind::Integer(_, value) => Some(Self::Int(value.clone())),
            AttrKind::Float(value) => Some(Self::Float(value)),
            _ => None,
        }
    }

    /// The integer that it is.
    #[inline]
    #[track_caller]
    pub fn int(&self) -> &Int {
        if let Self::Int(value) = self {
            value
        } else {
            panic!("this number is a float")
        }
    }

    /// The float that it is.
    #[inline]
    #[track_caller]
    pub fn float(&self) -> Float {
        if let Self::Float(value) = self {
            *value
        } else {
            panic!("this number is an integer")
        }
    }

    /// Its bits.
    #[inline]
    pub fn to_bits(&self) -> Int {
        match self {
            Self::Int(value) => value.clone(),
            Self::Float(value) => value.to_bits(),
        }
    }

    /// The attribute for this number, whose type is `ty`.
    pub fn to_attr(&self, ty: Type) -> Attr {
        Attr::new(match self {
            Self::Int(value) => AttrKind::Integer(ty, value),
            Self::Float(value) => AttrKind::Float(*value),
        })
    }
}

impl From<Int> for Number {
    #[inline]
    fn from(value: Int) -> Self {
        Self::Int(value)
    }
}

impl From<Float> for Number {
    #[inline]
    fn from(value: Float) -> Self {
        Self::Float(value)
    }
}

/// Numbers in the shape of a vector, a tensor or a memref. A splat stores one element, however many it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DenseElements<'a> {
    pub(crate) ty: Type,
    pub(crate) bytes: &'a [u8],
}

impl<'a> DenseElements<'a> {
    /// Takes every element, or a single one for a splat. Each number is little-endian in whole bytes,
    /// and a complex element is two numbers.
    pub fn new(ty: Type, bytes: &'a [u8]) -> Self {
        let first = &bytes[..Self::element_size(ty).min(bytes.len())];
        let is_splat =
            !first.is_empty() && bytes.chunks(first.len()).all(|element| element == first);
        Self {
            ty,
            bytes: if is_splat { first } else { bytes },
        }
    }

    /// The type of each number in `ty`, and how many make one element.
    pub(crate) fn parts(ty: Type) -> (Type, usize) {
        match ty.element().kind() {
            TypeKind::Complex(part) => (part, 2),
            _ => (ty.element(), 1),
        }
    }

    pub(crate) fn element_size(ty: Type) -> usize {
        let (part, count) = Self::parts(ty);
        part.width().unwrap_or_default().div_ceil(8) as usize * count
    }

    /// The shaped type.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// Whether all elements are the same one.
    pub fn is_splat(&self) -> bool {
        self.bytes.len() == Self::element_size(self.ty)
    }

    /// Number `index` in row-major order, where a complex element counts twice.
    pub fn number(&self, index: usize) -> Number {
        let ty = Self::parts(self.ty).0;
        let width = ty.width().unwrap_or_default();
        let size = width.div_ceil(8) as usize;
        let start = (index * size)
            .checked_rem(self.bytes.len())
            .unwrap_or_default();
        Number::from_bits(ty, Int::from_bytes(width, &self.bytes[start..start + size]))
    }
}
