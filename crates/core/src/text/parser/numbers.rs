//! Integer and float literals. Which number one stands for depends on a type that comes after it.

use num_bigint::BigInt;

use super::{Kind, Parser, lossy};
use crate::attr::Number;
use crate::limits::{MAX_INTEGER_WIDTH, MAX_NUMBER_DIGITS};
use crate::number::{Float, FloatType, Int, Sign};
use crate::{Diagnostic, Location, Result, Type, TypeKind};

/// A number as it is written.
#[derive(Clone, Copy)]
pub(super) struct Literal<'s> {
    location: Location,
    is_negative: bool,
    pub is_float: bool,
    digits: &'s [u8],
}

impl<'s> Parser<'s> {
    /// Whether a number comes next.
    #[inline]
    pub fn is_at_number(&self) -> bool {
        matches!(self.token.kind, Kind::Integer | Kind::Float) || self.is_at("-")
    }

    #[inline]
    pub(super) fn literal(&mut self) -> Result<Literal<'s>> {
        let location = self.location();
        let is_negative = self.eat("-");
        let is_float = self.token.kind == Kind::Float;
        if self.text().len() > MAX_NUMBER_DIGITS {
            self.check_long_number()?;
        }
        let digits = if is_float {
            self.bump()
        } else {
            self.take(Kind::Integer, "a number")?
        };
        Ok(Literal {
            location,
            is_negative,
            is_float,
            digits,
        })
    }

    /// Hex digits take linear time to read, so there may be enough of them for the widest integer.
    #[cold]
    fn check_long_number(&self) -> Result<()> {
        let (length, limit) = match self.text().strip_prefix(b"0x") {
            Some(digits) => (digits.len(), MAX_INTEGER_WIDTH.div_ceil(4) as usize),
            None => (self.text().len(), MAX_NUMBER_DIGITS),
        };
        if length > limit && matches!(self.token.kind, Kind::Integer | Kind::Float) {
            return Err(self.error(format_args!(
                "this number is longer than the limit of {limit} digits"
            )));
        }
        Ok(())
    }

    /// Reads an integer that fits 64 bits with its sign.
    pub fn integer(&mut self) -> Result<i64> {
        let literal = self.literal()?;
        let magnitude = literal
            .small_magnitude()
            .filter(|_| !literal.is_float)
            .map(i128::from);
        let value = magnitude.and_then(|magnitude| {
            (if literal.is_negative {
                -magnitude
            } else {
                magnitude
            })
            .try_into()
            .ok()
        });
        value.ok_or_else(|| literal.error("expected an integer that fits 64 bits"))
    }

    /// Reads a number of type `ty`, where `true` and `false` are numbers of one bit.
    #[inline]
    pub fn number(&mut self, ty: Type) -> Result<Number> {
        if self.token.kind == Kind::Word && ty.integer_width() == Some(1) {
            return Ok(Number::Int(Int::from_bool(
                self.one_of(&["false", "true"])? == 1,
            )));
        }
        self.literal()?.to_number(ty)
    }
}

impl Literal<'_> {
    #[cold]
    fn error(self, message: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::error(self.location, message)
    }

    #[inline]
    fn radix_and_digits(&self) -> (u32, &[u8]) {
        self.digits
            .strip_prefix(b"0x")
            .map_or((10, self.digits), |digits| (16, digits))
    }

    #[inline]
    fn small_magnitude(self) -> Option<u64> {
        let (radix, digits) = self.radix_and_digits();
        digits.iter().try_fold(0u64, |value, &digit| {
            value
                .checked_mul(radix.into())?
                .checked_add(char::from(digit).to_digit(radix)?.into())
        })
    }

    /// The magnitude in `width` bits, if it fits them unsigned.
    #[inline]
    fn magnitude(self, width: u32) -> Option<Int> {
        if let Some(small) = self.small_magnitude() {
            return (small.checked_shr(width).unwrap_or(0) == 0)
                .then(|| Int::from_i128(width, small.into()));
        }
        let (radix, digits) = self.radix_and_digits();
        BigInt::parse_bytes(digits, radix)
            .filter(|big| big.bits() <= width.into())
            .map(|big| Int::from_big(width, &big))
    }

    #[inline]
    pub(super) fn to_number(self, ty: Type) -> Result<Number> {
        match ty.kind() {
            TypeKind::Float(format) => self.to_float(format).map(Number::Float),
            _ if self.is_float => {
                Err(self.error(format_args!("a float cannot have the type {ty}")))
            }
            TypeKind::Integer { width, sign } => self.to_int(ty, width, sign).map(Number::Int),
            TypeKind::Index => self.to_int(ty, 64, Some(Sign::Signed)).map(Number::Int),
            _ => Err(self.error(format_args!("an integer cannot have the type {ty}"))),
        }
    }

    #[inline]
    fn to_int(self, ty: Type, width: u32, sign: Option<Sign>) -> Result<Int> {
        let value =
            self.magnitude(width)
                .and_then(|magnitude| match self.is_negative {
                    true => {
                        let negated = crate::number::IntOp::Sub
                            .apply(&Int::new(width, 0), &magnitude, Default::default())
                            .ok()?;
                        (negated.is_negative() && sign != Some(Sign::Unsigned)).then_some(negated)
                    }
                    false => (sign != Some(Sign::Signed) || !magnitude.is_negative())
                        .then_some(magnitude),
                });
        value.ok_or_else(|| self.error(format_args!("this integer does not fit {ty}")))
    }

    #[inline]
    fn to_float(self, format: FloatType) -> Result<Float> {
        if self.is_float {
            // MLIR reads every float as a double first, and so rounds twice.
            let value: f64 = str::from_utf8(self.digits)
                .ok()
                .and_then(|text| text.parse().ok())
                .unwrap_or_default();

            return Ok(Float::from_f64(
                format,
                if self.is_negative { -value } else { value },
            ));
        }
        if self.radix_and_digits().0 == 10 {
            return Err(self
                .error("a float needs a point")
                .help(format_args!("write '{}.0'", lossy(self.digits))));
        }
        let bits = self.magnitude(format.width()).filter(|_| !self.is_negative);
        bits.map(|bits| Float::from_bits(format, &bits))
            .ok_or_else(|| {
                self.error(format_args!(
                    "these are not the bits of an {}",
                    format.keyword()
                ))
            })
    }
}
