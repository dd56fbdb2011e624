//! Attributes: the constant data of ops and types.

mod blob;
mod define;
mod dialect;
mod elements;
mod holdings;
mod keywords;
mod segments;
mod value;

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU64, Ordering};

#[doc(hidden)]
pub use define::{parse_parameters, print_parameters};
pub use dialect::{Definition, Opaque, Parametric};
pub use elements::{DenseElements, DenseNumbers, Number};
pub(crate) use holdings::Holdings;
#[doc(hidden)]
pub use keywords::{parse_flags, print_flags};
pub use value::{
    AttrValue, I32Array, I64Array, IndexValue, SymbolName, SymbolRef, TypedAttr, Unit,
};

use crate::affine::{AffineMap, AffineSet};
use crate::intern::{Interner, leak};
use crate::number::{Float, Int};
use crate::{Name, Type, TypeKind};

static ATTRIBUTES: Interner<AttrKind<'static>> = Interner::new();

/// An attribute: four bytes that compare by identity and are valid in every context and thread.
///
/// Attributes are never freed, with one exception. The numbers of a `dense<...>` constant of 1 KiB
/// or more are freed with the last module that has held them, if they came from the parser or from
/// [`Ir::dense_attribute`](crate::Ir::dense_attribute). [`Attr::keep`] prevents that.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[doc(alias = "Attribute")]
pub struct Attr(NonZeroU32);

/// Set in every id, which tells it from an offset into an input.
const PRESENT: u32 = 1 << 31;
/// Set if printing the attribute needs the file's tables.
const ALIASED: u32 = 1 << 30;
/// Set if the attribute is or holds a [large constant](blob) that may be freed.
const HOLDS_BLOB: u32 = 1 << 29;
/// The bits of an id that index the interner.
const INDEX: u32 = HOLDS_BLOB - 1;

