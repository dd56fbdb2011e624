//! Times running and comparing programs.

use std::path::PathBuf;
use std::time::Instant;

use hir_core::{Context, Module, Name};
use hir_interpreter::{Limits, Machine};
use hir_pass::Pipeline;

use crate::Outcome;
use crate::commands::geometric_mean;
use crate::features::PRODUCT;

/// About how many inputs the timed comparison runs.
const TRIALS: usize = 500;

const MAIN: &str = "func.func @main() {
  %n = arith.constant 120 : index
  %m = memref.alloc(%n, %n) : memref<?x?xf64>
  call @productNUMBER(%n, %m, %m, %m) : (index, memref<?x?xf64>, memref<?x?xf64>, memref<?x?xf64>) -> ()
  return
}";

/// Runs the `@main` of a program, and returns its speed in millions of ops a second.
fn rate(context: &Context, text: &str) -> Outcome<f64> {
    let module = Module::parse(context, text)?;
    let mut machine = Machine::new(&module, Limits::default());
    let start = Instant::now();
    machine.call(Name::new("main"), [])?;
    let ops: u64 = machine.counts(|_| true).values().sum();
    Ok(ops as f64 / start.elapsed().as_secs_f64() / 1e6)
}

fn report_interpretation(context: &Context, programs: &[PathBuf]) -> Outcome {
    let product_rate = rate(context, &format!("{PRODUCT}{MAIN}"))?;
    println!("interpreting a matrix product: {product_rate:.0} million ops a second");

    let mut rates = Vec::new();
    for path in programs {
        let text = std::fs::read_to_string(path)?;
        rates.push(rate(context, &text)?);
    }
    if let Some(worst) = rates.iter().copied().reduce(f64::min) {
        let mean = geometric_mean(&rates);
        println!(
            "interpreting {} programs: mean {mean:.0}, worst {worst:.0}",
            rates.len()
        );
    }
    Ok(())
}

fn report_comparison(context: &Context) -> Outcome {
    let before = Module::parse(context, PRODUCT)?;
    let mut after = Module::parse(context, PRODUCT)?;
    Pipeline::parse(context, "optimize-loops")?.run(&mut after)?;

    let start = Instant::now();
    let comparison = hir_interpreter::compare(&before, &after, TRIALS);
    let inputs: usize = comparison.checked.iter().map(|(_, inputs)| inputs).sum();
    println!(
        "comparing it with its optimized self: {:.2?} for {inputs} inputs",
        start.elapsed()
    );
    Ok(())
}

pub(crate) fn report(programs: &[PathBuf]) -> Outcome {
    let context = hir_opt::context(&[]);
    report_interpretation(&context, programs)?;
    report_comparison(&context)
}
