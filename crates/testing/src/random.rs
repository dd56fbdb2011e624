//! Random programs. A program is a function of a string of bytes, in which a lower byte is a
//! simpler choice, so shrinking the bytes shrinks the program. The shrunk program is then reduced
//! one op at a time.
//!
//! The order in which the generator draws its choices decides which program a seed stands for.

mod checks;
mod cleanup;
mod counters;
mod hazards;
mod loops;
mod memory;
mod nests;
mod parallel;
mod reduce;
mod search;
mod statements;
mod tensors;
mod variables;

use std::fmt::{self, Write};

pub use cleanup::random_cleanup_program;
use hir_core::Context;
pub use search::{
    Failure, check_random, find_cleanup_failure, find_counter_failure, find_failure,
    find_nest_failure, find_tensor_failure, find_variable_failure,
};

/// The depth of regions from which no more loops are nested.
const MOST_LOOP_DEPTH: usize = 3;
/// The depth of regions from which the branches of a conditional hold no further statements.
const MOST_BRANCH_DEPTH: usize = 4;
/// One program in this many keeps the symbols of its prelude that it does not use. Those are the
/// same in each program, and the checker runs every function that nothing calls.
const WHOLE_PRELUDE_PERIOD: usize = 16;

/// The types of counters and of sums.
const INTEGER_TYPES: [&str; 3] = ["index", "i8", "i64"];
/// The type of the memrefs in a [`Scope`].
const MEMREF: &str = "memref<16xi64>";
/// The type of `%grid`, whose sizes and strides are known only at run time.
const GRID: &str = "memref<?x?xi64, strided<[?, 1]>>";
/// The arguments of `@main` that are not memrefs.
const SCALAR_ARGUMENTS: [&str; 7] = [
    "%x: i64",
    "%y: i64",
    "%p: i8",
    "%q: i8",
    "%n: index",
    "%k: index",
    "%c: i1",
];

/// The globals and functions that a program may use.
const PRELUDE: &str = r#"memref.global @cell : memref<i64> = dense<5>
memref.global "private" constant @table : memref<16xi64> = dense<[3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 0]>
func.func private @external(i64) -> i64
func.func private @quotient(%a: i64, %b: i64) -> i64 {
  %q = arith.divsi %a, %b : i64
  return %q : i64
}
func.func private @square(%a: i64) -> i64 {
  %s = arith.muli %a, %a : i64
  return %s : i64
}
func.func private @peek(%m: memref<16xi64>) -> i64 {
  %v = affine.load %m[2] : memref<16xi64>
  return %v : i64
}
func.func private @poke(%m: memref<16xi64>, %v: i64) {
  affine.store %v, %m[2] : memref<16xi64>
  return
}
memref.global "private" @bytes : memref<32xi8> = dense<1>
func.func private @notify(i64)
func.func private @fresh_address() -> index {
  %buffer = memref.alloc() : memref<2xi64>
  %address = memref.extract_aligned_pointer_as_index %buffer : memref<2xi64> -> index
  return %address : index
}
func.func private @fresh_copy(%m: memref<16xi64>) -> memref<16xi64> {
  %buffer = memref.alloc() : memref<16xi64>
  memref.copy %m, %buffer : memref<16xi64> to memref<16xi64>
  return %buffer : memref<16xi64>
}
func.func private @on_stack(%v: i64) -> i64 {
  %slot = memref.alloca() : memref<i64>
  memref.store %v, %slot[] : memref<i64>
  %back = memref.load %slot[] : memref<i64>
  return %back : i64
}
func.func private @pick_often(%n: index, %c: i1, %a: i64, %b: i64) -> i64 {
  %last = affine.for %i = 0 to %n iter_args(%total = %a) -> (i64) {
    %next = scf.if %c -> i64 {
      %sum = arith.addi %total, %b : i64
      scf.yield %sum : i64
    } else {
      scf.yield %b : i64
    }
    affine.yield %next : i64
  }
  return %last : i64
}
func.func private @distrust(%v: i64 {llvm.noundef}) -> i64 {
  %twice = arith.addi %v, %v : i64
  return %twice : i64
}
"#;

