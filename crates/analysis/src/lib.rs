//! Static analyses that work for any dialect.
//!
//! | Question | Ask |
//! |---|---|
//! | Where does this argument or result come from? | [`Phi`] |
//! | What does this while loop count? | [`Induction`] |
//! | How large can this integer be? Does this loop run, and end? | [`Ranges`] |
//! | Can this be poison? | [`may_be_poison`] |
//! | Which memory does this op reference, and may two places overlap? | [`Aliases`] |
//! | Which element or subset does this op read or write? | [`Accessor`] |
//! | Which iterations of a nest touch the same cell? | [`nest`] |
//! | Is this buffer only a few variables? | [`Cells`] |
//! | What does this call do? | [`CallEffects`] |
//! | Who calls this private function? | [`PrivateFunctions`] |
//! | Which blocks form a loop? | [`NaturalLoops`] |
//! | What does an analysis of my own find at its fixed point? | [`dataflow`] |
//! | May this loop be copied under a new condition? | [`find_convergent`] |
//!
//! Every answer is conservative: a search that is cut short gives the answer that allows the fewest
//! transformations.

mod accessor;
mod address;
mod alias;
mod callers;
mod calls;
mod cells;
mod convergence;
pub mod dataflow;
mod escape;
mod induction;
mod interval;
mod linear;
mod natural_loops;
pub mod nest;
mod origin;
mod phi;
mod poison;
mod postorder;
mod private;
mod proof;
mod range;
mod ranges;
mod side_effects;
mod speculation;
mod summarize;
mod summary;
mod trips;

pub use accessor::Accessor;
pub use alias::{Aliases, Place};
pub use calls::{CallEffects, may_be_in_inner_table, names_used_in_table};
pub use cells::{Cells, allocated_buffer, has_only_effect};
pub use convergence::{find_convergent, find_convergent_call, is_marked_convergent};
pub use induction::{Induction, carried_position};
pub use interval::Interval;
pub use linear::{Linear, power_of_two};
pub use natural_loops::NaturalLoops;
pub use origin::Object;
pub use phi::{Incoming, Phi, definitions_in_block, is_pinned};
pub use poison::{demanders, may_be_poison};
pub use postorder::{components, postorder};
pub use private::{PrivateFunction, PrivateFunctions, may_hide_return, returns};
pub use range::{Ends, Range, RangesAt};
pub use ranges::Ranges;
pub use side_effects::{MemoryReference, SideEffects};
pub use summary::{ModRef, Summary};
