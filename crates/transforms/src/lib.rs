//! Loop transformations and cleanups. They work through interfaces, and know no dialect.
//!
//! Each transformation first plans, and may decline with a reason that becomes a remark. Then it
//! applies its plan, and cannot fail. The loop passes that copy code share one [`Budget`] for each
//! function.

mod affine_names;
mod budget;
mod carry;
mod cleanup;
mod closed_form;
mod defined;
mod guard;
mod indivisible;
mod licm;
mod loop_order;
mod lower_exits;
mod memory;
pub mod nest;
mod normalize;
mod optimize;
mod ranges;
mod remark;
mod reuse;
mod selection;
pub mod split;
mod unswitch;
mod use_before_def;
mod versioning;

pub use affine_names::{
    AffineLoopFusion, AffineLoopInvariantCodeMotion, AffineLoopTile, AffineLoopUnroll,
    AffineLoopUnrollJam, AffineScalrep,
};
pub use budget::Budget;
pub use cleanup::{
    Canonicalizer, ControlFlowSink, Cse, Inline, RegionSimplify, RemoveDeadValues, Sccp,
    StripDebugInfo, SymbolDce,
};
pub use closed_form::LoopClosedForms;
use hir_core::Registry;
use hir_pass::RegisterPass;
pub use licm::{LicmConfig, SubsetHoisting};
use loop_order::{innermost_loops, loops_innermost_first};
pub use lower_exits::LowerEarlyExits;
pub use memory::{DeadStoreElimination, Mem2Reg};
pub use nest::OptimizeNests;
pub use optimize::OptimizeLoops;
pub use ranges::IntRangeOptimizations;
use remark::remark_at;
pub use reuse::LoopLoadReuse;
pub use split::{LoopPeel, LoopSplit, LoopUnroll, ScfForLoopPeeling};
pub use unswitch::LoopUnswitch;
use use_before_def::uses_later_values;
pub use versioning::LoopVersioning;

/// Makes the passes available to pipelines and as flags.
pub fn register(registry: &mut Registry) {
    registry.add_pass::<OptimizeLoops>();
    registry.add_pass::<LicmConfig>();
    registry.add_pass::<SubsetHoisting>();
    registry.add_pass::<LoopUnswitch>();
    registry.add_pass::<LoopVersioning>();
    registry.add_pass::<LoopLoadReuse>();
    registry.add_pass::<LoopSplit>();
    registry.add_pass::<LoopPeel>();
    registry.add_pass::<LoopUnroll>();
    registry.add_pass::<ScfForLoopPeeling>();
    registry.add_pass::<LowerEarlyExits>();
    registry.add_pass::<Mem2Reg>();
    registry.add_pass::<DeadStoreElimination>();
    registry.add_pass::<IntRangeOptimizations>();
    registry.add_pass::<LoopClosedForms>();
    affine_names::register(registry);
    nest::register(registry);
    cleanup::register(registry);
}
