//! The names under which values and blocks are printed.
//!
//! As in MLIR, a region's values are all numbered before those of the regions inside it, and each of
//! those starts from where the outer region ended. In the generic form no number is used twice, and
//! the last region goes first.
//!
//! A function is named only when it is printed: on the same thread, while it is in the cache, and not kept.

use std::io::Write;
use std::num::NonZeroU32;
use std::sync::Arc;

use hashbrown::HashSet;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::{PrintOptions, Printer, kept_names};
use crate::interfaces::NamedResults;
use crate::limits::recurse;
use crate::{Block, Handle, Ir, Op, Region, Value};

pub(super) type Spelling = SmallVec<[u8; 24]>;

/// A name without its sigil. Nearly all are short enough to be held here, ready to be copied out.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Label([u8; 8]);

impl Label {
    /// The value lies outside what is being printed.
    pub(super) const UNKNOWN: Self = Self([0; 8]);
    /// In place of the length in the last byte, this says that the first four are an index into `spellings`.
    const LONG: u8 = u8::MAX;

    #[inline]
    fn length(self) -> u8 {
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
    pub(super) fn of(ir: &Ir, options: &PrintOptions) -> Arc<Self> {
        Arc::new(if ir.names.is_some() {
            kept_names::assign(ir)
        } else {
            Namer::new(options, Counters::default()).arena(ir)
        })
    }

    /// The names in `child`, which `stand_in` stands for here.
    pub(super) fn inside(
        &self,
        ir: &Ir,
        stand_in: Op,
        child: &Ir,
        options: &PrintOptions,
    ) -> Arc<Self> {
        match &self.inner[stand_in.slot(ir)] {
            Inner::Known(names) => names.clone(),
            &Inner::Pending(counters) => Arc::new(Namer::new(options, counters).arena(child)),
        }
    }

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
    fn number(&mut self, stem: &str, counter: &mut u32) -> Label {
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
    value: u32,
    argument: u32,
    conflict: u32,
}

impl Counters {
    /// How many numbers a function takes in the generic form.
    fn used_by(ir: &Ir) -> Self {
        let mut used = Self::default();
        for op in ir.root().walk(ir) {
            used.value += u32::from(!op.results(ir).is_empty());
            for block in op.regions(ir).flat_map(|region| region.blocks(ir)) {
                *if block.is_entry(ir) {
                    &mut used.argument
                } else {
                    &mut used.value
                } += block.arguments(ir).len() as u32;
            }
        }
        used
    }
}

struct Namer {
    is_generic: bool,
    counters: Counters,
    /// In the generic form, how many numbers each function of the current arena takes, by slot.
    used: Vec<Counters>,
    taken: HashSet<Spelling>,
    /// The members of `taken`, in the order in which they were added.
    scope: Vec<Spelling>,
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

fn next(counter: &mut u32) -> u32 {
    std::mem::replace(counter, *counter + 1)
}

impl Namer {
    fn new(options: &PrintOptions, counters: Counters) -> Self {
        Self {
            is_generic: options.generic,
            counters,
            used: Vec::new(),
            taken: HashSet::new(),
            scope: Vec::new(),
        }
    }

    fn arena(&mut self, ir: &Ir) -> Names {
        let mut names = Names::unknown(ir);
        let count = |child: &Option<Box<Ir>>| {
            child
                .as_deref()
                .filter(|child| child.slots().is_empty())
                .map(Counters::used_by)
                .unwrap_or_default()
        };
        let used = match self.is_generic {
            true if ir.is_worth_threads() => ir.slots().par_iter().map(count).collect(),
            true => ir.slots().iter().map(count).collect(),
            false => Vec::new(),
        };
        let outer = std::mem::replace(&mut self.used, used);
        self.contents(ir, ir.root(), &mut names);
        self.used = outer;
        names
    }

    fn contents(&mut self, ir: &Ir, op: Op, names: &mut Names) {
        let Some(child) = op.nested(ir) else {
            return recurse(|| {
                op.regions(ir)
                    .rev()
                    .for_each(|region| self.region(ir, region, names))
            });
        };
        names.inner[op.slot(ir)] = if child.slots().is_empty() && self.taken.is_empty() {
            let start = self.counters;
            let used = self.used.get(op.slot(ir)).copied().unwrap_or_default();
            self.counters = Counters {
                value: start.value + used.value,
                argument: start.argument + used.argument,
                ..start
            };
            Inner::Pending(start)
        } else {
            Inner::Known(Arc::new(recurse(|| self.arena(child))))
        };
    }

    fn region(&mut self, ir: &Ir, region: Region, names: &mut Names) {
        let counters = self.counters;
        let scope = self.scope.len();
        let mut holders = SmallVec::<[Op; 4]>::new();
        for (number, block) in (0..).zip(region.blocks(ir)) {
            (
                names.blocks[block.index()],
                names.block_order[block.index()],
            ) = (names.number("bb", &mut { number }), number);
            for argument in block.arguments(ir) {
                names.values[argument.index()] = match number {
                    0 => names.number("arg", &mut self.counters.argument),
                    _ => names.number("", &mut self.counters.value),
                };
            }
            for op in block.ops(ir) {
                self.results(ir, op, names);
                if !op.is_leaf(ir) && (op.has_regions(ir) || op.nested(ir).is_some()) {
                    holders.push(op);
                }
            }
        }
        // In the custom form any order gives the same names, and that of the text reads memory fastest.
        if self.is_generic {
            holders.reverse();
        }
        holders
            .into_iter()
            .for_each(|op| self.contents(ir, op, names));
        if !self.is_generic {
            self.counters = counters;
        }
        self.scope
            .drain(scope..)
            .for_each(|spelling| _ = self.taken.remove(&spelling));
    }

    #[inline]
    fn results(&mut self, ir: &Ir, op: Op, names: &mut Names) {
        let Some(first) = op.results(ir).next() else {
            return;
        };
        if let Some(named) = op.interface::<NamedResults>(ir)
            && !self.is_generic
        {
            named.name_results(ir, &mut |result, wanted| {
                names.values[result.index()] = names.spell(self.distinct(sanitized(wanted)))
            });
        }
        if names.values[first.index()] == Label::UNKNOWN {
            names.values[first.index()] = names.number("", &mut self.counters.value);
        }
        if op.results(ir).len() > 1 {
            names.group_results(ir, op);
        }
    }

    fn distinct(&mut self, wanted: Spelling) -> &[u8] {
        let is_argument = |name: &[u8]| {
            name.strip_prefix(b"arg")
                .is_some_and(|rest| !rest.is_empty() && rest.iter().all(u8::is_ascii_digit))
        };
        let mut spelling = wanted.clone();
        while is_argument(&spelling) || !self.taken.insert(spelling.clone()) {
            spelling = with_suffix(&wanted, next(&mut self.counters.conflict));
        }
        self.scope.push_mut(spelling)
    }
}

impl Printer<'_> {
    #[inline(always)]
    fn named(&mut self, sigil: &str, label: Label, unknown: &str) -> &mut Self {
        match label.length() {
            length @ 1..8 => self.text(sigil).prefix(&label.0, length.into()),
            _ => self.named_at_length(sigil, label, unknown),
        }
    }

    #[inline(never)]
    fn named_at_length(&mut self, sigil: &str, label: Label, unknown: &str) -> &mut Self {
        if label == Label::UNKNOWN {
            return self.text(unknown);
        }
        self.text(sigil);
        self.out.extend_from_slice(self.names.spelling(&label));
        self
    }

    /// Prints the name of a value without its `#1`.
    #[inline(always)]
    pub(super) fn value_stem(&mut self, value: Value) -> &mut Self {
        let ir = self.arena();
        let label = self
            .names
            .values
            .get(value.index())
            .filter(|_| ir.has_stamp_of(value));
        self.named(
            "%",
            label.copied().unwrap_or(Label::UNKNOWN),
            "<<UNKNOWN SSA VALUE>>",
        )
    }

    /// Prints the name of a value.
    #[inline]
    pub fn value(&mut self, value: Value) -> &mut Self {
        match self.value_stem(value).names.member(value) {
            Some(member) => self.text("#").integer(member),
            None => self,
        }
    }

    /// Prints the names of values, with commas between them.
    #[inline]
    pub fn values(&mut self, values: impl IntoIterator<Item = Value>) -> &mut Self {
        self.list(values, Self::value)
    }

    /// Prints the name of a block.
    pub fn successor(&mut self, block: Block) -> &mut Self {
        self.named(
            "^",
            self.names
                .blocks
                .get(block.index())
                .copied()
                .unwrap_or(Label::UNKNOWN),
            "^INVALIDBLOCK",
        )
    }
}
