//! Folds: the ops whose result is a constant, or a value that exists already.

mod constant;

use hir_core::prelude::*;
use hir_core::rewrite::{Fold, Folded};
use hir_core::shape::{is_fixed_by_product, is_same_index, is_size_of, portable_constant, shape};

use crate::reshape::reshaped_tensor;
use crate::slice::Slicing;
use crate::*;

/// The most updates through which a tensor is followed to its origin.
const MOST_UPDATES: usize = 64;

/// Implements `Fold` for the ops of each row, whose expression gives an `Option<Term>`.
macro_rules! folds {
    ($($($name:ident),* |$op:ident, $ir:ident, $constants:pat_param| $term:expr;)*) => {$($(
        impl Fold for $name {
            fn fold(self, $ir: &Ir, $constants: &[Option<Attr>]) -> Option<Folded> {
                let $op = self;
                let term: Option<Term> = $term;
                term.map(Folded::from)
            }
        }
    )*)*};
}

folds! {
    Dim |op, ir, constants| dim(ir, op, constants[1]?);
    Rank |op, ir, _| Some(Term::index(op.source(ir).ty(ir).rank()? as i64));
    Cast, Bitcast |op, ir, _| if_of_result_type(ir, *op, op.source(ir));
    Splat |op, ir, constants| constant::splat(op.output(ir).ty(ir), constants[0]?);
    FromElements |op, ir, constants| constant::of_elements(op.output(ir).ty(ir), constants);
    Extract |op, ir, constants| extract(ir, op, constants);
    Insert |op, ir, constants| insert(ir, op, constants);
    ExtractSlice |op, ir, constants| extract_slice(ir, op, constants[0]);
    InsertSlice |op, ir, _| insert_slice(ir, op);
    Gather |op, ir, constants| constant::resized_splat(op.output(ir).ty(ir), constants[0]?);
    Concat |op, ir, _| match op.inputs(ir).len() {
        1 => if_of_result_type(ir, *op, op.inputs(ir).at(0)),
        _ => None,
    };
    CollapseShape, ExpandShape, Reshape |op, ir, constants| reshape(ir, *op, constants[0]);
}

/// Returns `value` if it has the type of the result of `op`.
fn if_of_result_type(ir: &Ir, op: Op, value: Value) -> Option<Term> {
    (value.ty(ir) == op.result(ir, 0).ty(ir)).then_some(value.into())
}

fn are_same_indices(ir: &Ir, first: Values<'_>, second: Values<'_>) -> bool {
    first
        .zip(second)
        .all(|(first, second)| is_same_index(ir, first, second))
}

/// Whether two windows of the same rank are the same.
pub(crate) fn is_same_window(ir: &Ir, first: Slicing, second: Slicing) -> bool {
    let mut axes = first
        .window
        .axes(ir)
        .into_iter()
        .zip(second.window.axes(ir));
    axes.all(|(first, second)| {
        is_same_index(ir, first.offset, second.offset)
            && is_same_index(ir, first.size, second.size)
            && is_same_index(ir, first.stride, second.stride)
    })
}

/// Whether the slice is the whole container, in the same type.
fn is_whole(ir: &Ir, slicing: Slicing) -> bool {
    slicing.slice.ty(ir) == slicing.container.ty(ir)
        && slicing.window.is_whole(ir, slicing.container)
}

fn dim(ir: &Ir, op: Dim, index: Attr) -> Option<Term> {
    let dimension = usize::try_from(index.as_int()?.to_i64()?).ok()?;
    match op.source(ir).size(ir, dimension) {
        Size::Term(size) => Some(size),
        Size::Of(..) => None,
    }
}

/// Returns the row-major position of the element at constant `indices`, if that is in bounds.
fn position_in(ir: &Ir, sizes: &[i64], indices: &[Option<Attr>]) -> Option<usize> {
    let mut position = 0i64;
    for (&size, &index) in sizes.iter().zip(indices) {
        let index = portable_constant(ir, index?)?;
        if !(0..size).contains(&index) {
            return None;
        }
        position = position.checked_mul(size)?.checked_add(index)?;
    }
    usize::try_from(position).ok()
}

fn extract(ir: &Ir, op: Extract, constants: &[Option<Attr>]) -> Option<Term> {
    let source = op.source(ir);
    let position = || position_in(ir, shape(ir, source), &constants[1..]);
    if let Some(tensor) = constants[0] {
        let element =
            constant::splat_element(tensor).or_else(|| constant::element(tensor, position()?));
        return element.map(Term::from);
    }

    let definition = source.defining_op(ir)?;
    if let Some(splat) = definition.cast::<Splat>(ir) {
        return Some(splat.value(ir).into());
    }
    if let Some(list) = definition.cast::<FromElements>(ir) {
        return list.elements(ir).get(position()?).map(Term::from);
    }
    let insert = definition.cast::<Insert>(ir)?;
    are_same_indices(ir, insert.indices(ir), op.indices(ir)).then_some(insert.value(ir).into())
}

