//! A whole compiler for a small imperative language. `docs/lang.md` walks through it.

pub mod dialect;

pub use dialect::register;
