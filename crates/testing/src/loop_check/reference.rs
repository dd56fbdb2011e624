//! Builds the `scf.while` that a loop's shape describes, as a reference to compare the op with.

use hir_core::prelude::*;
use hir_core::{Arithmetic, Mapping};
use hir_edit::{CounterArithmetic, CounterRange, copy_stages};
use hir_scf::While;

// The state of the reference for a counted loop: whether another iteration runs, the induction
// variable, and then the loop's own carried values.
const GOES_ON: usize = 0;
const COUNTER: usize = 1;
const FIRST_CARRIED: usize = 2;

/// Replaces a loop with the `scf.while` that its shape describes, and returns that shape in words.
///
/// Returns `None` for a loop that is parallel or has several induction variables, and for one with
/// a used result that its shape does not describe.
pub(super) fn replace(ir: &mut Ir, looping: Loop) -> Option<String> {
    let shape = looping.shape(ir);
    let inits = looping.init_values(ir).to_vec();
    let (claim, results) = match (shape.exit(ir), &looping.dimensions(ir)[..]) {
        (Some((stage, exit)), _) => {
            let when = matches!(exit, Exit::When(_));
            let claim =
                format!("the loop is left after region #{stage} when the condition is {when}");
            (claim, build_conditional(ir, looping, &shape, &inits))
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
            let claim = format!("the counter goes {moves} {step} while 'counter {test} bound'");
            (claim, build_counted(ir, looping, &shape, counter, &inits))
        }
        _ => return None,
    };

    let old_results = looping.loop_results(ir).to_vec();
    for (old, new) in old_results.into_iter().zip(results) {
        old.replace_uses(ir, new);
    }
    if looping.is_used(ir) {
        return None;
    }
    looping.erase(ir);
    Some(claim + ", and that carried values keep their order from the operands to the results")
}

/// Builds the reference for a loop that exits on a condition, and returns its results.
fn build_conditional(ir: &mut Ir, looping: Loop, shape: &LoopShape, inits: &[Value]) -> Vec<Value> {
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
        let exits_if_true = Term::boolean(matches!(exit, Exit::When(_)));
        let goes_on = build.binary(IntOp::Xor, mapping.value(condition), exits_if_true);
        (build.value(goes_on), forwarded)
    };
    let rest = |builder: &mut Builder<'_>, state: &[Value]| {
        copy_stages(builder, after_test, state.to_vec(), &mut Mapping::new())
    };
    let mut builder = Builder::before(ir, *looping);
    let reference = While::build_with(&mut builder, inits, &types, test, rest);
    reference.finals(ir).to_vec()
}

/// Builds the reference for a counted loop, and returns the finals of the loop's carried values.
fn build_counted(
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
    let control = [build.value(enters), build.value(start)];
    let inits = [&control, inits].concat();
    let types: Vec<_> = inits.iter().map(|init| init.ty(&build)).collect();

    let test = |_: &mut Builder<'_>, state: &[Value]| (state[GOES_ON], state.to_vec());
    let body = |builder: &mut Builder<'_>, state: &[Value]| {
        let current = state[COUNTER];
        let mut mapping: Mapping = counter
            .variable
            .iter()
            .map(|&variable| (variable, current))
            .collect();
        let carried = copy_stages(
            builder,
            &shape.stages,
            state[FIRST_CARRIED..].to_vec(),
            &mut mapping,
        );

        let mut build = Arithmetic::new(builder);
        let advance = if counter.is_subtracted {
            IntOp::Sub
        } else {
            IntOp::Add
        };
        let next = build.binary(advance, current, counter.step);
        let has_advanced = build.compare(counter.runs_while.strict(), current, next);
        let is_in_range = build.compare(counter.runs_while, next, bound);
        let goes_on = build.binary(IntOp::And, has_advanced, is_in_range);
        let control = [build.value(goes_on), build.value(next)];
        control.into_iter().chain(carried).collect()
    };
    let reference = While::build_with(build.builder(), &inits, &types, test, body);
    reference.finals(ir).slice(FIRST_CARRIED..).to_vec()
}
