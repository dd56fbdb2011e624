//! Types and properties by their spelling, since a file repeats a few of them over and over.

use hashbrown::HashMap;

use super::Parser;
use crate::{Attr, Result, Type};

const LONGEST_SPELLING: usize = 128;
const MOST_SPELLINGS: usize = 4096;

#[derive(Default)]
pub(super) struct Spelled<'s> {
    pub types: HashMap<&'s [u8], Type>,
    pub properties: HashMap<&'s [u8], Attr>,
}

/// Where a spelling is guessed to end. A wrong guess is never remembered.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    /// With the first `>`.
    Angle,
    /// One byte after the first `}`.
    BraceAndAngle,
    /// Before the end of the line.
    Line,
}

impl Ending {
    #[inline]
    fn guess(self, rest: &[u8]) -> Option<&[u8]> {
        let (last, beyond) = match self {
            Self::Angle => (b'>', 1),
            Self::BraceAndAngle => (b'}', 2),
            Self::Line => (b'\n', 0),
        };
        rest.get(..memchr::memchr(last, &rest[..rest.len().min(LONGEST_SPELLING)])? + beyond)
    }
}

impl<'s> Parser<'s> {
    /// What `read` gives here, from `table` if it has read the same text before.
    #[inline]
    pub(super) fn remembered<T: Copy>(
        &mut self,
        table: impl for<'t> Fn(&'t mut Spelled<'s>) -> &'t mut HashMap<&'s [u8], T>,
        ending: Ending,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let start = self.token.start;
        let spelling = ending.guess(&self.source[start..]).unwrap_or_default();
        if let Some(&known) = table(&mut self.spelled).get(spelling) {
            self.jump(start + spelling.len());
            return Ok(known);
        }
        let expanded = self.aliases.expanded;
        let value = read(self)?;
        let table = table(&mut self.spelled);
        if self.previous_end == start + spelling.len()
            && self.aliases.expanded == expanded
            && table.len() < MOST_SPELLINGS
        {
            table.insert(spelling, value);
        }
        Ok(value)
    }
}
