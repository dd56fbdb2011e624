//! Dialect conversion: lowers ops by patterns, and changes types on the way. It knows no dialect.
//!
//! A [`Conversion`] has a [`Target`] that says which ops may stay, a [`TypeConverter`], and a
//! [`PatternSet`]. The guide is `docs/conversion.md`.

mod casts;
mod driver;
mod failure;
mod signatures;
mod target;

pub use casts::{ReconcileUnrealizedCasts, reconcile_casts};
pub use driver::{Conversion, Order, Signatures};
use hir_core::Registry;
pub use hir_core::rewrite::{
    Declined, Operands, PatternSet, Replacement, Rewriter, Rewritten, TypeConverter,
};
use hir_pass::RegisterPass;
pub use target::Target;

/// Adds `--reconcile-unrealized-casts` to a context.
pub fn register(registry: &mut Registry) {
    registry.add_pass::<ReconcileUnrealizedCasts>();
}
