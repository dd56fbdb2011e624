//! Combines a transpose or a broadcast with the one that gives its input.

use hir_core::Mapping;
use hir_core::attr::I64Array;
use hir_core::prelude::*;
use hir_core::types::DYNAMIC;
use hir_tensor::{Dim, Empty};

use crate::formula::has_implied_body;
use crate::structured::{shape_of, structured};
use crate::{Broadcast, Transpose, build_index};

fn only_rearranges(ir: &Ir, op: Op) -> bool {
    (op.is::<Transpose>(ir) || op.is::<Broadcast>(ir)) && has_implied_body(ir, structured(ir, op))
}

pub(super) fn combine(ir: &mut Ir, op: Op) -> bool {
    if !only_rearranges(ir, op) {
        return false;
    }
    let input = op.operand(ir, 0);
    let Some(inner) = input
        .defining_op(ir)
        .filter(|&inner| only_rearranges(ir, inner))
    else {
        return false;
    };
    if let Some(outer) = op.cast::<Transpose>(ir)
        && let Some(inner) = inner.cast::<Transpose>(ir)
    {
        merge_transposes(ir, outer, inner);
    } else if let Some(outer) = op.cast::<Broadcast>(ir)
        && let Some(inner) = inner.cast::<Broadcast>(ir)
    {
        merge_broadcasts(ir, outer, inner);
    } else if let Some(outer) = op.cast::<Transpose>(ir)
        && let Some(inner) = inner.cast::<Broadcast>(ir)
        && input.only_use(ir).is_some()
    {
        transpose_first(ir, outer, inner);
    } else {
        return false;
    }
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
    outer.set_operand(ir, 0, inner.input(ir));
}

/// Returns the dimensions of the result of `broadcast` that come from its input.
fn kept_dimensions(ir: &Ir, broadcast: Broadcast) -> Vec<i64> {
    let rank = shape_of(broadcast.init(ir).ty(ir)).len() as i64;
    let I64Array(added) = broadcast.dimensions(ir);
    (0..rank)
        .filter(|dimension| !added.contains(dimension))
        .collect()
}

fn merge_broadcasts(ir: &mut Ir, outer: Broadcast, inner: Broadcast) {
    let kept = kept_dimensions(ir, outer);
    let mut added = outer.dimensions(ir).0.to_vec();
    let I64Array(added_first) = inner.dimensions(ir);
    added.extend(added_first.iter().map(|&at| kept[at as usize]));
    added.sort_unstable();
    Broadcast::DIMENSIONS.set(ir, *outer, Some(I64Array(&added)));
    outer.set_operand(ir, 0, inner.input(ir));
}

/// Transposes the input of `broadcast`, which is smaller than its result, and broadcasts that.
fn transpose_first(ir: &mut Ir, transpose: Transpose, broadcast: Broadcast) {
    let kept = kept_dimensions(ir, broadcast);
    let mut permutation = Vec::new();
    let mut added = Vec::new();
    for (position, dimension) in (0..).zip(transpose.permutation(ir).0) {
        match kept.binary_search(dimension) {
            Ok(source) => permutation.push(source as i64),
            Err(_) => added.push(position),
        }
    }

    let input = broadcast.input(ir);
    let init = transpose.init(ir);
    let builder = &mut Builder::before(ir, *transpose);
    let empty = build_transposed_empty(builder, input, &permutation);
    let first = clone_onto(builder, *transpose, input, empty);
    Transpose::PERMUTATION.set(builder, first, Some(I64Array(&permutation)));
    let transposed = first.result(builder, 0);
    let second = clone_onto(builder, *broadcast, transposed, init);
    Broadcast::DIMENSIONS.set(builder, second, Some(I64Array(&added)));
    transpose.replace_with(ir, &[second.result(ir, 0)]);
}

/// Builds a copy of `op` that has other operands.
fn clone_onto(builder: &mut Builder<'_>, op: Op, input: Value, init: Value) -> Op {
    let copy = builder.clone_op(op, &mut Mapping::new());
    copy.splice_operands(builder, 0..2, &[input, init]);
    let ty = init.ty(builder);
    copy.result(builder, 0).set_type(builder, ty);
    copy
}

/// Builds an empty tensor with the sizes of `tensor`, in the order of `permutation`.
fn build_transposed_empty(builder: &mut Builder<'_>, tensor: Value, permutation: &[i64]) -> Value {
    let ty = tensor.ty(builder);
    let mut shape = Vec::new();
    let mut dynamic_sizes = Vec::new();
    for &dimension in permutation {
        let size = shape_of(ty)[dimension as usize];
        if size == DYNAMIC {
            let index = build_index(builder, dimension);
            dynamic_sizes.push(Dim::build(builder, tensor, index).size(builder));
        }
        shape.push(size);
    }
    Empty::build(builder, &dynamic_sizes, Type::tensor(&shape, ty.element())).output(builder)
}
