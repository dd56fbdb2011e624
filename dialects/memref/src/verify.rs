//! The verification rules that several ops share.

use hir_core::prelude::*;

use crate::shape::{memref_type, shape};

/// Checks that an op's result has the element type and the memory space of its first operand.
pub(crate) fn verify_same_memory(ir: &Ir, op: Op) -> Result<()> {
    let from = op.operand(ir, 0);
    let to = op.result(ir, 0);
    let source = memref_type(ir, from);
    let result = memref_type(ir, to);
    ensure!(
        ir,
        op,
        source.element == result.element,
        "cannot change the element type, from {} to {}",
        from.ty(ir),
        to.ty(ir)
    );
    ensure!(
        ir,
        op,
        source.space == result.space,
        "cannot change the memory space, from {} to {}",
        from.ty(ir),
        to.ty(ir)
    );
    Ok(())
}

/// Checks that `indices`, the number of indices that `op` has, is the rank of `memref`.
pub(crate) fn verify_indices(ir: &Ir, op: Op, memref: Value, indices: usize) -> Result<()> {
    ensure!(
        ir,
        op,
        shape(ir, memref).len() == indices,
        "needs an index for each dimension of {}, but has {indices}",
        memref.ty(ir)
    );
    Ok(())
}

pub(crate) fn verify_alignment(ir: &Ir, op: Op, alignment: Option<i64>) -> Result<()> {
    ensure!(
        ir,
        op,
        alignment.is_none_or(|bytes| bytes > 0 && bytes.count_ones() == 1),
        "needs its alignment to be a power of two"
    );
    Ok(())
}
