//! Random loop nests, whose bounds and subscripts are linear.
//!
//! The generator knows the least and the greatest value of each sum, and keeps every subscript in
//! bounds. So nearly every run is defined, and each cell's last value depends on the order of all
//! accesses to it.

mod accesses;
mod loops;

use std::fmt::Display;

use accesses::EXTENT;

use super::Generator;

/// The most loops inside one another.
const MOST_DEPTH: usize = 4;
/// The greatest value of `%n` and of `%m`.
const GREATEST_SIZE: i64 = 9;
/// The greatest value of `%k`.
const GREATEST_OFFSET: i64 = 3;

/// An `index` that bounds and subscripts may use.
#[derive(Clone, PartialEq)]
struct Unknown {
    name: String,
    low: i64,
    high: i64,
    /// Whether an affine map may use the value.
    is_affine: bool,
}

/// `constant + factor * unknown + ...`.
#[derive(Clone, Default, PartialEq)]
struct Linear {
    terms: Vec<(Unknown, i64)>,
    constant: i64,
}

impl Linear {
    fn number(constant: i64) -> Self {
        Self::default().plus(constant)
    }

    fn of(unknown: &Unknown) -> Self {
        Self::default().with(unknown, 1)
    }

    fn parameter(name: &str, high: i64) -> Self {
        Self::of(&Unknown {
            name: name.into(),
            low: 0,
            high,
            is_affine: true,
        })
    }

    fn plus(mut self, constant: i64) -> Self {
        self.constant += constant;
        self
    }

    fn with(mut self, unknown: &Unknown, factor: i64) -> Self {
        self.terms.push((unknown.clone(), factor));
        self
    }

    fn low(&self) -> i64 {
        let least =
            |(unknown, factor): &(Unknown, i64)| (unknown.low * factor).min(unknown.high * factor);
        self.constant + self.terms.iter().map(least).sum::<i64>()
    }

    fn high(&self) -> i64 {
        let greatest =
            |(unknown, factor): &(Unknown, i64)| (unknown.low * factor).max(unknown.high * factor);
        self.constant + self.terms.iter().map(greatest).sum::<i64>()
    }

    fn is_affine(&self) -> bool {
        self.terms.iter().all(|(unknown, _)| unknown.is_affine)
    }

    /// Returns the sum as an affine expression, with each unknown as `name` gives it.
    fn to_expression(&self, mut name: impl FnMut(&Unknown) -> String) -> String {
        let mut parts = vec![self.constant.to_string()];
        for (unknown, factor) in &self.terms {
            parts.push(format!("{} * {factor}", name(unknown)));
        }
        parts.join(" + ")
    }

    /// Returns the sum as an affine expression in the names of its values.
    fn to_subscript(&self) -> String {
        self.to_expression(|unknown| unknown.name.clone())
    }
}

/// What a statement may use.
#[derive(Clone, Default)]
struct Scope {
    /// The counters of the enclosing loops, outermost first.
    counters: Vec<Unknown>,
    /// The values of the element type.
    numbers: Vec<String>,
}

/// The dialects that a program's loops come from.
#[derive(Clone, Copy, PartialEq)]
enum Loops {
    Affine,
    Structured,
    Mixed,
}

/// Writes a function of nests. Its fields are the choices that hold for the whole function.
struct NestWriter<'a, 'c> {
    out: &'a mut Generator<'c>,
    element: &'static str,
    /// The sizes of a vector's type, which a matrix's type has twice.
    size: String,
    loops: Loops,
    /// How many choices out of eight are unusual. A nest of nothing else can seldom be reordered.
    wildness: usize,
    has_static_bounds: bool,
}

impl Generator<'_> {
    pub(super) fn nest_program(&mut self) {
        let mut writer = NestWriter {
            element: self.pick(&["i64", "f64"]),
            size: self.pick(&["?x".into(), format!("{EXTENT}x")]),
            loops: self.pick(&[Loops::Affine, Loops::Structured, Loops::Mixed]),
            wildness: self.pick(&[0, 1, 1, 2, 2, 4]),
            has_static_bounds: self.below(6) == 5,
            out: self,
        };
        writer.helpers();
        writer.function();
    }
}

