//! What a structured op does to memory, and when it is sure to be defined. Neither counts what the
//! ops in its body do.

use hir_core::affine::{AffineExpr, AffineOp};
use hir_core::prelude::*;

use super::nest::plain_loop;
use super::{Nest, Structured, shape_of};

/// Returns the effects of `op` on the memrefs among its operands.
pub(crate) fn of_operands(ir: &Ir, op: Structured) -> Effects {
    let input_count = op.input_count(ir);
    let arguments = op.regions(ir).next().map(|body| body.arguments(ir));
    let mut effects = Effects::new();
    for (position, operand) in op.operands(ir).enumerate() {
        if operand.ty(ir).as_memref().is_none() {
            continue;
        }
        let target = Some(operand);
        let is_output = position >= input_count;
        let element = arguments.as_ref().and_then(|all| all.get(position));
        if !is_output || element.is_none_or(|element| element.is_used(ir)) {
            let kind = EffectKind::Read;
            effects.push(Effect { kind, target });
        }
        if is_output {
            let kind = EffectKind::Write;
            effects.push(Effect { kind, target });
        }
    }
    effects
}

/// Whether `op` is on tensors whose sizes fit its loops, whatever values they have.
pub(crate) fn sizes_are_sure_to_agree(ir: &Ir, op: Structured) -> bool {
    let operands = op.operands(ir);
    let nest = op.nest(ir);
    let has_ranks = nest.subscripts.len() == operands.len()
        && (operands.types(ir).zip(&nest.subscripts))
            .all(|(ty, subscripts)| shape_of(ty).len() == subscripts.len());
    if !has_ranks || operands.types(ir).any(|ty| ty.as_memref().is_some()) {
        return false;
    }
    // A tensor of dynamic shape may be poison, and then has no sizes.
    if operands.types(ir).flat_map(shape_of).any(|&size| size < 0) {
        return false;
    }
    let Some(bounding_axes) = nest.bounding_axes() else {
        return false;
    };

    let size_of =
        |operand: usize, dimension: usize| shape_of(operands.at(operand).ty(ir))[dimension];
    let bounds: Vec<_> = bounding_axes
        .iter()
        .map(|axis| size_of(axis.operand, axis.dimension))
        .collect();
    nest.axes().all(|axis| {
        let size = size_of(axis.operand, axis.dimension);
        match plain_loop(axis.subscript) {
            Some(position) => bounds[position] == size,
            None => stays_below(&nest, axis.subscript, &bounds, size),
        }
    })
}

/// Whether `subscript` is an index below `size` in every iteration of loops with these `bounds`.
fn stays_below(nest: &Nest, subscript: AffineExpr, bounds: &[i64], size: i64) -> bool {
    let never_falls = subscript.fold(
        &mut |leaf| AffineExpr::new(leaf).as_constant().unwrap_or(0) >= 0,
        &mut |op, left, right| left && right && matches!(op, AffineOp::Add | AffineOp::Mul),
    );
    let last: Vec<_> = bounds.iter().map(|bound| bound - 1).collect();
    never_falls
        && nest
            .evaluate(subscript, &last)
            .is_some_and(|index| index < size)
}
