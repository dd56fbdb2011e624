//! Formats a float in decimal as LLVM does. LLVM truncates digits before it rounds, so Rust's
//! formatting gives different text.
//!
//! `rustc_apfloat` does this for every float. For floats of the usual sizes, a shortcut in 128-bit
//! arithmetic is ten times as fast. A test checks the shortcut against the library.

use std::io::Write;

use rustc_apfloat::Float as _;
use rustc_apfloat::ieee::Double;
use smallvec::SmallVec;

use super::{Float, FloatType};

type Decimal = SmallVec<[u8; 32]>;

/// The number of significant digits in the short form, `1.250000e+02`.
const SHORT_DIGITS: u32 = 6;

/// LLVM approximates log2(10) as 196 / 59.
const LOG2_10_NUMERATOR: u32 = 196;
const LOG2_10_DENOMINATOR: u32 = 59;

/// The number of fraction bits in an `f64`.
const FRACTION_BITS: u32 = 52;
/// The exponent bias of an `f64`.
const EXPONENT_BIAS: u32 = 1023;

/// The greatest powers of ten that an `f32` and an `f64` hold exactly.
const MAX_EXACT_POWER_F32: u32 = 10;
const MAX_EXACT_POWER_F64: u32 = 22;

impl Float {
    /// Returns the float's text in the first of two forms that reads back exactly: scientific
    /// notation with six digits, or all the digits around a point. Returns `None` if neither does.
    pub(crate) fn to_decimal(self) -> Option<Decimal> {
        self.by_shortcut().or_else(|| self.by_library())
    }

    /// Returns how many significant digits LLVM writes to identify a float of this format.
    fn all_digits(self) -> u32 {
        2 + self.ty().precision() * LOG2_10_DENOMINATOR / LOG2_10_NUMERATOR
    }

    /// Implements [`Self::to_decimal`] with `rustc_apfloat`.
    fn by_library(self) -> Option<Decimal> {
        if !self.is_finite() {
            return None;
        }
        let double = Double::from_bits(self.to_f64().to_bits().into());
        let quad = self.to_quad();
        let value: &dyn std::fmt::Display = if self.ty().width() <= 64 {
            &double
        } else {
            &quad
        };

        let mut short = Decimal::new();
        write!(short, "{value:#0$.1$}", 0, SHORT_DIGITS as usize).ok()?;
        let nearest = Self::from_decimal(self.ty(), str::from_utf8(&short).ok()?);
        if nearest == Some(self) && self.is_read_from(&short) {
            return Some(short);
        }

        let mut long = Decimal::new();
        write!(long, "{value:.0$}", self.all_digits() as usize).ok()?;
        if long.contains(&b'.') && self.is_read_from(&long) {
            Some(long)
        } else {
            None
        }
    }

    /// Whether the parser reads `text` as this float. The parser reads a literal as an `f64` first,
    /// which cannot hold most `f80` and `f128` values.
    fn is_read_from(self, text: &[u8]) -> bool {
        let read = str::from_utf8(text).ok().and_then(|text| text.parse().ok());
        read.is_some_and(|double| Self::from_f64(self.ty(), double) == self)
    }

    /// Implements [`Self::to_decimal`] for floats of the usual sizes, and returns `None` for
    /// others.
    fn by_shortcut(self) -> Option<Decimal> {
        if self.ty().width() > 64 {
            return None;
        }
        let value = self.to_f64();
        let short = Scaled::of(value.abs(), SHORT_DIGITS)?;
        let read_back = short.read_as(self.ty())?.copysign(value);

        let mut text = Text::with_sign_of(value);
        if Self::from_f64(self.ty(), read_back) == self {
            text.scientific(short);
        } else {
            let long = Scaled::of(value.abs(), self.all_digits())?;
            text.plain(long)?;
        }
        Some(Decimal::from_buf_and_len(text.bytes, text.length))
    }
}

macro_rules! powers_of_five {
    ($ty:ty, $count:literal) => {{
        let mut powers = [1 as $ty; $count];
        let mut exponent = 1;
        while exponent < $count {
            powers[exponent] = 5 as $ty * powers[exponent - 1];
            exponent += 1;
        }
        powers
    }};
}

/// The powers of five that fit a `u128`.
static FIVES: [u128; 56] = powers_of_five!(u128, 56);
/// The powers of five as floats, which are exact up to 5^22.
static ROUGH_FIVES: [f64; 128] = powers_of_five!(f64, 128);

/// A decimal number: `number * 10^power`.
#[derive(Clone, Copy)]
struct Scaled {
    number: u64,
    power: i32,
}

