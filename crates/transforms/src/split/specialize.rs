//! Splits a loop for each thing that its counter decides, and removes that from the parts.

use hir_analysis::{Interval, Ranges, may_be_poison};
use hir_core::interfaces::{Loop, MemoryAccess};
use hir_core::number::Sign;
use hir_core::{Arithmetic, Ir, Op, Result, Term, Value};
use hir_pass::PassContext;

use super::conditional::Form;
use super::find::{Threshold, decides_something};
use super::points::{Method, advance};
use super::{Part, Refusal, Splittable, erase_if_empty, not_split};
use crate::{Budget, cleanup};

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
type Known = Option<(Interval, Form)>;

impl Splittable {
    fn known_values(&self, ir: &Ir, known: Known, ranges: &mut Ranges) -> Interval {
        let own = known.filter(|known| self.recognised.as_ref().is_some_and(|(_, form)| *form == known.1));
        own.map_or_else(|| self.values(ir, ranges), |(values, _)| values)
    }

    /// The values of the counter's type but the last, and but those from which a step may wrap.
    fn steppable_values(&self) -> Interval {
        let all = Interval::of_type(self.counter.ty, self.counter.sign());
        let margin = self.recognised.as_ref().map_or(1, |(induction, _)| induction.step.unsigned_abs().into());
        all.within(all.shifted(if self.counter.is_ascending() { -margin } else { margin }))
    }

    /// Whether it writes to a fixed place, and only a counter that may wrap keeps that store from leaving it.
    fn has_store_held_back(&self, ir: &Ir) -> bool {
        let is_fixed_store = |op: Op| {
            op.interface::<MemoryAccess>(ir).map(|op| op.access(ir)).is_some_and(|access| {
                let mut place = access.operands.chain([access.memref]);
                access.stored.is_some() && place.all(|value| self.looping.is_defined_outside_of_loop(ir, value))
            })
        };
        self.recognised.as_ref().is_some_and(|(induction, _)| !induction.ends(ir, &mut Ranges::default()))
            && self.looping.walk(ir).take(LONGEST_SEARCH).any(is_fixed_store)
    }

    fn knowing(&self, values: Interval) -> Known {
        self.recognised.as_ref().map(|&(_, form)| (values, form))
    }
}

impl Splitter<'_, '_> {
    fn specialize(&mut self, ir: &mut Ir, looping: Loop, known: Known, rounds: u32) {
        if rounds == 0 || !looping.is_live(ir) {
            return;
        }
        // A conditional loop declares no counter, but one may be recognised.
        for dimension in 0..looping.dimensions(ir).len().max(1) {
            let target = match Splittable::new(ir, looping, dimension) {
                Ok(target) => target,
                Err(_) if rounds < MOST_ROUNDS => return,
                Err(refusal) => return self.context.declined(|| not_split(ir, looping, refusal)),
            };
            let (mut ranges, sites) = (Ranges::default(), target.sites(ir));
            if target.counter.ty.width() > Some(64) && !sites.is_empty() {
                return self.context.declined(|| not_split(ir, looping, Refusal::TooWide));
            }
            for threshold in target.thresholds(ir, &sites, &mut ranges) {
                let site = threshold.site.op();
                match self.remove(ir, &target, &threshold, known, &mut ranges) {
                    Ok((parts, known)) => return self.go_on(ir, parts, known, rounds),
                    Err(refusal) => self.context.declined(|| {
                        site.remark(ir, format_args!("the loop is not split for this: {refusal}"))
                            .label(looping.location(ir), "this loop")
                    }),
                }
            }
            let ending = || (known.is_none() && target.has_store_held_back(ir)).then(|| target.steppable_values());
            if let Some(safe) = target.unwrapped_values(ir, &sites, &mut ranges).or_else(ending)
                && let Ok((parts, known)) = self.fence(ir, &target, target.known_values(ir, known, &mut ranges), safe)
            {
                return self.go_on(ir, parts, known, rounds);
            }
            if let Some(rest) = self.peel_for_flags(ir, &target, &mut ranges) {
                return self.go_on(ir, vec![rest], None, rounds);
            }
        }
    }

    fn go_on(&mut self, ir: &mut Ir, parts: Vec<Loop>, known: Known, rounds: u32) {
        for part in parts {
            if part.is_live(ir) && !erase_if_empty(ir, part) {
                cleanup::simplify(ir, *part);
                self.specialize(ir, part, known, rounds - 1);
            }
        }
    }