/// Folds the insertion of an element that the destination has there already.
fn insert(ir: &Ir, op: Insert, constants: &[Option<Attr>]) -> Option<Term> {
    let destination = op.destination(ir);
    let is_splat_element =
        constants[0].is_some() && constants[0] == constants[1].and_then(constant::splat_element);
    let was_read_there = op.value(ir).defined_by::<Extract>(ir).is_some_and(|read| {
        read.source(ir) == destination && are_same_indices(ir, read.indices(ir), op.indices(ir))
    });
    (is_splat_element || was_read_there).then_some(destination.into())
}

fn extract_slice(ir: &Ir, op: ExtractSlice, source: Option<Attr>) -> Option<Term> {
    if let Some(splat) =
        source.and_then(|source| constant::resized_splat(op.output(ir).ty(ir), source))
    {
        return Some(splat);
    }
    if is_whole(ir, op.slicing(ir)) {
        return Some(op.source(ir).into());
    }
    let insert = op.source(ir).defined_by::<InsertSlice>(ir)?;
    let axes = op.slicing(ir).window.axes(ir);
    if !is_same_window(ir, insert.slicing(ir), op.slicing(ir))
        || axes.into_iter().any(|axis| axis.may_repeat(ir))
    {
        return None;
    }
    if_of_result_type(ir, *op, insert.source(ir))
}

/// Whether the insertion of a slice leaves its container as it is.
pub(crate) fn changes_nothing(ir: &Ir, insertion: Slicing) -> bool {
    let was_read_there = insertion
        .slice
        .defined_by::<ExtractSlice>(ir)
        .is_some_and(|read| {
            read.source(ir) == insertion.container
                && is_same_window(ir, read.slicing(ir), insertion)
        });
    was_read_there || insertion.static_sizes(ir).contains(&0)
}

fn insert_slice(ir: &Ir, op: InsertSlice) -> Option<Term> {
    let source = op.source(ir);
    let destination = op.destination(ir);
    if changes_nothing(ir, op.slicing(ir)) {
        return Some(destination.into());
    }
    if !is_whole(ir, op.slicing(ir)) {
        return None;
    }

    // One-shot bufferization needs a loop to pass on the buffer that it received.
    let origin = origin_of_updates(ir, destination)?;
    let holder = origin.block(ir)?.parent(ir)?;
    let is_carried = origin.defining_op(ir).is_none() && holder.interface::<Loop>(ir).is_some();
    if is_carried && origin_of_updates(ir, source)? != origin {
        return None;
    }
    Some(source.into())
}

/// Returns the tensor in whose buffer `tensor` is meant to live, unless that is too far to look.
fn origin_of_updates(ir: &Ir, mut tensor: Value) -> Option<Value> {
    for _ in 0..MOST_UPDATES {
        match updated_tensor(ir, tensor) {
            Some(earlier) => tensor = earlier,
            None => return Some(tensor),
        }
    }
    None
}

/// Returns the tensor that `tensor` is an update or a cast of.
fn updated_tensor(ir: &Ir, tensor: Value) -> Option<Value> {
    let op = tensor.defining_op(ir)?;
    if let Some(cast) = op.cast::<Cast>(ir) {
        return Some(cast.source(ir));
    }
    if let Some(looping) = op.interface::<Loop>(ir) {
        let position = looping
            .loop_results(ir)
            .position(|result| result == tensor)?;
        return looping.init_values(ir).get(position);
    }
    tensor.tied_destination(ir)
}

/// Folds a reshape of a constant, one that changes nothing, and one that undoes another.
fn reshape(ir: &Ir, op: Op, source: Option<Attr>) -> Option<Term> {
    let result = op.result(ir, 0);
    if let Some(source) = source {
        return constant::reshaped(result.ty(ir), source);
    }
    let source = op.operand(ir, 0);
    // A reassociation that keeps the rank has one dimension in each group.
    let keeps_rank = !op.is::<Reshape>(ir) && source.ty(ir) == result.ty(ir);
    if keeps_rank || has_shape_of(ir, result, source) {
        return Some(source.into());
    }
    let original = reshaped_tensor(ir, source.defining_op(ir)?)?;
    has_shape_of(ir, result, original).then_some(original.into())
}

/// Whether `reshaped`, which has as many elements as `original`, is sure to have its type and sizes.
fn has_shape_of(ir: &Ir, reshaped: Value, original: Value) -> bool {
    let ty = original.ty(ir);
    let Some(sizes) = ty.shape() else {
        return false;
    };
    if reshaped.ty(ir) != ty {
        return false;
    }
    let is_kept = |dimension| match reshaped.size(ir, dimension) {
        Size::Term(size) => is_size_of(ir, size, original, dimension),
        size => size == original.size(ir, dimension),
    };
    is_fixed_by_product(sizes) || (0..sizes.len()).all(is_kept)
}
