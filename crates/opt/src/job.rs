//! What is done to each chunk of the input: it is read, transformed, and then printed, run or
//! compared.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use hir_core::text::{self, ParseOptions};
use hir_core::{Context, Diagnostic, Location, Module, Source};
use hir_pass::{Instrumentation, PassManager, Pipeline};

use crate::arguments::Arguments;
use crate::console::Console;
use crate::explain::Explainer;
use crate::filter::Filter;
use crate::output::write_file;
use crate::page::Recorder;
use crate::reproducer::LatestPass;
use crate::semantics::SemanticsCheck;
use crate::status::{Abort, Status};
use crate::tally::Tally;
use crate::watchers::{Differ, Dumper, Reporter, Timer};
use crate::{execution, expectations, reduce, reproducer, round_trip};

/// What the command line gives a job to work on.
pub(crate) struct Inputs {
    pub source: Arc<Source>,
    /// The file of `--compare-with`.
    pub compared: Option<Arc<Source>>,
    pub pipeline: Pipeline,
}

/// The work on one input file, with what is gathered over all its chunks.
pub(crate) struct Job<'a> {
    context: &'a Context,
    arguments: &'a Arguments,
    inputs: Inputs,
    console: &'a Console<'a>,
    timer: Timer,
    tally: Tally,
    latest_pass: LatestPass,
    /// The text for `--mlir-generate-reproducer`, of the latest chunk.
    reproducer: Option<String>,
    /// The text for `--report`.
    page: Option<String>,
    /// The worst status of any chunk so far.
    status: Status,
    /// The latest module. A process that is about to end saves time by not freeing it.
    last_module: Option<Module>,
}

impl<'a> Job<'a> {
    pub(crate) fn new(
        context: &'a Context,
        arguments: &'a Arguments,
        inputs: Inputs,
        console: &'a Console<'a>,
        timer: Timer,
    ) -> Self {
        Self {
            context,
            arguments,
            inputs,
            console,
            timer,
            tally: Tally::default(),
            latest_pass: LatestPass::default(),
            reproducer: None,
            page: None,
            status: Status::Success,
            last_module: None,
        }
    }

    /// Processes one range of the source, and writes the result to `output`. An error in the chunk
    /// is reported and remembered, so the only error that is returned is a failed write.
    pub(crate) fn process(
        &mut self,
        chunk: Range<usize>,
        output: &mut dyn Write,
    ) -> io::Result<()> {
        self.last_module = None;
        let mut status = match self.read_and_transform(chunk.clone()) {
            Ok(module) => {
                let status = self.write_result(&module, output)?;
                self.last_module = Some(module);
                status
            }
            Err(error) => self.console.fail(error, &self.inputs.source),
        };
        self.timer.lap("Output");
        if let Some(strictness) = self.arguments.reading.verify_diagnostics {
            let source = &self.inputs.source;
            let problems = expectations::check(source, chunk, self.console.take_held(), strictness);
            status = Status::Success;
            for problem in problems {
                self.console
                    .say(&problem.render(Some(source), self.console.style));
                status = Status::Failure;
            }
        }
        self.status = self.status.max(status);
        Ok(())
    }

    /// Reports on the file as a whole, and returns the exit status.
    pub(crate) fn conclude(&mut self) -> Status {
        if self.arguments.measuring.mlir_timing {
            self.console.say(&self.timer.show(self.arguments));
        }
        match self.status {
            // A reduction makes its own checks, which are meant to fail.
            Status::Success if self.arguments.reduce.is_some() => Status::Success,
            Status::Success => self.tally.conclude(self.arguments, self.console),
            failure => failure,
        }
    }

    /// Writes the files that a successful run leaves beside its output.
    pub(crate) fn save_files(&self) -> Result<(), Abort> {
        let files = [
            (
                &self.arguments.reproducers.mlir_generate_reproducer,
                &self.reproducer,
            ),
            (&self.arguments.watching.report, &self.page),
        ];
        for file in files {
            if let (Some(path), Some(text)) = file {
                write_file(path, text).map_err(|error| Abort::io("write", path, &error))?;
            }
        }
        Ok(())
    }

    fn parse_options(&self) -> ParseOptions {
        ParseOptions {
            allow_unregistered: self.arguments.reading.allow_unregistered_dialect,
            keep_names: self.arguments.printing.keep_names || self.arguments.shows_changes(),
            in_order: self.arguments.mlir_disable_threading,
            range: None,
        }
    }

    /// Parses the bytes `chunk` of the input, reports warnings, and runs the pipeline on the
    /// module. Also checks the round trip and prints the pipeline, if the flags ask for that.
    fn read_and_transform(&mut self, chunk: Range<usize>) -> hir_core::Result<Module> {
        let options = ParseOptions {
            range: Some(chunk),
            ..self.parse_options()
        };
        let mut module = Module::read(self.context, &self.inputs.source, &options)?;
        for warning in module.warnings() {
            self.console
                .report(warning.clone(), Some(&self.inputs.source));
        }
        self.timer.lap("Parser");
        if self.arguments.reading.no_implicit_module {
            check_single_top_level_op(&module)?;
        }
        if self.arguments.reading.verify_roundtrip {
            round_trip::check(&module, &self.parse_options())?;
        }

        let pipeline = if self.arguments.reproducers.run_reproducer {
            reproducer::pipeline(&mut module)?
        } else {
            self.inputs.pipeline.clone()
        };
        if self.arguments.measuring.dump_pass_pipeline {
            let count = pipeline.steps().len();
            let passes = pipeline.display(self.context);
            self.console
                .say(&format!("Pass Manager with {count} passes:\n{passes}\n\n"));
        }
        if let Some(command) = &self.arguments.reduce {
            return reduce::run(module, command, &pipeline, self.arguments, self.console);
        }
        if self
            .arguments
            .reproducers
            .mlir_generate_reproducer
            .is_some()
        {
            self.reproducer = Some(reproducer::text(module.clone(), &pipeline, self.arguments));
        }
        self.run_or_save_reproducer(&pipeline, &mut module)?;
        if self.arguments.shows_changes() && !self.arguments.printing.keep_names {
            module.forget_names();
        }
        Ok(module)
    }

