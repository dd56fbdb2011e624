//! The table of the names that are in scope.
//!
//! Most names are numbers that lie close together, and index a table directly. Most others fit a machine word.

use crate::text::lexer::{NO_NUMBER, Token, next_token};
use crate::{Handle, HandleMap, Ir, Location, Value};

/// How far below the first number of a function its others may start. In the generic form they go on across functions.
const SLACK: u32 = 2048;
/// Marks the offset of a name among numbers.
const SPELLED: u32 = 1 << 31;

/// `%name` or `%name#1`, read but not looked up yet.
#[derive(Clone, Copy, Debug)]
pub struct ValueName {
    pub(super) start: u32,
    end: u32,
    pub(super) member: u32,
    /// As its token has it.
    number: u32,
}

impl ValueName {
    #[inline(always)]
    pub(super) fn new(token: Token) -> Self {
        Self {
            start: token.start as u32,
            end: token.end as u32,
            member: 0,
            number: token.number,
        }
    }

    /// Where it is written.
    pub fn location(self) -> Location {
        Location::at(self.start as usize)
    }

    pub(super) fn with_member(self, member: u32) -> Self {
        Self { member, ..self }
    }

    #[inline]
    pub(super) fn spelling(self, source: &[u8]) -> &[u8] {
        &source[self.start as usize..self.end as usize]
    }
}

/// The consecutive values that one name stands for.
#[derive(Clone, Copy)]
pub(super) struct Group {
    pub first: Value,
    pub size: u32,
}

/// Where a name is kept.
enum Key<'s> {
    Row(usize),
    Short(u64),
    Long(&'s [u8]),
}

#[derive(Default)]
pub(super) struct Scope<'s> {
    /// A group of no values is a name that is not defined.
    rows: Vec<Group>,
    /// The number of the first row.
    base: u32,
    /// The position of the first name that is a number. Only while there is none can the base move.
    first_numbered: Option<usize>,
    /// It keeps the table smaller than the text.
    most_rows: u32,
    short: HandleMap<u64, Group>,
    long: HandleMap<&'s [u8], Group>,
    /// The row or else the offset of each name, in the order of their definitions.
    defined: Vec<u32>,
}

impl<'s> Scope<'s> {
    pub(super) fn new(text_length: usize) -> Self {
        Self {
            most_rows: (text_length / 16) as u32 + SLACK,
            ..Self::default()
        }
    }

    /// How many names are in scope.
    pub(super) fn len(&self) -> usize {
        self.defined.len()
    }

    #[inline(always)]
    fn key(&self, source: &'s [u8], name: ValueName) -> Key<'s> {
        let row = name.number.wrapping_sub(self.base);
        let length = name.end - name.start - 1;
        if row < self.most_rows {
            return Key::Row(row as usize);
        } else if length > 8 {
            return Key::Long(name.spelling(source));
        }
        Key::Short(match source[name.start as usize + 1..].first_chunk() {
            Some(&bytes) => u64::from_be_bytes(bytes) >> (64 - 8 * length),
            None => name.spelling(source)[1..]
                .iter()
                .fold(0, |word, &byte| word << 8 | u64::from(byte)),
        })
    }

    #[inline(always)]
    pub(super) fn get(&self, source: &'s [u8], name: ValueName) -> Option<Group> {
        match self.key(source, name) {
            Key::Row(row) => self.rows.get(row).filter(|group| group.size > 0),
            Key::Short(word) => self.short.get(&word),
            Key::Long(spelling) => self.long.get(spelling),
        }
        .copied()
    }

    /// The value of `ir` that `name` stands for, if it has been defined.
    #[inline(always)]
    pub(super) fn lookup(&self, source: &'s [u8], ir: &Ir, name: ValueName) -> Option<Value> {
        let group = self
            .get(source, name)
            .filter(|group| name.member < group.size && group.first.is_live(ir))?;
        Some(ir.handle(group.first.index() as u32 + name.member))
    }

    /// Returns what the name stood for before.
    #[inline]
    pub(super) fn insert(
        &mut self,
        source: &'s [u8],
        name: ValueName,
        group: Group,
    ) -> Option<Group> {
        if name.number != NO_NUMBER && self.first_numbered.is_none() {
            (self.base, self.first_numbered) =
                (name.number.saturating_sub(SLACK), Some(self.defined.len()));
        }
        let key = self.key(source, name);
        self.defined.push(if let Key::Row(row) = key {
            row as u32
        } else {
            SPELLED | name.start
        });
        match key {
            Key::Row(row) => {
                if row >= self.rows.len() {
                    self.rows.resize(row + 256, Group { size: 0, ..group });
                }
                Some(std::mem::replace(&mut self.rows[row], group))
                    .filter(|earlier| earlier.size > 0)
            }
            Key::Short(word) => self.short.insert(word, group),
            Key::Long(spelling) => self.long.insert(spelling, group),
        }
    }

    /// Forgets all but the first `count` names.
    pub(super) fn truncate(&mut self, source: &'s [u8], count: usize) {
        for &entry in &self.defined[count..] {
            let spelled =
                |offset: u32| self.key(source, ValueName::new(next_token(source, offset as usize)));
            match entry
                .checked_sub(SPELLED)
                .map_or(Key::Row(entry as usize), spelled)
            {
                Key::Row(row) => self.rows[row].size = 0,
                Key::Short(word) => _ = self.short.remove(&word),
                Key::Long(spelling) => _ = self.long.remove(spelling),
            }
        }
        self.defined.truncate(count);
        self.first_numbered = self.first_numbered.filter(|&position| position < count);
    }
}
