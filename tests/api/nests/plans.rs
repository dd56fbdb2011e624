//! `Reordering`, through the Rust API.

use hir_analysis::nest::{DependenceKind, Distance};
use hir_analysis::{Aliases, CallEffects};
use hir_core::interfaces::Loop;
use hir_core::{Ir, Module};
use hir_interpreter::compare;
use hir_pass::Snapshot;
use hir_transforms::nest::{Refusal, Reordering};

use super::function;
use crate::{assert_has, last_function, parse};

/// Each cell needs its neighbour above and to the right.
const WAVEFRONT: &str = "
    affine.for %i = 1 to 9 {
      affine.for %j = 0 to 9 {
        %old = affine.load %a[%i - 1, %j + 1] : !matrix
        %new = arith.addi %old, %x : i32
        affine.store %new, %a[%i, %j] : !matrix
      }
    }";

const TWO_STATEMENTS: &str = "
    affine.for %i = 0 to 8 {
      affine.for %j = 0 to 8 {
        affine.store %x, %a[%i, %j] : !matrix
        %old = affine.load %b[%i, %j] : !matrix
        %new = arith.addi %old, %x : i32
        affine.store %new, %b[%i, %j] : !matrix
      }
    }";

/// Returns the loops directly in the function.
pub(super) fn roots(ir: &Ir) -> Vec<Loop> {
    let ops = ir.root().region(ir, 0).block(ir).ops(ir);
    ops.filter_map(|op| op.interface(ir)).collect()
}

/// What applying a plan has made.
struct Applied {
    text: String,
    has_test: bool,
}

/// Applies what `edit` plans for the loops of `body`, and checks that the function does as it did.
#[track_caller]
fn apply(body: &str, edit: impl FnOnce(&mut Reordering)) -> Applied {
    let before = parse(&function(body));
    let mut after: Module = before.clone();
    let calls = Snapshot::default().require::<CallEffects>(&after);
    let mut aliases = Aliases::new(Some(&calls));
    let ir = last_function(&mut after);
    let mut plan = Reordering::of(ir, &roots(ir), &mut aliases).unwrap();
    edit(&mut plan);
    let choice = plan.apply(ir, &mut aliases).unwrap();

    after.verify().unwrap();
    let comparison = compare(&before, &after, 50);
    assert!(comparison.difference.is_none(), "{comparison:?}\n{after}");
    assert_eq!(comparison.checked.len(), 1, "{:?}", comparison.skipped);
    Applied {
        text: after.to_string(),
        has_test: choice.is_some(),
    }
}

#[test]
fn skewing_makes_way_for_an_interchange() {
    let applied = apply(WAVEFRONT, |plan| {
        let Err(Refusal::Dependence(dependence)) = plan.interchange(&[1, 0]) else {
            panic!("the dependence must be in the way");
        };
        assert_eq!(dependence.kind, DependenceKind::Flow);
        assert_eq!(dependence.distances, [1, -1].map(Distance::Constant));
        plan.skew(0, 1).unwrap();
        plan.interchange(&[1, 0]).unwrap();
    });
    assert_has(&applied.text, "= 1 to 17");
    assert!(!applied.has_test);
}

#[test]
fn a_step_that_declines_leaves_the_plan_as_it_was() {
    let untouched = apply(WAVEFRONT, |_| {});
    let declined = apply(WAVEFRONT, |plan| {
        plan.tile(&[2, 2]).unwrap_err();
        plan.unroll_and_jam(0, 2).unwrap_err();
        plan.distribute().unwrap_err();
        plan.fuse().unwrap_err();
    });
    assert_eq!(declined.text, untouched.text);
}

#[test]
fn several_steps_share_one_test() {
    let applied = apply(TWO_STATEMENTS, |plan| {
        assert_eq!(plan.depth(), 2);
        plan.interchange(&[1, 0]).unwrap();
        plan.tile(&[4, 4]).unwrap();
        assert_eq!(plan.depth(), 4);
        plan.unroll_and_jam(2, 2).unwrap();
    });
    assert!(applied.has_test);
    assert_eq!(applied.text.matches("scf.if").count(), 1);
}

#[test]
fn copies_of_a_loop_are_fused_after_one_is_interchanged() {
    apply(TWO_STATEMENTS, |plan| {
        plan.distribute().unwrap();
        plan.interchange(&[1, 0]).unwrap();
        plan.fuse().unwrap();
    });
}

