//! The general passes that run before and after the loop passes, under mlir-opt's names.

mod branches;
mod canonicalize;
mod cse;
mod dead;
mod dead_values;
mod differences;
mod enclosing;
mod equivalence;
mod globals;
mod inline;
mod integers;
mod liveness;
mod loops;
mod sccp;
mod selections;
mod sink;
mod subsets;
mod symbols;

use hir_core::attr::LocationKind;
use hir_core::{Attr, AttrKind, Ir, Registry, Result, Value, Values};
use hir_pass::{Pass, PassContext, RegisterPass, Scope};

pub(crate) use canonicalize::simplify;
pub use canonicalize::{Canonicalizer, RegionSimplify};
pub use cse::Cse;
pub use dead_values::RemoveDeadValues;
pub use inline::Inline;
pub(crate) use loops::{Users, forward_unchanged_state};
pub use sccp::Sccp;
pub use sink::ControlFlowSink;
pub(crate) use sink::sink_into_branches;
pub use symbols::SymbolDce;

pub(crate) fn register(registry: &mut Registry) {
    registry.add_pass::<Canonicalizer>();
    registry.add_pass::<Cse>();
    registry.add_pass::<Sccp>();
    registry.add_pass::<RemoveDeadValues>();
    registry.add_pass::<Inline>();
    registry.add_pass::<SymbolDce>();
    registry.add_pass::<ControlFlowSink>();
    registry.add_pass::<StripDebugInfo>();
}

/// Returns those of `values` whose entry in `kept` is true.
fn kept_values(values: Values<'_>, kept: &[bool]) -> Vec<Value> {
    values
        .zip(kept)
        .filter(|(_, kept)| **kept)
        .map(|(value, _)| value)
        .collect()
}

hir_pass::define! {
    /// Makes every location unknown.
    pub struct StripDebugInfo = "strip-debuginfo" {}
}

impl Pass for StripDebugInfo {
    fn scope(&self) -> Scope {
        Scope::Anchor
    }

    fn run(&self, ir: &mut Ir, _: &mut PassContext<'_>) -> Result<()> {
        let unknown = Attr::new(AttrKind::Location(LocationKind::Unknown));
        ir.map_locations(&|location| location.with_attr(unknown));
        Ok(())
    }
}
