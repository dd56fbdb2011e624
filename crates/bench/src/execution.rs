//! How fast programs are run and compared.

use std::path::PathBuf;
use std::time::Instant;

use hir_core::{Module, Name};
use hir_interpreter::{Limits, Machine};
use hir_pass::Pipeline;

use crate::Outcome;

const PRODUCT: &str =
    "func.func @product(%n: index, %a: memref<?x?xf64>, %b: memref<?x?xf64>, %c: memref<?x?xf64>) {
  affine.for %i = 0 to %n { affine.for %j = 0 to %n { affine.for %k = 0 to %n {
    %left = affine.load %a[%i, %k] : memref<?x?xf64>
    %right = affine.load %b[%k, %j] : memref<?x?xf64>
    %old = affine.load %c[%i, %j] : memref<?x?xf64>
    %term = arith.mulf %left, %right : f64
    %new = arith.addf %old, %term : f64
    affine.store %new, %c[%i, %j] : memref<?x?xf64>
  }}}
  return
}";

const MAIN: &str = "func.func @main() {
  %n = arith.constant 120 : index
  %m = memref.alloc(%n, %n) : memref<?x?xf64>
  call @product(%n, %m, %m, %m) : (index, memref<?x?xf64>, memref<?x?xf64>, memref<?x?xf64>) -> ()
  return
}";

/// Millions of ops a second.
fn rate(module: &Module) -> Outcome<f64> {
    let mut machine = Machine::new(module, Limits::default());
    let start = Instant::now();
    machine.call(Name::new("main"), [])?;
    Ok(machine.counts(|_| true).values().sum::<u64>() as f64 / start.elapsed().as_secs_f64() / 1e6)
}

pub(crate) fn report(programs: &[PathBuf]) -> Outcome {
    let context = hir_opt::context(&[]);
    println!(
        "interpreting a matrix product: {:.0} million ops a second",
        rate(&Module::parse(&context, &format!("{PRODUCT}{MAIN}"))?)?
    );
    let rates = programs
        .iter()
        .map(|path| rate(&Module::parse(&context, &std::fs::read_to_string(path)?)?))
        .collect::<Outcome<Vec<_>>>()?;
    if let Some(worst) = rates.iter().copied().reduce(f64::min) {
        println!(
            "interpreting {} programs: mean {:.0}, worst {worst:.0}",
            rates.len(),
            crate::commands::geometric_mean(&rates)
        );
    }
    let before = Module::parse(&context, PRODUCT)?;
    let mut after = Module::parse(&context, PRODUCT)?;
    Pipeline::parse(&context, "optimize-loops")?.run(&mut after)?;
    let start = Instant::now();
    let comparison = hir_interpreter::compare(&before, &after, 500);
    let inputs: usize = comparison.checked.iter().map(|function| function.1).sum();
    println!(
        "comparing it with its optimized self: {:.2?} for {inputs} inputs",
        start.elapsed()
    );
    Ok(())
}
