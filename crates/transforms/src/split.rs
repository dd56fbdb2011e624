//! Splitting a loop at values of its counter, and the passes built on that.
//!
//! ```text
//! r = for i in a..b (x) { body }   =>   s = for i in a..p (x) { body }
//!                                       r = for i in p..b (s) { body }
//! ```
//!
//! A point belongs to the part after it. Parts are clamped, aligned to the step, and safe when
//! empty, so any points at all give a correct program. Splitting changes no value outside the loop
//! except the loop's results, so facts about ranges and aliasing stay true.
//!
//! [`Splittable`] is the mechanism. `--loop-split` finds its own points, in these steps:
//!
//! | Module | Step |
//! |---|---|
//! | `find` | finds the *decisions* in the body that the counter controls, and their *thresholds* |
//! | `scaled` | solves a comparison for a counter that is multiplied or divided |
//! | `method` | picks a way to compute where each threshold flips |
//! | `fence` | first cuts off the far end of the counter's type, if a value may wrap there |
//! | `points` | builds the points before the loop |
//! | `specialize` | splits there, and removes the decisions from each part |
//! | `flags` | failing all that, peels the first iteration if a loop-carried flag differs there |
//!
//! Before those, `runtime_step` gives a counted copy to a while loop whose step is no constant.

mod chain;
mod conditional;
mod copier;
mod decision;
mod fence;
mod find;
mod flags;
mod full_unroll;
mod method;
mod partial_step;
mod pass;
mod peel;
mod points;
mod refusal;
mod runtime_step;
mod scaled;
mod specialize;
mod splittable;
mod threshold;
mod tile_edges;
mod unroll;

pub(crate) use full_unroll::{MOST_MILLION_OPS, known_trips, unroll_fully_within};
pub use partial_step::ScfForLoopPeeling;
pub use pass::LoopSplit;
pub use peel::LoopPeel;
pub(crate) use points::{build_sum, range_inputs, range_may_be_undefined};
pub use refusal::Refusal;
pub use splittable::{Part, Splittable};
pub use unroll::LoopUnroll;

pub use crate::budget::OverBudget;
pub use crate::defined::Undefined;
pub use crate::guard::NoGuard;
