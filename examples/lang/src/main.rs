//! `langc`, the compiler's command.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use hir_core::diagnostic::Style;
use hir_core::{Diagnostic, Location, Module, Name, Result, Source};
use hir_interpreter::{Limits, Machine};
use hir_pass::{Instrumentation, PassManager, Pipeline, Report, Step};

/// Compiles a `.lang` file, and prints its IR or runs it.
#[derive(Parser)]
struct Arguments {
    /// The program.
    file: PathBuf,
    /// Optimizes the loops.
    #[arg(short = 'O', long)]
    optimize: bool,
    /// Lowers to arith, scf and memref.
    #[arg(long)]
    lower: bool,
    /// Says what the passes did, and what they could not do.
    #[arg(long)]
    remarks: bool,
    /// Runs `fn main()`, and prints its result in place of the IR.
    #[arg(long)]
    run: bool,
}

/// Prints the remarks of each pass, with the lines of the program that they are about.
struct RemarkPrinter<'a>(&'a Source);

impl Instrumentation for RemarkPrinter<'_> {
    fn after(&mut self, _: &Step, _: &Module, report: &Report) -> Result<()> {
        for remark in &report.remarks {
            show(&remark.diagnostic, Some(self.0));
        }
        Ok(())
    }
}

fn show(diagnostic: &Diagnostic, source: Option<&Source>) {
    _ = writeln!(
        io::stderr(),
        "{}",
        diagnostic.render(source, Style::Plain).trim_end()
    );
}

fn failure(message: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(Location::UNKNOWN, message)
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let name = arguments.file.display().to_string();
    let source = match File::open(&arguments.file).and_then(|file| Source::read(&name, file, 0)) {
        Ok(source) => source,
        Err(error) => {
            show(
                &failure(format_args!("cannot read '{name}': {error}")),
                None,
            );
            return ExitCode::FAILURE;
        }
    };
    let printed = output(&arguments, &source)
        .and_then(|text| io::stdout().write_all(text.as_bytes()).map_err(failure));
    if let Err(error) = printed {
        show(&error, Some(&source));
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

/// Does what the arguments ask for, and returns the text to print.
fn output(arguments: &Arguments, source: &Source) -> Result<String> {
    let text = str::from_utf8(source.bytes()).map_err(|error| {
        Diagnostic::error(Location::at(error.valid_up_to()), "this is not UTF-8")
    })?;
    let context = hir_lang::context();
    let mut module = hir_lang::compile(&context, text)?;

    let mut passes = Vec::new();
    if arguments.optimize {
        passes.push("optimize-loops");
    }
    if arguments.lower {
        passes.push(hir_lang::LOWERING);
    }
    let pipeline = Pipeline::parse(&context, &passes.join(",")).map_err(failure)?;
    let mut printer = RemarkPrinter(source);
    let mut manager = PassManager {
        wants_remarks: arguments.remarks,
        instrumentations: vec![&mut printer],
        ..PassManager::default()
    };
    manager.run(&pipeline, &mut module)?;

    if !arguments.run {
        return Ok(module.to_string());
    }
    let results = Machine::new(&module, Limits::default()).call(Name::new("main"), []);
    let results = results.map_err(|halt| halt.to_diagnostic())?;
    Ok(results.iter().map(|result| format!("{result}\n")).collect())
}
