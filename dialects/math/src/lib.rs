//! The `math` dialect: elementary functions, rounding, and counting bits.

mod float;
mod integer;

pub use float::*;
use hir_core::Registry;
pub use integer::*;

/// Adds the dialect to a context, with `arith`, whose flags it uses.
pub fn register(registry: &mut Registry) {
    hir_arith::register(registry);
    float::register(registry);
    integer::register(registry);
}
