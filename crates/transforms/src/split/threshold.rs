//! A comparison of the counter with a loop-invariant limit, in a normal form.

use hir_analysis::Linear;
use hir_core::Type;
use hir_core::number::{Predicate, Sign};

use super::decision::Decision;

/// `counter + rest` or `rest - counter`, compared with something invariant, in wrapping arithmetic of type `ty`.
#[derive(Clone, Debug)]
pub(super) struct Threshold {
    pub decision: Decision,
    pub ty: Type,
    /// The side that has the counter, as it was found.
    pub moving: Linear,
    /// How the counter is extended, if `ty` is wider.
    pub extension: Sign,
    pub is_reversed: bool,
    pub rest: Linear,
    pub predicate: Predicate,
    pub limit: Linear,
}
