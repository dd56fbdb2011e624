//! Random programs give the same results interpreted, optimized, lowered and compiled.
//!
//! `HIR_RANDOM_CASES` says how many programs to try, and `HIR_RANDOM_SEED` gives the first seed.

use std::fmt::Write;
use std::process::Command;

use fastrand::Rng;
use hir_core::number::Int;
use hir_core::{Context, Module, Name};
use hir_interpreter::{HaltKind, Limits, Machine, Outcome};
use hir_lang::LOWERING;
use hir_pass::Pipeline;

use crate::generate::{Input, inputs, program};

const PASSES: &[&str] = &[
    "canonicalize",
    "cse",
    "sccp",
    "inline",
    "control-flow-sink",
    "lower-early-exits",
    "loop-invariant-code-motion",
    "loop-unswitch",
    "loop-versioning",
    "loop-load-reuse",
    "loop-split",
    "loop-peel",
    "loop-peel{front=0 back=1}",
    "loop-peel{front=2 back=1}",
    "loop-split{points=1,3}",
    "loop-unroll{factor=2}",
    "loop-unroll{factor=3}",
    "loop-unroll{full=true}",
];

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

fn seeds(default_count: u64) -> std::ops::Range<u64> {
    let first = setting("HIR_RANDOM_SEED", 0);
    first..first + setting("HIR_RANDOM_CASES", default_count)
}

fn run(module: &Module, input: Input) -> Outcome<String> {
    let limits = Limits {
        fuel: 10_000_000,
        ..Limits::default()
    };
    let arguments = input.map(|number| Int::new(32, number).into());
    let results = Machine::new(module, limits).call(Name::new("entry"), arguments)?;
    Ok(results[0].to_string())
}

/// A program, with its result for each input on which it is defined.
struct Case {
    text: String,
    expected: Vec<(Input, String)>,
}

impl Case {
    fn new(context: &Context, seed: u64) -> Self {
        let text = program(seed);
        let module =
            hir_lang::compile(context, &text).unwrap_or_else(|error| panic!("{error}\n{text}"));
        let mut expected = Vec::new();
        for input in inputs(seed) {
            match run(&module, input) {
                Ok(result) => expected.push((input, result)),
                Err(halt) => assert_eq!(halt.kind(), HaltKind::Undefined, "{halt}\n{text}"),
            }
        }
        Self { text, expected }
    }

    /// Returns the program after `passes`, or says how they broke it.
    fn transformed(&self, context: &Context, passes: &str) -> Result<Module, String> {
        let mut module = hir_lang::compile(context, &self.text).unwrap();
        let pipeline = Pipeline::parse(context, passes).unwrap();
        pipeline
            .run(&mut module)
            .map_err(|error| error.to_string())?;
        for (input, expected) in &self.expected {
            let found = run(&module, *input).unwrap_or_else(|halt| halt.to_string());
            if found != *expected {
                return Err(format!("entry{input:?} gives {found}, not {expected}"));
            }
        }
        Ok(module)
    }
}

fn random_pipeline(random: &mut Rng) -> String {
    let count = random.usize(1..=4);
    let passes: Vec<_> = (0..count)
        .map(|_| PASSES[random.usize(..PASSES.len())])
        .collect();
    passes.join(",")
}

#[test]
fn passes_keep_the_results_of_random_programs() {
    let bare = crate::bare_context();
    let full = hir_lang::context();
    let mut failures = Vec::new();
    let mut defined = 0;
    let mut tried = 0;
    for seed in seeds(150) {
        let case = Case::new(&bare, seed);
        defined += case.expected.len();
        tried += inputs(seed).len();
        let random = &mut Rng::with_seed(seed);
        let pipelines = [
            (&bare, "optimize-loops".into()),
            (&bare, random_pipeline(random)),
            (&bare, random_pipeline(random)),
            (&full, LOWERING.into()),
            (
                &full,
                format!("optimize-loops,{},{LOWERING}", random_pipeline(random)),
            ),
        ];
        for (context, passes) in pipelines {
            if let Err(reason) = case.transformed(context, &passes) {
                println!("seed {seed}:\n{}", case.text);
                failures.push(format!("seed {seed}, {passes}: {reason}"));
                break;
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(defined * 2 > tried, "{defined} of {tried} runs are defined");
}

/// Runs one of LLVM's tools on `text`, and returns what it prints.
fn tool(name: &str, arguments: &[&str], text: &str) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let output = Command::new(name).args(arguments).arg(file.path()).output();
    let output = output.expect("install Debian's mlir-22-tools");
    assert!(
        output.status.success(),
        "{}\n{text}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Adds a function `@start` to a lowered program, which prints its result for each of the inputs.
fn with_start(lowered: &Module, case: &Case) -> String {
    let mut text = lowered.to_string();
    text.truncate(text.rfind('}').unwrap());
    text += "func.func private @printI64(i64)\nfunc.func private @printNewline()\nfunc.func @start() {\n";
    for (run, (input, _)) in case.expected.iter().enumerate() {
        let mut names = Vec::new();
        for (position, number) in input.iter().enumerate() {
            _ = writeln!(text, "%a{run}_{position} = arith.constant {number} : i32");
            names.push(format!("%a{run}_{position}"));
        }
        let types = vec!["i32"; names.len()].join(", ");
        _ = writeln!(
            text,
            "%r{run} = call @entry({}) : ({types}) -> i32
            %w{run} = arith.extsi %r{run} : i32 to i64
            call @printI64(%w{run}) : (i64) -> ()
            call @printNewline() : () -> ()",
            names.join(", ")
        );
    }
    text + "return } }"
}

#[test]
#[ignore = "needs mlir-runner-22"]
fn lowered_programs_give_the_same_results_when_compiled() {
    let to_llvm = [
        "--convert-scf-to-cf",
        "--convert-to-llvm",
        "--reconcile-unrealized-casts",
    ];
    let library = "--shared-libs=/usr/lib/llvm-22/lib/libmlir_c_runner_utils.so.22.1";
    let start = ["-e", "start", "--entry-point-result=void", library];
    let context = hir_lang::context();
    for seed in seeds(200) {
        let case = Case::new(&context, seed);
        let optimization = if seed % 2 == 0 { "optimize-loops," } else { "" };
        let lowered = case.transformed(&context, &format!("{optimization}{LOWERING}"));
        let lowered = lowered.unwrap_or_else(|reason| panic!("seed {seed}: {reason}"));
        let llvm = tool("mlir-opt-22", &to_llvm, &with_start(&lowered, &case));
        let printed = tool("mlir-runner-22", &start, &llvm);
        let expected: Vec<_> = case.expected.iter().map(|(_, result)| result).collect();
        assert_eq!(
            printed.lines().collect::<Vec<_>>(),
            expected,
            "seed {seed}:\n{}",
            case.text
        );
    }
}
