//! The verification rules that several ops share.

use hir_core::prelude::*;
use hir_core::shape::verify_same_element;

use crate::shape::memref_type;

/// Checks that an op's result has the element type and the memory space of its first operand.
pub(crate) fn verify_same_memory(ir: &Ir, op: Op) -> Result<()> {
    let from = op.operand(ir, 0);
    let to = op.result(ir, 0);
    let source = memref_type(ir, from);
    let result = memref_type(ir, to);
    verify_same_element(ir, op, from, to)?;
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

/// Checks that the alignment of an access, if it has one, is a power of two.
///
/// # Errors
///
/// If it is not.
pub fn verify_alignment(ir: &Ir, op: Op, alignment: Option<i64>) -> Result<()> {
    ensure!(
        ir,
        op,
        alignment.is_none_or(|bytes| bytes > 0 && bytes.count_ones() == 1),
        "needs its alignment to be a power of two"
    );
    Ok(())
}
