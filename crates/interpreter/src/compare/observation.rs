//! The observable behaviour of a run.
//!
//! The checker's own buffers are at the same addresses in every run, so they are compared whole,
//! and views of them are compared by address. The program may lay its own buffers out as it likes,
//! so those are compared by their elements, and by which views share one.

use std::rc::Rc;

use hir_core::attr::Number;
use hir_core::number::FloatType;
use hir_core::types::OwnValue;
use hir_core::{Name, SmallVec};

use crate::buffer::{Buffer, ByteState};
use crate::{Datum, Lifetime, MemRef, Sizes};

/// A view is not recorded if its elements outnumber the bytes of its buffer by more than this.
const MOST_REPEATED_ELEMENTS: u64 = 1 << 16;

/// One observable event or state of a run.
pub(super) struct Observation {
    /// What was observed, such as "the result".
    pub subject: String,
    /// The values in words, which is empty unless the observer has [`Detail::Described`].
    pub text: String,
    pub values: Vec<Observed>,
}

/// A copy of a datum, taken when it was observed.
pub(super) enum Observed {
    /// Poison, or memory that has been freed. Anything may take its place.
    Anything,
    Number(Number),
    Vector(Vec<Observed>),
    Tensor {
        sizes: Sizes,
        elements: Vec<Observed>,
    },
    Text(String),
    Function(Name),
    Own(Rc<dyn OwnValue>),
    Memory(Box<ObservedMemory>),
}

pub(super) struct ObservedMemory {
    pub sizes: SmallVec<[i64; 4]>,
    pub place: Place,
    pub cells: Cells,
}

/// What a memref aliases.
#[derive(PartialEq)]
pub(super) enum Place {
    Empty,
    /// The address of the first element in one of the checker's buffers, and the strides. The
    /// stride of a dimension with one element is never used, so it is 0 here.
    Given {
        address: i64,
        strides: SmallVec<[i64; 4]>,
        is_freed: bool,
    },
    /// The number of one of the program's buffers, in the order of first observation, and the
    /// distance in bytes from the first view of it that was observed.
    Own {
        buffer: usize,
        distance: i64,
        must_be_freed: bool,
    },
}

/// A copy of the contents of memory.
#[derive(Default)]
pub(super) struct Cells {
    pub bytes: Vec<u8>,
    pub states: Vec<ByteState>,
    /// The stored memrefs and own values, each with its first byte, in ascending order.
    pub references: Vec<(usize, Observed)>,
    /// The formats whose NaNs count as equal.
    pub float_formats: Vec<FloatType>,
}

/// Whether observations are put into words.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    /// Observations have no text.
    Silent,
    /// Observations have text for a report, which is slow.
    Described,
}

/// Whether the observer must free the heap buffers that it sees.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ownership {
    /// The observer frees nothing, as an external function need not free its arguments.
    Borrowed,
    /// The observer must free the buffers, as a caller must free the results.
    Taken,
}

/// One of the program's buffers that has been observed.
struct OwnBuffer {
    buffer: Rc<Buffer>,
    /// The offset in the buffer of the first view that was observed.
    first_byte: i64,
}

/// Makes observations, and remembers which of the program's buffers they have shown.
pub(super) struct Observer {
    detail: Detail,
    ownership: Ownership,
    own_buffers: Vec<OwnBuffer>,
    /// The addresses of the buffers that are being recorded, which may hold views of themselves.
    in_progress: Vec<u64>,
    pub recorded_bytes: u64,
}

impl Observer {
    pub(super) fn new(detail: Detail, ownership: Ownership) -> Self {
        Self {
            detail,
            ownership,
            own_buffers: Vec::new(),
            in_progress: Vec::new(),
            recorded_bytes: 0,
        }
    }

    pub(super) fn observe(&mut self, subject: String, data: &[Datum]) -> Observation {
        let text = match self.detail {
            Detail::Silent => String::new(),
            Detail::Described => {
                let words: Vec<_> = data.iter().map(Datum::to_string).collect();
                words.join(", ")
            }
        };
        Observation {
            subject,
            text,
            values: data.iter().map(|datum| self.record(datum)).collect(),
        }
    }

