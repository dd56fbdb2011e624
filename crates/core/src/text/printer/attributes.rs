//! Attributes.

use super::Printer;
use super::aliases::Item;
use crate::attr::Parametric;
use crate::limits::{MAX_DECIMAL_BITS, recurse};
use crate::number::{Int, Sign};
use crate::text::lexer::is_word;
use crate::{Attr, AttrKind, Type, TypeKind};

/// When an attribute is followed by `: type`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Suffix {
    Always,
    /// Not if the parser would assume that type.
    UnlessDefault,
    Never,
}

impl Printer<'_> {
    /// Prints an attribute.
    pub fn attribute(&mut self, attr: Attr) -> &mut Self {
        self.suffixed(attr, Suffix::Always)
    }

    /// Prints an attribute whose type is known to whoever reads it.
    pub fn attribute_without_type(&mut self, attr: Attr) -> &mut Self {
        self.suffixed(attr, Suffix::Never)
    }

    pub(super) fn suffixed(&mut self, attr: Attr, suffix: Suffix) -> &mut Self {
        let is_done = if attr.may_print_alias() {
            self.alias(Item::Attr(attr))
        } else {
            self.aliases.is_collecting()
        };
        match attr.kind() {
            _ if is_done => self,
            AttrKind::Dialect(_) | AttrKind::DenseArray { .. } if !attr.may_print_alias() => {
                self.remembered(Item::Attr(attr))
            }
            _ => self.attribute_content(attr, suffix),
        }
    }

    /// `name = value`, or just the name for a unit.
    pub(super) fn entry(&mut self, (name, value): (&[u8], Attr)) -> &mut Self {
        if is_word(name) {
            self.bytes(name)
        } else {
            self.string(name)
        };
        if matches!(value.kind(), AttrKind::Unit) {
            self
        } else {
            self.text(" = ").attribute(value)
        }
    }

    /// Prints an integer of type `ty`: unsigned if the type says so, and a single bit as a word.
    pub(super) fn int(&mut self, value: &Int, ty: Type) -> &mut Self {
        let sign = if matches!(
            ty.kind(),
            TypeKind::Integer {
                sign: Some(Sign::Unsigned),
                ..
            }
        ) {
            Sign::Unsigned
        } else {
            Sign::Signed
        };
        match value
            .to_i64()
            .filter(|&small| small >= 0 || sign == Sign::Signed)
        {
            _ if ty == Type::I1 => self.text(if value.is_zero() { "false" } else { "true" }),
            Some(small) => self.integer(small),
            None => self.wide_int(value, sign),
        }
    }

    fn wide_int(&mut self, value: &Int, sign: Sign) -> &mut Self {
        let big = value.to_big(sign);
        if big.bits() > MAX_DECIMAL_BITS {
            self.text(&format!("{big:#X}"))
        } else {
            self.text(&big.to_string())
        }
    }

    pub(super) fn attribute_content(&mut self, attr: Attr, suffix: Suffix) -> &mut Self {
        let start = self.out.len();
        match attr.kind() {
            AttrKind::Integer(ty, value) => self.int(value, ty),
            AttrKind::Float(value) => self.float(value),
            kind => recurse(|| self.compound_attribute(attr, kind)),
        };
        let is_default = |ty| match attr.kind() {
            AttrKind::Integer(..) => ty == Type::I64,
            AttrKind::Float(_) => ty == Type::F64 && !self.out[start..].starts_with(b"0x"),
            _ => false,
        };
        match attr.ty().filter(|_| suffix != Suffix::Never) {
            Some(Type::I1) if attr.as_int().is_some() => self,
            Some(ty)
                if ty != Type::NONE && !(suffix == Suffix::UnlessDefault && is_default(ty)) =>
            {
                self.text(" : ").ty(ty)
            }
            _ => self,
        }
    }

    fn compound_attribute(&mut self, attr: Attr, kind: AttrKind<'static>) -> &mut Self {
        match kind {
            AttrKind::Unit => self.text("unit"),
            AttrKind::String(text, _) => self.string(text.bytes()),
            AttrKind::Type(ty) => self.ty(ty),
            AttrKind::Array(items) => self
                .text("[")
                .list(items, |printer, &item| {
                    printer.suffixed(item, Suffix::UnlessDefault)
                })
                .text("]"),
            AttrKind::Dictionary(entries) => self
                .text("{")
                .list(
                    entries.iter().map(|&(name, value)| (name.bytes(), value)),
                    Self::entry,
                )
                .text("}"),
            AttrKind::SymbolRef(path) => {
                path.iter()
                    .enumerate()
                    .fold(self, |printer, (depth, &name)| {
                        printer
                            .text(if depth > 0 { "::" } else { "" })
                            .symbol_name(name)
                    })
            }
            AttrKind::AffineMap(map) => self.text("affine_map<").affine_map(map).text(">"),
            AttrKind::AffineSet(set) => self.text("affine_set<").affine_set(set).text(">"),
            AttrKind::Strided { offset, strides } => {
                self.text("strided<[")
                    .list(strides.iter().copied(), Self::size)
                    .text("]");
                if offset == 0 {
                    self.text(">")
                } else {
                    self.text(", offset: ").size(offset).text(">")
                }
            }
            AttrKind::Distinct { referenced, .. } => {
                let fresh = self.distinct_numbers.len();
                let number = *self.distinct_numbers.entry(attr).or_insert(fresh);
                self.text("distinct[").integer(number).text("]<");
                if referenced.kind() == AttrKind::Unit {
                    self.text(">")
                } else {
                    self.attribute(referenced).text(">")
                }
            }
            AttrKind::Location(_) => self.text("loc(").location_content(attr.into()).text(")"),
            AttrKind::Dialect(member) => self.text("#").parametric(member),
            AttrKind::Opaque(opaque, _) => self
                .text("#")
                .dialect_symbol(opaque.dialect.bytes(), opaque.body.bytes()),
            _ => self.elements_attribute(attr),
        }
    }

    pub(super) fn parametric(&mut self, member: Parametric<'_>) -> &mut Self {
        let (dialect, mnemonic) = member.definition.name.split_once('.').unwrap_or_default();
        let start = self.out.len();
        (member.definition.print)(self.text(mnemonic), member.parameters);
        let body = self.out.split_off(start);
        self.dialect_symbol(dialect.as_bytes(), &body)
    }

    /// `dialect.name<...>` if the body has that shape, and else `dialect<body>`.
    pub(super) fn dialect_symbol(&mut self, dialect: &[u8], body: &[u8]) -> &mut Self {
        let rest = &body[body
            .iter()
            .take_while(|byte| byte.is_ascii_alphanumeric() || b"._".contains(byte))
            .count()..];
        if body.first().is_some_and(u8::is_ascii_alphabetic)
            && matches!(rest, [] | [b'<', .., b'>'])
        {
            self.bytes(dialect).text(".").bytes(body)
        } else {
            self.bytes(dialect).text("<").bytes(body).text(">")
        }
    }
}
