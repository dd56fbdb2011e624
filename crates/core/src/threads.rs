//! Shares read-only work among threads, for the parser, the verifier and the printer.
//!
//! Results come back in the order of the work, so no output depends on which thread finishes first.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::mpsc::{Receiver, sync_channel};

use rayon::Yield;
use rayon::prelude::*;

/// Work is uneven, so each thread gets several shares, and one that finishes early takes over more.
const SHARES_PER_THREAD: usize = 8;

/// How many items of a [`stream`] are under way for each thread.
const ITEMS_AHEAD: usize = 4;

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

/// Whether `test` holds for any item.
pub(crate) fn any<T: Sync>(items: &[T], test: impl Fn(&T) -> bool + Sync + Send) -> bool {
    items.par_iter().any(test)
}

/// Gives `consume` what `work` gives for each item, in order and on this thread. Only a few results
/// are held at a time.
pub(crate) fn stream<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
    mut consume: impl FnMut(R),
) {
    let work = &work;
    let window = ITEMS_AHEAD * rayon::current_num_threads();
    rayon::in_place_scope_fifo(|scope| {
        let mut starting = items.iter().map(|item| {
            let (sender, receiver) = sync_channel(1);
            scope.spawn_fifo(move |_| _ = sender.send(work(item)));
            receiver
        });
        let mut started: VecDeque<_> = starting.by_ref().take(window).collect();
        // A result is missing only after a panic, which the scope passes on.
        while let Some(result) = started.pop_front().and_then(work_until_received) {
            started.extend(starting.next());
            consume(result);
        }
    });
}

/// Waits for a result. A thread of the pool does other work meanwhile.
fn work_until_received<R>(receiver: Receiver<R>) -> Option<R> {
    loop {
        if let Ok(result) = receiver.try_recv() {
            return Some(result);
        }
        if rayon::yield_now() != Some(Yield::Executed) {
            return receiver.recv().ok();
        }
    }
}
