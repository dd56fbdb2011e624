//! Generates random numbers of several distributions.

use fastrand::Rng;
use hir_core::attr::Number;
use hir_core::number::{Float, FloatType, Int, IntOp, Sign};
use hir_core::{SmallVec, Type};

use crate::Datum;
use crate::vector::lane_count;

/// A dialect's type gives its most telling examples for the seeds below this.
pub(super) const TELLING_SEEDS: u64 = 8;

const SPECIAL_FLOATS: [f64; 10] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.1,
    1e30,
    -1e-30,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];

/// A distribution of numbers. A program that uses its data as indices, or that takes roots, is
/// defined only on some of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flavor {
    Zero,
    /// Mostly from 0 to 7, so that they can serve as indices and divisors.
    Small,
    /// Small integers, and positive floats in which every bit is used, so that each order of a sum
    /// rounds differently.
    Positive,
    /// Integers in the thousands, and floats of both signs and of different magnitudes.
    Mixed,
    /// The whole range of the type, with its limits, NaN and the infinities.
    Extreme,
    /// Small numbers, with poison among them.
    Poisoned,
}

impl Flavor {
    pub(super) fn pick(random: &mut Rng) -> Self {
        match random.u8(..16) {
            0..4 => Self::Small,
            4..8 => Self::Positive,
            8..12 => Self::Mixed,
            12..15 => Self::Extreme,
            _ => Self::Poisoned,
        }
    }

    /// Returns a random number, vector or own value of type `ty`.
    pub(super) fn datum(self, ty: Type, index_bits: u32, random: &mut Rng) -> Datum {
        if let Some(lanes) = lane_count(ty) {
            return Datum::Vector(
                (0..lanes)
                    .map(|_| self.datum(ty.element(), index_bits, random))
                    .collect(),
            );
        }
        if self == Self::Poisoned && random.u8(..4) == 0 {
            return Datum::Poison;
        }
        if ty.width().is_none() {
            return example(ty, self.seed(random));
        }
        self.number(ty, index_bits, random).into()
    }

    /// Returns the seed for an example of a dialect's type.
    pub(super) fn seed(self, random: &mut Rng) -> u64 {
        match self {
            Self::Zero => 0,
            Self::Mixed | Self::Extreme if random.bool() => random.u64(..),
            _ => random.u64(..TELLING_SEEDS),
        }
    }

    pub(super) fn number(self, ty: Type, index_bits: u32, random: &mut Rng) -> Number {
        match ty.as_float() {
            Some(format) => self.float(format, random).into(),
            None => {
                // A number that is not a float is an integer or an index, and so has a width.
                let width = ty.width_given(index_bits).unwrap_or_default();
                self.integer(width, random).into()
            }
        }
    }

    fn integer(self, width: u32, random: &mut Rng) -> Int {
        match (self, random.u8(..8)) {
            (Self::Zero, _) => Int::new(width, 0),
            (Self::Small, 0) => Int::new(width, random.i64(-40..40)),
            (Self::Positive, _) => Int::new(width, random.i64(0..4)),
            (Self::Small | Self::Poisoned, _) => Int::new(width, random.i64(0..8)),
            (Self::Mixed, _) => Int::new(width, random.i64(-3000..3000)),
            (Self::Extreme, 0) => nudged(&Int::min(width, Sign::Signed), random),
            (Self::Extreme, 1) => nudged(&Int::max(width, Sign::Signed), random),
            (Self::Extreme, 2) => nudged(&Int::new(width, 0), random),
            (Self::Extreme, 3) => Int::new(width, random.i64(..) >> random.u32(..64)),
            (Self::Extreme, _) => random_bits(width, random),
        }
    }

    fn float(self, format: FloatType, random: &mut Rng) -> Float {
        let value = match (self, random.u8(..4)) {
            (Self::Zero, _) => 0.0,
            (Self::Small | Self::Poisoned, quarters) => {
                f64::from(random.i8(-1..8)) + f64::from(quarters) / 4.0
            }
            (Self::Positive, _) => 0.1 + 2.0 * random.f64(),
            (Self::Mixed, _) => (random.f64() - 0.5) * f64::from(1 << random.u8(..10)),
            (Self::Extreme, 0 | 1) => SPECIAL_FLOATS[random.usize(..SPECIAL_FLOATS.len())],
            (Self::Extreme, _) => return random_float(format, random),
        };
        Float::from_f64(format, value)
    }
}

/// Returns the example for `seed` of a type with values of its own.
pub(super) fn example(ty: Type, seed: u64) -> Datum {
    ty.example(seed).map_or(Datum::Poison, Datum::Own)
}

/// Returns a float with random bits. Which NaN an op gives is not specified, so the only NaN that
/// is generated is the usual one.
fn random_float(format: FloatType, random: &mut Rng) -> Float {
    let float = Float::from_bits(format, &random_bits(format.width(), random));
    if float.is_nan() {
        Float::from_f64(format, f64::NAN)
    } else {
        float
    }
}

fn random_bits(width: u32, random: &mut Rng) -> Int {
    let bytes: SmallVec<[u8; 16]> = (0..width.div_ceil(8)).map(|_| random.u8(..)).collect();
    Int::from_bytes(width, &bytes)
}

/// Returns `base`, or a near neighbour of it.
pub(super) fn nudged(base: &Int, random: &mut Rng) -> Int {
    let nudge = match random.u8(..4) {
        0 | 1 => 0,
        2 => random.i64(-1..=1),
        _ => random.i64(-9..=9),
    };
    base.wrapping(IntOp::Add, &Int::new(base.width(), nudge))
}
