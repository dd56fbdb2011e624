//! The indices of a box of elements.

use hir_core::SmallVec;
use hir_core::types::DYNAMIC;

use crate::{Halt, Outcome};

/// One number for each dimension: sizes, strides or indices.
pub type Sizes = SmallVec<[i64; 4]>;

/// Returns the number of elements in a box, which saturates. Halts if a size is negative.
pub(crate) fn element_count(sizes: &[i64]) -> Outcome<u64> {
    sizes.iter().try_fold(1u64, |count, &size| {
        let size = u64::try_from(size).map_err(|_| Halt::undefined("a size is negative"))?;
        Ok(count.saturating_mul(size))
    })
}

/// Whether a size, a stride or an offset is what a type declares. A dynamic one matches anything.
pub(crate) fn is_as_declared(declared: i64, actual: i64) -> bool {
    declared == DYNAMIC || declared == actual
}

/// Whether a box has the `declared` rank, and each of its sizes [`is_as_declared`].
pub(crate) fn has_declared_sizes(declared: &[i64], actual: &[i64]) -> bool {
    let mut pairs = declared.iter().zip(actual);
    declared.len() == actual.len()
        && pairs.all(|(&declared, &actual)| is_as_declared(declared, actual))
}

#[cold]
pub(crate) fn wrong_index_count() -> Halt {
    Halt::undefined("there is not one index for each dimension")
}

#[cold]
pub(crate) fn out_of_bounds(dimension: usize, index: i64, size: i64) -> Halt {
    Halt::undefined(format_args!(
        "the index {index} is out of bounds in dimension #{dimension}, whose size is {size}"
    ))
}

/// Yields the indices of every element of a box, in row-major order. A box of rank 0 has one
/// element.
///
/// It spends no fuel, so an op whose box is not that of a tensor or a vector pays for the walk with
/// [`Machine::spend`](crate::Machine::spend).
///
/// ```
/// use hir_interpreter::Indices;
///
/// let all: Vec<_> = Indices::new(&[2, 2]).map(|indices| indices.to_vec()).collect();
/// assert_eq!(all, [[0, 0], [0, 1], [1, 0], [1, 1]]);
/// ```
#[derive(Clone, Debug)]
pub struct Indices {
    sizes: Sizes,
    next: Option<Sizes>,
}

impl Indices {
    /// Starts at the first element of a box. A size that is not positive makes the box empty.
    pub fn new(sizes: &[i64]) -> Self {
        let next = if sizes.iter().all(|&size| size > 0) {
            Some(Sizes::from_elem(0, sizes.len()))
        } else {
            None
        };
        Self {
            sizes: sizes.into(),
            next,
        }
    }
}

impl Iterator for Indices {
    type Item = Sizes;

    #[inline]
    fn next(&mut self) -> Option<Sizes> {
        let next = self.next.as_mut()?;
        let current = Sizes::from_slice(next);
        for (index, &size) in next.iter_mut().zip(&self.sizes).rev() {
            *index += 1;
            if *index < size {
                return Some(current);
            }
            *index = 0;
        }
        self.next = None;
        Some(current)
    }
}
