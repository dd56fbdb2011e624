//! Runs programs, for `--run` and `--compare-with`.

use hir_core::diagnostic::counted;
use hir_core::interfaces::Function;
use hir_core::{Diagnostic, IndexWidth, Location, Module, Name, Result, Severity, Symbols};
use hir_interpreter::{Datum, Limits, Machine, Skipped, compare};

use crate::arguments::Arguments;
use crate::console::Console;
use crate::status::Status;

/// Runs a function, and returns each of its results on a line. What the function prints is added to
/// `printed`, even if it halts.
pub(crate) fn run(
    module: &Module,
    name: &str,
    arguments: &Arguments,
    printed: &mut String,
) -> Result<String> {
    let name = Name::new(name.trim_start_matches('@'));
    let function = find_function(module, name)?;
    let widest = IndexWidth::UNKNOWN.inside(module).greatest();
    let index_bits = arguments.running.index_bitwidth.unwrap_or(widest);
    let mut limits = Limits::default();
    if let Some(fuel) = arguments.running.fuel {
        limits.fuel = fuel;
    }
    let mut machine = Machine::with_index_bits(module, limits, index_bits);
    let inputs = parse_inputs(&mut machine, function, name, &arguments.running.arg)?;

    let outcome = machine.call(name, inputs);
    printed.push_str(machine.printed());
    let mut text = String::new();
    for result in outcome.map_err(|halt| halt.to_diagnostic())? {
        text += &match result {
            Datum::Tensor(tensor) => format!("{tensor:#}\n"),
            other => format!("{other}\n"),
        };
    }
    if arguments.running.count_ops {
        let counts = machine.counts(|_| true);
        let width = counts
            .values()
            .max()
            .map_or(0, |most| most.to_string().len());
        for (op, count) in &counts {
            text += &format!("{count:width$} {op}\n");
        }
    }
    Ok(text)
}

fn find_function(module: &Module, name: Name) -> Result<Function> {
    let symbol = Symbols::new(module, module.root())?.get(name);
    if let Some(function) = symbol.and_then(|op| op.interface(module)) {
        return Ok(function);
    }
    let known = module
        .body()
        .ops(module)
        .filter_map(|op| op.symbol_name(module));
    Err(missing_function(&name.text(), known))
}

/// Returns the error for a function that the command line names, and that is not among the `known`.
pub(crate) fn missing_function(name: &str, known: impl Iterator<Item = Name>) -> Diagnostic {
    let message = format_args!("there is no function '@{name}'");
    Diagnostic::error(Location::UNKNOWN, message).suggest(name, known.map(Name::text))
}

/// Reads the texts of `--arg` as values of the function's argument types.
fn parse_inputs(
    machine: &mut Machine<'_>,
    function: Function,
    name: Name,
    texts: &[String],
) -> Result<Vec<Datum>> {
    let module = machine.module();
    let error = |message| Diagnostic::error(function.location(module), message);
    let types = function.signature(module).inputs;
    if types.len() != texts.len() {
        let wanted = counted(types.len(), "argument");
        return Err(error(format!(
            "'@{name}' takes {wanted}, but --arg gives {}",
            texts.len()
        )));
    }
    let mut inputs = Vec::new();
    for (&ty, text) in types.iter().zip(texts) {
        match machine.parse(ty, text) {
            Some(input) => inputs.push(input),
            None => return Err(error(format!("'{text}' is not a value of type {ty}"))),
        }
    }
    Ok(inputs)
}

/// Reports that a function of `module` could not be run, and why.
pub(crate) fn report_skipped(
    skipped: &Skipped,
    severity: Severity,
    module: &Module,
    console: &Console<'_>,
) {
    let diagnostic = Diagnostic::new(severity, skipped.location, skipped);
    console.report(diagnostic, module.source());
}

/// Compares two modules, and returns the text to print if they agree. If they differ or cannot be
/// run, this reports why and returns the exit status.
pub(crate) fn compare_with(
    before: &Module,
    after: &Module,
    arguments: &Arguments,
    console: &Console<'_>,
) -> Result<String, Status> {
    let comparison = compare(before, after, arguments.trials);
    for skipped in &comparison.skipped {
        report_skipped(skipped, Severity::Warning, before, console);
    }
    if let Some(difference) = comparison.difference {
        console.report(difference.to_diagnostic(), before.source());
        if let Some(halt) = difference.halt {
            console.report(halt.to_diagnostic(), after.source());
        }
        return Err(Status::Failure);
    }
    if comparison.checked.is_empty() {
        let message = "no function could be run, so nothing was compared";
        console.report(
            Diagnostic::error(Location::UNKNOWN, message),
            before.source(),
        );
        return Err(Status::NotChecked);
    }
    let mut text = String::new();
    for (name, inputs) in &comparison.checked {
        text += &format!("@{name}: no difference on {}\n", counted(*inputs, "input"));
    }
    Ok(text)
}
