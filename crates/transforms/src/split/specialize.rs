//! Splits a loop for each decision that its counter controls, and removes it from the parts.
//!
//! One round handles one decision. The resulting parts are simplified, and then examined again.

use hir_analysis::{Aliases, Interval, Ranges, RangesAt};
use hir_core::interfaces::{Loop, LoopLike, MemoryAccess};
use hir_core::number::Sign;
use hir_core::{Arithmetic, Diagnostic, Ir, Op, Result, Term, Value};
use hir_pass::PassContext;

use super::conditional::Form;
use super::decision::Decision;
use super::fence::{Fence, Values, at_every_width};
use super::flags::{peel_for_flags, peel_while_for_flags};
use super::method::Method;
use super::points::Horizon;
use super::refusal::{Refusal, not_split_remark};
use super::runtime_step::version_on_step;
use super::splittable::{Splittable, erase_if_empty};
use super::threshold::Threshold;
use crate::defined::{self, Precaution};
use crate::{Budget, cleanup, guard};

/// A loop that runs fewer times than this is not split for a condition.
const FEWEST_TRIPS: u64 = 4;
/// How often the parts of one loop are split again.
const MOST_ROUNDS: u32 = 6;
/// How many ops of a loop are searched for a store.
const LONGEST_SEARCH: usize = 256;
/// How many copies the budget must allow before a loop is fenced: one for the fence, and the others
/// for the split that the fence makes possible.
const COPIES_FOR_FENCE: usize = 4;

/// Splits `looping`, and then its parts, until no decision on the counter can be removed.
pub(super) fn specialize(ir: &mut Ir, looping: Loop, context: &mut PassContext<'_>) {
    peel_while_for_flags(ir, looping, context);
    if !looping.is_live(ir) {
        return;
    }
    let looping = version_on_step(ir, looping, context).unwrap_or(looping);
    Splitter { context }.specialize(ir, looping, None, MOST_ROUNDS);
}

struct Splitter<'a, 'c> {
    context: &'a mut PassContext<'c>,
}

/// The values of a recognised counter, which an earlier split has shown not to wrap.
struct KnownValues {
    values: Values,
    /// The form of the loop at that time. The values do not hold for a loop of the other form.
    form: Form,
}

/// The outcome of one round.
struct Progress {
    /// The loops that are worth examining again.
    parts: Vec<Loop>,
    known: Option<KnownValues>,
}

/// A way to split a loop for one threshold.
struct Plan<'a> {
    threshold: &'a Threshold,
    /// The loop-invariant values from which the points are computed.
    inputs: &'a [Value],
    method: &'a Method,
    horizon: Option<Horizon>,
    /// What it takes to use `inputs` before the loop.
    precaution: Precaution,
}

impl Splittable {
    /// Returns the values of the counter, from `known` if that applies to this loop.
    fn known_values(&self, ir: &Ir, known: Option<&KnownValues>, ranges: &mut Ranges) -> Values {
        match known {
            Some(known) if self.form() == Some(known.form) => known.values.clone(),
            _ => self.values_at_each_width(ir, ranges),
        }
    }

    /// Whether the loop stores to an invariant address, and a counter that may wrap keeps that
    /// store from being moved out.
    fn has_store_held_back(&self, ir: &Ir) -> bool {
        let Some(recognised) = &self.recognised else {
            return false;
        };
        if recognised.induction.terminates(ir, &mut Ranges::default()) {
            return false;
        }
        let is_invariant_store = |op: Op| {
            let Some(op) = op.interface::<MemoryAccess>(ir) else {
                return false;
            };
            let access = op.access(ir);
            let mut address = access.operands.chain([access.memref]);
            access.stored.is_some()
                && address.all(|value| self.looping.is_defined_outside_of_loop(ir, value))
        };
        self.looping
            .walk(ir)
            .take(LONGEST_SEARCH)
            .any(is_invariant_store)
    }

