//! Measures how long each step takes, for `--mlir-timing`.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use hir_core::{Module, Result};
use hir_pass::{Instrumentation, Report, Step};
use serde_json::{Value, json};

use crate::arguments::{Arguments, Format, TimingDisplay};

pub(crate) struct Timer {
    /// When the last lap ended.
    last: Instant,
    /// The total time under each name, in order of first use.
    laps: Vec<(&'static str, Duration)>,
}

impl Timer {
    pub(crate) fn start() -> Self {
        Self {
            last: Instant::now(),
            laps: Vec::new(),
        }
    }

    /// Adds the time since the last lap to the total for `name`.
    pub(crate) fn lap(&mut self, name: &'static str) {
        let elapsed = std::mem::replace(&mut self.last, Instant::now()).elapsed();
        self.add(name, elapsed);
    }

    fn add(&mut self, name: &'static str, duration: Duration) {
        match self.laps.iter_mut().find(|(known, _)| *known == name) {
            Some((_, total)) => *total += duration,
            None => self.laps.push((name, duration)),
        }
    }

    /// Returns the times, in the order and the format that the arguments ask for.
    pub(crate) fn show(&self, arguments: &Arguments) -> String {
        let mut laps = self.laps.clone();
        if arguments.measuring.mlir_timing_display == TimingDisplay::List {
            laps.sort_by_key(|&(_, duration)| Reverse(duration));
        }
        let total: Duration = laps.iter().map(|(_, duration)| *duration).sum();
        laps.push(("Total", total));
        match arguments.measuring.mlir_output_format {
            Format::Text => Self::table(&laps, total),
            Format::Json => Self::json(&laps, total),
        }
    }

    fn json(laps: &[(&str, Duration)], total: Duration) -> String {
        let rows = laps.iter().map(|(name, duration)| {
            let percentage = 100.0 * duration.div_duration_f64(total);
            json!({"name": name, "wall": {"duration": duration.as_secs_f64(), "percentage": percentage}})
        });
        format!("{}\n", Value::from_iter(rows))
    }

    fn table(laps: &[(&str, Duration)], total: Duration) -> String {
        let mut text = super::banner("Execution time report");
        text += &format!(
            "  Total Execution Time: {:.4} seconds\n\n",
            total.as_secs_f64()
        );
        text += "  ----Wall Time----  ----Name----\n";
        for (name, duration) in laps {
            let seconds = duration.as_secs_f64();
            let percent = 100.0 * duration.div_duration_f64(total);
            text += &format!("  {seconds:8.4} ({percent:5.1}%)  {name}\n");
        }
        text
    }
}

impl Instrumentation for Timer {
    fn before(&mut self, _: &Step, _: &Module) {
        self.lap("Rest");
    }

    fn after(&mut self, step: &Step, _: &Module, report: &Report) -> Result<()> {
        self.add(step.pass.name(), report.duration);
        self.last += report.duration;
        self.lap("Verifier");
        Ok(())
    }
}
