//! The table of the names under which one arena's values and blocks are printed.
//!
//! An *arena* is the `Ir` of one function or module.
//!
//! [`numbering`](super::numbering) or [`kept_names`](super::kept_names) fills it.

use std::io::Write;
use std::num::NonZeroU32;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::{Handle, Ir, Op, Value};

pub(super) type Spelling = SmallVec<[u8; 24]>;

/// A name without its sigil. Nearly all names are short enough to be held inline, ready to be
/// copied out.
///
/// The last byte is the length of an inline name, or [`Self::LONG`].
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Label(pub [u8; 8]);

impl Label {
    /// The label of a value or a block that has no name, because it lies outside the IR being
    /// printed.
    pub(super) const UNKNOWN: Self = Self([0; 8]);
    /// The length byte of a label whose first four bytes are an index into [`Names::spellings`].
    const LONG: u8 = u8::MAX;
    /// The index of the length byte.
    const LENGTH_BYTE: usize = 7;
    /// The longest name that is held inline.
    pub(super) const MAX_INLINE: u8 = Self::LENGTH_BYTE as u8;

    #[inline]
    pub(super) fn length(self) -> u8 {
        self.0[Self::LENGTH_BYTE]
    }
}

/// The names in one arena.
#[derive(Clone, Default)]
pub(super) struct Names {
    pub values: Vec<Label>,
    /// For each result that shares a name, its position in the group, counted from 1. This is empty
    /// if no results share a name.
    members: Vec<Option<NonZeroU32>>,
    pub blocks: Vec<Label>,
    /// The position of each block in its region.
    pub block_order: Vec<u32>,
    /// The names that are too long for a label.
    spellings: Vec<Spelling>,
    /// The names in the arenas directly inside, by slot.
    pub inner: Vec<Inner>,
}

/// The names in a nested arena, as far as the enclosing arena has worked them out.
#[derive(Clone)]
pub(super) enum Inner {
    Known(Arc<Names>),
    /// The names are assigned when the arena is printed. They depend only on where the numbers
    /// start.
    Pending(Counters),
}

impl Names {
    /// Returns a table for `ir` in which nothing has a name yet.
    pub(super) fn unknown(ir: &Ir) -> Self {
        let mut names = Self::default();
        names.reset(ir);
        names
    }

    /// Makes this an [unknown](Self::unknown) table for `ir`, in the memory that it has.
    pub(super) fn reset(&mut self, ir: &Ir) {
        fn refill<T: Clone>(table: &mut Vec<T>, length: usize, filler: T) {
            table.clear();
            table.resize(length, filler);
        }
        let pending = Inner::Pending(Counters::default());
        refill(&mut self.values, ir.value_capacity(), Label::UNKNOWN);
        refill(&mut self.blocks, ir.block_capacity(), Label::UNKNOWN);
        refill(&mut self.block_order, ir.block_capacity(), 0);
        refill(&mut self.inner, ir.slot_count(), pending);
        self.members.clear();
        self.spellings.clear();
    }

    /// Returns the label for `spelling`.
    pub(super) fn spell(&mut self, spelling: &[u8]) -> Label {
        let mut label = Label::UNKNOWN;
        if spelling.len() <= Label::MAX_INLINE.into() {
            label.0[..spelling.len()].copy_from_slice(spelling);
            label.0[Label::LENGTH_BYTE] = spelling.len() as u8;
        } else {
            label.0[..4].copy_from_slice(&(self.spellings.len() as u32).to_le_bytes());
            label.0[Label::LENGTH_BYTE] = Label::LONG;
            self.spellings.push(spelling.into());
        }
        label
    }

    /// Returns the label for `stem` followed by `number`.
    #[inline(always)]
    pub(super) fn number(&mut self, stem: &str, mut number: u32) -> Label {
        let digits = number.checked_ilog10().unwrap_or(0) as usize + 1;
        let length = stem.len() + digits;
        if length > Label::MAX_INLINE.into() {
            return self.spell(format!("{stem}{number}").as_bytes());
        }

        // Build the label in a register, from its last byte to its first.
        let mut packed = 0;
        for _ in 0..digits {
            packed = packed << 8 | u64::from(b'0' + (number % 10) as u8);
            number /= 10;
        }
        for byte in stem.bytes().rev() {
            packed = packed << 8 | u64::from(byte);
        }
        packed |= (length as u64) << (8 * Label::LENGTH_BYTE);
        Label(packed.to_le_bytes())
    }

    pub(super) fn spelling<'a>(&'a self, label: &'a Label) -> &'a [u8] {
        match label.0 {
            [a, b, c, d, .., Label::LONG] => {
                &self.spellings[u32::from_le_bytes([a, b, c, d]) as usize]
            }
            _ => &label.0[..label.length().into()],
        }
    }

    /// Makes each unnamed result of `op` share the name of the result before it.
    pub(super) fn group_results(&mut self, ir: &Ir, op: Op) {
        let results = op.results(ir);
        let mut group_start = 0;
        // The first result always has a name, and starts the first group.
        for (position, result) in results.clone().enumerate().skip(1) {
            if self.values[result.index()] == Label::UNKNOWN {
                self.values[result.index()] = self.values[results.at(group_start).index()];
                self.members.resize(self.values.len(), None);
                self.members[results.at(group_start).index()] = NonZeroU32::new(1);
                self.members[result.index()] = NonZeroU32::new((position - group_start + 1) as u32);
            } else {
                group_start = position;
            }
        }
    }

    /// Returns the `1` of `%name#1`, if `value` shares its name with other results.
    #[inline]
    pub(super) fn member(&self, value: Value) -> Option<u32> {
        Some(self.members.get(value.index())?.as_ref()?.get() - 1)
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Counters {
    /// The number of the next `%0`.
    pub value: u32,
    /// The number of the next `%arg0`.
    pub argument: u32,
    /// The next suffix for a name that is taken, as in `%c1_0`.
    pub conflict: u32,
}

/// Returns the name that an op asks for, made valid: a byte that cannot be in a name becomes `_`,
/// and a name that is empty or starts with a digit gets a leading `_`.
pub(super) fn sanitized(wanted: std::fmt::Arguments<'_>) -> Spelling {
    let mut spelling = Spelling::new();
    match wanted.as_str() {
        Some(literal) => spelling.extend_from_slice(literal.as_bytes()),
        None => _ = spelling.write_fmt(wanted),
    }
    for byte in &mut spelling {
        if !byte.is_ascii_alphanumeric() && !b"$.-".contains(byte) {
            *byte = b'_';
        }
    }
    if spelling.first().is_none_or(u8::is_ascii_digit) {
        spelling.insert(0, b'_');
    }
    spelling
}

pub(super) fn with_suffix(stem: &[u8], suffix: u32) -> Spelling {
    let mut spelling = Spelling::from_slice(stem);
    spelling.push(b'_');
    spelling.extend_from_slice(itoa::Buffer::new().format(suffix).as_bytes());
    spelling
}

/// Returns the value of `counter`, and increments it.
pub(super) fn next(counter: &mut u32) -> u32 {
    std::mem::replace(counter, *counter + 1)
}
