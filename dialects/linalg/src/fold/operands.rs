//! Drops the operands and results that a `linalg.generic` does not need.

use hir_core::prelude::*;

use crate::structured::is_indexed;
use crate::structured::verify::check_static_sizes;
use crate::{Generic, Nest, Structured};

/// Drops one input that is unused or repeated, or one tensor output that nothing needs.
pub(super) fn drop_needless(ir: &mut Ir, op: Structured) -> bool {
    // A library function takes all the operands.
    let Some(generic) = op
        .cast::<Generic>(ir)
        .filter(|op| op.library_call(ir).is_none())
    else {
        return false;
    };
    let nest = op.nest(ir);
    if merge_repeated_input(ir, op, &nest) {
        return true;
    }
    for position in 0..op.operands(ir).len() {
        if is_needless(ir, op, position)
            && let Some(smaller) = nest_without(ir, op, &nest, position)
        {
            drop_operand(ir, generic, position, &smaller);
            return true;
        }
    }
    false
}

/// Makes the body read an input's element once, if the op takes it twice at the same indices.
fn merge_repeated_input(ir: &mut Ir, op: Structured, nest: &Nest) -> bool {
    let inputs = op.inputs(ir);
    let elements = op.body(ir).arguments(ir);
    let mut first_reads = hir_core::HandleMap::default();
    for (position, input) in inputs.enumerate() {
        let element = elements.at(position);
        let first = *first_reads
            .entry((input, &nest.subscripts[position]))
            .or_insert(element);
        if first != element && element.is_used(ir) {
            element.replace_uses(ir, first);
            return true;
        }
    }
    false
}

fn is_needless(ir: &Ir, op: Structured, position: usize) -> bool {
    let element = op.body(ir).arguments(ir).at(position);
    let Some(output) = position.checked_sub(op.input_count(ir)) else {
        return !element.is_used(ir);
    };
    let only_passes_through = element
        .only_use(ir)
        .is_some_and(|only| only.op == op.region(ir, 0).terminator(ir) && only.position == output);
    op.operand(ir, position).ty(ir).is_tensor()
        && !op.result(ir, output).is_used(ir)
        && (!element.is_used(ir) || only_passes_through)
}

/// Returns the loops of `op` without the operand at `position`, if the others still bound them.
fn nest_without(ir: &Ir, op: Structured, nest: &Nest, position: usize) -> Option<Nest> {
    let mut smaller = nest.clone();
    smaller.subscripts.remove(position);
    let mut types: Vec<_> = op.operands(ir).types(ir).collect();
    types.remove(position);
    let is_valid = types.iter().any(|&ty| is_indexed(ty))
        && check_static_sizes(ir, op, &smaller, &types).is_ok();
    if is_valid { Some(smaller) } else { None }
}

fn drop_operand(ir: &mut Ir, op: Generic, position: usize, nest: &Nest) {
    let mut inputs = op.inputs(ir).to_vec();
    let mut outputs = op.outputs(ir).to_vec();
    let body = op.body(ir);
    match position.checked_sub(inputs.len()) {
        None => {
            inputs.remove(position);
            Generic::INPUTS.set(ir, *op, &inputs);
        }
        Some(output) => {
            outputs.remove(output);
            Generic::OUTPUTS.set(ir, *op, &outputs);
            body.terminator(ir)
                .splice_operands(ir, output..output + 1, &[]);
            op.retain_results(ir, |result| result != output);
        }
    }
    body.block(ir)
        .retain_arguments(ir, |argument| argument != position);
    op.set_indexing_maps(ir, nest.maps());
}
