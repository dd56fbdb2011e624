//! What is done to one module: it is read and transformed, and perhaps run or compared.

use std::ops::Range;
use std::sync::Arc;

use hir_core::diagnostic::Style;
use hir_core::text::{ParseOptions, PrintOptions};
use hir_core::{Context, Diagnostic, Location, Module, Severity, Source};
use hir_pass::{Instrumentation, PassManager, Pipeline};

use crate::SemanticsCheck;
use crate::arguments::Arguments;
use crate::driver::Console;
use crate::execution::Tally;
use crate::watchers::{Differ, Dumper, Reporter, Timer};
use crate::{execution, reproducer};

pub(crate) struct Job<'a> {
    pub context: &'a Context,
    pub arguments: &'a Arguments,
    pub source: Arc<Source>,
    pub pipeline: Pipeline,
    pub console: &'a Console<'a>,
    pub timer: Timer,
    pub tally: Tally,
}

impl Job<'_> {
    fn parse(&self, source: &Arc<Source>, range: Option<Range<usize>>) -> hir_core::Result<Module> {
        let Arguments {
            allow_unregistered_dialect,
            keep_names,
            print_diff,
            ..
        } = *self.arguments;
        let options = ParseOptions {
            allow_unregistered: allow_unregistered_dialect,
            keep_names: keep_names || print_diff,
            range,
        };
        Module::read(self.context, source, &options)
    }

    /// Reports an error, and returns the exit status.
    pub(crate) fn fail(&self, error: Diagnostic, source: &Source) -> u8 {
        self.console.report(error, Some(source));
        1
    }

    /// What is to be printed in place of the module, if anything.
    pub(crate) fn report(
        &self,
        module: &Module,
        other: Option<&Arc<Source>>,
    ) -> Result<Option<String>, u8> {
        match (&self.arguments.run, other) {
            (Some(name), _) => execution::run(module, name, self.arguments)
                .map(Some)
                .map_err(|error| self.fail(error, &self.source)),
            (_, Some(other)) => {
                let after = self
                    .parse(other, None)
                    .map_err(|error| self.fail(error, other))?;
                execution::compare_with(module, &after, self.arguments, self.console).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub(crate) fn transform(&mut self, range: Range<usize>) -> hir_core::Result<Module> {
        let arguments = self.arguments;
        let console = self.console;
        let mut module = self.parse(&self.source, Some(range))?;
        module
            .warnings()
            .iter()
            .for_each(|warning| console.report(warning.clone(), Some(&self.source)));
        self.timer.lap("Parser");
        if arguments.verify_roundtrip {
            [false, true]
                .into_iter()
                .try_for_each(|generic| self.check_round_trip(&module, generic))?;
        }
        let pipeline = if arguments.run_reproducer {
            reproducer::pipeline(&mut module)?
        } else {
            self.pipeline.clone()
        };
        if arguments.dump_pass_pipeline {
            console.say(&format!(
                "Pass Manager with {} passes:\n{}\n\n",
                pipeline.steps().len(),
                pipeline.display(self.context)
            ));
        }
        let original = arguments
            .mlir_pass_pipeline_crash_reproducer
            .as_ref()
            .map(|path| (path, module.clone()));

        let mut dumper = Dumper::new(arguments, console);
        let mut differ = Differ::new(console);
        let mut reporter = Reporter::new(arguments, console);
        let mut semantics = SemanticsCheck::new(arguments.trials);
        let mut instrumentations: Vec<&mut dyn Instrumentation> = vec![&mut reporter, &mut dumper];
        if arguments.mlir_timing {
            instrumentations.insert(0, &mut self.timer);
        }
        if arguments.print_diff {
            instrumentations.push(&mut differ);
        }
        if arguments.verify_semantics || arguments.verify_changes {
            instrumentations.push(&mut semantics);
        }
        let mut manager = PassManager {
            verifies_each: arguments.verify_each,
            wants_remarks: arguments.remarks.is_some(),
            compacts: true,
            instrumentations,
        };
        manager.run(&pipeline, &mut module).inspect_err(|_| {
            if let Some((path, original)) = original {
                console.report(reproducer::save(path, original, &pipeline, arguments), None);
            }
        })?;
        reporter.show_statistics();
        self.tally.add(&mut semantics, &module, arguments, console);
        if arguments.print_diff && !arguments.keep_names {
            module.forget_names();
        }
        Ok(module)
    }

    fn check_round_trip(&self, module: &Module, generic: bool) -> hir_core::Result<()> {
        // Custom syntax has no place for the locations of some arguments.
        let canonical = |module: &Module| {
            module.to_text(&PrintOptions {
                generic: true,
                debug_info: generic,
                ..PrintOptions::default()
            })
        };
        let printed = Source::from_text(
            "<printed>",
            &module.to_text(&PrintOptions {
                generic,
                debug_info: true,
                ..PrintOptions::default()
            }),
        );
        let form = if generic { "generic" } else { "custom" };
        let problem = match self.parse(&printed, None) {
            Ok(again) if canonical(&again) == canonical(module) => return Ok(()),
            Ok(again) => {
                let difference = canonical(module)
                    .lines()
                    .zip(canonical(&again).lines())
                    .find(|(was, is)| was != is)
                    .map(|(was, is)| format!("{was}\nbecame\n{is}"));
                difference.unwrap_or_default()
            }
            Err(error) => error.render(Some(&printed), Style::Plain),
        };
        Err(Diagnostic::new(
            Severity::Error,
            Location::UNKNOWN,
            format_args!("the {form} form does not read back as the same module"),
        )
        .help(problem))
    }
}
