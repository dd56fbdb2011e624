//! The rules that all structured ops share.

use hir_core::diagnostic::counted;
use hir_core::prelude::*;
use hir_core::types::DYNAMIC;

use super::nest::{Axis, is_projected_permutation, plain_loop};
use super::{Nest, Structured, element_type, is_indexed, shape_of};
use crate::named::MEMOIZED_MAPS;
use crate::{IteratorType, destination};

/// Checks `op`, but not the ops in its body.
pub(crate) fn verify(ir: &Ir, op: Structured) -> Result<()> {
    for (name, _) in op.attributes(ir) {
        ensure!(
            ir,
            op,
            !name.bytes().starts_with(b"linalg.") || *name == MEMOIZED_MAPS,
            "has the attribute '{name}', which the dialect does not define"
        );
    }
    destination::verify(ir, *op, op.outputs(ir))?;
    let types: SmallVec<[Type; 4]> = op.operands(ir).types(ir).collect();
    check_operand_types(ir, op, &types)?;
    check_arguments(ir, op)
}

/// Checks that `op` could have operands of `types`.
pub(crate) fn check_operand_types(ir: &Ir, op: Structured, types: &[Type]) -> Result<()> {
    if let Some(ty) = types
        .iter()
        .find(|ty| is_indexed(**ty) && ty.rank().is_none())
    {
        return Err(op.error(ir, format_args!("needs ranked operands, unlike {ty}")));
    }
    let has_tensor = types.iter().any(|ty| ty.is_tensor());
    let has_memref = types.iter().any(|ty| ty.as_memref().is_some());
    ensure!(
        ir,
        op,
        types.is_empty() || has_tensor != has_memref,
        "needs either tensors or memrefs among its operands, and not both"
    );
    op.check_own_rules(ir, types)?;

    let nest = op.nest(ir);
    ensure!(
        ir,
        op,
        nest.subscripts.len() == types.len(),
        "has {}, but {}",
        counted(types.len(), "operand"),
        counted(nest.subscripts.len(), "indexing map")
    );
    for (position, (&ty, subscripts)) in types.iter().zip(&nest.subscripts).enumerate() {
        ensure!(
            ir,
            op,
            shape_of(ty).len() == subscripts.len(),
            "needs operand #{position} to have rank {}, unlike {ty}",
            subscripts.len()
        );
    }
    check_static_sizes(ir, op, &nest, types)
}

/// Checks that each loop has a bound and, if all bounds are static, that the operands fit them.
pub(crate) fn check_static_sizes(
    ir: &Ir,
    op: Structured,
    nest: &Nest,
    types: &[Type],
) -> Result<()> {
    let Some(bounding_axes) = nest.bounding_axes() else {
        return Err(op.error(ir, "has a loop whose bound is the size of no operand"));
    };
    let size_of = |axis: &Axis| shape_of(types[axis.operand])[axis.dimension];
    if bounding_axes.iter().any(|axis| size_of(axis) == DYNAMIC) {
        return Ok(());
    }

    let first = vec![0; nest.depth()];
    let last: Vec<_> = bounding_axes.iter().map(|axis| size_of(axis) - 1).collect();
    for axis in nest.axes().filter(|axis| size_of(axis) > 0) {
        let size = size_of(&axis);
        let place = format_args!("dimension {} of operand #{}", axis.dimension, axis.operand);
        let ends = [&first, &last].map(|point| nest.evaluate(axis.subscript, point));
        let [Some(start), Some(end)] = ends else {
            return Err(op.error(ir, format_args!("has an index into {place} that overflows")));
        };
        ensure!(
            ir,
            op,
            start.min(end) >= 0,
            "has a negative index into {place}"
        );
        let needed = i128::from(start.max(end)) + 1;
        if plain_loop(axis.subscript).is_some() {
            let fits = needed == size.into();
            ensure!(
                ir,
                op,
                fits,
                "needs {place} to have size {needed}, not {size}"
            );
        } else {
            let fits = needed <= size.into();
            ensure!(
                ir,
                op,
                fits,
                "needs {place} to have at least size {needed}, not {size}"
            );
        }
    }
    Ok(())
}

