//! Generates inputs, with a bias towards edge cases: empty loops and memrefs, the limits of each
//! type, the program's own constants and their neighbours, equal arguments, unusual strides,
//! overlap and poison.
//!
//! Most programs are undefined on most inputs, so the inputs that have worked are also varied.

use fastrand::Rng;
use hir_core::Type;
use hir_core::attr::Number;
use hir_core::number::{Int, Sign};
use hir_core::types::DYNAMIC;

use super::case::{Case, Elements, Input, Memory, Overlap, Spacing};
use super::numbers::{Flavor, nudged};
use super::subject::{Role, Slot, Subject};
use crate::buffer::is_stored_whole;

/// The most elements that a memref gets by chance.
pub(super) const MOST_ELEMENTS: i64 = 1 << 16;
/// The largest scale of a profile, give or take one.
const LARGEST_SCALE: i64 = 1100;
/// How often the dynamic sizes of a memref are halved to bring it under [`MOST_ELEMENTS`].
const MOST_HALVINGS: usize = 8;

/// The choices that all the inputs of one case share, so that they often fit one another.
struct Profile {
    index_bits: u32,
    /// The rough size of the memrefs, and of the integers that may count their elements.
    scale: i64,
    /// Whether each size is chosen by itself, from zero up to `scale`.
    has_uneven_sizes: bool,
    /// How many numbers out of four are edge cases. Most programs are undefined or too slow when
    /// all are.
    edge_quarters: u8,
    flavor: Flavor,
    has_poison: bool,
    /// Whether the globals hold their initial values.
    is_first_call: bool,
}

pub(super) fn element_count(sizes: &[i64]) -> i64 {
    sizes
        .iter()
        .fold(1, |count: i64, &size| count.saturating_mul(size))
}

/// Whether memrefs of these types may overlap: whether both hold numbers, or the same kind of a
/// dialect's own values.
fn can_share_memory(first: Type, second: Type) -> bool {
    let (Some(first), Some(second)) = (first.as_memref(), second.as_memref()) else {
        return false;
    };
    if is_stored_whole(first.element) || is_stored_whole(second.element) {
        first.element == second.element && first.element.has_own_values()
    } else {
        true
    }
}

impl Subject<'_, '_> {
    /// Returns one of the integers that the program mentions.
    fn pick_constant(&self, random: &mut Rng) -> i64 {
        self.constants[random.usize(..self.constants.len())]
    }

    fn profile(&self, index_bits: u32, random: &mut Rng) -> Profile {
        let scale = match random.u8(..8) {
            0 => self.pick_constant(random).clamp(1, LARGEST_SCALE) + random.i64(0..2),
            choice => [3, 5, 9, 9, 20, 70, LARGEST_SCALE][usize::from(choice - 1)],
        };
        Profile {
            index_bits,
            scale,
            has_uneven_sizes: random.u8(..3) == 0,
            edge_quarters: [0, 0, 1, 1, 2, 3][random.usize(..6)],
            flavor: Flavor::pick(random),
            has_poison: random.u8(..6) == 0,
            is_first_call: random.u8(..4) == 0,
        }
    }

    /// Returns a new random case.
    pub(super) fn generate(&self, index_bits: u32, random: &mut Rng) -> Case {
        let profile = self.profile(index_bits, random);
        let mut case = Case {
            index_bits,
            inputs: Vec::new(),
            world_seed: random.u64(..),
        };
        for position in 0..self.slots.len() {
            let input = self.input(position, &case.inputs, &profile, random);
            case.inputs.push(input);
        }
        case
    }

    /// Returns a copy of `case` with new elements in its memrefs, and with one of its inputs
    /// changed.
    pub(super) fn vary(&self, case: &Case, index_bits: u32, random: &mut Rng) -> Case {
        let profile = self.profile(index_bits, random);
        let mut case = Case {
            index_bits,
            inputs: case.inputs.clone(),
            world_seed: random.u64(..),
        };
        for (slot, input) in self.slots.iter().zip(&mut case.inputs) {
            if let Input::Memory(memory) = input {
                memory.elements = elements(slot, &profile, random);
            }
        }

        let Some(position) = random.choice(0..self.slots.len()) else {
            return case;
        };
        let fresh = self.input(position, &case.inputs[..position], &profile, random);
        match (&mut case.inputs[position], fresh) {
            (Input::Memory(memory), Input::Memory(fresh)) => {
                let changed = random.usize(..=memory.sizes.len());
                let change = random.i64(-2..=2);
                let new_size = |dimension, size: i64| {
                    if dimension == changed {
                        (size + change).max(0)
                    } else {
                        size
                    }
                };
                memory.resize(self.slots[position].ty, new_size);
                memory.spacing = fresh.spacing;
                memory.overlap = fresh.overlap;
            }
            (Input::Number(Number::Int(value)), _) if random.bool() => {
                *value = nudged(value, random)
            }
            (input, fresh) => *input = fresh,
        }
        case
    }

