//! Splits a loop for each thing that its counter decides, and removes that from the parts.

use hir_analysis::{Aliases, Interval, Ranges, RangesAt};
use hir_core::interfaces::{Loop, LoopLike, MemoryAccess};
use hir_core::number::Sign;
use hir_core::{Arithmetic, Builder, Ir, Op, Result, Term, Value};
use hir_edit::{AffineArithmetic, CounterArithmetic};
use hir_pass::PassContext;

use super::conditional::Form;
use super::fence::{Fence, Values};
use super::find::decides_something;
use super::method::Method;
use super::points::advance;
use super::refusal::{Refusal, not_split};
use super::splittable::{Part, Splittable, erase_if_empty};
use super::threshold::Threshold;
use crate::defined::{self, Precaution};
use crate::{Budget, cleanup, guard};

/// A loop that runs fewer times than this is not split for a condition.
const FEWEST_TRIPS: u64 = 4;
/// How often the parts of one loop are split again.
const MOST_ROUNDS: u32 = 6;
/// How many ops of a loop are searched for a store.
const LONGEST_SEARCH: usize = 256;

pub(super) fn specialize(ir: &mut Ir, looping: Loop, context: &mut PassContext<'_>) {
    Splitter { context }.specialize(ir, looping, None, MOST_ROUNDS);
}

struct Splitter<'a, 'c> {
    context: &'a mut PassContext<'c>,
}

/// The values of a recognised counter, where an earlier split has shown that it does not wrap, as a loop of one form sees them.
struct Known {
    values: Values,
    form: Form,
}

/// The loops that a split has left and that are worth another look.
struct Progress {
    parts: Vec<Loop>,
    known: Option<Known>,
}

impl Splittable {
    fn known_values(&self, ir: &Ir, known: Option<&Known>, ranges: &mut Ranges) -> Values {
        match (known, &self.recognised) {
            (Some(known), Some((_, form))) if known.form == *form => known.values.clone(),
            _ => self.values_at_each_width(ir, ranges),
        }
    }

    /// Whether it writes to a fixed place, and only a counter that may wrap keeps that store from leaving it.
    fn has_store_held_back(&self, ir: &Ir) -> bool {
        let is_fixed_store = |op: Op| {
            op.interface::<MemoryAccess>(ir)
                .map(|op| op.access(ir))
                .is_some_and(|access| {
                    let mut place = access.operands.chain([access.memref]);
                    access.stored.is_some()
                        && place.all(|value| self.looping.is_defined_outside_of_loop(ir, value))
                })
        };
        self.recognised
            .as_ref()
            .is_some_and(|(induction, _)| !induction.ends(ir, &mut Ranges::default()))
            && self
                .looping
                .walk(ir)
                .take(LONGEST_SEARCH)
                .any(is_fixed_store)
    }

    fn knowing(&self, values: Values) -> Option<Known> {
        self.recognised
            .as_ref()
            .map(|&(_, form)| Known { values, form })
    }

    /// The values of the counter for which the points of `method` are right. Without one, those for which there would be one.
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
                    .within(Interval::new(narrow.low + 1, narrow.high - 1))
            }
            _ => self.steppable_values(ranges),
        }
    }
}

/// Whether `holds` is true of the counter's values at every width.
fn at_every_width(
    ir: &Ir,
    ranges: &mut Ranges,
    values: &[Interval],
    holds: impl Fn(Interval, &RangesAt) -> bool,
) -> bool {
    ranges
        .at_each_width(ir)
        .iter()
        .zip(values)
        .all(|(ranges, &values)| holds(values, ranges))
}

impl Splitter<'_, '_> {
    fn specialize(&mut self, ir: &mut Ir, looping: Loop, known: Option<&Known>, rounds: u32) {
        if rounds == 0 || !looping.is_live(ir) {
            return;
        }
        // A conditional loop declares no counter, but one may be recognised.
        for dimension in 0..looping.dimensions(ir).len().max(1) {
            let target =
                match Splittable::with_calls(ir, looping, dimension, self.context.snapshot().get())
                {
                    Ok(target) => target,
                    Err(_) if rounds < MOST_ROUNDS => return,
                    Err(refusal) => {
                        return self.context.declined(|| not_split(ir, looping, refusal));
                    }
                };
            let Some(Progress { parts, known }) = self.split_once(ir, &target, known) else {
                continue;
            };
            for part in parts {
                if part.is_live(ir) && !erase_if_empty(ir, part) {
                    cleanup::simplify(ir, *part);
                    self.specialize(ir, part, known.as_ref(), rounds - 1);
                }
            }
            return;
        }
    }