    /// Returns the outcome of a round that leaves `parts`, in which the counter takes `values`.
    fn progress(&self, parts: Vec<Loop>, values: Values) -> Progress {
        let known = self.form().map(|form| KnownValues { values, form });
        Progress { parts, known }
    }

    /// Returns the values of the counter for which the points of `method` are correct. Without a
    /// method, returns the values for which there would be one.
    fn safe_values(
        &self,
        threshold: &Threshold,
        method: Option<&Method>,
        ranges: &RangesAt,
    ) -> Interval {
        let counter = &self.counter;
        match method {
            Some(method)
                if self.recognised.is_none() && !threshold.may_saturate(counter, method) =>
            {
                ranges.all_values(counter.ty, counter.sign())
            }
            None if ranges.width(threshold.ty) < ranges.width(counter.ty) => {
                let narrow = ranges.all_values(threshold.ty, Sign::Signed);
                self.steppable_values(ranges)
                    .intersection(Interval::new(narrow.low + 1, narrow.high - 1))
            }
            _ => self.steppable_values(ranges),
        }
    }
}

impl Splitter<'_, '_> {
    /// Splits `looping` on the first counter that allows it, and then simplifies and specializes
    /// each part, at most `rounds_left` levels deep.
    fn specialize(
        &mut self,
        ir: &mut Ir,
        looping: Loop,
        known: Option<&KnownValues>,
        rounds_left: u32,
    ) {
        if rounds_left == 0 || !looping.is_live(ir) {
            return;
        }
        // A while loop declares no counter, but one may be recognised.
        for dimension in 0..looping.dimensions(ir).len().max(1) {
            let calls = self.context.snapshot().get();
            let target = match Splittable::with_calls(ir, looping, dimension, calls) {
                Ok(target) => target,
                Err(refusal) => {
                    // Only a loop that the user wrote gets a remark, and not each of its parts.
                    if rounds_left == MOST_ROUNDS {
                        self.context
                            .declined(|| not_split_remark(ir, looping, refusal));
                    }
                    return;
                }
            };
            let Some(Progress { parts, known }) = self.split_once(ir, &target, known) else {
                continue;
            };
            for part in parts {
                if part.is_live(ir) && !erase_if_empty(ir, part) {
                    cleanup::simplify(ir, *part);
                    self.specialize(ir, part, known.as_ref(), rounds_left - 1);
                }
            }
            return;
        }
    }

    /// Splits the loop for the first reason that applies: a threshold, a value that wraps, a flag.
    fn split_once(
        &mut self,
        ir: &mut Ir,
        target: &Splittable,
        known: Option<&KnownValues>,
    ) -> Option<Progress> {
        let looping = target.looping;
        let mut ranges = Ranges::default();
        let decisions = target.decisions(ir);
        if target.counter.ty.width() > Some(64) {
            if !decisions.is_empty() {
                self.context
                    .declined(|| not_split_remark(ir, looping, Refusal::TooWide));
            }
            return None;
        }

        for threshold in target.thresholds(ir, &decisions, &mut ranges) {
            match self.remove_decision(ir, target, &threshold, known, &mut ranges) {
                Ok(progress) => return Some(progress),
                Err(refusal) => self.decline(ir, threshold.decision, looping, refusal),
            }
        }

        for &decision in &decisions {
            if let Some(progress) = self.remove_scaled(ir, target, decision, known) {
                return Some(progress);
            }
        }

        let offset = target.offset_before_widening(ir, &decisions, &mut ranges);
        if offset.is_some() || known.is_none() && target.has_store_held_back(ir) {
            let values = target.known_values(ir, known, &mut ranges);
            let safe = |ranges: &RangesAt| match offset {
                Some(offset) => ranges
                    .all_values(target.counter.ty, Sign::Signed)
                    .shifted(-i128::from(offset)),
                None => target.steppable_values(ranges),
            };
            if let Ok(progress) = self.fence_off(ir, target, &values, safe) {
                return Some(progress);
            }
        }

        let rest = peel_for_flags(ir, target, &mut ranges, self.context)?;
        Some(Progress {
            parts: vec![rest],
            known: None,
        })
    }

