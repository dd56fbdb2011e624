//! Support for testing dialects and passes.
//!
//! | To | Call |
//! |---|---|
//! | snapshot what a pipeline does | [`output`], [`diff`], [`remarks`] or [`diagnostics`], inside [`assert_snapshot!`] |
//! | make each `.mlir` file of a folder a test | [`run_cases`] |
//! | check a loop op | [`check_loop`] |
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
pub use hir_opt::context;
pub use insta::assert_snapshot;
pub use loop_check::{LoopReport, check_loop, try_check_loop};
pub use random::{
    Failure, check_random, find_failure, find_nest_failure, find_tensor_failure,
    random_nest_program, random_program, random_tensor_program,
};
pub use snapshot::{Run, diagnostics, diff, output, remarks, run};
