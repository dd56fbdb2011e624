//! The views through which programs reach buffers.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::rc::Rc;

use hir_core::shape::wrapping_product;
use hir_core::types::Strides;
use hir_core::{SmallVec, Type};

use crate::buffer::{Buffer, Contents, Misfit, Requirement, element_size};
use crate::indices::{has_declared_sizes, is_as_declared, out_of_bounds};
use crate::mapping::Encoding;
use crate::{Datum, Halt, Lifetime, Outcome};

/// How many elements of a memref or a tensor are shown.
const SHOWN_ELEMENTS: usize = 32;

/// A strided view of a buffer.
///
/// The *position* of an element is its distance, in elements, from the view's pointer.
#[derive(Clone, Debug)]
pub struct MemRef {
    pub(crate) buffer: Rc<Buffer>,
    /// The distance in bytes from the start of the buffer to the view's pointer.
    pub shift: i64,
    /// The type of the elements.
    pub element: Type,
    /// The position of the first element.
    pub offset: i64,
    /// The size of each dimension.
    pub sizes: SmallVec<[i64; 4]>,
    /// The distance in elements between neighbours in each dimension.
    pub strides: SmallVec<[i64; 4]>,
    /// Whether the elements may be accessed. Those of a view that extends past its source may not.
    pub is_reachable: bool,
}

impl MemRef {
    /// Returns the row-major strides for `sizes`.
    pub fn contiguous_strides(sizes: &[i64]) -> SmallVec<[i64; 4]> {
        let stride = |inner| wrapping_product(&sizes[inner..]);
        (1..=sizes.len()).map(stride).collect()
    }

    /// Returns the address that the view's pointer holds.
    pub fn pointer(&self) -> i64 {
        (self.buffer.address as i64).wrapping_add(self.shift)
    }

    /// Returns the type as which the buffer holds the elements.
    #[inline]
    pub(crate) fn stored_type(&self) -> Type {
        self.buffer.mappings.stored_type(self.element)
    }

    /// Returns the distance in bytes from one position to the next.
    #[inline]
    pub(crate) fn element_size(&self) -> Outcome<usize> {
        element_size(self.stored_type(), self.buffer.index_bits)
            .ok_or_else(|| Halt::unsupported(format_args!("memory that holds {}", self.element)))
    }

    /// Returns the offset in the buffer of the element at `position`, where each element takes
    /// `size` bytes.
    #[inline]
    pub(crate) fn byte_at(&self, position: i64, size: usize) -> i64 {
        self.shift.wrapping_add(position.wrapping_mul(size as i64))
    }

    /// Returns the number of elements, which saturates.
    pub fn element_count(&self) -> u64 {
        self.sizes.iter().fold(1u64, |count, &size| {
            count.saturating_mul(size.max(0) as u64)
        })
    }

    /// Whether the first element lies at a multiple of `alignment` bytes.
    pub fn is_aligned_to(&self, alignment: u64) -> bool {
        self.check_alignment(self.offset, Some(alignment)).is_ok()
    }

