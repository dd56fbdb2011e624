//! Reads integer and float literals. The number that a literal stands for depends on a type that
//! comes after it.

use num_bigint::BigInt;

use super::{Kind, Parser, lossy};
use crate::attr::Number;
use crate::limits::{MAX_INTEGER_WIDTH, MAX_NUMBER_DIGITS};
use crate::number::{Float, FloatType, Int, IntOp, Sign};
use crate::{Diagnostic, Location, Result, Type, TypeKind};

/// A number as it is written.
#[derive(Clone, Copy)]
pub(super) struct Literal<'s> {
    location: Location,
    is_negative: bool,
    pub is_float: bool,
    /// The text after the sign, including any `0x`, point or exponent.
    digits: &'s [u8],
    /// The value of `digits`, if the lexer has found it.
    short: Option<u32>,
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
        let short = self.token.short_integer();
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
            short,
        })
    }

    /// Checks the length of a long literal. Hex digits take linear time to read, so their limit
    /// allows for the widest integer. Decimal digits take quadratic time, so theirs is lower.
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

    /// Reads an integer that fits an `i64`.
    ///
    /// # Errors
    ///
    /// Fails if no integer comes next, or if it is out of range.
    #[inline]
    pub fn integer(&mut self) -> Result<i64> {
        let Some(short) = self.token.short_integer() else {
            return self.long_or_negative_integer();
        };
        self.advance();
        Ok(short.into())
    }

    #[inline(never)]
    fn long_or_negative_integer(&mut self) -> Result<i64> {
        let literal = self.literal()?;
        literal
            .to_i64()
            .ok_or_else(|| literal.error("expected an integer that fits 64 bits"))
    }

    /// Reads a number of type `ty`. A one-bit integer may be written `true` or `false`.
    ///
    /// # Errors
    ///
    /// Fails if no number comes next, or if `ty` cannot hold it.
    #[inline]
    pub fn number(&mut self, ty: Type) -> Result<Number> {
        if self.token.kind == Kind::Word && ty.is_integer() && ty.width() == Some(1) {
            return Ok(Number::Int(Int::from_bool(self.true_or_false()?)));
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

    /// Returns the magnitude if it fits 64 bits.
    #[inline]
    fn small_magnitude(self) -> Option<u64> {
        if let Some(short) = self.short {
            return Some(short.into());
        }
        let (radix, digits) = self.radix_and_digits();
        digits.iter().try_fold(0u64, |value, &digit| {
            value
                .checked_mul(radix.into())?
                .checked_add(char::from(digit).to_digit(radix)?.into())
        })
    }

    /// Returns the magnitude in `width` bits, if it fits them as an unsigned number.
    #[inline]
    fn magnitude(self, width: u32) -> Option<Int> {
        if let Some(small) = self.small_magnitude() {
            if small.checked_shr(width).unwrap_or(0) != 0 {
                return None;
            }
            return Some(Int::from_i128(width, small.into()));
        }
        let (radix, digits) = self.radix_and_digits();
        let big = BigInt::parse_bytes(digits, radix)?;
        if big.bits() > width.into() {
            return None;
        }
        Some(Int::from_big(width, &big))
    }

    #[inline]
    fn to_i64(self) -> Option<i64> {
        if self.is_float {
            return None;
        }
        let magnitude = i128::from(self.small_magnitude()?);
        let value = if self.is_negative {
            -magnitude
        } else {
            magnitude
        };
        value.try_into().ok()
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

    /// Converts the literal to an integer of `width` bits. `ty` is only for the error.
    #[inline]
    fn to_int(self, ty: Type, width: u32, sign: Option<Sign>) -> Result<Int> {
        self.to_int_if_in_range(width, sign)
            .ok_or_else(|| self.error(format_args!("this integer does not fit {ty}")))
    }

    /// Returns the integer in `width` bits, if it is in range. A signless type accepts both the
    /// signed and the unsigned range.
    #[inline]
    fn to_int_if_in_range(self, width: u32, sign: Option<Sign>) -> Option<Int> {
        let magnitude = self.magnitude(width)?;
        if !self.is_negative {
            let uses_top_bit = magnitude.is_negative();
            let fits = sign != Some(Sign::Signed) || !uses_top_bit;
            return fits.then_some(magnitude);
        }
        let zero = Int::new(width, 0);
        let negated = IntOp::Sub
            .apply(&zero, &magnitude, Default::default())
            .ok()?;
        // As in MLIR, this also refuses `-0`.
        let fits = negated.is_negative() && sign != Some(Sign::Unsigned);
        fits.then_some(negated)
    }

    /// Converts a literal with a point, or a hex literal that gives the float's bits.
    #[inline]
    fn to_float(self, format: FloatType) -> Result<Float> {
        if self.is_float {
            // MLIR reads every float as a double first, and so rounds twice.
            // The lexer has checked the digits, so they always parse.
            let magnitude: f64 = str::from_utf8(self.digits)
                .ok()
                .and_then(|text| text.parse().ok())
                .unwrap_or_default();
            let value = if self.is_negative {
                -magnitude
            } else {
                magnitude
            };
            return Ok(Float::from_f64(format, value));
        }
        if !self.digits.starts_with(b"0x") {
            let error = self.error("a float needs a point");
            return Err(error.help(format_args!("write '{}.0'", lossy(self.digits))));
        }
        match self.magnitude(format.width()) {
            Some(bits) if !self.is_negative => Ok(Float::from_bits(format, &bits)),
            _ => {
                let keyword = format.keyword();
                Err(self.error(format_args!("these are not the bits of an {keyword}")))
            }
        }
    }
}
