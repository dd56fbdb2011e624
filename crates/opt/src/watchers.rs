//! What the driver shows about a pipeline as it runs.

mod diff;
mod dump;
mod report;
mod timing;

pub(crate) use diff::Differ;
pub(crate) use dump::Dumper;
pub(crate) use report::Reporter;
pub(crate) use timing::Timer;

/// The heading of a table, as mlir-opt draws it.
fn banner(title: &str) -> String {
    let rule = format!("==={}===", "-".repeat(73));
    format!(
        "{rule}\n{}\n{rule}\n",
        format!("{:^79}", format!("... {title} ...")).trim_end()
    )
}
