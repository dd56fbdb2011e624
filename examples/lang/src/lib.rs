//! A whole compiler for a small imperative language. `docs/lang.md` walks through it.

pub mod dialect;
mod front;
mod lower;

pub use dialect::register;
pub use front::compile;
use hir_core::Context;
pub use lower::{LowerLang, register_lowering};

/// The pipeline that leaves only `func`, `arith`, `scf` and `memref`.
pub const LOWERING: &str = "lower-early-exits,lower-lang";

/// Returns a context with the language, the passes that optimize it, and its lowering.
pub fn context() -> Context {
    Context::new(&[
        hir_func::register,
        register,
        hir_transforms::register,
        register_lowering,
    ])
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/lang.md")]
mod tutorial {}
