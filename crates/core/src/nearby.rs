//! Hash tables that keep neighbours together, so that a large one is still read mostly from the cache.
//!
//! Handles that were made together are mostly used together. So are names that differ only at their end, as `%k41` and
//! `%k42` do.

use std::hash::{BuildHasher, BuildHasherDefault, Hasher};

use foldhash::fast::FixedState;

/// A map that keeps neighbours together. A key is one handle, [`ArenaId`](crate::ArenaId), [`Name`](crate::Name) or
/// string of bytes.
pub type HandleMap<K, V> = hashbrown::HashMap<K, V, BuildHasherDefault<HandleHasher>>;

/// The same as a set.
pub type HandleSet<K> = hashbrown::HashSet<K, BuildHasherDefault<HandleHasher>>;

/// Scatters runs of eight keys, and not single keys.
#[derive(Default)]
pub struct HandleHasher(u64);

impl Hasher for HandleHasher {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        if let Some((&last, stem)) = bytes.split_last() {
            let mut hasher = FixedState::with_seed(self.0).build_hasher();
            hasher.write(stem);
            self.0 = hasher.finish() << 8 | u64::from(last);
        }
    }

    #[inline]
    fn write_u32(&mut self, part: u32) {
        self.write_u64(part.into());
    }

    #[inline]
    fn write_usize(&mut self, part: usize) {
        self.write_u64(part as u64);
    }

    #[inline]
    fn write_u64(&mut self, part: u64) {
        self.0 = self.0.wrapping_add(part);
    }

    /// The table takes the place from the low bits, and what tells neighbours apart from the high ones.
    #[inline]
    fn finish(&self) -> u64 {
        let product = u128::from(self.0 >> 3) * 0x9e37_79b9_7f4a_7c15;
        let run = product as u64 ^ ((product >> 64) as u64).rotate_left(32);
        let row = self.0 & 7;
        (run >> 60 << 60) | row << 57 | (run >> 32) << 3 | row
    }
}
