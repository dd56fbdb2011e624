//! Whole runs of `hir-opt` and `mlir-opt-22`. Memory is the peak that GNU `time` reports.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use crate::workloads::SHAPES;
use crate::{Arguments, Outcome};

/// After this many seconds, a run is left out.
const PATIENCE: &str = "20";
const PRINTING: [&str; 4] = [
    "--verify-each",
    "--mlir-print-op-generic",
    "--mlir-print-debuginfo",
    "--keep-names",
];
const SMALL_OPS: usize = 100;

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    mebibytes: f64,
}

struct Bench<'a> {
    arguments: &'a Arguments,
    driver: PathBuf,
    folder: tempfile::TempDir,
    flags: Vec<String>,
}

pub(crate) fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

impl<'a> Bench<'a> {
    fn new(arguments: &'a Arguments) -> Outcome<Self> {
        let is_built = Command::new(env!("CARGO"))
            .args(["build", "--quiet", "--release", "-p", "hir-opt"])
            .status()?
            .success();
        let has_timer = Command::new("time")
            .args(["-f%M", "timeout", PATIENCE, "true"])
            .output()
            .is_ok_and(|run| run.status.success());
        if !is_built || !has_timer {
            return Err(
                "this needs `cargo build --release` to succeed, and GNU `time` and `timeout`"
                    .into(),
            );
        }
        let passes = hir_pass::passes(&hir_opt::context(&[]))
            .iter()
            .map(|info| format!("--{}", info.name))
            .collect::<Vec<_>>();
        let mut flags: Vec<_> = PRINTING
            .map(String::from)
            .into_iter()
            .chain(passes)
            .collect();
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

    /// Each shape that was asked for, and a file of it for each of `sizes`.
    fn inputs(
        &self,
        sizes: [usize; 2],
    ) -> impl Iterator<Item = Outcome<(&'static str, [PathBuf; 2])>> {
        let Arguments { shapes, seed, .. } = self.arguments;
        SHAPES
            .iter()
            .filter(|shape| shapes.is_empty() || shapes.iter().any(|name| name == shape.0))
            .map(move |&(name, generate)| {
                let paths = sizes.map(|ops| self.folder.path().join(format!("{ops}.mlir")));
                sizes.iter().zip(&paths).try_for_each(|(&ops, path)| {
                    std::fs::write(path, crate::workloads::text(generate, ops, *seed))
                })?;
                Ok((name, paths))
            })
    }

    /// The fastest run, unless the tool is missing, refuses the job or runs out of patience.
    fn measure(&self, tool: &Path, flag: &str, input: &Path) -> Option<Cost> {
        let run = |_| {
            let start = Instant::now();
            let mut command = Command::new("time");
            command
                .args(["-f%M", "timeout", PATIENCE])
                .arg(tool)
                .arg(flag)
                .arg(input)
                .arg("-o")
                .arg(self.folder.path().join("output"));
            let run = command.output().ok().filter(|run| run.status.success())?;
            let kibibytes: f64 = String::from_utf8_lossy(
                run.stderr
                    .trim_ascii_end()
                    .rsplit(|&byte| byte == b'\n')
                    .next()?,
            )
            .parse()
            .ok()?;
            Some(Cost {
                seconds: start.elapsed().as_secs_f64(),
                mebibytes: kibibytes / 1024.0,
            })
        };
        (0..self.arguments.runs)
            .map(run)
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .min_by(|a, b| a.seconds.total_cmp(&b.seconds))
    }
}

/// Ratios of time and of memory.
#[derive(Default)]
struct Ratios([Vec<f64>; 2]);

impl Ratios {
    fn row(&mut self, title: &str, own: Option<Cost>, other: Option<Cost>) {
        let Some(own) = own else {
            return println!("{title} refused, or ran past {PATIENCE} s");
        };
        print!(
            "{title} {:8.1} ms {:5.0} MiB",
            own.seconds * 1e3,
            own.mebibytes
        );
        for (all, ratio) in self.0.iter_mut().zip(
            other
                .iter()
                .flat_map(|other| [other.seconds / own.seconds, other.mebibytes / own.mebibytes]),
        ) {
            all.push(ratio);
            print!(" {ratio:6.1}x");
        }
        println!("{}", if other.is_none() { "      -" } else { "" });
    }

    fn summarize(&self) {
        for (name, ratios) in ["time", "memory"]
            .into_iter()
            .zip(&self.0)
            .filter(|(_, ratios)| !ratios.is_empty())
        {
            let [least, most] = [f64::min, f64::max]
                .map(|pick| ratios.iter().copied().reduce(pick).unwrap_or_default());
            println!(
                "{name}: mean {:.1}, from {least:.1} to {most:.1}",
                geometric_mean(ratios)
            );
        }
    }
}

pub(crate) fn report(arguments: &Arguments) -> Outcome {
    let bench = Bench::new(arguments)?;
    let sizes = [SMALL_OPS, arguments.ops];
    let mut ratios = Ratios::default();
    println!(
        "hir-opt, then mlir-opt's time and memory as multiples of that, where it has the flag and ends in {PATIENCE} s"
    );
    for input in bench.inputs(sizes) {
        let (shape, paths) = input?;
        for (flag, (ops, path)) in bench
            .flags
            .iter()
            .flat_map(|flag| sizes.iter().zip(&paths).map(move |input| (flag, input)))
        {
            let [ours, theirs] = [&bench.driver, Path::new("mlir-opt-22")]
                .map(|tool| bench.measure(tool, flag, path));
            ratios.row(&format!("{shape:9} {ops:7} {flag:28}"), ours, theirs);
        }
    }
    ratios.summarize();
    Ok(())
}

pub(crate) fn report_growth(arguments: &Arguments) -> Outcome {
    let bench = Bench::new(arguments)?;
    let mut ratios = Ratios::default();
    println!(
        "hir-opt on {} ops, then its time and memory on ten times as many as multiples of that",
        arguments.ops
    );
    for input in bench.inputs([arguments.ops, 10 * arguments.ops]) {
        let (shape, paths) = input?;
        for flag in &bench.flags {
            let [small, large] = paths
                .each_ref()
                .map(|path| bench.measure(&bench.driver, flag, path));
            ratios.row(&format!("{shape:9} {flag:28}"), small, large);
        }
    }
    ratios.summarize();
    Ok(())
}
