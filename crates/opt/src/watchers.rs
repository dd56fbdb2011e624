//! Instrumentations that show the progress of a pipeline: dumps, diffs, remarks and timings.

mod diff;
mod dump;
mod report;
mod timing;

pub(crate) use diff::Differ;
pub(crate) use dump::Dumper;
pub(crate) use report::{Reporter, message_to_json, remark_to_json, verdict_name};
pub(crate) use timing::Timer;

/// Returns the heading of a table, as mlir-opt draws it.
fn banner(title: &str) -> String {
    const WIDTH: usize = 79;
    const CORNER: &str = "===";
    let rule = format!("{CORNER}{}{CORNER}", "-".repeat(WIDTH - 2 * CORNER.len()));
    let title = format!("... {title} ...");
    let centred = format!("{title:^WIDTH$}");
    format!("{rule}\n{}\n{rule}\n", centred.trim_end())
}
