//! Shows that a plain load or store stays in its rows.
//!
//! Such an access must start in bounds, but may run on from the end of a row into the next. Its
//! elements then form no box.

use hir_analysis::Ranges;
use hir_core::ValueOrigin;
use hir_core::affine::{AffineOp, ExprKind};
use hir_core::prelude::*;

/// How many definitions deep an index is searched for its factors.
const SEARCH_DEPTH: u32 = 4;

/// Whether the box ends within its container in each dimension but the first.
pub(super) fn stays_in_rows(ir: &Ir, subset: &Subset) -> bool {
    let shape = subset.container.get(ir).ty(ir).shape().unwrap_or_default();
    let mut inner = subset.axes.iter().zip(shape).skip(1);
    inner.all(|(axis, &size)| ends_within(ir, axis, size))
}

fn ends_within(ir: &Ir, axis: &SubsetAxis, size: i64) -> bool {
    let Some(length) = axis.size.constant_i64(ir) else {
        return false;
    };
    if length == 1 {
        return true;
    }
    if size < length {
        return false;
    }
    let zeros = length.trailing_zeros();
    let is_tile = length == 1 << zeros && size % length == 0;
    if is_tile && trailing_zeros(ir, axis.offset, SEARCH_DEPTH) >= zeros {
        return true;
    }
    let starts = Ranges::default().of(ir, axis.offset).get(Sign::Signed);
    starts.high <= i128::from(size - length)
}

/// Returns how many low bits of an index are sure to be zero. Wrapping does not change them.
fn trailing_zeros(ir: &Ir, term: Term, depth: u32) -> u32 {
    if let Some(constant) = term.constant_i64(ir) {
        return constant.trailing_zeros();
    }
    let (Some(value), Some(depth)) = (term.as_value(), depth.checked_sub(1)) else {
        return 0;
    };
    let of = |part: Term| trailing_zeros(ir, part, depth);
    match value.origin(ir) {
        ValueOrigin::Argument(block, _) => {
            let looping = block.parent(ir).and_then(|op| op.interface::<Loop>(ir));
            let mut counters = looping
                .into_iter()
                .flat_map(|looping| looping.dimensions(ir));
            match counters.find(|counter| counter.variable == Some(value)) {
                Some(counter) => counter.start.as_term().map_or(0, of).min(of(counter.step)),
                None => 0,
            }
        }
        ValueOrigin::Result(op, _) => match value.expression(ir) {
            Some(Expression::Binary(IntOp::Add | IntOp::Sub, left, right, _)) => {
                of(left.into()).min(of(right.into()))
            }
            Some(Expression::Binary(IntOp::Mul, left, right, _)) => {
                of(left.into()) + of(right.into())
            }
            Some(Expression::Affine(map, _)) => {
                let mut of_leaf = |leaf| match (leaf, map.input_position(leaf)) {
                    (ExprKind::Constant(constant), _) => constant.trailing_zeros(),
                    (_, input) => input.map_or(0, |input| of(op.operand(ir, input).into())),
                };
                let each = map
                    .results
                    .iter()
                    .map(|result| result.fold(&mut of_leaf, &mut combine));
                each.min().unwrap_or(0)
            }
            _ => 0,
        },
    }
}

fn combine(op: AffineOp, left: u32, right: u32) -> u32 {
    match op {
        AffineOp::Add => left.min(right),
        AffineOp::Mul => (left + right).min(i64::BITS),
        _ => 0,
    }
}
