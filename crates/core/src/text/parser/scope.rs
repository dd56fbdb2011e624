//! The table of the value names that are in scope.
//!
//! Most names are numbers that lie close together, and these index a table directly. Most other
//! names fit a machine word, and are hashed as one.

use crate::text::lexer::{NO_NUMBER, Token, next_token};
use crate::{Handle, HandleMap, Ir, Location, Value};

/// How far below a function's first numbered name the rows begin. The base is not simply zero,
/// because in the generic form the numbers continue across functions.
const SLACK: u32 = 2048;
/// Marks an entry of [`Scope::defined`] as an offset in the source rather than a row.
const SPELLED: u32 = 1 << 31;
/// The entry of [`Scope::defined`] for a name that fits a word.
const SHORT: u32 = u32::MAX;
/// How far past the row that is needed the table grows.
const ROW_GROWTH: usize = 256;
/// The table has at most one row for this many bytes of text, beside the slack.
const BYTES_PER_ROW: usize = 16;

/// `%name` or `%name#1`, read but not looked up yet.
#[derive(Clone, Copy, Debug)]
pub struct ValueName {
    pub(super) start: u32,
    end: u32,
    /// The number after the `#`, or 0 if there is none.
    pub(super) member: u32,
    /// The [number](Token::number) of the name's token.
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

    /// Returns where the name is written.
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

impl Group {
    /// Returns the value at `position`. The group must belong to `ir`.
    #[inline(always)]
    pub(super) fn member(self, ir: &Ir, position: u32) -> Value {
        ir.handle(self.first.index() as u32 + position)
    }
}

/// The table that a name is kept in, with the name's key there.
enum Key<'s> {
    Row(usize),
    Short(u64),
    Long(&'s [u8]),
}

#[derive(Default)]
pub(super) struct Scope<'s> {
    /// The numbered names, from `base` on. An empty group marks a name that is not defined.
    rows: Vec<Group>,
    /// The number of the first row.
    base: u32,
    /// The position in `defined` of the first numbered name. `base` may move only while this is
    /// `None`.
    first_numbered: Option<usize>,
    /// The limit on rows, which keeps the table smaller than the text.
    max_rows: u32,
    /// The names that fit a word, by their packed bytes.
    short: HandleMap<u64, Group>,
    /// All other names, by their spelling.
    long: HandleMap<&'s [u8], Group>,
    /// The row of each name, or [`SHORT`], or its offset marked with [`SPELLED`], in the order of
    /// their definitions.
    defined: Vec<u32>,
    /// The word for each [`SHORT`] in `defined`.
    defined_short: Vec<u64>,
}

impl<'s> Scope<'s> {
    pub(super) fn new(text_length: usize) -> Self {
        Self {
            max_rows: (text_length / BYTES_PER_ROW) as u32 + SLACK,
            ..Self::default()
        }
    }

    /// Returns how many names are in scope.
    pub(super) fn len(&self) -> usize {
        self.defined.len()
    }

    #[inline(always)]
    fn key(&self, source: &'s [u8], name: ValueName) -> Key<'s> {
        let row = name.number.wrapping_sub(self.base);
        if row < self.max_rows {
            return Key::Row(row as usize);
        }
        let length = name.end - name.start - 1;
        if length > u64::BITS / 8 {
            return Key::Long(name.spelling(source));
        }
        // Load a whole word and shift out the excess, unless the text ends too soon for that.
        let packed = match source[name.start as usize + 1..].first_chunk() {
            Some(&bytes) => u64::from_be_bytes(bytes) >> (u64::BITS - 8 * length),
            None => name.spelling(source)[1..]
                .iter()
                .fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        Key::Short(packed)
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

    /// Returns the value that `name` stands for, if it is defined and belongs to `ir`.
    #[inline(always)]
    pub(super) fn lookup(&self, source: &'s [u8], ir: &Ir, name: ValueName) -> Option<Value> {
        let group = self.get(source, name)?;
        if name.member >= group.size || !group.first.is_live(ir) {
            return None;
        }
        Some(group.member(ir, name.member))
    }

    /// Defines `name`, and returns the group that it stood for before, if any.
    #[inline]
    pub(super) fn insert(
        &mut self,
        source: &'s [u8],
        name: ValueName,
        group: Group,
    ) -> Option<Group> {
        if name.number != NO_NUMBER && self.first_numbered.is_none() {
            self.base = name.number.saturating_sub(SLACK);
            self.first_numbered = Some(self.defined.len());
        }
        let key = self.key(source, name);
        let entry = match key {
            Key::Row(row) => row as u32,
            Key::Short(word) => {
                self.defined_short.push(word);
                SHORT
            }
            Key::Long(_) => SPELLED | name.start,
        };
        self.defined.push(entry);
        match key {
            Key::Row(row) => {
                if row >= self.rows.len() {
                    self.rows
                        .resize(row + ROW_GROWTH, Group { size: 0, ..group });
                }
                let earlier = std::mem::replace(&mut self.rows[row], group);
                if earlier.size > 0 {
                    Some(earlier)
                } else {
                    None
                }
            }
            Key::Short(word) => self.short.insert(word, group),
            Key::Long(spelling) => self.long.insert(spelling, group),
        }
    }

    /// Forgets all but the first `count` names.
    pub(super) fn truncate(&mut self, source: &'s [u8], count: usize) {
        for &entry in &self.defined[count..] {
            match entry {
                SHORT => {
                    if let Some(word) = self.defined_short.pop() {
                        self.short.remove(&word);
                    }
                }
                SPELLED.. => {
                    let name = next_token(source, (entry - SPELLED) as usize);
                    self.long.remove(&source[name.start..name.end]);
                }
                row => self.rows[row as usize].size = 0,
            }
        }
        self.defined.truncate(count);
        self.first_numbered = self.first_numbered.filter(|&position| position < count);
    }
}
