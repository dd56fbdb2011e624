//! Each reason why a nest is left alone. Those that bound the work are in `limits`.

use hir_analysis::Aliases;
use hir_analysis::nest::{CannotLift, Nest};
use hir_core::{Context, Module};
use hir_transforms::nest::{Refusal, Reordering};

use super::plans::roots;
use super::{function, unchecked_remarks};
use crate::{assert_has, last_function, parse};

const STORE: &str = "memref.store %x, %a[%i, %j] : !matrix";

/// Returns a square nest around `body`.
fn square(body: &str) -> String {
    format!(
        "scf.for %i = %c0 to %c8 step %c1 {{
           scf.for %j = %c0 to %c8 step %c1 {{ {body} }}
         }}"
    )
}

/// Checks that `pass` gives `reason` for the first nest of `body`.
#[track_caller]
fn assert_declines(pass: &str, body: &str, reason: &str) {
    let remarks = unchecked_remarks(pass, &function(body));
    assert_has(remarks.lines().next().unwrap_or_default(), reason);
}

#[test]
fn a_loop_must_count_by_a_constant_step() {
    let reason = "does not simply count up to a bound";
    let by_parameter = square(STORE).replace("step %c1", "step %m");
    assert_declines("loop-interchange", &by_parameter, reason);
    let until = "scf.while : () -> () {
          %old = memref.load %a[%i, %j] : !matrix
          %goes_on = arith.cmpi ne, %old, %x : i32
          scf.condition(%goes_on)
        } do {
          scf.yield
        }";
    assert_declines("loop-interchange", &square(until), reason);
}

#[test]
fn bounds_must_be_linear() {
    let body = "%area = arith.muli %i, %j : index
        scf.for %k = %c0 to %area step %c1 { memref.store %x, %a[%i, %j] : !matrix }";
    assert_declines("loop-tile", &square(body), "are not linear");
}

#[test]
fn a_loop_may_not_have_attributes() {
    let annotated = square(STORE) + " {hint}";
    assert_declines("loop-tile", &annotated, "a loop has attributes");
}

#[test]
fn no_op_may_stop_the_program() {
    let body = r#"%is_inside = arith.cmpi ult, %j, %n : index
        cf.assert %is_inside, "outside""#;
    assert_declines("loop-interchange", &square(body), "may stop the program");
}

#[test]
fn all_memory_must_be_known_before_the_nest() {
    let reason = "memory that is not known before the nest";
    let allocating = "%cell = memref.alloca() : memref<i32>";
    assert_declines("loop-interchange", &square(allocating), reason);
    let choosing = "%is_above = arith.cmpi ult, %i, %j : index
        %either = arith.select %is_above, %a, %b : !matrix
        memref.store %x, %either[%i, %j] : !matrix";
    assert_declines("loop-interchange", &square(choosing), reason);
}

#[test]
fn roots_must_be_adjacent() {
    let between = "%between = memref.load %a[%c0, %c0] : !matrix";
    let mut module = parse(&function(
        &[&square(STORE), between, &square(STORE)].join("\n"),
    ));
    let ir = last_function(&mut module);
    let cause = Nest::lift(ir, &roots(ir), &mut Aliases::new(None)).unwrap_err();
    assert_eq!(cause, CannotLift::NotAdjacent(crate::op(ir, "between")));
}

#[test]
fn a_dependence_may_not_be_reversed() {
    let body = "%old = memref.load %a[%j, %i] : !matrix
        memref.store %old, %a[%i, %j] : !matrix";
    let reason = "it would reverse this";
    for pass in [
        "loop-interchange",
        "loop-tile{sizes=2,2}",
        "loop-unroll-and-jam",
    ] {
        assert_declines(pass, &square(body), reason);
    }
}

#[test]
fn a_layout_that_may_overlap_itself_is_a_dependence() {
    let text = function(&square(STORE)).replace("12xi32>", "12xi32, strided<[1, 1]>>");
    let remarks = unchecked_remarks("loop-interchange", &text);
    assert_has(&remarks, "it would reverse this output dependence (<, >)");
}

#[test]
fn a_scalar_ties_loops_together() {
    let body = "scf.for %i = %c0 to %c8 step %c1 {
          %first = memref.load %b[%i, %c0] : !matrix
          scf.for %j = %c0 to %c8 step %c1 { memref.store %first, %a[%i, %j] : !matrix }
        }";
    assert_declines("loop-interchange", body, "has no cell to wait in");
}

#[test]
fn the_loops_that_are_named_must_exist() {
    for pass in [
        "loop-interchange{order=2,1,0}",
        "loop-interchange{order=0,0}",
        "loop-unroll-and-jam{depth=1}",
        "loop-unroll-and-jam{depth=18446744073709551615}",
        "loop-fusion",
    ] {
        assert_declines(pass, &square(STORE), "it has no such loop");
    }
}

