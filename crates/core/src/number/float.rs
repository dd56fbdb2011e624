//! MLIR's float formats.
//!
//! `rustc_apfloat` implements the formats of 16 bits and more. It lacks most of the smaller ones,
//! which `tiny_float` implements.

use rustc_apfloat::ieee::{BFloat, Double, Half, IeeeFloat, Quad, Semantics, X87DoubleExtended};
use rustc_apfloat::{Float as _, FloatConvert, Round};

use super::tiny_float::TinyFormat;
use super::{Int, Rounding, Sign};

macro_rules! float_types {
    ($($variant:ident $keyword:literal $width:literal $precision:literal;)*) => {
        /// A float format.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum FloatType { $(#[doc = concat!("`", $keyword, "`")] $variant),* }

        impl FloatType {
            /// Every format.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Returns the format's name in IR text.
            pub const fn keyword(self) -> &'static str {
                match self { $(Self::$variant => $keyword),* }
            }

            /// Returns the number of bits.
            pub const fn width(self) -> u32 { match self { $(Self::$variant => $width),* } }

            /// Returns the number of bits in the significand, including the leading one.
            pub const fn precision(self) -> u32 {
                match self { $(Self::$variant => $precision),* }
            }
        }
    };
}

// Each line has the variant, the keyword, the width and the precision.
float_types! {
    F32 "f32" 32 24;
    F64 "f64" 64 53;
    F16 "f16" 16 11;
    BF16 "bf16" 16 8;
    TF32 "tf32" 19 11;
    F80 "f80" 80 64;
    F128 "f128" 128 113;
    F8E5M2 "f8E5M2" 8 3;
    F8E4M3 "f8E4M3" 8 4;
    F8E3M4 "f8E3M4" 8 5;
    F8E4M3FN "f8E4M3FN" 8 4;
    F8E5M2FNUZ "f8E5M2FNUZ" 8 3;
    F8E4M3FNUZ "f8E4M3FNUZ" 8 4;
    F8E4M3B11FNUZ "f8E4M3B11FNUZ" 8 4;
    F8E8M0FNU "f8E8M0FNU" 8 1;
    F6E2M3FN "f6E2M3FN" 6 4;
    F6E3M2FN "f6E3M2FN" 6 3;
    F4E2M1FN "f4E2M1FN" 4 2;
}

struct Tf32Semantics;

impl Semantics for Tf32Semantics {
    const BITS: usize = 19;
    const EXP_BITS: usize = 8;
}

type Tf32 = IeeeFloat<Tf32Semantics>;

/// Evaluates `$wide` with `$F` as the format's `rustc_apfloat` type, or `$tiny` if it has none.
macro_rules! with_format {
    ($ty:expr, $F:ident => $wide:expr, _ => $tiny:expr) => {
        with_format!($ty, $F, $wide, $tiny,
            F32 rustc_apfloat::ieee::Single, F64 Double, F16 Half, BF16 BFloat,
            TF32 Tf32, F80 X87DoubleExtended, F128 Quad)
    };
    ($ty:expr, $F:ident, $wide:expr, $tiny:expr, $($variant:ident $format:ty),*) => {
        match $ty { $(FloatType::$variant => { type $F = $format; $wide })* _ => $tiny }
    };
}

/// A float of any format, kept as its bits so that every NaN survives.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Float {
    ty: FloatType,
    /// The bits, low half first. Two words have a smaller alignment than a `u128`, which keeps
    /// attributes small.
    bits: [u64; 2],
}

impl Float {
    #[inline]
    pub(super) fn new(ty: FloatType, bits: u128) -> Self {
        Self {
            ty,
            bits: [bits as u64, (bits >> 64) as u64],
        }
    }

    /// Returns the float that has these bits.
    #[inline]
    pub fn from_bits(ty: FloatType, bits: &Int) -> Self {
        if ty.width() <= 64 {
            return Self::new(ty, bits.low_bits().into());
        }
        // A float has at most 128 bits, so the conversion succeeds.
        let sign_extended = bits.to_i128(Sign::Signed).unwrap_or_default() as u128;
        let mask = u128::MAX >> (128 - ty.width());
        Self::new(ty, sign_extended & mask)
    }

