//! Tests of the example compiler.

mod driver;
mod errors;
mod exits;
mod generate;
mod lowering;
mod mixed;
mod nests;
mod random;
mod support;
mod table;

use hir_core::{Context, Module};

/// Returns a context without `arith`, `scf` and `memref`.
fn bare_context() -> Context {
    Context::new(&[
        hir_func::register,
        hir_lang::register,
        hir_transforms::register,
    ])
}

#[test]
fn the_dialect_reads_back_what_it_prints() {
    let read_and_print = |text| Module::parse(&bare_context(), text).unwrap().to_string();
    let printed = read_and_print(include_str!("dialect.mlir"));
    assert_eq!(read_and_print(&printed), printed);
}
