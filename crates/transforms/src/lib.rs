//! Loop transformations and cleanups. They work through interfaces, and know no dialect.
//!
//! Each transformation first plans, and may decline with a reason that becomes a remark. Then it applies
//! its plan, and cannot fail. The loop passes that copy code share one [`Budget`] for each function.

mod budget;
mod cleanup;
mod defined;
mod guard;
mod licm;
mod optimize;
mod reuse;
mod selection;
pub mod split;
mod unswitch;
mod versioning;

pub use budget::Budget;
pub use cleanup::{
    Canonicalizer, ControlFlowSink, Cse, Inline, RegionSimplify, Sccp, StripDebugInfo, SymbolDce,
};
use hir_core::interfaces::Loop;
use hir_core::{Diagnostic, Ir, Location, Op, Registry, Severity, Value};
use hir_pass::RegisterPass;
pub use licm::LicmConfig;
pub use optimize::OptimizeLoops;
pub use reuse::LoopLoadReuse;
pub use split::{LoopPeel, LoopSplit, LoopUnroll, ScfForLoopPeeling};
pub use unswitch::LoopUnswitch;
pub use versioning::LoopVersioning;

/// Makes the passes available to pipelines and as flags.
pub fn register(registry: &mut Registry) {
    registry.add_pass::<OptimizeLoops>();
    registry.add_pass::<LicmConfig>();
    registry.add_pass::<LoopUnswitch>();
    registry.add_pass::<LoopVersioning>();
    registry.add_pass::<LoopLoadReuse>();
    registry.add_pass::<LoopSplit>();
    registry.add_pass::<LoopPeel>();
    registry.add_pass::<LoopUnroll>();
    registry.add_pass::<ScfForLoopPeeling>();
    cleanup::register(registry);
}

/// Makes remarks about a loop that may be gone by the time there is something to say.
fn remark_at(location: Location) -> impl Fn(String) -> Diagnostic {
    move |message| Diagnostic::new(Severity::Remark, location, message)
}

/// The loops at or inside `op`, each after those inside it.
fn loops_innermost_first(ir: &Ir, op: Op) -> Vec<Loop> {
    let loops = op
        .holders_postorder(ir)
        .into_iter()
        .filter_map(|op| op.interface::<Loop>(ir));
    loops
        .filter(|looping| !uses_later_values(ir, **looping))
        .collect()
}

/// Whether `op` may use values that are defined after it, as it may in a graph region and in a block that never runs.
fn may_be_unordered(ir: &Ir, op: Op) -> bool {
    op.block(ir).is_none_or(|block| !block.is_entry(ir))
        || op
            .parent_region(ir)
            .is_none_or(|region| region.is_graph(ir))
}

/// Whether an operand of `op`, or of an op inside it, is defined by it or after it. What is moved into a region, or is built
/// there from such an operand, would then come before its definition.
fn uses_later_values(ir: &Ir, op: Op) -> bool {
    let is_later = |value: Value| {
        value
            .defining_op(ir)
            .is_some_and(|definer| definer.block(ir) == op.block(ir) && !definer.is_before(ir, op))
    };
    may_be_unordered(ir, op) && op.walk(ir).any(|inner| inner.operands(ir).any(is_later))
}

/// The loops at or inside `op` that hold no other.
fn innermost_loops(ir: &Ir, op: Op) -> Vec<Loop> {
    let loops = loops_innermost_first(ir, op);
    // In that order, a loop that holds any comes directly after one of them.
    let holds_previous =
        |position: usize| position > 0 && loops[position].contains(ir, *loops[position - 1]);
    (0..loops.len())
        .filter(|&position| !holds_previous(position))
        .map(|position| loops[position])
        .collect()
}