    /// Returns the float nearest to `value`, with ties to even.
    #[inline]
    pub fn from_f64(ty: FloatType, value: f64) -> Self {
        match ty {
            FloatType::F64 => Self::new(ty, value.to_bits().into()),
            FloatType::F32 => Self::new(ty, (value as f32).to_bits().into()),
            _ => Self::new(FloatType::F64, value.to_bits().into()).convert(ty),
        }
    }

    /// Parses a decimal number, `inf` or `NaN`, and returns the nearest float.
    pub fn from_decimal(ty: FloatType, text: &str) -> Option<Self> {
        Some(match ty {
            FloatType::F32 => Self::new(ty, text.parse::<f32>().ok()?.to_bits().into()),
            _ if ty.width() <= 64 => Self::from_f64(ty, text.parse().ok()?),
            FloatType::F80 => Self::new(ty, text.parse::<X87DoubleExtended>().ok()?.to_bits()),
            _ => Self::new(ty, text.parse::<Quad>().ok()?.to_bits()),
        })
    }

    /// Returns the float's format.
    #[inline]
    pub fn ty(self) -> FloatType {
        self.ty
    }

    #[inline]
    pub(crate) fn raw(self) -> u128 {
        u128::from(self.bits[1]) << 64 | u128::from(self.bits[0])
    }

    /// Returns the float's bits.
    #[inline]
    pub fn to_bits(self) -> Int {
        Int::from_i128(self.ty.width(), self.raw() as i128)
    }

    /// Returns the value as an `f64`, which is exact for formats of up to 64 bits.
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self.ty {
            FloatType::F64 => f64::from_bits(self.bits[0]),
            FloatType::F32 => f32::from_bits(self.bits[0] as u32).into(),
            _ => self.convert(FloatType::F64).to_f64(),
        }
    }

    /// Returns the exact value in quadruple precision.
    pub(super) fn to_quad(self) -> Quad {
        with_format!(self.ty,
            F => F::from_bits(self.raw()).convert(&mut false).value,
            _ => {
                let value = TinyFormat(self.ty).decode(self.bits[0] as u32);
                Self::from_f64(FloatType::F64, value).to_quad()
            }
        )
    }

    /// Returns the float nearest to `value`, with ties to even.
    pub(super) fn from_quad(ty: FloatType, value: Quad) -> Self {
        Self::from_quad_rounding(ty, value, Rounding::NearestEven)
    }

    /// Rounds `value` to the format `ty` in the direction `rounding`.
    pub(super) fn from_quad_rounding(ty: FloatType, value: Quad, rounding: Rounding) -> Self {
        let round = match rounding {
            Rounding::NearestEven => Round::NearestTiesToEven,
            Rounding::Downward => Round::TowardNegative,
            Rounding::Upward => Round::TowardPositive,
            Rounding::TowardZero => Round::TowardZero,
            Rounding::NearestAway => Round::NearestTiesToAway,
        };
        let bits = with_format!(ty,
            F => FloatConvert::<F>::convert_r(value, round, &mut false).value.to_bits(),
            _ => TinyFormat(ty).encode(rounded_to_odd(value), rounding).into());
        Self::new(ty, bits)
    }

    /// Converts to the nearest float of the format `ty`.
    pub fn convert(self, ty: FloatType) -> Self {
        Self::from_quad(ty, self.to_quad())
    }

    /// Whether converting this float to `ty` has a well-defined result. Formats of fewer than 8
    /// bits have only finite values, and `f8E8M0FNU` has neither a sign nor a zero.
    pub fn is_convertible_to(self, ty: FloatType) -> bool {
        match ty {
            FloatType::F8E8M0FNU => {
                self.is_nan() || (!self.is_sign_negative() && !self.to_quad().is_zero())
            }
            _ => ty.width() >= 8 || self.is_finite(),
        }
    }

    /// Whether the float is neither infinite nor NaN.
    pub fn is_finite(self) -> bool {
        if self.ty.width() <= 64 {
            self.to_f64().is_finite()
        } else {
            self.to_quad().is_finite()
        }
    }
}

/// Truncates `value` to an `f64`, and sets the lowest bit if that was inexact. Rounding the result
/// to a smaller format gives the same float as rounding `value` directly.
fn rounded_to_odd(value: Quad) -> f64 {
    let mut is_inexact = false;
    let cut: Double = value.convert_r(Round::TowardZero, &mut is_inexact).value;
    f64::from_bits(cut.to_bits() as u64 | u64::from(is_inexact))
}
