//! Peels the first iteration of a loop in which a loop-carried flag differs only there.
//!
//! ```text
//! for i (first = true) { if first { a } else { b }; yield false }
//!   =>   a;  for i from the second { b }
//! ```

use hir_analysis::{Interval, Ranges, find_convergent};
use hir_core::interfaces::{Exit, Loop, LoopLike, LoopShape};
use hir_core::{Arithmetic, Builder, Ir, Mapping, Term, Value};
use hir_edit::{AffineArithmetic, CounterArithmetic, copy_stages};
use hir_pass::PassContext;

use super::chain::check_can_chain;
use super::fence::at_every_width;
use super::find::decides_something;
use super::points::advance;
use super::splittable::Splittable;
use crate::{Budget, cleanup, guard};

const PEELED: &str = "peeled the first iteration, in which a flag differs";

/// A loop-carried value that decides something, and is invariant from the second iteration on.
struct Flag {
    /// The position among the loop-carried values.
    position: usize,
    /// The block argument that holds the flag.
    argument: Value,
    /// The value that every iteration passes on.
    next: Value,
}

/// Whether `argument` decides something in the first stage, or in a later one that receives it.
fn decides_in_some_stage(ir: &Ir, shape: &LoopShape, mut argument: Value) -> bool {
    for pair in shape.stages.windows(2) {
        let Some(field) = pair[0].passed else {
            break;
        };
        let terminator = pair[0].region.terminator(ir);
        let passed = field.range(ir, terminator);
        let position = argument
            .uses(ir)
            .filter(|operand| operand.op == terminator && passed.contains(&operand.position))
            .map(|operand| operand.position - passed.start)
            .min();
        match position.and_then(|position| pair[1].state(ir).get(position)) {
            Some(received) if !decides_something(ir, argument) => argument = received,
            _ => break,
        }
    }
    decides_something(ir, argument)
}

fn find_flags(ir: &Ir, looping: Loop) -> Vec<Flag> {
    let shape = looping.shape(ir);
    let carried = shape.stages[0]
        .state(ir)
        .zip(shape.last_stage().next_state(ir));
    let mut exits = looping.own_exits(ir);
    exits.retain(|exit| !exit.ends(ir, *looping));
    let mut flags = Vec::new();
    for (position, (argument, next)) in carried.enumerate() {
        if decides_in_some_stage(ir, &shape, argument)
            && exits.iter().all(|exit| exit.operand(ir, position) == next)
            && (next.constant(ir).is_some() || looping.is_defined_outside_of_loop(ir, next))
        {
            flags.push(Flag {
                position,
                argument,
                next,
            });
        }
    }
    flags
}

/// Peels the first iteration if the loop has flags, and returns the loop that runs the others.
pub(super) fn peel_for_flags(
    ir: &mut Ir,
    target: &Splittable,
    ranges: &mut Ranges,
    context: &mut PassContext<'_>,
) -> Option<Loop> {
    let looping = target.looping;
    let flags = find_flags(ir, looping);
    if flags.is_empty()
        || target.recognised.is_some()
        || ranges
            .most_trips(ir, looping)
            .is_some_and(|trips| trips < 2)
    {
        return None;
    }
    let values = target.values_at_each_width(ir, ranges);
    let can_step = at_every_width(ir, ranges, &values, |values, ranges| {
        target.stays_within(values, target.steppable_values(ranges))
    });
    if !can_step {
        return None;
    }

    let price = Budget::of(context, ir).price(ir, *looping, 1).ok()?;
    let points = target.build_points(ir, &[], |build| {
        match second_value(build, target, &values) {
            Some(point) => vec![point.into()],
            None => Vec::new(),
        }
    });
    let points = points.ok()?;
    if points.is_empty() {
        return None;
    }
    let rest = target.split(ir, &points).ok()?.pop()?;
    Budget::of(context, ir).pay(price);
    context.did("loops split", || looping.remark(ir, PEELED));

    for flag in flags {
        let init = looping.init_values(ir).at(flag.position);
        flag.argument.replace_uses(ir, init);
        // A constant may be defined inside the first part, so the rest gets its own.
        let next = flag
            .next
            .constant(ir)
            .map_or(flag.next.into(), Term::Constant);
        if let Some(next) = next.materialize(&mut Builder::before(ir, *rest.looping)) {
            rest.mapping.value(flag.argument).replace_uses(ir, next);
        }
    }
    cleanup::simplify(ir, *looping);
    Some(rest.looping)
}

/// Peels the first iteration of a while loop that has flags. The loop needs no counter.
pub(super) fn peel_while_for_flags(ir: &mut Ir, looping: Loop, context: &mut PassContext<'_>) {
    let shape = looping.shape(ir);
    let (Some((exit_stage, exit)), Some(condition)) = (shape.exit(ir), shape.exit_condition(ir))
    else {
        return;
    };
    let calls = context.snapshot().get();
    let can_peel = shape.takes_only_state(ir)
        && !find_flags(ir, looping).is_empty()
        && looping.exits(ir).is_empty()
        && check_can_chain(ir, looping, &shape, calls).is_ok()
        && guard::check_can_branch(ir, looping, &shape).is_ok()
        && find_convergent(ir, *looping, calls).is_none();
    if !can_peel || Budget::of(context, ir).spend(ir, *looping, 1).is_err() {
        return;
    }
    context.did("loops split", || looping.remark(ir, PEELED));

    let (until_test, after_test) = shape.stages.split_at(exit_stage + 1);
    let inits = looping.init_values(ir).to_vec();
    let mut mapping = Mapping::new();
    let mut build = Arithmetic::before(ir, *looping);
    let passed = copy_stages(build.builder(), until_test, inits, &mut mapping);
    let goes_on = match exit {
        Exit::When(_) => build.not(mapping.value(condition)),
        Exit::Unless(_) => mapping.value(condition).into(),
    };
    let goes_on = build.value(goes_on);
    let guard = hir_edit::enclose(ir, *looping, goes_on, |_| passed.clone());
    let state = copy_stages(
        &mut Builder::before(ir, *looping),
        after_test,
        passed,
        &mut mapping,
    );
    looping.set_init_values(ir, &state);
    cleanup::simplify(ir, guard);
}

/// Builds the value of the counter in the second iteration, or else a value that it never reaches.
fn second_value(
    build: &mut Arithmetic<'_>,
    target: &Splittable,
    values: &[Interval],
) -> Option<Term> {
    let counter = &target.counter;
    let start = build.bound(&counter.start, counter.later());
    let stride = build.stride(counter);
    if start.constant_int(build).is_some() && stride.constant_int(build).is_some() {
        let second = build.binary(counter.forward(), start, stride);
        let does_not_wrap = build.compare(counter.runs_while.strict(), start, second);
        if does_not_wrap
            .constant_int(build)
            .is_some_and(|bit| !bit.is_zero())
        {
            return Some(second);
        }
    }
    let horizon = target.horizon(build, counter.ty, values)?;
    let horizon = horizon.build(build, counter);
    Some(advance(build, counter, start, stride, horizon))
}
