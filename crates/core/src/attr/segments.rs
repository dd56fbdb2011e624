//! Reads an array of sizes as consecutive ranges, as in the operands of each case of a switch.

use std::ops::Range;

use super::I32Array;
use crate::intern::Interner;

/// Up to this many sizes are summed whenever they are needed.
const FEW: usize = 64;

/// The running sums of a long array. With these, going through all its segments takes linear time.
struct RunningSums {
    sizes: &'static [i64],
    /// Where each segment starts.
    starts: Box<[usize]>,
}

static RUNNING_SUMS: Interner<RunningSums> = Interner::new();

impl I32Array<'static> {
    /// Reads the array as the sizes of consecutive segments, and returns the range of the segment
    /// at `position`. After the first call for an array, this takes constant time.
    ///
    /// # Panics
    ///
    /// If the array has no element at `position`.
    #[track_caller]
    pub fn segment(self, position: usize) -> Range<usize> {
        let sizes = self.0;
        let start = if position < FEW {
            sizes[..position].iter().sum::<i64>() as usize
        } else {
            segment_starts(sizes)[position]
        };
        start..start + sizes[position] as usize
    }
}

fn segment_starts(sizes: &'static [i64]) -> &'static [usize] {
    let compute = || {
        let mut starts = Vec::with_capacity(sizes.len());
        let mut start = 0;
        for &size in sizes {
            starts.push(start as usize);
            start += size;
        }
        RunningSums {
            sizes,
            starts: starts.into(),
        }
    };
    // The array never changes and is never freed, so its address identifies it.
    let is_same = |known: &RunningSums| std::ptr::eq(known.sizes, sizes);
    let id = RUNNING_SUMS.intern(sizes.as_ptr(), is_same, compute);
    &RUNNING_SUMS.get(id).starts
}