    /// Removes a decision on a multiple or a quotient of the counter, or builds the fence that lets
    /// the next round do so.
    fn remove_scaled(
        &mut self,
        ir: &mut Ir,
        target: &Splittable,
        decision: Decision,
        known: Option<&KnownValues>,
    ) -> Option<Progress> {
        let ranges = &mut Ranges::default();
        let Some(scaled) = target.scaled(ir, decision, ranges) else {
            let safe = target.solvable_values(ir, decision, ranges)?;
            let inputs = decision
                .op()
                .operands(ir)
                .filter(|&value| target.looping.is_defined_outside_of_loop(ir, value));
            let inputs: Vec<_> = inputs.collect();
            let aliases = &mut Aliases::new(self.context.snapshot().get());
            defined::precaution_to_use_early(ir, target.looping, &inputs, decision.op(), aliases)
                .ok()?;
            let values = target.known_values(ir, known, ranges);
            return self.fence_off(ir, target, &values, safe).ok();
        };

        let anchor = target.anchor_for_points(ir, &scaled.inputs());
        let last_old_op = anchor.previous(ir);
        let comparison = scaled.solve(&mut Arithmetic::before(ir, anchor), ranges);
        let preceding = std::iter::successors(anchor.previous(ir), |op| op.previous(ir));
        let built: Vec<_> = preceding
            .take_while(|&op| Some(op) != last_old_op)
            .collect();

        let counters = target.counter_values(ir);
        let threshold = comparison
            .and_then(|comparison| target.threshold(ir, decision, &comparison, &counters));
        let outcome =
            threshold.map(|threshold| self.remove_decision(ir, target, &threshold, known, ranges));
        for op in built {
            if op.is_live(ir) && !op.is_used(ir) {
                op.erase(ir);
            }
        }
        match outcome? {
            Ok(progress) => {
                self.context.count("scaled comparisons solved", 1);
                Some(progress)
            }
            Err(refusal) => {
                self.decline(ir, decision, target.looping, refusal);
                None
            }
        }
    }

    fn decline(&mut self, ir: &Ir, decision: Decision, looping: Loop, refusal: Refusal) {
        self.context.declined(|| {
            let message = format!("the loop is not split for this: {refusal}");
            remark_on(ir, decision, looping, &message)
        });
    }

    /// Removes the decision of `threshold`, by splitting the loop if necessary. If the split needs
    /// a fence, this builds only the fence, and leaves the split to the next round.
    fn remove_decision(
        &mut self,
        ir: &mut Ir,
        target: &Splittable,
        threshold: &Threshold,
        known: Option<&KnownValues>,
        ranges: &mut Ranges,
    ) -> Result<Progress, Refusal> {
        let looping = target.looping;
        let counter = &target.counter;
        let values = target.known_values(ir, known, ranges);
        if values.iter().any(|values| values.low > values.high) {
            return Err(Refusal::TooShort);
        }
        let preserves_counter = at_every_width(ir, ranges, &values, |values, ranges| {
            threshold.preserves_counter(counter, values, ranges)
        });
        if !preserves_counter {
            let non_negative = |ranges: &RangesAt| {
                Interval::new(0, ranges.all_values(counter.ty, Sign::Signed).high - 1)
            };
            return self.fence_off(ir, target, &values, non_negative);
        }

        let method = threshold.method(ir, counter, &values, ranges);
        if let Some(Method::Decided(holds)) = method {
            self.settle_in_place(ir, threshold.decision, holds);
            return Ok(target.progress(vec![looping], values));
        }

        let inputs = threshold.inputs();
        let aliases = &mut Aliases::new(self.context.snapshot().get());
        let user = threshold.decision.op();
        let precaution = defined::precaution_to_use_early(ir, looping, &inputs, user, aliases)?;
        let most_trips = ranges.most_trips(ir, looping);
        if most_trips.is_some_and(|trips| trips < FEWEST_TRIPS) {
            return Err(Refusal::TooShort);
        }

        let safe = |ranges: &RangesAt| target.safe_values(threshold, method.as_ref(), ranges);
        let is_safe = at_every_width(ir, ranges, &values, |values, ranges| {
            target.stays_within(values, safe(ranges))
        });
        let horizon = target.horizon(ir, threshold.ty, &values);
        if let Some(method) = &method
            && is_safe
            && (horizon.is_some() || !method.needs_horizon())
        {
            let plan = Plan {
                threshold,
                inputs: &inputs,
                method,
                horizon,
                precaution,
            };
            let parts = self.split_and_settle(ir, target, &plan)?;
            return Ok(target.progress(parts, values));
        }
        self.fence_off(ir, target, &values, safe)
    }

