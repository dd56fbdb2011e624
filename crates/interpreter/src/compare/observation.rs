//! What a run lets others see, and whether one such sight may stand in for another.
//!
//! The checker's own buffers are at the same addresses in every run, so they are compared whole, and a view of one by
//! where it points. The program may lay its own buffers out as it likes, so those are compared by their elements, and by
//! which views share one.

use std::rc::Rc;

use hir_core::attr::Number;
use hir_core::number::{Float, FloatType, Int};
use hir_core::{Name, SmallVec, Type};

use crate::buffer::{Buffer, ByteState, number_size};
use crate::{Datum, Lifetime, MemRef};

/// One thing that a run lets others see.
pub(super) struct Observation {
    /// What it is, such as "the result".
    pub subject: String,
    /// Its values in words, if the run was asked for that.
    pub text: String,
    values: Vec<Seen>,
}

enum Seen {
    /// Poison, or memory that has been freed. Anything may take its place.
    Anything,
    Number(Number),
    Vector(Vec<Seen>),
    Function(Name),
    Memory(Box<SeenMemory>),
}

struct SeenMemory {
    sizes: SmallVec<[i64; 4]>,
    place: Place,
    cells: Cells,
}

/// What a memref aliases.
#[derive(PartialEq)]
enum Place {
    Empty,
    /// The address of its first element in one of the checker's buffers, and the strides that matter.
    Given {
        address: i64,
        strides: SmallVec<[i64; 4]>,
        is_freed: bool,
    },
    /// The number of one of the program's buffers, in the order of first sight, and the bytes from the view first seen.
    Own {
        buffer: usize,
        distance: i64,
        must_be_freed: bool,
    },
}

#[derive(Default)]
struct Cells {
    bytes: Vec<u8>,
    states: Vec<ByteState>,
    references: Vec<(usize, Seen)>,
    float_formats: Vec<FloatType>,
}

/// How two observations differ.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mismatch {
    Value,
    Aliasing,
}

/// Makes observations, and remembers which of the program's buffers they have shown.
#[derive(Default)]
pub(super) struct Observer {
    /// Whether to put each observation into words, which is slow.
    pub describes: bool,
    /// Whether the one who sees a buffer on the heap is the one to free it.
    pub takes_ownership: bool,
    /// Each of the program's buffers that has been seen, with the first byte of its first view.
    own_buffers: Vec<(Rc<Buffer>, i64)>,
    /// The checker's buffers whose contents are being recorded, which may hold views of themselves.
    open: Vec<u64>,
    /// How many bytes have been recorded.
    pub work: u64,
}

impl Observer {
    pub(super) fn new(describes: bool, takes_ownership: bool) -> Self {
        Self {
            describes,
            takes_ownership,
            ..Self::default()
        }
    }

    pub(super) fn observe(&mut self, subject: String, data: &[Datum]) -> Observation {
        let words = data.iter().filter(|_| self.describes).map(Datum::to_string);
        let text = words.collect::<Vec<_>>().join(", ");
        Observation {
            subject,
            text,
            values: data.iter().map(|datum| self.see(datum)).collect(),
        }
    }

    fn see(&mut self, datum: &Datum) -> Seen {
        match datum {
            Datum::Poison => Seen::Anything,
            Datum::Number(number) => Seen::Number(number.clone()),
            Datum::Vector(lanes) => Seen::Vector(lanes.iter().map(|lane| self.see(lane)).collect()),
            Datum::Function(name) => Seen::Function(*name),
            Datum::MemRef(memref) => self
                .see_memory(memref)
                .map_or(Seen::Anything, |seen| Seen::Memory(Box::new(seen))),
        }
    }

    fn see_memory(&mut self, memref: &MemRef) -> Option<SeenMemory> {
        let buffer = &memref.buffer;
        let sizes = memref.sizes.clone();
        let first_byte = memref.byte_at(memref.offset, memref.element_size().ok()?);
        let is_freed = buffer.lifetime.get() == Lifetime::Ended;
        if !memref.is_reachable || is_freed && !buffer.is_given {
            return None;
        } else if memref.element_count() == 0 {
            return Some(SeenMemory {
                sizes,
                place: Place::Empty,
                cells: Cells::default(),
            });
        }
        let is_open = self.open.contains(&buffer.address);
        self.open.push(buffer.address);
        let cells = match (is_open, buffer.is_given) {
            (true, _) => Some(Cells::default()),
            (false, true) => Some(self.whole_buffer(buffer)),
            (false, false) => self.elements_of(memref),
        };
        self.open.pop();
        let mut cells = cells?;
        cells
            .float_formats
            .extend(Type::as_float(memref.element.element()));
        self.work += cells.bytes.len() as u64;
        let place = if buffer.is_given {
            let stride = |(&size, &stride): (&i64, &i64)| if size == 1 { 0 } else { stride };
            let strides = sizes.iter().zip(&memref.strides).map(stride).collect();
            Place::Given {
                address: (buffer.address as i64).wrapping_add(first_byte),
                strides,
                is_freed,
            }
        } else {
            self.own_place(buffer, first_byte)
        };
        Some(SeenMemory {
            sizes,
            place,
            cells,
        })
    }

