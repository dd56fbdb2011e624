//! The float formats of at most 8 bits.
//!
//! These have so few values that rounding is a search among them.

use super::{FloatType, Rounding};

/// A format of at most 8 bits.
#[derive(Clone, Copy)]
pub(super) struct TinyFormat(pub FloatType);

impl TinyFormat {
    /// Returns the mask of the sign bit. For the unsigned format, the mask lies past its 8 bits.
    fn sign_bit(self) -> u32 {
        if self.0 == FloatType::F8E8M0FNU {
            1 << 8
        } else {
            1 << (self.0.width() - 1)
        }
    }

    fn fraction_bits(self) -> u32 {
        self.0.precision() - 1
    }

    /// Whether the bit pattern of negative zero stands for NaN.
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

    /// Returns the first bit pattern past the finite positive values.
    fn finite_end(self) -> u32 {
        match self.0 {
            _ if self.has_infinity() => self.sign_bit() - (1 << self.fraction_bits()),
            FloatType::F8E4M3FN | FloatType::F8E8M0FNU => self.sign_bit() - 1,
            _ => self.sign_bit(),
        }
    }

    fn exponent_bias(self) -> i32 {
        if self.0 == FloatType::F8E4M3B11FNUZ {
            return 11;
        }
        let exponent_count = (self.sign_bit() >> self.fraction_bits()) as i32;
        if self.has_unsigned_zero() {
            exponent_count / 2
        } else {
            exponent_count / 2 - 1
        }
    }

    /// Returns the value of a positive bit pattern, as if the finite values had no end.
    fn magnitude(self, bits: u32) -> f64 {
        let fraction_bits = self.fraction_bits();
        let bias = self.exponent_bias();
        let exponent = (bits >> fraction_bits) as i32;
        let fraction = f64::from(bits % (1 << fraction_bits)) / f64::from(1 << fraction_bits);

        let is_subnormal = exponent == 0 && fraction_bits > 0;
        if is_subnormal {
            fraction * 2f64.powi(1 - bias)
        } else {
            (1.0 + fraction) * 2f64.powi(exponent - bias)
        }
    }

    /// Returns the value of a bit pattern.
    pub(super) fn decode(self, bits: u32) -> f64 {
        let positive = bits % self.sign_bit();
        let is_negative = bits != positive;
        let magnitude = if positive == 0 && is_negative && self.has_unsigned_zero() {
            f64::NAN
        } else if positive < self.finite_end() {
            self.magnitude(positive)
        } else if positive == self.finite_end() && self.has_infinity() {
            f64::INFINITY
        } else {
            f64::NAN
        };
        if is_negative { -magnitude } else { magnitude }
    }

    /// Returns the bit pattern to which `value` rounds.
    pub(super) fn encode(self, value: f64, rounding: Rounding) -> u32 {
        let end = self.finite_end();
        let finite = (0..end).find(|&bits| self.rounds_to_at_most(value, bits, rounding));
        let positive = match finite {
            Some(0) if self.has_unsigned_zero() => return 0,
            Some(bits) => bits,
            None if value.is_nan() && self.has_infinity() => {
                let quiet_bit = 1 << (self.fraction_bits() - 1);
                end | quiet_bit
            }
            // These formats have neither infinity nor NaN, so they saturate.
            None if self.0.width() < 8 => end - 1,
            None => end,
        };

        let sign = if value.is_sign_negative() {
            self.sign_bit()
        } else {
            0
        };
        // The mask drops the sign of the unsigned format.
        (positive | sign) & 0xff
    }

    /// Whether the magnitude of `value` rounds to the positive pattern `bits` or to a lower one.
    fn rounds_to_at_most(self, value: f64, bits: u32, rounding: Rounding) -> bool {
        let size = value.abs();
        let candidate = self.magnitude(bits);
        let next = self.magnitude(bits + 1);
        let middle = f64::midpoint(candidate, next);
        let away_from_zero = if value.is_sign_negative() {
            Rounding::Downward
        } else {
            Rounding::Upward
        };

        match rounding {
            Rounding::NearestEven => {
                let wins_tie = bits.is_multiple_of(2) && self.fraction_bits() > 0;
                size < middle || (size == middle && wins_tie)
            }
            Rounding::NearestAway => size < middle,
            _ if rounding == away_from_zero => size <= candidate,
            _ => {
                let is_greatest = bits + 1 == self.finite_end();
                size < next || (size.is_finite() && is_greatest)
            }
        }
    }
}
