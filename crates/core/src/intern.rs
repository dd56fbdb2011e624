//! The process-wide tables behind types, attributes, names and affine expressions.
//!
//! An entry is never freed, so an id is read with no lock and no context, and its entry is
//! `'static`. Ids depend on the order of insertion, and so must never decide the order of output.

use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

use foldhash::fast::FixedState;
use hashbrown::HashTable;

/// The number of separately locked hash tables.
const SHARDS: usize = 16;
/// The number of slots in the lock-free cache.
const RECENT: usize = 1024;
/// Ids stay below this, which leaves the top three bits of a handle for flags.
const ID_LIMIT: usize = 1 << 29;

/// A row of a shard. It holds the entry's hash, so that growing the shard reads no entry.
struct Row {
    hash: u32,
    id: u32,
}

/// Repeats a hash in both halves of a word, since a `HashTable` uses the high and the low bits.
#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

pub(crate) struct Interner<T, H = FixedState> {
    hasher: PhantomData<H>,
    entries: boxcar::Vec<T>,
    /// A cache of entries that were asked for more than once, which threads read without a lock. It
    /// is indexed by hash, and holds an id plus one, or 0 in an empty slot.
    recent: [AtomicU32; RECENT],
    /// The ids of all entries, by hash.
    shards: [Mutex<HashTable<Row>>; SHARDS],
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

    /// Returns the id of the entry that hashes as `key` does and that `is_same` accepts. If there
    /// is no such entry, `create` makes it. Ids fit 29 bits.
    pub(crate) fn intern(
        &self,
        key: impl Hash,
        is_same: impl Fn(&T) -> bool,
        create: impl FnOnce() -> T,
    ) -> u32 {
        let full_hash = H::default().hash_one(key);
        let hash = full_hash as u32;
        let recent = &self.recent[hash as usize % RECENT];
        if let Some(id) = recent.load(Ordering::Acquire).checked_sub(1)
            && is_same(self.get(id))
        {
            return id;
        }

        let shard = &self.shards[(full_hash >> 32) as usize % SHARDS];
        let mut table = shard.lock().unwrap_or_else(PoisonError::into_inner);
        let is_match = |row: &Row| row.hash == hash && is_same(self.get(row.id));
        if let Some(&Row { id, .. }) = table.find(widen(hash), is_match) {
            recent.store(id + 1, Ordering::Release);
            return id;
        }

        let id = self.entries.push(create());
        assert!(
            id < ID_LIMIT,
            "more than 2^29 distinct types, attributes or names"
        );
        let id = id as u32;
        table.insert_unique(widen(hash), Row { hash, id }, |row| widen(row.hash));
        id
    }
}

/// Copies `items` into memory that is never freed.
pub(crate) fn leak<T: Copy>(items: &[T]) -> &'static [T] {
    Box::leak(Box::from(items))
}
