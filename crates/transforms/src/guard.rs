//! Puts code behind a condition, and a loop behind its entry test.
//!
//! ```text
//! r = loop(inits)   =>   r = if runs { loop(inits) } else { inits }
//! ```
//!
//! For a conditional loop, the test is a copy of the stages up to its exit, run on the inits.

use hir_core::interfaces::{Bound, Control, EffectKind, Exit, Loop, LoopLike, LoopShape, Stage};
use hir_core::number::IntOp;
use hir_core::{
    Arithmetic, Attr, Builder, ConditionalOps, Ir, Mapping, Op, Position, Term, Type, Value,
};
use hir_edit::{CounterArithmetic, CounterRange, copy_stages};

/// The most ops that are copied for an entry test.
const LONGEST_TEST: usize = 32;

/// Why a loop cannot be put behind its entry test.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NoGuard {
    /// The `arith` or the `scf` dialect is not registered.
    #[error("no dialect provides the ops for a test before the loop")]
    NoDialect,
    /// The results of a zero-trip run of the loop are not simply its inits.
    #[error("it is not known what the loop gives when it does not run")]
    UnknownResults,
    /// The stages up to the loop's exit cannot be run one extra time.
    #[error("the loop's own test has effects or is long, so it cannot be repeated before the loop")]
    TestHasEffects,
    /// No arithmetic can be built on the type of the loop's counter or condition.
    #[error("its counter or its condition has a type that no arithmetic can be built for")]
    ForeignType,
}

/// Returns the service that builds conditionals, provided that arithmetic can be built too.
pub(crate) fn require_dialects(ir: &Ir) -> Result<ConditionalOps, NoGuard> {
    match ir.context().service::<ConditionalOps>() {
        Some(&ops) if Arithmetic::is_available(ir) => Ok(ops),
        _ => Err(NoGuard::NoDialect),
    }
}

/// Whether [`placeholder`] can build a constant of type `ty`.
pub(crate) fn has_placeholder(ty: Type) -> bool {
    Arithmetic::supports(ty) || ty.is_float()
}

/// Builds a zero of type `ty`, to stand for a value that nothing will depend on.
pub(crate) fn placeholder(build: &mut Arithmetic<'_>, ty: Type) -> Value {
    let zero = if ty.is_float() {
        Attr::float(ty, 0.0)
    } else {
        Attr::integer(ty, 0)
    };
    build.value(Term::Constant(zero))
}

