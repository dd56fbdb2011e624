//! The process-wide tables behind types, attributes, names and affine expressions.
//!
//! An entry is never freed, so an id is read with no lock and no context, and what it points at is
//! `'static`. Ids depend on the order of insertion, and so must never decide the order of output.

use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

use foldhash::fast::FixedState;
use hashbrown::HashTable;

const SHARDS: usize = 16;
const RECENT: usize = 1024;

pub(crate) struct Interner<T, H = FixedState> {
    hasher: PhantomData<H>,
    entries: boxcar::Vec<T>,
    /// By hash, one more than the id of an entry that was asked for again. Threads find these without taking a lock.
    recent: [AtomicU32; RECENT],
    /// Each row is the hash of an entry and its id, so that growing reads no entry.
    shards: [Mutex<HashTable<(u32, u32)>>; SHARDS],
}

impl<T, H: BuildHasher + Default> Interner<T, H> {
    pub(crate) const fn new() -> Self {
        Self {
            hasher: PhantomData,
            entries: boxcar::Vec::new(),
            recent: [const { AtomicU32::new(0) }; RECENT],
            shards: [const { Mutex::new(HashTable::new()) }; SHARDS],
        }
    }

    #[inline]
    pub(crate) fn get(&self, id: u32) -> &T {
        &self.entries[id as usize]
    }

    /// The id of the entry that `is_same` accepts, which `own` makes if there is none. Ids fit 29 bits.
    pub(crate) fn intern(
        &self,
        key: impl Hash,
        is_same: impl Fn(&T) -> bool,
        own: impl FnOnce() -> T,
    ) -> u32 {
        let full = H::default().hash_one(key);
        let hash = full as u32;
        let shard = &self.shards[(full >> 32) as usize % SHARDS];
        let recent = &self.recent[hash as usize % RECENT];
        if let Some(id) = recent
            .load(Ordering::Acquire)
            .checked_sub(1)
            .filter(|&id| is_same(self.get(id)))
        {
            return id;
        }
        let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let mut table = shard.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&(_, id)) = table.find(spread(hash), |&(other, id)| {
            other == hash && is_same(self.get(id))
        }) {
            recent.store(id + 1, Ordering::Release);
            return id;
        }
        let id = self.entries.push(own());
        assert!(
            id < 1 << 29,
            "more than 2^29 distinct types, attributes or names"
        );
        table.insert_unique(spread(hash), (hash, id as u32), |&(hash, _)| spread(hash));
        id as u32
    }
}

pub(crate) fn leak<T: Copy>(items: &[T]) -> &'static [T] {
    Box::leak(Box::from(items))
}
