//! Times whole runs of `hir-opt` and `mlir-opt-22`. Memory is the peak that GNU `time` reports.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use crate::odd_shapes::ODD_SHAPES;
use crate::workloads::{self, SHAPES, Shape};
use crate::{Arguments, Outcome};

/// After this many seconds, a run is left out.
const TIMEOUT_SECONDS: &str = "20";
const PRINTING_FLAGS: [&str; 4] = [
    "--verify-each",
    "--mlir-print-op-generic",
    "--mlir-print-debuginfo",
    "--keep-names",
];
/// About how many ops a small input has.
pub(crate) const SMALL_OPS: usize = 100;

#[derive(Clone, Copy)]
pub(crate) struct Cost {
    seconds: f64,
    mebibytes: f64,
}

pub(crate) struct Bench<'a> {
    arguments: &'a Arguments,
    /// The release build of `hir-opt`.
    driver: PathBuf,
    folder: tempfile::TempDir,
    /// The flags to time, each in a run of its own.
    flags: Vec<String>,
}

pub(crate) fn geometric_mean(ratios: &[f64]) -> f64 {
    let log_sum: f64 = ratios.iter().map(|ratio| ratio.ln()).sum();
    (log_sum / ratios.len() as f64).exp()
}

impl<'a> Bench<'a> {
    /// Builds the release driver, checks that the timing tools exist, and selects the flags to
    /// time.
    pub(crate) fn new(arguments: &'a Arguments) -> Outcome<Self> {
        let is_built = Command::new(env!("CARGO"))
            .args(["build", "--quiet", "--release", "-p", "hir-opt"])
            .status()?
            .success();
        let has_timer = Command::new("time")
            .args(["-f%M", "timeout", TIMEOUT_SECONDS, "true"])
            .output()
            .is_ok_and(|run| run.status.success());
        if !is_built || !has_timer {
            return Err(
                "this needs `cargo build --release` to succeed, and GNU `time` and `timeout`"
                    .into(),
            );
        }

        let mut flags = PRINTING_FLAGS.map(String::from).to_vec();
        for info in hir_pass::passes(&hir_opt::context(&[])).iter() {
            flags.push(format!("--{}", info.name));
        }
        flags.retain(|flag| {
            arguments.jobs.is_empty() || arguments.jobs.iter().any(|job| flag.contains(job))
        });
        Ok(Self {
            arguments,
            driver: std::env::current_exe()?.with_file_name("../release/hir-opt"),
            folder: tempfile::tempdir()?,
            flags,
        })
    }

    pub(crate) fn driver(&self) -> &Path {
        &self.driver
    }

    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Yields the shapes of input that were asked for.
    fn shapes(&self) -> impl Iterator<Item = &'static Shape> {
        SHAPES.iter().filter(|shape| self.is_wanted(shape.name))
    }

    pub(crate) fn is_wanted(&self, shape: &str) -> bool {
        let names = &self.arguments.shapes;
        names.is_empty() || names.iter().any(|name| name == shape)
    }

    /// Writes an input of about `ops` ops to a file, and returns its path.
    fn write_input(&self, shape: &Shape, ops: usize) -> Outcome<PathBuf> {
        let path = self.folder.path().join(format!("{ops}.mlir"));
        std::fs::write(&path, workloads::text(shape, ops, self.arguments.seed))?;
        Ok(path)
    }

    /// Returns the cost of one run, or `None` if the tool is missing, fails or times out.
    fn measure_once(&self, tool: &Path, flags: &[&str], input: &Path) -> Option<Cost> {
        let start = Instant::now();
        let run = Command::new("time")
            .args(["-f%M", "timeout", TIMEOUT_SECONDS])
            .arg(tool)
            .args(flags)
            .arg(input)
            .arg("-o")
            .arg(self.folder.path().join("output"))
            .output()
            .ok()?;
        if !run.status.success() {
            return None;
        }

        // GNU `time` prints the peak memory on the last line.
        let errors = run.stderr.trim_ascii_end();
        let last_line = errors.rsplit(|&byte| byte == b'\n').next()?;
        let kibibytes: f64 = String::from_utf8_lossy(last_line).parse().ok()?;
        Some(Cost {
            seconds: start.elapsed().as_secs_f64(),
            mebibytes: kibibytes / 1024.0,
        })
    }

    /// Prints a row for each flag, with the cost of the second input against that of the first.
    fn compare_sizes(&self, shape: &str, inputs: [PathBuf; 2], ratios: &mut Ratios) {
        for flag in &self.flags {
            let [small, large] = inputs
                .each_ref()
                .map(|input| self.measure(&self.driver, &[flag], input));
            ratios.print_row(&format!("{shape:18} {flag:28}"), small, large);
        }
    }

    /// Returns the cost of the fastest run, or `None` if any run has none.
    pub(crate) fn measure(&self, tool: &Path, flags: &[&str], input: &Path) -> Option<Cost> {
        let mut costs = Vec::new();
        for _ in 0..self.arguments.runs {
            costs.push(self.measure_once(tool, flags, input)?);
        }
        costs
            .into_iter()
            .min_by(|left, right| left.seconds.total_cmp(&right.seconds))
    }
}

