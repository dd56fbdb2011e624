//! Large modules, each of which is extreme in one way. They verify, but are not meant to be run.

use std::fmt::{Display, Write};

pub(crate) type Shape = fn(&mut Writer);

pub(crate) const SHAPES: [(&str, Shape); 9] = [
    ("functions", |writer| {
        writer.until_full(|writer| writer.function(|writer, sum| writer.nest(3, sum)))
    }),
    ("monolith", |writer| {
        writer.function(|writer, sum| writer.chain(sum, |writer, sum| writer.nest(2, sum)))
    }),
    ("wide", |writer| {
        writer.function(|writer, sum| {
            writer.looping(sum, |writer, sum| writer.chain(sum, Writer::work))
        })
    }),
    ("deep", |writer| {
        writer.until_full(|writer| writer.function(|writer, sum| writer.nest(48, sum)))
    }),
    ("carried", |writer| writer.function(Writer::carried)),
    ("blocks", |writer| writer.function(Writer::blocks)),
    ("calls", Writer::calls),
    ("stencils", |writer| {
        writer.until_full(|writer| writer.function(Writer::stencil))
    }),
    ("tables", |writer| writer.until_full(Writer::table)),
];

pub(crate) fn text(shape: Shape, ops: usize, seed: u64) -> String {
    let mut writer = Writer {
        text: String::new(),
        random: fastrand::Rng::with_seed(seed),
        ops: 0,
        wanted: ops,
        counters: Vec::new(),
    };
    shape(&mut writer);
    writer.text
}

/// A value is the number in its name.
pub(crate) struct Writer {
    text: String,
    random: fastrand::Rng,
    ops: usize,
    wanted: usize,
    counters: Vec<usize>,
}

const MEMREF: &str = "memref<?xi64>";

impl Writer {
    fn line(&mut self, line: impl Display) {
        _ = writeln!(self.text, "{line}");
    }

    fn fresh(&mut self) -> usize {
        self.ops += 1;
        self.ops
    }

    fn define(&mut self, op: impl Display) -> usize {
        let value = self.fresh();
        self.line(format_args!("%{value} = {op}"));
        value
    }

    fn until_full(&mut self, piece: impl Fn(&mut Self)) {
        while self.ops < self.wanted {
            piece(self);
        }
    }

    fn chain(&mut self, mut sum: usize, link: impl Fn(&mut Self, usize) -> usize) -> usize {
        while self.ops < self.wanted {
            sum = link(self, sum);
        }
        sum
    }

    fn function(&mut self, body: impl FnOnce(&mut Self, usize) -> usize) {
        let first = self.fresh();
        self.line(format_args!(
            "func.func @f{first}(%a: {MEMREF}, %b: {MEMREF}, %n: index, %x: i64, %{first}: i64) -> i64 {{"
        ));
        self.line("%zero = arith.constant 0 : index\n%one = arith.constant 1 : index");
        let last = body(self, first);
        self.line(format_args!("return %{last} : i64\n}}"));
    }

    /// A few ops, some of them invariant, that add something to `sum`.
    fn work(&mut self, sum: usize) -> usize {
        let index = self
            .random
            .choice(&self.counters)
            .map_or("n".into(), usize::to_string);
        let number = self.random.i8(..);
        let op = ["addi", "muli", "xori", "subi"][self.random.usize(..4)];
        let constant = self.define(format_args!("arith.constant {number} : i64"));
        let term = match self.random.u8(..8) {
            0 => self.define(format_args!("arith.divsi %{constant}, %x : i64")),
            1 | 2 => self.define(format_args!("memref.load %a[%{index}] : {MEMREF}")),
            3 => {
                let is_early = self.define(format_args!("arith.cmpi slt, %{index}, %one : index"));
                self.line(format_args!(
                    "scf.if %{is_early} {{\nmemref.store %{sum}, %b[%{index}] : {MEMREF}\n}}"
                ));
                constant
            }
            _ => self.define(format_args!("arith.{op} %x, %{constant} : i64")),
        };
        self.define(format_args!("arith.{op} %{sum}, %{term} : i64"))
    }

