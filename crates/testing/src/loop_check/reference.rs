//! The `scf.while` that a shape describes.

use hir_core::prelude::*;
use hir_core::{Arithmetic, Mapping};
use hir_edit::{CounterArithmetic, CounterRange, copy_stages};
use hir_scf::While;

/// Replaces a loop with what its shape says that it does, and returns that in words. A parallel loop is left as it is.
pub(super) fn replace(ir: &mut Ir, looping: Loop) -> Option<String> {
    let shape = looping.shape(ir);
    let inits = looping.init_values(ir).to_vec();
    let (claim, results) = match (shape.exit(ir), &looping.dimensions(ir)[..]) {
        (Some((stage, exit)), _) => {
            let when = matches!(exit, Exit::When(_));
            (
                format!("the loop is left after region #{stage} when the condition is {when}"),
                conditional(ir, looping, &shape, &inits),
            )
        }
        (_, [counter]) if !shape.is_parallel => {
            let step = counter
                .step
                .constant_int(ir)
                .map_or("its step".into(), Int::to_string);
            let moves = if counter.is_subtracted {
                "minus"
            } else {
                "plus"
            };
            let test = counter.runs_while.keyword();
            (
                format!("the counter goes {moves} {step} while 'counter {test} bound'"),
                counted(ir, looping, &shape, counter, &inits),
            )
        }
        _ => return None,
    };
    looping
        .loop_results(ir)
        .to_vec()
        .into_iter()
        .zip(results)
        .for_each(|(result, value)| result.replace_uses(ir, value));
    (!looping.is_used(ir)).then(|| looping.erase(ir))?;
    Some(claim + ", and that carried values keep their order from the operands to the results")
}

fn conditional(ir: &mut Ir, looping: Loop, shape: &LoopShape, inits: &[Value]) -> Vec<Value> {
    let (stage, exit) = shape.exit(ir).expect("the loop is conditional");
    let condition = exit
        .condition()
        .values(ir, shape.stages[stage].region.terminator(ir))
        .at(0);
    let (until_test, after_test) = shape.stages.split_at(stage + 1);
    let types = looping.loop_results(ir).types(ir).collect::<Vec<_>>();
    let test = |builder: &mut Builder<'_>, state: &[Value]| {
        let mut mapping = Mapping::new();
        let forwarded = copy_stages(builder, until_test, state.to_vec(), &mut mapping);
        let mut build = Arithmetic::new(builder);
        let goes_on = build.binary(
            IntOp::Xor,
            mapping.value(condition),
            Term::boolean(matches!(exit, Exit::When(_))),
        );
        (build.value(goes_on), forwarded)
    };
    let rest = |builder: &mut Builder<'_>, state: &[Value]| {
        copy_stages(builder, after_test, state.to_vec(), &mut Mapping::new())
    };
    While::build_with(
        &mut Builder::before(ir, *looping),
        inits,
        &types,
        test,
        rest,
    )
    .finals(ir)
    .to_vec()
}

/// Carries whether there is another iteration, then the counter, then the loop's own values.
fn counted(
    ir: &mut Ir,
    looping: Loop,
    shape: &LoopShape,
    counter: &Dimension,
    inits: &[Value],
) -> Vec<Value> {
    let mut build = Arithmetic::before(ir, *looping);
    let CounterRange { start, bound } = build.range(counter);
    let enters = if shape.is_tested_at_bottom {
        Term::boolean(true)
    } else {
        build.compare(counter.runs_while, start, bound)
    };
    let inits = [&[enters, start].map(|term| build.value(term)), inits].concat();
    let types: Vec<_> = inits.iter().map(|init| init.ty(&build)).collect();
    let body = |builder: &mut Builder<'_>, state: &[Value]| {
        let mut mapping: Mapping = counter
            .variable
            .map(|variable| (variable, state[1]))
            .into_iter()
            .collect();
        let passed = copy_stages(builder, &shape.stages, state[2..].to_vec(), &mut mapping);
        let mut build = Arithmetic::new(builder);
        let next = build.binary(
            if counter.is_subtracted {
                IntOp::Sub
            } else {
                IntOp::Add
            },
            state[1],
            counter.step,
        );
        let has_moved_on = build.compare(counter.runs_while.strict(), state[1], next);
        let passes = build.compare(counter.runs_while, next, bound);
        let goes_on = build.binary(IntOp::And, has_moved_on, passes);
        [goes_on, next]
            .map(|term| build.value(term))
            .into_iter()
            .chain(passed)
            .collect()
    };
    While::build_with(
        build.builder(),
        &inits,
        &types,
        |_, state| (state[0], state.to_vec()),
        body,
    )
    .finals(ir)
    .slice(2..)
    .to_vec()
}
