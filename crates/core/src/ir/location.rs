//! Source locations of ops and block arguments.

use std::fmt;

use crate::Attr;

const NO_OFFSET: u32 = u32::MAX;
const NO_ATTR: u32 = 0;

/// A byte offset in the source text, and the `loc(...)` attribute written there, if any.
///
/// Diagnostics point at the offset. `--mlir-print-debuginfo` prints the attribute, or else the
/// position in the source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Location {
    /// The byte offset in the source, or `NO_OFFSET`.
    offset: u32,
    /// The id of the location attribute, or `NO_ATTR`. While a file is being parsed, this may
    /// instead encode a [late alias](Self::with_late_alias).
    attr: u32,
}

impl Location {
    /// The location that has neither an offset nor an attribute.
    pub const UNKNOWN: Self = Self {
        offset: NO_OFFSET,
        attr: NO_ATTR,
    };

    /// Returns the location of the byte at `offset` in the source.
    #[inline]
    pub fn at(offset: usize) -> Self {
        Self {
            offset: offset as u32,
            attr: NO_ATTR,
        }
    }

    /// Returns this location with a location attribute.
    pub fn with_attr(self, attr: Attr) -> Self {
        Self {
            attr: attr.id(),
            ..self
        }
    }

    /// Returns this location with a placeholder attribute, for an alias that is used before its
    /// definition. `key + 1` must be below 2^31, where the ids of attributes start.
    pub(crate) fn with_late_alias(self, key: u32) -> Self {
        Self {
            attr: key + 1,
            ..self
        }
    }

    /// Returns the key that was given to [`Self::with_late_alias`], if any.
    pub(crate) fn late_alias(self) -> Option<u32> {
        if self.attr == NO_ATTR || self.attr().is_some() {
            return None;
        }
        Some(self.attr - 1)
    }

    /// Returns the byte offset in the source, if the location came from text.
    pub fn offset(self) -> Option<usize> {
        (self.offset != NO_OFFSET).then_some(self.offset as usize)
    }

    /// Returns the location attribute, if one was given.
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
