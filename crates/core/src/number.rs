//! Integers of any width and floats of every format, with the arithmetic that folding and the
//! interpreter share.

mod arithmetic;
mod decimal;
mod float;
mod float_arithmetic;
mod int;
mod tiny_float;

pub use arithmetic::{Assumptions, Fault, IntOp, Predicate, Sign};
pub use float::{Float, FloatType};
pub use float_arithmetic::{FloatOp, Rounding};
pub use int::Int;
pub use num_bigint::BigInt;
