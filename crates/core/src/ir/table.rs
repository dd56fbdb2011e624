//! A sparse table from handles to numbers, whose cost depends on the handles in it and not on the
//! size of the arena.

use std::marker::PhantomData;

use super::Handle;

/// The number of entries in a page.
const PAGE: usize = 64;
/// The entry for a missing number or a missing page.
const ABSENT: u32 = u32::MAX;

/// Maps some handles of one arena to numbers below `u32::MAX`.
///
/// The table is nearly as fast as a vector, but stays small when a pass works on one loop nest of a
/// huge function.
#[derive(Clone, Debug)]
pub struct HandleTable<K> {
    /// The root of a three-level radix tree over a handle's index. Its entries are indices of
    /// middle pages, whose entries are indices of leaf pages, which hold the numbers.
    top: Vec<u32>,
    /// The middle pages and the leaf pages.
    pages: Vec<[u32; PAGE]>,
    key: PhantomData<K>,
}

/// The entry that a handle selects at each level of the radix tree.
struct Path {
    top: usize,
    middle: usize,
    leaf: usize,
}

impl Path {
    #[inline]
    fn to(key: impl Handle) -> Self {
        let row = key.index();
        Self {
            top: row / PAGE / PAGE,
            middle: row / PAGE % PAGE,
            leaf: row % PAGE,
        }
    }
}

impl<K> Default for HandleTable<K> {
    fn default() -> Self {
        Self {
            top: Vec::new(),
            pages: Vec::new(),
            key: PhantomData,
        }
    }
}

impl<K: Handle> HandleTable<K> {
    /// Returns the number of `key`, if it has one.
    #[inline]
    pub fn get(&self, key: K) -> Option<u32> {
        let path = Path::to(key);
        let middle = *self.top.get(path.top)?;
        let leaf = self.pages.get(middle as usize)?[path.middle];
        let number = self.pages.get(leaf as usize)?[path.leaf];
        (number != ABSENT).then_some(number)
    }

    /// Sets the number of `key`.
    pub fn set(&mut self, key: K, number: u32) {
        let path = Path::to(key);
        if path.top >= self.top.len() {
            self.top.resize(path.top + 1, ABSENT);
        }

        let middle = self.page_or_new(self.top[path.top]);
        self.top[path.top] = middle as u32;
        let leaf = self.page_or_new(self.pages[middle][path.middle]);
        self.pages[middle][path.middle] = leaf as u32;
        self.pages[leaf][path.leaf] = number;
    }

    /// Returns `page`, or the index of a new page if `page` is `ABSENT`.
    fn page_or_new(&mut self, page: u32) -> usize {
        if page != ABSENT {
            return page as usize;
        }
        self.pages.push([ABSENT; PAGE]);
        self.pages.len() - 1
    }
}

impl<K: Handle> FromIterator<K> for HandleTable<K> {
    /// Numbers the keys from 0.
    fn from_iter<I: IntoIterator<Item = K>>(keys: I) -> Self {
        let mut table = Self::default();
        for (key, number) in keys.into_iter().zip(0..) {
            table.set(key, number);
        }
        table
    }
}
