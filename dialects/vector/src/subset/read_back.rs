//! What a partial read gives just after a write to the same lanes: the written vector, with padding
//! in the lanes that both leave out.

use hir_arith::{Constant, Select, SubI};
use hir_core::attr::TypedAttr;
use hir_core::prelude::*;

use crate::constant::is_poison;
use crate::shape::sizes;
use crate::transfer::Transfer;
use crate::{Broadcast, CreateMask, TransferRead};

/// Builds `chosen` in the lanes of `mask`, and `other` elsewhere.
pub(super) fn select(builder: &mut Builder<'_>, mask: Value, chosen: Value, other: Value) -> Value {
    if is_poison(builder, other) {
        return chosen;
    }
    Select::build(builder, mask, chosen, other).output(builder)
}

/// Builds `written` with the padding of `read` in the lanes that `mask` leaves out, and in those that
/// lie past the end of the base.
pub(super) fn padded(
    builder: &mut Builder<'_>,
    read: TransferRead,
    mask: Option<Value>,
    written: Value,
) -> Value {
    let transfer = read.transfer(builder);
    let padding = read.padding(builder);
    if is_poison(builder, padding) || (mask.is_none() && !transfer.is_clipped()) {
        return written;
    }

    let padding = Broadcast::build(builder, padding, transfer.vector).output(builder);
    let mut result = written;
    if transfer.is_clipped() {
        let inside = lanes_inside(builder, &transfer);
        result = select(builder, inside, result, padding);
    }
    if let Some(mask) = mask {
        let selected = transfer.build_from_base_order(builder, mask);
        result = select(builder, selected, result, padding);
    }
    result
}

/// Builds the mask of the lanes that do not lie past the end of the base.
fn lanes_inside(builder: &mut Builder<'_>, transfer: &Transfer) -> Value {
    let mut bounds = Vec::new();
    let runs = transfer.runs();
    for (dimension, &size) in sizes(transfer.vector).iter().enumerate() {
        let bound = match runs.iter().find(|run| run.of_vector == dimension) {
            Some(run) if !transfer.in_bounds[dimension] => {
                let base = transfer.base.get(builder);
                let extent = size_of(builder, base, run.of_base);
                SubI::build(builder, extent, transfer.indices[run.of_base]).output(builder)
            }
            _ => index(builder, size),
        };
        bounds.push(bound);
    }
    CreateMask::build(builder, &bounds, transfer.vector.with_element(Type::I1)).output(builder)
}

fn index(builder: &mut Builder<'_>, value: i64) -> Value {
    Constant::build(builder, TypedAttr(Attr::integer(Type::INDEX, value))).output(builder)
}

/// Builds the size of a dimension of a tensor or a memref.
fn size_of(builder: &mut Builder<'_>, base: Value, dimension: usize) -> Value {
    let ty = base.ty(builder);
    let stated = ty.shape().unwrap_or_default()[dimension];
    if stated >= 0 {
        return index(builder, stated);
    }
    let dimension = index(builder, dimension as i64);
    if RankedTensor::allows(ty) {
        hir_tensor::Dim::build(builder, base, dimension).result(builder, 0)
    } else {
        hir_memref::Dim::build(builder, base, dimension).result(builder, 0)
    }
}
