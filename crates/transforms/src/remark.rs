//! The parts of remarks that the loop passes share.

use hir_core::{Diagnostic, Ir, Location, Op, Severity};

/// Points `remark` at the op that prevents a transformation.
pub(crate) fn with_obstacle(remark: Diagnostic, ir: &Ir, obstacle: Op) -> Diagnostic {
    let remark = remark.label(obstacle.location(ir), "this is in the way");
    suggest_description(remark, ir, obstacle)
}

/// Adds to `remark` the line that would describe the first unknown op at or inside `op`, if there is
/// one.
pub(crate) fn suggest_description(remark: Diagnostic, ir: &Ir, op: Op) -> Diagnostic {
    let Some(unknown) = op.walk(ir).find(|inner| !inner.is_registered(ir)) else {
        return remark;
    };
    let takes_references = !unknown.operands(ir).types(ir).all(|ty| ty.is_plain_data());
    let (condition, clauses) = if unknown.has_regions(ir) {
        (
            "it only runs its regions, on this thread",
            "inputs: Variadic<Operand>, outputs: Variadic<OpResult>, bodies: Variadic<Region>, traits(RecursiveEffects)",
        )
    } else if takes_references {
        (
            "it only reads and writes through its operands",
            "reads(operands), writes(operands)",
        )
    } else if unknown.results(ir).is_empty() {
        ("it is no barrier", "traits(FallsThrough)")
    } else {
        ("it has no effects and is never undefined", "traits(Pure)")
    };
    let name = unknown.name(ir);
    remark.help(format_args!(
        "a description of '{name}' would help. If {condition}, give --load-dialect a file with this line:\n\
         op {name} {{ {clauses} }}"
    ))
}

/// Returns a remark for an unknown op whose region starts with an integer, as a loop's body does.
pub(crate) fn possible_loop(ir: &Ir, op: Op) -> Option<Diagnostic> {
    if op.is_registered(ir) || op.regions(ir).len() != 1 || op.operands(ir).is_empty() {
        return None;
    }
    let counter = op.region(ir, 0).arguments(ir).get(0)?.ty(ir);
    if counter.integer_width().is_none() && counter != hir_core::Type::INDEX {
        return None;
    }
    let name = op.name(ir);
    let remark = op.remark(ir, "nothing leaves this op: it is not known to be a loop");
    Some(remark.help(format_args!(
        "a description of '{name}' would help. If it is a loop, give --load-dialect a file with its fields and a line such as:\n\
         counted(body, counter, start = from, bound = to, step = add(by), runs_while = slt)"
    )))
}

/// Returns a function that makes remarks at `location`. It holds no handle, so it still works
/// after the loop in question has been erased.
pub(crate) fn remark_at(location: Location) -> impl Fn(String) -> Diagnostic {
    move |message| Diagnostic::new(Severity::Remark, location, message)
}