/// The ratios in the rows that have been printed.
#[derive(Default)]
struct Ratios {
    time: Vec<f64>,
    memory: Vec<f64>,
}

/// Prints the cost `base`, and then `other` as multiples of that cost, which it returns.
pub(crate) fn print_row(title: &str, base: Option<Cost>, other: Option<Cost>) -> Option<Cost> {
    let Some(base) = base else {
        println!("{title} refused, or ran past {TIMEOUT_SECONDS} s");
        return None;
    };
    print!(
        "{title} {:8.1} ms {:5.0} MiB",
        base.seconds * 1e3,
        base.mebibytes
    );
    let Some(other) = other else {
        println!("      -");
        return None;
    };

    let seconds = other.seconds / base.seconds;
    let mebibytes = other.mebibytes / base.mebibytes;
    println!(" {seconds:6.1}x {mebibytes:6.1}x");
    Some(Cost { seconds, mebibytes })
}

impl Ratios {
    /// Prints a row, and keeps its ratios.
    fn print_row(&mut self, title: &str, base: Option<Cost>, other: Option<Cost>) {
        if let Some(ratio) = print_row(title, base, other) {
            self.time.push(ratio.seconds);
            self.memory.push(ratio.mebibytes);
        }
    }

    fn summarize(&self) {
        print_summary("time", &self.time);
        print_summary("memory", &self.memory);
    }
}

fn print_summary(name: &str, ratios: &[f64]) {
    if ratios.is_empty() {
        return;
    }
    let mean = geometric_mean(ratios);
    // `ratios` is not empty here.
    let least = ratios.iter().copied().reduce(f64::min).unwrap_or_default();
    let most = ratios.iter().copied().reduce(f64::max).unwrap_or_default();
    println!("{name}: mean {mean:.1}, from {least:.1} to {most:.1}");
}

/// Compares `hir-opt` with `mlir-opt-22`, on a small and a large input of each shape.
pub(crate) fn report(arguments: &Arguments) -> Outcome {
    let bench = Bench::new(arguments)?;
    let mut ratios = Ratios::default();
    println!(
        "hir-opt, then mlir-opt's time and memory as multiples of that, where it has the flag and \
         ends in {TIMEOUT_SECONDS} s"
    );
    for shape in bench.shapes() {
        let small = bench.write_input(shape, SMALL_OPS)?;
        let large = bench.write_input(shape, arguments.ops)?;
        for flag in &bench.flags {
            for (ops, path) in [(SMALL_OPS, &small), (arguments.ops, &large)] {
                let ours = bench.measure(&bench.driver, &[flag], path);
                let theirs = bench.measure(Path::new("mlir-opt-22"), &[flag], path);
                ratios.print_row(&format!("{:9} {ops:7} {flag:28}", shape.name), ours, theirs);
            }
        }
    }
    ratios.summarize();
    Ok(())
}

/// Compares `hir-opt` with itself on an input of ten times the size.
pub(crate) fn report_growth(arguments: &Arguments) -> Outcome {
    let bench = Bench::new(arguments)?;
    let mut ratios = Ratios::default();
    println!(
        "hir-opt on {} ops, then its time and memory on ten times as many as multiples of that",
        arguments.ops
    );
    for shape in bench.shapes() {
        let small = bench.write_input(shape, arguments.ops)?;
        let large = bench.write_input(shape, 10 * arguments.ops)?;
        bench.compare_sizes(shape.name, [small, large], &mut ratios);
    }
    ratios.summarize();

    let mut ratios = Ratios::default();
    println!("The same for inputs that have many of one thing");
    for shape in ODD_SHAPES
        .iter()
        .filter(|shape| bench.is_wanted(shape.name))
    {
        let inputs = ["small.mlir", "large.mlir"].map(|name| bench.folder.path().join(name));
        std::fs::write(&inputs[0], (shape.text)(shape.count))?;
        std::fs::write(&inputs[1], (shape.text)(10 * shape.count))?;
        bench.compare_sizes(shape.name, inputs, &mut ratios);
    }
    ratios.summarize();
    Ok(())
}
