//! The `func` dialect: functions and calls.

mod call;
mod function;
mod syntax;

pub use call::{CallIndirect, CallOp, Constant};
pub use function::{Func, Return};
use hir_core::{Registry, register_ops};

/// Adds the dialect to a context.
pub fn register(registry: &mut Registry) {
    register_ops!(registry, Func, Return, CallOp, CallIndirect, Constant);
    hir_core::attach!(registry, hir_core::rewrite::Canonicalize: CallIndirect);
    registry.add_constant_maker("func", call::make_constant);
}
