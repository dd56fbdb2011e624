//! Types.

use super::{Kind, Parser, lossy};
use crate::limits::MAX_INTEGER_WIDTH;
use crate::number::{FloatType, Sign};
use crate::types::{DYNAMIC, MemRefType, Signature};
use crate::{Attr, AttrKind, Brackets, Diagnostic, Location, Result, Type, TypeKind};

const CONTAINERS: [&str; 5] = ["memref", "tensor", "vector", "complex", "tuple"];

/// The sign and the digits of `i32`, `si32` or `ui32`.
#[inline]
fn integer_keyword(word: &[u8]) -> Option<(Option<Sign>, &[u8])> {
    let (sign, digits) = match word {
        [b'i', digits @ ..] => (None, digits),
        [b's', b'i', digits @ ..] => (Some(Sign::Signed), digits),
        [b'u', b'i', digits @ ..] => (Some(Sign::Unsigned), digits),
        _ => return None,
    };
    (!digits.is_empty() && digits.iter().all(u8::is_ascii_digit)).then_some((sign, digits))
}

#[inline]
fn scalar(word: &[u8]) -> Option<Type> {
    Some(match word {
        b"index" => Type::INDEX,
        b"i64" => Type::I64,
        b"i32" => Type::I32,
        b"f64" => Type::F64,
        b"f32" => Type::F32,
        b"none" => Type::NONE,
        [b'f' | b'b', ..] | b"tf32" => Type::float(
            *FloatType::ALL
                .iter()
                .find(|format| format.keyword().as_bytes() == word)?,
        ),
        _ => {
            let (sign, digits) = integer_keyword(word)?;
            Type::new(TypeKind::Integer {
                width: lossy(digits)
                    .parse()
                    .ok()
                    .filter(|&width| width <= MAX_INTEGER_WIDTH)?,
                sign,
            })
        }
    })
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
    pub fn colon_type(&mut self) -> Result<Type> {
        self.expect(":")?;
        self.ty()
    }

    /// Reads `(inputs) -> results`, or an alias of that.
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

    /// Reads what follows `->`: one type, or a list in parentheses.
    pub fn result_types(&mut self) -> Result<Vec<Type>> {
        if self.is_at("(") {
            self.list(Brackets::Round, Self::ty)
        } else {
            Ok(vec![self.ty()?])
        }
    }

    /// Reads `-> types`, if it comes next.
    pub fn optional_result_types(&mut self) -> Result<Vec<Type>> {
        if self.eat("->") {
            self.result_types()
        } else {
            Ok(Vec::new())
        }
    }

    fn compound_type(&mut self) -> Result<Type> {
        let location = self.location();
        let keyword = self.text();
        if self.token.kind == Kind::TypeName {
            return self.dialect_type();
        } else if self.is_at("(") {
            let inputs = self.list(Brackets::Round, Self::ty)?;
            self.expect("->")?;
            return Ok(Type::function(&inputs, &self.result_types()?));
        } else if integer_keyword(keyword).is_some() {
            return Err(self.error(format_args!(
                "an integer type has at most {MAX_INTEGER_WIDTH} bits"
            )));
        } else if !CONTAINERS.iter().any(|keyword| self.eat(keyword)) {
            let known = CONTAINERS
                .into_iter()
                .chain(["index", "none"])
                .chain(FloatType::ALL.iter().map(|format| format.keyword()));
            return Err(self.expected("a type").suggest(
                &lossy(keyword),
                known.filter(|_| self.token.kind == Kind::Word),
            ));
        }
        if keyword == b"tuple" {
            return Ok(Type::new(TypeKind::Tuple(
                &self.list(Brackets::Angle, Self::ty)?,
            )));
        }
        self.enclosed(Brackets::Angle, |parser| match keyword {
            b"memref" => parser.memref(location),
            b"tensor" => parser.tensor(),
            b"vector" => parser.vector(location),
            _ => parser
                .element("complex number", |ty| ty.is_integer() || ty.is_float())
                .map(|ty| Type::new(TypeKind::Complex(ty))),
        })
    }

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

    /// Reads the digits of a size. They are no token, since `0x4xf32` starts like a hex number.
    fn size(&mut self) -> Result<i64> {
        let digits = self
            .text()
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        let size = lossy(&self.text()[..digits])
            .parse()
            .map_err(|_| self.expected("a size that fits 63 bits"))?;
        self.jump(self.token.start + digits);
        Ok(size)
    }

    fn times(&mut self) -> Result<()> {
        if !self.text().starts_with(b"x") {
            return Err(self.expected("'x' after a size"));
        }
        self.jump(self.token.start + 1);
        Ok(())
    }

    /// Reads `4x?x`, or `*x` for no shape.
    fn shape(&mut self) -> Result<Option<Vec<i64>>> {
        if self.eat("*") {
            return self.times().map(|()| None);
        }
        let mut shape = Vec::new();
        while self.token.kind == Kind::Integer || self.is_at("?") {
            shape.push(if self.eat("?") { DYNAMIC } else { self.size()? });
            self.times()?;
        }
        Ok(Some(shape))
    }

    fn vector(&mut self, location: Location) -> Result<Type> {
        let mut shape = Vec::new();
        let mut scalable = Vec::new();
        while self.token.kind == Kind::Integer || self.is_at("[") {
            scalable.push(self.is_at("["));
            shape.push(if self.is_at("[") {
                self.enclosed(Brackets::Square, Self::size)?
            } else {
                self.size()?
            });
            self.times()?;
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

    fn memref(&mut self, location: Location) -> Result<Type> {
        let shape = self.shape()?;
        let element = self.element("memref", |ty| {
            is_tensor_element(ty) || ty.as_memref().is_some()
        })?;
        let extras = if self.eat(",") {
            self.separated(Self::attribute)?
        } else {
            Vec::new()
        };
        let rank_of = |layout: Attr| match layout.kind() {
            AttrKind::AffineMap(map) => Some(map.dimensions as usize),
            AttrKind::Strided { strides, .. } => Some(strides.len()),
            _ => None,
        };
        let fail = |message: &str| Err(Diagnostic::error(location, message));
        let (layout, space) = match extras[..] {
            [] => (None, None),
            [layout] if rank_of(layout).is_some() => (Some(layout), None),
            [space] => (None, Some(space)),
            [layout, space] if rank_of(layout).is_some() || layout.is_opaque() => {
                (Some(layout), Some(space))
            }
            _ => return fail("a memref has at most a layout and then a memory space"),
        };
        if layout.is_some_and(|layout| {
            shape
                .as_ref()
                .is_none_or(|shape| rank_of(layout).is_some_and(|rank| rank != shape.len()))
        }) {
            return fail("the layout of a memref must have its rank");
        }
        use AttrKind::{Dialect, Dictionary, Integer, Opaque, String};
        if space.is_some_and(|space| {
            !matches!(
                space.kind(),
                Integer(..) | String(..) | Dictionary(_) | Dialect(_) | Opaque(..)
            )
        }) {
            return fail(
                "a memory space is an integer, a string, a dictionary or an attribute of a dialect",
            );
        }
        Ok(MemRefType {
            shape: shape.as_deref(),
            element,
            layout,
            space,
        }
        .into())
    }
}

fn is_of_dialect(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Dialect(_) | TypeKind::Opaque(_))
}

fn is_tensor_element(ty: Type) -> bool {
    ty.is_number()
        || is_of_dialect(ty)
        || matches!(ty.kind(), TypeKind::Complex(_) | TypeKind::Vector { .. })
}
