//! Lets edits treat the final value of a counter as one more loop-carried value.

use hir_core::interfaces::{Control, Counter, ExitKind, Loop, LoopLike, Step};
use hir_core::number::IntOp;
use hir_core::{Arithmetic, Ir, Term, Value};

use crate::entry::{operand, results_from_finals};
use crate::pass_last;

/// Returns the loop's counter and the result that holds its final value, if that is used.
fn used_final_counter(ir: &Ir, looping: Loop) -> Option<(Counter, Value)> {
    let shape = looping.shape(ir);
    let result = shape.final_counter?.values(ir, *looping).get(0)?;
    match shape.control {
        Control::Counted(counter) if result.is_used(ir) => Some((counter, result)),
        _ => None,
    }
}

/// Whether [`carry_final_counter`] works for this loop.
pub fn can_carry_final_counter(ir: &Ir, looping: Loop) -> bool {
    used_final_counter(ir, looping).is_none_or(|(_, result)| {
        looping.can_change_carried(ir) && Arithmetic::can_build(ir, result.ty(ir))
    })
}

/// Makes the users of the loop's final counter, if it has any, use a new loop-carried value. That
/// value keeps its meaning when the loop's range is divided or its step is changed.
///
/// # Panics
///
/// If the loop does not verify, or [`can_carry_final_counter`] is false.
pub fn carry_final_counter(ir: &mut Ir, looping: Loop) {
    let Some((counter, result)) = used_final_counter(ir, looping) else {
        return;
    };
    looping.add_carried(ir, &[operand(ir, looping, counter.start)]);
    let shape = looping.shape(ir);
    let first_op = shape.stages[0].region.block(ir).first_op(ir);
    let mut build = Arithmetic::before(ir, first_op.expect("a stage has a terminator"));
    let next = next_value(&mut build, looping, counter, counter.variable);
    let next = build.value(next);

    shape.stages[0].pass_last(ir, &[next]);
    for exit in looping.own_exits(ir) {
        let passed = match exit.exit_kind(ir) {
            ExitKind::Leave => counter.variable,
            ExitKind::Continue => next,
        };
        pass_last(ir, exit, &[passed]);
    }
    let finals = looping.loop_results(ir);
    result.replace_uses(ir, finals.at(finals.len() - 1));
}

/// Builds the value that the loop's counter takes after `current`, in wrapping arithmetic.
pub(crate) fn next_value(
    build: &mut Arithmetic<'_>,
    looping: Loop,
    counter: Counter,
    current: Value,
) -> Term {
    match counter.step {
        Step::Constant(amount) => build.binary(
            IntOp::Add,
            current,
            Term::integer(current.ty(build), amount),
        ),
        Step::Add(field) | Step::EitherSign(field) => {
            build.binary(IntOp::Add, current, operand(build, looping, field))
        }
        Step::Subtract(field) => build.binary(IntOp::Sub, current, operand(build, looping, field)),
    }
}

/// Replaces the loop with the final values of what it carries. Its final counter must be unused.
pub fn replace_with_finals(ir: &mut Ir, looping: Loop, finals: Vec<Value>) {
    let results = results_from_finals(ir, looping, finals);
    looping.replace_with(ir, &results);
}
