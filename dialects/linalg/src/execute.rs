//! What each op does when it is run.

mod floats;
mod nest;
mod pack;
mod softmax;
mod winograd;

use hir_core::prelude::*;
use hir_interpreter::{Execute, Frame, Halt, Outcome, Shaped};
pub(crate) use nest::run_nest;

use crate::{
    LoopIndex, Pack, Softmax, Unpack, WinogradFilterTransform, WinogradInputTransform,
    WinogradOutputTransform,
};

pub(crate) fn register(registry: &mut Registry) {
    hir_core::attach!(registry, Execute: LoopIndex, Pack, Unpack, Softmax);
    hir_core::attach!(
        registry,
        Execute: WinogradFilterTransform, WinogradInputTransform, WinogradOutputTransform
    );
}

impl Execute for LoopIndex {
    /// The op around this one has set the result at the start of the iteration.
    fn execute(self, _: &Ir, _: &mut Frame<'_, '_>) -> Outcome {
        Ok(())
    }
}

/// Halts unless `operand`, which is at `position`, has `sizes`. A dynamic one matches anything.
fn require_sizes(operand: &Shaped, position: usize, sizes: &[i64]) -> Outcome {
    if operand.sizes().iter().any(|&size| size < 0) {
        let message = format!("operand #{position} has a negative size");
        return Err(Halt::undefined(message));
    }
    if operand.has_sizes(sizes) {
        return Ok(());
    }
    Err(Halt::undefined(format_args!(
        "operand #{position} has the sizes {:?}, which do not fit those of the other operands",
        operand.sizes()
    )))
}
