//! Reads types.

use smallvec::smallvec;

use super::{Kind, Parser, ShortList, lossy};
use crate::limits::MAX_INTEGER_WIDTH;
use crate::number::{FloatType, Sign};
use crate::text::lexer::digit_count;
use crate::types::{DYNAMIC, MemRefType, Signature};
use crate::{Attr, AttrKind, Brackets, Diagnostic, Location, Result, Type, TypeKind};

/// The keywords of the builtin types that hold other types.
const CONTAINERS: [&str; 5] = ["memref", "tensor", "vector", "complex", "tuple"];

/// Splits `i32`, `si32` or `ui32` into its signedness and the digits of its width.
#[inline]
fn integer_keyword(word: &[u8]) -> Option<(Option<Sign>, &[u8])> {
    let (sign, digits) = match word {
        [b'i', digits @ ..] => (None, digits),
        [b's', b'i', digits @ ..] => (Some(Sign::Signed), digits),
        [b'u', b'i', digits @ ..] => (Some(Sign::Unsigned), digits),
        _ => return None,
    };
    if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) {
        return None;
    }
    Some((sign, digits))
}

/// Returns the number that decimal `digits` spell, if it fits.
#[inline]
fn decimal(digits: &[u8]) -> Option<i64> {
    digits.iter().try_fold(0i64, |number, digit| {
        number.checked_mul(10)?.checked_add((digit - b'0').into())
    })
}

/// Returns the type that `word` names on its own, if there is one.
#[inline]
fn scalar(word: &[u8]) -> Option<Type> {
    match word {
        b"index" => Some(Type::INDEX),
        b"i64" => Some(Type::I64),
        b"i32" => Some(Type::I32),
        b"f64" => Some(Type::F64),
        b"f32" => Some(Type::F32),
        b"none" => Some(Type::NONE),
        b"memref" | b"tensor" | b"vector" => None,
        [b'f' | b'b', ..] | b"tf32" => {
            let format = FloatType::ALL
                .iter()
                .find(|format| format.keyword().as_bytes() == word)?;
            Some(Type::float(*format))
        }
        _ => {
            let (sign, digits) = integer_keyword(word)?;
            let width = u32::try_from(decimal(digits)?).ok()?;
            if width > MAX_INTEGER_WIDTH {
                return None;
            }
            Some(Type::new(TypeKind::Integer { width, sign }))
        }
    }
}

