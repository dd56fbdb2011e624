//! Brings the ops that read one element or one size closer to where that comes from.

use std::ops::Deref;

use hir_arith::IndexCast;
use hir_core::Mapping;
use hir_core::prelude::*;

use super::retype_result;
use crate::{Cast, Dim, Extract, Generate, Insert, Reshape, source_of_forgetful_cast};

/// The most ops that are copied to compute an element of a generated tensor where it is read.
const MOST_INLINED: usize = 32;

/// Asks for a size of the earliest tensor that is known to have it.
pub(super) fn trace_size(ir: &mut Ir, op: Dim) -> bool {
    let source = op.source(ir);
    let Some(index) = op.known_index(ir) else {
        return bypass_cast_of_dim(ir, op);
    };
    let Size::Of(original, dimension) = source.size(ir, index) else {
        return false;
    };
    // A size of an unranked tensor may not exist, so asking for it could not be speculated.
    if original == source || !RankedTensor::allows(original.ty(ir)) {
        return false;
    }

    if dimension != index {
        let Some(index) = Term::index(dimension as i64).materialize(&mut Builder::before(ir, *op))
        else {
            return false;
        };
        Dim::INDEX.set(ir, *op, &[index]);
    }
    Dim::SOURCE.set(ir, *op, &[original]);
    true
}

/// Asks the source of a cast for the size, unless that source has no dimension to ask about.
fn bypass_cast_of_dim(ir: &mut Ir, op: Dim) -> bool {
    let Some(original) = source_of_cast(ir, op.source(ir)) else {
        return false;
    };
    if original.ty(ir).rank() == Some(0) {
        return false;
    }
    Dim::SOURCE.set(ir, *op, &[original]);
    true
}

/// Reads a size of a reshaped tensor from the list that gave it its shape.
pub(super) fn read_listed_size(ir: &mut Ir, op: Dim) -> bool {
    let Some(reshape) = op.source(ir).defined_by::<Reshape>(ir) else {
        return false;
    };
    if op.size(ir).has_restricted_use(ir) {
        return false;
    }
    let list = reshape.sizes(ir);
    let index = op.index(ir);
    let mut builder = Builder::before(ir, *op);
    let mut size = Extract::build(&mut builder, list, &[index]).output(&builder);
    if size.ty(&builder) != Type::INDEX {
        size = IndexCast::build(&mut builder, size, Type::INDEX).output(&builder);
    }
    op.replace_with(ir, &[size]);
    true
}

/// If `tensor` is a cast of a ranked tensor, returns that tensor.
fn source_of_cast(ir: &Ir, tensor: Value) -> Option<Value> {
    let source = tensor.defined_by::<Cast>(ir)?.source(ir);
    RankedTensor::allows(source.ty(ir)).then_some(source)
}

/// Replaces the first operand of `op`, if that is a cast of a ranked tensor, with that tensor.
pub(super) fn bypass_cast(ir: &mut Ir, op: impl Deref<Target = Op>) -> bool {
    let Some(source) = source_of_cast(ir, op.operand(ir, 0)) else {
        return false;
    };
    op.set_operand(ir, 0, source);
    true
}

pub(super) fn absorb_cast(ir: &mut Ir, op: Insert) -> bool {
    let Some(destination) = source_of_forgetful_cast(ir, op.destination(ir)) else {
        return false;
    };
    Insert::DESTINATION.set(ir, *op, &[destination]);
    retype_result(ir, op.result(ir, 0), destination.ty(ir));
    true
}

/// Computes an element of a generated tensor where it is read, if the body touches no memory.
pub(super) fn inline_generator(ir: &mut Ir, op: Extract) -> bool {
    let Some(generator) = op.source(ir).defined_by::<Generate>(ir) else {
        return false;
    };
    let body = generator.body(ir);
    let ops: Vec<_> = body.block(ir).body(ir).take(MOST_INLINED + 1).collect();
    let is_plain = |inner: &Op| inner.has::<NoMemoryEffect>(ir) && !inner.has_regions(ir);
    // An op that restricts where its operands come from may not accept the indices.
    let is_restricted = |inner: &Op| inner.interface::<Restricted>(ir).is_some();
    if ops.len() > MOST_INLINED || !ops.iter().all(is_plain) || ops.iter().any(is_restricted) {
        return false;
    }

    // In an unreachable block, the body may use the element that is being read.
    if op
        .output(ir)
        .users(ir)
        .any(|user| generator.contains(ir, user))
    {
        return false;
    }

    let mut mapping: Mapping = body.arguments(ir).zip(op.indices(ir)).collect();
    let mut builder = Builder::before(ir, *op);
    for inner in ops {
        builder.clone_op(inner, &mut mapping);
    }
    let element = mapping.value(body.terminator(ir).operand(ir, 0));
    op.replace_with(ir, &[element]);
    true
}

/// Converts only the element that is read of a tensor that `arith.index_cast` converts.
pub(super) fn extract_before_index_cast(ir: &mut Ir, op: Extract) -> bool {
    let Some(conversion) = op.source(ir).defined_by::<IndexCast>(ir) else {
        return false;
    };
    let input = conversion.input(ir);
    if input.ty(ir).rank() != op.source(ir).ty(ir).rank() {
        return false;
    }
    let indices = op.indices(ir).to_vec();
    let ty = op.output(ir).ty(ir);
    let mut builder = Builder::before(ir, *op);
    let extraction = Extract::build(&mut builder, input, &indices);
    extraction.inherit_attributes(&mut builder, *op);
    let element = extraction.output(&builder);
    let converted = IndexCast::build(&mut builder, element, ty);
    op.replace_with(ir, &[converted.output(ir)]);
    true
}
