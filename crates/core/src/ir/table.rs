//! A number for each of some handles, in time and space that do not depend on how many others the arena has.

use std::marker::PhantomData;

use super::Handle;

const PAGE: usize = 64;
const ABSENT: u32 = u32::MAX;

/// A number below `u32::MAX` for each of some handles of one arena. It is nearly as fast as a vector, and work on one
/// nest of a huge function fills little of it.
#[derive(Clone, Debug)]
pub struct HandleTable<K> {
    /// A tree of three levels over the digits of a row. The first points at pages that point at pages of numbers.
    top: Vec<u32>,
    pages: Vec<[u32; PAGE]>,
    key: PhantomData<K>,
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
    /// The number of `key`, if it has one.
    #[inline]
    pub fn get(&self, key: K) -> Option<u32> {
        let row = key.index();
        let page = |page: u32| self.pages.get(page as usize);
        let middle = page(*self.top.get(row / PAGE / PAGE)?)?;
        Some(page(middle[row / PAGE % PAGE])?[row % PAGE]).filter(|&number| number != ABSENT)
    }

    /// Gives `key` a number.
    pub fn set(&mut self, key: K, number: u32) {
        let row = key.index();
        self.top
            .resize(self.top.len().max(row / PAGE / PAGE + 1), ABSENT);
        let middle = self.page_or_new(self.top[row / PAGE / PAGE]);
        self.top[row / PAGE / PAGE] = middle as u32;
        let leaf = self.page_or_new(self.pages[middle][row / PAGE % PAGE]);
        self.pages[middle][row / PAGE % PAGE] = leaf as u32;
        self.pages[leaf][row % PAGE] = number;
    }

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
        keys.into_iter()
            .zip(0..)
            .for_each(|(key, number)| table.set(key, number));
        table
    }
}
