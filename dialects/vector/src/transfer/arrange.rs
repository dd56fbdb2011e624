//! Converts between the arrangement of a transfer's vector and that of its base.
//!
//! A vector *in base order* has the dimensions that run, in the order of the base's dimensions. The
//! mask of a transfer is one.

use hir_core::prelude::*;

use super::Transfer;
use crate::attributes::dense_array;
use crate::shape::{Dims, dims, scalar, vector_of};
use crate::{Broadcast, ShapeCast, Transpose};

/// Builds the vector whose dimension `i` is dimension `permutation[i]` of `source`.
fn transposed(builder: &mut Builder<'_>, source: Value, permutation: &[usize]) -> Value {
    if permutation.is_sorted() {
        return source;
    }
    let from = source.ty(builder);
    let all = dims(from);
    let permuted: Dims = permutation
        .iter()
        .map(|&dimension| all[dimension])
        .collect();
    let numbers: Vec<_> = permutation
        .iter()
        .map(|&dimension| dimension as i64)
        .collect();
    let ty = vector_of(&permuted, scalar(from));
    Transpose::build(builder, source, dense_array(&numbers), ty).output(builder)
}

impl Transfer {
    /// Builds the vector of a transfer without broadcast in base order.
    pub(crate) fn build_in_base_order(&self, builder: &mut Builder<'_>, vector: Value) -> Value {
        let order: Vec<_> = self.runs().iter().map(|run| run.of_vector).collect();
        transposed(builder, vector, &order)
    }

    /// Builds `ordered`, which is in base order, in the shape of the transfer's vector.
    pub(crate) fn build_from_base_order(&self, builder: &mut Builder<'_>, ordered: Value) -> Value {
        let element = scalar(ordered.ty(builder));
        let all = dims(self.vector);
        if all.is_empty() {
            return ShapeCast::build(builder, ordered, vector_of(&[], element)).output(builder);
        }

        // A broadcast adds the repeated dimensions in front, and a transposition puts all in their places.
        let runs = self.runs();
        let is_repeated = |dimension: &usize| runs.iter().all(|run| run.of_vector != *dimension);
        let mut order: Vec<usize> = (0..all.len()).filter(is_repeated).collect();
        order.extend(runs.iter().map(|run| run.of_vector));
        let mut lanes = ordered;
        if self.has_broadcast() {
            let widened: Dims = order.iter().map(|&dimension| all[dimension]).collect();
            lanes = Broadcast::build(builder, lanes, vector_of(&widened, element)).output(builder);
        }
        let mut permutation = vec![0; order.len()];
        for (position, &dimension) in order.iter().enumerate() {
            permutation[dimension] = position;
        }
        transposed(builder, lanes, &permutation)
    }
}
