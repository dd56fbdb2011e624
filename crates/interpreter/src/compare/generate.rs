//! Making up inputs. They go for the edges: empty loops and memrefs, the limits of each type, the program's own constants
//! and their neighbours, equal arguments, odd strides, overlap and poison.
//!
//! Most programs are undefined unless their memrefs are large enough. So an input that fails for that reason is repaired,
//! and inputs that have worked are varied.

use fastrand::Rng;
use hir_core::Type;
use hir_core::attr::Number;
use hir_core::number::{Int, Sign};
use hir_core::types::DYNAMIC;

use super::case::{Case, Elements, Input, Memory, Overlap, Spacing};
use super::numbers::{Flavor, nudged};
use super::subject::{Role, Slot, Subject};
use crate::buffer::{Misfit, Wanted};

/// The most elements that a memref gets by chance, and the most that it gets because the program asks for them.
const MOST_ELEMENTS: i64 = 1 << 16;
const MOST_ASKED_ELEMENTS: i64 = 1 << 23;

/// What the inputs of one case have in common, so that they often fit one another.
struct Mood {
    index_bits: u32,
    /// About how large the memrefs are, and the integers that may count their elements.
    room: i64,
    /// Whether each size is chosen by itself, from zero up to `room`.
    has_uneven_sizes: bool,
    /// Out of 4, how many numbers are at an edge. Most programs are undefined or too slow when all are.
    wildness: u8,
    flavor: Flavor,
    has_poison: bool,
    /// Whether the globals hold their initial values.
    is_first_call: bool,
}

fn element_count(sizes: &[i64]) -> i64 {
    sizes
        .iter()
        .fold(1, |count: i64, &size| count.saturating_mul(size))
}

impl Subject<'_, '_> {
    fn mood(&self, index_bits: u32, random: &mut Rng) -> Mood {
        let room = match random.u8(..8) {
            0 => {
                self.constants[random.usize(..self.constants.len())].clamp(1, 1100)
                    + random.i64(0..2)
            }
            choice => [3, 5, 9, 9, 20, 70, 1100][usize::from(choice - 1)],
        };
        Mood {
            index_bits,
            room,
            has_uneven_sizes: random.u8(..3) == 0,
            wildness: [0, 0, 1, 1, 2, 3][random.usize(..6)],
            flavor: Flavor::pick(random),
            has_poison: random.u8(..6) == 0,
            is_first_call: random.u8(..4) == 0,
        }
    }

    pub(super) fn generate(&self, index_bits: u32, random: &mut Rng) -> Case {
        let mood = self.mood(index_bits, random);
        let mut case = Case {
            index_bits,
            inputs: Vec::new(),
            world_seed: random.u64(..),
        };
        for position in 0..self.slots.len() {
            let input = self.input(position, &case.inputs, &mood, random);
            case.inputs.push(input);
        }
        case
    }

