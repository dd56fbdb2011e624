//! Running programs: `--run`, `--compare-with`, and what `--verify-semantics` has to say.

use hir_core::diagnostic::counted;
use hir_core::interfaces::Function;
use hir_core::{Diagnostic, IndexWidth, Location, Module, Name, Result, Severity, Symbols, Type};
use hir_interpreter::{Datum, Limits, Machine, Skipped, compare};

use crate::SemanticsCheck;
use crate::arguments::Arguments;
use crate::driver::Console;

/// The exit status of a check that could not run what it had to.
const NOT_CHECKED: u8 = 3;

/// Runs a function, and returns each of its results on a line.
pub(crate) fn run(module: &Module, name: &str, arguments: &Arguments) -> Result<String> {
    let name = Name::new(name.trim_start_matches('@'));
    let Some(function) = Symbols::new(module, module.root())?
        .get(name)
        .and_then(|op| op.interface::<Function>(module))
    else {
        let known = module
            .body()
            .ops(module)
            .filter_map(|op| op.symbol_name(module))
            .map(Name::text);
        return Err(Diagnostic::error(
            Location::UNKNOWN,
            format_args!("there is no function '@{name}'"),
        )
        .suggest(&name.text(), known));
    };
    let types = function.signature(module).inputs;
    let refuse = |message| Diagnostic::error(function.location(module), message);
    if types.len() != arguments.arg.len() {
        return Err(refuse(format!(
            "'@{name}' takes {}, but --arg gives {}",
            counted(types.len(), "argument"),
            arguments.arg.len()
        )));
    }
    let index_bits = arguments
        .index_bitwidth
        .unwrap_or(IndexWidth::UNKNOWN.inside(module).greatest());
    let parse = |(&ty, text): (_, &String)| {
        let sized = if ty == Type::INDEX {
            Type::integer(index_bits)
        } else {
            ty
        };
        Datum::parse(sized, text)
            .ok_or_else(|| refuse(format!("'{text}' is not a value of type {ty}")))
    };
    let inputs = types
        .iter()
        .zip(&arguments.arg)
        .map(parse)
        .collect::<Result<Vec<_>>>()?;
    let limits = Limits {
        fuel: arguments.fuel.unwrap_or(Limits::default().fuel),
        ..Limits::default()
    };
    let mut machine = Machine::with_index_bits(module, limits, index_bits);
    let results = machine
        .call(name, inputs)
        .map_err(|halt| halt.to_diagnostic())?;
    let counts = if arguments.count_ops {
        machine.counts(|_| true)
    } else {
        Default::default()
    };
    let width = counts
        .values()
        .max()
        .map_or(0, |most| most.to_string().len());
    Ok(results
        .iter()
        .map(|result| format!("{result}\n"))
        .chain(
            counts
                .iter()
                .map(|(op, count)| format!("{count:width$} {op}\n")),
        )
        .collect())
}

fn report_skipped(skipped: &Skipped, severity: Severity, module: &Module, console: &Console<'_>) {
    console.report(
        Diagnostic::new(severity, skipped.location, skipped),
        module.source(),
    );
}

/// What has been checked around the passes, in all the parts of a file.
#[derive(Default)]
pub(crate) struct Tally {
    checked: usize,
    has_unchecked_change: bool,
}

impl Tally {
    /// Adds what `check` found in one module, and reports the functions that it could not run.
    pub(crate) fn add(
        &mut self,
        check: &mut SemanticsCheck,
        module: &Module,
        arguments: &Arguments,
        console: &Console<'_>,
    ) {
        if arguments.verify_changes {
            let is_allowed = |name: Name| {
                arguments
                    .allow_unchecked
                    .iter()
                    .any(|given| name == given.trim_start_matches('@'))
            };
            for skipped in check
                .unchecked_changes()
                .iter()
                .filter(|skipped| !is_allowed(skipped.function))
            {
                report_skipped(skipped, Severity::Error, module, console);
                self.has_unchecked_change = true;
            }
        } else if arguments.verify_semantics {
            check.finish(module);
            for skipped in check.skipped() {
                report_skipped(skipped, Severity::Warning, module, console);
            }
        }
        self.checked += check.checked_count();
    }

    /// Says how many functions were checked, if that was asked for, and returns the exit status.
    pub(crate) fn conclude(&self, arguments: &Arguments, console: &Console<'_>) -> u8 {
        if self.has_unchecked_change {
            return NOT_CHECKED;
        } else if !arguments.verify_semantics {
            return 0;
        } else if self.checked == 0 {
            console.say("error: checked 0 functions, since none could be run\n");
            return NOT_CHECKED;
        }
        console.say(&format!("checked {}\n", counted(self.checked, "function")));
        0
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
    for skipped in &comparison.skipped {
        report_skipped(skipped, Severity::Warning, before, console);
    }
    if let Some(difference) = comparison.difference {
        console.report(difference.to_diagnostic(), before.source());
        if let Some(halt) = difference.halt {
            console.report(halt.to_diagnostic(), after.source());
        }
        return Err(1);
    } else if comparison.checked.is_empty() {
        console.report(
            Diagnostic::error(
                Location::UNKNOWN,
                "no function could be run, so nothing was compared",
            ),
            before.source(),
        );
        return Err(NOT_CHECKED);
    }
    Ok(comparison
        .checked
        .iter()
        .map(|(name, inputs)| format!("@{name}: no difference on {}\n", counted(*inputs, "input")))
        .collect())
}