/// What an attribute is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(
    missing_docs,
    reason = "the fields are named in each variant's example"
)]
pub enum AttrKind<'a> {
    /// `unit`.
    Unit,
    /// `42 : i32` or `true`.
    Integer(Type, &'a Int),
    /// `1.5 : f32`.
    Float(Float),
    /// `"text"`, whose type is `none`, or `"text" : type`.
    String(Name, Type),
    /// `i32`.
    Type(Type),
    /// `[a, b]`.
    Array(&'a [Attr]),
    /// `{key = value}`, sorted by key. Make one with [`Attr::dictionary`].
    Dictionary(&'a [(Name, Attr)]),
    /// `@outer::@inner`.
    SymbolRef(&'a [Name]),
    /// `affine_map<(d0) -> (d0)>`.
    AffineMap(AffineMap<'a>),
    /// `affine_set<(d0) : (d0 >= 0)>`.
    AffineSet(AffineSet<'a>),
    /// `strided<[strides], offset: offset>`.
    Strided { offset: i64, strides: &'a [i64] },
    /// `array<element: 1, 2>`. Each element takes as many words as its bits need, the low one first.
    DenseArray { element: Type, words: &'a [i64] },
    /// `dense<[1, 2]> : tensor<2xi32>`.
    Dense(DenseElements<'a>),
    /// `dense<["a", "b"]> : ty`. A splat has one string.
    DenseStrings { ty: Type, strings: &'a [Name] },
    /// `dense_resource<key> : ty`.
    DenseResource { ty: Type, key: Name },
    /// `sparse<indices, values> : ty`.
    Sparse {
        ty: Type,
        indices: Attr,
        values: Attr,
    },
    /// `distinct[0]<referenced>`. Make one with [`Attr::distinct`].
    Distinct { identity: u64, referenced: Attr },
    /// `loc(...)`.
    Location(LocationKind<'a>),
    /// An attribute of a registered dialect.
    Dialect(Parametric<'a>),
    /// An attribute of any other dialect, kept as text, with its type or `none`.
    Opaque(Opaque, Type),
}

/// What a location attribute says. Each [`Attr`] in it is a location too, except the metadata.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(
    missing_docs,
    reason = "the fields are named in each variant's example"
)]
pub enum LocationKind<'a> {
    /// `unknown`.
    Unknown,
    /// `"file":line:column to line:column`. A point ends where it starts.
    File {
        file: Name,
        start: (u32, u32),
        end: (u32, u32),
    },
    /// `"name"(child)`.
    Named { name: Name, child: Attr },
    /// `callsite(callee at caller)`.
    CallSite { callee: Attr, caller: Attr },
    /// `fused<metadata>[parts]`.
    Fused {
        parts: &'a [Attr],
        metadata: Option<Attr>,
    },
}

impl Attr {
    /// A number that no other has, and that is not 0.
    #[inline]
    pub(crate) fn id(self) -> u32 {
        self.0.get()
    }

    /// The reverse of [`Self::id`]. No offset into an input is an id.
    #[inline]
    pub(crate) fn from_id(id: u32) -> Option<Self> {
        NonZeroU32::new(id).filter(|_| id & PRESENT != 0).map(Self)
    }

    /// Returns the one attribute that is made of `kind`.
    pub fn new(kind: AttrKind<'_>) -> Self {
        let AttrKind::Dense(elements) = kind else {
            return Self::intern(kind);
        };
        let mut holdings = Holdings::default();
        let attr = holdings.intern(elements);
        holdings.keep_for_good();
        attr
    }

    /// Like [`Self::new`], once the bytes of a large constant have been moved to a blob.
    fn intern(kind: AttrKind<'_>) -> Self {
        let mut id = PRESENT | ATTRIBUTES.intern(kind, |known| *known == kind, || kind.leak());
        if kind.may_print_alias() {
            id |= ALIASED;
        }
        if kind.holds_blob() {
            id |= HOLDS_BLOB;
        }
        Self(NonZeroU32::new(id).expect("the top bit is set"))
    }

    #[inline]
    fn holds_blob(self) -> bool {
        self.0.get() & HOLDS_BLOB != 0
    }

    /// An integer or an index of type `ty`, wrapped to its width.
    #[track_caller]
    pub fn integer(ty: Type, value: i64) -> Self {
        let width = ty
            .integer_width()
            .expect("an integer attribute needs an integer or index type");
        Self::new(AttrKind::Integer(ty, &Int::new(width, value)))
    }

    /// The float of type `ty` that is nearest to `value`.
    #[track_caller]
    pub fn float(ty: Type, value: f64) -> Self {
        Self::new(AttrKind::Float(Float::from_f64(
            ty.as_float().expect("a float attribute needs a float type"),
            value,
        )))
    }

    /// `"text"`.
    pub fn string(text: impl Into<Name>) -> Self {
        Self::new(AttrKind::String(text.into(), Type::NONE))
    }

    /// `[a, b]`.
    pub fn array(items: &[Attr]) -> Self {
        Self::new(AttrKind::Array(items))
    }

    /// `{key = value}`. Of two entries with one key, the first counts.
    pub fn dictionary(entries: impl IntoIterator<Item = (Name, Attr)>) -> Self {
        let mut entries: Vec<_> = entries.into_iter().collect();
        entries.sort_by_key(|(key, _)| key.bytes());
        entries.dedup_by_key(|(key, _)| *key);
        Self::new(AttrKind::Dictionary(&entries))
    }

    /// An attribute that equals no other.
    pub fn distinct(referenced: Attr) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self::new(AttrKind::Distinct {
            identity: NEXT.fetch_add(1, Ordering::Relaxed),
            referenced,
        })
    }

    /// What it is made of.
    #[inline]
    pub fn kind(self) -> AttrKind<'static> {
        *ATTRIBUTES.get(self.0.get() & INDEX)
    }

    /// Whether printing it needs the file's tables: of aliases, distinct attributes or resources.
    #[inline]
    pub(crate) fn may_print_alias(self) -> bool {
        self.0.get() & ALIASED != 0
    }

    /// The Rust value that it stands for, if it is of that kind.
    #[inline]
    pub fn to<T: AttrValue>(self) -> Option<T> {
        T::from_attr(self)
    }

    /// The value of an integer attribute of any type.
    #[inline]
    pub fn as_int(self) -> Option<&'static Int> {
        if let AttrKind::Integer(_, value) = self.kind() {
            Some(value)
        } else {
            None
        }
    }

    /// The entries of a dictionary.
    pub fn as_dictionary(self) -> Option<&'static [(Name, Attr)]> {
        if let AttrKind::Dictionary(entries) = self.kind() {
            Some(entries)
        } else {
            None
        }
    }

    /// What a dictionary holds under `key`.
    pub fn get(self, key: &str) -> Option<Attr> {
        let entries = self.as_dictionary()?;
        entries
            .binary_search_by_key(&key.as_bytes(), |(name, _)| name.bytes())
            .ok()
            .map(|found| entries[found].1)
    }

    /// Whether it belongs to a dialect that is not registered, and so may have any property.
    pub fn is_opaque(self) -> bool {
        matches!(self.kind(), AttrKind::Opaque(..))
    }

    /// The type of the value that it stands for, if it stands for one.
    #[inline]
    pub fn ty(self) -> Option<Type> {
        match self.kind() {
            AttrKind::Float(value) => Some(Type::float(value.ty())),
            AttrKind::Integer(ty, _)
            | AttrKind::String(_, ty)
            | AttrKind::Dense(DenseElements { ty, .. })
            | AttrKind::DenseStrings { ty, .. }
            | AttrKind::DenseResource { ty, .. }
            | AttrKind::Sparse { ty, .. }
            | AttrKind::Opaque(_, ty) => Some(ty),
            _ => None,
        }
    }

    /// Whether its text can have the type that it carries. A number of a dialect's own type, for one, has no text.
    pub fn suits_its_type(self) -> bool {
        let is_numeric =
            |element: Type| element.is_number() || matches!(element.kind(), TypeKind::Complex(_));
        match self.kind() {
            AttrKind::Integer(ty, value) => {
                matches!(ty.kind(), TypeKind::Integer { .. } | TypeKind::Index)
                    && ty.width() == Some(value.width())
            }
            AttrKind::Dense(DenseElements { ty, .. }) => {
                ty.element_count().is_some() && is_numeric(ty.element())
            }
            AttrKind::DenseStrings { ty, .. } => {
                ty.element_count().is_some() && !is_numeric(ty.element())
            }
            AttrKind::Sparse { ty, .. } => ty.element_count().is_some(),
            AttrKind::DenseResource { ty, .. } => ty.is_shaped(),
            _ => true,
        }
    }
}

impl AttrKind<'_> {
    fn leak(self) -> AttrKind<'static> {
        use AttrKind as A;
        use LocationKind as L;
        match self {
            A::Unit => A::Unit,
            A::Integer(ty, value) => A::Integer(ty, Box::leak(Box::new(value.clone()))),
            A::Float(value) => A::Float(value),
            A::String(text, ty) => A::String(text, ty),
            A::Type(ty) => A::Type(ty),
            A::Array(items) => A::Array(leak(items)),
            A::Dictionary(entries) => A::Dictionary(leak(entries)),
            A::SymbolRef(path) => A::SymbolRef(leak(path)),
            A::AffineMap(AffineMap {
                dimensions,
                symbols,
                results,
            }) => A::AffineMap(AffineMap {
                dimensions,
                symbols,
                results: leak(results),
            }),
            A::AffineSet(AffineSet {
                dimensions,
                symbols,
                constraints,
            }) => A::AffineSet(AffineSet {
                dimensions,
                symbols,
                constraints: leak(constraints),
            }),
            A::Strided { offset, strides } => A::Strided {
                offset,
                strides: leak(strides),
            },
            A::DenseArray { element, words } => A::DenseArray {
                element,
                words: leak(words),
            },
            A::Dense(elements) => A::Dense(elements.leak()),
            A::DenseStrings { ty, strings } => A::DenseStrings {
                ty,
                strings: leak(strings),
            },
            A::DenseResource { ty, key } => A::DenseResource { ty, key },
            A::Sparse {
                ty,
                indices,
                values,
            } => A::Sparse {
                ty,
                indices,
                values,
            },
            A::Distinct {
                identity,
                referenced,
            } => A::Distinct {
                identity,
                referenced,
            },
            A::Location(L::Unknown) => A::Location(L::Unknown),
            A::Location(L::File { file, start, end }) => A::Location(L::File { file, start, end }),
            A::Location(L::Named { name, child }) => A::Location(L::Named { name, child }),
            A::Location(L::CallSite { callee, caller }) => {
                A::Location(L::CallSite { callee, caller })
            }
            A::Location(L::Fused { parts, metadata }) => {
                // Arenas do not search their locations for large constants.
                if let Some(metadata) = metadata {
                    metadata.keep();
                }
                A::Location(L::Fused {
                    parts: leak(parts),
                    metadata,
                })
            }
            A::Dialect(parametric) => A::Dialect(parametric.leak()),
            A::Opaque(opaque, ty) => A::Opaque(opaque, ty),
        }
    }

    /// Calls `visit` with each attribute directly inside this one, but not inside a location.
    fn for_each_part(self, mut visit: impl FnMut(Attr)) {
        match self {
            Self::Array(parts)
            | Self::Dialect(Parametric {
                parameters: parts, ..
            }) => {
                for &part in parts {
                    visit(part);
                }
            }
            Self::Dictionary(entries) => {
                for &(_, value) in entries {
                    visit(value);
                }
            }
            Self::Sparse {
                indices, values, ..
            } => {
                visit(indices);
                visit(values);
            }
            Self::Distinct { referenced, .. } => visit(referenced),
            _ => {}
        }
    }

    fn holds_blob(self) -> bool {
        let mut holds_blob = matches!(self, Self::Dense(elements) if elements.is_shared());
        self.for_each_part(|part| holds_blob |= part.holds_blob());
        holds_blob
    }

    fn may_print_alias(self) -> bool {
        match self {
            Self::AffineMap(_) | Self::AffineSet(_) | Self::Location(_) => true,
            Self::Distinct { .. } | Self::DenseResource { .. } => true,
            Self::Array(items) => items.iter().any(|item| item.may_print_alias()),
            Self::Dictionary(entries) => entries.iter().any(|(_, value)| value.may_print_alias()),
            Self::Dialect(parametric) => parametric.may_print_alias(),
            Self::Type(ty)
            | Self::String(_, ty)
            | Self::Dense(DenseElements { ty, .. })
            | Self::DenseStrings { ty, .. }
            | Self::Sparse { ty, .. }
            | Self::Opaque(_, ty) => ty.may_print_alias(),
            _ => false,
        }
    }
}
