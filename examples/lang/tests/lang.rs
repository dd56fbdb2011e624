//! Tests of the dialect.

use hir_core::{Context, Module};

#[test]
fn the_dialect_reads_back_what_it_prints() {
    let context = Context::new(&[hir_func::register, hir_lang::register]);
    let printed = Module::parse(&context, include_str!("dialect.mlir"))
        .unwrap()
        .to_string();
    assert_eq!(
        Module::parse(&context, &printed).unwrap().to_string(),
        printed
    );
}
