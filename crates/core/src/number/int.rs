//! A bit pattern of a fixed width.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_traits::{One, Signed, ToPrimitive};

use super::Sign;

/// An integer of a fixed width. Like a signless integer type, it has no sign of its own: each
/// operation says how to read its bits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Int {
    width: u32,
    signed: Signed64OrMore,
}

/// An integer's value when read as signed, so that small negative numbers stay small at any width.
/// `Big` is used only for values that do not fit an `i64`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Signed64OrMore {
    Small(i64),
    Big(Box<BigInt>),
}

use Signed64OrMore::{Big, Small};

impl Int {
    /// Creates an integer from the low `width` bits of `value`, sign-extended if `width` exceeds
    /// 64.
    #[inline]
    pub fn new(width: u32, value: i64) -> Self {
        let value = match width {
            0 => 0,
            1..64 => (value << (64 - width)) >> (64 - width),
            _ => value,
        };
        Self {
            width,
            signed: Small(value),
        }
    }

    /// Creates an integer from the low `width` bits of `value`.
    pub fn from_big(width: u32, value: &BigInt) -> Self {
        if let Some(small) = value.to_i64() {
            return Self::new(width, small);
        }
        let mut value = value.clone();
        if value.bits() >= u64::from(width) {
            let modulus = BigInt::one() << width;
            value &= &modulus - 1;
            if width > 0 && value.bit(u64::from(width - 1)) {
                value -= modulus;
            }
        }

        let signed = match value.to_i64() {
            Some(small) => Small(small),
            None => Big(Box::new(value)),
        };
        Self { width, signed }
    }

    /// Creates an integer from the low `width` bits of `value`.
    #[inline]
    pub fn from_i128(width: u32, value: i128) -> Self {
        if width <= 64 {
            Self::new(width, value as i64)
        } else {
            Self::from_big(width, &value.into())
        }
    }

    /// Creates an integer of one bit.
    #[inline]
    pub fn from_bool(value: bool) -> Self {
        Self::new(1, value.into())
    }

    /// Reads `width` bits from little-endian bytes, which must hold at least that many.
    pub fn from_bytes(width: u32, bytes: &[u8]) -> Self {
        if bytes.len() > 8 {
            return Self::from_big(width, &BigInt::from_signed_bytes_le(bytes));
        }
        let value = bytes
            .iter()
            .rev()
            .fold(0, |value, &byte| value << 8 | i64::from(byte));
        Self::new(width, value)
    }

    /// Appends the bits as little-endian bytes, the last padded with zeros.
    pub fn write_bytes(&self, out: &mut Vec<u8>) {
        let count = self.width.div_ceil(8) as usize;
        if count <= 8 {
            out.extend_from_slice(&self.low_bits().to_le_bytes()[..count]);
            return;
        }
        let (_, bytes) = self.to_big(Sign::Unsigned).to_bytes_le();
        let padded = bytes.into_iter().chain(std::iter::repeat(0));
        out.extend(padded.take(count));
    }

    /// Returns the least value of `width` bits.
    pub fn min(width: u32, sign: Sign) -> Self {
        match sign {
            Sign::Signed if (1..=64).contains(&width) => Self::new(width, 1 << (width - 1)),
            Sign::Signed if width > 0 => Self::from_big(width, &(BigInt::one() << (width - 1))),
            _ => Self::new(width, 0),
        }
    }

    /// Returns the greatest value of `width` bits.
    pub fn max(width: u32, sign: Sign) -> Self {
        Self::min(width, sign).wrapping(super::IntOp::Sub, &Self::new(width, 1))
    }

    /// Returns the number of bits.
    #[inline]
    pub fn width(&self) -> u32 {
        self.width
    }

    /// Whether no bit is set.
    #[inline]
    pub fn is_zero(&self) -> bool {
        self.to_i64() == Some(0)
    }

    /// Whether the top bit is set.
    #[inline]
    pub fn is_negative(&self) -> bool {
        match &self.signed {
            Small(value) => *value < 0,
            Big(value) => value.is_negative(),
        }
    }

    /// Returns the signed value, if it fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        if let Small(value) = self.signed {
            Some(value)
        } else {
            None
        }
    }

    /// Returns the low 64 bits, with zeros above the width.
    #[inline]
    pub fn low_bits(&self) -> u64 {
        match &self.signed {
            Small(value) if self.width < 64 => *value as u64 & ((1 << self.width) - 1),
            Small(value) => *value as u64,
            // The masked value always fits a `u64`.
            Big(value) => (&**value & BigInt::from(u64::MAX))
                .to_u64()
                .unwrap_or_default(),
        }
    }

    /// Returns the value according to `sign`, if it fits. It always fits for widths up to 127 bits.
    #[inline]
    pub fn to_i128(&self, sign: Sign) -> Option<i128> {
        match (&self.signed, sign) {
            (Small(value), Sign::Signed) => Some((*value).into()),
            (Small(_), Sign::Unsigned) if self.width <= 64 => Some(self.low_bits().into()),
            _ => self.to_big(sign).to_i128(),
        }
    }

    /// Returns the value according to `sign`.
    pub fn to_big(&self, sign: Sign) -> BigInt {
        let signed = match &self.signed {
            Small(value) => BigInt::from(*value),
            Big(value) => (**value).clone(),
        };
        if sign == Sign::Unsigned && self.is_negative() {
            signed + (BigInt::one() << self.width)
        } else {
            signed
        }
    }

    /// Truncates to `width` bits, or extends to them according to `sign`.
    #[inline]
    pub fn resize(&self, width: u32, sign: Sign) -> Self {
        match self.to_i128(sign) {
            Some(value) => Self::from_i128(width, value),
            None => Self::from_big(width, &self.to_big(sign)),
        }
    }

    /// Compares two integers of the same width, read according to `sign`.
    #[inline]
    pub fn compare(&self, other: &Self, sign: Sign) -> Ordering {
        let signed = match (&self.signed, &other.signed) {
            (Small(left), Small(right)) => left.cmp(right),
            _ => self.to_big(Sign::Signed).cmp(&other.to_big(Sign::Signed)),
        };
        if sign == Sign::Unsigned && self.is_negative() != other.is_negative() {
            signed.reverse()
        } else {
            signed
        }
    }
}

/// Shows the signed value.
impl std::fmt::Display for Int {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.signed {
            Small(value) => value.fmt(formatter),
            Big(value) => value.fmt(formatter),
        }
    }
}
