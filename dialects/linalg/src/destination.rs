//! The rule that ties the results of an op to its outputs.

use hir_core::diagnostic::counted;
use hir_core::prelude::*;

use crate::structured::is_indexed;

/// Checks that `op` has a result of the same type for each tensor among its `outputs`.
pub(crate) fn verify(ir: &Ir, op: Op, outputs: Values<'_>) -> Result<()> {
    if let Some(ty) = outputs.types(ir).find(|&ty| !is_indexed(ty)) {
        let message = format!("needs each output to be a tensor or a memref, unlike {ty}");
        return Err(op.error(ir, message));
    }
    let tensors = outputs.types(ir).filter(|ty| ty.is_tensor());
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