    /// Splits the loop for the first reason that there is, if there is one.
    fn split_once(
        &mut self,
        ir: &mut Ir,
        target: &Splittable,
        known: Option<&Known>,
    ) -> Option<Progress> {
        let looping = target.looping;
        let mut ranges = Ranges::default();
        let decisions = target.decisions(ir);
        if target.counter.ty.width() > Some(64) {
            if !decisions.is_empty() {
                self.context
                    .declined(|| not_split(ir, looping, Refusal::TooWide));
            }
            return None;
        }
        for threshold in target.thresholds(ir, &decisions, &mut ranges) {
            let decision = threshold.decision.op();
            match self.remove(ir, target, &threshold, known, &mut ranges) {
                Ok(progress) => return Some(progress),
                Err(refusal) => self.context.declined(|| {
                    decision
                        .remark(
                            ir,
                            format_args!("the loop is not split for this: {refusal}"),
                        )
                        .label(looping.location(ir), "this loop")
                }),
            }
        }
        let shift = target.widened_shift(ir, &decisions, &mut ranges);
        if shift.is_some() || known.is_none() && target.has_store_held_back(ir) {
            let values = target.known_values(ir, known, &mut ranges);
            let safe = |ranges: &RangesAt| match shift {
                Some(shift) => ranges
                    .all_values(target.counter.ty, Sign::Signed)
                    .shifted(-i128::from(shift)),
                None => target.steppable_values(ranges),
            };
            if let Ok(progress) = self.fence_off(ir, target, &values, safe) {
                return Some(progress);
            }
        }
        let rest = self.peel_for_flags(ir, target, &mut ranges)?;
        Some(Progress {
            parts: vec![rest],
            known: None,
        })
    }

    /// Splits the loop for a threshold, or else puts up the fence that this takes.
    fn remove(
        &mut self,
        ir: &mut Ir,
        target: &Splittable,
        threshold: &Threshold,
        known: Option<&Known>,
        ranges: &mut Ranges,
    ) -> Result<Progress, Refusal> {
        let Splittable {
            looping,
            ref counter,
            ..
        } = *target;
        let decision = threshold.decision;
        let values = target.known_values(ir, known, ranges);
        if values.iter().any(|values| values.low > values.high) {
            return Err(Refusal::TooShort);
        } else if !at_every_width(ir, ranges, &values, |values, ranges| {
            threshold.follows(counter, values, ranges)
        }) {
            let natural = |ranges: &RangesAt| {
                Interval::new(0, ranges.all_values(counter.ty, Sign::Signed).high - 1)
            };
            return self.fence_off(ir, target, &values, natural);
        }
        let method = threshold.method(ir, counter, &values, ranges);
        if let Some(Method::Decided(holds)) = method {
            self.context.did("conditions decided", || {
                decision.op().remark(
                    ir,
                    format_args!("this comparison is always {holds} in its loop"),
                )
            });
            decision.settle(ir, holds);
            return Ok(Progress {
                parts: vec![looping],
                known: target.knowing(values),
            });
        }

        let inputs: Vec<_> = threshold
            .rest
            .terms
            .iter()
            .chain(&threshold.limit.terms)
            .map(|term| term.0)
            .collect();
        let aliases = &mut Aliases::new(self.context.snapshot().get());
        let precaution = defined::to_use_early(ir, looping, &inputs, decision.op(), aliases)?;
        if ranges
            .most_trips(ir, looping)
            .is_some_and(|trips| trips < FEWEST_TRIPS)
        {
            return Err(Refusal::TooShort);
        }
        let safe = |ranges: &RangesAt| target.safe_values(threshold, method.as_ref(), ranges);
        let is_safe = at_every_width(ir, ranges, &values, |values, ranges| {
            target.stays_within(values, safe(ranges))
        });
        let horizon = target.horizon(ir, threshold.ty, &values);
        let Some(method) = method
            .as_ref()
            .filter(|method| is_safe && (horizon.is_some() || !method.counts_on()))
        else {
            return self.fence_off(ir, target, &values, safe);
        };

        let outcomes = threshold.outcomes(counter, method);
        let price = Budget::of(self.context, ir).price(ir, *looping, outcomes.len() - 1)?;
        let points = target.build_points(ir, &inputs, |build| {
            threshold.points(build, counter, method, horizon)
        })?;
        Budget::of(self.context, ir).pay(price);
        if precaution == Precaution::Guard {
            guard::guard_loop(ir, looping);
        }
        let parts = target.split(ir, &points)?;
        self.context.did("loops split", || {
            let what = match outcomes.last() {
                Some(None) => {
                    "2 parts in each of which this is known, and a third for when a sum wraps"
                        .into()
                }
                _ => format!("{} parts, in each of which this is known", outcomes.len()),
            };
            decision
                .op()
                .remark(ir, format_args!("split the loop into {what}"))
                .label(looping.location(ir), "this loop")
        });
        let mut specialized = Vec::new();
        for (part, outcome) in parts.into_iter().zip(outcomes) {
            if let Some(holds) = outcome {
                decision.within(&part.mapping).settle(ir, holds);
                specialized.push(part.looping);
            }
        }
        Ok(Progress {
            parts: specialized,
            known: target.knowing(values),
        })
    }

