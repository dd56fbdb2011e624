//! `--run` and `--compare-with`, which take the place of printing.

use hir_core::diagnostic::counted;
use hir_core::interfaces::Function;
use hir_core::{Diagnostic, Location, Module, Name, Result, Severity, Symbols};
use hir_interpreter::{Datum, Limits, Machine, compare};

use crate::arguments::Arguments;
use crate::driver::Console;

/// The exit status of a comparison that could run nothing.
const NOTHING_CHECKED: u8 = 3;

/// Runs a function, and returns each of its results on a line.
pub(crate) fn run(module: &Module, name: &str, arguments: &Arguments) -> Result<String> {
    let name = Name::new(name.trim_start_matches('@'));
    let Some(function) = Symbols::new(module, module.root())?.get(name).and_then(|op| op.interface::<Function>(module))
    else {
        let known = module.body().ops(module).filter_map(|op| op.symbol_name(module)).map(Name::text);
        return Err(Diagnostic::error(Location::UNKNOWN, format_args!("there is no function '@{name}'"))
            .suggest(&name.text(), known));
    };
    let (types, refuse) =
        (function.signature(module).inputs, |message| Diagnostic::error(function.location(module), message));
    if types.len() != arguments.arg.len() {
        return Err(refuse(format!(
            "'@{name}' takes {}, but --arg gives {}",
            counted(types.len(), "argument"),
            arguments.arg.len()
        )));
    }
    let parse = |(&ty, text): (_, &String)| {
        Datum::parse(ty, text).ok_or_else(|| refuse(format!("'{text}' is not a value of type {ty}")))
    };
    let inputs = types.iter().zip(&arguments.arg).map(parse).collect::<Result<Vec<_>>>()?;
    let mut machine =
        Machine::new(module, Limits { fuel: arguments.fuel.unwrap_or(Limits::default().fuel), ..Limits::default() });
    let results = machine.call(name, inputs).map_err(|halt| halt.to_diagnostic())?;
    let counts = if arguments.count_ops { machine.counts(|_| true) } else { Default::default() };
    let width = counts.values().max().map_or(0, |most| most.to_string().len());
    Ok(results
        .iter()
        .map(|result| format!("{result}\n"))
        .chain(counts.iter().map(|(op, count)| format!("{count:width$} {op}\n")))
        .collect())
}

pub(crate) fn warn_of_skipped(skipped: &[(Name, Location, String)], module: &Module, console: &Console<'_>) {
    for (name, location, reason) in skipped {
        console.report(
            Diagnostic::new(Severity::Warning, *location, format_args!("'@{name}' was not checked: {reason}")),
            module.source(),
        );
    }
}

/// Compares two modules, and returns what to print or else the exit status.
pub(crate) fn compare_with(
    before: &Module,
    after: &Module,
    arguments: &Arguments,
    console: &Console<'_>,
) -> std::result::Result<String, u8> {
    let comparison = compare(before, after, arguments.trials);
    warn_of_skipped(&comparison.skipped, before, console);
    if let Some(difference) = comparison.difference {
        console.report(difference.to_diagnostic(), before.source());
        if let Some(halt) = difference.halt {
            console.report(halt.to_diagnostic(), after.source());
        }
        return Err(1);
    } else if comparison.checked.is_empty() {
        console.report(
            Diagnostic::error(Location::UNKNOWN, "no public function could be run, so nothing was compared"),
            before.source(),
        );
        return Err(NOTHING_CHECKED);
    }
    Ok(comparison
        .checked
        .iter()
        .map(|(name, inputs)| format!("@{name}: no difference on {}\n", counted(*inputs, "input")))
        .collect())
}