#[test]
fn one_statement_cannot_be_distributed() {
    assert_declines("loop-distribution", &square(STORE), "no loop has two parts");
}

#[test]
fn a_loop_with_two_starts_is_not_tiled() {
    let body = "affine.for %i = max affine_map<()[n] -> (0, n)>()[%n] to 8 {
          affine.store %x, %a[%i, 0] : !matrix
        }";
    assert_declines("loop-tile", body, "too irregular a shape");
}

#[test]
fn loops_with_different_ranges_are_not_fused() {
    let shorter = square(STORE).replace("%i = %c0", "%i = %c1");
    let both = format!("{}\n{shorter}", square(STORE));
    assert_declines("loop-fusion", &both, "the loops have different ranges");
}

#[test]
fn factors_have_a_range() {
    let nest = &square(STORE);
    assert_declines("loop-tile{sizes=4,1}", nest, "from 2 to 65536");
    assert_declines("loop-unroll-and-jam{factor=-4}", nest, "from 2 to 65536");
    assert_declines(
        "loop-skew{factor=-9223372036854775808}",
        nest,
        "from -65536 to 65536",
    );
}

#[test]
fn a_subscript_may_not_wrap() {
    let body = "%narrow = arith.index_cast %j : index to i3
        %wrapped = arith.index_castui %narrow : i3 to index
        memref.store %x, %a[%i, %wrapped] : !matrix";
    assert_declines("loop-interchange", &square(body), "may wrap around");
}

#[test]
fn an_index_may_have_only_32_bits() {
    let body = "affine.for %i = 0 to 8 {
          affine.for %j = 0 to 2 { affine.store %x, %a[%i, %j * 4294967296] : !matrix }
        }";
    assert_declines("loop-interchange", body, "may wrap around");
}

#[test]
fn the_test_may_not_branch_on_poison() {
    let body = "%is_diagonal = arith.cmpi eq, %i, %j : index
        scf.if %is_diagonal { memref.store %x, %a[%i, %m] : !matrix }";
    assert_declines("loop-skew", &square(body), "may be poison");
}

#[test]
fn a_barrier_is_not_copied() {
    let call = function(&square(&format!("func.call @wait() : () -> ()\n{STORE}")));
    let text = format!("func.func private @wait() attributes {{convergent}} {{ return }}\n{call}");
    let remarks = unchecked_remarks("loop-interchange", &text);
    assert_has(&remarks, "may stop the program");
}

#[test]
fn an_affine_loop_may_not_get_a_bound_that_is_no_dimension() {
    let body = "scf.for %k = %c0 to %c8 step %c1 {
          %cell = memref.alloca() : memref<i32>
          scf.for %i = %c0 to %k step %c1 {
            affine.for %j = 0 to 8 { memref.store %x, %a[%i, %j] : !matrix }
          }
        }";
    let remarks = unchecked_remarks("loop-interchange", &function(body));
    assert_has(&remarks, "values that no affine map may use");
}

#[test]
fn a_bound_that_moves_out_of_the_nest_must_be_a_dimension_too() {
    let body = "affine.for %k = 0 to 8 {
          %cell = memref.alloca() : memref<i32>
          affine.for %i = 0 to 8 {
            %square = arith.muli %k, %k : index
            scf.for %j = %c0 to %square step %c1 { memref.store %x, %a[%i, %j] : !matrix }
          }
        }";
    let remarks = unchecked_remarks("loop-interchange", &function(body));
    assert_has(&remarks, "values that no affine map may use");
}

#[test]
fn a_result_that_is_a_symbol_stays_where_it_is() {
    let body = "%row = affine.for %i = 0 to %n iter_args(%unused = %c0) -> index {
          affine.store %x, %a[%i, 0] : !matrix
          affine.yield %c1 : index
        }
        affine.for %i = 0 to %n {
          affine.store %x, %b[symbol(%row), %i] : !matrix
        }
        affine.for %i = 0 to %n {
          affine.store %x, %b[%i, %i] : !matrix
        }";
    assert_declines("loop-fusion", body, "values that no affine map may use");
}

#[test]
fn a_context_must_have_the_ops_of_the_new_nest() {
    let context = Context::new(&[hir_func::register, hir_arith::register, hir_toy::register]);
    let text = "func.func @f(%n: i32) { toy.repeat %n : i32 { toy.next } return }";
    let mut module = Module::parse(&context, text).unwrap();
    let ir = last_function(&mut module);
    let refusal = Reordering::of(ir, &roots(ir), &mut Aliases::new(None)).err();
    assert!(
        matches!(refusal, Some(Refusal::CannotBuild(_))),
        "{refusal:?}"
    );
}
