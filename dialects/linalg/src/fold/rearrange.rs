//! Merges a transpose or a broadcast with the one that gives its input.

use hir_core::attr::I64Array;
use hir_core::prelude::*;

use crate::formula::has_implied_body;
use crate::structured::{shape_of, structured};
use crate::{Broadcast, Transpose};

pub(super) fn merge(ir: &mut Ir, op: Op) -> bool {
    if !op.is::<Transpose>(ir) && !op.is::<Broadcast>(ir) {
        return false;
    }
    let Some(inner) = op.operand(ir, 0).defining_op(ir) else {
        return false;
    };
    let only_copies = |op| has_implied_body(ir, structured(ir, op));
    if inner.schema(ir) != op.schema(ir) || !only_copies(op) || !only_copies(inner) {
        return false;
    }
    if let (Some(outer), Some(inner)) = (op.cast(ir), inner.cast(ir)) {
        merge_transposes(ir, outer, inner);
    } else if let (Some(outer), Some(inner)) = (op.cast(ir), inner.cast(ir)) {
        merge_broadcasts(ir, outer, inner);
    }
    op.set_operand(ir, 0, inner.operand(ir, 0));
    true
}

fn merge_transposes(ir: &mut Ir, outer: Transpose, inner: Transpose) {
    let I64Array(first) = inner.permutation(ir);
    let I64Array(second) = outer.permutation(ir);
    let both: Vec<_> = second
        .iter()
        .map(|&dimension| first[dimension as usize])
        .collect();
    Transpose::PERMUTATION.set(ir, *outer, Some(I64Array(&both)));
}

fn merge_broadcasts(ir: &mut Ir, outer: Broadcast, inner: Broadcast) {
    let rank = shape_of(outer.init(ir).ty(ir)).len() as i64;
    let mut added = outer.dimensions(ir).0.to_vec();
    let kept: Vec<_> = (0..rank)
        .filter(|dimension| !added.contains(dimension))
        .collect();
    added.extend(
        inner
            .dimensions(ir)
            .0
            .iter()
            .map(|&dimension| kept[dimension as usize]),
    );
    added.sort_unstable();
    Broadcast::DIMENSIONS.set(ir, *outer, Some(I64Array(&added)));
}
