//! Makes the sizes of new buffers and of views of bytes static, and removes idle allocation scopes.

use std::ops::Deref;

use hir_core::OperandField;
use hir_core::prelude::*;
use hir_core::shape::{shape, static_entry, with_constants, with_dynamic_sizes};
use hir_core::types::MemRefType;

use super::{most_static, retype_result};
use crate::shape::memref_type;
use crate::{Alloc, Alloca, AllocaScope, Dealloc, Realloc, View};

/// The most ops that are searched for a stack allocation, so that nested scopes take linear time.
const MOST_OPS: usize = 1024;

/// Moves the constants among `sizes`, which has the dynamic sizes of the result, into its type.
fn fold_sizes(ir: &mut Ir, op: Op, sizes: OperandField) -> bool {
    let terms = with_constants(ir, sizes.values(ir, op).map(Term::Value), 0);
    let dynamic: Vec<_> = terms.iter().filter_map(|term| term.as_value()).collect();
    if dynamic.len() == terms.len() {
        return false;
    }
    let result = op.result(ir, 0);
    let refined = with_dynamic_sizes(shape(ir, result), terms.into_iter().map(static_entry));
    let ty = MemRefType {
        shape: Some(&refined),
        ..memref_type(ir, result)
    };
    if !retype_result(ir, op, ty.into()) {
        return false;
    }
    sizes.set(ir, op, &dynamic);
    true
}

pub(super) fn make_sizes_static(ir: &mut Ir, op: impl Deref<Target = Op>) -> bool {
    let sizes = if op.is::<Alloc>(ir) {
        Alloc::SIZES
    } else {
        Alloca::SIZES
    };
    fold_sizes(ir, *op, sizes)
}

pub(super) fn make_view_static(ir: &mut Ir, op: View) -> bool {
    fold_sizes(ir, *op, View::SIZES)
}

pub(super) fn absorb_cast_of_bytes(ir: &mut Ir, op: View) -> bool {
    let source = most_static(ir, op.source(ir));
    if source == op.source(ir) || !memref_type(ir, source).has_identity_layout() {
        return false;
    }
    View::SOURCE.set(ir, *op, &[source]);
    true
}

/// Frees the old buffer in place of a reallocation whose new buffer is at most freed.
pub(super) fn skip_unused_growth(ir: &mut Ir, op: Realloc) -> bool {
    let buffer = op.memref(ir);
    if !buffer.users(ir).all(|user| user.is::<Dealloc>(ir)) {
        return false;
    }
    let source = op.source(ir);
    Dealloc::build(&mut Builder::before(ir, *op), source);
    let dead: Vec<_> = buffer.users(ir).chain([*op]).collect();
    ir.erase_all(&dead);
    true
}

/// Replaces a scope with its body, if that keeps no stack buffer alive for longer.
pub(super) fn inline_scope(ir: &mut Ir, op: AllocaScope) -> bool {
    let is_ordered = op
        .parent_region(ir)
        .is_some_and(|region| !region.is_graph(ir));
    if !is_ordered {
        return false;
    }
    if !ends_with_outer_scope(ir, op) && may_allocate_on_stack(ir, op) {
        return false;
    }
    if op.undescribed_exit(ir).is_some() {
        return false;
    }
    let block = op.body(ir).block(ir);
    let terminator = op.body(ir).terminator(ir);
    let results = terminator.operands(ir).to_vec();
    terminator.erase(ir);
    block.inline_at(ir, Position::Before(*op), &[]);
    op.replace_with(ir, &results);
    true
}

/// Whether `op` is the last thing that a function or another scope does. The body of a loop does not
/// count as a scope, since compiled code does not free its buffers after each iteration.
fn ends_with_outer_scope(ir: &Ir, op: AllocaScope) -> bool {
    let is_scope =
        |parent: Op| parent.is::<AllocaScope>(ir) || parent.interface::<Function>(ir).is_some();
    op.parent(ir).is_some_and(is_scope)
        && op.next(ir).is_some_and(|next| next.has::<ReturnLike>(ir))
}

/// Whether the scope may have a stack buffer to free. A call frees its own.
fn may_allocate_on_stack(ir: &Ir, scope: AllocaScope) -> bool {
    let mut inside = scope.walk(ir);
    inside.next();
    for _ in 0..MOST_OPS {
        let Some(op) = inside.next() else {
            return false;
        };
        let is_unknown = op.own_effects(ir).is_none() && op.interface::<Call>(ir).is_none();
        if is_unknown || op.has::<StackAllocation>(ir) {
            return true;
        }
        if op.is::<AllocaScope>(ir) {
            inside.skip_contents();
        }
    }
    true
}