/// Checks that the body takes an element of each operand.
fn check_arguments(ir: &Ir, op: Structured) -> Result<()> {
    let Some(body) = op.region(ir, 0).only_block(ir) else {
        return Err(op.error(ir, "needs a body of one block"));
    };
    let arguments = body.arguments(ir);
    ensure!(
        ir,
        op,
        arguments.len() == op.operands(ir).len(),
        "has {}, but its body takes {}",
        counted(op.operands(ir).len(), "operand"),
        counted(arguments.len(), "argument")
    );
    for (position, (argument, operand)) in arguments.zip(op.operands(ir)).enumerate() {
        let expected = element_type(operand.ty(ir));
        if argument.ty(ir) != expected {
            let message = format!("needs argument #{position} of its body to be {expected}");
            let label = format!("this is {}", argument.ty(ir));
            return Err(op.error(ir, message).label(argument.location(ir), label));
        }
    }
    Ok(())
}

/// Checks what the body of `op` computes, once the ops in it have been checked.
pub(crate) fn verify_body(ir: &Ir, op: Structured) -> Result<()> {
    ensure!(
        ir,
        op,
        op.region(ir, 0).terminator(ir).is::<crate::Yield>(ir),
        "needs its body to end with 'linalg.yield'"
    );
    if !op.is_contraction(ir) {
        return Ok(());
    }
    let nest = op.nest(ir);
    ensure!(
        ir,
        op,
        nest.iterators.contains(&IteratorType::Reduction),
        "needs at least one loop that reduces"
    );
    ensure!(
        ir,
        op,
        nest.subscripts
            .iter()
            .all(|each| is_projected_permutation(each)),
        "needs the results of each indexing map to be distinct loops"
    );
    ensure!(
        ir,
        op,
        multiplies_and_adds(ir, op).is_some(),
        "needs its body to multiply the inputs, and add the product to the output"
    );
    Ok(())
}

/// The pairs of ops that make a contraction.
const MULTIPLY_AND_ADD: [[&str; 2]; 4] = [
    ["arith.mulf", "arith.addf"],
    ["arith.muli", "arith.addi"],
    ["arith.andi", "arith.ori"],
    ["complex.mul", "complex.add"],
];

/// Succeeds if the body of `op` is `output + lhs * rhs`, apart from conversions.
fn multiplies_and_adds(ir: &Ir, op: Structured) -> Option<()> {
    let &[lhs, rhs, output] = &op.body(ir).arguments(ir).to_vec()[..] else {
        return None;
    };
    let sources = |op: Op| {
        let operands = op.operands(ir).map(|operand| skip_conversions(ir, operand));
        <[Value; 2]>::try_from(operands.collect::<Vec<_>>()).ok()
    };
    let add = skip_conversions(ir, op.yielded(ir).get(0)?).defining_op(ir)?;
    let product = match sources(add)? {
        [first, second] if first == output => second,
        [first, second] if second == output => first,
        _ => return None,
    };
    let multiply = product.defining_op(ir)?;
    let factors = sources(multiply)?;
    let is_pair = MULTIPLY_AND_ADD.contains(&[&multiply.name(ir), &add.name(ir)]);
    if is_pair && (factors == [lhs, rhs] || factors == [rhs, lhs]) {
        Some(())
    } else {
        None
    }
}

/// The most conversions in a row that are followed. Unverified ops may form a cycle.
const MOST_CONVERSIONS: usize = 64;

/// Follows `value` back through the ops that have one operand and no effects.
fn skip_conversions(ir: &Ir, mut value: Value) -> Value {
    for _ in 0..MOST_CONVERSIONS {
        match value.defining_op(ir) {
            Some(op) if op.operands(ir).len() == 1 && op.has::<NoMemoryEffect>(ir) => {
                value = op.operand(ir, 0);
            }
            _ => break,
        }
    }
    value
}
