//! Attributes that hold many numbers.
//!
//! Their type comes after them. The parser skips ahead to it and comes back, so that each number is
//! converted as it is read.

use super::{Kind, Parser};
use crate::attr::{DenseElements, Holdings};
use crate::limits::MAX_NUMBER_DIGITS;
use crate::number::Int;
use crate::text::lexer::string_length;
use crate::{Attr, AttrKind, Brackets, Diagnostic, Location, Name, Result, Type, TypeKind};

pub(super) fn decode_hex(text: &[u8], location: Location) -> Result<Vec<u8>> {
    let digits = text
        .strip_prefix(b"0x")
        .filter(|digits| digits.len() % 2 == 0);
    let mut bytes = vec![0; digits.map_or(0, |digits| digits.len() / 2)];
    match digits.is_some_and(|digits| {
        digits.is_empty() || faster_hex::hex_decode(digits, &mut bytes).is_ok()
    }) {
        true => Ok(bytes),
        false => Err(Diagnostic::error(
            location,
            "expected \"0x\" and pairs of hex digits",
        )),
    }
}

/// The elements of one literal, before its type is settled.
struct Elements {
    location: Location,
    element: Type,
    /// The shape that its brackets give it. It has none if it is a splat or a hex string.
    shape: Option<Vec<i64>>,
    is_hex: bool,
    bytes: Vec<u8>,
    strings: Vec<Name>,
}

fn holds_numbers(element: Type) -> bool {
    element.is_number() || matches!(element.kind(), TypeKind::Complex(_))
}

impl Parser<'_> {
    /// Reads `<...> : type`, giving `inside` the type.
    fn with_later_type(
        &mut self,
        known: Option<Type>,
        inside: impl FnOnce(&mut Self, Type) -> Result<Attr>,
    ) -> Result<Attr> {
        self.expect("<")?;
        let start = self.token.start;
        let mut end = self.token.start;
        while let Some(found) = memchr::memchr3(b'>', b'"', b'/', &self.source[end..]) {
            let rest = &self.source[end + found + 1..];
            end += found + 1;
            end += match self.source[end - 1] {
                b'>' => break,
                b'"' => string_length(rest).unwrap_or(0),
                _ => memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
            };
        }
        self.jump(end);
        let location = self.location();
        let ty = known.map_or_else(|| self.colon_type(), Ok)?;
        if ty.element_count().is_none() {
            return Err(Diagnostic::error(
                location,
                format_args!("elements need a type with a static shape, unlike {ty}"),
            ));
        } else if DenseElements::element_size(ty) > MAX_NUMBER_DIGITS / 8 {
            return Err(Diagnostic::error(
                location,
                format_args!("an element has at most {MAX_NUMBER_DIGITS} bits"),
            ));
        }
        let after = self.previous_end;
        self.jump(start);
        let attr = inside(self, ty)
            .map_err(|error| error.label(location, format_args!("the type is {ty}")))?;
        self.expect(">")?;
        self.jump(after);
        Ok(attr)
    }

    pub(super) fn dense(&mut self, known: Option<Type>) -> Result<Attr> {
        self.with_later_type(known, |parser, ty| {
            parser
                .elements_of(ty.element())?
                .into_attr(ty, &mut parser.traces.constants)
        })
    }

    pub(super) fn dense_resource(&mut self, known: Option<Type>) -> Result<Attr> {
        let key = self.enclosed(Brackets::Angle, Self::key)?;
        let location = self.location();
        let ty = known.map_or_else(|| self.colon_type(), Ok)?;
        match ty.is_shaped() {
            true => Ok(Attr::new(AttrKind::DenseResource { ty, key })),
            false => Err(Diagnostic::error(
                location,
                format_args!("a resource needs a shaped type, unlike {ty}"),
            )),
        }
    }

    pub(super) fn sparse(&mut self, known: Option<Type>) -> Result<Attr> {
        self.with_later_type(known, |parser, ty| {
            let location = parser.location();
            let shape = ty.shape().unwrap_or_default();
            let is_empty = parser.is_at(">");
            let rank = shape.len() as i64;
            let indices = parser.elements_of(Type::I64)?;
            if !is_empty {
                parser.expect(",")?;
            }
            let values = parser.elements_of(ty.element())?;
            let index_shape = indices
                .shape
                .clone()
                .unwrap_or_else(|| vec![(!is_empty).into(), rank]);
            let value_shape = values.shape.clone().unwrap_or_else(|| vec![index_shape[0]]);
            let is_table = index_shape[1..] == [rank] || index_shape.len() == 1 && rank == 1;
            if indices.is_hex || !is_table || value_shape != index_shape[..1] {
                return Err(Diagnostic::error(
                    location,
                    "sparse elements are a list of indices, and a value for each",
                ));
            }
            let coordinates = indices
                .bytes
                .chunks(8)
                .map(|bytes| Int::from_bytes(64, bytes).low_bits());
            let count = if shape.is_empty() || is_empty {
                0
            } else {
                coordinates.len().max(shape.len())
            };
            if coordinates
                .cycle()
                .zip(shape.iter().cycle())
                .take(count)
                .any(|(index, &size)| index >= size as u64)
            {
                return Err(Diagnostic::error(
                    location,
                    "an index of these sparse elements lies outside their shape",
                ));
            }
            let constants = &mut parser.traces.constants;
            let indices = indices.into_attr(Type::tensor(&index_shape, Type::I64), constants)?;
            Ok(Attr::new(AttrKind::Sparse {
                ty,
                indices,
                values: values.into_attr(Type::tensor(&value_shape, ty.element()), constants)?,
            }))
        })
    }

    fn elements_of(&mut self, element: Type) -> Result<Elements> {
        let is_hex = self.is_at_string() && holds_numbers(element);
        let mut elements = Elements {
            location: self.location(),
            element,
            shape: None,
            is_hex,
            bytes: Vec::new(),
            strings: Vec::new(),
        };
        if is_hex {
            elements.bytes = decode_hex(&self.string_bytes()?, elements.location)?;
        } else if self.is_at("[") {
            elements.shape = Some(self.element_list(&mut elements)?);
        } else if !self.is_at(">") {
            self.one_element(&mut elements)?;
        }
        Ok(elements)
    }

    /// Reads `[...]`, and returns its shape.
    fn element_list(&mut self, elements: &mut Elements) -> Result<Vec<i64>> {
        let mut inner: Option<Vec<i64>> = None;
        let items = self.list(Brackets::Square, |parser| {
            let shape = match parser.is_at("[") {
                true => parser.nested(|parser| parser.element_list(elements))?,
                false => parser.one_element(elements).map(|()| Vec::new())?,
            };
            match &inner {
                // Most shapes are empty, and `memcmp` takes a slow path at the address of an empty list.
                Some(first) if !first.iter().eq(&shape) => {
                    return Err(parser.error("the rows of these elements differ in shape"));
                }
                Some(_) => {}
                None => inner = Some(shape),
            }
            Ok(())
        })?;
        Ok([items.len() as i64]
            .into_iter()
            .chain(inner.unwrap_or_default())
            .collect())
    }

    #[inline]
    fn one_element(&mut self, elements: &mut Elements) -> Result<()> {
        match elements.element.kind() {
            _ if elements.element.is_number() => self
                .number(elements.element)?
                .to_bits()
                .write_bytes(&mut elements.bytes),
            TypeKind::Complex(part) => self.enclosed(Brackets::Round, |parser| {
                parser
                    .number(part)?
                    .to_bits()
                    .write_bytes(&mut elements.bytes);
                parser.expect(",")?;
                parser
                    .number(part)
                    .map(|imaginary| imaginary.to_bits().write_bytes(&mut elements.bytes))
            })?,
            _ => elements.strings.push(self.string()?),
        }
        Ok(())
    }

    /// What follows `array<`.
    pub(super) fn dense_array(&mut self) -> Result<Attr> {
        let location = self.location();
        let element = self.ty()?;
        let width = element
            .width()
            .filter(|&width| element != Type::INDEX && (width == 1 || width % 8 == 0));
        let Some(width) = width.filter(|&width| width as usize <= MAX_NUMBER_DIGITS) else {
            return Err(Diagnostic::error(
                location,
                format_args!(
                    "an array holds i1, or integers or floats of whole bytes, not {element}"
                ),
            ));
        };
        let mut words = Vec::new();
        if self.eat(":") {
            self.separated(|parser| {
                if width == 1 && parser.token.kind != Kind::Word {
                    return Err(parser.expected("'true' or 'false'"));
                }
                let bits = parser.number(element)?.to_bits();
                let mut bytes = Vec::new();
                match bits.to_i64().filter(|_| width <= 64) {
                    Some(word) => words.push(word),
                    None => bits.write_bytes(&mut bytes),
                }
                words.extend(
                    bytes
                        .chunks(8)
                        .map(|word| Int::from_bytes(64, word).low_bits() as i64),
                );
                Ok(())
            })?;
        }
        Ok(Attr::new(AttrKind::DenseArray {
            element,
            words: &words,
        }))
    }
}

