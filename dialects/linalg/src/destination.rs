//! The rule that ties the results of an op to its outputs.

use hir_core::diagnostic::counted;
use hir_core::prelude::*;

use crate::structured::{is_indexed, is_tensor};

/// Checks that `op` has a result of the same type for each tensor among its `outputs`.
pub(crate) fn verify(ir: &Ir, op: Op, outputs: Values<'_>) -> Result<()> {
    if let Some(ty) = outputs.types(ir).find(|&ty| !is_indexed(ty)) {
        let message = format!("needs each output to be a tensor or a memref, unlike {ty}");
        return Err(op.error(ir, message));
    }
    let tensors = outputs.types(ir).filter(|&ty| is_tensor(ty));
    let count = tensors.clone().count();
    ensure!(
        ir,
        op,
        count == op.results(ir).len(),
        "writes into {}, but has {}",
        counted(count, "tensor"),
        counted(op.results(ir).len(), "result")
    );
    for (output, result) in tensors.zip(op.results(ir).types(ir)) {
        ensure!(
            ir,
            op,
            output == result,
            "writes into {output}, but its result is {result}"
        );
    }
    Ok(())
}

/// Whether the sizes may be equal when the program runs.
pub(crate) fn may_be_equal(first: &[i64], second: &[i64]) -> bool {
    let agree = |(&left, &right): (&i64, &i64)| {
        left == right || [left, right].contains(&hir_core::types::DYNAMIC)
    };
    first.len() == second.len() && first.iter().zip(second).all(agree)
}
