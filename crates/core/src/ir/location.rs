//! Where something came from.

use std::fmt;

use crate::Attr;

/// A place in the text that was read, and the `loc(...)` written there, if any.
///
/// Diagnostics point at the place. `--mlir-print-debuginfo` prints the attribute, or else the place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Location {
    offset: u32,
    /// The id of its attribute, or 0. While a file is being read, it may be a [late alias](Self::with_late_alias).
    attr: u32,
}

impl Location {
    /// Nowhere.
    pub const UNKNOWN: Self = Self {
        offset: u32::MAX,
        attr: 0,
    };

    /// A byte of the source.
    #[inline]
    pub fn at(offset: usize) -> Self {
        Self {
            offset: offset as u32,
            attr: 0,
        }
    }

    /// The same place, with a location attribute.
    pub fn with_attr(self, attr: Attr) -> Self {
        Self {
            attr: attr.id(),
            ..self
        }
    }

    /// The same place, with the attribute of the alias that is named at `offset` but is not defined yet.
    pub(crate) fn with_late_alias(self, offset: u32) -> Self {
        Self {
            attr: offset + 1,
            ..self
        }
    }

    pub(crate) fn late_alias(self) -> Option<u32> {
        self.attr.checked_sub(1).filter(|_| self.attr().is_none())
    }

    /// The byte of the source, if it came from text.
    pub fn offset(self) -> Option<usize> {
        (self.offset != u32::MAX).then_some(self.offset as usize)
    }

    /// The location attribute, if one was given.
    pub fn attr(self) -> Option<Attr> {
        Attr::from_id(self.attr)
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Location")
            .field("offset", &self.offset)
            .field("attr", &self.attr())
            .finish()
    }
}
