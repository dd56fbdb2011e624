//! The numbers of a `dense<...>` attribute.

use super::blob::{Blob, BlobKey, SMALLEST_BLOB};
use crate::intern::leak;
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
    /// Returns the number of type `ty` with these bits.
    #[inline]
    pub fn from_bits(ty: Type, bits: Int) -> Self {
        match ty.as_float() {
            Some(format) => Self::Float(Float::from_bits(format, &bits)),
            None => Self::Int(bits),
        }
    }

    /// Returns the value of an integer or float attribute.
    pub fn from_attr(attr: Attr) -> Option<Self> {
        match attr.kind() {
            AttrKind::Integer(_, value) => Some(Self::Int(value.clone())),
            AttrKind::Float(value) => Some(Self::Float(value)),
            _ => None,
        }
    }

    /// Returns the number as an integer.
    ///
    /// # Panics
    ///
    /// If the number is a float.
    #[inline]
    #[track_caller]
    pub fn int(&self) -> &Int {
        if let Self::Int(value) = self {
            value
        } else {
            panic!("this number is a float")
        }
    }

    /// Returns the number as a float.
    ///
    /// # Panics
    ///
    /// If the number is an integer.
    #[inline]
    #[track_caller]
    pub fn float(&self) -> Float {
        if let Self::Float(value) = self {
            *value
        } else {
            panic!("this number is an integer")
        }
    }

    /// Returns the number's bits.
    #[inline]
    pub fn to_bits(&self) -> Int {
        match self {
            Self::Int(value) => value.clone(),
            Self::Float(value) => value.to_bits(),
        }
    }

    /// Returns the attribute for this number, whose type is `ty`.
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

/// Numbers in the shape of a vector, a tensor or a memref. A splat stores one element, however many
/// its type has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DenseElements<'a> {
    pub(crate) ty: Type,
    storage: Storage<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Storage<'a> {
    Borrowed(&'a [u8]),
    /// The bytes of a large constant that is no splat, once it is interned.
    Shared(BlobKey),
}

impl<'a> DenseElements<'a> {
    /// Takes every element, or a single one for a splat. Each number is little-endian in whole
    /// bytes, and a complex element is two numbers.
    pub fn new(ty: Type, bytes: &'a [u8]) -> Self {
        let first = &bytes[..Self::element_size(ty).min(bytes.len())];
        let is_splat =
            !first.is_empty() && bytes.chunks(first.len()).all(|element| element == first);
        Self {
            ty,
            storage: Storage::Borrowed(if is_splat { first } else { bytes }),
        }
    }

    /// Returns the type of each number in `ty`, and how many numbers make one element.
    pub(crate) fn parts(ty: Type) -> (Type, usize) {
        match ty.element().kind() {
            TypeKind::Complex(part) => (part, 2),
            _ => (ty.element(), 1),
        }
    }

    /// Returns the number of bytes in one element of `ty`.
    pub(crate) fn element_size(ty: Type) -> usize {
        let (part, count) = Self::parts(ty);
        // Each part of an element is a number, and so has a width.
        part.width().unwrap_or_default().div_ceil(8) as usize * count
    }

    /// Returns the shaped type.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// Whether all elements are the same.
    pub fn is_splat(&self) -> bool {
        matches!(self.storage, Storage::Borrowed(bytes) if bytes.len() == Self::element_size(self.ty))
    }

    /// Returns one number. To read many, ask for the [`numbers`](Self::numbers) once.
    ///
    /// # Panics
    ///
    /// If these are the elements of a large constant that has been [freed](Attr::keep).
    #[track_caller]
    pub fn number(&self, index: usize) -> Number {
        self.numbers().get(index)
    }

    /// Gives access to the numbers.
    ///
    /// # Panics
    ///
    /// If these are the elements of a large constant that has been [freed](Attr::keep).
    #[track_caller]
    pub fn numbers(&self) -> DenseNumbers<'a> {
        let bytes = match self.storage {
            Storage::Borrowed(bytes) => Bytes::Borrowed(bytes),
            Storage::Shared(key) => Bytes::Shared(key.share()),
        };
        let (ty, _) = Self::parts(self.ty);
        DenseNumbers { ty, bytes }
    }

    pub(super) fn is_shared(&self) -> bool {
        matches!(self.storage, Storage::Shared(_))
    }

    #[track_caller]
    pub(super) fn blob(&self) -> Option<Blob> {
        match self.storage {
            Storage::Borrowed(_) => None,
            Storage::Shared(key) => Some(key.share()),
        }
    }

    /// Moves the bytes to a blob if they are many, and returns the first share of that blob.
    pub(super) fn into_shared(self) -> (Self, Option<Blob>) {
        match self.storage {
            Storage::Borrowed(bytes) if bytes.len() >= SMALLEST_BLOB && !self.is_splat() => {
                let (key, blob) = BlobKey::intern(bytes);
                let storage = Storage::Shared(key);
                (Self { storage, ..self }, Some(blob))
            }
            _ => (self, None),
        }
    }

    pub(super) fn leak(self) -> DenseElements<'static> {
        let storage = match self.storage {
            Storage::Borrowed(bytes) => Storage::Borrowed(leak(bytes)),
            Storage::Shared(key) => Storage::Shared(key),
        };
        DenseElements {
            ty: self.ty,
            storage,
        }
    }
}

/// The numbers of some [`DenseElements`]. They are not freed while this lives.
pub struct DenseNumbers<'a> {
    /// The type of one number.
    ty: Type,
    bytes: Bytes<'a>,
}

enum Bytes<'a> {
    Borrowed(&'a [u8]),
    Shared(Blob),
}

impl DenseNumbers<'_> {
    /// Returns the number at `index` in row-major order, where a complex element counts twice.
    pub fn get(&self, index: usize) -> Number {
        let bytes = self.bytes();
        // `ty` is a number type, and so has a width.
        let width = self.ty.width().unwrap_or_default();
        let size = width.div_ceil(8) as usize;
        // Wrapping round makes every index of a splat read its one element.
        let start = (index * size).checked_rem(bytes.len()).unwrap_or_default();
        Number::from_bits(self.ty, Int::from_bytes(width, &bytes[start..start + size]))
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        match &self.bytes {
            Bytes::Borrowed(bytes) => bytes,
            Bytes::Shared(blob) => blob,
        }
    }
}

impl Attr {
    /// Returns the constant of type `ty` that is `number`, or has it in every element. Returns
    /// `None` for a tensor whose shape is not static.
    pub fn splat(ty: Type, number: &Number) -> Option<Self> {
        if ty.scalar() == ty {
            return Some(number.to_attr(ty));
        }
        let mut bytes = Vec::new();
        if ty.element_count()? > 0 {
            number.to_bits().write_bytes(&mut bytes);
        }
        Some(Self::new(AttrKind::Dense(DenseElements::new(ty, &bytes))))
    }

    /// Returns the integer or float that this constant is, or has in every element.
    #[inline]
    pub fn as_splat(self) -> Option<Self> {
        match self.kind() {
            AttrKind::Integer(..) | AttrKind::Float(_) => Some(self),
            AttrKind::Dense(dense) if dense.is_splat() && dense.ty.scalar().is_number() => {
                Some(dense.number(0).to_attr(dense.ty.scalar()))
            }
            _ => None,
        }
    }
}
