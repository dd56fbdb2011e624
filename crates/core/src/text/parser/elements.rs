//! Reads attributes that hold many numbers.
//!
//! The type of such an attribute comes after its elements. The parser skips ahead to the type and
//! comes back, so that each number is converted as it is read.

use super::{Kind, Parser};
use crate::attr::{DenseElements, Holdings};
use crate::limits::MAX_NUMBER_DIGITS;
use crate::number::Int;
use crate::text::lexer::string_length;
use crate::{Attr, AttrKind, Brackets, Diagnostic, Location, Name, Result, Type, TypeKind};

/// Decodes `0x` followed by pairs of hex digits. An error points at `location`.
pub(super) fn decode_hex(text: &[u8], location: Location) -> Result<Vec<u8>> {
    if let Some(digits) = text.strip_prefix(b"0x")
        && digits.len() % 2 == 0
    {
        let mut bytes = vec![0; digits.len() / 2];
        if digits.is_empty() || faster_hex::hex_decode(digits, &mut bytes).is_ok() {
            return Ok(bytes);
        }
    }
    Err(Diagnostic::error(
        location,
        "expected \"0x\" and pairs of hex digits",
    ))
}

/// Returns the offset after the first `>` from `start` on that is in no string or comment.
fn end_of_literal(source: &[u8], start: usize) -> usize {
    let mut end = start;
    while let Some(distance) = memchr::memchr3(b'>', b'"', b'/', &source[end..]) {
        let found = source[end + distance];
        end += distance + 1;
        let rest = &source[end..];
        end += match found {
            b'>' => break,
            b'"' => string_length(rest).unwrap_or(0),
            _ => memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()),
        };
    }
    end
}

/// Whether a sparse attribute has an index outside `shape`. `indices` holds the coordinates as
/// 64-bit integers. If it is a splat, its one coordinate is checked against every dimension.
fn has_index_outside(indices: &[u8], shape: &[i64]) -> bool {
    let coordinates = indices
        .chunks(8)
        .map(|bytes| Int::from_bytes(64, bytes).low_bits());
    let count = coordinates.len().max(shape.len());
    let mut pairs = coordinates.cycle().zip(shape.iter().cycle()).take(count);
    pairs.any(|(coordinate, &size)| coordinate >= size as u64)
}

/// The elements of one literal, before its type is settled.
struct Elements {
    location: Location,
    element: Type,
    /// The shape that the brackets give. A splat or a hex string has none.
    shape: Option<Vec<i64>>,
    is_hex: bool,
    /// The elements, if they are numbers.
    bytes: Vec<u8>,
    /// The elements, if they are not numbers.
    strings: Vec<Name>,
}

fn holds_numbers(element: Type) -> bool {
    element.is_number() || matches!(element.kind(), TypeKind::Complex(_))
}

impl Parser<'_> {
    /// Returns the `known` type if there is one, and otherwise reads `: type`.
    fn required_type(&mut self, known: Option<Type>) -> Result<Type> {
        match known {
            Some(ty) => Ok(ty),
            None => self.colon_type(),
        }
    }

    /// Reads `<...> : type`. The type is read first, and `inside` then reads the text in the
    /// brackets.
    fn with_later_type(
        &mut self,
        known: Option<Type>,
        inside: impl FnOnce(&mut Self, Type) -> Result<Attr>,
    ) -> Result<Attr> {
        self.expect("<")?;
        let start = self.token.start;
        self.jump(end_of_literal(self.source, start));
        let location = self.location();
        let ty = self.required_type(known)?;
        if ty.element_count().is_none() {
            return Err(Diagnostic::error(
                location,
                format_args!("elements need a type with a static shape, unlike {ty}"),
            ));
        }
        if DenseElements::element_size(ty) > MAX_NUMBER_DIGITS / 8 {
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
        let ty = self.required_type(known)?;
        if !ty.is_shaped() {
            return Err(Diagnostic::error(
                location,
                format_args!("a resource needs a shaped type, unlike {ty}"),
            ));
        }
        Ok(Attr::new(AttrKind::DenseResource { ty, key }))
    }

    pub(super) fn sparse(&mut self, known: Option<Type>) -> Result<Attr> {
        self.with_later_type(known, Self::sparse_elements)
    }

    /// Reads the inside of `sparse<indices, values>`, which may be empty.
    fn sparse_elements(&mut self, ty: Type) -> Result<Attr> {
        let location = self.location();
        let is_empty = self.is_at(">");
        let indices = self.elements_of(Type::I64)?;
        if !is_empty {
            self.expect(",")?;
        }
        let values = self.elements_of(ty.element())?;

        // The type of an elements attribute has a static shape.
        let shape = ty.shape().unwrap_or_default();
        let rank = shape.len() as i64;
        let index_shape = match &indices.shape {
            Some(shape) => shape.clone(),
            None if is_empty => vec![0, rank],
            None => vec![1, rank],
        };
        let value_shape = values.shape.clone().unwrap_or_else(|| vec![index_shape[0]]);
        let has_row_per_index = index_shape[1..] == [rank] || index_shape.len() == 1 && rank == 1;
        let fail = |message: &str| Err(Diagnostic::error(location, message));
        if indices.is_hex || !has_row_per_index || value_shape != index_shape[..1] {
            return fail("sparse elements are a list of indices, and a value for each");
        }
        if !is_empty && !shape.is_empty() && has_index_outside(&indices.bytes, shape) {
            return fail("an index of these sparse elements lies outside their shape");
        }

        let constants = &mut self.traces.constants;
        let indices = indices.into_attr(Type::tensor(&index_shape, Type::I64), constants)?;
        let values = values.into_attr(Type::tensor(&value_shape, ty.element()), constants)?;
        Ok(Attr::new(AttrKind::Sparse {
            ty,
            indices,
            values,
        }))
    }

    /// Reads a hex string, a nested list, a splat or nothing, with elements of type `element`.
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
        let mut row_shape: Option<Vec<i64>> = None;
        let items = self.list(Brackets::Square, |parser| {
            let shape = if parser.is_at("[") {
                parser.nested(|parser| parser.element_list(elements))?
            } else {
                parser.one_element(elements)?;
                Vec::new()
            };
            match &row_shape {
                // This avoids `!=`: most shapes are empty, and `memcmp` takes a slow path at the
                // address of an empty list.
                Some(first) if !first.iter().eq(&shape) => {
                    return Err(parser.error("the rows of these elements differ in shape"));
                }
                Some(_) => {}
                None => row_shape = Some(shape),
            }
            Ok(())
        })?;
        // An empty list has no rows, and so the shape `[0]`.
        Ok([items.len() as i64]
            .into_iter()
            .chain(row_shape.unwrap_or_default())
            .collect())
    }

    #[inline]
    fn one_element(&mut self, elements: &mut Elements) -> Result<()> {
        let bytes = &mut elements.bytes;
        match elements.element.kind() {
            _ if elements.element.is_number() => self.append_number(elements.element, bytes),
            TypeKind::Complex(part) => self.enclosed(Brackets::Round, |parser| {
                parser.append_number(part, bytes)?;
                parser.expect(",")?;
                parser.append_number(part, bytes)
            }),
            _ => {
                elements.strings.push(self.string()?);
                Ok(())
            }
        }
    }

    /// Reads a number of type `ty`, and appends its bits to `bytes`.
    #[inline]
    fn append_number(&mut self, ty: Type, bytes: &mut Vec<u8>) -> Result<()> {
        self.number(ty)?.to_bits().write_bytes(bytes);
        Ok(())
    }

    /// Reads the inside of `array<i32: 1, 2>`.
    pub(super) fn dense_array(&mut self) -> Result<Attr> {
        let location = self.location();
        let element = self.ty()?;
        let Some(width) = array_element_width(element) else {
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
                append_words(&bits, width, &mut words);
                Ok(())
            })?;
        }
        Ok(Attr::new(AttrKind::DenseArray {
            element,
            words: &words,
        }))
    }
}

