//! Times building, walking and editing IR through the Rust API.

use std::hint::black_box;
use std::time::{Duration, Instant};

use hir_arith::AddI;
use hir_core::{Builder, Context, Mapping, Module};

use crate::Outcome;

const STEPS: [&str; 5] = ["build", "walk", "replace uses", "clone", "erase"];
/// With fewer ops than this, the growth of the process says little about the size of an op.
const LEAST_OPS_FOR_MEMORY: usize = 10_000;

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

/// Returns the resident memory of this process in bytes, if Linux reports it.
fn resident_bytes() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))?;
    let kibibytes: usize = line.trim_end_matches("kB").trim().parse().ok()?;
    Some(kibibytes << 10)
}

/// The cost of one run of [`measure_edits`].
struct Measurement {
    /// The time of each of [`STEPS`].
    durations: [Duration; STEPS.len()],
    /// The memory that building the ops took, if that is known.
    bytes: Option<usize>,
}

/// Builds `ops` ops in the first function of `module`, and times each of [`STEPS`] on them.
fn measure_edits(mut module: Module, ops: usize) -> Outcome<Measurement> {
    let ir = module.children_mut().next().ok_or("there is no function")?;
    let body = ir.root().region(ir, 0);
    let before = resident_bytes();
    let end = body.terminator(ir);
    let x = body.arguments(ir).at(0);
    let y = body.arguments(ir).at(1);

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
        for &op in &built {
            _ = Builder::before(ir, end).clone_op(op, &mut mapping);
        }
    });
    let erase = time(|| {
        for op in built.iter().rev() {
            op.erase(ir);
        }
    });
    Ok(Measurement {
        durations: [build, walk, replace, clone, erase],
        bytes,
    })
}

/// Prints the time for each op of each step, in the fastest of `runs` runs.
fn report_edits(context: &Context, ops: usize, runs: usize) -> Outcome {
    let mut measurements = Vec::new();
    for _ in 0..runs {
        let module = Module::parse(context, FUNCTION)?;
        measurements.push(measure_edits(module, ops)?);
    }

    print!("{ops} ops, ns each:");
    for (position, step) in STEPS.into_iter().enumerate() {
        let durations = measurements.iter().map(|run| run.durations[position]);
        let fastest = durations.min().unwrap_or_default();
        print!("  {step} {:.1}", fastest.as_secs_f64() * 1e9 / ops as f64);
    }
    // Later runs reuse the memory that the first has freed.
    if ops >= LEAST_OPS_FOR_MEMORY
        && let Some(bytes) = measurements[0].bytes
    {
        print!("; {} bytes", bytes / ops);
    }
    println!();
    Ok(())
}

pub(crate) fn report(ops: usize) -> Outcome {
    let context_time = time(|| hir_opt::context(&[]));
    println!("a context with every dialect: {context_time:.2?}");

    let context = hir_opt::context(&[]);
    report_edits(&context, ops, 5)?;
    report_edits(&context, 100, 1000)?;

    let test_time = time(|| hir_testing::output(&context, "optimize-loops", LOOP));
    println!("a snapshot test of --optimize-loops: {test_time:.2?}");
    Ok(())
}
