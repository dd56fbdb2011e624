//! The table of the names under which one arena's values and blocks are printed.
//!
//! [`numbering`](super::numbering) or [`kept_names`](super::kept_names) fills it.

use std::io::Write;
use std::num::NonZeroU32;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::{Handle, Ir, Op, Value};

pub(super) type Spelling = SmallVec<[u8; 24]>;

/// A name without its sigil. Nearly all are short enough to be held here, ready to be copied out.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Label(pub [u8; 8]);

impl Label {
    /// The value lies outside what is being printed.
    pub(super) const UNKNOWN: Self = Self([0; 8]);
    /// In place of the length in the last byte, this says that the first four are an index into `spellings`.
    const LONG: u8 = u8::MAX;

    #[inline]
    pub(super) fn length(self) -> u8 {
        self.0[7]
    }
}

/// The names in one arena.
#[derive(Default)]
pub(super) struct Names {
    pub values: Vec<Label>,
    /// For each result that shares its name, its place among those that do, from 1. It is empty if none does.
    members: Vec<Option<NonZeroU32>>,
    pub blocks: Vec<Label>,
    /// The position of each block in its region.
    pub block_order: Vec<u32>,
    spellings: Vec<Spelling>,
    /// Those of the arenas directly inside, by slot.
    pub inner: Vec<Inner>,
}

/// The names in an arena, as the one around it knows them.
#[derive(Clone)]
pub(super) enum Inner {
    Known(Arc<Names>),
    /// They depend on nothing outside but where the numbers start.
    Pending(Counters),
}

impl Names {
    pub(super) fn unknown(ir: &Ir) -> Self {
        Self {
            values: vec![Label::UNKNOWN; ir.value_capacity()],
            members: Vec::new(),
            blocks: vec![Label::UNKNOWN; ir.block_capacity()],
            block_order: vec![0; ir.block_capacity()],
            spellings: Vec::new(),
            inner: vec![Inner::Pending(Counters::default()); ir.slots().len()],
        }
    }

    pub(super) fn spell(&mut self, spelling: &[u8]) -> Label {
        let mut label = Label::UNKNOWN;
        if spelling.len() < label.0.len() {
            label.0[..spelling.len()].copy_from_slice(spelling);
            label.0[7] = spelling.len() as u8;
        } else {
            label.0[..4].copy_from_slice(&(self.spellings.len() as u32).to_le_bytes());
            label.0[7] = Label::LONG;
            self.spellings.push(spelling.into());
        }
        label
    }

    /// The label for `stem` and the next number of `counter`.
    #[inline(always)]
    pub(super) fn number(&mut self, stem: &str, counter: &mut u32) -> Label {
        let mut number = next(counter);
        let digits = number.checked_ilog10().unwrap_or(0) as usize + 1;
        if stem.len() + digits >= size_of::<Label>() {
            return self.spell(format!("{stem}{number}").as_bytes());
        }
        let mut packed = 0;
        for _ in 0..digits {
            (packed, number) = (
                packed << 8 | u64::from(b'0' + (number % 10) as u8),
                number / 10,
            );
        }
        let packed = stem
            .bytes()
            .rfold(packed, |packed, byte| packed << 8 | u64::from(byte));
        Label((packed | ((stem.len() + digits) as u64) << 56).to_le_bytes())
    }

    pub(super) fn spelling<'a>(&'a self, label: &'a Label) -> &'a [u8] {
        match label.0 {
            [a, b, c, d, .., Label::LONG] => {
                &self.spellings[u32::from_le_bytes([a, b, c, d]) as usize]
            }
            _ => &label.0[..label.length().into()],
        }
    }

    /// Makes each result without a name share the one before it.
    pub(super) fn group_results(&mut self, ir: &Ir, op: Op) {
        let results = op.results(ir);
        let mut head = 0;
        for (position, result) in results.clone().enumerate().skip(1) {
            if self.values[result.index()] == Label::UNKNOWN {
                self.values[result.index()] = self.values[results.at(head).index()];
                self.members.resize(self.values.len(), None);
                self.members[results.at(head).index()] = NonZeroU32::new(1);
                self.members[result.index()] = NonZeroU32::new((position - head + 1) as u32);
            } else {
                head = position;
            }
        }
    }

    #[inline]
    pub(super) fn member(&self, value: Value) -> Option<u32> {
        Some(self.members.get(value.index())?.as_ref()?.get() - 1)
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Counters {
    pub value: u32,
    pub argument: u32,
    pub conflict: u32,
}

/// A name that an op asks for, with what cannot be in a name replaced.
pub(super) fn sanitized(wanted: std::fmt::Arguments<'_>) -> Spelling {
    let mut spelling = Spelling::new();
    _ = spelling.write_fmt(wanted);
    for byte in &mut spelling {
        *byte = if byte.is_ascii_alphanumeric() || b"$.-".contains(byte) {
            *byte
        } else {
            b'_'
        };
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

pub(super) fn next(counter: &mut u32) -> u32 {
    std::mem::replace(counter, *counter + 1)
}
