//! Makes the sizes of reshapes static, and builds their sources directly in the new shape.

use std::ops::Deref;

use hir_core::prelude::*;
use hir_core::shape::{collapsed_shape, shape, sizes_may_agree, static_entries, with_constants};

use super::{are_sizes, reshape_result};
use crate::reshape::verified_groups;
use crate::{
    CollapseShape, ExpandShape, FromElements, Splat, cast_to, source_of_forgetful_cast, with_shape,
};

/// Builds a splat or a list of elements directly in the static shape that `op` gives it.
pub(super) fn rebuild_source(ir: &mut Ir, op: impl Deref<Target = Op>) -> bool {
    let op = *op;
    let source = op.operand(ir, 0);
    let ty = op.result(ir, 0).ty(ir);
    if ty.element_count().is_none() || ty.element_count() != source.ty(ir).element_count() {
        return false;
    }
    let rebuilt = if let Some(splat) = source.defined_by::<Splat>(ir) {
        let value = splat.value(ir);
        *Splat::build(&mut Builder::before(ir, op), value, &[], ty)
    } else if let Some(list) = source.defined_by::<FromElements>(ir) {
        let elements = list.elements(ir).to_vec();
        *FromElements::build(&mut Builder::before(ir, op), &elements, ty)
    } else {
        return false;
    };
    op.replace_with_op(ir, rebuilt);
    true
}

/// Absorbs a cast of the source.
pub(super) fn refine_collapse(ir: &mut Ir, op: CollapseShape) -> bool {
    let Some(source) = source_of_forgetful_cast(ir, op.source(ir)) else {
        return false;
    };
    let Some(sizes) = collapsed_shape(&verified_groups(op.reassociation(ir)), shape(ir, source))
    else {
        return false;
    };
    CollapseShape::SOURCE.set(ir, *op, &[source]);
    reshape_result(ir, *op, &sizes);
    true
}

/// Makes constant sizes static, and casts the source to the shape that follows from them.
pub(super) fn refine_expansion(ir: &mut Ir, op: ExpandShape) -> bool {
    let terms = with_constants(ir, op.sizes(ir), 0);
    let sizes = static_entries(&terms);
    if sizes == shape(ir, op.output(ir)) || !are_sizes(&sizes) {
        return false;
    }
    let source = op.source(ir);
    let Some(collapsed) = collapsed_shape(&verified_groups(op.reassociation(ir)), &sizes) else {
        return false;
    };
    if !sizes_may_agree(&collapsed, shape(ir, source)) {
        return false;
    }

    let ty = with_shape(source.ty(ir), &collapsed);
    let source = cast_to(&mut Builder::before(ir, *op), source, ty);
    ExpandShape::SOURCE.set(ir, *op, &[source]);
    ExpandShape::SIZES.set(ir, *op, &terms);
    reshape_result(ir, *op, &sizes);
    true
}