/// The values that a statement may use.
#[derive(Clone, Default)]
struct Scope {
    /// The values of type `i64`. The first two are arguments of the function.
    numbers: Vec<String>,
    /// The values of type `i8`.
    bytes: Vec<String>,
    indices: Vec<String>,
    /// The indices that are affine dimensions.
    dimensions: Vec<String>,
    /// The dimensions that are also affine symbols.
    symbols: Vec<String>,
    conditions: Vec<String>,
    /// The values of type [`MEMREF`].
    memrefs: Vec<String>,
    /// The induction variables of the enclosing loops, outermost first, each with its type.
    counters: Vec<(String, &'static str)>,
    /// How deeply the region is nested, which limits further nesting.
    depth: usize,
    /// Whether the region is the function's body, where every index is an affine symbol.
    is_top_level: bool,
}

impl Scope {
    /// Returns the scope for a region of the next op.
    fn inner(&self) -> Self {
        Self {
            depth: self.depth + 1,
            is_top_level: false,
            ..self.clone()
        }
    }

    /// Returns the scope of a nested region in which no statement is a loop.
    fn inner_without_loops(&self) -> Self {
        Self {
            depth: MOST_LOOP_DEPTH,
            ..self.inner()
        }
    }

    /// Returns the scope at the start of `@main`.
    fn of_main() -> Self {
        let values = |names: &[&str]| names.iter().map(|name| format!("%{name}")).collect();
        Self {
            numbers: values(&["x", "y"]),
            bytes: values(&["p", "q"]),
            indices: values(&["n", "k"]),
            dimensions: values(&["n", "k"]),
            symbols: values(&["n", "k"]),
            conditions: values(&["c"]),
            memrefs: values(&["a", "b"]),
            counters: Vec::new(),
            depth: 0,
            is_top_level: true,
        }
    }
}

/// Writes the text of a program.
struct Generator<'a> {
    /// The bytes that have yet to be drawn.
    choices: std::slice::Iter<'a, u8>,
    text: String,
    name_count: usize,
    /// Whether the program may have loops of the `toy` dialect.
    has_toy: bool,
    /// Whether the program may have ops of unknown dialects, which keep most transformations out of
    /// the loops around them.
    has_unknown_ops: bool,
    /// Whether most statements test, clamp or sum the counters of their loops.
    favours_counters: bool,
    /// Whether a constant may need more than 32 bits.
    has_wide_constants: bool,
    keeps_whole_prelude: bool,
}

impl<'a> Generator<'a> {
    fn new(context: &Context, choices: &'a [u8]) -> Self {
        Self {
            choices: choices.iter(),
            text: String::new(),
            name_count: 0,
            has_toy: context.op("toy.countdown").is_some(),
            has_unknown_ops: false,
            favours_counters: false,
            has_wide_constants: true,
            keeps_whole_prelude: choices.len() % WHOLE_PRELUDE_PERIOD == WHOLE_PRELUDE_PERIOD - 1,
        }
    }

    /// Returns the program, after the definitions of `prelude` that it needs.
    fn finish(self, prelude: &str) -> String {
        let mut program = String::new();
        let mut is_needed = false;
        for line in prelude.split_inclusive('\n') {
            // Only the first line of a definition has a symbol.
            if let Some(symbol) = line.split([' ', '(']).find(|word| word.starts_with('@')) {
                is_needed = self.keeps_whole_prelude || self.text.contains(symbol);
            }
            if is_needed {
                program += line;
            }
        }
        program + &self.text
    }

