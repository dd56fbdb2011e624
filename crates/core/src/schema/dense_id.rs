//! Numbers for schemas and interfaces, which index the tables of a registry.

use std::sync::atomic::{AtomicUsize, Ordering};

const UNASSIGNED: usize = usize::MAX;

/// A small number that is given out on first use. Schemas and interfaces are numbered separately.
#[doc(hidden)]
pub struct DenseId(AtomicUsize);

impl DenseId {
    #[expect(clippy::new_without_default, reason = "it is only ever a static")]
    pub const fn new() -> Self {
        Self(AtomicUsize::new(UNASSIGNED))
    }

    #[inline]
    pub fn of_interface(&self) -> usize {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        self.get(&COUNT)
    }

    #[inline]
    pub(super) fn of_schema(&self) -> usize {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        self.get(&COUNT)
    }

    #[inline]
    fn get(&self, count: &AtomicUsize) -> usize {
        match self.0.load(Ordering::Relaxed) {
            UNASSIGNED => self.assign(count),
            id => id,
        }
    }

    #[cold]
    fn assign(&self, count: &AtomicUsize) -> usize {
        let fresh = count.fetch_add(1, Ordering::Relaxed);
        match self
            .0
            .compare_exchange(UNASSIGNED, fresh, Ordering::Relaxed, Ordering::Relaxed)
        {
            Ok(_) => fresh,
            Err(assigned_by_other_thread) => assigned_by_other_thread,
        }
    }
}
