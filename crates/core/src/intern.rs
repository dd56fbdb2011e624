//! The process-wide tables behind types, attributes, names and affine expressions.
//!
//! An entry is never freed, so an id is read with no lock and no context, and its entry is
//! `'static`. Ids depend on the order of insertion, and so must never decide the order of output.
//!
//! Moving a cache line from one core to another costs more than a lookup does. So a thread
//! writes its new entries to pages of its own and has a cache of its own, and no lock shares a line
//! with anything else.

use std::cell::Cell;
use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, OnceLock};

use bumpalo::Bump;
use foldhash::fast::FixedState;
use hashbrown::HashTable;

/// The number of separately locked hash tables.
const SHARDS: usize = 64;
/// The number of entries in a page.
const PAGE: usize = 64;
/// The number of threads that can each fill a page of their own.
const WRITERS: usize = 16;
/// Ids have this many bits, which leaves the others of a handle for flags.
pub(crate) const ID_BITS: u32 = 27;
/// The number of slots in a thread's cache.
const RECENT_SLOTS: usize = 4096;

thread_local! {
    /// The entries that this thread has asked for lately, of any interner, by their hash.
    static RECENT: [Cell<Row>; RECENT_SLOTS] =
        const { [const { Cell::new(Row { hash: 0, id: 0 }) }; RECENT_SLOTS] };
    /// The memory for the parts of entries, apart from the heap that this thread keeps writing to.
    static PARTS: &'static Bump = Box::leak(Box::default());
}

/// An entry's id with its hash, so that neither growing a table nor a failed lookup reads entries.
#[derive(Clone, Copy)]
struct Row {
    hash: u32,
    id: u32,
}

/// Repeats a hash in both halves of a word, since a `HashTable` uses the high and the low bits.
#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// Where an entry is filed.
#[derive(Clone, Copy)]
struct Address {
    shard: usize,
    hash: u32,
}

impl Address {
    #[inline]
    fn of(hash: u64) -> Self {
        Self {
            shard: (hash >> 32) as usize % SHARDS,
            hash: hash as u32,
        }
    }
}

/// A mutex with a cache line to itself.
#[repr(align(64))]
struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    fn lock(&self) -> MutexGuard<'_, T> {
        crate::threads::lock(&self.0)
    }
}

pub(crate) struct Interner<T, H = FixedState> {
    hasher: PhantomData<H>,
    pages: boxcar::Vec<Box<[OnceLock<T>; PAGE]>>,
    /// The ids that are left on the page which each thread is filling.
    free_ids: [Lock<Range<usize>>; WRITERS],
    /// The ids of all entries, by hash.
    shards: [Lock<HashTable<Row>>; SHARDS],
}

impl<T, H: BuildHasher + Default> Interner<T, H> {
    pub(crate) const fn new() -> Self {
        Self {
            hasher: PhantomData,
            pages: boxcar::Vec::new(),
            free_ids: [const { Lock(Mutex::new(0..0)) }; WRITERS],
            shards: [const { Lock(Mutex::new(HashTable::new())) }; SHARDS],
        }
    }

    #[inline]
    pub(crate) fn get(&self, id: u32) -> &T {
        self.try_get(id).expect("the id is of this interner")
    }

    #[inline(always)]
    fn try_get(&self, id: u32) -> Option<&T> {
        self.pages.get(id as usize / PAGE)?[id as usize % PAGE].get()
    }

    /// Returns the id of the entry that hashes as `key` does and that `is_same` accepts. If there
    /// is no such entry, `create` makes it.
    #[inline]
    pub(crate) fn intern(
        &self,
        key: impl Hash,
        is_same: impl Fn(&T) -> bool,
        create: impl FnOnce() -> T,
    ) -> u32 {
        let address = Address::of(H::default().hash_one(key));
        let slot = address.hash as usize % RECENT_SLOTS;
        let recent = RECENT.with(|recent| recent[slot].get());
        if recent.hash == address.hash && self.try_get(recent.id).is_some_and(&is_same) {
            return recent.id;
        }
        let id = self.find_or_create(address, is_same, create);
        let hash = address.hash;
        RECENT.with(|recent| recent[slot].set(Row { hash, id }));
        id
    }

    #[inline(never)]
    fn find_or_create(
        &self,
        Address { shard, hash }: Address,
        is_same: impl Fn(&T) -> bool,
        create: impl FnOnce() -> T,
    ) -> u32 {
        let mut rows = self.shards[shard].lock();
        let is_match = |row: &Row| row.hash == hash && is_same(self.get(row.id));
        if let Some(row) = rows.find(widen(hash), is_match) {
            return row.id;
        }
        let id = self.store(create());
        rows.insert_unique(widen(hash), Row { hash, id }, |row| widen(row.hash));
        id
    }

    /// Puts a new entry on this thread's page, and returns its id.
    fn store(&self, entry: T) -> u32 {
        let writer = rayon::current_thread_index().unwrap_or(0) % WRITERS;
        let mut free_ids = self.free_ids[writer].lock();
        if free_ids.is_empty() {
            let page = self.pages.push(Box::new([const { OnceLock::new() }; PAGE]));
            assert!(
                page < (1 << ID_BITS) / PAGE,
                "more than 2^27 distinct types, attributes or names"
            );
            *free_ids = page * PAGE..(page + 1) * PAGE;
        }
        let id = free_ids.start;
        free_ids.start += 1;
        self.pages[id / PAGE][id % PAGE].get_or_init(|| entry);
        id as u32
    }
}

/// Copies `items` into memory that is never freed.
pub(crate) fn leak<T: Copy>(items: &[T]) -> &'static [T] {
    PARTS.with(|&parts| parts.alloc_slice_copy(items))
}

/// Moves `item` into memory that is never freed.
pub(crate) fn leak_one<T>(item: T) -> &'static T {
    PARTS.with(|&parts| parts.alloc(item))
}