    /// Draws a number below `count`. Once the bytes run out, that is always 0.
    fn below(&mut self, count: usize) -> usize {
        self.choices
            .next()
            .map_or(0, |&byte| usize::from(byte) * count / 256)
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// Draws one of `values`. It is often a recent value, and often an early one, which is then
    /// loop-invariant.
    fn operand(&mut self, values: &[String]) -> String {
        let recent = if self.below(2) == 0 {
            values.len().saturating_sub(3)
        } else {
            0
        };
        self.pick(&values[recent..])
    }

    fn fresh_name(&mut self) -> String {
        self.name_count += 1;
        format!("%v{}", self.name_count)
    }

    fn line(&mut self, line: impl fmt::Display) {
        _ = writeln!(self.text, "{line}");
    }

    /// Writes an op with one result, and returns the name of that result.
    fn define(&mut self, op: impl fmt::Display) -> String {
        let name = self.fresh_name();
        self.line(format_args!("{name} = {op}"));
        name
    }

    /// Writes a constant that is drawn from `options`, and returns its name.
    fn constant(&mut self, options: &[i64], ty: &str) -> String {
        let value = self.pick(options);
        self.define(format_args!("arith.constant {value} : {ty}"))
    }

    /// Writes an op with an `i64` result, and adds that result to `scope`.
    fn define_number(&mut self, scope: &mut Scope, op: impl fmt::Display) {
        let number = self.define(op);
        scope.numbers.push(number);
    }

    /// Writes the first line of `@main`, with random promises on its arguments.
    fn main_signature(&mut self) {
        let noalias = self.pick(&[
            "",
            "",
            " {llvm.noalias}",
            " {llvm.noalias}",
            " {llvm.noalias = false}",
        ]);
        let scalars = self.scalar_arguments();
        self.line(format_args!(
            "func.func @main(%a: {MEMREF}{noalias}, %b: {MEMREF}, %grid: {GRID}, {scalars}) -> i64 {{"
        ));
    }

    /// Returns the list of the scalar arguments of `@main`, with random promises.
    fn scalar_arguments(&mut self) -> String {
        // Most transformations need values that are known not to be poison.
        let noundef_choice = self.below(4);
        let mut scalars = Vec::new();
        for argument in SCALAR_ARGUMENTS {
            let is_noundef = match noundef_choice {
                0 | 1 => true,
                2 => self.below(2) == 0,
                _ => false,
            };
            let noundef = if is_noundef { " {llvm.noundef}" } else { "" };
            scalars.push(format!("{argument}{noundef}"));
        }
        scalars.join(", ")
    }

    fn main_function(&mut self) {
        self.has_wide_constants = self.below(3) > 0;
        self.main_signature();
        self.line("%yes = arith.constant true");
        let mut scope = Scope::of_main();
        let argument_count = scope.numbers.len();
        for _ in 0..1 + self.below(2) {
            let most = if self.favours_counters { 0 } else { 3 };
            self.statements(&mut scope, most);
            self.any_loop(&mut scope);
        }
        let digest = self.digest(&scope, argument_count);
        self.line(format_args!("return {digest} : i64\n}}"));
    }
}

/// Returns the program that `choices` stand for: a function `@main` with nests of every kind of
/// loop, induction variables near the limits of their types, conditions on them, poison, memory,
/// views, calls, atomics and unusual control flow.
///
/// The program has `toy` loops if `context` has those. Some programs have ops of unknown dialects,
/// in generic form.
pub fn random_program(context: &Context, choices: &[u8]) -> String {
    let mut generator = Generator::new(context, choices);
    generator.has_unknown_ops = generator.below(4) == 3;
    if generator.has_unknown_ops && generator.below(2) == 1 {
        generator.graph_function();
    }
    generator.main_function();
    generator.finish(PRELUDE)
}

/// Like [`random_program`], but most statements test, clamp or sum the counters of their loops.
pub fn random_counter_program(context: &Context, choices: &[u8]) -> String {
    let mut generator = Generator::new(context, choices);
    generator.favours_counters = true;
    generator.main_function();
    generator.finish(PRELUDE)
}

/// Returns the program on tensors that `choices` stand for: a function `@main` whose loops and
/// conditionals read and write elements, slices and vectors of two tensors and of two memrefs.
///
/// Reading the program takes the dialects of the feature `tensors`.
pub fn random_tensor_program(context: &Context, choices: &[u8]) -> String {
    let mut generator = Generator::new(context, choices);
    generator.tensor_program();
    generator.text
}

/// Returns the loop nests that `choices` stand for, with linear bounds and subscripts, in a last
/// function `@nest(%a, %b, %s, %u, %v, %t, %n, %m, %k, %far)`.
///
/// `%a` and `%b` are matrices, `%s` is a matrix with any strides, `%u` and `%v` are vectors, and `%t`
/// has rank 0. They may overlap. Each access is in bounds if each of their sizes is 24, `%n` and `%m`
/// are from 0 to 9, `%k` is from 0 to 3, and nothing wraps in the loops that count from `%far`.
pub fn random_nest_program(context: &Context, choices: &[u8]) -> String {
    let mut generator = Generator::new(context, choices);
    generator.nest_program();
    generator.text
}

/// Returns the program that `choices` stand for, with local variables, graphs of blocks and calls.
pub fn random_variable_program(context: &Context, choices: &[u8]) -> String {
    let mut generator = Generator::new(context, choices);
    generator.variable_program();
    generator.finish(variables::PRELUDE)
}
