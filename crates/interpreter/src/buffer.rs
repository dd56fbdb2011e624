//! A run of bytes, each of which is defined, is poison, or is part of a stored memref or of a value
//! of a dialect's own kind.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use hir_core::attr::Number;
use hir_core::number::{FloatType, Int};
use hir_core::types::Strides;
use hir_core::{SmallVec, Type};

use crate::mapping::{Mappings, retyped};
use crate::program::Program;
use crate::vector::{lane_count, row_length};
use crate::{Datum, Halt, Outcome};

/// The bytes that a memref, or a value of a dialect's own kind, takes as an element.
const REFERENCE_SIZE: usize = 8;

/// How long a buffer lives, and whether it may be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// The buffer lives until it is freed.
    Heap,
    /// The buffer lives until control leaves the enclosing allocation scope.
    Stack,
    /// The buffer lives as long as the program.
    Static,
    /// The buffer lives as long as the program, and is never written.
    Constant,
    /// The buffer has been freed.
    Ended,
}

/// One allocation, which any number of memrefs may view.
#[derive(Debug)]
pub(crate) struct Buffer {
    pub contents: RefCell<Contents>,
    pub lifetime: Cell<Lifetime>,
    pub address: u64,
    pub index_bits: u32,
    pub mappings: Rc<Mappings>,
    /// Whether the checker made the buffer. Both versions of a program then have it at this
    /// address, with this layout.
    pub is_given: bool,
    /// The float formats of the checker's memrefs into the buffer. NaNs of these formats count as
    /// equal through any view.
    pub float_formats: RefCell<Vec<FloatType>>,
    /// The first view of the buffer that was too small or had the wrong shape.
    pub misfit: RefCell<Option<Misfit>>,
}

/// A memref or a tensor that did not meet a requirement of the program. The checker repairs its next input to
/// fit.
#[derive(Clone, Debug)]
pub(crate) struct Misfit {
    /// The sizes that the memref had.
    pub sizes: SmallVec<[i64; 4]>,
    pub required: Requirement,
}