/// Returns the width of `element`, if a dense array may hold that type.
fn array_element_width(element: Type) -> Option<u32> {
    if !element.is_number() {
        return None;
    }
    let width = element.width()?;
    let is_allowed = element != Type::INDEX
        && (width == 1 || width % 8 == 0)
        && width as usize <= MAX_NUMBER_DIGITS;
    is_allowed.then_some(width)
}

/// Appends `bits` to a dense array: as one word if `width` allows, and otherwise as several.
fn append_words(bits: &Int, width: u32, words: &mut Vec<i64>) {
    if width <= 64
        && let Some(word) = bits.to_i64()
    {
        words.push(word);
        return;
    }
    let mut bytes = Vec::new();
    bits.write_bytes(&mut bytes);
    for word in bytes.chunks(8) {
        words.push(Int::from_bytes(64, word).low_bits() as i64);
    }
}

impl Elements {
    fn error(&self, message: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::error(self.location, message)
    }

    /// Gives each of the `count` bits that a hex string packs a byte of its own. A lone byte whose
    /// bits are all equal is a splat.
    fn unpack_bits(&mut self, count: u64) -> Result<()> {
        if let [byte @ (0 | 0xff)] = self.bytes[..] {
            self.bytes = vec![byte & 1];
            return Ok(());
        }
        if self.bytes.len() as u64 != count.div_ceil(8) {
            return Err(self.error("this hex string has the wrong length"));
        }
        self.bytes = (0..count as usize)
            .map(|bit| self.bytes[bit / 8] >> (bit % 8) & 1)
            .collect();
        Ok(())
    }

    /// Checks that the elements are a splat, or fill the shape of `ty`, which has `count` elements.
    fn check_shape(&self, ty: Type, count: u64) -> Result<()> {
        let size = DenseElements::element_size(ty) as u64;
        let length = self.bytes.len() as u64;
        if self.is_hex && length != size && length != size.saturating_mul(count) {
            return Err(self.error("this hex string holds neither one element nor all of them"));
        }
        if let Some(shape) = self.shape.as_deref()
            && Some(shape) != ty.shape()
        {
            return Err(self.error(format_args!(
                "these elements have the shape {shape:?}, which is not their type's"
            )));
        }
        let is_empty = self.bytes.is_empty() && self.strings.is_empty();
        if is_empty && count > 0 && self.element.width() != Some(0) {
            return Err(self.error("there are no elements here, but their type has some"));
        }
        Ok(())
    }

    /// Returns the dense attribute of type `ty` with these elements. `constants` keeps it alive.
    fn into_attr(mut self, ty: Type, constants: &mut Holdings) -> Result<Attr> {
        // The type of an elements attribute has a static shape, and so a count.
        let count = ty.element_count().unwrap_or_default();
        if self.is_hex && self.element.width() == Some(1) {
            self.unpack_bits(count)?;
        }
        self.check_shape(ty, count)?;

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
