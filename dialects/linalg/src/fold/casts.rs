//! Makes the types of an op's operands as static as is known.
//!
//! A cast that only forgets sizes is bypassed. A loop's bound that is static in one tensor is given
//! to the others by casts, which is sound because the op is undefined if they disagree. A result
//! whose type changes is cast back for its users.

use hir_core::prelude::*;
use hir_core::rewrite::Canonicalize;
use hir_core::shape::{satisfies, sizes_may_agree};
use hir_core::types::DYNAMIC;
use hir_tensor::{cast_to, only_forgets, retype_result, source_of_forgetful_cast, with_shape};

use super::is_in_order;
use crate::structured::nest::{is_projected_permutation, plain_loop};
use crate::structured::shape_of;
use crate::structured::verify::check_operand_types;
use crate::{Nest, Softmax, Structured};

/// How far after an op a cast of its result is looked for.
const MOST_OPS_BETWEEN: usize = 16;

/// New operands for an op, each with the type that it is to be cast to.
pub(super) struct Retyping {
    values: Vec<Value>,
    pub types: Vec<Type>,
}

impl Retyping {
    /// Plans to bypass the casts that only forget sizes, among the first `count` operands of `op`.
    pub(super) fn without_casts(ir: &Ir, op: Op, count: usize) -> Self {
        let operands = op.operands(ir).take(count);
        let values: Vec<_> = operands.map(|operand| bypass_cast(ir, operand)).collect();
        let types = values.iter().map(|value| value.ty(ir)).collect();
        Self { values, types }
    }

    pub(super) fn changes(&self, ir: &Ir, op: Op) -> bool {
        let mut operands = op.operands(ir).types(ir).zip(&self.types);
        operands.any(|(old, &new)| old != new)
    }

    /// Gives the dimension of the operand at `position` the static `size`, unless it has one.
    pub(super) fn refine(&mut self, position: usize, dimension: usize, size: i64) {
        let ty = &mut self.types[position];
        let mut shape = shape_of(*ty).to_vec();
        if shape[dimension] == DYNAMIC && size != DYNAMIC {
            shape[dimension] = size;
            *ty = with_shape(*ty, &shape);
        }
    }

    /// Edits `op`, whose results are the updates of its operands from `first_output` on.
    pub(super) fn apply(&self, ir: &mut Ir, op: Op, first_output: usize) {
        for (position, (&value, &ty)) in self.values.iter().zip(&self.types).enumerate() {
            let operand = cast_to(&mut Builder::before(ir, op), value, ty);
            op.set_operand(ir, position, operand);
        }
        let results = op.results(ir).to_vec();
        for (result, &ty) in results.into_iter().zip(&self.types[first_output..]) {
            retype_result(ir, result, ty);
        }
    }
}

/// Returns the source of `value` if that is a cast that only forgets, and else `value`.
fn bypass_cast(ir: &Ir, value: Value) -> Value {
    let Some(cast) = value.defined_by::<hir_memref::Cast>(ir) else {
        return source_of_forgetful_cast(ir, value).unwrap_or(value);
    };
    let source = cast.source(ir);
    match source.ty(ir).shape() {
        Some(shape) if satisfies(shape, shape_of(value.ty(ir))) => source,
        _ => value,
    }
}

/// Returns the more static type that `result` is sure to be cast to, with nothing observable first.
fn type_demanded_of(ir: &Ir, op: Op, result: Value) -> Option<Type> {
    let followers = std::iter::successors(op.next(ir), |follower| follower.next(ir));
    let harmless = followers
        .take(MOST_OPS_BETWEEN)
        .take_while(|follower| follower.has::<NoMemoryEffect>(ir));
    harmless
        .filter_map(|follower| follower.cast::<hir_tensor::Cast>(ir))
        .filter(|cast| cast.source(ir) == result)
        .map(|cast| cast.output(ir).ty(ir))
        .find(|&ty| ty != result.ty(ir) && only_forgets(ty, result.ty(ir)))
}

/// Gives each output the sizes that a cast of its result demands.
fn take_sizes_of_results(ir: &Ir, op: Structured, plan: &mut Retyping) {
    for (position, result) in (op.input_count(ir)..).zip(op.results(ir)) {
        let sizes = type_demanded_of(ir, *op, result).map_or(&[][..], shape_of);
        for (dimension, &size) in sizes.iter().enumerate() {
            plan.refine(position, dimension, size);
        }
    }
}

/// Gives each tensor the bounds of its loops that any operand knows.
fn spread_bounds(nest: &Nest, plan: &mut Retyping) {
    let mut bounds = vec![DYNAMIC; nest.depth()];
    let plain_axes = || {
        nest.axes()
            .filter_map(|axis| Some((plain_loop(axis.subscript)?, axis)))
    };
    for (position, axis) in plain_axes() {
        if bounds[position] == DYNAMIC {
            bounds[position] = shape_of(plan.types[axis.operand])[axis.dimension];
        }
    }
    for (position, axis) in plain_axes() {
        plan.refine(axis.operand, axis.dimension, bounds[position]);
    }
}

/// Makes the operands of `op` more static, if it stays valid.
pub(super) fn absorb(ir: &mut Ir, op: Structured) -> bool {
    let nest = op.nest(ir);
    let mut plan = Retyping::without_casts(ir, *op, usize::MAX);
    take_sizes_of_results(ir, op, &mut plan);
    let is_permuting = nest
        .subscripts
        .iter()
        .all(|each| is_projected_permutation(each));
    if is_permuting && plan.types.iter().any(|ty| ty.is_tensor()) {
        spread_bounds(&nest, &mut plan);
    }
    let applies = plan.changes(ir, *op) && check_operand_types(ir, op, &plan.types).is_ok();
    if applies {
        plan.apply(ir, *op, op.input_count(ir));
    }
    applies
}

impl Canonicalize for Softmax {
    fn canonicalize(self, ir: &mut Ir) -> bool {
        let plan = Retyping::without_casts(ir, *self, 2);
        let applies = is_in_order(ir, *self)
            && plan.changes(ir, *self)
            && sizes_may_agree(shape_of(plan.types[0]), shape_of(plan.types[1]));
        if applies {
            plan.apply(ir, *self, 1);
        }
        applies
    }
}
