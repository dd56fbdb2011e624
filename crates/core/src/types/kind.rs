//! The contents of a type, as callers build and match them.

use super::Type;
use crate::Attr;
use crate::attr::{Opaque, Parametric};
use crate::intern::leak;
use crate::number::{FloatType, Sign};

/// The contents of a type.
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
    /// The types of the arguments.
    pub inputs: &'a [Type],
    /// The types of the results.
    pub results: &'a [Type],
}

/// The parts of a memref type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemRefType<'a> {
    /// The size of each dimension, or [`DYNAMIC`](super::DYNAMIC). An unranked memref has no shape.
    pub shape: Option<&'a [i64]>,
    /// The element type.
    pub element: Type,
    /// An affine map or strides. The identity is `None`.
    pub layout: Option<Attr>,
    /// The memory space. The default one is `None`.
    pub space: Option<Attr>,
}

impl TypeKind<'_> {
    /// MLIR prints a tuple with more members than this as an alias.
    pub(crate) const LONGEST_INLINE_TUPLE: usize = 16;

    /// Copies the borrowed parts into memory that is never freed.
    pub(super) fn leak(self) -> TypeKind<'static> {
        use TypeKind::*;

        self.keep_attributes();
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

    /// Whether this type, or a type or attribute inside it, may be printed as an alias.
    pub(super) fn may_print_alias(self) -> bool {
        let any_aliased = |types: &[Type]| types.iter().any(|ty| ty.may_print_alias());
        let is_aliased = |attr: Option<Attr>| attr.is_some_and(Attr::may_print_alias);
        match self {
            Self::Tuple(members) => {
                members.len() > Self::LONGEST_INLINE_TUPLE || any_aliased(members)
            }
            Self::Function(Signature { inputs, results }) => {
                any_aliased(inputs) || any_aliased(results)
            }
            Self::Complex(element) | Self::Vector { element, .. } => element.may_print_alias(),
            Self::Tensor {
                element, encoding, ..
            } => element.may_print_alias() || is_aliased(encoding),
            Self::MemRef(memref) => {
                memref.element.may_print_alias()
                    || is_aliased(memref.layout)
                    || is_aliased(memref.space)
            }
            Self::Dialect(parametric) => parametric.may_print_alias(),
            _ => false,
        }
    }
}
