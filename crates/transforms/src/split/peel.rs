//! Peeling: splitting off iterations at either end, and writing each out behind its own test.

use hir_analysis::{CallEffects, Ranges};
use hir_core::interfaces::{Bound, Dimension, Loop};
use hir_core::number::IntOp;
use hir_core::number::Sign::Unsigned;
use hir_core::{Arithmetic, Ir, Result, Term};
use hir_edit::{AffineArithmetic, CounterArithmetic};
use hir_pass::{Pass, PassContext, Snapshot};

use super::conditional::{self, Form};
use super::points::step_on;
use super::refusal::Refusal;
use super::splittable::{Splittable, erase_if_empty};
use crate::normalize::normalize;
use crate::{Budget, guard, loops_innermost_first, remark_at};

hir_pass::define! {
    /// Takes the first and the last iterations out of each loop.
    pub struct LoopPeel = "loop-peel" {
        /// How many iterations to take from the start.
        front: usize = 1,
        /// How many iterations to take from the end.
        back: usize = 0,
    }
}

/// Builds the value of the counter after `steps` steps.
pub(super) fn value_after(build: &mut Arithmetic<'_>, counter: &Dimension, steps: Term) -> Term {
    let start = build.bound(&counter.start, counter.later());
    let stride = build.stride(counter);
    let distance = build.binary(IntOp::Mul, steps, stride);
    build.binary(counter.forward(), start, distance)
}

/// Turns a counted loop that runs at most once into a conditional, where that is possible.
fn straighten(ir: &mut Ir, looping: Loop) {
    let shape = looping.shape(ir);
    let dimensions = looping.dimensions(ir);
    let [counter] = &dimensions[..] else { return };
    if erase_if_empty(ir, looping) || shape.is_parallel || counter.start.as_term().is_none() {
        return;
    }
    if !Ranges::default().is_known_to_run(ir, looping) {
        if guard::check_can_guard(ir, looping, &shape).is_err() {
            return;
        }
        guard::guard_loop(ir, looping);
    }
    hir_edit::inline_first_iteration(ir, looping);
}

impl LoopPeel {
    /// Peels one loop, and returns the loop that runs the remaining iterations.
    ///
    /// # Errors
    ///
    /// Declines if the loop never runs, the copies exceed `budget`, or the loop cannot be split.
    pub fn peel(
        &self,
        ir: &mut Ir,
        target: &Splittable,
        budget: &mut Budget,
    ) -> Result<Loop, Refusal> {
        let looping = target.looping;
        if target.counter.trip_count(ir) == Some(0)
            && target.recognised.is_none()
            && !looping.shape(ir).is_tested_at_bottom
        {
            return Err(Refusal::TooShort);
        }

        let price = budget.price(ir, *looping, self.front.saturating_add(self.back))?;
        let points = target.build_points(ir, &[], |build| self.points(build, &target.counter))?;
        budget.pay(price);

        // The form of a while loop, if its counter does not wrap.
        let form = target
            .recognised
            .as_ref()
            .filter(|recognised| !recognised.induction.may_wrap(ir, &mut Ranges::default()))
            .map(|recognised| recognised.form);
        let parts = target.split(ir, &points)?;

        // The last value of an inclusive range may be one that no point can pass. Even so, a peeled
        // part runs at most once.
        for (position, part) in parts.iter().enumerate() {
            if position == self.front {
                continue;
            }
            if let Some(form) = form
                && (form == Form::TestAtTop || position < self.front)
            {
                conditional::straighten(ir, part.looping, form);
            } else {
                straighten(ir, part.looping);
            }
        }
        Ok(parts[self.front].looping)
    }

    /// Builds a point after each of the first iterations, and one before each of the last.
    fn points(&self, build: &mut Arithmetic<'_>, counter: &Dimension) -> Vec<Bound> {
        let mut points = Vec::new();
        let mut point = build.bound(&counter.start, counter.later());
        let stride = build.stride(counter);
        for _ in 0..self.front {
            point = step_on(build, counter, point, stride);
            points.push(point.into());
        }
        if self.back == 0 {
            return points;
        }

        let one = Term::integer(counter.ty, 1);
        let mut steps = build.last_iteration(counter);
        for taken in 0..self.back {
            if taken > 0 {
                // Go back one iteration, but not past the first.
                let positive = build.binary(IntOp::Max(Unsigned), steps, one);
                steps = build.binary(IntOp::Sub, positive, one);
            }
            points.insert(self.front, value_after(build, counter, steps).into());
        }
        points
    }
}

impl Pass for LoopPeel {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        snapshot.require::<CallEffects>(module);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        if self.front == 0 && self.back == 0 {
            return Ok(());
        }
        for original in loops_innermost_first(ir, ir.root()) {
            for looping in normalize(ir, original, context) {
                let remark = remark_at(looping.location(ir));
                let target = Splittable::with_calls(ir, looping, 0, context.snapshot().get());
                match target.and_then(|target| self.peel(ir, &target, Budget::of(context, ir))) {
                    Ok(_) => context.did("loops peeled", || remark("peeled".into())),
                    Err(refusal) => {
                        context.declined(|| remark(format!("this loop is not peeled: {refusal}")))
                    }
                }
            }
        }
        Ok(())
    }
}
