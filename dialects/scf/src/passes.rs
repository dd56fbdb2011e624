//! Conversions among the dialect's loops, and to and from branches.

mod lift;
mod to_branches;
mod while_and_for;

use hir_core::{Arithmetic, Ir, Op, Registry, Result, Type, ensure};
use hir_pass::RegisterPass;
pub use lift::LiftCfToScf;
pub use to_branches::ConvertScfToCf;
pub use while_and_for::{ScfForToWhile, ScfWhileToFor};

pub(crate) fn register(registry: &mut Registry) {
    registry.add_pass::<ConvertScfToCf>();
    registry.add_pass::<LiftCfToScf>();
    registry.add_pass::<ScfForToWhile>();
    registry.add_pass::<ScfWhileToFor>();
}

fn require_arithmetic(ir: &Ir, op: Op) -> Result<()> {
    ensure!(
        ir,
        op,
        Arithmetic::can_build(ir, Type::I1),
        "cannot be converted unless 'arith' is registered"
    );
    Ok(())
}