    /// Whether `self` and `other` are views of one buffer.
    pub fn shares_buffer_with(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.buffer, &other.buffer)
    }

    /// Whether some byte belongs to an element of both views.
    ///
    /// # Errors
    ///
    /// Halts if the views share a buffer, and memory cannot hold the element type of either.
    pub fn overlaps(&self, other: &Self) -> Outcome<bool> {
        if !self.shares_buffer_with(other) {
            return Ok(false);
        }
        let size = self.element_size()?;
        let other_size = other.element_size()?;
        let starts: BTreeSet<_> = self
            .positions()
            .map(|position| self.byte_at(position, size))
            .collect();
        Ok(other.positions().any(|position| {
            let start = other.byte_at(position, other_size);
            let overlapping_starts =
                start.saturating_sub(size as i64 - 1)..start.saturating_add(other_size as i64);
            starts.range(overlapping_starts).next().is_some()
        }))
    }

    /// Records on the buffer that this view failed a requirement, unless an earlier one has.
    #[cold]
    fn note_misfit(&self, required: Requirement) {
        self.buffer
            .misfit
            .borrow_mut()
            .get_or_insert_with(|| Misfit {
                sizes: self.sizes.clone(),
                required,
            });
    }

    /// Whether `index` is in bounds in `dimension`.
    #[inline]
    pub fn has_index(&self, dimension: usize, index: i64) -> bool {
        if index >= self.sizes[dimension] {
            self.note_misfit(Requirement::AtLeast {
                dimension,
                size: index.saturating_add(1),
            });
        }
        (0..self.sizes[dimension]).contains(&index)
    }

    /// Whether the view has these sizes and strides. Dynamic ones match anything.
    pub fn has_layout(&self, sizes: &[i64], strides: Option<Strides>) -> bool {
        // The stride of a dimension with one element is never used, and an empty view uses none.
        let has_strides = |declared: &Strides| {
            let has_stride = |dimension: usize| {
                self.sizes[dimension] == 1
                    || is_as_declared(declared.strides[dimension], self.strides[dimension])
            };
            self.sizes.contains(&0)
                || (is_as_declared(declared.offset, self.offset)
                    && (0..sizes.len()).all(has_stride))
        };

        let fits =
            has_declared_sizes(sizes, &self.sizes) && strides.as_ref().is_none_or(has_strides);
        if !fits {
            self.note_misfit(Requirement::Exactly {
                sizes: sizes.into(),
                strides,
            });
        }
        fits
    }

    /// Returns the position of an element. `index` gives the element's index in each dimension.
    ///
    /// # Errors
    ///
    /// Halts if `index` halts, or gives an index that is out of bounds.
    #[inline]
    pub fn locate(&self, mut index: impl FnMut(usize) -> Outcome<i64>) -> Outcome<i64> {
        let mut position = self.offset;
        for (dimension, (&size, &stride)) in self.sizes.iter().zip(&self.strides).enumerate() {
            let index = index(dimension)?;
            if !self.has_index(dimension, index) {
                return Err(out_of_bounds(dimension, index, size));
            }
            position = position.wrapping_add(index.wrapping_mul(stride));
        }
        Ok(position)
    }

    /// Yields the position of every element, in row-major order.
    pub fn positions(&self) -> impl Iterator<Item = i64> {
        let count = i64::try_from(self.element_count()).unwrap_or(i64::MAX);
        (0..count).map(|number| self.nth_position(number))
    }

    /// Returns the position of the element at `number` in row-major order.
    #[inline]
    fn nth_position(&self, number: i64) -> i64 {
        let mut rest = number;
        let mut position = self.offset;
        for (&size, &stride) in self.sizes.iter().zip(&self.strides).rev() {
            position = position.wrapping_add((rest % size).wrapping_mul(stride));
            rest /= size;
        }
        position
    }

    /// Returns the bytes of the element at `position`, and halts unless they lie within a buffer of
    /// `length` bytes.
    #[inline]
    pub(crate) fn span(&self, position: i64, length: usize) -> Outcome<Range<usize>> {
        let size = self.element_size()?;
        let start = self.byte_at(position, size) as usize;
        match start.checked_add(size) {
            Some(end) if end <= length && self.is_reachable => Ok(start..end),
            _ => Err(self.out_of_reach_halt()),
        }
    }

    #[cold]
    fn out_of_reach_halt(&self) -> Halt {
        if self.buffer.lifetime.get() == Lifetime::Ended {
            return Halt::undefined("this memory has been freed");
        }
        self.note_misfit(Requirement::Room);
        Halt::undefined("this view reaches outside the memory that it was made from")
    }

    /// Halts unless the element at `position` lies at a multiple of `alignment`, which by default
    /// is the greatest power of two that divides the element's size.
    #[inline]
    pub(crate) fn check_alignment(&self, position: i64, alignment: Option<u64>) -> Outcome {
        if alignment.is_none() && self.shift == 0 {
            return Ok(());
        }
        let size = self.element_size()?;
        let alignment = alignment.unwrap_or(1 << size.trailing_zeros());
        let byte = self.byte_at(position, size).cast_unsigned();
        if byte.is_multiple_of(alignment) {
            Ok(())
        } else {
            Err(Halt::undefined(format_args!(
                "the address is not a multiple of {alignment}"
            )))
        }
    }

    /// Reads the element at `position`.
    ///
    /// # Errors
    ///
    /// Halts if the element lies outside the buffer, if the buffer has been freed, or if a stored
    /// memref is read as a number.
    #[inline]
    pub fn load(&self, position: i64) -> Outcome<Datum> {
        let contents = self.buffer.contents.borrow();
        let span = self.span(position, contents.bytes.len())?;
        let mappings = &self.buffer.mappings;
        let Some(encoding) = mappings.encoding(self.element) else {
            return contents.read(self.element, span.start, self.buffer.index_bits);
        };
        let number = contents.read(encoding.number, span.start, self.buffer.index_bits)?;
        mappings.raise(encoding.mapping, self.element, &[number])
    }

    /// Writes the element at `position`.
    ///
    /// # Errors
    ///
    /// Halts if the element lies outside the buffer, or if the buffer is constant or has been
    /// freed.
    #[inline]
    pub fn store(&self, position: i64, value: &Datum) -> Outcome {
        if self.buffer.lifetime.get() == Lifetime::Constant {
            return Err(Halt::undefined("this memory is constant"));
        }
        let mut contents = self.buffer.contents.borrow_mut();
        let span = self.span(position, contents.bytes.len())?;
        self.write(&mut contents, span, value)
    }

    /// Writes an element to the bytes of `span`, in the form in which the buffer holds it.
    #[inline]
    pub(crate) fn write(
        &self,
        contents: &mut Contents,
        span: Range<usize>,
        value: &Datum,
    ) -> Outcome {
        let mappings = &self.buffer.mappings;
        match mappings.encoding(self.element) {
            Some(Encoding { number, mapping }) => {
                let lowered = mappings.lower(mapping, self.element, value, &[number])?;
                contents.write(number, span, &lowered[0]);
            }
            None => contents.write(self.element, span, value),
        }
        Ok(())
    }

    /// Writes zero to every byte of the buffer.
    pub fn fill_with_zeros(&self) {
        let mut contents = self.buffer.contents.borrow_mut();
        *contents = Contents::unwritten(contents.bytes.len(), Some(0));
    }

    /// Makes it undefined to write to the buffer from now on.
    pub fn freeze(&self) {
        self.buffer.lifetime.set(Lifetime::Constant);
    }
}

impl fmt::Display for MemRef {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = |position| {
            self.load(position)
                .map_or("?".into(), |datum| datum.to_string())
        };
        let ty = Type::memref(&self.sizes, self.element);
        write_elements(formatter, ty, self.positions().map(element))
    }
}

/// Writes the type of a memref or a tensor, and its first elements. The alternate form has all.
pub(crate) fn write_elements(
    formatter: &mut fmt::Formatter<'_>,
    ty: Type,
    mut elements: impl Iterator<Item = String>,
) -> fmt::Result {
    let most = if formatter.alternate() {
        usize::MAX
    } else {
        SHOWN_ELEMENTS
    };
    let mut shown: Vec<String> = elements.by_ref().take(most).collect();
    if elements.next().is_some() {
        shown.push("...".into());
    }
    write!(formatter, "{ty} [{}]", shown.join(", "))
}