impl Scaled {
    /// Rounds `value` to at most `digits` significant digits as LLVM does. Returns `None` if the
    /// shortcut cannot, as for a huge or a tiny value.
    #[inline(always)]
    fn of(value: f64, digits: u32) -> Option<Self> {
        if value == 0.0 {
            return Some(Self {
                number: 0,
                power: 0,
            });
        }
        if !(1e-30..9e15).contains(&value) {
            return None;
        }

        // The value is `whole / 2^places`, so its exact digits are those of `whole * 5^places`.
        let implicit_one = 1 << FRACTION_BITS;
        let significand = (value.to_bits() & (implicit_one - 1)) | implicit_one;
        let shift = EXPONENT_BIAS + FRACTION_BITS - (value.to_bits() >> FRACTION_BITS) as u32;
        let places = shift.saturating_sub(significand.trailing_zeros());
        let whole = significand >> (shift - places);

        // LLVM first truncates `cut` digits, a number that it estimates from the length in bits.
        let bits = product_bit_length(whole, places)?;
        let needed_bits = (digits * LOG2_10_NUMERATOR).div_ceil(LOG2_10_DENOMINATOR);
        let cut = bits.saturating_sub(needed_bits) * LOG2_10_DENOMINATOR / LOG2_10_NUMERATOR;
        let kept = match places.checked_sub(cut) {
            Some(fives) => {
                let product = FIVES.get(fives as usize)?.checked_mul(whole.into())?;
                u64::try_from(product.checked_shr(cut)?).ok()?
            }
            None => (whole >> cut) / FIVES[(cut - places) as usize] as u64,
        };

        // It then rounds half up to `digits` digits, and drops trailing zeros.
        let rounded_off = (kept.ilog10() + 1).saturating_sub(digits);
        let unit = (FIVES[rounded_off as usize] as u64) << rounded_off;
        let mut number = (kept + unit / 2) / unit;
        let mut power = (cut + rounded_off) as i32 - places as i32;
        while number.is_multiple_of(10) {
            number /= 10;
            power += 1;
        }
        Some(Self { number, power })
    }

    /// Returns the `f64` that this number reads as, for a float of type `ty`.
    ///
    /// One division or multiplication rounds as parsing does, provided that both operands are
    /// exact. Returns `None` if the power of ten is not.
    #[inline(always)]
    fn read_as(self, ty: FloatType) -> Option<f64> {
        let max_exact_power = if ty == FloatType::F32 {
            MAX_EXACT_POWER_F32
        } else {
            MAX_EXACT_POWER_F64
        };
        let places = self.power.unsigned_abs();
        if places > max_exact_power {
            return None;
        }

        let number = self.number as f64;
        let scale = ROUGH_FIVES[places as usize] * f64::from(1 << places);
        Some(if self.power < 0 {
            number / scale
        } else {
            number * scale
        })
    }
}

/// Returns the length in bits of `whole * 5^places`, from the exponent of an approximate product.
/// Returns `None` if the product is so near a power of two that the exponent may be wrong.
#[inline(always)]
fn product_bit_length(whole: u64, places: u32) -> Option<u32> {
    /// A bound on the error of the approximation, in units of the last place.
    const MAX_ERROR: u64 = 256;

    let exponent = |bits: u64| (bits >> FRACTION_BITS) as u32;
    let rough = (whole as f64 * ROUGH_FIVES.get(places as usize)?).to_bits();
    let is_near_power_of_two = exponent(rough + MAX_ERROR) != exponent(rough - MAX_ERROR);
    if places != 0 && is_near_power_of_two {
        return None;
    }
    Some(exponent(rough) + 1 - EXPONENT_BIAS)
}

/// A buffer for the text of one float.
struct Text {
    bytes: [u8; 32],
    length: usize,
}

impl Text {
    /// Starts a text, with a minus sign if `value` is negative.
    #[inline(always)]
    fn with_sign_of(value: f64) -> Self {
        Self {
            bytes: [b'-'; 32],
            length: value.is_sign_negative().into(),
        }
    }

    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.bytes[self.length..][..bytes.len()].copy_from_slice(bytes);
        self.length += bytes.len();
    }

    /// Writes a number of at most six digits in the form `1.250000e+02`.
    fn scientific(&mut self, Scaled { number, power }: Scaled) {
        let fraction_digits = number.checked_ilog10().unwrap_or(0);
        let exponent = power + fraction_digits as i32;
        let padded = number as u32 * 10u32.pow(SHORT_DIGITS - 1 - fraction_digits);

        let digit = |number: u32, unit: u32| b'0' + (number / unit % 10) as u8;
        self.put(&[digit(padded, 100_000), b'.']);
        self.put(&[10_000, 1000, 100, 10, 1].map(|unit| digit(padded, unit)));
        self.put(if exponent < 0 { b"0e-" } else { b"0e+" });
        self.put(&[10, 1].map(|unit| digit(exponent.unsigned_abs(), unit)));
    }

    /// Writes a number in the form `125.00000000000001` or `0.00125`. Returns `None` if the number
    /// is an integer or needs more than two zeros after the point.
    fn plain(&mut self, Scaled { number, power }: Scaled) -> Option<()> {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(number).as_bytes();
        let whole_digits = digits.len() as i32 + power;
        if power >= 0 || whole_digits < -2 {
            return None;
        }

        if whole_digits > 0 {
            let (whole, fraction) = digits.split_at(whole_digits as usize);
            self.put(whole);
            self.put(b".");
            self.put(fraction);
        } else {
            let leading_zeros = whole_digits.unsigned_abs() as usize;
            self.put(b"0.");
            self.put(&b"00"[..leading_zeros]);
            self.put(digits);
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortcut_agrees_with_the_library() {
        let mut taken = 0;
        for step in 0..30_000u64 {
            let mantissa = (step.wrapping_mul(0x9e37_79b9_7f4a_7c15) as i64 >> (step % 64)) as f64;
            let value = if step % 3 == 0 {
                mantissa / 10f64.powi(step as i32 % 37)
            } else {
                mantissa / 2f64.powi(step as i32 % 101)
            };
            for ty in [
                FloatType::F32,
                FloatType::F64,
                FloatType::F16,
                FloatType::BF16,
            ] {
                let float = Float::from_f64(ty, value);
                if let Some(text) = float.by_shortcut() {
                    assert_eq!(Some(text), float.by_library(), "{value}");
                    taken += 1;
                }
            }
        }
        assert!(taken > 50_000, "{taken}");
    }
}
