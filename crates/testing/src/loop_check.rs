//! The check of a loop op, for an example in text.

use hir_core::{Context, Module};
use hir_opt::LoopReport;

/// Checks the first loop in `example`, and reports which transformations apply to it.
///
/// The loop should stand in a public function and take its bounds from that function's arguments,
/// which are tried at their edge cases. The body may be empty, since the check puts work into it.
/// Early exits are tried, and lowered, if the example has some. Versioning and sinking are not tried.
///
/// `context` needs only `func` and the loop's dialect. Without `memref`, the work uses the cells that
/// the example loads or stores just before the loop. The report says what could not be tried.
///
/// # Panics
///
/// If the shape disagrees with how the op runs, or if a transformation changes the op's behaviour.
#[track_caller]
pub fn check_loop(context: &Context, example: &str) -> LoopReport {
    match try_check_loop(context, example) {
        Ok(report) => report,
        Err(problem) => panic!("{problem}"),
    }
}

/// Checks a loop as [`check_loop`] does, but returns a problem instead of panicking.
///
/// # Errors
///
/// If `example` does not parse or has no loop, if the shape disagrees with how the op runs, or if a
/// transformation changes the op's behaviour.
pub fn try_check_loop(context: &Context, example: &str) -> Result<LoopReport, String> {
    let module = Module::parse(context, example).map_err(|error| error.to_string())?;
    hir_opt::check_first_loop(&module)
}
