//! Shares work among threads.
//!
//! A list of items is [split] into runs, and each run is one thread's task. Results come back in the
//! order of the runs, so no output depends on which thread finishes first.
//!
//! Fetching a small function from another core's cache can take longer than printing it. So each
//! run has an [`Affinity`], and a thread takes the runs whose data it has before it takes others.

use std::collections::VecDeque;
use std::num::NonZeroU16;
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::{Scope, Yield};

/// About how many ops one thread works on at a time.
pub(crate) const RUN_WEIGHT: usize = 1024;

/// A lighter run does not end where the affinity of the items changes.
const LEAST_RUN_WEIGHT: usize = RUN_WEIGHT / 8;

/// For each thread, this many of the runs that wait are open to choice. A [`stream`] has no more
/// than those under way.
const RUNS_AHEAD: usize = 4;

/// The thread that is likely to have some data in its cache, if one is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Affinity(Option<NonZeroU16>);

impl Affinity {
    /// Returns the affinity of data that this thread has just written.
    pub(crate) fn current() -> Self {
        Self(rayon::current_thread_index().and_then(|index| NonZeroU16::new(index as u16 + 1)))
    }
}

/// How much work an item is, and where that is best done.
#[derive(Clone, Copy)]
pub(crate) struct Load {
    /// How many ops the item is worth.
    pub weight: usize,
    pub affinity: Affinity,
}

impl Load {
    /// Returns the load of an item that suits every thread.
    pub(crate) fn anywhere(weight: usize) -> Self {
        Self {
            weight,
            affinity: Affinity::default(),
        }
    }
}

/// The items that one thread works on at a time.
pub(crate) struct Run<T> {
    pub items: T,
    affinity: Affinity,
}

impl<T> Run<T> {
    /// Returns a run that suits every thread.
    pub(crate) fn anywhere(items: T) -> Self {
        Self {
            items,
            affinity: Affinity::default(),
        }
    }

    /// Returns a run of other items, with the same affinity.
    pub(crate) fn map<U>(self, convert: impl FnOnce(T) -> U) -> Run<U> {
        Run {
            items: convert(self.items),
            affinity: self.affinity,
        }
    }
}

/// Whether there is more than one thread to share work among.
pub(crate) fn are_available() -> bool {
    count() > 1
}

/// Returns how many threads there are.
pub(crate) fn count() -> usize {
    rayon::current_num_threads()
}

/// Cuts a list of items with these `loads` into runs of about `weight` each, and returns the length
/// of each run.
fn run_lengths(loads: impl Iterator<Item = Load>, weight: usize) -> Vec<Run<usize>> {
    let mut runs = Vec::new();
    let mut run = Run::anywhere(0);
    let mut run_weight = 0;
    for load in loads {
        let has_affinity = load.affinity != Affinity::default();
        let is_foreign = has_affinity && load.affinity != run.affinity;
        if run_weight >= weight || (is_foreign && run_weight >= LEAST_RUN_WEIGHT) {
            runs.push(std::mem::replace(&mut run, Run::anywhere(0)));
            run_weight = 0;
        }
        if has_affinity {
            run.affinity = load.affinity;
        }
        run.items += 1;
        run_weight += load.weight;
    }
    runs.push(run);
    runs
}

/// Cuts `items` into runs of about `weight` each.
pub(crate) fn split<T>(
    mut items: &[T],
    load: impl Fn(&T) -> Load,
    weight: usize,
) -> Vec<Run<&[T]>> {
    let runs = run_lengths(items.iter().map(load), weight);
    let mut take = |length| items.split_off(..length).unwrap_or_default();
    runs.into_iter().map(|run| run.map(&mut take)).collect()
}

/// Like [`split`], for items that are to be edited.
pub(crate) fn split_mut<T>(
    mut items: &mut [T],
    load: impl Fn(&T) -> Load,
    weight: usize,
) -> Vec<Run<&mut [T]>> {
    let runs = run_lengths(items.iter().map(load), weight);
    let mut take = |length| items.split_off_mut(..length).unwrap_or_default();
    runs.into_iter().map(|run| run.map(&mut take)).collect()
}

/// Returns what `work` gives for each run.
pub(crate) fn map<T: Send, R: Send>(runs: Vec<Run<T>>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let work = &work;
    let mut results: Vec<Option<R>> = runs.iter().map(|_| None).collect();
    let backlog = Backlog::default();
    rayon::in_place_scope(|scope| {
        for (run, result) in runs.into_iter().zip(&mut results) {
            let task = |items| -> Task<'_> { Box::new(move || *result = Some(work(items))) };
            backlog.submit(scope, run.map(task));
        }
    });
    drop(backlog);
    results.into_iter().flatten().collect()
}

/// Gives `consume` what `work` gives for each run, in order and on this thread. Only a few results
/// are held at a time.
pub(crate) fn stream<T: Send, R: Send>(
    runs: Vec<Run<T>>,
    work: impl Fn(T) -> R + Sync,
    mut consume: impl FnMut(R),
) {
    let work = &work;
    let backlog = Backlog::default();
    rayon::in_place_scope(|scope| {
        let mut starting = runs.into_iter().map(|run| {
            let (sender, receiver) = sync_channel(1);
            let task = |items| -> Task<'_> { Box::new(move || _ = sender.send(work(items))) };
            backlog.submit(scope, run.map(task));
            receiver
        });
        let mut started: VecDeque<_> = starting.by_ref().take(RUNS_AHEAD * count()).collect();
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

type Task<'a> = Box<dyn FnOnce() + Send + 'a>;

/// The tasks that no thread has started, in order.
#[derive(Default)]
struct Backlog<'a>(Mutex<VecDeque<Run<Task<'a>>>>);

impl<'a> Backlog<'a> {
    /// Adds a task. The pool gets one job for each task, but a job chooses its task only when it
    /// has a thread.
    fn submit<'scope>(&'scope self, scope: &Scope<'scope>, task: Run<Task<'a>>) {
        lock(&self.0).push_back(task);
        scope.spawn(|_| {
            if let Some(task) = self.claim() {
                task();
            }
        });
    }

    /// Takes out a task near the front that suits this thread, or else the first.
    fn claim(&self) -> Option<Task<'a>> {
        let suitable = [Affinity::current(), Affinity::default()];
        let mut waiting = lock(&self.0);
        let mut open = waiting.iter().take(RUNS_AHEAD * count());
        let position = open.position(|task| suitable.contains(&task.affinity));
        Some(waiting.remove(position.unwrap_or(0))?.items)
    }
}

/// A value for each thread, which that thread keeps from one run to the next.
pub(crate) struct PerThread<T>(Vec<Mutex<Option<T>>>);

impl<T> PerThread<T> {
    pub(crate) fn new() -> Self {
        Self((0..count()).map(|_| Mutex::new(None)).collect())
    }

    fn own(&self) -> MutexGuard<'_, Option<T>> {
        lock(&self.0[rayon::current_thread_index().unwrap_or(0) % self.0.len()])
    }

    /// Takes out the value that this thread has kept, if any.
    pub(crate) fn take(&self) -> Option<T> {
        self.own().take()
    }

    pub(crate) fn keep(&self, value: T) {
        *self.own() = Some(value);
    }
}

/// Locks `mutex`, whose value no panic can leave half changed.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
