//! The `arith` dialect: integer and float arithmetic, comparisons, casts and constants.
//!
//! The dialect also provides the service behind [`hir_core::Arithmetic`], through which
//! transformations build integer ops without depending on this crate.

mod build;
mod canonicalize;
mod cast;
mod compare;
mod constant;
mod flags;
mod float;
mod fold;
mod integer;

pub use build::{float_op, integer_op, reduction_op};
pub use cast::*;
pub use compare::{CmpF, CmpI, FloatPredicate, Select};
pub use constant::Constant;
pub use flags::{FastMath, Overflow, ReductionKind};
pub use float::*;
use hir_core::{Registry, register_ops};
pub use integer::*;

/// Adds the dialect to a context.
pub fn register(registry: &mut Registry) {
    registry.add_attribute(FastMath::DEFINITION);
    registry.add_attribute(Overflow::DEFINITION);
    registry.add_constant_maker("arith", constant::make);
    build::register(registry);
    register_ops!(registry, Constant, CmpI, CmpF, Select);
    integer::register(registry);
    float::register(registry);
    cast::register(registry);
    fold::register(registry);
}
