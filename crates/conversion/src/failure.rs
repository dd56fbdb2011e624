//! The errors of a conversion that does not reach its target.

use hir_core::builtin::UnrealizedConversionCast;
use hir_core::rewrite::Refusal;
use hir_core::text::type_list;
use hir_core::{Diagnostic, Ir, Location, Op};

/// Returns the error for an op that is still illegal, with a label for each pattern that declined.
pub(crate) fn stays_illegal(ir: &Ir, op: Op, refusals: &[Refusal]) -> Diagnostic {
    let mut error = match (refusals, op.cast(ir)) {
        ([], Some(cast)) => return cast_remains(ir, cast),
        ([], None) => op.error(ir, "cannot be lowered, since there is no pattern for it"),
        ([only], _) => {
            let reason = only.declined.reason();
            let error = op.error(ir, format_args!("cannot be lowered, since {reason}"));
            let label = format_args!("the pattern '{}' declined", only.pattern);
            return error.label(op.location(ir), label);
        }
        _ => op.error(ir, "cannot be lowered, since all its patterns declined"),
    };
    for Refusal { pattern, declined } in refusals {
        let label = format_args!(
            "the pattern '{pattern}' declined, since {}",
            declined.reason()
        );
        error = error.label(op.location(ir), label);
    }
    error
}

fn cast_remains(ir: &Ir, cast: UnrealizedConversionCast) -> Diagnostic {
    let from = type_list(cast.inputs(ir).types(ir));
    let to = type_list(cast.outputs(ir).types(ir));
    let message = format!("a cast from {from} to {to} remains after the conversion");
    let mut error = Diagnostic::error(cast.location(ir), message);
    if let Some(definer) = cast.inputs(ir).find_map(|input| input.defining_op(ir)) {
        let label = format_args!("'{}' gives {from}", definer.name(ir));
        error = error.label(definer.location(ir), label);
    }
    if let Some(user) = cast.outputs(ir).flat_map(|output| output.users(ir)).next() {
        error = error.label(
            user.location(ir),
            format_args!("'{}' takes {to}", user.name(ir)),
        );
    }
    error.help("convert the op that still has the old type, or let the target allow casts")
}

/// Returns the error for patterns that keep building ops that need another rewrite.
pub(crate) fn never_ends(
    location: Location,
    op: &str,
    pattern: &str,
    rewrites: usize,
) -> Diagnostic {
    let message = format!("'{op}' is still not legal after {rewrites} rewrites in a row");
    Diagnostic::error(location, message)
        .label(
            location,
            format_args!("the pattern '{pattern}' rewrote it last"),
        )
        .help("the patterns seem to go round in a circle; the target must allow what they build")
}