    /// Splits the loop for a threshold, and returns the parts that are worth another look.
    fn remove(
        &mut self,
        ir: &mut Ir,
        target: &Splittable,
        threshold: &Threshold,
        known: Known,
        ranges: &mut Ranges,
    ) -> Result<(Vec<Loop>, Known), Refusal> {
        let (looping, counter, site) = (target.looping, &target.counter, threshold.site);
        let values = target.known_values(ir, known, ranges);
        if values.low > values.high {
            return Err(Refusal::TooShort);
        }
        let known = target.knowing(values);
        let inputs: Vec<_> = threshold.rest.terms.iter().chain(&threshold.limit.terms).map(|term| term.0).collect();
        if !threshold.follows(counter, values) {
            return self.fence(
                ir,
                target,
                values,
                Interval::new(0, Interval::of_type(counter.ty, Sign::Signed).high - 1),
            );
        }
        let method = threshold.method(ir, counter, values, ranges);
        if let Some(&Method::Decided(holds)) = method.as_ref() {
            self.context.did("conditions decided", || {
                site.op().remark(ir, format_args!("this comparison is always {holds} in its loop"))
            });
            site.settle(ir, holds);
            return Ok((vec![looping], known));
        } else if inputs.iter().any(|&input| may_be_poison(ir, input)) {
            return Err(Refusal::MayBePoison);
        } else if ranges.most_trips(ir, looping).is_some_and(|trips| trips < FEWEST_TRIPS) {
            return Err(Refusal::TooShort);
        }
        let safe = safe_values(target, threshold, method.as_ref());
        let Some(method) =
            method.filter(|_| if counter.is_ascending() { values.high <= safe.high } else { values.low >= safe.low })
        else {
            return self.fence(ir, target, values, safe);
        };
        let outcomes = threshold.outcomes(counter, &method);
        let price = Budget::of(self.context, ir).price(ir, *looping, outcomes.len() - 1)?;
        let points = target.build_points(ir, &inputs, |build| threshold.points(build, counter, &method))?;
        Budget::of(self.context, ir).pay(price);
        self.context.did("loops split", || {
            site.op()
                .remark(
                    ir,
                    format_args!("split the loop into {} parts, in each of which this is known", outcomes.len()),
                )
                .label(looping.location(ir), "this loop")
        });
        let parts = target.split(ir, &points)?;
        parts.iter().zip(outcomes).for_each(|(part, holds)| site.within(&part.mapping).settle(ir, holds));
        Ok((parts.into_iter().map(|part| part.looping).collect(), known))
    }

    /// Cuts off the far end of the counter's type, where something could wrap, and leaves that part as it is.
    fn fence(
        &mut self,
        ir: &mut Ir,
        target: &Splittable,
        values: Interval,
        safe: Interval,
    ) -> Result<(Vec<Loop>, Known), Refusal> {
        let (counter, start) = (&target.counter, Ranges::default().of_ends(ir, &target.counter)[0]);
        let safe = safe.within(target.steppable_values());
        let (point, inside) = match counter.is_ascending() {
            true => (
                safe.high + 1,
                Interval::new(if target.recognised.is_some() { start.low } else { values.low }, safe.high),
            ),
            false => (
                safe.low - 1,
                Interval::new(safe.low, if target.recognised.is_some() { start.high } else { values.high }),
            ),
        };
        if !safe.covers(inside) || inside.covers(values) || inside.low > inside.high {
            return Err(Refusal::MayWrap);
        }
        let points = [Term::integer(counter.ty, point as i64).into()];
        target.check(ir, &points)?;
        // There must be room left for the split that this is for.
        let price = Budget::of(self.context, ir).price(ir, *target.looping, 4)?;
        Budget::of(self.context, ir).pay(price / 4);
        self.context.did("loops fenced", || {
            target
                .looping
                .remark(ir, format_args!("left the iterations from {point} on to a copy, since a value may wrap there"))
        });
        target.split(ir, &points)?;
        Ok((vec![target.looping], target.knowing(inside)))
    }

    /// Peels the first iteration if that settles a carried value that decides something, and returns the rest.
    fn peel_for_flags(&mut self, ir: &mut Ir, target: &Splittable, ranges: &mut Ranges) -> Option<Loop> {
        let (looping, counter) = (target.looping, &target.counter);
        let state = looping.region_iter_args(ir).zip(looping.yielded_values(ir)).enumerate();
        let is_flag = |&(_, (flag, next)): &(usize, (Value, Value))| {
            decides_something(ir, flag, 4)
                && (next.constant(ir).is_some() || looping.is_defined_outside_of_loop(ir, next))
        };
        let flags: Vec<_> = state.filter(|_| target.recognised.is_none()).filter(is_flag).collect();
        let last = counter.extremes().1.constant_int(ir)?.to_i128(counter.sign())?;
        if flags.is_empty()
            || target.values(ir, ranges).contains(last)
            || ranges.most_trips(ir, looping).is_some_and(|trips| trips < 2)
        {
            return None;
        }
        let price = Budget::of(self.context, ir).price(ir, *looping, 1).ok()?;
        let second = |build: &mut Arithmetic<'_>| {
            let (start, stride) = (build.bound(&counter.start, counter.later()), build.stride(counter));
            vec![advance(build, counter, start, stride).into()]
        };
        let points = target.build_points(ir, &[], second).ok()?;
        Budget::of(self.context, ir).pay(price);
        self.context.did("loops split", || looping.remark(ir, "peeled the first iteration, in which a flag differs"));
        let Part { looping: rest, mapping } = target.split(ir, &points).ok()?.pop()?;
        for (position, (flag, next)) in flags {
            flag.replace_uses(ir, looping.init_values(ir).at(position));
            let later = next
                .constant(ir)
                .map_or(next.into(), Term::Constant)
                .materialize(&mut hir_core::Builder::before(ir, *rest));
            if let Some(later) = later {
                mapping.value(flag).replace_uses(ir, later);
            }
        }
        cleanup::simplify(ir, *looping);
        Some(rest)
    }
}

/// The values of the counter for which the points of `method` are right. Without one, those for which there would be one.
fn safe_values(target: &Splittable, threshold: &Threshold, method: Option<&Method>) -> Interval {
    let (counter, narrow) = (&target.counter, Interval::of_type(threshold.ty, Sign::Signed));
    match method {
        Some(method) if target.recognised.is_none() && !threshold.may_saturate(counter, method) => {
            Interval::of_type(counter.ty, counter.sign())
        }
        None if threshold.ty.width() < counter.ty.width() => {
            target.steppable_values().within(Interval::new(narrow.low + 1, narrow.high - 1))
        }
        _ => target.steppable_values(),
    }
}
