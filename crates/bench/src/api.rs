//! What each step costs through the Rust API.

use std::hint::black_box;
use std::time::{Duration, Instant};

use hir_arith::AddI;
use hir_core::{Builder, Mapping, Module};

use crate::Outcome;

const FUNCTION: &str = "func.func @f(%x: i64, %y: i64) { return }";

const LOOP: &str = "func.func @f(%n: index, %x: i32, %y: i32, %out: memref<?xi32>) {
  affine.for %i = 0 to %n {
    %ratio = arith.divsi %x, %y : i32
    affine.store %ratio, %out[%i] : memref<?xi32>
  }
  return
}";

fn time<T>(step: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    black_box(step());
    start.elapsed()
}

/// The bytes that this process has in memory, where Linux says so.
fn resident_bytes() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.trim_end_matches("kB").trim().parse::<usize>().ok()? << 10)
}

/// The time of each step for `ops` ops, and the bytes that building them took.
fn edit(mut module: Module, ops: usize) -> Outcome<([Duration; 5], Option<usize>)> {
    let ir = module.children_mut().next().ok_or("there is no function")?;
    let body = ir.root().region(ir, 0);
    let before = resident_bytes();
    let end = body.terminator(ir);
    let [x, y] = [0, 1].map(|position| body.arguments(ir).at(position));
    let build = time(|| {
        let builder = &mut Builder::before(ir, end);
        (0..ops).fold(x, |sum, _| AddI::build(builder, sum, x).output(builder))
    });
    let bytes = resident_bytes()
        .zip(before)
        .map(|(after, before)| after.saturating_sub(before));
    let walk = time(|| ir.root().walk(ir).filter(|op| op.is::<AddI>(ir)).count());
    let replace = time(|| x.replace_uses(ir, y));
    let built: Vec<_> = body.block(ir).body(ir).collect();
    let mut mapping = Mapping::new();
    let clone = time(|| {
        built
            .iter()
            .for_each(|&op| _ = Builder::before(ir, end).clone_op(op, &mut mapping))
    });
    let erase = time(|| built.iter().rev().for_each(|op| op.erase(ir)));
    Ok(([build, walk, replace, clone, erase], bytes))
}

pub(crate) fn report(ops: usize) -> Outcome {
    println!(
        "a context with every dialect: {:.2?}",
        time(|| hir_opt::context(&[]))
    );
    let context = hir_opt::context(&[]);
    for (ops, runs) in [(ops, 5), (100, 1000)] {
        let runs: Vec<_> = (0..runs)
            .map(|_| edit(Module::parse(&context, FUNCTION)?, ops))
            .collect::<Outcome<_>>()?;
        print!("{ops} ops, ns each:");
        for (position, step) in ["build", "walk", "replace uses", "clone", "erase"]
            .into_iter()
            .enumerate()
        {
            let fastest = runs
                .iter()
                .map(|run| run.0[position])
                .min()
                .unwrap_or_default();
            print!("  {step} {:.1}", fastest.as_secs_f64() * 1e9 / ops as f64);
        }
        println!(
            "{}",
            runs[0]
                .1
                .filter(|_| ops >= 10_000)
                .map_or(String::new(), |bytes| format!("; {} bytes", bytes / ops))
        );
    }
    println!(
        "a snapshot test of --optimize-loops: {:.2?}",
        time(|| hir_testing::output(&context, "optimize-loops", LOOP))
    );
    Ok(())
}
