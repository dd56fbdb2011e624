//! Rewrites `x - y == 0` as `x == y`. An ordering stays, since the difference may have wrapped.

use hir_core::Ir;
use hir_core::interfaces::{Computation, Expression};
use hir_core::number::{Int, IntOp, Predicate};

/// Compares the operands of a difference that `op` compares with zero, and that nothing else uses.
pub(super) fn compare_operands(ir: &mut Ir, op: Computation, expression: Expression) -> bool {
    let Expression::Compare(Predicate::Eq | Predicate::Ne, difference, zero) = expression else {
        return false;
    };
    let Some(Expression::Binary(IntOp::Sub, left, right, _)) = difference.expression(ir) else {
        return false;
    };
    let applies = zero.splat_int(ir).is_some_and(Int::is_zero)
        && difference.only_use(ir).is_some()
        && left.ty(ir) == difference.ty(ir)
        && op.operands(ir).eq([difference, zero])
        && !op.may_be_in_cycle(ir);
    if applies {
        op.splice_operands(ir, 0..2, &[left, right]);
    }
    applies
}
