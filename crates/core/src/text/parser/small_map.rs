//! A map for the names in one dictionary or affine map. There are seldom more than a few, and
//! searching those is faster than allocating a hash table.

use std::hash::Hash;

use hashbrown::HashMap;

use super::ShortList;

pub(super) struct SmallMap<K, V> {
    /// The first entries, as many as need no allocation.
    first: ShortList<(K, V)>,
    others: Option<HashMap<K, V>>,
}

impl<K, V> Default for SmallMap<K, V> {
    fn default() -> Self {
        Self {
            first: ShortList::new(),
            others: None,
        }
    }
}

impl<K: Copy + Eq + Hash, V: Copy> SmallMap<K, V> {
    pub(super) fn get(&self, key: K) -> Option<V> {
        match self.first.iter().find(|(known, _)| *known == key) {
            Some(&(_, value)) => Some(value),
            None => self.others.as_ref()?.get(&key).copied(),
        }
    }

    /// Adds an entry, unless `key` has a value already, which is then returned.
    pub(super) fn insert(&mut self, key: K, value: V) -> Option<V> {
        if let Some(earlier) = self.get(key) {
            return Some(earlier);
        }
        if self.first.len() < self.first.inline_size() {
            self.first.push((key, value));
        } else {
            self.others.get_or_insert_default().insert(key, value);
        }
        None
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = K> {
        let others = self.others.iter().flat_map(HashMap::keys);
        self.first.iter().map(|(key, _)| key).chain(others).copied()
    }
}
