//! One input, described so that equal data can be built for each run.

use hir_core::Type;
use hir_core::attr::Number;
use hir_core::number::{Float, Int};
use hir_core::types::{DYNAMIC, Strides};

use super::numbers::{Flavor, TELLING_SEEDS};

/// One input to a function, from which the data of each run is built.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Case {
    pub index_bits: u32,
    /// The input for each slot of the subject.
    pub inputs: Vec<Input>,
    /// The seed that decides what external functions and other threads do.
    pub world_seed: u64,
}

/// The input for one argument or global.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Input {
    Number(Number),
    Poison,
    Vector(Elements),
    /// A function that the module does not hold.
    Function,
    /// The example of a dialect's type for this seed.
    Own(u64),
    Memory(Memory),
}

/// The recipe for the elements of a vector or a memref.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Elements {
    pub flavor: Flavor,
    pub seed: u64,
}

/// The recipe for a memref or a tensor. A tensor is contiguous, and overlaps nothing.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Memory {
    pub sizes: Vec<i64>,
    /// Whether the program requires exactly these sizes.
    pub has_exact_sizes: bool,
    pub spacing: Spacing,
    /// The elements, or `None` for a global that holds its initial value.
    pub elements: Option<Elements>,
    pub overlap: Option<Overlap>,
}

/// How the dynamic strides and offset of a memref are chosen.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Spacing {
    Contiguous,
    /// Leaves `gap` unused elements after each step of each dimension.
    Padded {
        gap: i64,
        offset: i64,
    },
    /// Makes the first dimension change fastest.
    Transposed,
    /// Uses this stride in every dimension, so that the memref overlaps itself.
    Uniform(i64),
    /// Uses negative strides.
    Reversed,
    /// Uses the strides that the program requires, and contiguous ones where those are dynamic.
    Asked(Strides),
}

/// Where a memref lies in the buffer of an earlier one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Overlap {
    /// The slot of the earlier memref.
    pub slot: usize,
    /// The elements from the earlier memref's pointer to this one's. It may be negative.
    pub distance: i64,
}

impl Elements {
    pub(super) const ZERO: Self = Self {
        flavor: Flavor::Zero,
        seed: 0,
    };
}

impl Memory {
    /// Sets each dimension that is dynamic in `ty` to `new_size(dimension, old_size)`.
    pub(super) fn resize(&mut self, ty: Type, mut new_size: impl FnMut(usize, i64) -> i64) {
        for (dimension, size) in self.sizes.iter_mut().enumerate() {
            let is_dynamic = ty.shape().is_none_or(|shape| shape[dimension] == DYNAMIC);
            if is_dynamic {
                *size = new_size(dimension, *size);
            }
        }
    }

    /// Returns the memrefs of type `ty` that are one step simpler than this one.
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
    /// Returns the inputs of type `ty` that are one step simpler than this one.
    pub(super) fn simpler(&self, ty: Type) -> Vec<Self> {
        match self {
            Self::Number(Number::Int(value)) => {
                let current = value.to_i64().unwrap_or(i64::MAX);
                [0, 1, 2, current / 2, current - current.signum()]
                    .into_iter()
                    .filter(|candidate| candidate.unsigned_abs() < current.unsigned_abs())
                    .map(|candidate| Self::Number(Int::new(value.width(), candidate).into()))
                    .collect()
            }
            Self::Number(Number::Float(value)) if value.to_f64() != 0.0 => {
                vec![Self::Number(Float::from_f64(value.ty(), 0.0).into())]
            }
            Self::Poison => match ty.width() {
                Some(width) => vec![Self::Number(Number::from_bits(ty, Int::new(width, 0)))],
                None if ty.has_own_values() => vec![Self::Own(0)],
                None => Vec::new(),
            },
            Self::Vector(elements) if *elements != Elements::ZERO => {
                vec![Self::Vector(Elements::ZERO)]
            }
            Self::Own(seed) => (0..TELLING_SEEDS.min(*seed)).map(Self::Own).collect(),
            Self::Memory(memory) => memory.simpler(ty).into_iter().map(Self::Memory).collect(),
            Self::Number(_) | Self::Vector(_) | Self::Function => Vec::new(),
        }
    }
}

impl Case {
    /// Yields each integer input that fits 64 bits.
    pub(super) fn integers(&self) -> impl Iterator<Item = i64> {
        self.inputs.iter().filter_map(|input| match input {
            Input::Number(Number::Int(value)) => value.to_i64(),
            _ => None,
        })
    }
}
