//! Local rewrites: folding an op to values that exist, and patterns that replace it.

mod fold;
pub(crate) mod identities;

pub use fold::{Fold, Foldable, Folded};
