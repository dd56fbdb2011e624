//! What the driver says about itself.

use std::fmt::Write;

use hir_core::Context;
use hir_pass::{PassInfo, passes};

use crate::arguments::{Arguments, command};

/// The text that the arguments ask for in place of a run, if they do.
pub(crate) fn requested(context: &Context, arguments: &Arguments) -> Option<String> {
    Some(if arguments.help && arguments.passes.is_empty() {
        command(context).render_help().to_string()
    } else if arguments.help {
        arguments
            .passes
            .iter()
            .map(|(info, _)| pass_help(info))
            .collect::<Vec<_>>()
            .join("\n")
    } else if arguments.list_passes {
        let width = passes(context)
            .iter()
            .map(|info| info.name.len())
            .max()
            .unwrap_or_default();
        passes(context)
            .iter()
            .map(|info| format!("--{:width$}  {}\n", info.name, info.summary()))
            .collect()
    } else if arguments.show_dialects {
        format!(
            "Available Dialects: {}\n",
            context.dialects().collect::<Vec<_>>().join(",")
        )
    } else {
        return None;
    })
}

fn pass_help(info: &PassInfo) -> String {
    let mut text = format!(
        "--{}{}\n\n",
        info.name,
        if info.options.is_empty() {
            ""
        } else {
            "[='OPTION=VALUE ...']"
        }
    );
    info.documentation
        .lines()
        .for_each(|line| _ = writeln!(text, "{}", line.strip_prefix(' ').unwrap_or(line)));
    for (option, default) in info.options.iter().zip((info.create)().option_values()) {
        _ = writeln!(
            text,
            "\n  {}={default}\n     {}",
            option.name(),
            option.help
        );
    }
    text
}
