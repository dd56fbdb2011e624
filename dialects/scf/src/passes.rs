//! Conversions among the dialect's loops, and to and from branches.

mod for_to_while;
mod forall;
mod lift;
mod to_branches;
mod while_to_for;

pub use for_to_while::ScfForToWhile;
pub use forall::{ScfForallToFor, ScfForallToParallel};
use hir_core::{Arithmetic, Ir, Op, Registry, Result, Type, ensure};
use hir_pass::RegisterPass;
pub use lift::LiftCfToScf;
pub use to_branches::ConvertScfToCf;
pub use while_to_for::ScfWhileToFor;

pub(crate) fn register(registry: &mut Registry) {
    registry.add_pass::<ConvertScfToCf>();
    registry.add_pass::<LiftCfToScf>();
    registry.add_pass::<ScfForToWhile>();
    registry.add_pass::<ScfWhileToFor>();
    registry.add_pass::<ScfForallToFor>();
    registry.add_pass::<ScfForallToParallel>();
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
