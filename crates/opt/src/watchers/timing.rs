//! `--mlir-timing`.

use std::time::{Duration, Instant};

use hir_core::{Module, Result};
use hir_pass::{Instrumentation, Report, Step};

pub(crate) struct Timer {
    last: Instant,
    laps: Vec<(&'static str, Duration)>,
}

impl Timer {
    pub(crate) fn start() -> Self {
        Self {
            last: Instant::now(),
            laps: Vec::new(),
        }
    }

    /// Files the time since the last lap under `name`.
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

    pub(crate) fn table(&self) -> String {
        let total: Duration = self.laps.iter().map(|(_, duration)| *duration).sum();
        let row = |(name, duration): (&str, Duration)| {
            format!(
                "  {:8.4} ({:5.1}%)  {name}\n",
                duration.as_secs_f64(),
                100.0 * duration.div_duration_f64(total)
            )
        };
        let rows: String = self
            .laps
            .iter()
            .copied()
            .chain([("Total", total)])
            .map(row)
            .collect();
        let heading = super::banner("Execution time report");
        format!(
            "{heading}  Total Execution Time: {:.4} seconds\n\n  ----Wall Time----  ----Name----\n{rows}",
            total.as_secs_f64()
        )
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
