//! Runs programs strictly, and compares two versions of one.
//!
//! The interpreter knows no dialect. Constants, expressions, loads, stores, branches and calls run through
//! the interfaces that transforms read; any other op says what it means by implementing [`Execute`].
//!
//! Whatever is undefined stops the run with a [`Halt`] that says where, and how the program got there.

mod code;
mod compare;
mod datum;
mod frame;
mod grid;
mod halt;
mod inputs;
mod machine;
mod memory;
mod semantics;

pub use compare::{Comparison, Difference, compare};
pub use datum::{Data, Datum};
pub use frame::{Executable, Execute, Frame};
pub use halt::{Halt, HaltKind, Outcome};
pub use machine::{GlobalContents, InitialContents, Limits, Machine};
pub use memory::{Lifetime, MemRef};
pub use semantics::SemanticsCheck;
