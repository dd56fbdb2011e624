//! Lists loops in the orders in which the passes visit them.
//!
//! No list includes a loop that [uses a value before its definition](uses_later_values).

use hir_core::interfaces::Loop;
use hir_core::{Ir, Op};

use crate::uses_later_values;

/// Returns the loops at or inside `op` in postorder: each comes after the loops inside it.
pub(crate) fn loops_innermost_first(ir: &Ir, op: Op) -> Vec<Loop> {
    // Many functions have no loop, which the table of regions shows without a walk.
    let is_loop = |holder: Op| holder.interface::<Loop>(ir).is_some();
    if op == ir.root() && !ir.all_holders().any(is_loop) {
        return Vec::new();
    }
    op.holders_postorder(ir)
        .into_iter()
        .filter_map(|op| op.interface::<Loop>(ir))
        .filter(|looping| !uses_later_values(ir, **looping))
        .collect()
}

/// Returns the loops at or inside `op` that contain no other loop.
pub(crate) fn innermost_loops(ir: &Ir, op: Op) -> Vec<Loop> {
    let loops = loops_innermost_first(ir, op);
    // In postorder, a loop that contains other loops comes directly after one of them.
    let contains_previous =
        |position: usize| position > 0 && loops[position].contains(ir, *loops[position - 1]);
    (0..loops.len())
        .filter(|&position| !contains_previous(position))
        .map(|position| loops[position])
        .collect()
}

/// Returns the outermost loops strictly inside `op`, in the order of the text.
pub(crate) fn outermost_loops(ir: &Ir, op: Op) -> Vec<Loop> {
    let mut loops = Vec::new();
    let mut walk = op.walk(ir);
    walk.next(); // Skips `op` itself.
    while let Some(inner) = walk.next() {
        if let Some(looping) = inner.interface::<Loop>(ir) {
            walk.skip_contents();
            if !uses_later_values(ir, inner) {
                loops.push(looping);
            }
        }
    }
    loops
}
