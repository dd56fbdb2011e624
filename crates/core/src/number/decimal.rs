//! A float's decimal text, as LLVM writes it. That cuts digits off before it rounds, so Rust's text differs.
//!
//! `rustc_apfloat` does this for every float. For the usual ones, whose exact digits fit 128 bits, a shortcut
//! is ten times as fast, and a test holds it to the library.

use std::io::Write;

use rustc_apfloat::Float as _;
use rustc_apfloat::ieee::Double;
use smallvec::SmallVec;

use super::Float;

pub(crate) type Decimal = SmallVec<[u8; 32]>;

impl Float {
    /// Its text with up to `digits` significant digits.
    pub(crate) fn to_decimal(self, digits: usize, is_scientific: bool) -> Decimal {
        let quick = (self.ty().width() <= 64).then(|| shortcut(self.to_f64(), digits, is_scientific));
        quick.flatten().unwrap_or_else(|| self.by_library(digits, is_scientific))
    }

    fn by_library(self, digits: usize, is_scientific: bool) -> Decimal {
        let mut text = Decimal::new();
        let mut write = |value: &dyn std::fmt::Display| match is_scientific {
            true => write!(text, "{value:#width$.digits$}", width = 0),
            false => write!(text, "{value:.digits$}"),
        };
        _ = if self.ty().width() <= 64 {
            write(&Double::from_bits(self.to_f64().to_bits().into()))
        } else {
            write(&self.to_quad())
        };
        text
    }
}

/// Every power of five that fits.
static FIVES: [u128; 56] = {
    let (mut powers, mut exponent) = ([1; 56], 1);
    while exponent < powers.len() {
        powers[exponent] = 5 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};

/// A significand of at most `digits` digits and its power of ten, for a value that is neither whole nor tiny.
fn significant(value: f64, digits: usize) -> Option<(u64, i32)> {
    let bits = Some(value.abs().to_bits()).filter(|_| value.is_normal())?;
    let significand = bits & ((1 << 52) - 1) | 1 << 52;
    let places = 1075u32.checked_sub((bits >> 52) as u32 + significand.trailing_zeros())?;
    let exact = FIVES.get(places as usize)?.checked_mul((significand >> significand.trailing_zeros()).into())?;
    let cut = (exact.ilog2() + 1).saturating_sub((digits as u32 * 196).div_ceil(59)) * 59 / 196;
    let kept = u64::try_from((exact >> cut) / FIVES[cut as usize]).ok()?;
    let rounded_off = (kept.ilog10() + 1).saturating_sub(digits as u32);
    let unit = (FIVES[rounded_off as usize] as u64) << rounded_off;
    let (mut number, mut power) = ((kept + unit / 2) / unit, (cut + rounded_off) as i32 - places as i32);
    while number % 10 == 0 {
        (number, power) = (number / 10, power + 1);
    }
    Some((number, power))
}

fn shortcut(value: f64, digits: usize, is_scientific: bool) -> Option<Decimal> {
    let ((number, power), mut buffer) = (significant(value, digits)?, itoa::Buffer::new());
    let figures = buffer.format(number).as_bytes();
    let (whole, mut text, mut length) = (figures.len() as i32 + power, [b'0'; 32], 0);
    let mut put = |byte| (text[length], length) = (byte, length + 1);
    if value < 0.0 {
        put(b'-');
    }
    if is_scientific {
        let exponent = (whole - 1).unsigned_abs() as u8;
        [figures[0], b'.'].into_iter().for_each(&mut put);
        (1..=digits).for_each(|place| put(*figures.get(place).unwrap_or(&b'0')));
        [b'e', if whole > 0 { b'+' } else { b'-' }, b'0' + exponent / 10, b'0' + exponent % 10]
            .into_iter()
            .for_each(put);
    } else {
        let (before, after) = figures.split_at(usize::try_from(whole).ok().filter(|_| power < 0)?);
        (if before.is_empty() { b"0" } else { before }).iter().chain(b".").chain(after).copied().for_each(put);
    }
    Some(Decimal::from_buf_and_len(text, length))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::number::FloatType;

    #[test]
    fn the_shortcut_agrees_with_the_library() {
        let mut taken = 0;
        for step in 1..20_000u64 {
            let mantissa = (step.wrapping_mul(0x9e37_79b9_7f4a_7c15) as i64 >> (step % 63)) as f64;
            let value = if step % 3 == 0 {
                mantissa / 10f64.powi(step as i32 % 23)
            } else {
                mantissa / 2f64.powi(step as i32 % 67)
            };
            for (ty, digits, is_scientific) in [
                (FloatType::F32, 6, true),
                (FloatType::F32, 9, false),
                (FloatType::F64, 6, true),
                (FloatType::F64, 17, false),
                (FloatType::F16, 5, false),
            ] {
                let float = Float::from_f64(ty, value);
                if let Some(text) = shortcut(float.to_f64(), digits, is_scientific) {
                    assert_eq!(text, float.by_library(digits, is_scientific), "{value}");
                    taken += 1;
                }
            }
        }
        assert!(taken > 20_000);
    }
}
