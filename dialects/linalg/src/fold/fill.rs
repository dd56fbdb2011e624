//! Folds the users of a tensor that `linalg.fill` has given one value throughout.

use hir_core::prelude::*;
use hir_core::shape::dynamic_count;
use hir_tensor::{CollapseShape, Concat, Empty, ExpandShape, Extract, Pad};

use crate::formula::has_implied_body;
use crate::named::{FILL, is_fill};
use crate::structured::{shape_of, structured};
use crate::{Pack, Structured, Transpose, build_named};

const COPY: &str = "linalg.copy";

/// Returns the `linalg.fill` that defines `tensor`.
fn fill_of(ir: &Ir, tensor: Value) -> Option<Op> {
    tensor.defining_op(ir).filter(|&op| is_fill(ir, op))
}

/// Returns the value that `tensor` has been filled with.
fn filling_of(ir: &Ir, tensor: Value) -> Option<Value> {
    Some(fill_of(ir, tensor)?.operand(ir, 0))
}

fn is_same_value(ir: &Ir, first: Value, second: Value) -> bool {
    first == second
        || first
            .constant(ir)
            .is_some_and(|value| second.constant(ir) == Some(value))
}

/// Replaces `op`, which has one result, with a fill of `destination`.
fn replace_with_fill(ir: &mut Ir, op: Op, filling: Value, destination: Value) {
    let fill = build_named(
        &mut Builder::before(ir, op),
        FILL,
        &[filling],
        destination,
        &[],
    )
    .expect("the filling is an element of the destination");
    op.replace_with_op(ir, fill);
}

/// Folds `op` if it copies from or into a filled tensor. If it is a fill, folds its users.
pub(super) fn forward(ir: &mut Ir, op: Structured) -> bool {
    if op.results(ir).len() != 1 {
        return false;
    }
    if is_fill(ir, *op) {
        let users: Vec<_> = op.result(ir, 0).users(ir).collect();
        let mut has_changed = false;
        for user in users {
            has_changed |= user.is_live(ir) && fold_user(ir, *op, user);
        }
        return has_changed;
    }
    let is_copy = op.schema(ir).name == COPY || op.is::<Transpose>(ir);
    is_copy && has_implied_body(ir, op) && fold_copy(ir, *op)
}

fn fold_copy(ir: &mut Ir, copy: Op) -> bool {
    let destination = copy.operand(ir, 1);
    if let Some(filling) = filling_of(ir, copy.operand(ir, 0))
        && filling.ty(ir) == destination.ty(ir).element()
    {
        replace_with_fill(ir, copy, filling, destination);
        return true;
    }
    // The copy overwrites all that the fill wrote.
    let Some(fill) = fill_of(ir, destination) else {
        return false;
    };
    copy.set_operand(ir, 1, structured(ir, fill).outputs(ir).at(0));
    true
}

fn fold_user(ir: &mut Ir, fill: Op, user: Op) -> bool {
    let filling = fill.operand(ir, 0);
    if user.is::<Extract>(ir) {
        user.replace_with(ir, &[filling]);
        true
    } else if let Some(pad) = user.cast::<Pad>(ir) {
        fold_pad(ir, pad, filling)
    } else if user.is::<CollapseShape>(ir) || user.is::<ExpandShape>(ir) || user.is::<Concat>(ir) {
        fill_afterwards(ir, user, filling)
    } else {
        false
    }
}

/// Replaces the padding of a filled tensor with the same value by a larger fill.
fn fold_pad(ir: &mut Ir, pad: Pad, filling: Value) -> bool {
    let ty = pad.output(ir).ty(ir);
    let applies = !pad.nofold(ir)
        && dynamic_count(shape_of(ty)) == 0
        && pad
            .padding(ir)
            .is_some_and(|padding| is_same_value(ir, padding, filling));
    if applies {
        let empty = Empty::build(&mut Builder::before(ir, *pad), &[], ty).output(ir);
        replace_with_fill(ir, *pad, filling, empty);
    }
    applies
}

/// Moves the fills of the operands of `op`, which only moves elements, to its result. Declines
/// unless the earlier fills become dead.
fn fill_afterwards(ir: &mut Ir, op: Op, filling: Value) -> bool {
    let mut unfilled = Vec::new();
    for tensor in op.operands(ir).filter(|operand| operand.ty(ir).is_shaped()) {
        let Some(fill) = fill_of(ir, tensor) else {
            return false;
        };
        let can_drop_fill = is_same_value(ir, fill.operand(ir, 0), filling)
            && fill.block(ir) == op.block(ir)
            && tensor.users(ir).all(|user| user == op);
        if !can_drop_fill {
            return false;
        }
        unfilled.push(fill.operand(ir, 1));
    }
    let moved = Builder::before(ir, op).clone_op(op, &mut hir_core::Mapping::new());
    moved.splice_operands(ir, 0..unfilled.len(), &unfilled);
    op.set_attribute_dictionary(ir, None);
    replace_with_fill(ir, op, filling, moved.result(ir, 0));
    true
}

/// Replaces a pack of a filled tensor with a fill, unless it pads with another value.
pub(super) fn fold_pack(ir: &mut Ir, pack: Pack) -> bool {
    let destination = pack.dest(ir);
    let Some(filling) = filling_of(ir, pack.source(ir)) else {
        return false;
    };
    let is_filling = |padding| is_same_value(ir, padding, filling);
    let applies = filling.ty(ir) == destination.ty(ir).element()
        && pack.padding_value(ir).is_none_or(is_filling);
    if applies {
        replace_with_fill(ir, *pack, filling, destination);
    }
    applies
}
