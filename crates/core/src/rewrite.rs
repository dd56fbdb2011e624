//! Local rewrites: folding an op to existing values, patterns that replace an op, and the driver
//! that applies both.
//!
//! A rewrite edits the [`Ir`](crate::Ir) directly. The driver learns of each edit through the
//! arena's [journal](crate::Ir::listening), so edits need not go through a special rewriter object.
//!
//! A [`PatternSet`] also serves the conversion driver in `hir-conversion`, which adds a
//! [`TypeConverter`].

mod canonical;
mod constant_pool;
pub(crate) mod elementwise;
mod fold;
mod greedy;
pub(crate) mod identities;
mod operands;
mod pattern;
mod retype;
mod rewriter;
mod type_converter;
mod worklist;

pub use canonical::{Canonicalizable, Canonicalize};
pub use fold::{Fold, Foldable, Folded};
pub use greedy::{affected_by, apply_greedily, try_fold};
pub use operands::Operands;
pub use pattern::{Declined, Offer, PatternSet, Refusal, Replacement, Rewritten};
pub use rewriter::Rewriter;
pub use type_converter::TypeConverter;
