//! Names the flags and passes that mlir-opt has and this driver lacks.

use std::ffi::OsString;

use clap::Command;
use hir_core::{Context, Diagnostic, Location};
use hir_pass::{is_mlir_opt_pass, missing_pass};

use super::words::LongFlag;
use crate::status::Abort;

/// Flags that are refused for one reason. `docs/driver.md` has the same table.
struct Group {
    flags: &'static [&'static str],
    reason: &'static str,
}

const NOT_TAKEN: &[Group] = &[
    Group {
        flags: &[
            "emit-bytecode",
            "emit-bytecode-version",
            "elide-resource-data-from-bytecode",
        ],
        reason: "only text is read and written; mlir-opt converts it",
    },
    Group {
        flags: &["load-dialect-plugin", "load-pass-plugin", "irdl-file"],
        reason: "dialects and passes are added with hir_opt::main, and dialects also with --load-dialect",
    },
    Group {
        flags: &[
            "log-actions-to",
            "log-mlir-actions-filter",
            "profile-actions-to",
            "mlir-debug-counter",
            "mlir-print-debug-counter",
            "mlir-enable-debugger-hook",
        ],
        reason: "there are no actions; --print-diff and --mlir-timing show what passes do",
    },
    Group {
        flags: &[
            "remark-format",
            "remark-policy",
            "remarks-output-file",
            "remarks-filter",
            "remarks-filter-passed",
            "remarks-filter-missed",
            "remarks-filter-failed",
            "remarks-filter-analyse",
        ],
        reason: "remarks have no categories; use --remarks or --explain, and --filter-pass",
    },
    Group {
        flags: &["mlir-pretty-debuginfo", "mlir-print-value-users"],
        reason: "the printer lacks this style, which only annotates the text",
    },
    Group {
        flags: &["mlir-print-stacktrace-on-diagnostic"],
        reason: "a diagnostic is a value, and keeps no trace",
    },
    Group {
        flags: &["mlir-very-unsafe-disable-verifier-on-parsing"],
        reason: "passes and the printer rely on valid IR",
    },
];

/// Fails at the first of `words` that only mlir-opt knows. Other unknown words are left to clap.
pub(super) fn check(context: &Context, command: &Command, words: &[OsString]) -> Result<(), Abort> {
    let flags = words
        .iter()
        .take_while(|word| *word != "--")
        .filter_map(LongFlag::parse);
    for LongFlag { name, .. } in flags.filter(|flag| flag.definition(command).is_none()) {
        if let Some(group) = NOT_TAKEN.iter().find(|group| group.flags.contains(&name)) {
            let message =
                format_args!("'--{name}' is a flag of mlir-opt that hir-opt does not take");
            let error = Diagnostic::error(Location::UNKNOWN, message);
            return Err(Abort::unlocated(error.help(group.reason)));
        }
        if is_mlir_opt_pass(name) {
            return Err(Abort::unlocated(missing_pass(
                context,
                name,
                Location::UNKNOWN,
            )));
        }
    }
    Ok(())
}
