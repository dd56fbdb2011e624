//! MLIR's float formats.
//!
//! Formats of 16 bits and more are `rustc_apfloat`'s. It lacks most of the smaller ones, which have so
//! few values that rounding is a search among them.

use rustc_apfloat::ieee::{BFloat, Double, Half, IeeeFloat, Quad, Semantics, X87DoubleExtended};
use rustc_apfloat::{Float as _, FloatConvert, Round};

use super::{Int, Rounding, Sign};

macro_rules! float_types {
    ($($variant:ident $keyword:literal $width:literal $precision:literal;)*) => {
        /// A float format.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum FloatType { $(#[doc = concat!("`", $keyword, "`")] $variant),* }

        impl FloatType {
            /// Every format.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in IR text.
            pub const fn keyword(self) -> &'static str { match self { $(Self::$variant => $keyword),* } }

            /// The number of bits.
            pub const fn width(self) -> u32 { match self { $(Self::$variant => $width),* } }

            /// The number of bits in the significand, with the leading one.
            pub const fn precision(self) -> u32 { match self { $(Self::$variant => $precision),* } }
        }
    };
}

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
        with_format!($ty, $F, $wide, $tiny, F32 rustc_apfloat::ieee::Single, F64 Double, F16 Half, BF16 BFloat,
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
    /// Low half first. Two words keep the alignment, and so the size of attributes, down.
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

    /// The float with these bits.
    #[inline]
    pub fn from_bits(ty: FloatType, bits: &Int) -> Self {
        match ty.width() {
            ..=64 => Self::new(ty, bits.low_bits().into()),
            width => Self::new(
                ty,
                bits.to_i128(Sign::Signed).unwrap_or_default() as u128 & u128::MAX >> (128 - width),
            ),
        }
    }

    /// The float nearest to `value`, with ties to even.
    #[inline]
    pub fn from_f64(ty: FloatType, value: f64) -> Self {
        match ty {
            FloatType::F64 => Self::new(ty, value.to_bits().into()),
            FloatType::F32 => Self::new(ty, (value as f32).to_bits().into()),
            _ => Self::new(FloatType::F64, value.to_bits().into()).convert(ty),
        }
    }

    /// The float nearest to a decimal number, or to `inf` or `NaN`.
    pub fn from_decimal(ty: FloatType, text: &str) -> Option<Self> {
        Some(match ty {
            FloatType::F32 => Self::new(ty, text.parse::<f32>().ok()?.to_bits().into()),
            _ if ty.width() <= 64 => Self::from_f64(ty, text.parse().ok()?),
            FloatType::F80 => Self::new(ty, text.parse::<X87DoubleExtended>().ok()?.to_bits()),
            _ => Self::new(ty, text.parse::<Quad>().ok()?.to_bits()),
        })
    }

    /// Its format.
    #[inline]
    pub fn ty(self) -> FloatType {
        self.ty
    }

    #[inline]
    pub(crate) fn raw(self) -> u128 {
        u128::from(self.bits[1]) << 64 | u128::from(self.bits[0])
    }

    /// Its bits.
    #[inline]
    pub fn to_bits(self) -> Int {
        Int::from_i128(self.ty.width(), self.raw() as i128)
    }

    /// Its value, which is exact for formats of up to 64 bits.
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self.ty {
            FloatType::F64 => f64::from_bits(self.bits[0]),
            FloatType::F32 => f32::from_bits(self.bits[0] as u32).into(),
            _ => self.convert(FloatType::F64).to_f64(),
        }
    }

    /// Its value, exactly.
    pub(super) fn to_quad(self) -> Quad {
        with_format!(self.ty,
            F => F::from_bits(self.raw()).convert(&mut false).value,
            _ => Self::from_f64(FloatType::F64, Tiny(self.ty).decode(self.bits[0] as u32)).to_quad())
    }

    /// The float nearest to `value`, with ties to even.
    pub(super) fn from_quad(ty: FloatType, value: Quad) -> Self {
        Self::from_quad_rounding(ty, value, Rounding::NearestEven)
    }

    /// The float that `rounding` picks for `value`.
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
            _ => Tiny(ty).encode(rounded_to_odd(value), rounding).into());
        Self::new(ty, bits)
    }

    /// The nearest float of another format.
    pub fn convert(self, ty: FloatType) -> Self {
        Self::from_quad(ty, self.to_quad())
    }

    /// Whether converting it to `ty` has an agreed result. The smallest formats have only finite values, and one
    /// has neither a sign nor a zero.
    pub fn is_convertible_to(self, ty: FloatType) -> bool {
        match ty {
            FloatType::F8E8M0FNU => {
                self.is_nan() || !self.is_sign_negative() && !self.to_quad().is_zero()
            }
            _ => ty.width() >= 8 || self.is_finite(),
        }
    }

    /// Whether it is neither infinite nor NaN.
    pub fn is_finite(self) -> bool {
        if self.ty.width() <= 64 {
            self.to_f64().is_finite()
        } else {
            self.to_quad().is_finite()
        }
    }
}

