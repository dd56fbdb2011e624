//! Gives endless loops an entry test before code motion, since a guard is built from that test.

use hir_analysis::Accessor;
use hir_core::interfaces::{Control, EarlyExit, Loop, LoopLike};
use hir_core::{Ir, Op, Value};
use hir_pass::PassContext;

use crate::loops_innermost_first;
use crate::normalize::normalize;

/// Rewrites as a while loop each endless loop that starts by testing a `break`, if anything in it
/// might move. A while loop has an entry test, and may be proven to end.
pub(crate) fn rotate_endless_loops(ir: &mut Ir, context: &mut PassContext<'_>) {
    if !ir.may_hold_declared_exit() {
        return;
    }
    for looping in loops_innermost_first(ir, ir.root()) {
        if matches!(looping.shape(ir).control, Control::Endless) && might_move_code(ir, looping) {
            normalize(ir, looping, context);
        }
    }
}

/// Whether the loop holds an op whose motion depends on the loop's entry test: one that is invariant
/// but not always safe, or a store to an invariant address. A loop-carried value that is only passed
/// to an exit may be sunk, and counts too.
fn might_move_code(ir: &Ir, looping: Loop) -> bool {
    let is_invariant = |value: Value| {
        looping.is_defined_outside_of_loop(ir, value) || value.constant(ir).is_some()
    };
    let is_candidate = |op: Op| match Accessor::of(ir, op) {
        Some(access) => {
            (!access.is_in_memory(ir) || is_invariant(access.container(ir)))
                && access.address_operands(ir).into_iter().all(is_invariant)
        }
        None => {
            !op.results(ir).is_empty()
                && !op.is_speculatable(ir)
                && op.operands(ir).all(is_invariant)
        }
    };
    let is_only_passed_out = |carried: Value| {
        carried.is_used(ir)
            && carried
                .users(ir)
                .all(|user| user.interface::<EarlyExit>(ir).is_some())
    };
    looping.walk(ir).skip(1).any(is_candidate)
        || looping.region_iter_args(ir).any(is_only_passed_out)
}