    /// Generates the input for the slot at `position`. `earlier` holds the inputs of the slots
    /// before it.
    fn input(
        &self,
        position: usize,
        earlier: &[Input],
        profile: &Profile,
        random: &mut Rng,
    ) -> Input {
        let slot = &self.slots[position];
        let is_edge = random.u8(..4) < profile.edge_quarters;
        if slot.may_be_poison && profile.has_poison && random.u8(..3) == 0 {
            Input::Poison
        } else if slot.ty.as_memref().is_some() || slot.ty.is_tensor() {
            Input::Memory(self.memory(position, profile, random))
        } else if slot.ty.as_function().is_some() {
            Input::Function
        } else if slot.ty.is_shaped() {
            let flavor = if profile.flavor == Flavor::Poisoned && !slot.may_be_poison {
                Flavor::Small
            } else {
                profile.flavor
            };
            Input::Vector(Elements {
                flavor,
                seed: random.u64(..),
            })
        } else if slot.ty.width().is_none() {
            Input::Own(profile.flavor.seed(random))
        } else if slot.ty.is_float() {
            let flavor = if is_edge {
                Flavor::Extreme
            } else {
                profile.flavor
            };
            Input::Number(flavor.number(slot.ty, profile.index_bits, random))
        } else {
            let width = slot.ty.width_given(profile.index_bits).unwrap_or_default();
            let value = if is_edge {
                self.edge_integer(width, earlier, random)
            } else {
                ordinary_integer(width, profile.scale, random)
            };
            Input::Number(value.into())
        }
    }

    /// Returns an integer that is often near an earlier input, a limit of its type or a constant of
    /// the program.
    fn edge_integer(&self, width: u32, earlier: &[Input], random: &mut Rng) -> Int {
        let base = match (random.u8(..8), random.choice(earlier)) {
            (0..3, Some(Input::Number(Number::Int(other)))) => other.resize(width, Sign::Signed),
            (0..2, Some(Input::Memory(other))) => {
                Int::new(width, random.choice(&other.sizes).map_or(0, |&size| size))
            }
            (3, _) => Int::min(width, Sign::Signed),
            (4, _) => Int::max(width, Sign::Signed),
            (5, _) => Int::new(width, random.i64(..) >> random.u32(..64)),
            _ => Int::new(width, self.pick_constant(random)),
        };
        nudged(&base, random)
    }

    /// Generates random sizes, layout and contents for the memref in the slot at `position`.
    /// Dynamic sizes are halved while the memref has too many elements.
    fn memory(&self, position: usize, profile: &Profile, random: &mut Rng) -> Memory {
        let slot = &self.slots[position];
        let sizes = match slot.ty.shape() {
            Some(shape) => shape.to_vec(),
            None => vec![DYNAMIC; random.usize(..3)],
        };
        let mut memory = Memory {
            sizes,
            has_exact_sizes: false,
            spacing: spacing(random),
            elements: elements(slot, profile, random),
            overlap: self.overlap(position, random),
        };
        memory.resize(slot.ty, |_, _| {
            if profile.has_uneven_sizes {
                random.i64(0..=profile.scale)
            } else {
                profile.scale
            }
        });
        for _ in 0..MOST_HALVINGS {
            if element_count(&memory.sizes) > MOST_ELEMENTS {
                memory.resize(slot.ty, |_, size| (size + 1) / 2);
            }
        }
        memory
    }

    /// Sometimes picks an earlier memref for the slot at `position` to overlap.
    fn overlap(&self, position: usize, random: &mut Rng) -> Option<Overlap> {
        let own = &self.slots[position];
        if !own.may_overlap || matches!(own.role, Role::Global(_)) || random.u8(..4) != 0 {
            return None;
        }
        let is_partner = |other: &Slot| other.may_overlap && can_share_memory(own.ty, other.ty);
        let partners: Vec<_> = (0..position)
            .filter(|&other| is_partner(&self.slots[other]))
            .collect();
        let distance = if random.u8(..4) == 0 {
            random.i64(-20..=20)
        } else {
            [0, 0, 1, -1, 2, -2][random.usize(..6)]
        };
        Some(Overlap {
            slot: random.choice(partners)?,
            distance,
        })
    }
}

fn ordinary_integer(width: u32, scale: i64, random: &mut Rng) -> Int {
    let value = match random.u8(..8) {
        0 => random.i64(-40..40),
        1 => scale,
        2 | 3 => random.i64(0..=scale),
        _ => random.i64(0..8),
    };
    Int::new(width, value)
}

/// Chooses the elements of a memref. Returns `None` for a global that keeps its initial value.
fn elements(slot: &Slot, profile: &Profile, random: &mut Rng) -> Option<Elements> {
    if matches!(slot.role, Role::Global(_)) && profile.is_first_call {
        return None;
    }
    let holds_indices = slot.ty.element() == Type::INDEX && random.bool();
    let flavor = match random.u8(..6) {
        _ if holds_indices => Flavor::Positive,
        0 => Flavor::pick(random),
        _ => profile.flavor,
    };
    Some(Elements {
        flavor,
        seed: random.u64(..),
    })
}

fn spacing(random: &mut Rng) -> Spacing {
    match random.u8(..10) {
        0..3 => Spacing::Contiguous,
        3..6 => Spacing::Padded {
            gap: random.i64(0..3),
            offset: random.i64(0..6),
        },
        6 => Spacing::Transposed,
        7 | 8 => Spacing::Uniform(random.i64(0..2)),
        _ => Spacing::Reversed,
    }
}
