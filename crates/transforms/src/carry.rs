//! Threads new values through a loop.

use hir_core::interfaces::{Loop, LoopLike};
use hir_core::{Block, Ir, Value};

/// Makes the loop carry more values, which start as `inits`, and returns their final values.
/// `thread_stage` gets the block of each stage with the values that it receives, and returns those
/// that it passes on.
pub(crate) fn carry_through(
    ir: &mut Ir,
    looping: Loop,
    inits: &[Value],
    mut thread_stage: impl FnMut(&mut Ir, Block, &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    looping.add_carried(ir, inits);
    for stage in looping.shape(ir).stages {
        let carried = stage.state(ir);
        let received = carried.slice(carried.len() - inits.len()..).to_vec();
        let passed = thread_stage(ir, stage.region.block(ir), &received);
        stage.pass_last(ir, &passed);
    }
    let results = looping.loop_results(ir);
    results.slice(results.len() - inits.len()..).to_vec()
}