#[test]
fn the_copies_in_a_jammed_loop_are_not_fused_with_a_loop() {
    let body = "
        affine.for %i = 0 to 2 {
          %scale = affine.load %b[%i, 0] : !matrix
          affine.for %j = 0 to 8 {
            affine.store %scale, %a[%i, %j] : !matrix
          }
        }";
    let before = "affine.for %i = 0 to 2 { affine.store %x, %a[%i, 11] : !matrix }";
    apply(&format!("{before} {body}"), |plan| {
        plan.unroll_and_jam(0, 2).unwrap();
        plan.fuse().unwrap_err();
    });
}

#[test]
fn a_triangular_nest_with_scalars_is_tiled() {
    let body = "
        affine.for %i = 0 to %n {
          affine.for %j = 0 to affine_map<(i) -> (i)>(%i) {
            %old = affine.load %a[%i, %j] : !matrix
            %new = arith.addi %old, %x : i32
            affine.store %new, %a[%i, %j] : !matrix
          }
        }";
    apply(body, |plan| {
        plan.tile(&[3, 2]).unwrap();
        assert_eq!(plan.depth(), 4);
    });
}

#[test]
fn wide_counters_are_limited_to_what_an_index_holds() {
    let body = "
        %zero = arith.constant 0 : i64
        %one = arith.constant 1 : i64
        %size = arith.index_cast %n : index to i64
        scf.for %i = %zero to %size step %one : i64 {
          scf.for %j = %zero to %size step %one : i64 {
            %row = arith.index_cast %j : i64 to index
            %column = arith.index_cast %i : i64 to index
            memref.store %x, %a[%row, %column] : !matrix
          }
        }";
    let applied = apply(body, |plan| plan.interchange(&[1, 0]).unwrap());
    assert_has(&applied.text, "536870911 : i64");
}

#[test]
fn a_store_stays_in_the_loop_of_an_operand_that_its_map_ignores() {
    let body = r#"
        %cells = memref.alloca() : memref<4xindex>
        affine.for %i = 0 to 4 {
          affine.for %j = 0 to 4 {
            %old = affine.load %cells[%i] : memref<4xindex>
            %same = affine.apply affine_map<(j) -> (j)>(%j)
            "affine.store"(%j, %cells, %i, %same) <{map = affine_map<(i, j) -> (i)>}>
                : (index, memref<4xindex>, index, index) -> ()
          }
        }"#;
    apply(body, |plan| plan.unroll_and_jam(0, 2).unwrap());
}

#[test]
fn a_cell_is_not_touched_for_a_loop_that_is_empty() {
    let body = "
        affine.for %i = 0 to 4 {
          affine.for %j = 0 to %n {
            %old = affine.load %a[%i, 12] : !matrix
            %new = arith.addi %old, %x : i32
            affine.store %new, %a[%i, 12] : !matrix
          }
        }";
    apply(body, |plan| plan.unroll_and_jam(0, 2).unwrap());
}

#[test]
fn the_source_runs_where_a_bound_wraps() {
    let body = "
        %one = arith.constant 1 : i32
        %far = arith.constant 2147483 : i32
        %stop = arith.addi %x, %far : i32
        %step = arith.constant 1000000 : i32
        scf.for %i = %c0 to %c8 step %c1 {
          scf.for %j = %x to %stop step %step : i32 {
            memref.store %one, %a[%i, %c0] : !matrix
          }
        }";
    let applied = apply(body, |plan| plan.interchange(&[1, 0]).unwrap());
    assert!(applied.has_test);
}

#[test]
fn a_sum_does_not_move_into_a_cell_that_its_loop_reads() {
    let body = "
        affine.for %i = 0 to 4 {
          %sum = affine.for %j = 0 to 4 iter_args(%partial = %x) -> i32 {
            %term = affine.load %a[%i, %j] : !matrix
            %next = arith.addi %partial, %term : i32
            affine.yield %next : i32
          }
          affine.store %sum, %a[%i, 2] : !matrix
        }";
    apply(body, |plan| {
        assert!(matches!(plan.interchange(&[1, 0]), Err(Refusal::Scalar(_))));
    });
}

#[test]
fn a_temporary_stays_in_a_cell_that_another_access_reaches() {
    let body = "
        affine.for %i = 0 to 4 {
          affine.store %x, %a[0, 2] : !matrix
          affine.for %j = 0 to 4 {
            %term = affine.load %a[0, %j] : !matrix
            %old = affine.load %a[0, 2] : !matrix
            %new = arith.addi %old, %term : i32
            affine.store %new, %a[0, 2] : !matrix
          }
        }";
    apply(body, |plan| _ = plan.unroll_and_jam(0, 2).unwrap_err());
}
