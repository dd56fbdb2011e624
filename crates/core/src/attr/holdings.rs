//! Keeps the [large constants](super::blob) inside attributes alive.
//!
//! An *arena* is the `Ir` of one function or module.

use hashbrown::HashMap;

use super::blob::Blob;
use super::{Attr, AttrKind, DenseElements};
use crate::Ir;

/// A share of each large constant in some attributes.
#[derive(Clone, Default)]
pub(crate) struct Holdings {
    /// The attributes that have been searched, each with its blob if it is a constant itself.
    searched: HashMap<Attr, Option<Blob>>,
}

impl Holdings {
    /// Returns the attribute for `elements`, and holds it if it is large.
    pub(crate) fn intern(&mut self, elements: DenseElements<'_>) -> Attr {
        let (elements, _alive_until_held) = elements.into_shared();
        let attr = Attr::intern(AttrKind::Dense(elements));
        self.add(attr);
        attr
    }

    /// Holds each large constant in `attr`.
    #[track_caller]
    pub(crate) fn add(&mut self, attr: Attr) {
        if !attr.holds_blob() {
            return;
        }
        let mut pending = vec![attr];
        while let Some(attr) = pending.pop() {
            if !attr.holds_blob() || self.searched.contains_key(&attr) {
                continue;
            }
            let blob = match attr.kind() {
                AttrKind::Dense(elements) => elements.blob(),
                _ => None,
            };
            self.searched.insert(attr, blob);
            attr.kind().for_each_part(|part| pending.push(part));
        }
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.searched.extend(other.searched);
    }

    /// Holds the constants until the process ends.
    pub(super) fn keep_for_good(self) {
        for blob in self.searched.into_values() {
            std::mem::forget(blob);
        }
    }
}

impl Attr {
    /// Keeps the large constants in this attribute until the process ends. Call this if you use
    /// an attribute of a module after you have dropped that module.
    ///
    /// # Panics
    ///
    /// If one of them has been freed already.
    #[track_caller]
    pub fn keep(self) {
        let mut holdings = Holdings::default();
        holdings.add(self);
        holdings.keep_for_good();
    }
}

impl Ir {
    /// Returns the attribute for `elements`. If that is large, it is freed with the last arena that
    /// has held it, starting with this one. [`Attr::new`] would keep it until the process ends.
    pub fn dense_attribute(&mut self, elements: DenseElements<'_>) -> Attr {
        self.holdings.get_or_insert_default().intern(elements)
    }

    /// Takes a share of the large constants in an attribute that is being stored in this arena.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn hold(&mut self, attr: Option<Attr>) {
        if let Some(attr) = attr
            && attr.holds_blob()
        {
            self.hold_blobs(attr);
        }
    }

    #[cold]
    #[track_caller]
    fn hold_blobs(&mut self, attr: Attr) {
        self.holdings.get_or_insert_default().add(attr);
    }
}
