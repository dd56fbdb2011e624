//! Unrolling: a main loop runs several iterations at a time, and a remainder loop runs the rest.
//!
//! The main loop gets a larger step where that is possible and cannot overflow. Otherwise it runs
//! fewer times with its own step, and the original counter is computed from its counter.

use hir_analysis::CallEffects;
use hir_core::interfaces::{Bound, Control, Dimension, ExitKind, Loop};
use hir_core::number::Sign::{Signed, Unsigned};
use hir_core::number::{BigInt, Int, IntOp, Predicate};
use hir_core::{Arithmetic, Ir, Result, Term};
use hir_edit::{AffineArithmetic, CounterArithmetic, CounterRange};
use hir_pass::{Pass, PassContext, Snapshot};

use super::chain::Skipping;
use super::copier::{BodyCopier, has_restricted_use};
use super::full_unroll::{FullUnroll, MOST_MILLION_OPS, unroll_all};
use super::peel::value_after;
use super::refusal::Refusal;
use super::splittable::{Splittable, erase_if_empty};
use crate::guard::NoGuard;
use crate::normalize::normalize;
use crate::{Budget, innermost_loops, remark_at};

hir_pass::define! {
    /// Makes each innermost counted loop do several iterations at a time.
    pub struct LoopUnroll = "loop-unroll" {
        /// How many iterations to run at a time.
        factor: u32 = 4,
        /// Replace every loop whose trip count is known, or becomes known, with all its iterations
        /// instead.
        full: bool = false,
        /// With 'full', fail if a function would get more than this many million ops.
        max_million_ops: u32 = MOST_MILLION_OPS,
    }
}

impl Pass for LoopUnroll {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        snapshot.require::<CallEffects>(module);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        if self.full {
            return unroll_all(ir, self.max_million_ops, context);
        }
        for looping in innermost_loops(ir, ir.root()) {
            self.unroll_and_remark(ir, looping, context);
        }
        Ok(())
    }
}

/// How the main loop comes to run once for each group of iterations.
#[derive(Clone, Copy)]
enum Stepping {
    /// The loop gets this step, which is the original step times the factor.
    Scaled(Term),
    /// The loop keeps its step and stops early. The original counter is computed in its body.
    Renumbered,
}

impl LoopUnroll {
    /// Unrolls `looping` by the factor, in its normal form, and says how that went.
    pub(crate) fn unroll_and_remark(
        &self,
        ir: &mut Ir,
        looping: Loop,
        context: &mut PassContext<'_>,
    ) {
        if self.factor <= 1 {
            return;
        }
        let loops = match looping.shape(ir).control {
            Control::Endless => vec![looping],
            _ => normalize(ir, looping, context),
        };
        for looping in loops {
            let remark = remark_at(looping.location(ir));
            let target = Splittable::with_calls(ir, looping, 0, context.snapshot().get());
            match target.and_then(|target| self.unroll(ir, &target, Budget::of(context, ir))) {
                Ok(()) => context.did("loops unrolled", || remark("unrolled".into())),
                Err(refusal) => {
                    context.declined(|| remark(format!("this loop is not unrolled: {refusal}")))
                }
            }
        }
    }

    /// Unrolls one loop.
    ///
    /// # Errors
    ///
    /// Declines unless the loop is sequential and counted, has its test at the top, and has a range
    /// that suits the options. Also declines if the copies exceed `budget`.
    pub fn unroll(
        &self,
        ir: &mut Ir,
        target: &Splittable,
        budget: &mut Budget,
    ) -> Result<(), Refusal> {
        if self.full {
            let plan = FullUnroll::plan(ir, target.looping, None)?;
            budget.spend(ir, *target.looping, plan.copies().saturating_sub(1))?;
            plan.apply(ir);
            return Ok(());
        }
        let shape = target.looping.shape(ir);
        if target.recognised.is_some()
            || shape.is_parallel
            || shape.is_tested_at_bottom
            || shape.stages.len() > 1
        {
            return Err(Refusal::ByLoop(
                "it is not a sequential counted loop with its test at the top",
            ));
        }
        self.unroll_by_factor(ir, target, budget)
    }

    /// Splits the loop into a main loop, whose body is repeated `factor` times, and a remainder
    /// loop. Charges the growth to `budget`.
    fn unroll_by_factor(
        &self,
        ir: &mut Ir,
        target: &Splittable,
        budget: &mut Budget,
    ) -> Result<(), Refusal> {
        let main = target.looping;
        let counter = &target.counter;
        let stage = main.shape(ir).stages[0];
        if stage.region.terminator(ir).operands(ir).len() > stage.next_state(ir).len() {
            return Err(Refusal::ByLoop(
                "its body ends with values that its shape does not explain",
            ));
        }
        let stepping = self.stepping(ir, target)?;
        let continues = hir_edit::own_exits_of_kind(ir, main, ExitKind::Continue);
        hir_edit::check_can_remove(ir, main, &continues).map_err(NoGuard::from)?;
        let price = budget.price(ir, *main, self.factor as usize)?;
        let points = target.build_points(ir, &[], |build| self.points(build, counter, stepping))?;
        budget.pay(price);

        // A `continue` would skip the other iterations of its group. A `break` may stay.
        hir_edit::carry_final_counter(ir, main);
        hir_edit::end_iteration_at(ir, main, &continues);
        let parts = target.split(ir, &points)?;
        let remainder = parts[parts.len() - 1].looping;
        match stepping {
            Stepping::Scaled(step) => {
                hir_edit::set_step(&mut Arithmetic::before(ir, *main), main, step);
            }
            Stepping::Renumbered => {
                // The main loop also does the work of the middle part.
                let middle = parts[1].looping;
                middle.replace_with(ir, &hir_edit::results_of_zero_trips(ir, middle));
            }
        }
        self.widen_body(ir, main, remainder, counter, stepping);
        erase_if_empty(ir, remainder);
        Ok(())
    }

