//! The verification rules that several ops share.

use hir_core::prelude::*;

use crate::CombiningKind;
use crate::shape::scalar;

/// Checks that two values, each a vector or a scalar, have the same element type.
pub(crate) fn verify_same_element(ir: &Ir, op: Op, first: Value, second: Value) -> Result<()> {
    let first = first.ty(ir);
    let second = second.ty(ir);
    ensure!(
        ir,
        op,
        scalar(first) == scalar(second),
        "needs the same element type in {first} and {second}"
    );
    Ok(())
}

/// Checks that `value` has the type `expected`. `role` says what the value is to the op.
pub(crate) fn verify_type(ir: &Ir, op: Op, role: &str, value: Value, expected: Type) -> Result<()> {
    let actual = value.ty(ir);
    ensure!(
        ir,
        op,
        actual == expected,
        "needs its {role} to be {expected}, not {actual}"
    );
    Ok(())
}

/// Checks that `kind` can combine the elements of `value`.
pub(crate) fn verify_kind(ir: &Ir, op: Op, kind: CombiningKind, value: Value) -> Result<()> {
    let element = scalar(value.ty(ir));
    ensure!(
        ir,
        op,
        kind.on(element).is_some(),
        "cannot combine {element} with '{}'",
        kind.keyword()
    );
    Ok(())
}

/// Checks that a write gives the updated tensor as its result, and has no result on a memref.
pub(crate) fn verify_updated(ir: &Ir, op: Op, base: Value, output: Option<Value>) -> Result<()> {
    let ty = base.ty(ir);
    match output {
        None if RankedTensor::allows(ty) => {
            Err(op.error(ir, "needs a result, since it writes to a tensor"))
        }
        None => Ok(()),
        Some(_) if !RankedTensor::allows(ty) => {
            Err(op.error(ir, "has no result when it writes to a memref"))
        }
        Some(output) => verify_type(ir, op, "result", output, ty),
    }
}
