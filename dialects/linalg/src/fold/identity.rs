//! Bypasses a structured op that only hands on its operands.

use hir_core::prelude::*;
use hir_tensor::cast_to;

use crate::structured::nest::is_projected_permutation;
use crate::structured::shape_of;
use crate::{Broadcast, Generic, Nest, Structured, Transpose};

/// Returns the operand that the output number `output` equals after `op` has run.
fn copied_operand(ir: &Ir, op: Structured, nest: &Nest, output: usize) -> Option<Value> {
    let yielded = op.yielded(ir).at(output);
    let from = op
        .body(ir)
        .arguments(ir)
        .position(|element| element == yielded)?;
    let to = op.input_count(ir) + output;
    let source = op.operand(ir, from);
    if from == to {
        return Some(source);
    }
    let subscripts = &nest.subscripts[to];
    let copies_each_once = nest.subscripts[from] == *subscripts
        && subscripts.len() == nest.depth()
        && is_projected_permutation(subscripts);
    if copies_each_once { Some(source) } else { None }
}

/// Whether `tensor.cast` can turn `from` into `to`.
fn can_cast(from: Type, to: Type) -> bool {
    from.is_tensor()
        && hir_tensor::with_shape(from, shape_of(to)) == to
        && from.may_have_shape_of(to)
}

/// Replaces `op` with its operands, if its body only yields them at the indices that they have.
///
/// A `linalg.copy` into another tensor stays, since it tells bufferization where the data should be.
pub(super) fn bypass(ir: &mut Ir, op: Structured) -> bool {
    if op.body(ir).body(ir).next().is_some() || op.outputs(ir).is_empty() {
        return false;
    }
    let may_change_tensor =
        op.is::<Generic>(ir) || op.is::<Transpose>(ir) || op.is::<Broadcast>(ir);
    let nest = op.nest(ir);
    let mut sources = Vec::new();
    for (position, output) in op.outputs(ir).enumerate() {
        let Some(source) = copied_operand(ir, op, &nest, position) else {
            return false;
        };
        let ty = output.ty(ir);
        let can_replace = source == output
            || (may_change_tensor && ty.is_tensor() && can_cast(source.ty(ir), ty));
        if !can_replace {
            return false;
        }
        sources.push(source);
    }

    let types: Vec<_> = op.results(ir).types(ir).collect();
    let builder = &mut Builder::before(ir, *op);
    let results: Vec<_> = (sources.into_iter().zip(types))
        .map(|(source, ty)| cast_to(builder, source, ty))
        .collect();
    op.replace_with(ir, &results);
    true
}
