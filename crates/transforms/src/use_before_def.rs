//! Finds ops that use a value before its definition, which most transformations must leave alone.
//!
//! Dominance rules this out, except in a graph region and in an unreachable block.

use hir_core::{Ir, Op, Value};

/// Whether `op`, or an op inside it, uses a result of `op` or of a later op in the same block.
///
/// Code that is moved into a region of `op`, or is built there from such an operand, would then
/// come before the operand's definition.
pub(crate) fn uses_later_values(ir: &Ir, op: Op) -> bool {
    let is_later = |value: Value| {
        value
            .defining_op(ir)
            .is_some_and(|definer| definer.block(ir) == op.block(ir) && !definer.is_before(ir, op))
    };
    may_be_unordered(ir, op) && op.walk(ir).any(|inner| inner.operands(ir).any(is_later))
}

/// Whether `op` may be in an unreachable block or in a graph region.
fn may_be_unordered(ir: &Ir, op: Op) -> bool {
    op.block(ir).is_none_or(|block| !block.is_entry(ir))
        || op
            .parent_region(ir)
            .is_none_or(|region| region.is_graph(ir))
}
