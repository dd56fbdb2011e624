//! What passes have to say: remarks, statistics and printed text.

use std::fmt::Write;

use hir_core::diagnostic::Origin;
use hir_core::{Location, Module, Result, Source};
use hir_pass::{Instrumentation, Remark, Report, Step, Verdict};
use serde_json::{Value, json};

use crate::arguments::{Arguments, RemarkFormat};
use crate::console::Console;

pub(crate) struct Reporter<'a> {
    arguments: &'a Arguments,
    console: &'a Console<'a>,
    statistics: String,
}

impl<'a> Reporter<'a> {
    pub(crate) fn new(arguments: &'a Arguments, console: &'a Console<'a>) -> Self {
        Self {
            arguments,
            console,
            statistics: String::new(),
        }
    }

    pub(crate) fn show_statistics(&self) {
        if self.arguments.mlir_pass_statistics {
            self.console
                .say(&(super::banner("Pass statistics report") + &self.statistics));
        }
    }
}

fn place(source: Option<&Source>, location: Location, message: &str) -> Value {
    let (line, column) = source
        .zip(location.offset())
        .map(|(source, offset)| source.line_and_column(offset))
        .unzip();
    let origins: Vec<_> = location
        .origins(source)
        .into_iter()
        .map(origin_to_json)
        .collect();
    json!({ "file": source.map(Source::name), "line": line, "column": column, "message": message, "origins": origins })
}

fn origin_to_json(
    Origin {
        position,
        name,
        is_caller,
    }: Origin,
) -> Value {
    json!({
        "file": position.map(|position| position.file.to_string()),
        "line": position.map(|position| position.line),
        "column": position.map(|position| position.column),
        "name": name.map(|name| name.to_string()),
        "caller": is_caller,
    })
}

fn to_json(
    pass: &str,
    Remark {
        verdict,
        diagnostic,
    }: &Remark,
    source: Option<&Source>,
) -> Value {
    let mut remark = place(source, diagnostic.location(), diagnostic.message());
    remark["pass"] = pass.into();
    remark["verdict"] = if *verdict == Verdict::Done {
        "done"
    } else {
        "declined"
    }
    .into();
    remark["labels"] = diagnostic
        .labels()
        .iter()
        .map(|(location, text)| place(source, *location, text))
        .collect();
    remark
}

impl Instrumentation for Reporter<'_> {
    fn watches_parts(&self) -> bool {
        self.arguments.remarks.is_some() || self.arguments.mlir_pass_statistics
    }

    fn after(&mut self, step: &Step, module: &Module, report: &Report) -> Result<()> {
        let pass = step.pass.name();
        self.console.say(&report.output);
        for remark in &report.remarks {
            match self.arguments.remarks {
                Some(RemarkFormat::Json) => self
                    .console
                    .say(&format!("{}\n", to_json(pass, remark, module.source()))),
                _ => self.console.report(
                    remark
                        .diagnostic
                        .clone()
                        .map_message(|message| format!("{message} [{pass}]")),
                    module.source(),
                ),
            }
        }
        _ = writeln!(self.statistics, "{pass}");
        report
            .statistics
            .iter()
            .for_each(|(name, count)| _ = writeln!(self.statistics, "  (S) {count} {name}"));
        Ok(())
    }
}
