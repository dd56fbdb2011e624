//! The names under which values and blocks are printed.
//!
//! As in MLIR, a region's values are all numbered before those of the regions inside it, and each of
//! those starts from where the outer region ended. In the generic form no number is used twice, and
//! the last region goes first.

use std::io::Write;

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::{PrintOptions, Printer, kept_names};
use crate::interfaces::NamedResults;
use crate::limits::recurse;
use crate::{Block, Handle, Ir, Op, Region, Value};

pub(super) type Spelling = SmallVec<[u8; 24]>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stem {
    /// The value lies outside what is being printed.
    Unknown,
    Number,
    Argument,
    /// An index into `spellings`.
    Spelled,
}

#[derive(Clone, Copy)]
pub(super) struct Label {
    pub stem: Stem,
    pub number: u32,
}

impl Label {
    const UNKNOWN: Self = Self { stem: Stem::Unknown, number: 0 };
}

/// The names in one arena.
pub(super) struct Names {
    pub values: Vec<Label>,
    /// For each result that shares its name, its place among those that do.
    members: HashMap<Value, u32>,
    pub blocks: Vec<Label>,
    /// The position of each block in its region.
    pub block_order: Vec<u32>,
    spellings: Vec<Spelling>,
}

impl Names {
    fn new(ir: &Ir) -> Self {
        Self {
            values: vec![Label::UNKNOWN; ir.value_capacity()],
            members: HashMap::new(),
            blocks: vec![Label::UNKNOWN; ir.block_capacity()],
            block_order: vec![0; ir.block_capacity()],
            spellings: Vec::new(),
        }
    }

    pub(super) fn spell(&mut self, spelling: Spelling) -> Label {
        self.spellings.push(spelling);
        Label { stem: Stem::Spelled, number: self.spellings.len() as u32 - 1 }
    }

    pub(super) fn spelling(&self, label: Label) -> &Spelling {
        &self.spellings[label.number as usize]
    }

    /// Makes each result without a name share the one before it.
    pub(super) fn group_results(&mut self, ir: &Ir, op: Op) {
        let (results, mut head) = (op.results(ir), 0);
        for (position, result) in results.clone().enumerate().skip(1) {
            if self.values[result.index()].stem == Stem::Unknown {
                self.values[result.index()] = self.values[results.at(head).index()];
                self.members.extend([(results.at(head), 0), (result, (position - head) as u32)]);
            } else {
                head = position;
            }
        }
    }

    #[inline]
    pub(super) fn member(&self, value: Value) -> Option<u32> {
        if self.members.is_empty() { None } else { self.members.get(&value).copied() }
    }
}

/// The names of every arena, by its root.
pub(super) struct AllNames(HashMap<Op, Names>);

#[derive(Clone, Copy, Default)]
struct Counters {
    value: u32,
    argument: u32,
    conflict: u32,
}

#[derive(Default)]
struct Namer {
    is_generic: bool,
    counters: Counters,
    taken: HashSet<Spelling>,
    /// The members of `taken`, in the order in which they were added.
    scope: Vec<Spelling>,
    all: HashMap<Op, Names>,
}

impl AllNames {
    pub(super) fn new(ir: &Ir, options: &PrintOptions) -> Self {
        if ir.names.is_some() {
            let mut all = ir.arenas().into_iter().map(|ir| (ir.root(), Names::new(ir))).collect();
            kept_names::assign(ir, &mut all);
            return Self(all);
        }
        let mut namer = Namer { is_generic: options.generic, ..Namer::default() };
        namer.arena(ir);
        Self(namer.all)
    }

    pub(super) fn of(&self, ir: &Ir) -> &Names {
        &self.0[&ir.root()]
    }
}

