//! The tests that are written in Rust.

mod random;

use std::sync::LazyLock;

use hir_core::Context;

/// Everything that is built in, and the toy loops.
static CONTEXT: LazyLock<Context> = LazyLock::new(|| hir_testing::context(&[hir_toy::register]));
