//! Support for testing dialects and passes.
//!
//! | To | Call |
//! |---|---|
//! | snapshot what a pipeline does | [`output`], [`diff`], [`remarks`] or [`diagnostics`], inside [`assert_snapshot!`] |
//! | make each `.mlir` file of a folder a test | [`run_cases`] |
//! | check a loop op | [`check_loop`] |
//! | load a dialect from a description | [`load_dialect`] |
//! | try passes on random programs | [`check_random`] |
//!
//! ```
//! let context = hir_testing::context(&[]);
//! let text = "func.func @f(%x: i8) -> i8 { %zero = arith.subi %x, %x : i8  return %zero : i8 }";
//! hir_testing::assert_snapshot!(hir_testing::output(&context, "canonicalize", text), @r"
//! module {
//!   func.func @f(%x: i8) -> i8 {
//!     %zero = arith.constant 0 : i8
//!     return %zero : i8
//!   }
//! }
//! ");
//! ```

mod cases;
mod loop_check;
mod random;
mod snapshot;

pub use cases::run_cases;
pub use hir_opt::{LoopReport, context};
pub use insta::assert_snapshot;
pub use loop_check::{check_loop, try_check_loop};
pub use random::{
    Failure, check_random, find_cleanup_failure, find_counter_failure, find_failure,
    find_nest_failure, find_tensor_failure, find_variable_failure, random_cleanup_program,
    random_counter_program, random_nest_program, random_program, random_tensor_program,
    random_variable_program,
};
pub use snapshot::{Run, diagnostics, diff, output, remarks, run};

/// Returns a context with all that `context` has, and with the ops and types that the text of
/// `description` describes.
///
/// # Panics
///
/// If the description has a mistake.
#[track_caller]
pub fn load_dialect(context: &hir_core::Context, description: &str) -> hir_core::Context {
    let source = hir_core::Source::from_text("<description>", description);
    match hir_opt::load_dialect(context, &source) {
        Ok(context) => context,
        Err(error) => panic!("{error}"),
    }
}
