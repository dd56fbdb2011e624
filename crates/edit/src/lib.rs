//! The loop edits that transformations and dialects share. They work through interfaces, and know no
//! dialect.
//!
//! Nothing here decides whether an edit is safe or worthwhile. Each function states what its caller
//! must have checked.
//!
//! | To | Use |
//! |---|---|
//! | compute an affine map, a bound or a test with integer ops | [`AffineArithmetic`] |
//! | compute with the range of an induction variable | [`CounterArithmetic`] |
//! | divide a loop's range between two loops | [`cut`], [`cut_range`] |
//! | change a loop's range or step | [`set_range`], [`set_step`] |
//! | put code behind a condition | [`branch`], [`enclose`] |
//! | give a loop a counter with a known direction | [`NormalForm`] |
//! | remove early exits | [`end_iteration_at`], [`lower_loop_exits`], [`lower_function_exits`] |
//! | copy or inline an iteration | [`copy_stages`], [`inline_first_iteration`] |

mod affine;
mod builders;
mod conditional;
mod counter;
mod cut;
mod entry;
mod exits;
mod final_counter;
mod funnel;
mod iteration;
mod lower_exits;
mod normal_form;

pub use affine::AffineArithmetic;
pub use builders::{
    CannotBuild, require, require_branches, require_placeholders, require_tests_of,
};
pub use conditional::{
    branch, enclose, enclose_with_copy, enclose_with_placeholders, has_placeholder, placeholder,
};
pub use counter::{CounterArithmetic, CounterRange, can_set_step, set_range, set_step};
pub use cut::{CutRanges, can_cut, cut, cut_range};
pub use entry::{control_types, entry_test, results_of_zero_trips};
pub use exits::{
    carry_left_flag, check_can_remove, end_iteration_at, own_exits_of_kind, pass_last,
};
pub use final_counter::{can_carry_final_counter, carry_final_counter, replace_with_finals};
pub use iteration::{copy_stages, inline_first_iteration, promote_if_single_iteration};
pub use lower_exits::{CannotLower, lower_function_exits, lower_loop_exits};
pub use normal_form::NormalForm;
