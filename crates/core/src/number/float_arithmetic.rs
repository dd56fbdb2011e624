//! The semantics of each float operation, in every format.
//!
//! A format with at most 24 bits of precision is computed in `f64` and then rounded again. For
//! these operations, that double rounding gives the same result as rounding once.

use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Rem, Sub};

use num_bigint::BigInt;
use num_traits::{FromPrimitive, Signed, ToPrimitive};
use rustc_apfloat::ieee::{Quad, X87DoubleExtended};
use rustc_apfloat::{Float as _, StatusAnd};

use super::{Fault, Float, FloatType, Int, Sign};
use crate::{Type, keyword_enum};

/// How many bits of a wide integer are kept for rounding to `f128`: more than its precision, but
/// few enough for an `i128`.
const BITS_KEPT_FOR_F128: u64 = 126;

/// A float with a greater exponent is scaled down before it is converted through `i128`.
const MAX_CONVERTED_EXPONENT: i32 = 120;

/// An operation on two floats of one format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are the meanings")]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    /// Has the sign of the dividend, as C's `fmod` does.
    Rem,
    /// Gives NaN if either operand is NaN.
    Minimum,
    /// Gives NaN if either operand is NaN.
    Maximum,
    /// Gives the other operand if one is NaN.
    MinNum,
    /// Gives the other operand if one is NaN.
    MaxNum,
}

keyword_enum! {
    /// The direction in which a result that lies between two floats is rounded.
    pub enum Rounding: Type::I32 {
        NearestEven = "to_nearest_even", Downward = "downward", Upward = "upward",
        TowardZero = "toward_zero", NearestAway = "to_nearest_away",
    }
}

impl FloatOp {
    /// Computes `left op right`.
    #[inline]
    pub fn apply(self, left: Float, right: Float) -> Float {
        let ty = left.ty();
        match (self, ty) {
            (Self::Minimum | Self::Maximum | Self::MinNum | Self::MaxNum, _) => {
                self.pick(left, right)
            }
            (_, FloatType::F80) => self.in_software::<X87DoubleExtended>(left, right),
            (_, FloatType::F128) => self.in_software::<Quad>(left, right),
            _ => {
                let result: f64 = self.compute(left.to_f64(), right.to_f64());
                // The bits of a NaN would otherwise depend on the machine and the operand order.
                let canonical = if result.is_nan() { f64::NAN } else { result };
                Float::from_f64(ty, canonical)
            }
        }
    }

    fn in_software<F: rustc_apfloat::Float>(self, left: Float, right: Float) -> Float {
        let result: StatusAnd<F> =
            self.compute(F::from_bits(left.raw()), F::from_bits(right.raw()));
        Float::new(left.ty(), result.value.to_bits())
    }

    /// Computes one of the five arithmetic operations, on hardware or software floats.
    #[inline]
    fn compute<F, R>(self, left: F, right: F) -> R
    where
        F: Add<Output = R> + Sub<Output = R> + Mul<Output = R> + Div<Output = R> + Rem<Output = R>,
    {
        match self {
            Self::Add => left + right,
            Self::Sub => left - right,
            Self::Mul => left * right,
            Self::Div => left / right,
            _ => left % right,
        }
    }

    /// Computes one of the minimum and maximum operations.
    fn pick(self, left: Float, right: Float) -> Float {
        let propagates_nan = matches!(self, Self::Minimum | Self::Maximum);
        let wants_least = matches!(self, Self::Minimum | Self::MinNum);
        let is_left = match left.compare(right) {
            None => left.is_nan() == propagates_nan,
            Some(order) => {
                // Negative zero counts as less than positive zero.
                let by_sign = right.is_sign_negative().cmp(&left.is_sign_negative());
                order.then(by_sign).is_lt() == wants_least
            }
        };
        if is_left { left } else { right }
    }
}

