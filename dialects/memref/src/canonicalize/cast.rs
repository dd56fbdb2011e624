//! Merges casts, and removes those that an op does not need.

use std::ops::Deref;

use hir_core::prelude::*;

use super::most_static;
use crate::shape::{memref_type, shapes_may_agree};
use crate::{Cast, CopyOp, MemorySpaceCast, Store};

/// Replaces the first operand of `op` that is a cast of a ranked memref with that memref, and
/// returns whether there was one. The operand at position `spared` is never replaced.
pub fn bypass_operand_cast(ir: &mut Ir, op: Op, spared: Option<usize>) -> bool {
    let found = op
        .operands(ir)
        .enumerate()
        .filter(|&(position, _)| Some(position) != spared)
        .find_map(|(position, operand)| Some((position, source_of_cast(ir, operand)?)));
    let Some((position, source)) = found else {
        return false;
    };
    op.set_operand(ir, position, source);
    true
}

/// If `value` is a cast of a ranked memref that can be used in its place, returns that memref.
fn source_of_cast(ir: &Ir, value: Value) -> Option<Value> {
    let source = value.defined_by::<Cast>(ir)?.source(ir);
    // In a graph region, casts can form a cycle.
    if source.region(ir)?.is_graph(ir) {
        return None;
    }
    // `memref.dim` accepts an unranked memref, but not one of rank 0.
    if source.ty(ir).rank()? == 0 && value.ty(ir).rank().is_none() {
        return None;
    }
    Some(source)
}

pub(super) fn bypass_any(ir: &mut Ir, op: impl Deref<Target = Op>) -> bool {
    bypass_operand_cast(ir, *op, None)
}

/// The first operand of a store is the stored value, which must keep its type.
pub(super) fn bypass_for_store(ir: &mut Ir, op: Store) -> bool {
    bypass_operand_cast(ir, *op, Some(0))
}

/// Erases a copy of a memref onto itself, or of no elements.
pub(super) fn erase_idle_copy(ir: &mut Ir, op: CopyOp) -> bool {
    let is_empty = |ty: Type| ty.shape().is_some_and(|sizes| sizes.contains(&0));
    let is_idle = op.source(ir) == op.target(ir) || op.operands(ir).types(ir).any(is_empty);
    if is_idle {
        op.erase(ir);
    }
    is_idle
}

/// Copies between the most static types. A cast that claims a layout stays, since it may make the
/// copy cheaper.
pub(super) fn bypass_for_copy(ir: &mut Ir, op: CopyOp) -> bool {
    let source = most_static(ir, op.source(ir));
    let target = most_static(ir, op.target(ir));
    let is_change = source != op.source(ir) || target != op.target(ir);
    if !is_change || !shapes_may_agree(memref_type(ir, source), memref_type(ir, target)) {
        return false;
    }
    op.splice_operands(ir, 0..2, &[source, target]);
    true
}

/// Merges two casts in a row, if one cast can do the work of both.
pub(super) fn merge_casts(ir: &mut Ir, op: Cast) -> bool {
    let Some(inner) = op.source(ir).defined_by::<Cast>(ir) else {
        return false;
    };
    let from = inner.source(ir).ty(ir);
    let to = op.output(ir).ty(ir);
    Cast::is_possible(from, to) && bypass_operand_cast(ir, *op, None)
}

pub(super) fn merge_space_casts(ir: &mut Ir, op: MemorySpaceCast) -> bool {
    let Some(inner) = op.source(ir).defined_by::<MemorySpaceCast>(ir) else {
        return false;
    };
    op.set_operand(ir, 0, inner.source(ir));
    true
}
