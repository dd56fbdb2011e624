//! Random programs. A program is a function of a string of bytes, in which a lower byte is a simpler choice, so
//! shrinking the bytes shrinks the program. What is left then loses one op at a time.

mod checks;
mod hazards;
mod loops;
mod reduce;
mod statements;

use std::fmt::{self, Write};

use checks::try_pipeline;
use hir_core::Context;
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};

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
    /// Of type `i64`.
    numbers: Vec<String>,
    /// Of type `i8`.
    bytes: Vec<String>,
    indices: Vec<String>,
    /// Those indices that are affine dimensions.
    dimensions: Vec<String>,
    /// Those that are affine symbols too.
    symbols: Vec<String>,
    conditions: Vec<String>,
    /// Of type `memref<16xi64>`.
    memrefs: Vec<String>,
    /// The counters of the loops around, each with its type.
    counters: Vec<(String, &'static str)>,
    depth: usize,
    /// Whether this is directly in the function, where every index is an affine symbol.
    is_top_level: bool,
}

impl Scope {
    /// The scope of a region of the op that comes next.
    fn inner(&self) -> Self {
        Self {
            depth: self.depth + 1,
            is_top_level: false,
            ..self.clone()
        }
    }
}

struct Generator<'a> {
    choices: std::slice::Iter<'a, u8>,
    text: String,
    names: usize,
    has_toy: bool,
    /// Whether it has ops of unknown dialects, which keep most transformations out of the loops around them.
    has_unknown_ops: bool,
}

impl Generator<'_> {
    /// A number below `count`. Once the bytes run out, it is always 0.
    fn below(&mut self, count: usize) -> usize {
        self.choices
            .next()
            .map_or(0, |&byte| usize::from(byte) * count / 256)
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// Often a recent value, and often an early one, which is then invariant.
    fn operand(&mut self, values: &[String]) -> String {
        let recent = if self.below(2) == 0 {
            values.len().saturating_sub(3)
        } else {
            0
        };
        self.pick(&values[recent..])
    }

    fn fresh(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    fn line(&mut self, line: impl fmt::Display) {
        _ = writeln!(self.text, "{line}");
    }

    fn define(&mut self, op: impl fmt::Display) -> String {
        let name = self.fresh();
        self.line(format_args!("{name} = {op}"));
        name
    }

    fn constant(&mut self, options: &[i64], ty: &str) -> String {
        let value = self.pick(options);
        self.define(format_args!("arith.constant {value} : {ty}"))
    }
}

/// The program that `choices` stand for: a function `@main` with nests of every kind of loop, counters near the limits of
/// their types, conditions on them, poison, memory, views, calls, atomics and odd control flow.
///
/// It has `toy` loops if `context` has those. Some programs have ops of unknown dialects, in generic form.
pub fn random_program(context: &Context, choices: &[u8]) -> String {
    let mut generator = Generator {
        choices: choices.iter(),
        text: PRELUDE.into(),
        names: 0,
        has_toy: context.op("toy.countdown").is_some(),
        has_unknown_ops: false,
    };
    generator.has_unknown_ops = generator.below(4) == 3;
    if generator.has_unknown_ops && generator.below(2) == 1 {
        generator.graph_function();
    }
    let exclusive = generator.pick(&[
        "",
        "",
        " {llvm.noalias}",
        " {llvm.noalias}",
        " {llvm.noalias = false}",
    ]);
    // Most transformations need values that are known not to be poison.
    let trust = generator.below(4);
    let mut scalars = Vec::new();
    for argument in [
        "%x: i64",
        "%y: i64",
        "%p: i8",
        "%q: i8",
        "%n: index",
        "%k: index",
        "%c: i1",
    ] {
        let is_defined = trust < 2 || trust == 2 && generator.below(2) == 0;
        scalars.push(format!(
            "{argument}{}",
            if is_defined { " {llvm.noundef}" } else { "" }
        ));
    }
    generator.line(format_args!(
        "func.func @main(%a: memref<16xi64>{exclusive}, %b: memref<16xi64>, %grid: {}, {}) -> i64 {{",
        hazards::GRID,
        scalars.join(", ")
    ));
    generator.line("%yes = arith.constant true");
    let names = |names: &[&str]| {
        names
            .iter()
            .map(|name| format!("%{name}"))
            .collect::<Vec<_>>()
    };
    let mut scope = Scope {
        numbers: names(&["x", "y"]),
        bytes: names(&["p", "q"]),
        indices: names(&["n", "k"]),
        dimensions: names(&["n", "k"]),
        symbols: names(&["n", "k"]),
        conditions: names(&["c"]),
        memrefs: names(&["a", "b"]),
        counters: Vec::new(),
        depth: 0,
        is_top_level: true,
    };
    for _ in 0..1 + generator.below(2) {
        generator.statements(&mut scope, 3);
        generator.any_loop(&mut scope);
    }
    let digest = generator.digest(&scope, 2);
    generator.line(format_args!("return {digest} : i64\n}}"));
    generator.text
}

/// A program on which a pipeline goes wrong.
#[derive(Clone, Debug)]
pub struct Failure {
    /// The pipeline.
    pub pipeline: String,
    /// The program, made as small as it can be.
    pub program: String,
    /// What goes wrong.
    pub problem: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "'{}' goes wrong:\n{}\nThe program is:\n{}",
            self.pipeline, self.problem, self.program
        )
    }
}

/// Runs up to `length` of `pipelines`, in a random order, on each of `cases` programs, and compares the program around every pass.
pub fn find_failure(
    context: &Context,
    pipelines: &[&str],
    length: usize,
    cases: u32,
    seed: u64,
) -> Option<Failure> {
    use proptest::{collection::vec, num::u8::ANY, sample::select};
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: 500,
        ..Config::default()
    };
    let strategy = (
        vec(
            select(
                pipelines
                    .iter()
                    .map(|text| text.to_string())
                    .collect::<Vec<_>>(),
            ),
            1..=length,
        ),
        vec(ANY, 20..400),
    );
    let check = |(passes, choices): (Vec<String>, Vec<u8>)| {
        try_pipeline(
            context,
            &passes.join(","),
            &random_program(context, &choices),
        )
        .map_err(TestCaseError::fail)
    };
    let TestError::Fail(_, (passes, choices)) =
        TestRunner::new(config).run(&strategy, check).err()?
    else {
        return None;
    };
    let pipeline = passes.join(",");
    let fails = |program: &str| try_pipeline(context, &pipeline, program).is_err();
    let program = reduce::reduce(context, random_program(context, &choices), &fails);
    Some(Failure {
        problem: try_pipeline(context, &pipeline, &program).err()?,
        pipeline,
        program,
    })
}

/// Runs every registered pass, alone and in random pipelines with the others and with `extras`, on `cases` programs.
///
/// # Panics
///
/// With a small program, if a pass fails, changes what the program does, or leaves IR that does not verify, does not read
/// back, or can no longer be lowered to branches.
#[track_caller]
pub fn check_random(context: &Context, extras: &[&str], cases: u32, seed: u64) {
    let all: Vec<_> = hir_pass::passes(context)
        .iter()
        .map(|info| info.name)
        .chain(extras.iter().copied())
        .collect();
    if let Some(failure) = find_failure(context, &all, 4, cases, seed) {
        panic!("{failure}");
    }
}
