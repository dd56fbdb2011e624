//! Merges casts with one another, and with the ops that define their sources.

use hir_core::prelude::*;
use hir_core::shape::shape;

use super::{create, joined, pad, slice};
use crate::cast::implies_shape;
use crate::shape::encoding;
use crate::{Bitcast, Cast, Empty, ExtractSlice, Pad, only_forgets};

/// Merges two casts in a row, unless the type between them claims more than the outer two do.
pub(super) fn merge_casts(ir: &mut Ir, op: Cast) -> bool {
    let Some(inner) = op.source(ir).defined_by::<Cast>(ir) else {
        return false;
    };
    let from = inner.source(ir).ty(ir);
    let between = op.source(ir).ty(ir);
    let to = op.output(ir).ty(ir);
    if !from.may_have_shape_of(to) || encoding(between) != encoding(from) {
        return false;
    }
    let claimed = match (from.shape(), to.shape()) {
        (Some(first), Some(second)) => Type::tensor(&joined(first, second), to.element()),
        (Some(_), None) => from,
        (None, _) => to,
    };
    if !implies_shape(claimed, between) {
        return false;
    }
    Cast::SOURCE.set(ir, *op, &[inner.source(ir)]);
    true
}

pub(super) fn merge_bitcasts(ir: &mut Ir, op: Bitcast) -> bool {
    let Some(inner) = op.source(ir).defined_by::<Bitcast>(ir) else {
        return false;
    };
    let source = inner.source(ir);
    if !source.ty(ir).may_have_shape_of(op.output(ir).ty(ir)) {
        return false;
    }
    Bitcast::SOURCE.set(ir, *op, &[source]);
    true
}

/// Gives the sizes that a cast claims to the op that defines its source, if nothing else uses that.
pub(super) fn refine_producer(ir: &mut Ir, op: Cast) -> bool {
    let source = op.source(ir);
    let Some(producer) = source.defining_op(ir) else {
        return false;
    };
    let only_claims = only_forgets(op.output(ir).ty(ir), source.ty(ir));
    if !only_claims || source.only_use(ir).is_none() || producer.block(ir) != op.block(ir) {
        return false;
    }

    let claimed = shape(ir, op.output(ir));
    let is_refined = if let Some(empty) = producer.cast::<Empty>(ir) {
        create::refine_sizes(ir, *empty, Empty::SIZES, claimed)
    } else if let Some(extraction) = producer.cast::<ExtractSlice>(ir) {
        slice::refine_extraction_to(ir, extraction, claimed)
    } else if let Some(padding) = producer.cast::<Pad>(ir) {
        padding.padding(ir).is_some() && pad::refine_to(ir, padding, claimed)
    } else {
        false
    };
    if !is_refined {
        return false;
    }

    // The claim holds only once the cast is reached, so the producer must not run earlier. The cast
    // back to the old type moves with it, and cancels this one.
    let cast_back = op.source(ir).defining_op(ir);
    producer.move_to(ir, Position::Before(*op));
    if let Some(cast_back) = cast_back
        && cast_back != producer
    {
        cast_back.move_to(ir, Position::Before(*op));
    }
    true
}
