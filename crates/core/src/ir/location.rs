//! Where something came from.

use crate::Attr;

/// A place in the text that was read, and the `loc(...)` written there, if any.
///
/// Diagnostics point at the place. `--mlir-print-debuginfo` prints the attribute, or else the place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    offset: u32,
    attr: Option<Attr>,
}

impl Location {
    /// Nowhere.
    pub const UNKNOWN: Self = Self { offset: u32::MAX, attr: None };

    /// A byte of the source.
    #[inline]
    pub fn at(offset: usize) -> Self {
        Self { offset: offset as u32, attr: None }
    }

    /// The same place, with a location attribute.
    pub fn with_attr(self, attr: Attr) -> Self {
        Self { attr: Some(attr), ..self }
    }

    /// The byte of the source, if it came from text.
    pub fn offset(self) -> Option<usize> {
        (self.offset != u32::MAX).then_some(self.offset as usize)
    }

    /// The location attribute, if one was given.
    pub fn attr(self) -> Option<Attr> {
        self.attr
    }
}