impl Elements {
    fn into_attr(mut self, ty: Type, constants: &mut Holdings) -> Result<Attr> {
        let count = ty.element_count().unwrap_or_default();
        let size = DenseElements::element_size(ty) as u64;
        let fail = |message: &str| Err(Diagnostic::error(self.location, message));
        if self.is_hex && self.element.width() == Some(1) {
            // Bits are packed, and a byte that is all one bit is a splat.
            self.bytes = match self.bytes[..] {
                [byte @ (0 | 0xff)] => vec![byte & 1],
                _ if self.bytes.len() as u64 != count.div_ceil(8) => {
                    return fail("this hex string has the wrong length");
                }
                _ => (0..count as usize)
                    .map(|bit| self.bytes[bit / 8] >> (bit % 8) & 1)
                    .collect(),
            };
        }
        if self.is_hex && ![size, size.saturating_mul(count)].contains(&(self.bytes.len() as u64)) {
            return fail("this hex string holds neither one element nor all of them");
        } else if self
            .shape
            .as_deref()
            .is_some_and(|shape| Some(shape) != ty.shape())
        {
            return fail(&format!(
                "these elements have the shape {:?}, which is not their type's",
                self.shape.as_deref().unwrap_or_default()
            ));
        } else if self.bytes.is_empty()
            && self.strings.is_empty()
            && count > 0
            && self.element.width() != Some(0)
        {
            return fail("there are no elements here, but their type has some");
        }
        if holds_numbers(self.element) {
            return Ok(constants.intern(DenseElements::new(ty, &self.bytes)));
        }
        if self.strings.iter().all(|string| *string == self.strings[0]) {
            self.strings.truncate(1);
        }
        Ok(Attr::new(AttrKind::DenseStrings {
            ty,
            strings: &self.strings,
        }))
    }
}
