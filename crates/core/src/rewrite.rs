//! Local rewrites: folding an op to values that exist, patterns that replace it, and the driver that applies both.
//!
//! A rewrite edits the [`Ir`](crate::Ir) directly. The driver hears of each edit through the arena's
//! [journal](crate::Ir::listening), so there is no special handle that every edit must go through.

mod fold;
mod greedy;
pub(crate) mod identities;

pub use fold::{Fold, Foldable, Folded};
pub use greedy::{Canonicalizable, Canonicalize, affected_by, apply_greedily};
