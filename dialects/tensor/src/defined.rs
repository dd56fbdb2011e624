//! When each op is sure to be defined, so that it may run where the program did not run it.
//!
//! Only types and constants count. A size that is traced to an operand may be poison.

use hir_core::prelude::*;
use hir_core::shape::{dynamic_count, portable_constant, shape};

use crate::cast::implies_shape;
use crate::element::element_axes;
use crate::slice::Slicing;
use crate::*;

/// Implements `ConditionallySpeculatable` for the ops of each row.
macro_rules! defined_if {
    ($($($name:ident),* |$op:ident, $ir:ident| $condition:expr;)*) => {$($(
        impl ConditionallySpeculatable for $name {
            fn is_always_defined(self, $ir: &Ir) -> bool {
                let $op = self;
                $condition
            }
        }
    )*)*};
}

defined_if! {
    Dim |op, ir| op.known_index(ir).is_some();
    Cast, Bitcast |op, ir| implies_shape(op.source(ir).ty(ir), op.output(ir).ty(ir));
    Empty, Splat, Generate |op, ir| op.sizes(ir).all(|size| is_never_negative(ir, size.into()));
    Extract |op, ir| is_inside(ir, op.source(ir), element_axes(op.indices(ir)));
    Insert |op, ir| is_inside(ir, op.destination(ir), element_axes(op.indices(ir)));
    ExtractSlice |op, ir| is_window_inside(ir, op.slicing(ir));
    InsertSlice, ParallelInsertSlice |op, ir| {
        op.sizes(ir).is_empty() && is_window_inside(ir, op.slicing(ir))
    };
    CollapseShape |op, ir| {
        !op.reassociation(ir).is_empty() || has_one_element(ir, op.source(ir))
    };
    ExpandShape |op, ir| {
        let count = op.output(ir).ty(ir).element_count();
        count.is_some() && count == op.source(ir).ty(ir).element_count()
    };
    Concat |op, ir| {
        op.inputs(ir).all(|input| dynamic_count(shape(ir, input)) == 0)
    };
    Pad |op, ir| is_padding_defined(ir, op);
}

/// Whether `size` is a constant that is not negative, or is the size of something else.
fn is_never_negative(ir: &Ir, size: Term) -> bool {
    if let Some(number) = portable_constant(ir, size) {
        return number >= 0;
    }
    let definition = size.as_value().and_then(|size| size.defining_op(ir));
    definition.is_some_and(|op| op.is::<Dim>(ir))
}

fn has_one_element(ir: &Ir, tensor: Value) -> bool {
    tensor.ty(ir).element_count() == Some(1)
}

fn is_window_inside(ir: &Ir, slicing: Slicing) -> bool {
    is_inside(ir, slicing.container, slicing.window.axes(ir))
}

/// Whether a box is constant, and lies within the static shape of `container`.
fn is_inside(ir: &Ir, container: Value, axes: impl IntoIterator<Item = SubsetAxis>) -> bool {
    let mut axes = axes.into_iter().zip(shape(ir, container));
    axes.all(|(axis, &extent)| {
        let numbers = [axis.offset, axis.size, axis.stride].map(|term| portable_constant(ir, term));
        let [Some(offset), Some(size @ 1..), Some(stride)] = numbers else {
            return false;
        };
        let last = offset.saturating_add((size - 1).saturating_mul(stride));
        (0..extent).contains(&offset) && (0..extent).contains(&last)
    })
}

/// Whether the padding is static and not negative, and the result's type claims no more than follows.
fn is_padding_defined(ir: &Ir, op: Pad) -> bool {
    let low = op.static_low(ir).0;
    let high = op.static_high(ir).0;
    let source = shape(ir, op.source(ir));
    low.iter().chain(high).all(|&count| count >= 0)
        && dynamic_count(source) == dynamic_count(shape(ir, op.output(ir)))
        && op.source(ir).ty(ir).element() == op.output(ir).ty(ir).element()
}
