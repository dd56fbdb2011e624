//! Folds and canonicalization patterns. Each pattern returns whether it changed the IR.

mod casts;
mod fill;
mod identity;
mod operands;
mod pack;
mod rearrange;

use hir_core::prelude::*;

use crate::structured::nest::{Axis, plain_loop};
use crate::structured::shape_of;
use crate::{LoopIndex, Structured, build_index};

/// Applies the first pattern that fits a structured op.
pub(crate) fn simplify(ir: &mut Ir, op: Structured) -> bool {
    is_in_order(ir, *op)
        && (erase_empty_nest(ir, op)
            || identity::bypass(ir, op)
            || casts::absorb(ir, op)
            || fold_indices(ir, op)
            || operands::drop_needless(ir, op)
            || fill::forward(ir, op)
            || rearrange::combine(ir, *op))
}

/// Whether the definitions of the operands of `op` come before it. They need not in a graph region
/// or an unreachable block, where patterns could go in circles.
fn is_in_order(ir: &Ir, op: Op) -> bool {
    let is_in_graph = op
        .parent_region(ir)
        .is_some_and(|region| region.is_graph(ir));
    let comes_later = |operand: Value| {
        let definer = operand.defining_op(ir);
        definer
            .is_some_and(|definer| definer.block(ir) == op.block(ir) && !definer.is_before(ir, op))
    };
    !is_in_graph && !op.operands(ir).any(comes_later)
}

/// Returns the size of `axis` in the types of the operands of `op`.
fn static_size(ir: &Ir, op: Structured, axis: &Axis) -> i64 {
    shape_of(op.operand(ir, axis.operand).ty(ir))[axis.dimension]
}

/// Erases an op on memrefs that has a loop without iterations.
fn erase_empty_nest(ir: &mut Ir, op: Structured) -> bool {
    let is_empty = op.results(ir).is_empty()
        && (op.nest(ir).axes())
            .any(|axis| plain_loop(axis.subscript).is_some() && static_size(ir, op, &axis) == 0);
    if is_empty {
        op.erase(ir);
    }
    is_empty
}

/// Replaces the index of each loop that has one iteration with zero.
fn fold_indices(ir: &mut Ir, op: Structured) -> bool {
    if op.has::<SealedRegions>(ir) {
        return false;
    }
    let axes = op.nest(ir).bounding_axes().unwrap_or_default();
    let is_zero = |index: &LoopIndex| static_size(ir, op, &axes[index.dim(ir) as usize]) == 1;
    let indices = op.body(ir).ops(ir).filter_map(|inner| inner.cast(ir));
    let zeros: Vec<LoopIndex> = indices.filter(is_zero).collect();
    for index in &zeros {
        let zero = build_index(&mut Builder::before(ir, **index), 0);
        index.replace_with(ir, &[zero]);
    }
    !zeros.is_empty()
}
