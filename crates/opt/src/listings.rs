//! The driver's help, and its listings of passes and dialects.

use std::fmt::Write;

use clap::{Command, CommandFactory};
use hir_core::Context;
use hir_pass::{PassInfo, passes};

use crate::arguments::{Arguments, command};

/// Returns the help or the listing that the arguments ask for in place of a run, if any.
pub(crate) fn requested(context: &Context, arguments: &Arguments) -> Option<String> {
    if arguments.help {
        Some(help(context, arguments))
    } else if arguments.help_hidden {
        Some(unhidden(Arguments::command()).render_help().to_string())
    } else if arguments.list_passes {
        Some(pass_list(context))
    } else if arguments.show_dialects {
        Some(dialect_list(context))
    } else {
        arguments
            .completions
            .map(|shell| completions(context, shell))
    }
}

/// Returns the help of the passes that were given, or the driver's own if none was.
fn help(context: &Context, arguments: &Arguments) -> String {
    if arguments.passes.is_empty() {
        return command(context).render_help().to_string();
    }
    let sections: Vec<_> = arguments
        .passes
        .iter()
        .map(|(info, _)| pass_help(info))
        .collect();
    sections.join("\n")
}

fn unhidden(command: Command) -> Command {
    command.mut_args(|flag| flag.hide(false))
}

fn pass_help(info: &PassInfo) -> String {
    let usage = if info.options.is_empty() {
        ""
    } else {
        "[='OPTION=VALUE ...']"
    };
    let mut text = format!("--{}{usage}\n\n", info.name);
    for line in info.documentation.lines() {
        _ = writeln!(text, "{}", line.strip_prefix(' ').unwrap_or(line));
    }
    let defaults = (info.create)().option_values();
    for (option, default) in info.options.iter().zip(defaults) {
        let name = option.name();
        _ = writeln!(text, "\n  {name}={default}\n     {}", option.help);
    }
    text
}

fn pass_list(context: &Context) -> String {
    let passes = passes(context);
    let width = passes.iter().map(|info| info.name.len()).max().unwrap_or(0);
    passes
        .iter()
        .map(|info| format!("--{:width$}  {}\n", info.name, info.summary()))
        .collect()
}

/// Returns the script that makes `shell` complete the flags and the passes.
fn completions(context: &Context, shell: clap_complete::Shell) -> String {
    let mut command = unhidden(command(context));
    for info in passes(context) {
        command = command.mut_arg(info.name, |flag| flag.help(info.summary()));
    }
    let name = command.get_name().to_owned();
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, name, &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

fn dialect_list(context: &Context) -> String {
    let names: Vec<_> = context.dialects().collect();
    format!("Available Dialects: {}\n", names.join(","))
}
