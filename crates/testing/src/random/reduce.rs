//! Shrinks a program for as long as it still fails.

use hir_core::Context;

use super::checks::parse;

/// Returns a smaller program for which `fails` holds, or else `program` itself.
pub(super) fn reduce(context: &Context, program: String, fails: &dyn Fn(&str) -> bool) -> String {
    let Ok(module) = parse(context, &program) else {
        return program;
    };
    let mut is_interesting = |text: &str| parse(context, text).is_ok() && fails(text);
    let reduced = hir_opt::reduce(module, &mut is_interesting).to_string();
    if fails(&reduced) { reduced } else { program }
}
