//! The few ops of MLIR's `test` dialect that its tests of tensors and vectors use.
//!
//! They are here so that those tests read and print as they do in mlir-opt. Each means something only
//! to one of MLIR's test passes, so none says what it does, and passes leave them all alone. Any other
//! op of the dialect passes through as an unknown op.

use hir_core::affine::AffineMap;
use hir_core::prelude::*;

/// Adds the ops to a context.
pub fn register(registry: &mut Registry) {
    registry.allow_unknown_ops("test");
    register_ops!(registry, WithBounds, ReflectBounds, Increment);
    register_ops!(registry, ReifyBound, Compare, DestinationStyleOp);
}

/// Gives an integer with the stated range.
#[op(name = "test.with_bounds", format = "attr-dict `:` type($output)")]
pub struct WithBounds {
    umin: Property<Attr>,
    umax: Property<Attr>,
    smin: Property<Attr>,
    smax: Property<Attr>,
    output: OpResult,
}

/// Gives its operand, and has room for the range that an analysis finds.
#[op(
    name = "test.reflect_bounds",
    format = "attr-dict $value `:` type($output)"
)]
pub struct ReflectBounds {
    #[same_type(output)]
    value: Operand,
    umin: Option<Property<Attr>>,
    umax: Option<Property<Attr>>,
    smin: Option<Property<Attr>>,
    smax: Option<Property<Attr>>,
    output: OpResult,
}

/// Adds 1.
#[op(name = "test.increment", format = "attr-dict $value `:` type($output)")]
pub struct Increment {
    #[same_type(output)]
    value: Operand,
    output: OpResult,
}

/// Asks for a bound on an index or a size.
#[op(name = "test.reify_bound")]
pub struct ReifyBound {
    inputs: Variadic<Operand>,
    dim: Option<Property<Attr>>,
    #[named("type")]
    #[default(Name::new("EQ"))]
    side: Property<Name>,
    constant: Flag,
    scalable: Flag,
    vscale_min: Option<Property<Attr>>,
    vscale_max: Option<Property<Attr>>,
    outputs: Variadic<OpResult>,
}

/// Asks whether a comparison of two indices is known to hold.
#[op(name = "test.compare")]
pub struct Compare {
    inputs: Variadic<Operand>,
    #[default(Name::new("EQ"))]
    cmp: Property<Name>,
    lhs_map: Option<Property<AffineMap<'static>>>,
    rhs_map: Option<Property<AffineMap<'static>>>,
    compose: Flag,
    outputs: Variadic<OpResult>,
}

/// Has inputs and destinations, as a linalg op does.
#[op(
    name = "test.destination_style_op",
    format = "attr-dict (`ins` `(` $inputs^ `:` type($inputs) `)`)?
        (`outs` `(` $destinations^ `:` type($destinations) `)`)?
        (`(` $others^ `:` type($others) `)`)? (`->` type($outputs)^)?"
)]
pub struct DestinationStyleOp {
    inputs: Variadic<Operand>,
    destinations: Variadic<Operand>,
    others: Variadic<Operand>,
    outputs: Variadic<OpResult>,
}