    /// `case` with the elements of its memrefs, and one of its inputs, made up again.
    pub(super) fn vary(&self, case: &Case, index_bits: u32, random: &mut Rng) -> Case {
        let mood = self.mood(index_bits, random);
        let mut case = Case {
            index_bits,
            inputs: case.inputs.clone(),
            world_seed: random.u64(..),
        };
        for (slot, input) in self.slots.iter().zip(&mut case.inputs) {
            if let Input::Memory(memory) = input {
                memory.elements = elements(slot, &mood, random);
            }
        }
        let Some(position) = random.choice(0..self.slots.len()) else {
            return case;
        };
        let fresh = self.input(position, &case.inputs[..position], &mood, random);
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

    fn input(&self, position: usize, earlier: &[Input], mood: &Mood, random: &mut Rng) -> Input {
        let slot = &self.slots[position];
        let is_wild = random.u8(..4) < mood.wildness;
        if slot.may_be_poison && mood.has_poison && random.u8(..3) == 0 {
            Input::Poison
        } else if slot.ty.as_memref().is_some() {
            Input::Memory(self.memory(position, mood, random))
        } else if slot.ty.as_function().is_some() {
            Input::Function
        } else if slot.ty.is_shaped() {
            let flavor = if mood.flavor == Flavor::Poisoned && !slot.may_be_poison {
                Flavor::Small
            } else {
                mood.flavor
            };
            Input::Vector(Elements {
                flavor,
                seed: random.u64(..),
            })
        } else if slot.ty.is_float() {
            let flavor = if is_wild {
                Flavor::Extreme
            } else {
                mood.flavor
            };
            Input::Number(flavor.number(slot.ty, mood.index_bits, random))
        } else {
            let width = slot.ty.width_given(mood.index_bits).unwrap_or_default();
            let value = if is_wild {
                self.edge(width, earlier, random)
            } else {
                tame_integer(width, mood.room, random)
            };
            Input::Number(value.into())
        }
    }

    fn edge(&self, width: u32, earlier: &[Input], random: &mut Rng) -> Int {
        let base = match (random.u8(..8), random.choice(earlier)) {
            (0..3, Some(Input::Number(Number::Int(other)))) => other.resize(width, Sign::Signed),
            (0..2, Some(Input::Memory(other))) => {
                Int::new(width, random.choice(&other.sizes).map_or(0, |&size| size))
            }
            (3, _) => Int::min(width, Sign::Signed),
            (4, _) => Int::max(width, Sign::Signed),
            (5, _) => Int::new(width, random.i64(..) >> random.u32(..64)),
            _ => Int::new(width, self.constants[random.usize(..self.constants.len())]),
        };
        nudged(&base, random)
    }

    fn memory(&self, position: usize, mood: &Mood, random: &mut Rng) -> Memory {
        let slot = &self.slots[position];
        let mut memory = Memory {
            sizes: slot
                .ty
                .shape()
                .map_or_else(|| vec![DYNAMIC; random.usize(..3)], <[i64]>::to_vec),
            has_exact_sizes: false,
            spacing: spacing(random),
            elements: elements(slot, mood, random),
            overlap: self.overlap(position, random),
        };
        memory.resize(slot.ty, |_, _| {
            if mood.has_uneven_sizes {
                random.i64(0..=mood.room)
            } else {
                mood.room
            }
        });
        for _ in 0..8 {
            if element_count(&memory.sizes) > MOST_ELEMENTS {
                memory.resize(slot.ty, |_, size| (size + 1) / 2);
            }
        }
        memory
    }

    fn overlap(&self, position: usize, random: &mut Rng) -> Option<Overlap> {
        let own = &self.slots[position];
        if !own.may_overlap || matches!(own.role, Role::Global(_)) || random.u8(..4) != 0 {
            return None;
        }
        let holds_numbers = |slot: &Slot| {
            slot.ty
                .as_memref()
                .is_some_and(|memref| memref.element.as_memref().is_none())
        };
        let is_partner =
            |other: &Slot| other.may_overlap && holds_numbers(other) && holds_numbers(own);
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

    /// Changes the memref in `slot` to what the program wanted of it, and says whether that could be done.
    pub(super) fn repair(&self, case: &mut Case, slot: usize, misfit: &Misfit) -> bool {
        // A size that the program mentions is likely to be the one that it needs.
        let likely = self
            .constants
            .iter()
            .copied()
            .chain(case.integers())
            .flat_map(|size| [size, size.saturating_add(1)]);
        let likely: Vec<_> = likely.collect();
        let at_least = |least: i64| {
            let roomy = least.saturating_mul(4).saturating_add(4);
            likely
                .iter()
                .copied()
                .filter(|&size| size >= least)
                .fold(roomy, i64::min)
        };
        let ty = self.slots[slot].ty;
        let Input::Memory(memory) = &mut case.inputs[slot] else {
            return false;
        };
        let old = memory.clone();
        let is_whole = memory.sizes[..] == misfit.sizes[..];
        match &misfit.wanted {
            Wanted::AtLeast { dimension, size } if is_whole => {
                memory.resize(ty, |other, old| {
                    if other == *dimension {
                        at_least(*size)
                    } else {
                        old
                    }
                });
            }
            Wanted::Exactly { sizes, strides } if is_whole => {
                memory.sizes.resize(ty.rank().unwrap_or(sizes.len()), 4);
                memory.resize(ty, |at, old| {
                    sizes
                        .get(at)
                        .copied()
                        .filter(|&size| size != DYNAMIC)
                        .unwrap_or(old)
                });
                memory.has_exact_sizes = !sizes.contains(&DYNAMIC);
                if let Some(strides) = strides
                    .as_ref()
                    .filter(|strides| strides.strides.len() == memory.sizes.len())
                {
                    memory.spacing = Spacing::Asked(strides.clone());
                }
            }
            // The program has failed in a view of it, so it is not known which dimension is short.
            _ => memory.resize(ty, |_, old| at_least(old + 1)),
        }
        *memory != old && element_count(&memory.sizes) <= MOST_ASKED_ELEMENTS
    }

    /// Makes every open size as large as the largest, for a program that has needed many repairs.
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

fn tame_integer(width: u32, room: i64, random: &mut Rng) -> Int {
    let value = match random.u8(..8) {
        0 => random.i64(-40..40),
        1 => room,
        2 | 3 => random.i64(0..=room),
        _ => random.i64(0..8),
    };
    Int::new(width, value)
}

fn elements(slot: &Slot, mood: &Mood, random: &mut Rng) -> Option<Elements> {
    if matches!(slot.role, Role::Global(_)) && mood.is_first_call {
        return None;
    }
    let holds_indices = slot.ty.element() == Type::INDEX && random.bool();
    let flavor = match random.u8(..6) {
        _ if holds_indices => Flavor::Positive,
        0 => Flavor::pick(random),
        _ => mood.flavor,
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