/// What a program needs of a memref or a tensor.
#[derive(Clone, Debug)]
pub(crate) enum Requirement {
    /// At least this size in this dimension.
    AtLeast { dimension: usize, size: i64 },
    /// These sizes and strides, where they are not dynamic.
    Exactly {
        sizes: Vec<i64>,
        strides: Option<Strides>,
    },
    /// A larger buffer.
    Room,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum ByteState {
    Defined,
    Poison,
    /// The byte is part of a stored memref, or of a value of a dialect's own kind.
    Reference,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Contents {
    pub bytes: Vec<u8>,
    /// The state of each of `bytes`.
    pub states: Vec<ByteState>,
    /// The memrefs and own values that are stored here, by their first byte.
    pub references: BTreeMap<usize, Datum>,
}

/// Returns the bytes that a number of `width` bits takes in memory, with padding.
#[inline]
pub(crate) fn number_size(width: u32) -> usize {
    (width.div_ceil(8) as usize).next_power_of_two()
}

impl Buffer {
    pub(crate) fn new(
        contents: Contents,
        lifetime: Lifetime,
        address: u64,
        program: &Program<'_>,
    ) -> Self {
        Self {
            contents: RefCell::new(contents),
            lifetime: Cell::new(lifetime),
            address,
            index_bits: program.index_bits,
            mappings: Rc::clone(&program.mappings),
            is_given: false,
            float_formats: RefCell::default(),
            misfit: RefCell::default(),
        }
    }
}

/// Returns the distance in bytes between elements of type `ty`, or `None` if memory cannot hold
/// that type.
#[inline]
pub(crate) fn element_size(ty: Type, index_bits: u32) -> Option<usize> {
    if let Some(width) = ty.width_given(index_bits) {
        Some(number_size(width))
    } else if let Some(lanes) = lane_count(ty) {
        let rows = Rows::of(ty, number_size(ty.element().width_given(index_bits)?));
        Some(rows.offset_of(lanes))
    } else if is_stored_whole(ty) {
        Some(REFERENCE_SIZE)
    } else {
        None
    }
}

/// How a vector lies in memory. As in LLVM, each innermost row is padded to a power of two, so that
/// a vector and an array of its rows have the same layout.
#[derive(Clone, Copy)]
struct Rows {
    /// The number of lanes in a row.
    length: usize,
    lane_size: usize,
}

impl Rows {
    fn of(vector: Type, lane_size: usize) -> Self {
        let length = row_length(vector);
        Self { length, lane_size }
    }

    /// Returns the distance in bytes from the start of the vector to `lane`.
    fn offset_of(self, lane: usize) -> usize {
        let row_size = (self.length * self.lane_size).next_power_of_two();
        lane / self.length * row_size + lane % self.length * self.lane_size
    }
}

/// Whether memory holds elements of this type as they are, and not as bytes.
pub(crate) fn is_stored_whole(ty: Type) -> bool {
    ty.width().is_none() && (ty.has_own_values() || ty.as_reference().is_some())
}

impl Contents {
    /// Creates unwritten memory, which holds `filling` in every byte, or poison without one.
    pub(crate) fn unwritten(length: usize, filling: Option<u8>) -> Self {
        let state = if filling.is_some() {
            ByteState::Defined
        } else {
            ByteState::Poison
        };
        Self {
            bytes: vec![filling.unwrap_or(0); length],
            states: vec![state; length],
            references: BTreeMap::new(),
        }
    }

    /// Reads the element that starts at byte `start`, which lies within the buffer.
    #[inline]
    pub(crate) fn read(&self, ty: Type, start: usize, index_bits: u32) -> Outcome<Datum> {
        if let Some(width) = ty.width_given(index_bits) {
            return self.read_number(ty, width, start);
        }
        let Some(lanes) = lane_count(ty) else {
            return Ok(retyped(self.read_reference(start), ty));
        };
        // The lanes of a vector in memory are numbers, and so have a width.
        let width = ty.element().width_given(index_bits).unwrap_or_default();
        let rows = Rows::of(ty, number_size(width));
        let read_lane = |lane| self.read_number(ty.element(), width, start + rows.offset_of(lane));
        Ok(Datum::Vector(
            (0..lanes).map(read_lane).collect::<Outcome<_>>()?,
        ))
    }

    /// Reads a stored memref, which is poison if any of its bytes has been overwritten.
    #[inline]
    fn read_reference(&self, start: usize) -> Datum {
        let states = &self.states[start..start + REFERENCE_SIZE];
        if states != [ByteState::Reference; REFERENCE_SIZE] {
            return Datum::Poison;
        }
        self.references
            .get(&start)
            .cloned()
            .unwrap_or(Datum::Poison)
    }

    #[inline]
    fn read_number(&self, ty: Type, width: u32, start: usize) -> Outcome<Datum> {
        let span = start..start + width.div_ceil(8) as usize;
        let states = &self.states[span.clone()];
        // `Defined` is zero, so one branch-free pass finds whether any byte is in another state.
        let state_bits = states.iter().fold(0, |bits, &state| bits | state as u8);
        if state_bits != ByteState::Defined as u8 {
            if states.contains(&ByteState::Reference) {
                return Err(Halt::unsupported(
                    "the bytes of a stored memref are read as a number",
                ));
            }
            return Ok(Datum::Poison);
        }

        let bits = match <[u8; 8]>::try_from(&self.bytes[span.clone()]) {
            Ok(word) => Int::new(width, i64::from_le_bytes(word)),
            Err(_) => Int::from_bytes(width, &self.bytes[span]),
        };
        Ok(Number::from_bits(ty, bits).into())
    }

    /// Writes the element that takes the bytes of `span`, which lies within the buffer.
    #[inline]
    pub(crate) fn write(&mut self, ty: Type, span: Range<usize>, value: &Datum) {
        match value {
            Datum::Number(number) => self.write_number(span.start, &number.to_bits()),
            Datum::Poison => self.states[span].fill(ByteState::Poison),
            Datum::Vector(lanes) => {
                self.states[span.clone()].fill(ByteState::Poison);
                let length = row_length(ty);
                for (position, lane) in lanes.iter().enumerate() {
                    if let Datum::Number(number) = lane {
                        let bits = number.to_bits();
                        let lane_size = number_size(bits.width());
                        let offset = Rows { length, lane_size }.offset_of(position);
                        self.write_number(span.start + offset, &bits);
                    }
                }
            }
            Datum::Tensor(_) | Datum::MemRef(_) | Datum::Function(_) | Datum::Own(_) => {
                self.references.insert(span.start, value.clone());
                self.bytes[span.clone()].fill(0);
                self.states[span].fill(ByteState::Reference);
            }
        }
    }

    #[inline]
    fn write_number(&mut self, start: usize, bits: &Int) {
        let length = bits.width().div_ceil(8) as usize;
        let span = start..start + length;
        if length == 8 {
            // A constant length makes the common case fast.
            self.bytes[start..start + 8].copy_from_slice(&bits.low_bits().to_le_bytes());
            self.states[start..start + 8].fill(ByteState::Defined);
            return;
        }

        if length < 8 {
            self.bytes[span.clone()].copy_from_slice(&bits.low_bits().to_le_bytes()[..length]);
        } else {
            let mut encoded = Vec::new();
            bits.write_bytes(&mut encoded);
            self.bytes[span.clone()].copy_from_slice(&encoded);
        }
        self.states[span].fill(ByteState::Defined);
    }
}
