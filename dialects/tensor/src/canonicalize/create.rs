//! Makes the sizes of new tensors static.

use hir_core::OperandField;
use hir_core::prelude::*;
use hir_core::shape::{shape, sizes_may_agree, static_entries, with_constants, with_dynamic_sizes};

use super::{joined, learn_dynamic_sizes, most_static, reshape_result};
use crate::concat::joined_shape;
use crate::{Concat, Empty, Generate, Splat};

/// Moves into the result's type each of the dynamic sizes in `field` that is a constant, or that
/// the shape `claimed` has.
pub(super) fn refine_sizes(ir: &mut Ir, op: Op, field: OperandField, claimed: &[i64]) -> bool {
    let declared = shape(ir, op.result(ir, 0));
    let mut sizes: Vec<_> = field.values(ir, op).map(Term::from).collect();
    learn_dynamic_sizes(&mut sizes, declared, claimed);
    let sizes = with_constants(ir, sizes, 0);
    let operands: Vec<_> = sizes.iter().filter_map(|size| size.as_value()).collect();
    if operands.len() == sizes.len() {
        return false;
    }
    field.set(ir, op, &operands);
    reshape_result(
        ir,
        op,
        &with_dynamic_sizes(declared, static_entries(&sizes)),
    );
    true
}

/// Moves each constant among the dynamic sizes in `field` into the type of the only result of `op`,
/// which is cast back for its users. Returns whether there was such a constant.
pub fn make_sizes_static(ir: &mut Ir, op: Op, field: OperandField) -> bool {
    refine_sizes(ir, op, field, &[])
}

pub(super) fn refine_empty(ir: &mut Ir, op: Empty) -> bool {
    make_sizes_static(ir, *op, Empty::SIZES)
}

pub(super) fn refine_splat(ir: &mut Ir, op: Splat) -> bool {
    make_sizes_static(ir, *op, Splat::SIZES)
}

pub(super) fn refine_generate(ir: &mut Ir, op: Generate) -> bool {
    make_sizes_static(ir, *op, Generate::SIZES)
}

/// Absorbs casts of the inputs, and gives the result the sizes that follow from theirs.
pub(super) fn refine_concat(ir: &mut Ir, op: Concat) -> bool {
    let inputs: Vec<_> = op.inputs(ir).map(|input| most_static(ir, input)).collect();
    let shapes = inputs.iter().map(|&input| shape(ir, input));
    let Some(inferred) = joined_shape(shapes, op.axis(ir)) else {
        return false;
    };
    let declared = shape(ir, op.output(ir));
    let sizes = joined(declared, &inferred);
    let is_change = sizes != declared || inputs != op.inputs(ir).to_vec();
    if !is_change || !sizes_may_agree(declared, &inferred) {
        return false;
    }
    Concat::INPUTS.set(ir, *op, &inputs);
    reshape_result(ir, *op, &sizes);
    true
}