impl Parser<'_> {
    /// Whether a type comes next.
    pub fn is_at_type(&self) -> bool {
        let is_keyword = || {
            scalar(self.text()).is_some() || CONTAINERS.iter().any(|keyword| self.is_at(keyword))
        };
        self.token.kind == Kind::TypeName || self.is_at("(") || is_keyword()
    }

    /// Reads a type.
    ///
    /// # Errors
    ///
    /// Fails if no well-formed type comes next.
    #[inline]
    pub fn ty(&mut self) -> Result<Type> {
        match scalar(self.text()) {
            Some(ty) => {
                self.advance();
                Ok(ty)
            }
            None => self.nested(Self::compound_type),
        }
    }

    /// Reads `: type`.
    ///
    /// # Errors
    ///
    /// Fails if the colon is missing, or if the type is malformed.
    pub fn colon_type(&mut self) -> Result<Type> {
        self.expect(":")?;
        self.ty()
    }

    /// Reads `(inputs) -> results`, or an alias of a function type.
    ///
    /// # Errors
    ///
    /// Fails if no function type comes next.
    pub fn function_type(&mut self) -> Result<Signature<'static>> {
        let location = self.location();
        let ty = self.ty()?;
        ty.as_function().ok_or_else(|| {
            Diagnostic::error(
                location,
                format_args!("expected a function type, but found {ty}"),
            )
        })
    }

    /// Reads the types after a `->`: one type, or a list in parentheses.
    ///
    /// # Errors
    ///
    /// Fails if the types are missing or malformed.
    pub fn result_types(&mut self) -> Result<Vec<Type>> {
        self.types_after_arrow().map(ShortList::into_vec)
    }

    fn types_after_arrow(&mut self) -> Result<ShortList<Type>> {
        if self.is_at("(") {
            self.short_list(Brackets::Round, Self::ty)
        } else {
            Ok(smallvec![self.ty()?])
        }
    }

    /// Reads `(inputs) -> results`, and gives both lists to `consume` without making a type of them.
    pub(super) fn signature<T>(
        &mut self,
        consume: impl FnOnce(&mut Self, Signature<'_>) -> Result<T>,
    ) -> Result<T> {
        let inputs = self.short_list(Brackets::Round, Self::ty)?;
        self.expect("->")?;
        let results = self.types_after_arrow()?;
        let signature = Signature {
            inputs: &inputs,
            results: &results,
        };
        consume(self, signature)
    }

    /// Reads `-> types`, if it comes next.
    ///
    /// # Errors
    ///
    /// Fails if the types after the arrow are missing or malformed.
    pub fn optional_result_types(&mut self) -> Result<Vec<Type>> {
        if self.eat("->") {
            self.result_types()
        } else {
            Ok(Vec::new())
        }
    }

    /// Reads a type that is not a scalar.
    fn compound_type(&mut self) -> Result<Type> {
        if self.token.kind == Kind::TypeName {
            return self.dialect_type();
        }
        if self.is_at("(") {
            return self.signature(|_, signature| Ok(Type::new(TypeKind::Function(signature))));
        }
        if !CONTAINERS.iter().any(|keyword| self.is_at(keyword)) {
            return Err(self.expected_type());
        }

        let location = self.location();
        let keyword = self.bump();
        if keyword == b"tuple" {
            let members = self.list(Brackets::Angle, Self::ty)?;
            return Ok(Type::new(TypeKind::Tuple(&members)));
        }
        self.enclosed(Brackets::Angle, |parser| match keyword {
            b"memref" => parser.memref(location),
            b"tensor" => parser.tensor(),
            b"vector" => parser.vector(location),
            _ => parser.complex(),
        })
    }

    /// Returns the error for a next token that starts no type.
    #[cold]
    fn expected_type(&self) -> Diagnostic {
        if integer_keyword(self.text()).is_some() {
            return self.error(format_args!(
                "an integer type has at most {MAX_INTEGER_WIDTH} bits"
            ));
        }
        let mut known = Vec::new();
        if self.token.kind == Kind::Word {
            known.extend(CONTAINERS);
            known.extend(["index", "none"]);
            known.extend(FloatType::ALL.iter().map(|format| format.keyword()));
        }
        self.expected("a type").suggest(&lossy(self.text()), known)
    }

    fn complex(&mut self) -> Result<Type> {
        let part = self.element("complex number", |ty| ty.is_integer() || ty.is_float())?;
        Ok(Type::new(TypeKind::Complex(part)))
    }

    /// Reads the element type of a `container`, and checks it with `is_allowed`.
    fn element(&mut self, container: &str, is_allowed: fn(Type) -> bool) -> Result<Type> {
        let location = self.location();
        let ty = self.ty()?;
        if is_allowed(ty) {
            Ok(ty)
        } else {
            Err(Diagnostic::error(
                location,
                format_args!("a {container} cannot hold {ty}"),
            ))
        }
    }

    /// Returns the size that comes next, and where its digits end. They may be only part of a
    /// token, since `0x4xf32` starts like a hex number.
    #[inline]
    fn peek_size(&self) -> Result<(i64, usize)> {
        if let Some(size) = self.token.short_integer() {
            return Ok((size.into(), self.token.end));
        }
        let digits = &self.text()[..digit_count(self.text())];
        match decimal(digits) {
            Some(size) if !digits.is_empty() => Ok((size, self.token.start + digits.len())),
            _ => Err(self.expected("a size that fits 63 bits")),
        }
    }

    /// Moves past a size that ends at `end`, and past the `x` after it, which the lexer would take
    /// for the start of a word.
    #[inline]
    fn size_separator(&mut self, mut end: usize) -> Result<()> {
        if self.source.get(end) != Some(&b'x') {
            self.jump(end);
            if !self.text().starts_with(b"x") {
                return Err(self.expected("'x' after a size"));
            }
            end = self.token.start;
        }
        self.jump(end + 1);
        Ok(())
    }

    /// Reads `4x?x`, or `*x` for an unranked type, which gives `None`.
    ///
    /// # Errors
    ///
    /// If a size is too large, or no `x` follows it.
    #[inline]
    pub fn shape(&mut self) -> Result<Option<ShortList<i64>>> {
        if self.is_at("*") {
            self.size_separator(self.token.end)?;
            return Ok(None);
        }
        let mut shape = ShortList::new();
        while self.token.kind == Kind::Integer || self.is_at("?") {
            let (size, end) = if self.is_at("?") {
                (DYNAMIC, self.token.end)
            } else {
                self.peek_size()?
            };
            shape.push(size);
            self.size_separator(end)?;
        }
        Ok(Some(shape))
    }

    /// Reads the inside of `vector<...>`. A size in square brackets is scalable.
    fn vector(&mut self, location: Location) -> Result<Type> {
        let mut shape = ShortList::new();
        let mut scalable = ShortList::new();
        while self.token.kind == Kind::Integer || self.is_at("[") {
            let is_scalable = self.eat("[");
            let (size, mut end) = self.peek_size()?;
            if is_scalable {
                self.jump(end);
                self.expect("]")?;
                end = self.previous_end;
            }
            scalable.push(is_scalable);
            shape.push(size);
            self.size_separator(end)?;
        }
        if shape.contains(&0) {
            return Err(Diagnostic::error(
                location,
                "each size of a vector must be positive",
            ));
        }
        let element = self.element("vector", |ty| ty.is_number() || is_of_dialect(ty))?;
        Ok(Type::new(TypeKind::Vector {
            shape: &shape,
            scalable: &scalable,
            element,
        }))
    }

    fn tensor(&mut self) -> Result<Type> {
        let shape = self.shape()?;
        let element = self.element("tensor", is_tensor_element)?;
        let encoding = if shape.is_some() && self.eat(",") {
            Some(self.attribute()?)
        } else {
            None
        };
        Ok(Type::new(TypeKind::Tensor {
            shape: shape.as_deref(),
            element,
            encoding,
        }))
    }

    /// Reads the inside of `memref<...>`, and checks its optional layout and memory space.
    fn memref(&mut self, location: Location) -> Result<Type> {
        let shape = self.shape()?;
        let element = self.element("memref", |ty| {
            is_tensor_element(ty) || ty.as_memref().is_some()
        })?;
        let mut extras = ShortList::new();
        while self.eat(",") {
            extras.push(self.attribute()?);
        }

        let fail = |message: &str| Err(Diagnostic::error(location, message));
        let (layout, space) = match extras[..] {
            [] => (None, None),
            [layout] if layout_rank(layout).is_some() => (Some(layout), None),
            [space] => (None, Some(space)),
            [layout, space] if layout_rank(layout).is_some() || layout.is_opaque() => {
                (Some(layout), Some(space))
            }
            _ => return fail("a memref has at most a layout and then a memory space"),
        };
        let shape = shape.as_deref();
        if layout.is_some_and(|layout| !layout_fits(layout, shape)) {
            return fail("the layout of a memref must have its rank");
        }
        if space.is_some_and(|space| !is_memory_space(space)) {
            return fail(
                "a memory space is an integer, a string, a dictionary or an attribute of a dialect",
            );
        }
        Ok(MemRefType {
            shape,
            element,
            layout,
            space,
        }
        .into())
    }
}

/// Returns the rank of `attr`, if it is one of the builtin layouts.
fn layout_rank(attr: Attr) -> Option<usize> {
    match attr.kind() {
        AttrKind::AffineMap(map) => Some(map.dimensions as usize),
        AttrKind::Strided { strides, .. } => Some(strides.len()),
        _ => None,
    }
}

/// Whether a memref of `shape` may have `layout`. An opaque layout fits any ranked memref.
fn layout_fits(layout: Attr, shape: Option<&[i64]>) -> bool {
    shape.is_some_and(|shape| layout_rank(layout).is_none_or(|rank| rank == shape.len()))
}

fn is_memory_space(attr: Attr) -> bool {
    use AttrKind::{Dialect, Dictionary, Integer, Opaque, String};
    matches!(
        attr.kind(),
        Integer(..) | String(..) | Dictionary(_) | Dialect(_) | Opaque(..)
    )
}

fn is_of_dialect(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Dialect(_) | TypeKind::Opaque(_))
}

fn is_tensor_element(ty: Type) -> bool {
    ty.is_number()
        || is_of_dialect(ty)
        || matches!(ty.kind(), TypeKind::Complex(_) | TypeKind::Vector { .. })
}
