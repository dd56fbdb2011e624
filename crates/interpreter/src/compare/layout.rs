//! Builds an input in a machine's memory.
//!
//! Memrefs that overlap form a *group*, which shares one buffer. The first slot of a group is its
//! *leader*.

use std::ops::Range;
use std::rc::Rc;

use fastrand::Rng;
use hir_core::types::{DYNAMIC, Strides};
use hir_core::{Name, SmallVec, Type};

use super::case::{Case, Elements, Input, Memory, Spacing};
use super::numbers::{Flavor, example};
use super::subject::{Role, Slot};
use crate::allocation::reached_positions;
use crate::buffer::{Buffer, element_size, is_stored_whole};
use crate::code::{is_supported, unsupported_type_name};
use crate::datum::{MOST_NESTING, as_memref_type};
use crate::program::Program;
use crate::{Datum, Halt, Lifetime, Machine, MemRef, Outcome, Tensor};

/// The elements of a memref repeat after this many. It is prime, so that no usual stride meets the
/// same value again.
const PATTERN_LENGTH: usize = 1021;
/// The size of a dynamic dimension in a memref or a tensor that is not itself an argument.
const SPARE_SIZE: i64 = 8;
/// Moving a group of memrefs by a multiple of this keeps each aligned.
const GROUP_ALIGNMENT: i128 = 256;
/// Filling this many bytes takes one unit of fuel, beside the fuel for each generated element.
const BYTES_PER_FUEL: usize = 64;

/// Whether the checker can make up a value of this type.
pub(super) fn can_make_up(mut ty: Type) -> bool {
    for _ in 0..MOST_NESTING {
        let Some(memref) = ty.as_reference() else {
            return is_supported(ty) && !(ty.is_tensor() && ty.element().as_reference().is_some());
        };
        let is_strided = memref.shape.is_none() || memref.strides().is_some();
        if !is_strided || memref.element.as_function().is_some() {
            return false;
        }
        ty = memref.element;
    }
    false
}

impl Spacing {
    /// Returns the layout of a memref of type `ty` with these sizes.
    fn strides(&self, ty: Type, sizes: &[i64]) -> Strides {
        let declared = ty
            .as_memref()
            .filter(|memref| memref.layout.is_some())
            .and_then(|memref| memref.strides());
        let Some(Strides {
            mut offset,
            mut strides,
        }) = declared
        else {
            return Strides {
                offset: 0,
                strides: MemRef::contiguous_strides(sizes).to_vec(),
            };
        };

        let mut dimensions: Vec<_> = (0..sizes.len()).rev().collect();
        if *self == Self::Transposed {
            dimensions.reverse();
        }
        // How many elements the dimensions so far take up.
        let mut span = 1i64;
        for dimension in dimensions {
            if strides[dimension] == DYNAMIC {
                strides[dimension] = match self {
                    Self::Padded { gap, .. } => span.saturating_add(*gap),
                    Self::Uniform(stride) => *stride,
                    Self::Reversed => -span,
                    Self::Asked(asked) if asked.strides[dimension] != DYNAMIC => {
                        asked.strides[dimension]
                    }
                    Self::Contiguous | Self::Transposed | Self::Asked(_) => span,
                };
            }
            let extent = strides[dimension]
                .saturating_abs()
                .saturating_mul(sizes[dimension]);
            span = span.max(extent);
        }

        if offset == DYNAMIC {
            offset = match self {
                Self::Padded { offset, .. } => *offset,
                Self::Reversed => span,
                Self::Asked(asked) if asked.offset != DYNAMIC => asked.offset,
                _ => 0,
            };
        }
        Strides { offset, strides }
    }
}

/// Where one memref goes, before its buffer exists.
struct Placement<'a> {
    memory: &'a Memory,
    element: Type,
    element_size: usize,
    layout: Strides,
    /// The slot of the first memref in the same buffer.
    leader: usize,
    /// The distance in bytes from the leader's pointer to this memref's.
    pointer: i128,
}