    fn run_or_save_reproducer(
        &mut self,
        pipeline: &Pipeline,
        module: &mut Module,
    ) -> hir_core::Result<()> {
        let arguments = self.arguments;
        let Some(path) = &arguments.reproducers.mlir_pass_pipeline_crash_reproducer else {
            return self.run_pipeline(pipeline, module);
        };
        let original = module.clone();
        let outcome = self.run_pipeline(pipeline, module);
        if outcome.is_err() {
            let text = match self.latest_pass.0.take() {
                Some((input, pass)) => reproducer::text(input, &pass, arguments),
                None => reproducer::text(original, pipeline, arguments),
            };
            self.console.report(reproducer::save(path, &text), None);
        }
        outcome
    }

    /// Runs the passes, with the watchers that the arguments ask for.
    fn run_pipeline(&mut self, pipeline: &Pipeline, module: &mut Module) -> hir_core::Result<()> {
        let arguments = self.arguments;
        let filter = Filter::new(arguments, module);
        // Another chunk may have the function.
        if arguments.reading.split_input_file.is_none() {
            filter.check_functions()?;
        }
        let mut explainer = None;
        if arguments.watching.explain.is_some() || arguments.watching.report.is_some() {
            explainer = Some(Explainer::new(module));
        }
        let mut recorder = arguments
            .watching
            .report
            .as_ref()
            .map(|_| Recorder::new(module));
        let mut reporter = Reporter::new(arguments, filter, self.console);
        let mut dumper = Dumper::new(arguments, self.console);
        let mut differ = Differ::new(self.console);
        let mut semantics = SemanticsCheck::new(arguments.trials);

        let mut instrumentations: Vec<&mut dyn Instrumentation> = Vec::new();
        if arguments.measuring.mlir_timing {
            instrumentations.push(&mut self.timer);
        }
        if arguments.reproducers.mlir_pass_pipeline_local_reproducer {
            instrumentations.push(&mut self.latest_pass);
        }
        instrumentations.push(&mut reporter);
        instrumentations.push(&mut dumper);
        if arguments.watching.print_diff {
            instrumentations.push(&mut differ);
        }
        if arguments.verify_semantics || arguments.verify_changes {
            instrumentations.push(&mut semantics);
        }
        let wants_remarks = arguments.watching.remarks.is_some() || explainer.is_some();
        if let Some(explainer) = &mut explainer {
            instrumentations.push(explainer);
        }
        if let Some(recorder) = &mut recorder {
            instrumentations.push(recorder);
        }
        let mut manager = PassManager {
            verifies_each: arguments.verify_each,
            wants_remarks,
            compacts: true,
            instrumentations,
        };
        manager.run(pipeline, module)?;

        reporter.show_statistics();
        let outcomes = explainer.map_or(Vec::new(), |explainer| explainer.outcomes());
        self.page = recorder.map(|recorder| recorder.finish(&outcomes, &self.inputs.source));
        reporter.show_outcomes(outcomes, &self.inputs.source);
        self.tally
            .add(&mut semantics, module, arguments, self.console);
        Ok(())
    }

    /// Writes the results of `--run`, the report of `--compare-with`, or else the module.
    fn write_result(&self, module: &Module, output: &mut dyn Write) -> io::Result<Status> {
        let report = if let Some(function) = &self.arguments.running.run {
            let mut printed = String::new();
            let results = execution::run(module, function, self.arguments, &mut printed);
            output.write_all(printed.as_bytes())?;
            results.map_err(|error| self.console.fail(error, &self.inputs.source))
        } else if let Some(compared) = &self.inputs.compared {
            match Module::read(self.context, compared, &self.parse_options()) {
                Ok(other) => execution::compare_with(module, &other, self.arguments, self.console),
                Err(error) => Err(self.console.fail(error, compared)),
            }
        } else if self.arguments.check_loop {
            let report = crate::check_first_loop(module).map(|report| report.to_string());
            report.map_err(|problem| {
                let name = self.inputs.source.name();
                self.console
                    .say(&format!("{name}: error: {}\n", problem.trim_end()));
                Status::Failure
            })
        } else {
            text::print(module, &self.arguments.print_options(), output)?;
            if !self.arguments.printing.mlir_print_local_scope {
                writeln!(output)?;
            }
            return Ok(Status::Success);
        };
        match report {
            Ok(text) => output.write_all(text.as_bytes())?,
            Err(status) => return Ok(status),
        }
        Ok(Status::Success)
    }
}

fn check_single_top_level_op(module: &Module) -> hir_core::Result<()> {
    if !module.is_implicit() || module.lone_op().is_some() {
        return Ok(());
    }
    let count = module.body().ops(module).count();
    let second = module.body().ops(module).nth(1);
    Err(Diagnostic::error(
        second.map_or(Location::UNKNOWN, |op| op.location(module)),
        format_args!("--no-implicit-module needs a single top-level op, but there are {count}"),
    ))
}
