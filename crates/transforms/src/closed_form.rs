//! Computes without a loop what the loop only counts.
//!
//! ```text
//! r = for i in 0..n (x = a) { x + d }   =>   r = a + (n > 0 ? n * d : 0)
//! ```
//!
//! The increment may also hold a multiple of the counter. All of it is modular arithmetic, so the
//! result is the same even if the sum wraps.

use hir_analysis::{Aliases, Linear};
use hir_core::interfaces::{Dimension, Loop, LoopLike};
use hir_core::number::IntOp;
use hir_core::number::Sign::{Signed, Unsigned};
use hir_core::{Arithmetic, Ir, Op, Result, Term, Type, Use, Value};
use hir_edit::{CounterArithmetic, CounterRange};
use hir_pass::{Pass, PassContext};

use crate::split::{build_sum, range_inputs, range_may_be_undefined};
use crate::{guard, loops_innermost_first};

/// The most ops that may lie between a carried value and its next value.
const LONGEST_UPDATE: usize = 16;

hir_pass::define! {
    /// Computes directly each result that a counted loop gets by adding an invariant, or a multiple
    /// of its counter, to a value that it does not use otherwise.
    pub struct LoopClosedForms = "loop-closed-forms" {}
}

impl Pass for LoopClosedForms {
    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        for looping in loops_innermost_first(ir, ir.root()) {
            let Some(counter) = plain_counter(ir, looping) else {
                continue;
            };
            let passed = looping.yielded_operands(ir);
            let mut kept = vec![true; passed.len()];
            for (position, &passed) in passed.iter().enumerate().rev() {
                if let Some(count) = Count::of(ir, looping, &counter, position, passed) {
                    context.did("closed forms", || {
                        looping.remark(ir, "computed a result without running this loop")
                    });
                    count.apply(ir, looping, &counter, passed);
                    kept[position] = false;
                }
            }
            if kept.contains(&false) {
                looping.retain_carried(ir, 0, &|position| kept[position]);
            }
        }
        Ok(())
    }
}

/// Returns the counter of a loop that runs its one stage once for each value of that counter.
fn plain_counter(ir: &Ir, looping: Loop) -> Option<Dimension> {
    if !looping.is_used(ir) {
        return None;
    }
    let shape = looping.shape(ir);
    let [counter] = &looping.dimensions(ir)[..] else {
        return None;
    };
    let is_plain = !shape.final_values(ir, *looping).is_empty()
        && shape.stages.len() == 1
        && !shape.is_parallel
        && !shape.is_tested_at_bottom
        && shape.exit(ir).is_none()
        && looping.can_change_carried(ir)
        && guard::check_control(ir, looping, &shape).is_ok()
        && looping.early_exit(ir).is_none()
        && looping.enclosing_symbol(ir).is_none();
    is_plain.then(|| counter.clone())
}

/// A loop-carried value that only counts.
struct Count {
    position: usize,
    /// The ops that compute the next value.
    update: Vec<Op>,
    /// The invariant part of the increment.
    increment: Linear,
    /// The multiple of the counter in the increment.
    factor: i64,
    /// The op before which the total is computed.
    anchor: Op,
}

impl Count {
    /// Recognises the carried value at `position`, whose next value the operand `passed` is.
    fn of(
        ir: &Ir,
        looping: Loop,
        counter: &Dimension,
        position: usize,
        passed: Use,
    ) -> Option<Self> {
        let argument = looping.region_iter_args(ir).get(position)?;
        let ty = argument.ty(ir);
        let fits =
            |ty: Type| Arithmetic::supports(ty) && (Some(2)..=Some(64)).contains(&ty.width());
        let can_convert = |from: Type| fits(from) && Arithmetic::can_mix(ir, from, ty);
        if !fits(ty) {
            return None;
        }
        let update = update_of(ir, argument, passed)?;
        if !can_convert(counter.ty) || !looping.loop_results(ir).at(position).is_used(ir) {
            return None;
        }

        let mut aliases = Aliases::new(None);
        let next = aliases.ranges.as_wrapping_sum(ir, passed.get(ir));
        let mut increment = next.plus(-1, &Linear::value(argument))?;
        let mut factor = 0;
        if let Some(at) = increment
            .terms
            .iter()
            .position(|&(value, _)| Some(value) == counter.variable)
        {
            factor = increment.terms.remove(at).1;
        }
        let is_invariant = increment.terms.iter().all(|&(value, _)| {
            looping.is_defined_outside_of_loop(ir, value) && can_convert(value.ty(ir))
        });
        // A sum reads the counter as signed, and an unsigned counter may wrap when it is read so.
        if !is_invariant || factor != 0 && counter.sign() == Unsigned && counter.ty != ty {
            return None;
        }
        let anchor = anchor_for(ir, looping, counter, &increment, &aliases)?;
        Some(Self {
            position,
            update,
            increment,
            factor,
            anchor,
        })
    }

