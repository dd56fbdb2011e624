//! Random programs. A program is a function of a string of bytes, in which a lower byte is a simpler choice, so
//! shrinking the bytes shrinks the program. What is left then loses one op at a time.

mod loops;
mod reduce;
mod statements;

use std::fmt::{self, Write};

use hir_core::{Context, Module};
use hir_interpreter::SemanticsCheck;
use hir_pass::{PassManager, Pipeline};
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};

const TRIALS: usize = 24;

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
"#;

/// The values that a statement may use.
#[derive(Clone)]
struct Scope {
    /// Of type `i64`.
    numbers: Vec<String>,
    /// Of type `i8`.
    bytes: Vec<String>,
    indices: Vec<String>,
    /// Those indices that are affine dimensions.
    dimensions: Vec<String>,
    conditions: Vec<String>,
    /// Of type `memref<16xi64>`.
    memrefs: Vec<String>,
    /// The counters of the loops around, each with its type.
    counters: Vec<(String, &'static str)>,
    depth: usize,
}

struct Generator<'a> {
    choices: std::slice::Iter<'a, u8>,
    text: String,
    names: usize,
    has_toy: bool,
}

impl Generator<'_> {
    /// A number below `count`. Once the bytes run out, it is always 0.
    fn below(&mut self, count: usize) -> usize {
        self.choices.next().map_or(0, |&byte| usize::from(byte) * count / 256)
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// Often a recent value, and often an early one, which is then invariant.
    fn operand(&mut self, values: &[String]) -> String {
        let recent = if self.below(2) == 0 { values.len().saturating_sub(3) } else { 0 };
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

/// The program that `choices` stand for: a function `@main` with nests of every kind of loop, counters near the limits of their types,
/// conditions on them, memory, views and calls. It has `toy` loops if `context` has those.
pub fn random_program(context: &Context, choices: &[u8]) -> String {
    let mut generator = Generator {
        choices: choices.iter(),
        text: PRELUDE.into(),
        names: 0,
        has_toy: context.op("toy.countdown").is_some(),
    };
    let exclusive = generator.pick(&["", " {llvm.noalias}"]);
    generator.line(format_args!("func.func @main(%a: memref<16xi64>{exclusive}, %b: memref<16xi64>, %x: i64, %y: i64, %p: i8, %q: i8, %n: index, %k: index, %c: i1) -> i64 {{"));
    let names = |names: &[&str]| names.iter().map(|name| format!("%{name}")).collect::<Vec<_>>();
    let (numbers, bytes, indices, conditions, memrefs) =
        (names(&["x", "y"]), names(&["p", "q"]), names(&["n", "k"]), names(&["c"]), names(&["a", "b"]));
    let mut scope = Scope {
        numbers,
        bytes,
        dimensions: indices.clone(),
        indices,
        conditions,
        memrefs,
        counters: Vec::new(),
        depth: 0,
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
        write!(formatter, "'{}' goes wrong:\n{}\nThe program is:\n{}", self.pipeline, self.problem, self.program)
    }
}

fn try_pipeline(context: &Context, pipeline: &str, program: &str) -> Result<(), String> {
    let mut module = Module::parse(context, program).map_err(|error| error.to_string())?;
    let (steps, mut semantics) =
        (Pipeline::parse(context, pipeline).map_err(|error| error.to_string())?, SemanticsCheck::new(TRIALS).hurried());
    match (PassManager { instrumentations: vec![&mut semantics], ..PassManager::default() }).run(&steps, &mut module) {
        // A lowering may say that it cannot lower something.
        Err(error) if !error.message().contains("cannot become") => {
            Err(error.render(module.source(), hir_core::diagnostic::Style::Plain))
        }
        _ => Ok(()),
    }
}

/// Runs up to `length` of `pipelines`, in a random order, on each of `cases` programs, and compares the program around every pass.
pub fn find_failure(context: &Context, pipelines: &[&str], length: usize, cases: u32, seed: u64) -> Option<Failure> {
    use proptest::{collection::vec, num::u8::ANY, sample::select};
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: 500,
        ..Config::default()
    };
    let strategy =
        (vec(select(pipelines.iter().map(|text| text.to_string()).collect::<Vec<_>>()), 1..=length), vec(ANY, 20..400));
    let check = |(passes, choices): (Vec<String>, Vec<u8>)| {
        try_pipeline(context, &passes.join(","), &random_program(context, &choices)).map_err(TestCaseError::fail)
    };
    let TestError::Fail(_, (passes, choices)) = TestRunner::new(config).run(&strategy, check).err()? else {
        return None;
    };
    let pipeline = passes.join(",");
    let fails = |program: &str| try_pipeline(context, &pipeline, program).is_err();
    let program = reduce::reduce(context, random_program(context, &choices), &fails);
    Some(Failure { problem: try_pipeline(context, &pipeline, &program).err()?, pipeline, program })
}

/// Runs every registered pass, alone and in random pipelines with the others and with `extras`, on `cases` programs.
///
/// # Panics
///
/// With a small program, if a pass fails, leaves IR that does not verify, or changes what the program does.
#[track_caller]
pub fn check_random(context: &Context, extras: &[&str], cases: u32, seed: u64) {
    let all: Vec<_> = hir_pass::passes(context).iter().map(|info| info.name).chain(extras.iter().copied()).collect();
    if let Some(failure) = find_failure(context, &all, 4, cases, seed) {
        panic!("{failure}");
    }
}
