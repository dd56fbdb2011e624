//! The sizes of each op's result, in terms of its operands.

use hir_core::prelude::*;
use hir_core::shape::{groups, shape};

use crate::*;

/// Implements `ResultSizesOpInterface` for the op of each row.
macro_rules! result_sizes {
    ($($($name:ident),* |$op:ident, $ir:ident, $dimension:ident| $size:expr;)*) => {$($(
        impl ResultSizesOpInterface for $name {
            fn result_size(self, $ir: &Ir, _: usize, $dimension: usize) -> Option<Size> {
                let $op = self;
                $size
            }
        }
    )*)*};
}

result_sizes! {
    Empty, Splat, Generate |op, ir, dimension| Size::among(ir, op.sizes(ir), op.output(ir), dimension);
    // Only static sizes are dropped, so the dynamic ones of the result are those of the window.
    ExtractSlice |op, ir, dimension| Size::among(ir, op.sizes(ir), op.output(ir), dimension);
    Cast, Bitcast |op, ir, dimension| Some(Size::Of(op.source(ir), dimension));
    ExpandShape |op, ir, dimension| op.sizes(ir).get(dimension).copied().map(Size::Term);
    CollapseShape |op, ir, dimension| collapsed_size(ir, op, dimension);
    Pad |op, ir, dimension| padded_size(ir, op, dimension);
    Concat |op, ir, dimension| joined_size(ir, op, dimension);
    Reshape |op, ir, dimension| listed_size(ir, op, dimension);
}

/// A collapsed dimension has the size of the one member of its group whose size is not 1.
fn collapsed_size(ir: &Ir, op: CollapseShape, dimension: usize) -> Option<Size> {
    let source = op.source(ir);
    let group = groups(op.reassociation(ir))?.get(dimension)?.clone();
    let mut members = group.filter(|&member| shape(ir, source).get(member) != Some(&1));
    match (members.next(), members.next()) {
        (Some(only), None) => Some(Size::Of(source, only)),
        _ => None,
    }
}

fn padded_size(ir: &Ir, op: Pad, dimension: usize) -> Option<Size> {
    let low = op.static_low(ir).0.get(dimension)?;
    let high = op.static_high(ir).0.get(dimension)?;
    (*low == 0 && *high == 0).then_some(Size::Of(op.source(ir), dimension))
}

fn joined_size(ir: &Ir, op: Concat, dimension: usize) -> Option<Size> {
    if dimension == op.axis(ir) {
        return None;
    }
    Some(Size::Of(op.inputs(ir).get(0)?, dimension))
}

fn listed_size(ir: &Ir, op: Reshape, dimension: usize) -> Option<Size> {
    let list = op.sizes(ir).defined_by::<FromElements>(ir)?;
    let size = list.elements(ir).get(dimension)?;
    (size.ty(ir) == Type::INDEX).then_some(Size::Term(size.into()))
}
