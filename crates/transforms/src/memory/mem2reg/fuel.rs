//! Bounds the merges of one promotion. Many variables that each pass through many regions or blocks
//! would need an output of quadratic size.

use hir_core::Ir;

/// A function may get this many steps for each of its ops, and `ALLOWANCE` more.
const STEPS_PER_OP: usize = 16;
const ALLOWANCE: usize = 1 << 18;

/// How many steps are left. A step passes a value along one edge, or looks at one entry of a
/// dominance frontier.
pub(super) struct Fuel(usize);

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the function's variables would need too many merges")]
pub(super) struct OutOfFuel;

impl Fuel {
    pub(super) fn new(ir: &Ir) -> Self {
        Self(ALLOWANCE + STEPS_PER_OP * ir.op_count())
    }

    /// Takes `steps`. After one failure nothing is left, so no costly search is started again.
    pub(super) fn spend(&mut self, steps: usize) -> Result<(), OutOfFuel> {
        let has_enough = steps <= self.0;
        self.0 = self.0.saturating_sub(steps);
        if has_enough { Ok(()) } else { Err(OutOfFuel) }
    }
}