    /// Removes a decision that has the same outcome in every iteration.
    fn settle_in_place(&mut self, ir: &mut Ir, decision: Decision, holds: bool) {
        self.context.did("conditions decided", || {
            let message = format_args!("this comparison is always {holds} in its loop");
            decision.op().remark(ir, message)
        });
        decision.settle(ir, holds);
    }

    /// Splits the loop as planned, and returns the parts from which the decision was removed.
    fn split_and_settle(
        &mut self,
        ir: &mut Ir,
        target: &Splittable,
        plan: &Plan<'_>,
    ) -> Result<Vec<Loop>, Refusal> {
        let looping = target.looping;
        let counter = &target.counter;
        let threshold = plan.threshold;
        let outcomes = threshold.outcomes(counter, plan.method);
        let price = Budget::of(self.context, ir).price(ir, *looping, outcomes.len() - 1)?;
        let points = target.build_points(ir, plan.inputs, |build| {
            threshold.points(build, counter, plan.method, plan.horizon)
        })?;
        Budget::of(self.context, ir).pay(price);

        if plan.precaution == Precaution::Guard {
            guard::guard_loop(ir, looping);
        }
        let parts = target.split(ir, &points)?;
        self.context.did("loops split", || {
            let message = format!("split the loop into {}", describe_parts(&outcomes));
            remark_on(ir, threshold.decision, looping, &message)
        });

        let mut specialized = Vec::new();
        for (part, outcome) in parts.into_iter().zip(outcomes) {
            if let Some(holds) = outcome {
                threshold.decision.in_copy(&part.mapping).settle(ir, holds);
                specialized.push(part.looping);
            }
        }
        Ok(specialized)
    }

    /// Cuts off the far end of the counter's type, where a value could wrap, and leaves that part
    /// as it is.
    fn fence_off(
        &mut self,
        ir: &mut Ir,
        target: &Splittable,
        values: &[Interval],
        safe: impl Fn(&RangesAt) -> Interval,
    ) -> Result<Progress, Refusal> {
        let Fence { point, inside } = target.fence(ir, values, safe)?;
        let looping = target.looping;
        let price = Budget::of(self.context, ir).price(ir, *looping, COPIES_FOR_FENCE)?;
        target.split(ir, &[Term::integer(target.counter.ty, point as i64).into()])?;
        Budget::of(self.context, ir).pay(price / COPIES_FOR_FENCE);
        self.context.did("loops fenced", || {
            let message = format_args!(
                "left the iterations from {point} on to a copy, since a value may wrap there"
            );
            looping.remark(ir, message)
        });
        Ok(target.progress(vec![looping], inside))
    }
}

/// Returns a remark at `decision` that also points at its loop.
fn remark_on(ir: &Ir, decision: Decision, looping: Loop, message: &str) -> Diagnostic {
    let remark = decision.op().remark(ir, message);
    remark.label(looping.location(ir), "this loop")
}

/// Describes, for a remark, the parts in which a comparison has `outcomes`.
fn describe_parts(outcomes: &[Option<bool>]) -> String {
    if outcomes.last() == Some(&None) {
        "2 parts in each of which this is known, and a third for when a sum wraps".into()
    } else {
        format!("{} parts, in each of which this is known", outcomes.len())
    }
}
