//! Sparse dataflow analysis: facts about values, computed to a fixed point.
//!
//! | To | Use |
//! |---|---|
//! | say what each op gives, and have branches, regions and loops followed for you | [`ForwardAnalysis`] |
//! | go backward, or treat control flow in your own way | [`Solver`] |
//!
//! `--sccp` is a [`ForwardAnalysis`], and the removal of dead code runs the [`Solver`] backward.

mod forward;
mod solver;

pub use forward::{ForwardAnalysis, ForwardFacts};
pub use solver::{Direction, Lattice, Solver};
