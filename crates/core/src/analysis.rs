//! The contract between an analysis and the pass manager, which caches its results. It lives here
//! so that neither needs the other's crate.

use std::any::Any;

use crate::Ir;

/// Facts that are computed from an arena, and kept until the arena changes.
pub trait Analysis: Any + Send + Sync {
    /// Computes the facts about `ir`.
    fn compute(ir: &Ir) -> Self;
}
