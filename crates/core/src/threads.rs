//! Shares read-only work among threads, for the parser, the verifier and the printer.
//!
//! Results come back in the order of the work, so no output depends on which thread finishes first.

use std::ops::Range;

use rayon::prelude::*;

/// Work is uneven, so each thread gets several shares, and one that finishes early takes over more.
const SHARES_PER_THREAD: usize = 8;

/// Whether there is more than one thread to share work among.
pub(crate) fn are_available() -> bool {
    rayon::current_num_threads() > 1
}

/// Divides `0..count` into consecutive ranges, and returns what `work` gives for each.
pub(crate) fn map_shares<T: Send>(count: usize, work: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
    let shares = SHARES_PER_THREAD * rayon::current_num_threads();
    let length = count.div_ceil(shares).max(1);
    let starts = (0..count).into_par_iter().step_by(length);
    starts
        .map(|start| work(start..count.min(start + length)))
        .collect()
}

/// Returns what `work` gives for each item.
pub(crate) fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync + Send) -> Vec<R> {
    items.par_iter().map(work).collect()
}
