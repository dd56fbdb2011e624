//! Putting code behind a test, and the test of whether a loop is entered.
//!
//! ```text
//! r = loop(inits)   =>   r = if runs { loop(inits) } else { inits }
//! ```
//!
//! For a conditional loop, the test is a copy of the stages up to its exit, run on the inits.

use hir_core::interfaces::{Bound, Control, Exit, Loop, LoopLike, LoopShape, Stage};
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
    /// `arith` or `scf` is missing.
    #[error("no dialect provides the ops for a test before the loop")]
    NoDialect,
    /// Its results are not its inits when it does not run.
    #[error("it is not known what the loop gives when it does not run")]
    UnknownResults,
    /// Its first stages cannot be run one more time.
    #[error("the loop's own test has effects or is long, so it cannot be repeated before the loop")]
    TestHasEffects,
    /// No arithmetic can be built on its counter or its condition.
    #[error("its counter or its condition has a type that no arithmetic can be built for")]
    ForeignType,
}

pub(crate) fn require_dialects(ir: &Ir) -> Result<ConditionalOps, NoGuard> {
    ir.context()
        .service()
        .copied()
        .filter(|_| Arithmetic::is_available(ir))
        .ok_or(NoGuard::NoDialect)
}

/// Whether there is a constant to give for a value of this type that will never be looked at.
pub(crate) fn has_placeholder(ty: Type) -> bool {
    Arithmetic::supports(ty) || ty.is_float()
}

pub(crate) fn placeholder(build: &mut Arithmetic<'_>, ty: Type) -> Value {
    build.value(Term::Constant(if ty.is_float() {
        Attr::float(ty, 0.0)
    } else {
        Attr::integer(ty, 0)
    }))
}

