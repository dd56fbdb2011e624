//! The `func` dialect: functions and calls.

mod call;
mod function;

pub use call::{CallIndirect, CallOp, Constant};
pub use function::{Func, Return};
use hir_core::{Registry, register_ops};

/// Adds the dialect to a context.
pub fn register(registry: &mut Registry) {
    register_ops!(registry, Func, Return, CallOp, CallIndirect, Constant);
    hir_core::attach!(registry, hir_core::rewrite::Canonicalize: CallIndirect);
    registry.add_constant_maker("func", |builder, value, ty| {
        let name = value.to()?;
        ty.as_function()?;
        Some(Constant::build(builder, name, ty).output(builder))
    });
}