    fn looping(&mut self, sum: usize, body: impl FnOnce(&mut Self, usize) -> usize) -> usize {
        let [counter, state] = [self.fresh(), self.fresh()];
        let result = self.define(format_args!(
            "scf.for %{counter} = %zero to %n step %one iter_args(%{state} = %{sum}) -> (i64) {{"
        ));
        self.counters.push(counter);
        let last = body(self, state);
        self.counters.pop();
        self.line(format_args!("scf.yield %{last} : i64\n}}"));
        result
    }

    fn nest(&mut self, depth: usize, sum: usize) -> usize {
        self.looping(sum, |writer, sum| {
            let sum = (0..5).fold(sum, |sum, _| writer.work(sum));
            if depth > 1 {
                writer.nest(depth - 1, sum)
            } else {
                sum
            }
        })
    }

    /// One loop, in which each carried value gets the one before it.
    fn carried(&mut self, init: usize) -> usize {
        let count = self.wanted / 2;
        let list =
            |item: &dyn Fn(usize) -> String| (0..count).map(item).collect::<Vec<_>>().join(", ");
        let types = list(&|_| "i64".into());
        let inits = list(&|at| format!("%s{at} = %{init}"));
        self.line(format_args!(
            "%last:{count} = scf.for %i = %zero to %n step %one iter_args({inits}) -> ({types}) {{"
        ));
        (0..count).for_each(|at| {
            self.line(format_args!(
                "%t{at} = arith.addi %s{}, %x : i64",
                at.saturating_sub(1)
            ))
        });
        self.line(format_args!(
            "scf.yield {} : {types}\n}}",
            list(&|at| format!("%t{at}"))
        ));
        (0..count).fold(init, |sum, at| {
            self.define(format_args!("arith.xori %{sum}, %last#{at} : i64"))
        })
    }

    /// A run of loops that are made of branches.
    fn blocks(&mut self, sum: usize) -> usize {
        self.chain(sum, |writer, sum| {
            let state = writer.fresh();
            writer.line(format_args!(
                "cf.br ^head{state}(%{sum} : i64)\n^head{state}(%{state}: i64):"
            ));
            let next = writer.work(state);
            let goes_on = writer.define(format_args!("arith.cmpi ult, %{next}, %x : i64"));
            writer.line(format_args!(
                "cf.cond_br %{goes_on}, ^head{state}(%{next} : i64), ^exit{state}\n^exit{state}:"
            ));
            next
        })
    }

    /// Each function calls the next.
    fn calls(&mut self) {
        let count = self.wanted / 4;
        for at in 0..count {
            let visibility = if at == 0 { "" } else { "private" };
            self.line(format_args!(
                "func.func {visibility} @f{at}(%a: {MEMREF}, %x: i64) -> i64 {{"
            ));
            self.line(format_args!(
                "%y = arith.muli %x, %x : i64\n%z = call @f{}(%a, %y) : ({MEMREF}, i64) -> i64\nreturn %z : i64\n}}",
                at + 1
            ));
        }
        self.line(format_args!("func.func private @f{count}(%a: {MEMREF}, %x: i64) -> i64 {{\naffine.store %x, %a[0] : {MEMREF}\nreturn %x : i64\n}}"));
    }

    fn stencil(&mut self, init: usize) -> usize {
        self.line("affine.for %t = 0 to 100 {\naffine.for %i = 4 to %n {");
        let sum = (0..8).fold(init, |sum, _| {
            let shift = self.random.i8(-4..5);
            let value = self.define(format_args!("affine.load %a[%i + {shift}] : {MEMREF}"));
            self.define(format_args!("arith.addi %{sum}, %{value} : i64"))
        });
        self.line(format_args!(
            "affine.store %{sum}, %b[%i] : {MEMREF}\n}}\n}}"
        ));
        init
    }

    /// An element counts as an op.
    fn table(&mut self) {
        let elements: Vec<_> = (0..64)
            .map(|_| format!("{:?}", f64::from(self.random.i32(-9999..9999)) / 100.0))
            .collect();
        self.ops += elements.len();
        let name = self.ops;
        self.line(format_args!(
            "memref.global constant @t{name} : memref<64xf64> = dense<[{}]>",
            elements.join(", ")
        ));
    }
}