/// A name that an op asks for, with what cannot be in a name replaced.
pub(super) fn sanitized(wanted: std::fmt::Arguments<'_>) -> Spelling {
    let mut spelling = Spelling::new();
    _ = spelling.write_fmt(wanted);
    for byte in &mut spelling {
        *byte = if byte.is_ascii_alphanumeric() || b"$.-".contains(byte) { *byte } else { b'_' };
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
    fn arena(&mut self, ir: &Ir) {
        let mut names = Names::new(ir);
        self.contents(ir, ir.root(), &mut names);
        self.all.insert(ir.root(), names);
    }

    fn contents(&mut self, ir: &Ir, op: Op, names: &mut Names) {
        recurse(|| match op.nested(ir) {
            Some(child) => self.arena(child),
            None => op.regions(ir).rev().for_each(|region| self.region(ir, region, names)),
        });
    }

    fn region(&mut self, ir: &Ir, region: Region, names: &mut Names) {
        let (counters, scope, mut holders) = (self.counters, self.scope.len(), SmallVec::<[Op; 4]>::new());
        for (number, block) in (0..).zip(region.blocks(ir)) {
            (names.blocks[block.index()], names.block_order[block.index()]) =
                (Label { stem: Stem::Number, number }, number);
            for argument in block.arguments(ir) {
                names.values[argument.index()] = match number {
                    0 => Label { stem: Stem::Argument, number: next(&mut self.counters.argument) },
                    _ => Label { stem: Stem::Number, number: next(&mut self.counters.value) },
                };
            }
            for op in block.ops(ir) {
                self.results(ir, op, names);
                if !op.regions(ir).is_empty() || op.nested(ir).is_some() {
                    holders.push(op);
                }
            }
        }
        holders.into_iter().rev().for_each(|op| self.contents(ir, op, names));
        if !self.is_generic {
            self.counters = counters;
        }
        self.scope.drain(scope..).for_each(|spelling| _ = self.taken.remove(&spelling));
    }

    #[inline]
    fn results(&mut self, ir: &Ir, op: Op, names: &mut Names) {
        let Some(first) = op.results(ir).next() else { return };
        if let Some(named) = op.interface::<NamedResults>(ir).filter(|_| !self.is_generic) {
            named.name_results(ir, &mut |result, wanted| {
                names.values[result.index()] = names.spell(self.distinct(sanitized(wanted)))
            });
        }
        if names.values[first.index()].stem == Stem::Unknown {
            names.values[first.index()] = Label { stem: Stem::Number, number: next(&mut self.counters.value) };
        }
        if op.results(ir).len() > 1 {
            names.group_results(ir, op);
        }
    }

    fn distinct(&mut self, wanted: Spelling) -> Spelling {
        let is_argument = |name: &[u8]| {
            name.strip_prefix(b"arg").is_some_and(|rest| !rest.is_empty() && rest.iter().all(u8::is_ascii_digit))
        };
        let mut spelling = wanted.clone();
        while is_argument(&spelling) || !self.taken.insert(spelling.clone()) {
            spelling = with_suffix(&wanted, next(&mut self.counters.conflict));
        }
        self.scope.push(spelling.clone());
        spelling
    }
}

impl Printer<'_> {
    /// Prints the name of a value without its `#1`.
    #[inline]
    pub(super) fn value_stem(&mut self, value: Value) -> &mut Self {
        let (ir, names) = self.arena();
        match names.values.get(value.index()).filter(|_| value.is_live(ir)).map_or(Label::UNKNOWN, |label| *label) {
            Label { stem: Stem::Number, number } => self.text("%").integer(number),
            Label { stem: Stem::Argument, number } => self.text("%arg").integer(number),
            label @ Label { stem: Stem::Spelled, .. } => self.text("%").bytes(names.spelling(label)),
            Label { stem: Stem::Unknown, .. } => self.text("<<UNKNOWN SSA VALUE>>"),
        }
    }

    /// Prints the name of a value.
    #[inline]
    pub fn value(&mut self, value: Value) -> &mut Self {
        match self.value_stem(value).arena().1.member(value) {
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
        let names = self.arena().1;
        match names.blocks[block.index()] {
            label @ Label { stem: Stem::Spelled, .. } => self.text("^").bytes(names.spelling(label)),
            Label { stem: Stem::Unknown, .. } => self.text("^INVALIDBLOCK"),
            Label { number, .. } => self.text("^bb").integer(number),
        }
    }
}
