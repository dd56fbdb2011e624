//! Prints attributes.

use super::Printer;
use super::aliases::Item;
use crate::attr::Parametric;
use crate::limits::{MAX_DECIMAL_BITS, recurse};
use crate::number::{Int, Sign};
use crate::text::lexer::is_word;
use crate::{Attr, AttrKind, Name, Type, TypeKind};

/// When an attribute is followed by `: type`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Suffix {
    Always,
    /// Only if the parser would assume another type.
    UnlessDefault,
    Never,
}

impl Printer<'_> {
    /// Prints an attribute.
    pub fn attribute(&mut self, attr: Attr) -> &mut Self {
        self.suffixed(attr, Suffix::Always)
    }

    /// Prints an attribute that gets no alias for the sake of this use. MLIR prints the attributes of a
    /// region's arguments so.
    pub fn attribute_without_new_alias(&mut self, attr: Attr) -> &mut Self {
        if self.aliases.is_collecting() {
            self
        } else {
            self.attribute(attr)
        }
    }

    /// Prints an attribute without its `: type`, for a syntax that implies the type.
    pub fn attribute_without_type(&mut self, attr: Attr) -> &mut Self {
        self.suffixed(attr, Suffix::Never)
    }

    /// Prints `attr` or its alias. `suffix` says when the attribute's type follows it.
    pub(super) fn suffixed(&mut self, attr: Attr, suffix: Suffix) -> &mut Self {
        let is_done = if attr.may_print_alias() {
            self.alias(Item::Attr(attr))
        } else {
            self.aliases.is_collecting()
        };
        if is_done {
            return self;
        }
        match attr.kind() {
            AttrKind::Dialect(_) | AttrKind::DenseArray { .. } if !attr.may_print_alias() => {
                self.remembered(Item::Attr(attr))
            }
            _ => self.attribute_content(attr, suffix),
        }
    }

    /// Prints `name = value`, or only the name if the value is a unit.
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

    /// Prints an integer of type `ty`. It is signed unless the type is unsigned, and an `i1` is
    /// `true` or `false`.
    pub(super) fn int(&mut self, value: &Int, ty: Type) -> &mut Self {
        if ty == Type::I1 {
            return self.text(if value.is_zero() { "false" } else { "true" });
        }
        let sign = match ty.kind() {
            TypeKind::Integer {
                sign: Some(sign), ..
            } => sign,
            _ => Sign::Signed,
        };
        match value.to_i64() {
            Some(small) if small >= 0 || sign == Sign::Signed => self.integer(small),
            _ => self.wide_int(value, sign),
        }
    }

    /// Prints an integer of any width: in decimal, or in hexadecimal if it is very long.
    fn wide_int(&mut self, value: &Int, sign: Sign) -> &mut Self {
        let big = value.to_big(sign);
        if big.bits() > MAX_DECIMAL_BITS {
            self.text(&format!("{big:#X}"))
        } else {
            self.text(&big.to_string())
        }
    }

    /// Prints `attr` in full, even if it has an alias.
    pub(super) fn attribute_content(&mut self, attr: Attr, suffix: Suffix) -> &mut Self {
        let start = self.out.len();
        match attr.kind() {
            AttrKind::Integer(ty, value) => self.int(value, ty),
            AttrKind::Float(value) => self.float(value),
            kind => recurse(|| self.compound_attribute(attr, kind)),
        };
        if suffix == Suffix::Never {
            return self;
        }

        let is_default = |ty| match attr.kind() {
            AttrKind::Integer(..) => ty == Type::I64,
            AttrKind::Float(_) => ty == Type::F64 && !self.out[start..].starts_with(b"0x"),
            _ => false,
        };
        match attr.ty() {
            Some(Type::I1) if attr.as_int().is_some() => self,
            Some(ty)
                if ty != Type::NONE && !(suffix == Suffix::UnlessDefault && is_default(ty)) =>
            {
                self.text(" : ").ty(ty)
            }
            _ => self,
        }
    }

    /// Prints an attribute that is not a single number, without its type suffix.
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
            AttrKind::SymbolRef(path) => self.symbol_reference(path),
            AttrKind::AffineMap(map) => self.text("affine_map<").affine_map(map).text(">"),
            AttrKind::AffineSet(set) => self.text("affine_set<").affine_set(set).text(">"),
            AttrKind::Strided { offset, strides } => self.strided(offset, strides),
            AttrKind::Distinct { referenced, .. } => self.distinct(attr, referenced),
            AttrKind::Location(_) => self.text("loc(").location_content(attr.into()).text(")"),
            AttrKind::Dialect(member) => self.text("#").parametric(member),
            AttrKind::Opaque(opaque, _) => self
                .text("#")
                .dialect_symbol(opaque.dialect.bytes(), opaque.body.bytes()),
            _ => self.elements_attribute(attr),
        }
    }

    /// Prints `@outer::@inner`.
    fn symbol_reference(&mut self, path: &[Name]) -> &mut Self {
        for (depth, &name) in path.iter().enumerate() {
            if depth > 0 {
                self.text("::");
            }
            self.symbol_name(name);
        }
        self
    }

    /// Prints a `strided<...>` layout.
    fn strided(&mut self, offset: i64, strides: &[i64]) -> &mut Self {
        self.text("strided<[")
            .list(strides.iter().copied(), Self::size)
            .text("]");
        if offset != 0 {
            self.text(", offset: ").size(offset);
        }
        self.text(">")
    }

    /// Prints the distinct attribute `attr`, which gets the next number when it is first printed.
    fn distinct(&mut self, attr: Attr, referenced: Attr) -> &mut Self {
        let next_number = self.distinct_numbers.len();
        let number = *self.distinct_numbers.entry(attr).or_insert(next_number);
        self.text("distinct[").integer(number).text("]<");
        if referenced.kind() != AttrKind::Unit {
            self.attribute(referenced);
        }
        self.text(">")
    }

    /// Prints a type or an attribute of a registered dialect, without its sigil.
    pub(super) fn parametric(&mut self, member: Parametric<'_>) -> &mut Self {
        // A registered name always has the form `dialect.mnemonic`.
        let (dialect, mnemonic) = member.definition.name.split_once('.').unwrap_or_default();
        let start = self.out.len();
        self.text(mnemonic);
        member.definition.print_parameters(self, member.parameters);
        let body = self.out.split_off(start);
        self.dialect_symbol(dialect.as_bytes(), &body)
    }

    /// Prints `dialect.name<...>` if `body` has that shape, and otherwise `dialect<body>`.
    pub(super) fn dialect_symbol(&mut self, dialect: &[u8], body: &[u8]) -> &mut Self {
        let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"._".contains(byte);
        let name_length = body.iter().take_while(is_in_name).count();
        let rest = &body[name_length..];
        if body.first().is_some_and(u8::is_ascii_alphabetic)
            && matches!(rest, [] | [b'<', .., b'>'])
        {
            self.bytes(dialect).text(".").bytes(body)
        } else {
            self.bytes(dialect).text("<").bytes(body).text(">")
        }
    }
}
