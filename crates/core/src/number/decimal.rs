//! A float's decimal text, as LLVM writes it. That cuts digits off before it rounds, so Rust's text differs.
//!
//! `rustc_apfloat` does this for every float. For those of the usual sizes a shortcut in 128 bits is ten times as
//! fast, and a test holds it to the library.

use std::io::Write;

use rustc_apfloat::Float as _;
use rustc_apfloat::ieee::Double;
use smallvec::SmallVec;

use super::{Float, FloatType};

type Decimal = SmallVec<[u8; 32]>;

const SHORT_DIGITS: u32 = 6;

impl Float {
    /// Its text in the first of two forms that reads back exactly: six digits, or all of them around a point.
    pub(crate) fn to_decimal(self) -> Option<Decimal> {
        self.by_shortcut().or_else(|| self.by_library())
    }

    fn all_digits(self) -> u32 {
        2 + self.ty().precision() * 59 / 196
    }

    fn by_library(self) -> Option<Decimal> {
        let mut short = Decimal::new();
        let mut long = Decimal::new();
        let double = Double::from_bits(self.to_f64().to_bits().into());
        let quad = self.to_quad();
        let value: &dyn std::fmt::Display = if self.ty().width() <= 64 {
            &double
        } else {
            &quad
        };
        self.is_finite().then_some(())?;
        write!(short, "{value:#0$.1$}", 0, SHORT_DIGITS as usize).ok()?;
        let is_short = Self::from_decimal(self.ty(), str::from_utf8(&short).ok()?) == Some(self);
        if is_short && self.is_read_from(&short) {
            return Some(short);
        }
        write!(long, "{value:.0$}", self.all_digits() as usize).ok()?;
        if long.contains(&b'.') && self.is_read_from(&long) {
            Some(long)
        } else {
            None
        }
    }

    /// Whether `text` reads as this float. A literal is read as a double first, which most f80 and f128 are not.
    fn is_read_from(self, text: &[u8]) -> bool {
        let read = str::from_utf8(text).ok().and_then(|text| text.parse().ok());
        read.is_some_and(|double| Self::from_f64(self.ty(), double) == self)
    }

    fn by_shortcut(self) -> Option<Decimal> {
        let value = (self.ty().width() <= 64).then(|| self.to_f64())?;
        let short = Scaled::of(value.abs(), SHORT_DIGITS)?;
        // Both factors are exact, so this rounds as reading does.
        let is_exact = short.power.abs() <= if self.ty() == FloatType::F32 { 10 } else { 22 };
        let places = is_exact.then_some(short.power.unsigned_abs())?;
        let number = short.number as f64;
        let scale = ROUGH_FIVES[places as usize] * f64::from(1 << places);
        let read = if short.power < 0 {
            number / scale
        } else {
            number * scale
        };

        let mut text = Text {
            bytes: [b'-'; 32],
            length: value.is_sign_negative().into(),
        };
        match Self::from_f64(self.ty(), read.copysign(value)) == self {
            true => text.scientific(short),
            false => text.plain(Scaled::of(value.abs(), self.all_digits())?)?,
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

static FIVES: [u128; 56] = powers_of_five!(u128, 56);
/// These are exact up to the 22nd.
static ROUGH_FIVES: [f64; 128] = powers_of_five!(f64, 128);

/// `number` times ten to the `power`.
#[derive(Clone, Copy)]
struct Scaled {
    number: u64,
    power: i32,
}

impl Scaled {
    /// `value` in at most `digits` digits, unless it is huge or tiny.
    #[inline(always)]
    fn of(value: f64, digits: u32) -> Option<Self> {
        if !(1e-30..9e15).contains(&value) {
            return (value == 0.0).then_some(Self {
                number: 0,
                power: 0,
            });
        }
        // The value is `whole / 2^places`, and so its exact digits are those of `whole * 5^places`.
        let significand = value.to_bits() & ((1 << 52) - 1) | 1 << 52;
        let shift = 1075 - (value.to_bits() >> 52) as u32;
        let places = shift.saturating_sub(significand.trailing_zeros());
        let whole = significand >> (shift - places);
        let rough = (whole as f64 * ROUGH_FIVES.get(places as usize)?).to_bits();
        let is_near_power_of_two = (rough + 256) >> 52 != (rough - 256) >> 52;
        let bits = (places == 0 || !is_near_power_of_two).then_some((rough >> 52) as u32 - 1022)?;

        let cut = bits.saturating_sub((digits * 196).div_ceil(59)) * 59 / 196;
        let kept = match places.checked_sub(cut) {
            Some(fives) => u64::try_from(
                FIVES
                    .get(fives as usize)?
                    .checked_mul(whole.into())?
                    .checked_shr(cut)?,
            )
            .ok()?,
            None => (whole >> cut) / FIVES[(cut - places) as usize] as u64,
        };
        let rounded_off = (kept.ilog10() + 1).saturating_sub(digits);
        let unit = (FIVES[rounded_off as usize] as u64) << rounded_off;
        let mut number = (kept + unit / 2) / unit;
        let mut power = (cut + rounded_off) as i32 - places as i32;
        while number.is_multiple_of(10) {
            (number, power) = (number / 10, power + 1);
        }
        Some(Self { number, power })
    }
}

struct Text {
    bytes: [u8; 32],
    length: usize,
}

impl Text {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.bytes[self.length..][..bytes.len()].copy_from_slice(bytes);
        self.length += bytes.len();
    }

    /// `1.250000e+02`.
    fn scientific(&mut self, Scaled { number, power }: Scaled) {
        let length = number.checked_ilog10().unwrap_or(0);
        let exponent = power + length as i32;
        let padded = number as u32 * 10u32.pow(SHORT_DIGITS - 1 - length);
        let digit = |number: u32, unit: u32| b'0' + (number / unit % 10) as u8;
        self.put(&[digit(padded, 100_000), b'.']);
        self.put(&[10_000, 1000, 100, 10, 1].map(|unit| digit(padded, unit)));
        self.put(if exponent < 0 { b"0e-" } else { b"0e+" });
        self.put(&[10, 1].map(|unit| digit(exponent.unsigned_abs(), unit)));
    }

    /// `125.00000000000001` or `0.00125`, unless it is whole or needs more zeros.
    fn plain(&mut self, Scaled { number, power }: Scaled) -> Option<()> {
        let mut buffer = itoa::Buffer::new();
        let figures = buffer.format(number).as_bytes();
        let whole = Some(figures.len() as i32 + power).filter(|&whole| power < 0 && whole > -3)?;
        let (before, after) = figures.split_at(whole.max(0) as usize);
        self.put(before);
        self.put(if whole > 0 {
            b"."
        } else {
            &b"0.00"[..(2 - whole) as usize]
        });
        self.put(after);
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
