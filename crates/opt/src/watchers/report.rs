//! Shows the remarks, the statistics and the printed text of passes.

use std::collections::BTreeMap;
use std::fmt::Write;

use hir_core::diagnostic::Origin;
use hir_core::{Diagnostic, Location, Module, Result, Source};
use hir_pass::{Instrumentation, Remark, Report, Step, Verdict};
use serde_json::{Value, json};

use crate::arguments::{Arguments, Format, StatisticsDisplay};
use crate::console::Console;
use crate::explain::{self, Outcome};
use crate::filter::Filter;

pub(crate) struct Reporter<'a> {
    arguments: &'a Arguments,
    filter: Filter,
    console: &'a Console<'a>,
    /// The name and the counters of each step so far, or in a list, of each pass.
    statistics: Vec<(&'static str, BTreeMap<&'static str, u64>)>,
}

impl<'a> Reporter<'a> {
    pub(crate) fn new(arguments: &'a Arguments, filter: Filter, console: &'a Console<'a>) -> Self {
        Self {
            arguments,
            filter,
            console,
            statistics: Vec::new(),
        }
    }

    fn show_remark(&self, pass: &str, remark: &Remark, source: Option<&Source>) {
        let is_asked_for = self.arguments.watching.remarks.is_some() || remark.is_output;
        let is_kept = self.filter.keeps(Some(pass), remark.verdict)
            && self.filter.keeps_place(remark.diagnostic.location());
        if !is_asked_for || !is_kept {
            return;
        }
        if self.arguments.watching.remarks == Some(Format::Json) {
            let json = remark_to_json(Some(pass), remark.verdict, &remark.diagnostic, source);
            self.console.say(&format!("{json}\n"));
        } else {
            let diagnostic = remark.diagnostic.clone();
            let tagged = diagnostic.map_message(|message| format!("{message} [{pass}]"));
            self.console.report(tagged, source);
        }
    }

    /// Shows what `--explain` and the filters ask for. A loop whose findings are all filtered out is
    /// left out.
    pub(crate) fn show_outcomes(&self, outcomes: Vec<Outcome>, source: &Source) {
        let Some(format) = self.arguments.watching.explain else {
            return;
        };
        for mut outcome in outcomes {
            outcome
                .findings
                .retain(|finding| self.filter.keeps(finding.pass, finding.verdict));
            let has_something = !outcome.findings.is_empty() || self.filter.keeps_all_findings();
            if has_something && self.filter.keeps_place(outcome.location) {
                self.console.say(&match format {
                    Format::Text => explain::to_text(&outcome, source),
                    Format::Json => format!("{}\n", explain::to_json(&outcome, Some(source))),
                });
            }
        }
    }

    pub(crate) fn show_statistics(&self) {
        if !self.arguments.measuring.mlir_pass_statistics {
            return;
        }
        let mut text = super::banner("Pass statistics report");
        for (pass, counters) in &self.statistics {
            _ = writeln!(text, "{pass}");
            for (name, count) in counters {
                _ = writeln!(text, "  (S) {count} {name}");
            }
        }
        self.console.say(&text);
    }

    fn add_statistics(&mut self, pass: &'static str, report: &Report) {
        let is_summed =
            self.arguments.measuring.mlir_pass_statistics_display == StatisticsDisplay::List;
        match self.statistics.iter_mut().find(|(known, _)| *known == pass) {
            Some((_, sums)) if is_summed => {
                for (name, count) in &report.statistics {
                    *sums.entry(name).or_default() += count;
                }
            }
            _ => self.statistics.push((pass, report.statistics.clone())),
        }
    }
}

pub(crate) fn message_to_json(source: Option<&Source>, location: Location, message: &str) -> Value {
    let (line, column) = source
        .zip(location.offset())
        .map(|(source, offset)| source.line_and_column(offset))
        .unzip();
    let origins: Vec<_> = location
        .origins(source)
        .into_iter()
        .map(origin_to_json)
        .collect();
    json!({
        "file": source.map(Source::name),
        "line": line,
        "column": column,
        "message": message,
        "origins": origins,
    })
}

fn origin_to_json(origin: Origin) -> Value {
    let Origin {
        position,
        name,
        is_caller,
    } = origin;
    json!({
        "file": position.map(|position| position.file.to_string()),
        "line": position.map(|position| position.line),
        "column": position.map(|position| position.column),
        "name": name.map(|name| name.to_string()),
        "caller": is_caller,
    })
}

pub(crate) fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Done => "done",
        Verdict::Declined => "declined",
    }
}

pub(crate) fn remark_to_json(
    pass: Option<&str>,
    verdict: Verdict,
    diagnostic: &Diagnostic,
    source: Option<&Source>,
) -> Value {
    let mut json = message_to_json(source, diagnostic.location(), diagnostic.message());
    json["pass"] = pass.into();
    json["verdict"] = verdict_name(verdict).into();
    json["labels"] = diagnostic
        .labels()
        .iter()
        .map(|(location, text)| message_to_json(source, *location, text))
        .collect();
    json
}

impl Instrumentation for Reporter<'_> {
    fn watches_parts(&self) -> bool {
        self.arguments.watching.remarks.is_some() || self.arguments.measuring.mlir_pass_statistics
    }

    fn after(&mut self, step: &Step, module: &Module, report: &Report) -> Result<()> {
        let pass = step.pass.name();
        self.console.say(&report.output);
        for remark in &report.remarks {
            self.show_remark(pass, remark, module.source());
        }
        self.add_statistics(pass, report);
        Ok(())
    }
}
