//! Which constants of type `index` count as the program's own.

use hir_pass::Pipeline;
use hir_transforms::Canonicalizer;

use crate::{assert_has, parse, succeed};

#[test]
fn the_programs_own_fold_at_64_bits_in_any_order_of_blocks() {
    let text = "func.func @f() -> index {
      cf.br ^definition
    ^use:
      %third = arith.divui %square, %c3 : index
      return %third : index
    ^definition:
      %c3 = arith.constant 3 : index
      %side = arith.constant 100003 : index
      %square = arith.muli %side, %side : index
      cf.br ^use
    }";
    let folded = succeed(&["--canonicalize"], text);
    assert_has(&folded, "arith.constant 3333533336 : index");
}

#[test]
fn those_that_one_pipeline_has_brought_together_are_not_folded_by_the_next() {
    let mut module = parse(include_str!("../faults/index-width/unrolled-product.mlir"));
    let unrolling = Pipeline::parse(&crate::CONTEXT, "loop-unroll{full}").unwrap();
    unrolling.run(&mut module).unwrap();
    let cleanup = Pipeline::new().then(Canonicalizer::default());
    cleanup.run(&mut module).unwrap();
    let text = module.to_string();
    assert!(!text.contains("scf.for"), "{text}");
    assert_has(&text, "arith.remui");
}
