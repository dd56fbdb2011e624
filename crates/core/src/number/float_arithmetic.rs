//! What each float operation computes, in every format.
//!
//! A format with at most 24 bits of precision is computed in `f64` and rounded again, which for these
//! operations gives the same as rounding once.

use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Rem, Sub};

use num_bigint::BigInt;
use num_traits::{FromPrimitive, Signed, ToPrimitive};
use rustc_apfloat::ieee::{Quad, X87DoubleExtended};
use rustc_apfloat::{Float as _, StatusAnd};

use super::{Fault, Float, FloatType, Int, IntOp, Sign};
use crate::{Type, keyword_enum};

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
    Maximum,
    /// Gives the other operand if one is NaN.
    MinNum,
    MaxNum,
}

keyword_enum! {
    /// Which way a result goes when it lies between two floats.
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
            // Which NaN comes out would otherwise depend on the machine, and on the order of the operands.
            _ => Float::from_f64(
                ty,
                Some::<f64>(self.compute(left.to_f64(), right.to_f64()))
                    .filter(|value| !value.is_nan())
                    .unwrap_or(f64::NAN),
            ),
        }
    }

    fn in_software<F: rustc_apfloat::Float>(self, left: Float, right: Float) -> Float {
        let result: StatusAnd<F> =
            self.compute(F::from_bits(left.raw()), F::from_bits(right.raw()));
        Float::new(left.ty(), result.value.to_bits())
    }

    #[inline]
    fn compute<F, R>(self, a: F, b: F) -> R
    where
        F: Add<Output = R> + Sub<Output = R> + Mul<Output = R> + Div<Output = R> + Rem<Output = R>,
    {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div => a / b,
            _ => a % b,
        }
    }

    fn pick(self, left: Float, right: Float) -> Float {
        let is_left = match left.compare(right) {
            None => left.is_nan() == matches!(self, Self::Minimum | Self::Maximum),
            Some(order) => {
                order
                    .then(right.is_sign_negative().cmp(&left.is_sign_negative()))
                    .is_lt()
                    == matches!(self, Self::Minimum | Self::MinNum)
            }
        };
        if is_left { left } else { right }
    }
}

impl Float {
    /// Orders two floats, unless one is NaN.
    #[inline]
    pub fn compare(self, other: Self) -> Option<Ordering> {
        match self.ty().width().max(other.ty().width()) {
            ..=64 => self.to_f64().partial_cmp(&other.to_f64()),
            _ => self.to_quad().partial_cmp(&other.to_quad()),
        }
    }

    /// Whether it is not a number.
    #[inline]
    pub fn is_nan(self) -> bool {
        self.compare(self).is_none()
    }

    /// Whether its sign is minus.
    pub fn is_sign_negative(self) -> bool {
        self.to_f64().is_sign_negative()
    }

    /// The same with the other sign, in a format that has that value.
    #[inline]
    pub fn negated(self) -> Self {
        match self.ty().width() {
            ..=8 => Self::from_f64(self.ty(), -self.to_f64()),
            width => Self::new(self.ty(), self.raw() ^ 1 << (width - 1)),
        }
    }

    /// The float of another format that `rounding` picks.
    pub fn convert_rounding(self, ty: FloatType, rounding: Rounding) -> Self {
        Self::from_quad_rounding(ty, self.to_quad(), rounding)
    }

    /// The float nearest to an integer.
    #[inline]
    pub fn from_int(ty: FloatType, value: &Int, sign: Sign) -> Self {
        match (value.to_i128(sign), ty) {
            (Some(small), FloatType::F64) if small == i128::from(small as i64) => {
                Self::from_f64(ty, small as i64 as f64)
            }
            (Some(small), FloatType::F32) => Self::from_f64(ty, (small as f32).into()),
            _ => {
                // A set lowest bit stands for whatever is cut off, so that rounding again gives the same as rounding once.
                let big = value.to_big(sign);
                let cut = big
                    .bits()
                    .saturating_sub(if ty == FloatType::F128 { 126 } else { 113 });
                let kept = (big.abs() >> cut).to_i128().unwrap_or_default()
                    | i128::from(big.trailing_zeros().is_some_and(|zeros| zeros < cut));
                Self::from_quad(
                    ty,
                    Quad::from_i128(if big.is_negative() { -kept } else { kept })
                        .value
                        .scalbn(cut as i32),
                )
            }
        }
    }

    /// The integer of `width` bits that it is with its fraction cut off. It is poison if that does not fit.
    pub fn to_int(self, width: u32, sign: Sign) -> Result<Int, Fault> {
        let whole = match self.ty().width() {
            ..=64 => BigInt::from_f64(self.to_f64().trunc()),
            _ => self.is_finite().then(|| {
                let scale = self.to_quad().ilogb().max(120) - 120;
                BigInt::from(self.to_quad().scalbn(-scale).to_i128(128).value) << scale
            }),
        };
        whole
            .map(|whole| (Int::from_big(width, &whole), whole))
            .filter(|(int, whole)| int.to_big(sign) == *whole)
            .map(|(int, _)| int)
            .ok_or(Fault::Poison)
    }
}

impl Int {
    /// `self op other`, for an operation that cannot fail without flags.
    #[inline]
    #[track_caller]
    pub fn wrapping(&self, op: IntOp, other: &Self) -> Self {
        op.apply(self, other, Default::default())
            .expect("this operation is not defined on these integers")
    }
}
