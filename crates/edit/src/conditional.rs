//! Puts code behind a condition, with the ops of whichever dialect the condition belongs to.

use hir_core::builders::{ConditionalOps, PlaceholderOps};
use hir_core::{Arithmetic, Builder, Ir, Mapping, Op, Position, Term, Type, Value};

/// Whether [`placeholder`] works for this type.
pub fn has_placeholder(ir: &Ir, ty: Type) -> bool {
    Arithmetic::can_build(ir, ty) || ir.context().provider::<PlaceholderOps>(ty).is_some()
}

/// Builds a value of type `ty` that no run will look at.
///
/// # Panics
///
/// Unless [`has_placeholder`] holds.
#[track_caller]
pub fn placeholder(build: &mut Arithmetic<'_>, ty: Type) -> Value {
    if Arithmetic::can_build(build, ty) {
        return build.value_as(Term::integer(ty, 0), ty);
    }
    let ops = build.context().builder::<PlaceholderOps>(ty, None);
    let ops = ops.expect("no dialect provides `PlaceholderOps` for this type");
    (ops.build)(build.builder(), ty)
}

/// Builds a [`placeholder`] of each of `types`.
pub(crate) fn placeholders(build: &mut Arithmetic<'_>, types: &[Type]) -> Vec<Value> {
    types.iter().map(|&ty| placeholder(build, ty)).collect()
}

/// Builds `if condition { .. } else { .. }` with results of `types`.
///
/// `build_arm` is called with `true` for the first arm and then with `false` for the second. It
/// builds the ops of that arm and returns the values to yield. An empty `else` is left out.
///
/// # Panics
///
/// If no dialect provides [`ConditionalOps`] for the condition.
pub fn branch(
    builder: &mut Builder<'_>,
    condition: Value,
    types: &[Type],
    mut build_arm: impl FnMut(&mut Builder<'_>, bool) -> Vec<Value>,
) -> Op {
    let neighbour = builder.position().neighbour(builder);
    let dialect = neighbour.map(|op| op.schema(builder).dialect());
    let ops = builder
        .context()
        .builder::<ConditionalOps>(condition.ty(builder), dialect);
    let ops = ops.expect("no dialect provides `ConditionalOps` for this condition");
    let op = (ops.open)(builder, condition, types);
    for (region, holds) in op.regions(builder).to_vec().into_iter().zip([true, false]) {
        let block = region
            .entry(builder)
            .unwrap_or_else(|| region.add_block(builder));
        let inside = &mut builder.at(Position::End(block));
        let values = build_arm(inside, holds);

        let is_empty_else = !holds && values.is_empty() && block.first_op(inside).is_none();
        // Only an op with an implicit terminator is sure to allow a region without a block.
        if is_empty_else && ops.schema.terminator().is_some() {
            block.erase(inside);
        } else {
            (ops.close)(inside, &values);
        }
    }
    op
}

/// Makes `op` run only if `condition` holds, and returns the new conditional. If the condition
/// fails, the users of `op` get the values that `otherwise` builds.
pub fn enclose(
    ir: &mut Ir,
    op: Op,
    condition: Value,
    otherwise: impl FnOnce(&mut Builder<'_>) -> Vec<Value>,
) -> Op {
    let results = op.results(ir).to_vec();
    let types: Vec<_> = op.results(ir).types(ir).collect();
    // `branch` takes an `FnMut`, but builds the `else` arm only once.
    let mut otherwise = Some(otherwise);
    let mut builder = Builder::before(ir, op);
    let guard = branch(&mut builder, condition, &types, |builder, holds| {
        if !holds && let Some(otherwise) = otherwise.take() {
            otherwise(builder)
        } else {
            results.clone()
        }
    });

    let then_yield = guard.region(ir, 0).terminator(ir);
    for (position, result) in results.into_iter().enumerate() {
        let replacement = guard.result(ir, position);
        replacement.inherit_name(ir, result);
        result.replace_uses_if(ir, replacement, |_, operand| operand.op != then_yield);
    }
    op.move_to(ir, Position::Before(then_yield));
    guard
}

/// Like [`enclose`], but runs a copy of `op` if the condition fails. `mapping` records the copy.
pub fn enclose_with_copy(ir: &mut Ir, op: Op, condition: Value, mapping: &mut Mapping) -> Op {
    enclose(ir, op, condition, |builder| {
        let copy = builder.clone_op(op, mapping);
        copy.results(builder).to_vec()
    })
}

/// Like [`enclose`], but the users of `op` get placeholders if the condition fails.
pub fn enclose_with_placeholders(ir: &mut Ir, op: Op, condition: Value) -> Op {
    let types: Vec<_> = op.results(ir).types(ir).collect();
    enclose(ir, op, condition, |builder| {
        placeholders(&mut Arithmetic::new(builder), &types)
    })
}
