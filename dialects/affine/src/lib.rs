//! The `affine` dialect: loops, conditions and accesses whose bounds and indices are affine maps.
//!
//! The operands of a map are restricted: see [`Role`].

mod access;
mod apply;
mod bounds;
mod compose;
mod conditional;
mod dma;
mod execute;
mod extremes;
mod for_loop;
mod interfaces;
mod linearize;
mod lower;
mod operands;
mod parallel;
mod simplify;
mod validity;

pub use access::{Load, Prefetch, Store, VectorLoad, VectorStore};
pub use apply::{Apply, Max, Min};
pub use conditional::If;
pub use dma::{DmaStart, DmaWait};
pub use for_loop::For;
use hir_core::prelude::*;
use hir_core::text::type_list;
pub use linearize::{DelinearizeIndex, Disjoint, LinearizeIndex};
pub use lower::LowerAffine;
pub use parallel::Parallel;
pub use validity::Role;

/// Adds the dialect to a context, with the dialects that it is lowered to.
pub fn register(registry: &mut Registry) {
    hir_arith::register(registry);
    hir_memref::register(registry);
    hir_scf::register(registry);
    hir_pass::RegisterPass::add_pass::<LowerAffine>(registry);
    compose::register(registry);
    register_ops!(
        registry,
        For,
        Parallel,
        If,
        Yield,
        Apply,
        Min,
        Max,
        DelinearizeIndex,
        LinearizeIndex
    );
    register_ops!(
        registry,
        Load,
        Store,
        VectorLoad,
        VectorStore,
        Prefetch,
        DmaStart,
        DmaWait
    );
    interfaces::register(registry);
    execute::register(registry);
}

/// Ends a region, and gives values to the next iteration or to the results of the op around it.
#[op(
    name = "affine.yield",
    traits(Pure, ReturnLike, HasParent<(For, If, Parallel)>),
    implements(Verify),
    format = "attr-dict ($values^ `:` type($values))?"
)]
pub struct Yield {
    values: Variadic<Operand>,
}

impl Verify for Yield {
    fn verify(self, ir: &Ir) -> Result<()> {
        let Some(parent) = self.parent(ir) else {
            return Ok(());
        };
        let given = self.values(ir).types(ir);
        let wanted = parent.results(ir).types(ir);
        if given.clone().eq(wanted.clone()) {
            return Ok(());
        }
        let error = self.error(
            ir,
            format_args!(
                "gives {}, but '{}' has the results {}",
                type_list(given),
                parent.name(ir),
                type_list(wanted)
            ),
        );
        Err(error.label(parent.location(ir), "declared here"))
    }
}