impl Float {
    /// Computes `self * factor + addend`, and rounds once.
    ///
    /// # Errors
    ///
    /// Returns [`Fault::Unsupported`] for a format that is wider than 64 bits.
    pub fn mul_add(self, factor: Self, addend: Self) -> Result<Self, Fault> {
        let ty = self.ty();
        if ty.width() > 64 {
            return Err(Fault::Unsupported);
        }
        let [a, b, c] = [self, factor, addend].map(Self::to_f64);
        // Computing an `f32` in `f64` would round twice.
        let result = if ty == FloatType::F32 {
            (a as f32).mul_add(b as f32, c as f32).into()
        } else {
            a.mul_add(b, c)
        };
        Ok(Self::from_f64(ty, result))
    }

    /// Compares two floats, or returns `None` if either is NaN.
    #[inline]
    pub fn compare(self, other: Self) -> Option<Ordering> {
        match self.ty().width().max(other.ty().width()) {
            ..=64 => self.to_f64().partial_cmp(&other.to_f64()),
            _ => self.to_quad().partial_cmp(&other.to_quad()),
        }
    }

    /// Whether the float is NaN.
    #[inline]
    pub fn is_nan(self) -> bool {
        self.compare(self).is_none()
    }

    /// Whether the float has a negative sign, as `-0.0` does.
    pub fn is_sign_negative(self) -> bool {
        self.to_f64().is_sign_negative()
    }

    /// Returns the float with the opposite sign, if the format has that value.
    #[inline]
    pub fn negated(self) -> Self {
        match self.ty().width() {
            ..=8 => Self::from_f64(self.ty(), -self.to_f64()),
            width => Self::new(self.ty(), self.raw() ^ (1 << (width - 1))),
        }
    }

    /// Converts to the format `ty`, rounding in the direction `rounding`.
    pub fn convert_rounding(self, ty: FloatType, rounding: Rounding) -> Self {
        Self::from_quad_rounding(ty, self.to_quad(), rounding)
    }

    /// Returns the float nearest to an integer.
    #[inline]
    pub fn from_int(ty: FloatType, value: &Int, sign: Sign) -> Self {
        match (value.to_i128(sign), ty) {
            (Some(small), FloatType::F64) if small == i128::from(small as i64) => {
                Self::from_f64(ty, small as i64 as f64)
            }
            (Some(small), FloatType::F32) => Self::from_f64(ty, (small as f32).into()),
            _ => Self::from_big_int(ty, &value.to_big(sign)),
        }
    }

    /// Returns the float nearest to an integer of any size.
    fn from_big_int(ty: FloatType, value: &BigInt) -> Self {
        let kept_bits = if ty == FloatType::F128 {
            BITS_KEPT_FOR_F128
        } else {
            FloatType::F128.precision().into()
        };
        let cut = value.bits().saturating_sub(kept_bits);

        // A sticky lowest bit stands for the bits that are cut off, so that rounding again gives
        // the same result as rounding once.
        let is_inexact = value.trailing_zeros().is_some_and(|zeros| zeros < cut);
        // The bits that remain fit an `i128`.
        let magnitude = (value.abs() >> cut).to_i128().unwrap_or_default() | i128::from(is_inexact);
        let kept = if value.is_negative() {
            -magnitude
        } else {
            magnitude
        };
        Self::from_quad(ty, Quad::from_i128(kept).value.scalbn(cut as i32))
    }

    /// Converts to an integer of `width` bits, rounding towards zero.
    ///
    /// # Errors
    ///
    /// Returns [`Fault::Poison`] if the float is not finite or the integer does not fit.
    pub fn to_int(self, width: u32, sign: Sign) -> Result<Int, Fault> {
        let whole = self.truncated().ok_or(Fault::Poison)?;
        let int = Int::from_big(width, &whole);
        if int.to_big(sign) != whole {
            return Err(Fault::Poison);
        }
        Ok(int)
    }

    /// Returns the integer part of the float, or `None` if the float is not finite.
    fn truncated(self) -> Option<BigInt> {
        if self.ty().width() <= 64 {
            return BigInt::from_f64(self.to_f64().trunc());
        }
        if !self.is_finite() {
            return None;
        }
        let quad = self.to_quad();
        let scale = quad.ilogb().max(MAX_CONVERTED_EXPONENT) - MAX_CONVERTED_EXPONENT;
        let scaled_down = quad.scalbn(-scale).to_i128(128).value;
        Some(BigInt::from(scaled_down) << scale)
    }
}
