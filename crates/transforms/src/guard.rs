//! Puts code behind a condition, and a loop behind its entry test.
//!
//! ```text
//! r = loop(inits)   =>   r = if runs { loop(inits) } else { inits }
//! ```
//!
//! For a conditional loop, the test is a copy of the stages up to its exit, run on the inits.

use hir_core::builders::IntegerOps;
use hir_core::interfaces::{Bound, EffectKind, Exit, Loop, LoopLike, LoopShape, Stage};
use hir_core::{Arithmetic, Ir, Mapping, Op, Type, Value};
use hir_edit::{
    CannotBuild, control_types, copy_stages, enclose, entry_test, require, require_branches,
    require_tests_of, results_of_zero_trips,
};

/// The most ops that are copied for an entry test.
const LONGEST_TEST: usize = 32;

/// Why a loop cannot be put behind its entry test.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NoGuard {
    /// The `arith` or the `scf` dialect is not registered.
    #[error(transparent)]
    CannotBuild(#[from] CannotBuild),
    /// The results of a zero-trip run of the loop are not simply its inits.
    #[error("it is not known what the loop gives when it does not run")]
    UnknownResults,
    /// The stages up to the loop's exit cannot be run one extra time.
    #[error("the loop's own test has effects or is long, so it cannot be repeated before the loop")]
    TestHasEffects,
    /// No arithmetic can be built on the type of the loop's counter or condition.
    #[error("its counter or its condition is of type {0}, which has no `IntegerTypeInterface`")]
    ForeignType(Type),
}

/// Whether `stages` are short, and can be run one extra time without any visible effect.
pub(crate) fn can_repeat(ir: &Ir, stages: &[Stage]) -> bool {
    let only_reads = |op: Op| {
        op.own_effects(ir)
            .is_some_and(|effects| effects.iter().all(|effect| effect.kind == EffectKind::Read))
    };
    let mut ops = stages.iter().flat_map(|stage| stage.region.walk(ir));
    let is_harmless = ops
        .by_ref()
        .take(LONGEST_TEST)
        .all(|op| only_reads(op) && !op.may_not_end(ir));
    is_harmless && ops.next().is_none()
}

/// Whether the loop's results are its loop-carried values, and perhaps its final counter.
pub(crate) fn has_no_other_results(ir: &Ir, looping: Loop) -> bool {
    let shape = looping.shape(ir);
    let final_counters = usize::from(shape.final_counter.is_some());
    looping.results(ir).len() == shape.final_values(ir, *looping).len() + final_counters
}

/// Whether it is known what the loop's results are if it has no iteration.
fn yields_inits_if_skipped(ir: &Ir, looping: Loop) -> bool {
    has_no_other_results(ir, looping)
        && looping
            .loop_results(ir)
            .types(ir)
            .eq(looping.init_values(ir).types(ir))
}

/// Erases a counted loop whose counter is known to fail its first test. Returns whether it could.
pub(crate) fn erase_zero_trip(ir: &mut Ir, looping: Loop) -> bool {
    let can_erase = !looping.shape(ir).is_tested_at_bottom && yields_inits_if_skipped(ir, looping);
    if can_erase {
        looping.replace_with(ir, &results_of_zero_trips(ir, looping));
    }
    can_erase
}

/// Checks that arithmetic can be built on whatever controls the loop: its counters, its condition
/// or the length of its container.
pub(crate) fn check_control(ir: &Ir, looping: Loop, shape: &LoopShape) -> Result<(), NoGuard> {
    for ty in control_types(ir, looping)? {
        if !Arithmetic::supports(ty) || shape.exit(ir).is_some() && !ty.is_boolean() {
            return Err(NoGuard::ForeignType(ty));
        }
        require::<IntegerOps>(ir, *looping, ty)?;
    }
    Ok(())
}

/// Checks that a test of whatever controls the loop can be built, and branched on around the loop.
pub(crate) fn check_can_branch(ir: &Ir, looping: Loop, shape: &LoopShape) -> Result<(), NoGuard> {
    require_branches(ir, *looping)?;
    check_control(ir, looping, shape)?;
    for ty in control_types(ir, looping)? {
        require_tests_of(ir, *looping, ty)?;
    }
    Ok(())
}

/// Checks that [`guard_loop`] can be used on this loop.
pub(crate) fn check_can_guard(ir: &Ir, looping: Loop, shape: &LoopShape) -> Result<(), NoGuard> {
    check_can_branch(ir, looping, shape)?;
    let has_known_results = match shape.exit(ir) {
        Some((exit_stage, _)) => {
            if !can_repeat(ir, &shape.stages[..=exit_stage]) {
                return Err(NoGuard::TestHasEffects);
            }
            has_no_other_results(ir, looping) && shape.takes_only_state(ir)
        }
        None => yields_inits_if_skipped(ir, looping) && !control_types(ir, looping)?.is_empty(),
    };
    if !has_known_results {
        return Err(NoGuard::UnknownResults);
    }
    Ok(())
}

/// Puts a loop behind the test of whether every stage of it will run. Code that is then put beside
/// the loop is behind that test too.
pub(crate) fn guard_loop(ir: &mut Ir, looping: Loop) {
    let shape = looping.shape(ir);
    let mut results_if_skipped = results_of_zero_trips(ir, looping);
    let mut build = Arithmetic::before(ir, *looping);

    let runs = if let Some((exit_stage, exit)) = shape.exit(&build)
        && let Some(condition) = shape.exit_condition(&build)
    {
        let test_stages = &shape.stages[..=exit_stage];
        let mut mapping = Mapping::new();
        results_if_skipped = copy_stages(
            build.builder(),
            test_stages,
            results_if_skipped,
            &mut mapping,
        );
        let condition = mapping.value(condition);
        if matches!(exit, Exit::When(_)) {
            build.not(condition)
        } else {
            condition.into()
        }
    } else {
        entry_test(&mut build, looping)
    };

    let runs = build.value(runs);
    enclose(ir, *looping, runs, |_| results_if_skipped);
}

/// Returns the values that `bound` is computed from.
pub(crate) fn operands_of(bound: &Bound) -> Vec<Value> {
    match bound {
        Bound::Term(term) => term.as_value().into_iter().collect(),
        Bound::Affine(affine) => affine.operands.to_vec(),
    }
}
