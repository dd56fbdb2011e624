//! Hash tables that keep neighbouring keys together, so that a large table is still read mostly
//! from the cache.
//!
//! Handles that were created together are mostly used together. So are names that differ only at
//! their end, as `%k41` and `%k42` do.

use std::hash::{BuildHasher, BuildHasherDefault, Hasher};

use foldhash::fast::FixedState;

/// 2^64 divided by the golden ratio: the multiplier of Fibonacci hashing.
const GOLDEN_RATIO: u128 = 0x9e37_79b9_7f4a_7c15;
/// Keys that differ only in this many low bits form a run, and get adjacent buckets.
const RUN_BITS: u32 = 3;
/// hashbrown tells the keys in a group of buckets apart by a tag: the bits from this one up.
const TAG_SHIFT: u32 = 57;

/// A hash map that keeps neighbouring keys together. A key is one handle,
/// [`ArenaId`](crate::ArenaId), [`Name`](crate::Name) or string of bytes.
pub type HandleMap<K, V> = hashbrown::HashMap<K, V, BuildHasherDefault<HandleHasher>>;

/// A hash set that keeps neighbouring keys together. It takes the same keys as [`HandleMap`].
pub type HandleSet<K> = hashbrown::HashSet<K, BuildHasherDefault<HandleHasher>>;

/// A hasher that scatters runs of eight consecutive keys, instead of single keys.
#[derive(Default)]
pub struct HandleHasher(u64);

impl Hasher for HandleHasher {
    /// Hashes all but the last byte, which stays in the low bits so that similar names are
    /// neighbours.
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

    /// The table takes the bucket from the low bits and the tag from the high bits. The key's
    /// position in its run goes into both, so that neighbours are adjacent but have different tags.
    #[inline]
    fn finish(&self) -> u64 {
        let product = u128::from(self.0 >> RUN_BITS) * GOLDEN_RATIO;
        let run_hash = product as u64 ^ ((product >> 64) as u64).rotate_left(32);
        let position_in_run = self.0 & ((1 << RUN_BITS) - 1);

        let run_tag = run_hash >> (TAG_SHIFT + RUN_BITS);
        let tag = (run_tag << RUN_BITS) | position_in_run;
        let bucket = ((run_hash >> 32) << RUN_BITS) | position_in_run;
        (tag << TAG_SHIFT) | bucket
    }
}
