//! Threads share the wait for fresh memory. The system provides each page when it is first written, which takes longer
//! than filling it.

use rayon::prelude::*;

const PAGE_BYTES: usize = 1 << 12;
/// Less than this is not worth a thread.
const SHARE_BYTES: usize = 1 << 18;

/// Makes room for `count` more rows, and writes `filler` to each page of that if it is large.
pub(crate) fn touch_room<T: Clone + Send + Sync>(table: &mut Vec<T>, count: usize, filler: &T) {
    table.reserve(count);
    if count * size_of::<T>() >= SHARE_BYTES / 2 && rayon::current_num_threads() > 1 {
        table.spare_capacity_mut()[..count].par_chunks_mut(SHARE_BYTES / size_of::<T>()).for_each(|share| {
            share.iter_mut().step_by(PAGE_BYTES / size_of::<T>()).for_each(|row| _ = row.write(filler.clone()));
        });
    }
}