    fn own_place(&mut self, buffer: &Rc<Buffer>, first_byte: i64) -> Place {
        let known = self
            .own_buffers
            .iter()
            .position(|(seen, _)| Rc::ptr_eq(seen, buffer));
        let number = known.unwrap_or_else(|| {
            self.own_buffers.push((Rc::clone(buffer), first_byte));
            self.own_buffers.len() - 1
        });
        Place::Own {
            buffer: number,
            distance: first_byte.wrapping_sub(self.own_buffers[number].1),
            must_be_freed: self.takes_ownership && buffer.lifetime.get() == Lifetime::Heap,
        }
    }

    fn whole_buffer(&mut self, buffer: &Buffer) -> Cells {
        let contents = buffer.contents.borrow();
        let stored = contents
            .references
            .iter()
            .filter(|&(&start, _)| contents.states[start] == ByteState::Reference);
        Cells {
            references: stored
                .map(|(&start, datum)| (start, self.see(datum)))
                .collect(),
            bytes: contents.bytes.clone(),
            states: contents.states.clone(),
            float_formats: buffer.float_formats.borrow().clone(),
        }
    }

    /// The elements of a view in row-major order, unless it reaches outside its buffer or repeats them very often.
    fn elements_of(&mut self, memref: &MemRef) -> Option<Cells> {
        let contents = memref.buffer.contents.borrow();
        if memref.element_count() > contents.bytes.len() as u64 + (1 << 16) {
            return None;
        }
        let mut cells = Cells::default();
        for position in memref.positions() {
            let span = memref.span(position, contents.bytes.len()).ok()?;
            if contents.states[span.start] == ByteState::Reference {
                cells.references.push((
                    cells.bytes.len(),
                    self.see(contents.references.get(&span.start)?),
                ));
            }
            cells.bytes.extend_from_slice(&contents.bytes[span.clone()]);
            cells.states.extend_from_slice(&contents.states[span]);
        }
        Some(cells)
    }
}

impl Observation {
    /// An observation of nothing but its subject.
    pub(super) fn event(subject: String) -> Self {
        Self {
            subject,
            text: String::new(),
            values: Vec::new(),
        }
    }

    /// Whether some part of it is poison.
    pub(super) fn is_vague(&self) -> bool {
        self.values.iter().any(Seen::is_vague)
    }

    /// Why `new` may not stand in for this, if it may not.
    pub(super) fn mismatch(&self, new: &Self) -> Option<Mismatch> {
        if self.subject == new.subject {
            first_mismatch(&self.values, &new.values)
        } else {
            Some(Mismatch::Value)
        }
    }
}

fn first_mismatch(old: &[Seen], new: &[Seen]) -> Option<Mismatch> {
    if old.len() != new.len() {
        return Some(Mismatch::Value);
    }
    old.iter().zip(new).find_map(|(old, new)| old.mismatch(new))
}

/// Which NaN an op gives is not specified.
fn is_same_number(old: &Number, new: &Number) -> bool {
    old == new
        || matches!((old, new), (Number::Float(old), Number::Float(new)) if old.is_nan() && new.is_nan())
}

impl Seen {
    fn is_vague(&self) -> bool {
        match self {
            Self::Anything => true,
            Self::Vector(lanes) => lanes.iter().any(Self::is_vague),
            Self::Memory(memory) => memory.cells.states.contains(&ByteState::Poison),
            Self::Number(_) | Self::Function(_) => false,
        }
    }

    fn mismatch(&self, new: &Self) -> Option<Mismatch> {
        match (self, new) {
            (Self::Anything, _) => None,
            (Self::Number(old), Self::Number(new)) if is_same_number(old, new) => None,
            (Self::Function(old), Self::Function(new)) if old == new => None,
            (Self::Vector(old), Self::Vector(new)) => first_mismatch(old, new),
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

impl Cells {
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
        let is_equal = self.bytes == new.bytes && self.states == new.states;
        let is_allowed = || {
            self.bytes.len() == new.bytes.len()
                && (0..self.bytes.len()).all(|at| self.allows(new, at))
        };
        if !is_equal && !is_allowed() {
            return Some(Mismatch::Value);
        }
        self.references.iter().find_map(|(start, old)| {
            match new
                .references
                .binary_search_by_key(start, |(start, _)| *start)
            {
                Ok(found) => old.mismatch(&new.references[found].1),
                Err(_) => Some(Mismatch::Value),
            }
        })
    }
}