    fn record(&mut self, datum: &Datum) -> Observed {
        match datum {
            Datum::Poison => Observed::Anything,
            Datum::Number(number) => Observed::Number(number.clone()),
            Datum::Vector(lanes) => {
                Observed::Vector(lanes.iter().map(|lane| self.record(lane)).collect())
            }
            Datum::Tensor(tensor) => {
                let elements = tensor.elements();
                self.recorded_bytes += size_of_val(elements) as u64;
                Observed::Tensor {
                    sizes: tensor.sizes().into(),
                    elements: elements
                        .iter()
                        .map(|element| self.record(element))
                        .collect(),
                }
            }
            Datum::Function(name) => Observed::Function(*name),
            Datum::Own(value) => Observed::Own(Rc::clone(value)),
            Datum::MemRef(memref) => match self.record_memory(memref) {
                Some(memory) => Observed::Memory(Box::new(memory)),
                None => Observed::Anything,
            },
        }
    }

    /// Returns a copy of a view, or `None` if its contents cannot be observed.
    fn record_memory(&mut self, memref: &MemRef) -> Option<ObservedMemory> {
        let buffer = &memref.buffer;
        let sizes = memref.sizes.clone();
        let first_byte = memref.byte_at(memref.offset, memref.element_size().ok()?);
        let is_freed = buffer.lifetime.get() == Lifetime::Ended;
        if !memref.is_reachable || (is_freed && !buffer.is_given) {
            return None;
        }
        if memref.element_count() == 0 {
            return Some(ObservedMemory {
                sizes,
                place: Place::Empty,
                cells: Cells::default(),
            });
        }

        let cells = self.record_cells(memref)?;
        self.recorded_bytes += cells.bytes.len() as u64;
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
        Some(ObservedMemory {
            sizes,
            place,
            cells,
        })
    }

    fn record_cells(&mut self, memref: &MemRef) -> Option<Cells> {
        let buffer = &memref.buffer;
        let is_in_progress = self.in_progress.contains(&buffer.address);
        self.in_progress.push(buffer.address);
        let cells = if is_in_progress {
            Some(Cells::default())
        } else if buffer.is_given {
            Some(self.whole_buffer(buffer))
        } else {
            self.elements_of(memref)
        };
        self.in_progress.pop();

        let mut cells = cells?;
        if let Some(format) = memref.element.element().as_float() {
            cells.float_formats.push(format);
        }
        Some(cells)
    }

    fn own_place(&mut self, buffer: &Rc<Buffer>, first_byte: i64) -> Place {
        let known = self
            .own_buffers
            .iter()
            .position(|own| Rc::ptr_eq(&own.buffer, buffer));
        let number = known.unwrap_or_else(|| {
            self.own_buffers.push(OwnBuffer {
                buffer: Rc::clone(buffer),
                first_byte,
            });
            self.own_buffers.len() - 1
        });
        Place::Own {
            buffer: number,
            distance: first_byte.wrapping_sub(self.own_buffers[number].first_byte),
            must_be_freed: self.ownership == Ownership::Taken
                && buffer.lifetime.get() == Lifetime::Heap,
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
                .map(|(&start, datum)| (start, self.record(datum)))
                .collect(),
            bytes: contents.bytes.clone(),
            states: contents.states.clone(),
            float_formats: buffer.float_formats.borrow().clone(),
        }
    }

    /// Returns the elements of a view in row-major order, unless the view reaches outside its
    /// buffer or repeats its elements very often.
    fn elements_of(&mut self, memref: &MemRef) -> Option<Cells> {
        let contents = memref.buffer.contents.borrow();
        if memref.element_count() > contents.bytes.len() as u64 + MOST_REPEATED_ELEMENTS {
            return None;
        }
        let mut cells = Cells::default();
        for position in memref.positions() {
            let span = memref.span(position, contents.bytes.len()).ok()?;
            if contents.states[span.start] == ByteState::Reference {
                let stored = self.record(contents.references.get(&span.start)?);
                cells.references.push((cells.bytes.len(), stored));
            }
            cells.bytes.extend_from_slice(&contents.bytes[span.clone()]);
            cells.states.extend_from_slice(&contents.states[span]);
        }
        Some(cells)
    }
}

impl Observation {
    /// Creates an observation that has a subject and no values.
    pub(super) fn event(subject: String) -> Self {
        Self {
            subject,
            text: String::new(),
            values: Vec::new(),
        }
    }

    /// Creates an observation of text that the program has printed.
    pub(super) fn of_text(printed: &str, detail: Detail) -> Self {
        Self {
            subject: "the printed text".into(),
            text: match detail {
                Detail::Silent => String::new(),
                Detail::Described => format!("{printed:?}"),
            },
            values: vec![Observed::Text(printed.into())],
        }
    }
}
