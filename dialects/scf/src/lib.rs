//! The `scf` dialect: structured loops and conditionals.
//!
//! Registering the dialect also provides [a way to build conditionals](hir_core::builders::ConditionalOps) to
//! code that knows no dialect.

mod builders;
mod canonicalize;
mod conditional;
mod execute;
mod for_loop;
mod forall;
mod parallel;
mod passes;
mod while_loop;

pub use conditional::{ExecuteRegion, If, IndexSwitch};
pub use for_loop::For;
pub use forall::{Forall, InParallel};
use hir_core::prelude::*;
pub use parallel::{Parallel, Reduce, ReduceReturn};
pub use passes::{
    ConvertScfToCf, LiftCfToScf, ScfForToWhile, ScfForallToFor, ScfForallToParallel, ScfWhileToFor,
};
pub use while_loop::{Condition, While};

/// Adds the dialect to a context, with `cf` and `ub`, which its passes convert to and from.
pub fn register(registry: &mut Registry) {
    hir_cf::register(registry);
    hir_ub::register(registry);
    passes::register(registry);
    register_ops!(
        registry,
        For,
        While,
        Condition,
        If,
        IndexSwitch,
        ExecuteRegion,
        Yield
    );
    register_ops!(registry, Parallel, Reduce, ReduceReturn, Forall, InParallel);
    execute::register(registry);
    builders::register(registry);
}

/// Ends a region, and gives values to the next iteration or to the results of the op around it.
#[op(
    name = "scf.yield",
    traits(Pure, ReturnLike, HasParent<(For, If, While, IndexSwitch, ExecuteRegion)>),
    format = "attr-dict ($values^ `:` type($values))?"
)]
pub struct Yield {
    values: Variadic<Operand>,
}
