//! Attributes.

use hashbrown::HashSet;

use super::{Kind, Parser, lossy};
use crate::attr::Unit;
use crate::types::DYNAMIC;
use crate::{Attr, AttrKind, AttrValue, Brackets, Diagnostic, Name, Result, Type};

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
    pub fn attribute(&mut self) -> Result<Attr> {
        self.typed_attribute(None)
    }

    /// Reads an attribute whose type is known, and so is not written.
    pub fn attribute_of_type(&mut self, ty: Type) -> Result<Attr> {
        self.typed_attribute(Some(ty))
    }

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
                let ty = self.type_or(
                    ty,
                    if literal.is_float {
                        Type::F64
                    } else {
                        Type::I64
                    },
                )?;
                Ok(literal.to_number(ty)?.to_attr(ty))
            }
            Kind::String => Ok(Attr::new(AttrKind::String(
                self.string()?,
                self.type_or(ty, Type::NONE)?,
            ))),
            Kind::Symbol => self.symbol_reference(),
            _ => self.nested(|parser| parser.compound_attribute(ty)),
        }
    }

    fn compound_attribute(&mut self, ty: Option<Type>) -> Result<Attr> {
        let keyword = self.text();
        match keyword {
            [b'#', ..] if self.token.kind == Kind::AttributeName => {
                return self.dialect_attribute(ty);
            }
            b"[" => return Ok(Attr::array(&self.list(Brackets::Square, Self::attribute)?)),
            b"{" => return self.dictionary_entries().map(Attr::dictionary),
            _ if self.is_at_type() => return self.ty().map(Type::to_attr),
            _ if KEYWORDS.iter().any(|keyword| self.eat(keyword)) => {}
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
    pub fn dictionary_entries(&mut self) -> Result<Vec<(Name, Attr)>> {
        let mut seen = HashSet::new();
        self.list(Brackets::Curly, |parser| {
            let location = parser.location();
            let key = parser.key()?;
            if key.bytes().first().is_none_or(|&first| first == 0) {
                return Err(Diagnostic::error(
                    location,
                    "the name of an attribute cannot be empty or start with a null byte",
                ));
            } else if !seen.insert(key) {
                return Err(Diagnostic::error(
                    location,
                    format_args!("'{key}' is in this dictionary twice"),
                ));
            }
            Ok((
                key,
                if parser.eat("=") {
                    parser.attribute()?
                } else {
                    Unit.to_attr()
                },
            ))
        })
    }

    fn symbol_reference(&mut self) -> Result<Attr> {
        let mut path = vec![self.symbol_name()?];
        while self.source[self.token.start..].starts_with(b"::") {
            self.jump(self.token.start + 2);
            path.push(self.symbol_name()?);
        }
        Ok(Attr::new(AttrKind::SymbolRef(&path)))
    }

    fn strided(&mut self) -> Result<Attr> {
        let number = |parser: &mut Self| match (parser.location(), parser.eat("?")) {
            (_, true) => Ok(DYNAMIC),
            (location, false) => Some(parser.integer()?)
                .filter(|&number| number != DYNAMIC)
                .ok_or_else(|| {
                    Diagnostic::error(location, "this number is too small for a layout")
                }),
        };
        let strides = self.list(Brackets::Square, number)?;
        let mut offset = 0;
        if self.eat(",") {
            self.expect("offset")?;
            self.expect(":")?;
            offset = number(self)?;
        }
        Ok(Attr::new(AttrKind::Strided {
            offset,
            strides: &strides,
        }))
    }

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
