//! Buffers of bytes, and the views through which programs reach them.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::rc::Rc;

use hir_core::attr::Number;
use hir_core::number::Int;
use hir_core::{SmallVec, Type};

use crate::{Datum, Halt, Outcome};

/// How many elements of a memref are shown.
const SHOWN_ELEMENTS: usize = 32;

/// How long a buffer lives, and what may be done to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// Until it is freed.
    Heap,
    /// Until control leaves the allocation scope around it.
    Stack,
    /// As long as the program.
    Static,
    /// As long as the program, and it is never written.
    Constant,
    /// It has been freed.
    Ended,
}

#[derive(Debug)]
pub(crate) struct Buffer {
    pub bytes: RefCell<Vec<u8>>,
    pub lifetime: Cell<Lifetime>,
    pub address: u64,
}

/// A strided view of a buffer.
#[derive(Clone, Debug)]
pub struct MemRef {
    pub(crate) buffer: Rc<Buffer>,
    /// How many bytes into the buffer its pointer is.
    pub shift: i64,
    /// What it holds.
    pub element: Type,
    /// How many elements after its pointer the first one is.
    pub offset: i64,
    /// The size of each dimension.
    pub sizes: SmallVec<[i64; 4]>,
    /// The distance in elements between neighbours in each dimension.
    pub strides: SmallVec<[i64; 4]>,
    /// Whether its elements may be reached. Those of a view that sticks out of its source may not.
    pub is_reachable: bool,
}

impl MemRef {
    /// The row-major strides of `sizes`.
    pub fn contiguous_strides(sizes: &[i64]) -> SmallVec<[i64; 4]> {
        (1..=sizes.len())
            .map(|inner| sizes[inner..].iter().fold(1i64, |product, &size| product.wrapping_mul(size)))
            .collect()
    }

    /// The address that its pointer holds.
    pub fn pointer(&self) -> i64 {
        (self.buffer.address as i64).wrapping_add(self.shift)
    }

    /// Whether both view one buffer.
    pub fn shares_buffer_with(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.buffer, &other.buffer)
    }

    /// The position of an element, given a function from each dimension to its index.
    #[inline]
    pub fn locate(&self, mut index: impl FnMut(usize) -> Outcome<i64>) -> Outcome<i64> {
        let mut position = self.offset;
        for (dimension, (&size, &stride)) in self.sizes.iter().zip(&self.strides).enumerate() {
            let index = index(dimension)?;
            if !(0..size).contains(&index) {
                return Err(Halt::undefined(format_args!(
                    "the index {index} is out of bounds in dimension #{dimension}, whose size is {size}"
                )));
            }
            position = position.wrapping_add(index.wrapping_mul(stride));
        }
        Ok(position)
    }

    /// The position of every element, in row-major order.
    pub fn positions(&self) -> impl Iterator<Item = i64> {
        let count = self.sizes.iter().fold(1i64, |count, &size| count.saturating_mul(size.max(0)));
        (0..count).map(|flat| {
            let step = |(rest, position): (i64, i64), (size, stride): (&i64, &i64)| {
                (rest / size, position.wrapping_add((rest % size).wrapping_mul(*stride)))
            };
            self.sizes.iter().zip(&self.strides).rev().fold((flat, self.offset), step).1
        })
    }

    /// The width of an element, and its bytes within a buffer of `length`.
    #[inline]
    fn span(&self, position: i64, length: usize) -> Outcome<(u32, std::ops::Range<usize>)> {
        let Some((width, size)) = self.element.width().zip(self.element.size_in_bytes()) else {
            return Err(Halt::unsupported(format_args!("memory that holds {}", self.element)));
        };
        let start = self.shift.wrapping_add(position.wrapping_mul(size as i64)) as usize;
        match start.checked_add(width.div_ceil(8) as usize).filter(|&end| end <= length && self.is_reachable) {
            Some(end) => Ok((width, start..end)),
            None if self.buffer.lifetime.get() == Lifetime::Ended => Err(Halt::undefined("this memory has been freed")),
            None => Err(Halt::undefined("this view reaches outside the memory that it was made from")),
        }
    }

    /// Reads the element at a position.
    #[inline]
    pub fn load(&self, position: i64) -> Outcome<Number> {
        let bytes = self.buffer.bytes.borrow();
        let (width, span) = self.span(position, bytes.len())?;
        let bits = match <[u8; 8]>::try_from(&bytes[span.clone()]) {
            Ok(word) => Int::new(width, i64::from_le_bytes(word)),
            Err(_) => Int::from_bytes(width, &bytes[span]),
        };
        Ok(Number::from_bits(self.element, bits))
    }

    /// Writes the element at a position.
    #[inline]
    pub fn store(&self, position: i64, value: &Number) -> Outcome {
        if self.buffer.lifetime.get() == Lifetime::Constant {
            return Err(Halt::undefined("this memory is constant"));
        }
        let (mut bytes, bits) = (self.buffer.bytes.borrow_mut(), value.to_bits());
        let (_, span) = self.span(position, bytes.len())?;
        match &mut bytes[span] {
            word if word.len() == 8 => word.copy_from_slice(&bits.low_bits().to_le_bytes()),
            other => {
                let mut encoded = Vec::new();
                bits.write_bytes(&mut encoded);
                other.copy_from_slice(&encoded);
            }
        }
        Ok(())
    }

    /// Makes it undefined to write to the buffer from now on.
    pub fn freeze(&self) {
        self.buffer.lifetime.set(Lifetime::Constant);
    }
}

impl fmt::Display for MemRef {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = |position| self.load(position).map_or("?".into(), |number| Datum::Number(number).to_string());
        let mut elements: Vec<String> = self.positions().take(SHOWN_ELEMENTS).map(element).collect();
        elements.extend(self.positions().nth(SHOWN_ELEMENTS).map(|_| "...".into()));
        write!(formatter, "{} [{}]", Type::memref(&self.sizes, self.element), elements.join(", "))
    }
}
