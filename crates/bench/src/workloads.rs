//! Large modules, each of which is extreme in one way. They verify, but are not meant to be run.

use std::fmt::{Display, Write};

/// A kind of input.
pub(crate) struct Shape {
    pub name: &'static str,
    write: fn(&mut Writer),
}

pub(crate) const SHAPES: [Shape; 9] = [
    Shape {
        name: "functions",
        write: |writer| writer.functions_with_nests(3),
    },
    Shape {
        name: "monolith",
        write: Writer::monolith,
    },
    Shape {
        name: "wide",
        write: Writer::wide,
    },
    Shape {
        name: "deep",
        write: |writer| writer.functions_with_nests(48),
    },
    Shape {
        name: "carried",
        write: |writer| writer.function(Writer::carried),
    },
    Shape {
        name: "blocks",
        write: |writer| writer.function(Writer::blocks),
    },
    Shape {
        name: "calls",
        write: Writer::calls,
    },
    Shape {
        name: "stencils",
        write: |writer| writer.until_full(|writer| writer.function(Writer::stencil)),
    },
    Shape {
        name: "tables",
        write: |writer| writer.until_full(Writer::table),
    },
];

/// Returns a module of about `ops` ops.
pub(crate) fn text(shape: &Shape, ops: usize, seed: u64) -> String {
    let mut writer = Writer {
        text: String::new(),
        random: fastrand::Rng::with_seed(seed),
        ops: 0,
        target_ops: ops,
        counters: Vec::new(),
    };
    (shape.write)(&mut writer);
    writer.text
}

/// Writes the text of a module. A value is represented by the number in its name.
struct Writer {
    text: String,
    random: fastrand::Rng,
    /// About how many ops have been written, which is also the number of the latest value.
    ops: usize,
    /// The number of ops at which the module is full.
    target_ops: usize,
    /// The induction variables of the enclosing loops.
    counters: Vec<usize>,
}

const MEMREF: &str = "memref<?xi64>";

impl Writer {
    fn line(&mut self, line: impl Display) {
        _ = writeln!(self.text, "{line}");
    }

    fn fresh_value(&mut self) -> usize {
        self.ops += 1;
        self.ops
    }

    fn define(&mut self, op: impl Display) -> usize {
        let value = self.fresh_value();
        self.line(format_args!("%{value} = {op}"));
        value
    }

    fn until_full(&mut self, piece: impl Fn(&mut Self)) {
        while self.ops < self.target_ops {
            piece(self);
        }
    }

    /// Repeats `link` until the module is full, and threads `sum` through the repetitions.
    fn chain(&mut self, mut sum: usize, link: impl Fn(&mut Self, usize) -> usize) -> usize {
        while self.ops < self.target_ops {
            sum = link(self, sum);
        }
        sum
    }

    /// Writes a function. `body` gets an `i64` argument, and gives the value to return.
    fn function(&mut self, body: impl FnOnce(&mut Self, usize) -> usize) {
        let first = self.fresh_value();
        self.line(format_args!(
            "func.func @f{first}(%a: {MEMREF}, %b: {MEMREF}, %n: index, %x: i64, %{first}: i64) -> i64 {{"
        ));
        self.line("%zero = arith.constant 0 : index\n%one = arith.constant 1 : index");
        let last = body(self, first);
        self.line(format_args!("return %{last} : i64\n}}"));
    }

    /// Writes a few ops, some of them loop-invariant, that combine something with `sum`.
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

    /// Writes a loop that carries `sum` through `body`, and returns the loop's result.
    fn for_loop(&mut self, sum: usize, body: impl FnOnce(&mut Self, usize) -> usize) -> usize {
        let counter = self.fresh_value();
        let state = self.fresh_value();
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
        self.for_loop(sum, |writer, mut sum| {
            for _ in 0..5 {
                sum = writer.work(sum);
            }
            if depth > 1 {
                writer.nest(depth - 1, sum)
            } else {
                sum
            }
        })
    }

    /// Writes many functions, each with one nest of `depth` loops.
    fn functions_with_nests(&mut self, depth: usize) {
        self.until_full(|writer| writer.function(|writer, sum| writer.nest(depth, sum)));
    }

    /// Writes one function with many shallow nests.
    fn monolith(&mut self) {
        self.function(|writer, sum| writer.chain(sum, |writer, sum| writer.nest(2, sum)));
    }

    /// Writes one loop with a very long body.
    fn wide(&mut self) {
        self.function(|writer, sum| {
            writer.for_loop(sum, |writer, sum| writer.chain(sum, Self::work))
        });
    }

    /// Writes one loop with many loop-carried values, each computed from the one before it.
    fn carried(&mut self, init: usize) -> usize {
        let count = self.target_ops / 2;
        let list =
            |item: &dyn Fn(usize) -> String| (0..count).map(item).collect::<Vec<_>>().join(", ");
        let types = list(&|_| "i64".into());
        let inits = list(&|position| format!("%s{position} = %{init}"));
        self.line(format_args!(
            "%last:{count} = scf.for %i = %zero to %n step %one iter_args({inits}) -> ({types}) {{"
        ));
        for position in 0..count {
            let previous = position.saturating_sub(1);
            self.line(format_args!(
                "%t{position} = arith.addi %s{previous}, %x : i64"
            ));
        }
        let yielded = list(&|position| format!("%t{position}"));
        self.line(format_args!("scf.yield {yielded} : {types}\n}}"));

        let mut sum = init;
        for position in 0..count {
            sum = self.define(format_args!("arith.xori %{sum}, %last#{position} : i64"));
        }
        sum
    }

    /// Writes a sequence of loops that are made of branches.
    fn blocks(&mut self, sum: usize) -> usize {
        self.chain(sum, |writer, sum| {
            let state = writer.fresh_value();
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

    /// Writes a chain of functions, each of which calls the next.
    fn calls(&mut self) {
        let count = self.target_ops / 4;
        for position in 0..count {
            let visibility = if position == 0 { "" } else { "private" };
            self.line(format_args!(
                "func.func {visibility} @f{position}(%a: {MEMREF}, %x: i64) -> i64 {{"
            ));
            self.line(format_args!(
                "%y = arith.muli %x, %x : i64\n\
                 %z = call @f{}(%a, %y) : ({MEMREF}, i64) -> i64\nreturn %z : i64\n}}",
                position + 1
            ));
        }
        self.line(format_args!(
            "func.func private @f{count}(%a: {MEMREF}, %x: i64) -> i64 {{\n\
             affine.store %x, %a[0] : {MEMREF}\nreturn %x : i64\n}}"
        ));
    }

    fn stencil(&mut self, init: usize) -> usize {
        self.line("affine.for %t = 0 to 100 {\naffine.for %i = 4 to %n {");
        let mut sum = init;
        for _ in 0..8 {
            let shift = self.random.i8(-4..5);
            let value = self.define(format_args!("affine.load %a[%i + {shift}] : {MEMREF}"));
            sum = self.define(format_args!("arith.addi %{sum}, %{value} : i64"));
        }
        self.line(format_args!(
            "affine.store %{sum}, %b[%i] : {MEMREF}\n}}\n}}"
        ));
        init
    }

    /// Writes a constant global, each element of which counts as an op.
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
