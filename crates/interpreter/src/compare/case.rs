//! One input, described so that equal data can be built for each run.

use hir_core::Type;
use hir_core::attr::Number;
use hir_core::number::{Float, Int};
use hir_core::types::{DYNAMIC, Strides};

use super::numbers::Flavor;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Case {
    pub index_bits: u32,
    /// One for each slot.
    pub inputs: Vec<Input>,
    /// What decides what external functions and other threads do.
    pub world_seed: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Input {
    Number(Number),
    Poison,
    Vector(Elements),
    /// A function that the module does not hold.
    Function,
    Memory(Memory),
}

/// What decides some numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Elements {
    pub flavor: Flavor,
    pub seed: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Memory {
    pub sizes: Vec<i64>,
    /// Whether the program has asked for just these sizes.
    pub has_exact_sizes: bool,
    pub spacing: Spacing,
    /// Without these, a global holds its initial value.
    pub elements: Option<Elements>,
    pub overlap: Option<Overlap>,
}

/// How the strides and the offset are chosen, where the type leaves them open.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Spacing {
    Contiguous,
    /// With `gap` unused elements after each step of each dimension.
    Padded {
        gap: i64,
        offset: i64,
    },
    /// With the first dimension changing fastest.
    Transposed,
    /// With this one stride, so that the memref overlaps itself.
    Uniform(i64),
    /// With negative strides.
    Reversed,
    /// As the program has asked, and else contiguous.
    Asked(Strides),
}

/// Where a memref lies in the buffer of an earlier one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Overlap {
    pub slot: usize,
    /// How many elements after the other's pointer its own is. It may be negative.
    pub distance: i64,
}

impl Elements {
    pub(super) const ZERO: Self = Self {
        flavor: Flavor::Zero,
        seed: 0,
    };
}

impl Memory {
    /// Gives each dimension that `ty` leaves open the size that `new_size` makes of its position and its old size.
    pub(super) fn resize(&mut self, ty: Type, mut new_size: impl FnMut(usize, i64) -> i64) {
        for (dimension, size) in self.sizes.iter_mut().enumerate() {
            if ty
                .shape()
                .is_none_or(|declared| declared[dimension] == DYNAMIC)
            {
                *size = new_size(dimension, *size);
            }
        }
    }

    fn simpler(&self, ty: Type) -> Vec<Self> {
        let resized = |new_size: fn(i64) -> i64| {
            let mut resized = self.clone();
            resized.resize(ty, |_, size| new_size(size));
            resized
        };
        let flavored = |flavor| Self {
            elements: self.elements.map(|old| Elements { flavor, ..old }),
            ..self.clone()
        };
        let mut candidates = vec![
            Self {
                overlap: None,
                ..self.clone()
            },
            Self {
                spacing: Spacing::Contiguous,
                ..self.clone()
            },
            flavored(Flavor::Zero),
            resized(|size| size / 2),
            resized(|size| (size - 1).max(0)),
        ];
        if self
            .elements
            .is_some_and(|elements| elements.flavor != Flavor::Zero)
        {
            candidates.push(flavored(Flavor::Small));
        }
        candidates.retain(|candidate| candidate != self);
        candidates
    }
}

impl Input {
    /// Inputs of type `ty` that are a step simpler than this one.
    pub(super) fn simpler(&self, ty: Type) -> Vec<Self> {
        match self {
            Self::Number(Number::Int(value)) => {
                let small = value.to_i64().unwrap_or(i64::MAX);
                let candidates = [0, 1, 2, small / 2, small - small.signum()].into_iter();
                let nearer_zero =
                    candidates.filter(|candidate| candidate.unsigned_abs() < small.unsigned_abs());
                nearer_zero
                    .map(|candidate| Self::Number(Int::new(value.width(), candidate).into()))
                    .collect()
            }
            Self::Number(Number::Float(value)) if value.to_f64() != 0.0 => {
                vec![Self::Number(Float::from_f64(value.ty(), 0.0).into())]
            }
            Self::Poison => ty
                .width()
                .map(|width| Self::Number(Number::from_bits(ty, Int::new(width, 0))))
                .into_iter()
                .collect(),
            Self::Vector(elements) if *elements != Elements::ZERO => {
                vec![Self::Vector(Elements::ZERO)]
            }
            Self::Memory(memory) => memory.simpler(ty).into_iter().map(Self::Memory).collect(),
            Self::Number(_) | Self::Vector(_) | Self::Function => Vec::new(),
        }
    }
}

impl Case {
    /// Each integer among its inputs that fits 64 bits.
    pub(super) fn integers(&self) -> impl Iterator<Item = i64> {
        self.inputs.iter().filter_map(|input| match input {
            Input::Number(Number::Int(value)) => value.to_i64(),
            _ => None,
        })
    }
}
