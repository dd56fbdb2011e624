//! Times each feature on input of its own kind, through the command line and within this process.

use std::path::Path;
use std::time::{Duration, Instant};

use hir_core::Context;
use hir_pass::Pipeline;

use crate::commands::{Bench, SMALL_OPS, print_row};
use crate::{Arguments, Outcome};

/// A job of the driver, with its input.
struct Feature {
    name: &'static str,
    /// The text that is repeated to make the input. `NUMBER` stands for the number of the copy.
    unit: &'static str,
    /// The flags, in which `FOLDER` stands for a temporary folder.
    flags: &'static [&'static str],
    /// The large input has this fraction of the usual ops, for a job that does much for each.
    divisor: usize,
}

const MODULE: &str = include_str!("../inputs/module.mlir");
const LINALG: &str = include_str!("../inputs/linalg.mlir");
const TILES: &str = include_str!("../inputs/tiles.mlir");
pub(crate) const PRODUCT: &str = include_str!("../inputs/product.mlir");
const COUNTDOWN: &str = include_str!("../inputs/countdown.mlir");
const SOURCE: &str = include_str!("../inputs/source.lang");

const LOAD_TOY: &str = concat!(
    "--load-dialect=",
    env!("CARGO_MANIFEST_DIR"),
    "/../../descriptions/toy.hir"
);

macro_rules! features {
    ($($name:literal: $unit:ident / $divisor:literal, $flags:expr;)*) => {
        &[$(Feature { name: $name, unit: $unit, flags: &$flags, divisor: $divisor }),*]
    };
}

const FEATURES: &[Feature] = features! {
    "modules": MODULE / 1, ["--mlir-print-debuginfo"];
    "linalg": LINALG / 1, ["--canonicalize"];
    "linalg-to-loops": LINALG / 1, ["--convert-linalg-to-loops"];
    "subsets": TILES / 1, ["--optimize-loops"];
    "described": COUNTDOWN / 1, [LOAD_TOY, "--optimize-loops"];
    "nests": PRODUCT / 10, ["--optimize-nests"];
    "explain": PRODUCT / 10, ["--optimize-loops", "--explain"];
    "report": PRODUCT / 10, ["--optimize-loops", "--report=FOLDER/page.html"];
    "checker": PRODUCT / 400, ["--optimize-loops", "--verify-changes"];
};

/// Returns copies of `unit` that have about `ops` ops, at one op to a line.
fn repeat(unit: &str, ops: usize) -> String {
    let copies = ops.div_ceil(unit.lines().count());
    (0..copies)
        .map(|number| unit.replace("NUMBER", &number.to_string()))
        .collect()
}

/// Returns the time of the fastest of `runs` runs of `job`.
fn fastest(runs: usize, job: impl Fn() -> Outcome<Duration>) -> Outcome<Duration> {
    let mut least = Duration::MAX;
    for _ in 0..runs {
        least = least.min(job()?);
    }
    Ok(least)
}

fn run_in_process(context: &Context, flags: &[&str], text: &str) -> Outcome<Duration> {
    let start = Instant::now();
    let run = hir_testing::run(context, flags, text);
    if run.status != 0 {
        return Err(run.errors.into());
    }
    Ok(start.elapsed())
}

/// Times the conversion driver, on the example language. No flag of `hir-opt` runs that lowering.
fn lower_language(text: &str) -> Outcome<Duration> {
    let context = hir_lang::context();
    let mut module = hir_lang::compile(&context, text)?;
    let pipeline = Pipeline::parse(&context, hir_lang::LOWERING)?;
    let start = Instant::now();
    pipeline.run(&mut module)?;
    Ok(start.elapsed())
}

fn report_feature(bench: &Bench<'_>, feature: &Feature, ops: usize, runs: usize) -> Outcome {
    let folder = bench.folder().to_string_lossy();
    let flags = feature.flags.iter();
    let flags: Vec<_> = flags.map(|flag| flag.replace("FOLDER", &folder)).collect();
    let flags: Vec<_> = flags.iter().map(String::as_str).collect();
    let text = repeat(feature.unit, ops);
    let input = bench.folder().join("feature.mlir");
    std::fs::write(&input, &text)?;

    let context = hir_opt::context(&[]);
    let library = fastest(runs, || run_in_process(&context, &flags, &text))?;
    let ours = bench.measure(bench.driver(), &flags, &input);
    let theirs = bench.measure(Path::new("mlir-opt-22"), &flags, &input);
    let title = format!(
        "{:16} {ops:7} {:8.1} ms",
        feature.name,
        library.as_secs_f64() * 1e3
    );
    print_row(&title, ours, theirs);
    Ok(())
}

pub(crate) fn report(arguments: &Arguments) -> Outcome {
    let bench = Bench::new(arguments)?;
    println!("as a library, as a command, and mlir-opt's multiples of that where it has the flags");
    for feature in FEATURES
        .iter()
        .filter(|feature| bench.is_wanted(feature.name))
    {
        for ops in [SMALL_OPS, arguments.ops / feature.divisor] {
            report_feature(&bench, feature, ops, arguments.runs)?;
        }
    }
    if bench.is_wanted("conversion") {
        for lines in [SMALL_OPS, arguments.ops / 4] {
            let text = repeat(SOURCE, lines);
            let time = fastest(arguments.runs, || lower_language(&text))?;
            println!(
                "{:16} {lines:7} {:8.1} ms",
                "conversion",
                time.as_secs_f64() * 1e3
            );
        }
    }
    Ok(())
}