    /// Decides how the main loop steps, or declines to unroll by the factor.
    fn stepping(&self, ir: &Ir, target: &Splittable) -> Result<Stepping, Refusal> {
        let counter = &target.counter;
        // A counter is an integer or an index, and so has a width.
        let least_width = counter.ty.width_given(ir.index_width().least());
        let greatest = Int::max(least_width.unwrap_or_default(), Signed).to_big(Signed);
        if BigInt::from(self.factor) > greatest
            || counter
                .trip_count(ir)
                .is_some_and(|trips| trips < self.factor.into())
        {
            return Err(Refusal::TooShort);
        }

        if let Some(step) = counter.step.constant_int(ir) {
            let scaled = step.to_big(Signed) * self.factor;
            if scaled.magnitude() <= greatest.magnitude()
                && hir_edit::can_set_step(ir, target.looping)
            {
                let scaled = Int::from_big(counter.ty.width().unwrap_or_default(), &scaled);
                return Ok(Stepping::Scaled(Term::from_int(counter.ty, &scaled)));
            }
        }
        if has_restricted_use(ir, counter) {
            return Err(Refusal::MayWrap);
        }
        Ok(Stepping::Renumbered)
    }

    /// Builds the point at which the remainder loop starts. A renumbered main loop stops at an
    /// earlier point, which then comes first: one step from the start for each group.
    fn points(
        &self,
        build: &mut Arithmetic<'_>,
        counter: &Dimension,
        stepping: Stepping,
    ) -> Vec<Bound> {
        let groups = self.count_groups(build, counter);
        let factor = Term::integer(counter.ty, self.factor.into());
        let grouped_iterations = build.binary(IntOp::Mul, groups, factor);
        let renumbered_end = value_after(build, counter, groups);
        let remainder_start = value_after(build, counter, grouped_iterations);
        match stepping {
            Stepping::Scaled(_) => vec![remainder_start.into()],
            Stepping::Renumbered => vec![renumbered_end.into(), remainder_start.into()],
        }
    }

    /// Builds the number of whole groups of iterations, which is the main loop's trip count.
    fn count_groups(&self, build: &mut Arithmetic<'_>, counter: &Dimension) -> Term {
        let zero = Term::integer(counter.ty, 0);
        let one = Term::integer(counter.ty, 1);
        let factor = Term::integer(counter.ty, self.factor.into());
        let CounterRange { start, bound } = build.range(counter);
        let last = build.last_iteration(counter);
        let earlier_groups = build.binary(IntOp::Div(Unsigned), last, factor);
        let place_in_group = build.binary(IntOp::Rem(Unsigned), last, factor);

        // The last group counts if it is full, and the step after it does not wrap.
        let final_value = value_after(build, counter, last);
        let stride = build.stride(counter);
        let beyond = build.binary(counter.forward(), final_value, stride);
        let last_place = build.binary(IntOp::Sub, factor, one);
        let is_full = build.compare(Predicate::Eq, place_in_group, last_place);
        let does_not_wrap = build.compare(counter.runs_while.strict(), final_value, beyond);
        let last_group_counts = build.binary(IntOp::And, is_full, does_not_wrap);
        let last_group = build.select(last_group_counts, one, zero);

        let runs = build.compare(counter.runs_while, start, bound);
        let groups = build.binary(IntOp::Add, earlier_groups, last_group);
        build.select(runs, groups, zero)
    }

    /// Replaces the body of `main` with `factor` copies of the body of `remainder`.
    fn widen_body(
        &self,
        ir: &mut Ir,
        main: Loop,
        remainder: Loop,
        counter: &Dimension,
        stepping: Stepping,
    ) {
        let stage = main.shape(ir).stages[0];
        let old_body: Vec<_> = stage.region.block(ir).body(ir).collect();
        let terminator = stage.region.terminator(ir);
        let state = stage.state(ir).to_vec();
        let remainder_counter = Dimension {
            variable: remainder.dimensions(ir)[0].variable,
            ..counter.clone()
        };

        let start = Arithmetic::before(ir, *main).bound(&counter.start, counter.later());
        let mut build = Arithmetic::before(ir, terminator);
        let mut base = counter.variable.map_or(start, Term::Value);
        if let Stepping::Renumbered = stepping {
            let factor = Term::integer(counter.ty, self.factor.into());
            let travelled = build.binary(IntOp::Sub, base, start);
            let travelled = build.binary(IntOp::Mul, travelled, factor);
            base = build.binary(IntOp::Add, start, travelled);
        }

        let copier = BodyCopier {
            looping: remainder,
            counter: &remainder_counter,
            base,
            skipping: Skipping::None,
        };
        let passed = copier.build_iterations(&mut build, self.factor.into(), state);
        if let Some(field) = stage.passed {
            field.set(ir, terminator, &passed);
        }
        ir.erase_all(&old_body);
    }
}