    /// Computes the result before the loop, and leaves the carried value unused.
    fn apply(self, ir: &mut Ir, looping: Loop, counter: &Dimension, passed: Use) {
        let init = looping.init_values(ir).at(self.position);
        let ty = init.ty(ir);
        let total = self.build_total(&mut Arithmetic::before(ir, self.anchor), counter, ty);
        let mut build = Arithmetic::before(ir, *looping);
        let result = build.binary(IntOp::Add, init, total);
        let result = build.value(result);
        looping
            .loop_results(ir)
            .at(self.position)
            .replace_uses(ir, result);

        passed.set(ir, init);
        ir.erase_all(&self.update);
    }

    /// Builds the sum of the increments of all iterations.
    fn build_total(&self, build: &mut Arithmetic<'_>, counter: &Dimension, ty: Type) -> Term {
        let CounterRange { start, bound } = build.range(counter);
        let last = build.last_iteration(counter);
        let trips = build.cast(last, ty, Unsigned);
        let trips = build.binary(IntOp::Add, trips, Term::integer(ty, 1));
        let increment = build_sum(build, &self.increment, ty);
        let mut total = build.binary(IntOp::Mul, trips, increment);
        if self.factor != 0 {
            let first = build.cast(start, ty, Signed);
            let starts = build.binary(IntOp::Mul, trips, first);
            let stride = build.stride(counter);
            let stride = build.cast(stride, ty, Unsigned);
            let steps = triangular_number(build, last, ty);
            let distances = build.binary(IntOp::Mul, steps, stride);
            let counters = build.binary(counter.forward(), starts, distances);
            let scaled = build.binary(IntOp::Mul, counters, Term::integer(ty, self.factor));
            total = build.binary(IntOp::Add, total, scaled);
        }
        // A zero-trip loop adds nothing, even if the increment is poison.
        let runs = build.compare(counter.runs_while, start, bound);
        build.select(runs, total, Term::integer(ty, 0))
    }
}

/// Builds `0 + 1 + ... + last` in the type `ty`. Whichever of `last` and `last + 1` is even is
/// halved before the product can wrap.
fn triangular_number(build: &mut Arithmetic<'_>, last: Term, ty: Type) -> Term {
    let one = Term::integer(last.ty(build), 1);
    let lower_half = build.binary(IntOp::ShiftRight(Unsigned), last, one);
    let half = build.binary(IntOp::Sub, last, lower_half);
    let odd = build.binary(IntOp::Or, last, one);
    let half = build.cast(half, ty, Unsigned);
    let odd = build.cast(odd, ty, Unsigned);
    build.binary(IntOp::Mul, half, odd)
}

/// Returns the ops that use the carried value `argument`, if they serve only the operand `passed`.
fn update_of(ir: &Ir, argument: Value, passed: Use) -> Option<Vec<Op>> {
    let mut update = Vec::new();
    let mut pending = vec![argument];
    while let Some(value) = pending.pop() {
        for operand in value.uses(ir) {
            if operand == passed || update.contains(&operand.op) {
                continue;
            }
            if update.len() == LONGEST_UPDATE || !operand.op.is_speculatable(ir) {
                return None;
            }
            update.push(operand.op);
            pending.extend(operand.op.results(ir));
        }
    }
    Some(update)
}

/// Returns the outermost loop before which the total can be computed. The loops that this passes
/// then see an invariant increment in their turn.
fn anchor_for(
    ir: &Ir,
    looping: Loop,
    counter: &Dimension,
    increment: &Linear,
    aliases: &Aliases<'_>,
) -> Option<Op> {
    let may_trap = range_may_be_undefined(counter);
    let step = counter.step.as_value();
    let mut inputs = range_inputs(counter);
    inputs.extend(increment.terms.iter().map(|&(value, _)| value));
    let can_compute_before = |&op: &Op| {
        op.interface::<Loop>(ir).is_some()
            && (op == *looping || !may_trap)
            && !inputs.iter().any(|value| value.is_defined_inside(ir, op))
            // The step becomes a divisor.
            && !step.is_some_and(|step| aliases.may_be_poison_before(ir, step, op))
    };
    std::iter::once(*looping)
        .chain(looping.ancestors(ir))
        .take_while(can_compute_before)
        .last()
}
