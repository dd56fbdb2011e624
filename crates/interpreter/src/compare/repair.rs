//! Repairs an input whose memrefs or tensors do not fit the program.
//!
//! Most programs are undefined unless their memrefs are large enough, and random sizes seldom are.

use hir_core::types::DYNAMIC;

use super::case::{Case, Input, Spacing};
use super::generate::{MOST_ELEMENTS, element_count};
use super::subject::Subject;
use crate::buffer::{Misfit, Requirement};

/// The most elements that a memref gets because the program requires them.
const MOST_ASKED_ELEMENTS: i64 = 1 << 23;
/// The size of a dimension that a repair adds to an unranked memref, unless the program requires
/// another.
const ADDED_DIMENSION_SIZE: i64 = 4;

impl Subject<'_, '_> {
    /// Changes the memref in `slot` to meet the requirement that it failed. Returns whether the
    /// memref changed, and is still small enough to run.
    pub(super) fn repair(&self, case: &mut Case, slot: usize, misfit: &Misfit) -> bool {
        // A size that the program or the input mentions is likely to be the one that is needed.
        let mentioned = self.constants.iter().copied().chain(case.integers());
        let likely_sizes: Vec<_> = mentioned
            .flat_map(|size| [size, size.saturating_add(1)])
            .collect();
        let ty = self.slots[slot].ty;
        let Input::Memory(memory) = &mut case.inputs[slot] else {
            return false;
        };

        let original = memory.clone();
        let is_whole_memref = memory.sizes[..] == misfit.sizes[..];
        match &misfit.required {
            Requirement::AtLeast { dimension, size } if is_whole_memref => {
                memory.resize(ty, |other, old| {
                    if other == *dimension {
                        size_at_least(*size, &likely_sizes)
                    } else {
                        old
                    }
                });
            }
            Requirement::Exactly { sizes, strides } if is_whole_memref => {
                memory
                    .sizes
                    .resize(ty.rank().unwrap_or(sizes.len()), ADDED_DIMENSION_SIZE);
                memory.resize(ty, |dimension, old| match sizes.get(dimension) {
                    Some(&size) if size != DYNAMIC => size,
                    _ => old,
                });
                memory.has_exact_sizes = !sizes.contains(&DYNAMIC);
                if let Some(strides) = strides
                    && strides.strides.len() == memory.sizes.len()
                {
                    memory.spacing = Spacing::Asked(strides.clone());
                }
            }
            // The program failed in a view of the memref, so it is not known which dimension is
            // short.
            _ => memory.resize(ty, |_, old| {
                size_at_least(old.saturating_add(1), &likely_sizes)
            }),
        }
        *memory != original && element_count(&memory.sizes) <= MOST_ASKED_ELEMENTS
    }

    /// Makes every dynamic size as large as the largest, for a program that has needed many
    /// repairs.
    pub(super) fn level_sizes(&self, case: &mut Case) {
        let mut largest = 0;
        for (slot, input) in self.slots.iter().zip(&mut case.inputs) {
            if let Input::Memory(memory) = input {
                memory.resize(slot.ty, |_, size| {
                    largest = largest.max(size);
                    size
                });
            }
        }
        for (slot, input) in self.slots.iter().zip(&mut case.inputs) {
            let Input::Memory(memory) = input else {
                continue;
            };
            let mut leveled = memory.clone();
            leveled.resize(slot.ty, |_, _| largest);
            if !memory.has_exact_sizes && element_count(&leveled.sizes) <= 4 * MOST_ELEMENTS {
                *memory = leveled;
            }
        }
    }
}

/// Returns the smallest of `likely_sizes` that is at least `least`, but no more than about four
/// times `least`.
fn size_at_least(least: i64, likely_sizes: &[i64]) -> i64 {
    let generous = least.saturating_mul(4).saturating_add(4);
    likely_sizes
        .iter()
        .copied()
        .filter(|&size| size >= least)
        .fold(generous, i64::min)
}