impl<'a> Placement<'a> {
    fn new(ty: Type, memory: &'a Memory, slot: usize, program: &Program<'_>) -> Outcome<Self> {
        let element = ty.element();
        let element_size = element_size(program.mappings.stored_type(element), program.index_bits)
            .ok_or_else(|| Halt::unsupported(format_args!("a {ty}")))?;
        let layout = memory.spacing.strides(ty, &memory.sizes);
        Ok(Self {
            memory,
            element,
            element_size,
            layout,
            leader: slot,
            pointer: 0,
        })
    }

    /// Returns the bytes that the memref's pointer and elements span, counted from the leader's
    /// pointer.
    fn bytes(&self) -> Range<i128> {
        let positions =
            reached_positions(self.layout.offset, &self.memory.sizes, &self.layout.strides);
        let byte = |position: i128| {
            position
                .saturating_mul(self.element_size as i128)
                .saturating_add(self.pointer)
        };
        byte(positions.start.min(0))..byte(positions.end.max(0))
    }

    /// Returns the memref as a view of `buffer`, in which the leader's pointer is `origin` bytes
    /// from the start.
    fn view(&self, buffer: &Rc<Buffer>, origin: i128) -> MemRef {
        MemRef {
            buffer: Rc::clone(buffer),
            shift: (origin + self.pointer) as i64,
            element: self.element,
            offset: self.layout.offset,
            sizes: SmallVec::from_slice(&self.memory.sizes),
            strides: SmallVec::from_slice(&self.layout.strides),
            is_reachable: true,
        }
    }
}

/// Places the memref of each slot, where possible in the buffer of the memref that it overlaps.
fn place<'a>(
    slots: &[Slot],
    case: &'a Case,
    program: &Program<'_>,
) -> Outcome<Vec<Option<Placement<'a>>>> {
    let mut placements: Vec<Option<Placement<'_>>> = Vec::new();
    for (slot, input) in slots.iter().zip(&case.inputs) {
        let (Input::Memory(memory), Some(_)) = (input, slot.ty.as_memref()) else {
            placements.push(None);
            continue;
        };

        let mut placement = Placement::new(slot.ty, memory, placements.len(), program)?;
        if let Some(overlap) = memory.overlap
            && let Some(other) = &placements[overlap.slot]
        {
            let size = placement.element_size as i128;
            placement.pointer =
                (other.pointer.div_euclid(size) + i128::from(overlap.distance)) * size;
            // Nothing reaches past the ends of a global.
            let room = placements[other.leader]
                .as_ref()
                .map_or(0..0, Placement::bytes);
            let is_inside =
                room.start <= placement.bytes().start && placement.bytes().end <= room.end;
            if is_inside || matches!(slots[other.leader].role, Role::Argument(_)) {
                placement.leader = other.leader;
            } else {
                placement.pointer = 0;
            }
        }
        placements.push(Some(placement));
    }
    Ok(placements)
}

