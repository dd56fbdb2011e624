//! Decides whether one observation refines another: they are equal, except that anything may take
//! the place of poison, and any NaN that of another.

use hir_core::attr::Number;
use hir_core::number::{Float, FloatType, Int};

use super::observation::{Cells, Observation, Observed};
use crate::buffer::{ByteState, number_size};

/// How two observations differ.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mismatch {
    Value,
    Aliasing,
}

impl Observation {
    /// Whether some part of the observation is poison.
    pub(super) fn has_poison(&self) -> bool {
        self.values.iter().any(Observed::has_poison)
    }

    /// Returns how `new` fails to refine this observation, if it does.
    pub(super) fn mismatch(&self, new: &Self) -> Option<Mismatch> {
        if self.subject == new.subject {
            first_mismatch(&self.values, &new.values)
        } else {
            Some(Mismatch::Value)
        }
    }
}

fn first_mismatch(old: &[Observed], new: &[Observed]) -> Option<Mismatch> {
    if old.len() != new.len() {
        return Some(Mismatch::Value);
    }
    old.iter().zip(new).find_map(|(old, new)| old.mismatch(new))
}

/// Whether two numbers are equal. All NaNs are, because it is not specified which one an op gives.
fn is_same_number(old: &Number, new: &Number) -> bool {
    let is_nan = |number: &Number| matches!(number, Number::Float(float) if float.is_nan());
    old == new || (is_nan(old) && is_nan(new))
}

impl Observed {
    fn has_poison(&self) -> bool {
        match self {
            Self::Anything => true,
            Self::Vector(lanes) => lanes.iter().any(Self::has_poison),
            Self::Tensor { elements, .. } => elements.iter().any(Self::has_poison),
            Self::Memory(memory) => memory.cells.has_poison(),
            Self::Number(_) | Self::Text(_) | Self::Function(_) | Self::Own(_) => false,
        }
    }

    /// Whether this is poison, or a vector or a tensor of nothing else.
    fn is_all_poison(&self) -> bool {
        match self {
            Self::Anything => true,
            Self::Vector(elements) | Self::Tensor { elements, .. } => {
                elements.iter().all(Self::is_all_poison)
            }
            _ => false,
        }
    }

    fn mismatch(&self, new: &Self) -> Option<Mismatch> {
        match (self, new) {
            (Self::Anything, _) => None,
            (_, Self::Anything) if self.is_all_poison() => None,
            (Self::Text(old), Self::Text(new)) if old == new => None,
            (Self::Number(old), Self::Number(new)) if is_same_number(old, new) => None,
            (Self::Function(old), Self::Function(new)) if old == new => None,
            (Self::Own(old), Self::Own(new)) if (**old).equals(&**new) => None,
            (Self::Vector(old), Self::Vector(new)) => first_mismatch(old, new),
            (
                Self::Tensor { sizes, elements },
                Self::Tensor {
                    sizes: new_sizes,
                    elements: new,
                },
            ) if sizes == new_sizes => first_mismatch(elements, new),
            (Self::Memory(old), Self::Memory(new)) if old.sizes == new.sizes => {
                if old.place == new.place {
                    old.cells.mismatch(&new.cells)
                } else {
                    Some(Mismatch::Aliasing)
                }
            }
            _ => Some(Mismatch::Value),
        }
    }
}

// The loops over all states have no early exit, so that they are vectorized.
impl Cells {
    fn has_poison(&self) -> bool {
        let states = self.states.iter();
        states.fold(false, |found, &state| found | (state == ByteState::Poison))
    }

    fn is_identical(&self, other: &Self) -> bool {
        let pairs = self.states.iter().zip(&other.states);
        self.bytes == other.bytes && pairs.fold(true, |same, (own, other)| same & (own == other))
    }

    /// Whether the byte at `position` is part of a NaN of this format.
    fn is_in_nan(&self, position: usize, format: FloatType) -> bool {
        let start = position - position % number_size(format.width());
        let span = start..start + format.width().div_ceil(8) as usize;
        let is_defined = self
            .states
            .get(span.clone())
            .is_some_and(|states| !states.contains(&ByteState::Poison));
        is_defined
            && Float::from_bits(format, &Int::from_bytes(format.width(), &self.bytes[span]))
                .is_nan()
    }

    /// Whether the byte at `position` of `new` refines the one here.
    fn allows(&self, new: &Self, position: usize) -> bool {
        let is_same = self.states[position] == new.states[position]
            && self.bytes[position] == new.bytes[position];
        let are_nans = |&format: &FloatType| {
            self.is_in_nan(position, format) && new.is_in_nan(position, format)
        };
        is_same
            || self.states[position] == ByteState::Poison
            || self.float_formats.iter().any(are_nans)
    }

    fn mismatch(&self, new: &Self) -> Option<Mismatch> {
        let is_allowed = || {
            self.bytes.len() == new.bytes.len()
                && (0..self.bytes.len()).all(|position| self.allows(new, position))
        };
        if !self.is_identical(new) && !is_allowed() {
            return Some(Mismatch::Value);
        }
        self.references.iter().find_map(|(start, old)| {
            match new
                .references
                .binary_search_by_key(start, |(start, _)| *start)
            {
                Ok(found) => {
                    let (_, stored) = &new.references[found];
                    old.mismatch(stored)
                }
                Err(_) => Some(Mismatch::Value),
            }
        })
    }
}
