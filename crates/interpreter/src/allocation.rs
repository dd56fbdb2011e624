//! Allocating and freeing buffers.
//!
//! The checker's buffers and the program's own lie in separate ranges of addresses, so that the
//! addresses of an input do not depend on what the program allocates.

use std::ops::Range;
use std::rc::Rc;

use hir_core::types::{DYNAMIC, Strides};
use hir_core::{SmallVec, Type};

use crate::buffer::{Buffer, Contents, element_size};
use crate::code::unsupported_type_name;
use crate::{Halt, HaltKind, Lifetime, Machine, MemRef, Outcome};

/// Every buffer starts at a multiple of this many bytes.
const PAGE_SIZE: u64 = 4096;
/// The address of the checker's first buffer.
const GIVEN_SPACE_START: u64 = 1 << 20;
/// The address of the program's first buffer, when addresses rise.
const OWN_SPACE_START: u64 = 1 << 30;
/// The address just past the program's first buffer, when addresses fall.
const OWN_SPACE_END: u64 = 7 << 28;
/// Reserving this many bytes takes one unit of fuel.
const BYTES_PER_FUEL: u64 = 256;

impl Machine<'_> {
    /// Allocates a buffer for a memref, or a dialect's reference, of type `ty`.
    ///
    /// `dynamic` holds the dynamic sizes and then, for a strided layout, the dynamic offset and
    /// strides. An offset or a stride that is missing there is that of a contiguous buffer.
    ///
    /// # Errors
    ///
    /// Halts if `ty` is not a strided memref of a supported element type, if a size is negative, or
    /// if memory or fuel runs out.
    pub fn allocate(&mut self, ty: Type, dynamic: &[i64], lifetime: Lifetime) -> Outcome<MemRef> {
        let unsupported =
            || Halt::unsupported(format_args!("memory of type {}", unsupported_type_name(ty)));
        let declared = ty.as_reference().ok_or_else(unsupported)?;
        let Strides { offset, strides } = declared.strides().ok_or_else(unsupported)?;
        let stored = self.program.mappings.stored_type(declared.element);
        let size = element_size(stored, self.index_bits()).ok_or_else(unsupported)?;

        let mut dynamic = dynamic.iter().copied();
        let mut resolve = |number: i64, default: i64| {
            if number == DYNAMIC {
                dynamic.next().unwrap_or(default)
            } else {
                number
            }
        };
        // A memref with strides is ranked, and so has a shape.
        let shape = declared.shape.unwrap_or_default();
        let sizes: SmallVec<[i64; 4]> = shape.iter().map(|&size| resolve(size, 0)).collect();
        if sizes.iter().any(|&size| size < 0) {
            return Err(Halt::undefined("a size is negative"));
        }
        let offset = resolve(offset, 0);
        let contiguous = MemRef::contiguous_strides(&sizes);
        let strides = match declared.layout {
            None => contiguous,
            Some(_) => strides
                .iter()
                .zip(contiguous)
                .map(|(&stride, default)| resolve(stride, default))
                .collect(),
        };

        let elements = reached_positions(offset, &sizes, &strides).end.max(0);
        let bytes = u64::try_from(elements.saturating_mul(size as i128)).unwrap_or(u64::MAX);
        Ok(MemRef {
            buffer: self.allocate_own(bytes, lifetime)?,
            shift: 0,
            element: declared.element,
            offset,
            sizes,
            strides,
            is_reachable: true,
        })
    }

    /// Allocates an unwritten buffer for the program.
    fn allocate_own(&mut self, bytes: u64, lifetime: Lifetime) -> Outcome<Rc<Buffer>> {
        self.reserve(bytes)?;
        self.log.has_allocated = true;

        let space = address_space_for(bytes);
        self.own_space += space;
        let address = if self.schedule.allocates_downwards {
            OWN_SPACE_END.wrapping_sub(self.own_space)
        } else {
            OWN_SPACE_START + self.own_space - space
        };

        let contents = Contents::unwritten(bytes as usize, self.schedule.filling);
        let buffer = Rc::new(Buffer::new(contents, lifetime, address, &self.program));
        if lifetime == Lifetime::Stack {
            self.stack.push(Rc::clone(&buffer));
        }
        Ok(buffer)
    }

    /// Allocates a zeroed buffer for the checker.
    pub(crate) fn allocate_given(&mut self, bytes: u64, lifetime: Lifetime) -> Outcome<Rc<Buffer>> {
        self.reserve(bytes)?;
        let address = GIVEN_SPACE_START + self.given_space;
        self.given_space += address_space_for(bytes);
        let contents = Contents::unwritten(bytes as usize, Some(0));
        Ok(Rc::new(Buffer {
            is_given: true,
            ..Buffer::new(contents, lifetime, address, &self.program)
        }))
    }

    /// Counts `bytes` against the memory limit, and spends the fuel for filling them.
    pub(crate) fn reserve(&mut self, bytes: u64) -> Outcome {
        self.make_room(bytes)?;
        self.allocated += bytes;
        Ok(())
    }

    /// Halts unless `bytes` more are within the memory limit, and spends the fuel for filling them.
    pub(crate) fn make_room(&mut self, bytes: u64) -> Outcome {
        let used = self.allocated + self.tensors.bytes.get();
        if bytes > self.limits.memory.saturating_sub(used) {
            let mebibytes = self.limits.memory >> 20;
            return Err(Halt::new(
                HaltKind::Exhausted,
                format_args!("the program needs more than {mebibytes} MiB"),
            ));
        }
        self.spend(bytes / BYTES_PER_FUEL)
    }

    /// Frees the buffer of `memref`.
    ///
    /// # Errors
    ///
    /// Halts if the buffer is not on the heap, or has been freed already.
    pub fn free(&mut self, memref: &MemRef) -> Outcome {
        match memref.buffer.lifetime.get() {
            Lifetime::Heap => self.end_lifetime(&memref.buffer),
            Lifetime::Ended => return Err(Halt::undefined("this memory has been freed already")),
            _ => return Err(Halt::undefined("this memory is not on the heap")),
        }
        Ok(())
    }

    /// Ends the lifetime of `buffer`, and releases its memory.
    pub(crate) fn end_lifetime(&mut self, buffer: &Buffer) {
        buffer.lifetime.set(Lifetime::Ended);
        self.allocated -= buffer.contents.take().bytes.len() as u64;
    }

    /// Frees the buffers on the stack above `height`.
    pub(crate) fn release_stack(&mut self, height: usize) {
        for buffer in self.stack.split_off(height) {
            self.end_lifetime(&buffer);
        }
    }
}

/// Returns the address space that a buffer takes: whole pages, with at least one byte to spare.
fn address_space_for(bytes: u64) -> u64 {
    (bytes + 1).next_multiple_of(PAGE_SIZE)
}

/// Returns the smallest range that holds the position of every element of a layout.
pub(crate) fn reached_positions(offset: i64, sizes: &[i64], strides: &[i64]) -> Range<i128> {
    if sizes.contains(&0) {
        return 0..0;
    }
    let element_count = sizes
        .iter()
        .try_fold(1i64, |count, &size| count.checked_mul(size));
    if element_count.is_none() {
        // Contiguous strides wrap for a buffer this large.
        return 0..i128::MAX;
    }

    let mut positions = i128::from(offset)..i128::from(offset) + 1;
    for (&size, &stride) in sizes.iter().zip(strides) {
        let distance = i128::from(size - 1) * i128::from(stride);
        positions.start = positions.start.saturating_add(distance.min(0));
        positions.end = positions.end.saturating_add(distance.max(0));
    }
    positions
}