impl Machine<'_> {
    /// Builds the datum for each slot, and installs those of globals as their memory.
    pub(super) fn build_case(&mut self, slots: &[Slot], case: &Case) -> Outcome<Vec<Datum>> {
        let placements = place(slots, case, &self.program)?;
        let mut data = vec![Datum::Poison; slots.len()];
        for (position, (slot, input)) in slots.iter().zip(&case.inputs).enumerate() {
            match input {
                Input::Number(number) => {
                    data[position] =
                        Datum::from(number.clone()).with_index_bits(slot.ty, case.index_bits)
                }
                Input::Vector(Elements { flavor, seed }) => {
                    data[position] =
                        flavor.datum(slot.ty, case.index_bits, &mut Rng::with_seed(*seed));
                }
                Input::Function => {
                    let name = Name::new(format!("argument {}", slot.role));
                    data[position] = Datum::Function(name);
                }
                Input::Own(seed) => data[position] = example(slot.ty, *seed),
                Input::Memory(memory) if slot.ty.is_tensor() => {
                    let elements = memory.elements.unwrap_or(Elements::ZERO);
                    let mut tensor = self.build_tensor(slot.ty, &memory.sizes, elements)?;
                    tensor.slot = Some(position);
                    data[position] = Datum::from(tensor).with_index_bits(slot.ty, case.index_bits);
                }
                Input::Memory(_) => self.build_group(position, slots, &placements, &mut data)?,
                Input::Poison => {}
            }
        }
        Ok(data)
    }

    fn build_tensor(
        &mut self,
        ty: Type,
        sizes: &[i64],
        Elements { flavor, seed }: Elements,
    ) -> Outcome<Tensor> {
        let mut tensor = self.tensor(ty.element(), sizes, Datum::Poison)?;
        let mut random = Rng::with_seed(seed);
        let elements = tensor.elements_mut();
        self.spend(elements.len().min(PATTERN_LENGTH) as u64)?;
        for position in 0..elements.len() {
            elements[position] = match position.checked_sub(PATTERN_LENGTH) {
                Some(earlier) => elements[earlier].clone(),
                None => self.make_up(ty.element(), flavor, &mut random)?,
            };
        }
        Ok(tensor)
    }

    /// Builds the buffer and all the memrefs of the group that `leader` leads. Does nothing if that
    /// slot leads no group.
    fn build_group(
        &mut self,
        leader: usize,
        slots: &[Slot],
        placements: &[Option<Placement<'_>>],
        data: &mut [Datum],
    ) -> Outcome {
        let members: Vec<_> = placements
            .iter()
            .enumerate()
            .filter_map(|(slot, placed)| Some((slot, placed.as_ref()?)))
            .filter(|(_, placed)| placed.leader == leader)
            .collect();
        let Some(start) = members.iter().map(|(_, placed)| placed.bytes().start).min() else {
            return Ok(());
        };
        let end = members
            .iter()
            .map(|(_, placed)| placed.bytes().end)
            .max()
            .unwrap_or_default();

        let origin = -start.div_euclid(GROUP_ALIGNMENT) * GROUP_ALIGNMENT;
        let lifetime = if matches!(slots[leader].role, Role::Global(_)) {
            Lifetime::Static
        } else {
            Lifetime::Heap
        };
        let length = u64::try_from(origin.saturating_add(end)).unwrap_or(u64::MAX);
        let buffer = self.allocate_given(length, lifetime)?;

        // Earlier slots are filled last, so their elements prevail where memrefs overlap.
        for (slot, placed) in members.into_iter().rev() {
            let memref = Rc::new(placed.view(&buffer, origin));
            if let Some(format) = placed.element.element().as_float() {
                buffer.float_formats.borrow_mut().push(format);
            }
            if let Some(elements) = placed.memory.elements {
                let bytes = placed.bytes();
                let in_buffer = (origin + bytes.start) as usize..(origin + bytes.end) as usize;
                self.fill(&memref, in_buffer, elements)?;
            }
            if let Role::Global(name) = slots[slot].role {
                self.install_global(name, slots[slot].ty, &memref, placed.memory)?;
            }
            data[slot] = Datum::MemRef(memref);
        }
        Ok(())
    }

    /// Makes `memref` the memory of a global, unless this version has dropped the global or has
    /// changed its type by more than a lowering. If `memory` has no elements, the global's initial
    /// value is copied in.
    fn install_global(
        &mut self,
        name: Name,
        ty: Type,
        memref: &MemRef,
        memory: &Memory,
    ) -> Outcome {
        let scope = self.program.scope;
        let Some(global) = self.program.global(name) else {
            return Ok(());
        };
        let own_type = global.memory_type(scope);
        if !self.program.mappings.are_alike(ty, own_type) {
            return Ok(());
        }
        let memref = MemRef {
            element: own_type.element(),
            ..memref.clone()
        };
        if memory.elements.is_none() {
            let initial = global.initial_contents(scope, self)?;
            for position in memref.positions() {
                memref.store(position, &initial.load(position)?)?;
            }
            self.end_lifetime(&initial.buffer);
        }
        self.globals.insert(name, Rc::new(memref));
        Ok(())
    }

    /// Fills some bytes of the buffer of `memref` with elements of its type.
    fn fill(
        &mut self,
        memref: &MemRef,
        bytes: Range<usize>,
        Elements { flavor, seed }: Elements,
    ) -> Outcome {
        let size = memref.element_size()?;
        let mut random = Rng::with_seed(seed);
        let pattern_bytes = if is_stored_whole(memref.stored_type()) {
            bytes.len()
        } else {
            bytes.len().min(PATTERN_LENGTH * size)
        };
        self.spend((pattern_bytes / size + bytes.len() / BYTES_PER_FUEL) as u64)?;

        for start in (bytes.start..bytes.start + pattern_bytes).step_by(size) {
            let element = self.make_up(memref.element, flavor, &mut random)?;
            let contents = &mut memref.buffer.contents.borrow_mut();
            memref.write(contents, start..start + size, &element)?;
        }

        // Repeat the pattern over the remaining bytes.
        let contents = &mut *memref.buffer.contents.borrow_mut();
        for start in (bytes.start + pattern_bytes..bytes.end).step_by(pattern_bytes.max(1)) {
            let source = bytes.start..bytes.start + pattern_bytes.min(bytes.end - start);
            contents.bytes.copy_within(source.clone(), start);
            contents.states.copy_within(source, start);
        }
        Ok(())
    }

    /// Returns a random value of type `ty`. A memref gets a buffer of its own.
    pub(super) fn make_up(&mut self, ty: Type, flavor: Flavor, random: &mut Rng) -> Outcome<Datum> {
        if ty.is_number() {
            return Ok(flavor.datum(ty, self.index_bits(), random));
        }
        if !can_make_up(ty) {
            return Err(Halt::unsupported(format_args!(
                "there is no way to make up a {}",
                unsupported_type_name(ty)
            )));
        }
        if ty.as_function().is_some() {
            let name = Name::new(format!("made up {}", random.u8(..)));
            Ok(Datum::Function(name))
        } else if ty.is_tensor() {
            let size = |&size: &i64| if size == DYNAMIC { SPARE_SIZE } else { size };
            let sizes: Vec<_> = ty.shape().unwrap_or(&[DYNAMIC]).iter().map(size).collect();
            let seed = random.u64(..);
            let tensor = self.build_tensor(ty, &sizes, Elements { flavor, seed })?;
            Ok(tensor.into())
        } else if ty.as_reference().is_some() {
            self.make_up_memref(as_memref_type(ty), flavor, random)
        } else {
            Ok(flavor.datum(ty, self.index_bits(), random))
        }
    }

    fn make_up_memref(&mut self, ty: Type, flavor: Flavor, random: &mut Rng) -> Outcome<Datum> {
        let elements = Elements {
            flavor,
            seed: random.u64(..),
        };
        let mut memory = Memory {
            sizes: ty.shape().unwrap_or(&[DYNAMIC]).to_vec(),
            has_exact_sizes: false,
            spacing: Spacing::Contiguous,
            elements: Some(elements),
            overlap: None,
        };
        memory.resize(ty, |_, _| SPARE_SIZE);

        let placed = Placement::new(ty, &memory, 0, &self.program)?;
        let bytes = placed.bytes();
        let length = u64::try_from(bytes.end.saturating_sub(bytes.start)).unwrap_or(u64::MAX);
        let buffer = self.allocate_given(length, Lifetime::Heap)?;
        let memref = placed.view(&buffer, -bytes.start);
        self.fill(&memref, 0..length as usize, elements)?;
        Ok(memref.into())
    }
}