/// Makes `if condition { then } else { otherwise }`, where each side builds its ops and returns the results.
pub(crate) fn branch(
    builder: &mut Builder<'_>,
    condition: Value,
    types: &[Type],
    mut side: impl FnMut(&mut Builder<'_>, bool) -> Vec<Value>,
) -> Op {
    let ops = require_dialects(builder).expect("a plan checks this");
    let op = (ops.open)(builder, condition, types);
    for (region, holds) in op.regions(builder).to_vec().into_iter().zip([true, false]) {
        let block = region
            .entry(builder)
            .unwrap_or_else(|| region.add_block(builder));
        let inside = &mut builder.at(Position::End(block));
        let values = side(inside, holds);
        if holds || !values.is_empty() || block.first_op(inside).is_some() {
            (ops.close)(inside, &values)
        } else {
            block.erase(inside)
        }
    }
    op
}

/// Makes `op` run only if `condition` holds. Otherwise its users get what `otherwise` builds.
pub(crate) fn enclose(
    ir: &mut Ir,
    op: Op,
    condition: Value,
    otherwise: impl FnOnce(&mut Builder<'_>) -> Vec<Value>,
) -> Op {
    let results = op.results(ir).to_vec();
    let mut otherwise = Some(otherwise);
    let types: Vec<_> = op.results(ir).types(ir).collect();
    let guard = branch(
        &mut Builder::before(ir, op),
        condition,
        &types,
        |builder, holds| match otherwise.take_if(|_| !holds) {
            Some(otherwise) => otherwise(builder),
            None => results.clone(),
        },
    );
    let end = guard.region(ir, 0).terminator(ir);
    for (position, result) in results.into_iter().enumerate() {
        guard.result(ir, position).inherit_name(ir, result);
        result.replace_uses_if(ir, guard.result(ir, position), |_, operand| {
            operand.op != end
        });
    }
    op.move_to(ir, Position::Before(end));
    guard
}

/// The same, where its users get placeholders.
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

/// Whether running `stages` once more changes nothing, and they are short.
pub(crate) fn can_repeat(ir: &Ir, stages: &[Stage]) -> bool {
    let only_reads = |op: Op| {
        op.own_effects(ir).is_some_and(|effects| {
            effects
                .iter()
                .all(|effect| effect.kind == hir_core::interfaces::EffectKind::Read)
        })
    };
    let mut ops = stages.iter().flat_map(|stage| stage.region.walk(ir));
    ops.by_ref()
        .take(LONGEST_TEST)
        .all(|op| only_reads(op) && !op.may_not_end(ir))
        && ops.next().is_none()
}

/// Whether all of a loop's results are what it carries.
pub(crate) fn has_no_other_results(ir: &Ir, looping: Loop) -> bool {
    looping.results(ir).len() == looping.loop_results(ir).len()
}

/// Whether a loop's results are its inits if it never runs.
fn gives_only_its_state(ir: &Ir, looping: Loop) -> bool {
    has_no_other_results(ir, looping)
        && looping
            .loop_results(ir)
            .types(ir)
            .eq(looping.init_values(ir).types(ir))
}

/// Erases a counted loop whose counter is known to fail its first test, and says whether it could.
pub(crate) fn erase_unentered(ir: &mut Ir, looping: Loop) -> bool {
    let can_go = !looping.shape(ir).is_tested_at_bottom && gives_only_its_state(ir, looping);
    if can_go {
        looping.replace_with(ir, &looping.init_values(ir).to_vec());
    }
    can_go
}

/// Whether its counters are signless integers or indices, and its condition is an `i1`.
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

/// Why [`guard_loop`] cannot be used, if it cannot.
pub(crate) fn check(ir: &Ir, looping: Loop, shape: &LoopShape) -> Result<(), NoGuard> {
    require_dialects(ir)?;
    if !has_builtin_control(ir, looping, shape) {
        return Err(NoGuard::ForeignType);
    }
    match shape.exit(ir) {
        Some((exit, _)) if !can_repeat(ir, &shape.stages[..=exit]) => Err(NoGuard::TestHasEffects),
        Some(_) if has_no_other_results(ir, looping) && shape.takes_only_state(ir) => Ok(()),
        None if gives_only_its_state(ir, looping) && !looping.dimensions(ir).is_empty() => Ok(()),
        _ => Err(NoGuard::UnknownResults),
    }
}

/// Whether the first values of a counted loop's counters pass their tests.
pub(crate) fn entry_test(build: &mut Arithmetic<'_>, looping: Loop) -> Term {
    looping
        .dimensions(build)
        .iter()
        .fold(Term::boolean(true), |all, counter| {
            let CounterRange { start, bound } = build.range(counter);
            let enters = build.compare(counter.runs_while, start, bound);
            build.binary(IntOp::And, all, enters)
        })
}

/// Puts a loop behind the test of whether every stage of it will run. What is then put beside the loop is behind that test too.
pub(crate) fn guard_loop(ir: &mut Ir, looping: Loop) {
    let shape = looping.shape(ir);
    let mut skipped = looping.init_values(ir).to_vec();
    let mut build = Arithmetic::before(ir, *looping);
    let runs = match shape.exit(&build).zip(shape.exit_condition(&build)) {
        Some(((stage, exit), condition)) => {
            let mut mapping = Mapping::new();
            skipped = copy_stages(
                build.builder(),
                &shape.stages[..=stage],
                skipped,
                &mut mapping,
            );
            let condition = mapping.value(condition);
            if matches!(exit, Exit::When(_)) {
                build.not(condition)
            } else {
                condition.into()
            }
        }
        None => entry_test(&mut build, looping),
    };
    let runs = build.value(runs);
    enclose(ir, *looping, runs, |_| skipped);
}

/// The values that a bound is computed from.
pub(crate) fn values_of(bound: &Bound) -> Vec<Value> {
    match bound {
        Bound::Term(term) => term.as_value().into_iter().collect(),
        Bound::Affine(affine) => affine.operands.to_vec(),
    }
}
