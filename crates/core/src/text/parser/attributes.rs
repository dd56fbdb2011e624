//! Reads attributes.

use smallvec::smallvec;

use super::small_map::SmallMap;
use super::{Kind, Parser, ShortList, lossy};
use crate::attr::Unit;
use crate::types::DYNAMIC;
use crate::{Attr, AttrKind, AttrValue, Brackets, Diagnostic, Name, Result, Type};

/// The words that start a builtin attribute.
const KEYWORDS: [&str; 12] = [
    "true",
    "false",
    "unit",
    "affine_map",
    "affine_set",
    "array",
    "dense",
    "dense_resource",
    "sparse",
    "strided",
    "distinct",
    "loc",
];

impl Parser<'_> {
    /// Whether an attribute comes next. A dictionary does not count, since it may be the op's own.
    pub fn is_at_attribute(&self) -> bool {
        matches!(
            self.token.kind,
            Kind::String | Kind::Symbol | Kind::AttributeName
        ) || self.is_at_number()
            || self.is_at("[")
            || KEYWORDS.iter().any(|keyword| self.is_at(keyword))
            || self.is_at_type()
    }

    /// Reads an attribute.
    ///
    /// # Errors
    ///
    /// Fails if no well-formed attribute comes next.
    pub fn attribute(&mut self) -> Result<Attr> {
        self.typed_attribute(None)
    }

    /// Reads an attribute whose type is known, and so is not written.
    ///
    /// # Errors
    ///
    /// Fails if no well-formed attribute comes next, or if it is a literal that does not fit `ty`.
    pub fn attribute_of_type(&mut self, ty: Type) -> Result<Attr> {
        self.typed_attribute(Some(ty))
    }

    /// Returns the `known` type if there is one. Otherwise reads `: type`, or falls back on
    /// `default`.
    pub(super) fn type_or(&mut self, known: Option<Type>, default: Type) -> Result<Type> {
        match known {
            None if self.eat(":") => self.ty(),
            _ => Ok(known.unwrap_or(default)),
        }
    }

    fn typed_attribute(&mut self, ty: Option<Type>) -> Result<Attr> {
        match self.token.kind {
            _ if self.is_at_number() => {
                let literal = self.literal()?;
                let default = if literal.is_float {
                    Type::F64
                } else {
                    Type::I64
                };
                let ty = self.type_or(ty, default)?;
                Ok(literal.to_number(ty)?.to_attr(ty))
            }
            Kind::String => {
                let text = self.string()?;
                let ty = self.type_or(ty, Type::NONE)?;
                Ok(Attr::new(AttrKind::String(text, ty)))
            }
            Kind::Symbol => self.symbol_reference(),
            _ => self.nested(|parser| parser.compound_attribute(ty)),
        }
    }

    /// Reads any attribute but a number, a string or a symbol reference.
    fn compound_attribute(&mut self, ty: Option<Type>) -> Result<Attr> {
        let keyword = self.text();
        match keyword {
            [b'#', ..] if self.token.kind == Kind::AttributeName => {
                return self.dialect_attribute(ty);
            }
            b"[" => {
                let items = self.short_list(Brackets::Square, Self::attribute)?;
                return Ok(Attr::array(&items));
            }
            b"{" => return self.short_dictionary().map(Attr::dictionary),
            _ if KEYWORDS.iter().any(|keyword| self.is_at(keyword)) => self.advance(),
            _ if self.is_at_type() => return self.ty().map(Type::to_attr),
            _ => {
                return Err(self
                    .expected("an attribute")
                    .suggest(&lossy(keyword), KEYWORDS));
            }
        }
        match keyword {
            b"true" | b"false" => Ok((keyword == b"true").to_attr()),
            b"unit" => Ok(Unit.to_attr()),
            b"affine_map" => self.enclosed(Brackets::Angle, Self::affine_map),
            b"affine_set" => self.enclosed(Brackets::Angle, Self::affine_set),
            b"array" => self.enclosed(Brackets::Angle, Self::dense_array),
            b"dense" => self.dense(ty),
            b"dense_resource" => self.dense_resource(ty),
            b"sparse" => self.sparse(ty),
            b"strided" => self.enclosed(Brackets::Angle, Self::strided),
            b"distinct" => self.distinct(),
            _ => self.enclosed(Brackets::Round, Self::location_attribute),
        }
    }

    /// Reads `{name = value, flag}`.
    ///
    /// # Errors
    ///
    /// Fails if the dictionary is malformed, or if a name is empty or repeated.
    pub fn dictionary_entries(&mut self) -> Result<Vec<(Name, Attr)>> {
        self.short_dictionary().map(ShortList::into_vec)
    }

    pub(super) fn short_dictionary(&mut self) -> Result<ShortList<(Name, Attr)>> {
        let mut seen = SmallMap::default();
        self.short_list(Brackets::Curly, |parser| {
            let location = parser.location();
            let key = parser.key()?;
            if key.bytes().first().is_none_or(|&first| first == 0) {
                return Err(Diagnostic::error(
                    location,
                    "the name of an attribute cannot be empty or start with a null byte",
                ));
            }
            if seen.insert(key, ()).is_some() {
                return Err(Diagnostic::error(
                    location,
                    format_args!("'{key}' is in this dictionary twice"),
                ));
            }
            let value = if parser.eat("=") {
                parser.attribute()?
            } else {
                Unit.to_attr()
            };
            Ok((key, value))
        })
    }

    /// Reads `@name` or `@outer::@inner`.
    fn symbol_reference(&mut self) -> Result<Attr> {
        let mut path: ShortList<_> = smallvec![self.symbol_name()?];
        while self.source[self.token.start..].starts_with(b"::") {
            self.jump(self.token.start + 2);
            path.push(self.symbol_name()?);
        }
        Ok(Attr::new(AttrKind::SymbolRef(&path)))
    }

    /// Reads a stride or an offset: an integer, or `?` for a dynamic one.
    fn layout_number(&mut self) -> Result<i64> {
        let location = self.location();
        if self.eat("?") {
            return Ok(DYNAMIC);
        }
        match self.integer()? {
            DYNAMIC => Err(Diagnostic::error(
                location,
                "this number is too small for a layout",
            )),
            number => Ok(number),
        }
    }

    /// Reads the inside of `strided<[4, 1], offset: ?>`.
    fn strided(&mut self) -> Result<Attr> {
        let strides = self.short_list(Brackets::Square, Self::layout_number)?;
        let mut offset = 0;
        if self.eat(",") {
            self.expect("offset")?;
            self.expect(":")?;
            offset = self.layout_number()?;
        }
        Ok(Attr::new(AttrKind::Strided {
            offset,
            strides: &strides,
        }))
    }

    /// Reads the `[0]<attribute>` after `distinct`. Equal numbers in a file give the same
    /// attribute.
    fn distinct(&mut self) -> Result<Attr> {
        let location = self.location();
        let number = self
            .enclosed(Brackets::Square, |parser| {
                parser.literal()?.to_number(Type::I64)
            })?
            .to_bits()
            .low_bits();
        let referenced = self.enclosed(Brackets::Angle, |parser| {
            if parser.is_at(">") {
                Ok(Unit.to_attr())
            } else {
                parser.attribute()
            }
        })?;
        let attr = *self
            .traces
            .distinct
            .entry(number)
            .or_insert_with(|| Attr::distinct(referenced));
        match attr.kind() {
            AttrKind::Distinct {
                referenced: earlier,
                ..
            } if earlier != referenced => Err(Diagnostic::error(
                location,
                format_args!("distinct[{number}] already refers to {earlier}"),
            )),
            _ => Ok(attr),
        }
    }
}