/// Builds `if condition { .. } else { .. }` with results of `types`.
///
/// `build_arm` is called with `true` for the first arm and then with `false` for the second. It
/// builds the ops of that arm and returns the values to yield. An empty `else` is left out.
///
/// # Panics
///
/// Panics if [`require_dialects`] fails.
pub(crate) fn branch(
    builder: &mut Builder<'_>,
    condition: Value,
    types: &[Type],
    mut build_arm: impl FnMut(&mut Builder<'_>, bool) -> Vec<Value>,
) -> Op {
    let ops = require_dialects(builder).expect("a plan checks this");
    let op = (ops.open)(builder, condition, types);
    for (region, holds) in op.regions(builder).to_vec().into_iter().zip([true, false]) {
        let block = region
            .entry(builder)
            .unwrap_or_else(|| region.add_block(builder));
        let inside = &mut builder.at(Position::End(block));
        let values = build_arm(inside, holds);

        let is_empty_else = !holds && values.is_empty() && block.first_op(inside).is_none();
        if is_empty_else {
            block.erase(inside);
        } else {
            (ops.close)(inside, &values);
        }
    }
    op
}

/// Makes `op` run only if `condition` holds, and returns the new conditional. If the condition
/// fails, the users of `op` get the values that `otherwise` builds.
pub(crate) fn enclose(
    ir: &mut Ir,
    op: Op,
    condition: Value,
    otherwise: impl FnOnce(&mut Builder<'_>) -> Vec<Value>,
) -> Op {
    let results = op.results(ir).to_vec();
    let types: Vec<_> = op.results(ir).types(ir).collect();
    // `branch` takes an `FnMut`, but builds the `else` arm only once.
    let mut otherwise = Some(otherwise);
    let mut builder = Builder::before(ir, op);
    let guard = branch(&mut builder, condition, &types, |builder, holds| {
        if !holds && let Some(otherwise) = otherwise.take() {
            otherwise(builder)
        } else {
            results.clone()
        }
    });

    let then_yield = guard.region(ir, 0).terminator(ir);
    for (position, result) in results.into_iter().enumerate() {
        let replacement = guard.result(ir, position);
        replacement.inherit_name(ir, result);
        result.replace_uses_if(ir, replacement, |_, operand| operand.op != then_yield);
    }
    op.move_to(ir, Position::Before(then_yield));
    guard
}

/// Like [`enclose`], but runs a copy of `op` if the condition fails. `mapping` records the copy.
pub(crate) fn enclose_with_copy(
    ir: &mut Ir,
    op: Op,
    condition: Value,
    mapping: &mut Mapping,
) -> Op {
    enclose(ir, op, condition, |builder| {
        let copy = builder.clone_op(op, mapping);
        copy.results(builder).to_vec()
    })
}

/// Like [`enclose`], but the users of `op` get placeholders if the condition fails.
pub(crate) fn enclose_with_placeholders(ir: &mut Ir, op: Op, condition: Value) -> Op {
    let types: Vec<_> = op.results(ir).types(ir).collect();
    enclose(ir, op, condition, |builder| {
        let mut build = Arithmetic::new(builder);
        types
            .into_iter()
            .map(|ty| placeholder(&mut build, ty))
            .collect()
    })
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

/// Whether every result of the loop is the final value of a loop-carried value.
pub(crate) fn has_no_other_results(ir: &Ir, looping: Loop) -> bool {
    looping.results(ir).len() == looping.loop_results(ir).len()
}

/// Whether a loop's results are its inits if it never runs.
fn yields_inits_if_skipped(ir: &Ir, looping: Loop) -> bool {
    has_no_other_results(ir, looping)
        && looping
            .loop_results(ir)
            .types(ir)
            .eq(looping.init_values(ir).types(ir))
}

/// Replaces a counted loop, whose entry test is known to fail, with its inits. Returns whether that
/// was possible.
pub(crate) fn erase_zero_trip(ir: &mut Ir, looping: Loop) -> bool {
    let can_erase = !looping.shape(ir).is_tested_at_bottom && yields_inits_if_skipped(ir, looping);
    if can_erase {
        looping.replace_with(ir, &looping.init_values(ir).to_vec());
    }
    can_erase
}

/// Whether the loop's counters are signless integers or indices, or its condition is an `i1`.
pub(crate) fn has_builtin_control(ir: &Ir, looping: Loop, shape: &LoopShape) -> bool {
    let dimensions = looping.dimensions(ir);
    match shape.control {
        Control::Conditional(_) => shape
            .exit_condition(ir)
            .is_some_and(|condition| condition.ty(ir) == Type::I1),
        Control::Counted(_) | Control::Repeated(_) if dimensions.is_empty() => false,
        _ => dimensions
            .iter()
            .all(|counter| Arithmetic::supports(counter.ty)),
    }
}

/// Checks that [`guard_loop`] can be applied to the loop.
pub(crate) fn check_can_guard(ir: &Ir, looping: Loop, shape: &LoopShape) -> Result<(), NoGuard> {
    require_dialects(ir)?;
    if !has_builtin_control(ir, looping, shape) {
        return Err(NoGuard::ForeignType);
    }

    let has_known_results = match shape.exit(ir) {
        Some((exit_stage, _)) => {
            if !can_repeat(ir, &shape.stages[..=exit_stage]) {
                return Err(NoGuard::TestHasEffects);
            }
            has_no_other_results(ir, looping) && shape.takes_only_state(ir)
        }
        None => yields_inits_if_skipped(ir, looping) && !looping.dimensions(ir).is_empty(),
    };
    if !has_known_results {
        return Err(NoGuard::UnknownResults);
    }
    Ok(())
}

/// Builds the entry test of a counted loop: whether every counter starts within its bound.
pub(crate) fn entry_test(build: &mut Arithmetic<'_>, looping: Loop) -> Term {
    let mut all_enter = Term::boolean(true);
    for counter in &looping.dimensions(build) {
        let CounterRange { start, bound } = build.range(counter);
        let enters = build.compare(counter.runs_while, start, bound);
        all_enter = build.binary(IntOp::And, all_enter, enters);
    }
    all_enter
}

/// Puts a loop behind the test of whether every stage of it will run. Ops that are later inserted
/// next to the loop are behind that test too. The loop must have passed [`check`].
pub(crate) fn guard_loop(ir: &mut Ir, looping: Loop) {
    let shape = looping.shape(ir);
    let mut results_if_skipped = looping.init_values(ir).to_vec();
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