    /// Cuts off the far end of the counter's type, where something could wrap, and leaves that part as it is.
    fn fence_off(
        &mut self,
        ir: &mut Ir,
        target: &Splittable,
        values: &[Interval],
        safe: impl Fn(&RangesAt) -> Interval,
    ) -> Result<Progress, Refusal> {
        let Fence { point, inside } = target.fence(ir, values, safe)?;
        let looping = target.looping;
        // There must be room left for the split that this is for.
        let price = Budget::of(self.context, ir).price(ir, *looping, 4)?;
        target.split(ir, &[Term::integer(target.counter.ty, point as i64).into()])?;
        Budget::of(self.context, ir).pay(price / 4);
        self.context.did("loops fenced", || {
            looping.remark(
                ir,
                format_args!(
                    "left the iterations from {point} on to a copy, since a value may wrap there"
                ),
            )
        });
        Ok(Progress {
            parts: vec![looping],
            known: target.knowing(inside),
        })
    }

    /// Peels the first iteration if that settles a carried value that decides something, and returns the rest.
    fn peel_for_flags(
        &mut self,
        ir: &mut Ir,
        target: &Splittable,
        ranges: &mut Ranges,
    ) -> Option<Loop> {
        let looping = target.looping;
        let state = looping
            .region_iter_args(ir)
            .zip(looping.yielded_values(ir))
            .enumerate();
        let is_flag = |&(_, (flag, next)): &(usize, (Value, Value))| {
            decides_something(ir, flag, 4)
                && (next.constant(ir).is_some() || looping.is_defined_outside_of_loop(ir, next))
        };
        let flags: Vec<_> = state.filter(is_flag).collect();
        if flags.is_empty()
            || target.recognised.is_some()
            || ranges
                .most_trips(ir, looping)
                .is_some_and(|trips| trips < 2)
        {
            return None;
        }
        let values = target.values_at_each_width(ir, ranges);
        if !at_every_width(ir, ranges, &values, |values, ranges| {
            target.stays_within(values, target.steppable_values(ranges))
        }) {
            return None;
        }
        let price = Budget::of(self.context, ir).price(ir, *looping, 1).ok()?;
        let points = target.build_points(ir, &[], |build| {
            second_value(build, target, &values)
                .into_iter()
                .map(Into::into)
                .collect()
        });
        let points = points.ok().filter(|points| !points.is_empty())?;
        let Part {
            looping: rest,
            mapping,
        } = target.split(ir, &points).ok()?.pop()?;
        Budget::of(self.context, ir).pay(price);
        self.context.did("loops split", || {
            looping.remark(ir, "peeled the first iteration, in which a flag differs")
        });
        for (position, (flag, next)) in flags {
            flag.replace_uses(ir, looping.init_values(ir).at(position));
            let later = next
                .constant(ir)
                .map_or(next.into(), Term::Constant)
                .materialize(&mut Builder::before(ir, *rest));
            if let Some(later) = later {
                mapping.value(flag).replace_uses(ir, later);
            }
        }
        cleanup::simplify(ir, *looping);
        Some(rest)
    }
}

/// The value of the counter in the second iteration, or else a value that it never gets to.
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
        let has_moved_on = build.compare(counter.runs_while.strict(), start, second);
        if has_moved_on
            .constant_int(build)
            .is_some_and(|bit| !bit.is_zero())
        {
            return Some(second);
        }
    }
    let horizon = target
        .horizon(build, counter.ty, values)?
        .build(build, counter);
    Some(advance(build, counter, start, stride, horizon))
}
