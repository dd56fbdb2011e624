//! Caches the text of some types and attributes, since a file repeats a few of them over and over.

use std::ops::Range;

use hashbrown::HashMap;

use super::Printer;
use super::aliases::Item;

/// The longest spelling that is worth caching.
const MAX_SPELLING_BYTES: usize = 128;
/// The most spellings that one printer caches.
const MAX_SPELLINGS: usize = 1024;

#[derive(Default)]
pub(super) struct Spellings {
    /// Where in `text` each item is spelled.
    ranges: HashMap<Item, Range<u32>>,
    text: Vec<u8>,
}

impl Spellings {
    fn get(&self, item: Item) -> Option<&[u8]> {
        let range = self.ranges.get(&item)?;
        Some(&self.text[range.start as usize..range.end as usize])
    }

    fn insert(&mut self, item: Item, spelling: &[u8]) {
        if spelling.len() > MAX_SPELLING_BYTES {
            return;
        }
        if self.ranges.len() == MAX_SPELLINGS {
            self.ranges.clear();
            self.text.clear();
        }
        let start = self.text.len() as u32;
        self.text.extend_from_slice(spelling);
        self.ranges.insert(item, start..self.text.len() as u32);
    }
}

impl Printer<'_> {
    /// Prints an item that contains no alias, from the cache if possible.
    pub(super) fn remembered(&mut self, item: Item) -> &mut Self {
        if self.aliases.is_collecting() {
            return self;
        }
        if let Some(spelling) = self.spellings.get(item) {
            self.out.extend_from_slice(spelling);
            return self;
        }
        let start = self.out.len();
        self.spelled_out(item);
        self.spellings.insert(item, &self.out[start..]);
        self
    }
}
