//! A comparison of the counter with a loop-invariant limit, in a normal form.

use hir_analysis::Linear;
use hir_core::number::{Predicate, Sign};
use hir_core::{Type, Value};

use super::decision::Decision;

/// `counter + rest` or `rest - counter`, compared with an invariant `limit`, in wrapping arithmetic
/// of type `ty`.
#[derive(Clone, Debug)]
pub(super) struct Threshold {
    /// The decision that the comparison controls.
    pub decision: Decision,
    pub ty: Type,
    /// The side that has the counter, as it was found.
    pub moving: Linear,
    /// How the counter is extended, if `ty` is wider.
    pub extension: Sign,
    /// Whether the counter is subtracted from `rest`.
    pub is_reversed: bool,
    /// The invariant terms of `moving`.
    pub rest: Linear,
    /// The relation that is tested, with `moving` on its left.
    pub predicate: Predicate,
    pub limit: Linear,
}

impl Threshold {
    /// Returns the loop-invariant values that the comparison reads.
    pub(super) fn inputs(&self) -> Vec<Value> {
        let terms = self.rest.terms.iter().chain(&self.limit.terms);
        terms.map(|&(value, _)| value).collect()
    }
}