/// `value` cut to a double, whose lowest bit is set if anything was lost. Rounding that to a smaller format gives the
/// same as rounding `value`.
fn rounded_to_odd(value: Quad) -> f64 {
    let mut is_inexact = false;
    let cut: Double = value.convert_r(Round::TowardZero, &mut is_inexact).value;
    f64::from_bits(cut.to_bits() as u64 | u64::from(is_inexact))
}

/// A format of at most 8 bits.
#[derive(Clone, Copy)]
struct Tiny(FloatType);

impl Tiny {
    fn sign_bit(self) -> u32 {
        if self.0 == FloatType::F8E8M0FNU {
            1 << 8
        } else {
            1 << (self.0.width() - 1)
        }
    }

    /// Whether the pattern of negative zero stands for NaN.
    fn has_unsigned_zero(self) -> bool {
        matches!(
            self.0,
            FloatType::F8E5M2FNUZ | FloatType::F8E4M3FNUZ | FloatType::F8E4M3B11FNUZ
        )
    }

    fn has_infinity(self) -> bool {
        matches!(
            self.0,
            FloatType::F8E5M2 | FloatType::F8E4M3 | FloatType::F8E3M4
        )
    }

    /// The first pattern past the finite positive values.
    fn end(self) -> u32 {
        match self.0 {
            _ if self.has_infinity() => self.sign_bit() - (1 << (self.0.precision() - 1)),
            FloatType::F8E4M3FN | FloatType::F8E8M0FNU => self.sign_bit() - 1,
            _ => self.sign_bit(),
        }
    }

    /// The value of a positive pattern, as if the format had no end.
    fn magnitude(self, bits: u32) -> f64 {
        let fraction_bits = self.0.precision() - 1;
        let bias = match self.0 {
            FloatType::F8E4M3B11FNUZ => 11,
            _ => {
                (self.sign_bit() >> fraction_bits >> 1) as i32
                    - i32::from(!self.has_unsigned_zero())
            }
        };
        let exponent = (bits >> fraction_bits) as i32;
        let fraction = f64::from(bits % (1 << fraction_bits)) / f64::from(1 << fraction_bits);
        match exponent {
            0 if fraction_bits > 0 => fraction * 2f64.powi(1 - bias),
            _ => (1.0 + fraction) * 2f64.powi(exponent - bias),
        }
    }

    fn decode(self, bits: u32) -> f64 {
        let positive = bits % self.sign_bit();
        let magnitude = match positive {
            0 if bits != 0 && self.has_unsigned_zero() => f64::NAN,
            _ if positive < self.end() => self.magnitude(positive),
            _ if positive == self.end() && self.has_infinity() => f64::INFINITY,
            _ => f64::NAN,
        };
        if bits == positive {
            magnitude
        } else {
            -magnitude
        }
    }

    fn encode(self, value: f64, rounding: Rounding) -> u32 {
        let size = value.abs();
        let outward = if value.is_sign_negative() {
            Rounding::Downward
        } else {
            Rounding::Upward
        };
        // The first pattern of which this holds is the result.
        let is_far_enough = |&bits: &u32| {
            let own = self.magnitude(bits);
            let next = self.magnitude(bits + 1);
            let middle = f64::midpoint(own, next);
            match rounding {
                Rounding::NearestEven => {
                    size < middle || size == middle && bits % 2 == 0 && self.0.precision() > 1
                }
                Rounding::NearestAway => size < middle,
                _ if rounding == outward => size <= own,
                _ => size < next || size.is_finite() && bits + 1 == self.end(),
            }
        };
        let positive = match (0..self.end()).find(is_far_enough) {
            Some(0) if self.has_unsigned_zero() => return 0,
            Some(bits) => bits,
            None if value.is_nan() && self.has_infinity() => {
                self.end() | 1 << (self.0.precision() - 2)
            }
            None if self.0.width() < 8 => self.end() - 1,
            None => self.end(),
        };
        (positive
            | if value.is_sign_negative() {
                self.sign_bit()
            } else {
                0
            })
            % 256
    }
}
