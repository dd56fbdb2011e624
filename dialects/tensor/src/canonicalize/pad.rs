//! Makes padding static, and removes or merges it.

use hir_core::prelude::*;
use hir_core::shape::{shape, sizes_may_agree, static_entries, static_entry, with_constants};

use super::{are_sizes, joined, most_static, replace_with_cast, reshape_result};
use crate::Pad;
use crate::pad::padded_shape;

/// Replaces an op that adds no element with its source.
pub(super) fn erase_empty_padding(ir: &mut Ir, op: Pad) -> bool {
    let source = op.source(ir);
    let mut counts = op.static_low(ir).0.iter().chain(op.static_high(ir).0);
    let keeps_element = source.ty(ir).element() == op.output(ir).ty(ir).element();
    if op.nofold(ir) || !keeps_element || counts.any(|&count| count != 0) {
        return false;
    }
    replace_with_cast(ir, *op, source);
    true
}

pub(super) fn refine(ir: &mut Ir, op: Pad) -> bool {
    refine_to(ir, op, shape(ir, op.output(ir)))
}

/// Makes constant padding static and absorbs a cast of the source. The result gets the sizes that
/// follow, and those of `claimed`.
pub(super) fn refine_to(ir: &mut Ir, op: Pad, claimed: &[i64]) -> bool {
    let source = most_static(ir, op.source(ir));
    let low = with_constants(ir, Pad::BEFORE.terms(ir, *op), 0);
    let high = with_constants(ir, Pad::AFTER.terms(ir, *op), 0);
    let is_change = source != op.source(ir)
        || claimed != shape(ir, op.output(ir))
        || low != Pad::BEFORE.terms(ir, *op)
        || high != Pad::AFTER.terms(ir, *op);
    is_change && set_padding(ir, op, source, &low, &high, claimed)
}

/// Gives `op` another source and padding, unless they contradict the shape `claimed` for its result.
fn set_padding(
    ir: &mut Ir,
    op: Pad,
    source: Value,
    low: &[Term],
    high: &[Term],
    claimed: &[i64],
) -> bool {
    let inferred = padded_shape(
        shape(ir, source),
        &static_entries(low),
        &static_entries(high),
    );
    if !are_sizes(&inferred) || !sizes_may_agree(claimed, &inferred) {
        return false;
    }
    Pad::SOURCE.set(ir, *op, &[source]);
    Pad::BEFORE.set(ir, *op, low);
    Pad::AFTER.set(ir, *op, high);
    reshape_result(ir, *op, &joined(claimed, &inferred));
    true
}

/// Returns the sums of two lists of padding, if one of each pair is zero or both are static.
fn summed(first: Vec<Term>, second: Vec<Term>) -> Option<Vec<Term>> {
    let count = |term| u32::try_from(static_entry(term)).ok();
    let sum = |(first, second)| match (count(first), count(second)) {
        (Some(first), Some(second)) => Some(Term::index(i64::from(first) + i64::from(second))),
        (Some(0), None) => Some(second),
        (None, Some(0)) => Some(first),
        _ => None,
    };
    first.into_iter().zip(second).map(sum).collect()
}

/// Merges two ops in a row that pad with the same value.
pub(super) fn merge(ir: &mut Ir, op: Pad) -> bool {
    let Some(inner) = op.source(ir).defined_by::<Pad>(ir) else {
        return false;
    };
    if op.nofold(ir)
        || inner.nofold(ir)
        || op.padding(ir).is_none()
        || op.padding(ir) != inner.padding(ir)
    {
        return false;
    }
    let [low, high] =
        [Pad::BEFORE, Pad::AFTER].map(|list| summed(list.terms(ir, *inner), list.terms(ir, *op)));
    let (Some(low), Some(high)) = (low, high) else {
        return false;
    };
    set_padding(
        ir,
        op,
        inner.source(ir),
        &low,
        &high,
        shape(ir, op.output(ir)),
    )
}
