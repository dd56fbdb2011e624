//! `--report`: one HTML page that shows a run of a pipeline.
//!
//! The page is a fixed template with one piece of JSON in it, which its script turns into text
//! nodes. So nothing from the input is ever read as markup. Each distinct line of IR is stored once,
//! and the script draws only the rows that are in view.

use std::collections::HashMap;

use hir_core::{Diagnostic, Location, Module, Result, Source};
use hir_pass::{Instrumentation, Report, Step, Verdict};
use serde_json::{Value, json};

use crate::difference::{self, Change};
use crate::explain::{Finding, Outcome};
use crate::watchers::verdict_name;

/// A line of IR.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Line {
    /// The text, without its indentation.
    text: String,
    /// The `line:column` in the source of the op that starts on this line, if any does.
    origin: Option<String>,
}

/// The text of the module at one moment.
#[derive(Default)]
struct Listing {
    /// The number of each line in [`Recorder::lines`].
    lines: Vec<usize>,
    indents: Vec<usize>,
    op_count: usize,
}

/// Gathers the data of the page while a pipeline runs.
#[derive(Default)]
pub(crate) struct Recorder {
    /// Each distinct line, with its number.
    lines: HashMap<Line, usize>,
    latest: Listing,
    /// The input, and then each pass.
    stages: Vec<Value>,
}

fn origin(location: Location, source: Option<&Source>) -> Option<String> {
    let (line, column) = source?.line_and_column(location.offset()?);
    Some(format!("{line}:{column}"))
}

fn remark_to_json(verdict: Verdict, diagnostic: &Diagnostic, source: Option<&Source>) -> Value {
    json!({
        "origin": origin(diagnostic.location(), source),
        "verdict": verdict_name(verdict),
        "message": diagnostic.message(),
    })
}

/// Returns a finding about the loop of `outcome`, without the labels that point at that loop.
fn finding_to_json(finding: &Finding, outcome: &Outcome, source: Option<&Source>) -> Value {
    let diagnostic = &finding.diagnostic;
    let mut json = remark_to_json(finding.verdict, diagnostic, source);
    json["pass"] = json!(finding.pass);
    json["help"] = json!(diagnostic.advice());
    json["labels"] = diagnostic
        .labels()
        .iter()
        .filter(|(location, _)| !outcome.is_at(*location))
        .map(|(location, text)| json!({"origin": origin(*location, source), "message": text}))
        .collect();
    json
}

fn loop_to_json(outcome: &Outcome, source: Option<&Source>) -> Value {
    let finding = |finding| finding_to_json(finding, outcome, source);
    json!({
        "origin": origin(outcome.location, source),
        "loop": outcome.name,
        "function": outcome.function.map(|name| name.text()),
        "depth": outcome.depth,
        "message": outcome.fate,
        "findings": Value::from_iter(outcome.findings.iter().map(finding)),
    })
}

/// Returns the runs of lines that differ, each as its start and end before and after.
fn changes(before: &Listing, after: &Listing) -> Vec<[usize; 4]> {
    difference::changes(&before.lines, &after.lines)
        .into_iter()
        .map(|Change { before, after }| [before.start, before.end, after.start, after.end])
        .collect()
}

impl Recorder {
    /// Starts with `module`, on which no pass has run yet.
    pub(crate) fn new(module: &Module) -> Self {
        let mut recorder = Self::default();
        let input = recorder.list(module);
        recorder.stages.push(json!({
            "name": "input",
            "ops": input.op_count,
            "lines": input.lines,
            "indents": input.indents,
            "remarks": [],
        }));
        recorder.latest = input;
        recorder
    }

    fn list(&mut self, module: &Module) -> Listing {
        let printed = module.root().to_located_text(module);
        let mut ops = printed.ops.iter().peekable();
        let mut listing = Listing::default();
        for ir in module.arenas() {
            // A function is counted as the root of its own arena.
            listing.op_count += ir
                .root()
                .walk(ir)
                .filter(|op| op.nested(ir).is_none())
                .count();
        }
        let mut end = 0;
        for bytes in printed.text.split(|&byte| byte == b'\n') {
            end += bytes.len() + 1;
            let first = ops.next_if(|op| op.offset < end);
            while ops.next_if(|op| op.offset < end).is_some() {}
            let text = bytes.trim_ascii_start();
            let line = Line {
                text: String::from_utf8_lossy(text).into_owned(),
                origin: first.and_then(|op| origin(op.location, module.source())),
            };
            let next_number = self.lines.len();
            listing
                .lines
                .push(*self.lines.entry(line).or_insert(next_number));
            listing.indents.push(bytes.len() - text.len());
        }
        listing
    }

    /// Returns the page.
    pub(crate) fn finish(self, outcomes: &[Outcome], source: &Source) -> String {
        let mut lines: Vec<_> = self.lines.into_iter().collect();
        lines.sort_by_key(|&(_, number)| number);
        let loops = outcomes
            .iter()
            .map(|outcome| loop_to_json(outcome, Some(source)));
        let mut data = json!({"file": source.name()});
        data["texts"] = lines.iter().map(|(line, _)| json!(line.text)).collect();
        data["origins"] = lines.iter().map(|(line, _)| json!(line.origin)).collect();
        data["stages"] = self.stages.into();
        data["loops"] = loops.collect();
        format!(
            include_str!("page/template.html"),
            style = include_str!("page/style.css"),
            script = include_str!("page/script.js"),
            // Only a `<` can end a script element or change how it is read, and JSON has it only in strings.
            data = data.to_string().replace('<', "\\u003c"),
        )
    }
}

impl Instrumentation for Recorder {
    fn after(&mut self, step: &Step, module: &Module, report: &Report) -> Result<()> {
        let pass = step.pass.name();
        let remarks = report
            .remarks
            .iter()
            .map(|remark| remark_to_json(remark.verdict, &remark.diagnostic, module.source()));
        let mut stage = json!({"name": pass, "seconds": report.duration.as_secs_f64()});
        stage["remarks"] = remarks.collect();
        if report.has_changed {
            let listing = self.list(module);
            stage["changes"] = json!(changes(&self.latest, &listing));
            stage["lines"] = json!(listing.lines);
            stage["indents"] = json!(listing.indents);
            self.latest = listing;
        }
        stage["ops"] = self.latest.op_count.into();
        self.stages.push(stage);
        Ok(())
    }
}
