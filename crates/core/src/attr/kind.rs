//! The contents of an attribute, as callers build and match them.

use super::{Attr, DenseElements, Opaque, Parametric};
use crate::affine::{AffineMap, AffineSet};
use crate::intern::{leak, leak_one};
use crate::number::{Float, Int};
use crate::{Name, Type};

/// The contents of an attribute.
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
    /// `array<element: 1, 2>`. Each element takes as many words as its bits need, the low one
    /// first.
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

/// The contents of a location attribute. Each [`Attr`] in it is a location too, except the
/// metadata.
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

impl AttrKind<'_> {
    /// Copies the borrowed parts into memory that is never freed.
    pub(super) fn leak(self) -> AttrKind<'static> {
        use AttrKind as A;
        match self {
            A::Unit => A::Unit,
            A::Integer(ty, value) => A::Integer(ty, leak_one(value.clone())),
            A::Float(value) => A::Float(value),
            A::String(text, ty) => A::String(text, ty),
            A::Type(ty) => A::Type(ty),
            A::Array(items) => A::Array(leak(items)),
            A::Dictionary(entries) => A::Dictionary(leak(entries)),
            A::SymbolRef(path) => A::SymbolRef(leak(path)),
            A::AffineMap(map) => A::AffineMap(AffineMap {
                dimensions: map.dimensions,
                symbols: map.symbols,
                results: leak(map.results),
            }),
            A::AffineSet(set) => A::AffineSet(AffineSet {
                dimensions: set.dimensions,
                symbols: set.symbols,
                constraints: leak(set.constraints),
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
            A::Location(location) => A::Location(location.leak()),
            A::Dialect(parametric) => A::Dialect(parametric.leak()),
            A::Opaque(opaque, ty) => A::Opaque(opaque, ty),
        }
    }

    /// Calls `visit` with each attribute directly inside this one, but not inside a location.
    pub(super) fn for_each_part(self, mut visit: impl FnMut(Attr)) {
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

    /// Whether this is or holds a *blob*: the numbers of a large `dense<...>` constant, which are
    /// freed with the last module that has them.
    pub(super) fn holds_blob(self) -> bool {
        let mut holds_blob = matches!(self, Self::Dense(elements) if elements.is_shared());
        self.for_each_part(|part| holds_blob |= part.holds_blob());
        holds_blob
    }

    /// Whether this is printed as an alias, or holds a type or an attribute that is.
    pub(super) fn may_print_alias(self) -> bool {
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

impl LocationKind<'_> {
    /// Copies the borrowed parts into memory that is never freed, and keeps any large constant in them.
    fn leak(self) -> LocationKind<'static> {
        match self {
            Self::Unknown => LocationKind::Unknown,
            Self::File { file, start, end } => LocationKind::File { file, start, end },
            Self::Named { name, child } => LocationKind::Named { name, child },
            Self::CallSite { callee, caller } => LocationKind::CallSite { callee, caller },
            Self::Fused { parts, metadata } => {
                // A module keeps alive only the large constants in its attributes, so one in a
                // location must be kept for good.
                if let Some(metadata) = metadata {
                    metadata.keep();
                }
                LocationKind::Fused {
                    parts: leak(parts),
                    metadata,
                }
            }
        }
    }
}
