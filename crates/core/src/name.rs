//! Interned strings.

use std::borrow::Cow;
use std::fmt;
use std::hash::BuildHasherDefault;

use crate::HandleHasher;
use crate::intern::{Interner, leak};

static NAMES: Interner<&'static [u8], BuildHasherDefault<HandleHasher>> = Interner::new();

/// An interned string of any bytes: a symbol, a dictionary key or the content of a string
/// attribute.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name(u32);

impl Name {
    /// Interns `text`.
    pub fn new(text: impl AsRef<[u8]>) -> Self {
        let bytes = text.as_ref();
        Self(NAMES.intern(bytes, |known| *known == bytes, || leak(bytes)))
    }

    /// Returns the name's index in its interner.
    #[inline]
    pub(crate) fn index(self) -> u32 {
        self.0
    }

    #[inline]
    pub(crate) fn from_index(index: u32) -> Self {
        Self(index)
    }

    /// Returns the exact content.
    #[inline]
    pub fn bytes(self) -> &'static [u8] {
        NAMES.get(self.0)
    }

    /// Returns the content, with replacement characters where it is not UTF-8.
    pub fn text(self) -> Cow<'static, str> {
        String::from_utf8_lossy(self.bytes())
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl PartialEq<&str> for Name {
    fn eq(&self, text: &&str) -> bool {
        self.bytes() == text.as_bytes()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text().fmt(formatter)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text().fmt(formatter)
    }
}
