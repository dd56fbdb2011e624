//! Times hir through its command line and its API, beside mlir-opt where that is installed.

mod api;
mod commands;
mod execution;
mod features;
mod odd_shapes;
mod workloads;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Building, walking and editing through the Rust API
    Api,
    /// The interpreter, and --compare-with
    Execution,
    /// Each way of printing and each pass, through the command line
    Commands,
    /// Tensors, described dialects, nests, conversion, the checker and the report
    Features,
    /// Each pass at ten times the size, as ratios of time and memory
    Growth,
}

/// Times hir beside mlir-opt. Run it with --release.
#[derive(Parser)]
struct Arguments {
    #[arg(default_values = ["api", "execution", "commands", "features"])]
    parts: Vec<Part>,
    /// About how many ops a large input has
    #[arg(long, default_value_t = 200_000)]
    ops: usize,
    /// What the inputs are generated from
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Only these shapes of input
    #[arg(long, value_delimiter = ',')]
    shapes: Vec<String>,
    /// Only the flags that contain one of these
    #[arg(long, value_delimiter = ',')]
    jobs: Vec<String>,
    /// How often each command runs. The fastest run counts
    #[arg(long, default_value_t = 1)]
    runs: usize,
    /// More programs for the interpreter, each with a @main
    #[arg(long, num_args = 1..)]
    programs: Vec<PathBuf>,
}

fn main() -> Outcome {
    let arguments = Arguments::parse();
    for part in &arguments.parts {
        match part {
            Part::Api => api::report(arguments.ops)?,
            Part::Execution => execution::report(&arguments.programs)?,
            Part::Commands => commands::report(&arguments)?,
            Part::Features => features::report(&arguments)?,
            Part::Growth => commands::report_growth(&arguments)?,
        }
    }
    Ok(())
}
