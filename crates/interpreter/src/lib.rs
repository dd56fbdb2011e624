//! Runs programs strictly, and compares two versions of one.
//!
//! The interpreter knows no dialect. Constants, expressions, loads, stores, branches, calls,
//! conditionals, loops and early exits run through the interfaces that transforms read; any other op
//! defines its semantics by implementing [`Execute`]. A dialect's type can be run if it says that it
//! is an integer, a reference, or a value of its own kind.
//!
//! An op on tensors reads them from its [`Frame`] as a [`Tensor`], or as a [`Shaped`] if it takes
//! memrefs too.
//!
//! Undefined behaviour stops the run with a [`Halt`], which holds the op's location and the call
//! stack.

mod allocation;
mod buffer;
mod code;
mod compare;
mod compute;
mod counter;
mod datum;
mod exit;
mod foreign;
mod frame;
mod grid;
mod halt;
mod indices;
mod last_use;
mod literal;
mod lowering;
mod machine;
mod mapping;
mod memory;
mod program;
mod shape;
mod shaped;
mod tensor;
mod vector;

pub use buffer::Lifetime;
pub use compare::{
    Comparison, Difference, Effort, Skipped, Version, compare, compare_versions,
    compare_with_effort,
};
pub use datum::{Data, Datum};
pub use exit::Iteration;
pub use frame::{Executable, Execute, Frame};
pub use halt::{Halt, HaltKind, Outcome};
pub use indices::{Indices, Sizes};
pub use machine::{GlobalContents, InitialContents, Limits, Machine};
pub use mapping::ValueMapping;
pub use memory::MemRef;
pub use shaped::Shaped;
pub use tensor::Tensor;
