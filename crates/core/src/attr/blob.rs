//! The bytes of large constants, which are freed with the last arena that has held them.
//!
//! An *arena* is the `Ir` of one function or module.
//!
//! All other data of attributes is interned for good. An [`Attr`] is a plain id that owns nothing,
//! so a large `dense<...>` attribute holds just a [`BlobKey`], and each arena that is given such an
//! attribute takes a share of the bytes. Equal bytes have one key, so attributes still compare by
//! identity.

use std::hash::BuildHasher;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, Weak};

use foldhash::quality::FixedState;
use hashbrown::HashMap;

/// A constant with at least this many bytes is a blob. Smaller ones are not worth the bookkeeping.
pub(super) const SMALLEST_BLOB: usize = 1024;

/// A share of a large constant's bytes. They are a `Vec`, so that a weak reference keeps none.
pub(crate) type Blob = Arc<Vec<u8>>;

/// Identifies a blob. The key is the hash of the bytes, or the next free number if another blob has
/// that key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct BlobKey(u64);

type Blobs = HashMap<BlobKey, Weak<Vec<u8>>>;

fn blobs() -> MutexGuard<'static, Blobs> {
    static BLOBS: LazyLock<Mutex<Blobs>> = LazyLock::new(Mutex::default);
    BLOBS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl BlobKey {
    /// Returns the key of `bytes`, and a share of them. They are freed once no share is left.
    pub(super) fn intern(bytes: &[u8]) -> (Self, Blob) {
        let mut key = Self(FixedState::default().hash_one(bytes));
        let fresh = Arc::new(bytes.to_vec());
        let mut blobs = blobs();
        while let Some(known) = blobs.get(&key).and_then(Weak::upgrade) {
            if known == fresh {
                return (key, known);
            }
            key.0 = key.0.wrapping_add(1);
        }
        blobs.insert(key, Arc::downgrade(&fresh));
        (key, fresh)
    }

    /// Returns another share of the bytes.
    #[track_caller]
    pub(super) fn share(self) -> Blob {
        let blob = blobs().get(&self).and_then(Weak::upgrade);
        blob.expect(
            "this large constant was freed with the last module that held it; \
             call `Attr::keep` before dropping that module",
        )
    }
}
