//! Prints types.

use super::Printer;
use super::aliases::Item;
use super::attributes::Suffix;
use crate::limits::recurse;
use crate::number::Sign;
use crate::types::DYNAMIC;
use crate::{Type, TypeKind};

impl Printer<'_> {
    /// Prints a type.
    #[inline]
    pub fn ty(&mut self, ty: Type) -> &mut Self {
        match ty {
            Type::INDEX => self.text("index"),
            Type::I64 => self.text("i64"),
            Type::I32 => self.text("i32"),
            Type::F64 => self.text("f64"),
            Type::F32 => self.text("f32"),
            _ => self.other_type(ty),
        }
    }

    /// Prints a type that [`Self::ty`] has no shortcut for, or its alias.
    #[inline(never)]
    fn other_type(&mut self, ty: Type) -> &mut Self {
        if !ty.may_print_alias() {
            return self.remembered(Item::Type(ty));
        }
        if self.alias(Item::Type(ty)) {
            return self;
        }
        self.type_content(ty)
    }

    /// Prints types with commas between them.
    #[inline]
    pub fn types(&mut self, types: impl IntoIterator<Item = Type>) -> &mut Self {
        self.list(types, Self::ty)
    }

    /// Prints the types after a `->`: one type, or a list in parentheses.
    pub fn result_types(
        &mut self,
        types: impl ExactSizeIterator<Item = Type> + Clone,
    ) -> &mut Self {
        let is_bare = types.len() == 1 && types.clone().all(|ty| ty.as_function().is_none());
        if is_bare {
            self.types(types)
        } else {
            self.text("(").types(types).text(")")
        }
    }

    /// Prints `(inputs) -> results`.
    pub fn function_type(
        &mut self,
        inputs: impl Iterator<Item = Type>,
        results: impl ExactSizeIterator<Item = Type> + Clone,
    ) -> &mut Self {
        self.text("(")
            .types(inputs)
            .text(") -> ")
            .result_types(results)
    }

    /// Prints the size of a dimension, or `?` if it is dynamic.
    pub(super) fn size(&mut self, size: i64) -> &mut Self {
        if size == DYNAMIC {
            self.text("?")
        } else {
            self.integer(size)
        }
    }

    /// Prints `4x?x`, or `*x` for an unranked type.
    pub fn shape(&mut self, shape: Option<&[i64]>) -> &mut Self {
        let Some(sizes) = shape else {
            return self.text("*x");
        };
        for &size in sizes {
            self.size(size).text("x");
        }
        self
    }

    /// Prints `4x[8]x`, with the scalable sizes in brackets.
    fn vector_shape(&mut self, sizes: &[i64], scalable: &[bool]) -> &mut Self {
        for (&size, &is_scalable) in sizes.iter().zip(scalable) {
            if is_scalable {
                self.text("[").integer(size).text("]x");
            } else {
                self.integer(size).text("x");
            }
        }
        self
    }

    /// Prints `ty` in full, even if it has an alias.
    pub(super) fn type_content(&mut self, ty: Type) -> &mut Self {
        recurse(|| match ty.kind() {
            TypeKind::Integer { width, sign } => {
                let prefix = match sign {
                    None => "i",
                    Some(Sign::Signed) => "si",
                    Some(Sign::Unsigned) => "ui",
                };
                self.text(prefix).integer(width)
            }
            TypeKind::Index => self.text("index"),
            TypeKind::Float(format) => self.text(format.keyword()),
            TypeKind::None => self.text("none"),
            TypeKind::Complex(part) => self.text("complex<").ty(part).text(">"),
            TypeKind::Tuple(members) => {
                self.text("tuple<").types(members.iter().copied()).text(">")
            }
            TypeKind::Function(signature) => self.function_type(
                signature.inputs.iter().copied(),
                signature.results.iter().copied(),
            ),
            TypeKind::Vector {
                shape,
                scalable,
                element,
            } => {
                self.text("vector<").vector_shape(shape, scalable);
                self.ty(element).text(">")
            }
            TypeKind::Tensor {
                shape,
                element,
                encoding,
            } => {
                self.text("tensor<").shape(shape).ty(element);
                if let Some(encoding) = encoding {
                    self.text(", ").attribute(encoding);
                }
                self.text(">")
            }
            TypeKind::MemRef(memref) => {
                self.text("memref<").shape(memref.shape).ty(memref.element);
                for extra in [memref.layout, memref.space].into_iter().flatten() {
                    self.text(", ").suffixed(extra, Suffix::UnlessDefault);
                }
                self.text(">")
            }
            TypeKind::Dialect(member) => self.text("!").parametric(member),
            TypeKind::Opaque(opaque) => self
                .text("!")
                .dialect_symbol(opaque.dialect.bytes(), opaque.body.bytes()),
        })
    }
}