impl NestWriter<'_, '_> {
    fn line(&mut self, text: impl Display) {
        self.out.line(text);
    }

    fn define(&mut self, op: impl Display) -> String {
        self.out.define(op)
    }

    /// Draws whether to make an unusual choice.
    fn is_wild(&mut self) -> bool {
        self.out.below(8) >= 8 - self.wildness
    }

    /// Writes the global and the function that a nest may use.
    fn helpers(&mut self) {
        let element = self.element;
        let one = self.literal(1);
        self.line(format_args!(
            "memref.global @shared : memref<{EXTENT}x{element}> = dense<{one}>"
        ));
        self.line(format_args!(
            "func.func private @stir(%cell: memref<{element}>, %y: {element}) -> {element} {{"
        ));
        self.weight();
        let load = format!("memref.load %cell[] : memref<{element}>");
        let old = self.define(load);
        let new = self.mix(&old, "%y");
        self.line(format_args!(
            "memref.store {new}, %cell[] : memref<{element}>\nreturn {old} : {element}\n}}"
        ));
    }

    fn function(&mut self) {
        let element = self.element;
        let mut arguments = self.array_arguments();
        let noundef = self.out.pick(&["", "", " {llvm.noundef}"]);
        for name in ["%n", "%m", "%k", "%far"] {
            arguments.push(format!("{name}: index{noundef}"));
        }
        self.line(format_args!(
            "func.func @nest({}) -> {element} {{",
            arguments.join(", ")
        ));
        self.weight();

        let mut scope = Scope {
            counters: Vec::new(),
            numbers: vec!["%weight".into()],
        };
        let depth = self.out.pick(&[2, 2, 2, 2, 3, 3, 3, 3, 1, MOST_DEPTH]);
        let mut ranges = Vec::new();
        for _ in 0..self.out.pick(&[1, 1, 1, 2, 2, 3]) {
            self.any_loop(&mut scope, depth, &mut ranges);
        }
        let mut digest = self.digest_of_global();
        for number in &scope.numbers {
            digest = self.mix(&digest, number);
        }
        self.line(format_args!("return {digest} : {element}\n}}"));
    }

    fn literal(&self, number: i64) -> String {
        match self.element {
            "f64" => format!("0.{number}7"),
            _ => number.to_string(),
        }
    }

    fn weight(&mut self) {
        let element = self.element;
        let weight = self.literal(3);
        self.line(format_args!(
            "%weight = arith.constant {weight} : {element}"
        ));
    }

    /// Writes a step of a reduction that gives another result in any other order.
    fn mix(&mut self, old: &str, new: &str) -> String {
        let element = self.element;
        if element == "f64" {
            let scaled = self.define(format_args!("arith.mulf {new}, %weight : f64"));
            return self.define(format_args!("arith.subf {scaled}, {old} : f64"));
        }
        let scaled = self.define(format_args!("arith.muli {old}, %weight : {element}"));
        self.define(format_args!("arith.addi {scaled}, {new} : {element}"))
    }

    /// Writes `sum` in arithmetic ops, and returns its name.
    fn index(&mut self, sum: &Linear) -> String {
        if let ([(unknown, 1)], 0) = (&sum.terms[..], sum.constant) {
            return unknown.name.clone();
        }
        let mut total = self.index_constant(sum.constant);
        for (unknown, factor) in &sum.terms {
            let mut term = unknown.name.clone();
            if factor.abs() != 1 {
                let factor = self.index_constant(factor.abs());
                term = self.define(format_args!("arith.muli {term}, {factor} : index"));
            }
            let op = if *factor < 0 { "subi" } else { "addi" };
            total = self.define(format_args!("arith.{op} {total}, {term} : index"));
        }
        total
    }

    fn index_constant(&mut self, number: i64) -> String {
        self.define(format_args!("arith.constant {number} : index"))
    }
}
