//! Checks that a loop can be split along one of its counters, and splits it.

use hir_analysis::{
    Aliases, CallEffects, Induction, Interval, Ranges, RangesAt, find_convergent,
    find_convergent_call,
};
use hir_core::interfaces::{Bound, Cuttable, Dimension, Loop, LoopLike, RegionBranch, Restricted};
use hir_core::{Arithmetic, Builder, Ir, Mapping, Op, Position, Term, Value};
use hir_edit::{AffineArithmetic, CounterArithmetic, CounterRange};

use super::conditional;
use super::refusal::Refusal;
use crate::guard::{self, NoGuard};

/// One of the loops that a split gives.
pub struct Part {
    /// The loop.
    pub looping: Loop,
    /// What stands in it for each value and op of the original.
    pub mapping: Mapping,
}

/// One counter of a loop that can be split along it.
///
/// ```
/// use hir_core::{Ir, Term, interfaces::Loop};
/// use hir_transforms::split::{Refusal, Splittable};
///
/// /// Gives the part of a loop over indices in which the counter is from 4 up to 8.
/// fn middle(ir: &mut Ir, looping: Loop) -> Result<Loop, Refusal> {
///     let parts = Splittable::new(ir, looping, 0)?.split(ir, &[Term::index(4).into(), Term::index(8).into()])?;
///     Ok(parts[1].looping)
/// }
/// ```
#[derive(Clone)]
pub struct Splittable {
    /// The loop.
    pub looping: Loop,
    /// The counter.
    pub counter: Dimension,
    dimension: usize,
    pub(super) recognised: Option<(Induction, conditional::Form)>,
    is_first_part_entered: bool,
    is_convergent: bool,
}

impl Splittable {
    /// Asks whether a loop can be split along one of its counters. A conditional loop has at most one, which is recognised.
    ///
    /// This does not look for barriers in the functions that the loop calls. [`Self::with_calls`] does.
    pub fn new(ir: &Ir, looping: Loop, dimension: usize) -> Result<Self, Refusal> {
        Self::with_calls(ir, looping, dimension, None)
    }

    /// The same, given what is known about the functions of the module.
    pub fn with_calls(
        ir: &Ir,
        looping: Loop,
        dimension: usize,
        calls: Option<&CallEffects>,
    ) -> Result<Self, Refusal> {
        let shape = looping.shape(ir);
        if !Arithmetic::is_available(ir) {
            return Err(NoGuard::NoDialect.into());
        } else if !guard::has_no_other_results(ir, looping) {
            return Err(Refusal::UnknownResults);
        } else if !guard::has_builtin_control(ir, looping, &shape) {
            return Err(NoGuard::ForeignType.into());
        } else if looping.has_unexplained_arguments(ir) {
            return Err(Refusal::UnexplainedArguments);
        } else if looping.early_exit(ir).is_some() {
            return Err(Refusal::EarlyExit);
        } else if looping.enclosing_symbol(ir).is_some() {
            return Err(Refusal::InSymbol);
        } else if calls.is_some_and(|calls| find_convergent_call(ir, *looping, calls).is_some()) {
            return Err(Refusal::ConvergentCall);
        }
        let (counter, recognised) = match looping.dimensions(ir).get(dimension) {
            Some(counter) if shape.is_tested_at_bottom => {
                guard::require_dialects(ir).map(|_| (counter.clone(), None))?
            }
            Some(counter) => (counter.clone(), None),
            None => {
                let induction = Induction::of(ir, looping)
                    .filter(|_| dimension == 0)
                    .ok_or(Refusal::NoCounter)?;
                let form = conditional::Form::of(ir, looping, &induction)?;
                form.check_seam(ir, looping, &induction, &mut Aliases::new(calls))?;
                (induction.dimension(ir), Some((induction, form)))
            }
        };
        let is_convergent = find_convergent(ir, *looping, None).is_some();
        Ok(Self {
            looping,
            counter,
            dimension,
            recognised,
            is_first_part_entered: false,
            is_convergent,
        })
    }

    /// Promises that the counter starts before the first point, so that a loop that tests at its bottom needs no guard for that.
    #[must_use]
    pub fn with_first_part_entered(self) -> Self {
        Self {
            is_first_part_entered: true,
            ..self
        }
    }

    /// Why it cannot be split at these points, if it cannot.
    pub fn check(&self, ir: &Ir, points: &[Bound]) -> Result<(), Refusal> {
        let is_constant = |point: &Bound| {
            point
                .as_term()
                .is_some_and(|point| point.constant_int(ir).is_some())
        };
        let is_uniform = || {
            self.recognised.is_none()
                && is_constant(&self.counter.start)
                && self.counter.trip_count(ir).is_some()
                && points.iter().all(is_constant)
        };
        if self.is_convergent && !is_uniform() {
            return Err(Refusal::Convergent);
        }
        if self.recognised.is_some() || points.is_empty() {
            return Ok(());
        }
        if !hir_edit::can_cut(ir, self.looping) {
            return Err(Refusal::FixedRange);
        }
        if let Some(cuttable) = self.looping.interface::<Cuttable>(ir) {
            for point in points {
                if let Some(reason) = cuttable.refuse_cut(ir, self.dimension, point) {
                    return Err(Refusal::ByLoop(reason));
                }
            }
        }
        Ok(())
    }

    /// Splits it at `points`, which have the counter's type and are defined before the loop, and returns one more part than
    /// there are points. The first part is the original op.
    ///
    /// Give the points in the order in which the counter meets them. In any other order the parts together still do
    /// what the loop did.
    pub fn split(&self, ir: &mut Ir, points: &[Bound]) -> Result<Vec<Part>, Refusal> {
        self.check(ir, points)?;
        let mut parts = vec![Part {
            looping: self.looping,
            mapping: Mapping::new(),
        }];
        if let Some((_, form)) = self.recognised {
            // Only a part that has not been cut is sure to show its counter, so each is cut just once.
            parts.extend(points.iter().map(|_| self.copy(ir)));
            for (position, (pair, point)) in parts.windows(2).zip(points).enumerate() {
                let pair = [pair[0].looping, pair[1].looping];
                chain(ir, pair);
                let point = Arithmetic::before(ir, *pair[0]).bound(point, self.counter.earlier());
                conditional::cut(
                    ir,
                    pair,
                    form,
                    point,
                    self.is_first_part_entered && position == 0,
                );
            }
        } else {
            // From the last point back, so that a loop that only counts repeats keeps its numbering.
            for point in points.iter().rev() {
                parts.insert(1, self.copy(ir));
                chain(ir, [self.looping, parts[1].looping]);
                self.cut(ir, parts[1].looping, point);
            }
        }
        Ok(parts)
    }

    /// Splits a loop that tests at its top against an exclusive bound, at a value that its counter takes or ends with.
    pub(super) fn split_on_step(&self, ir: &mut Ir, point: Term) {
        let first = self.looping;
        let rest = self.copy(ir).looping;
        chain(ir, [first, rest]);
        rest.set_init_values(ir, &first.loop_results(ir).to_vec());
        let mut build = Arithmetic::before(ir, *first);
        let CounterRange { start, bound } = build.range(&self.counter);
        // If the loop is empty, the point may be anywhere.
        let stop = build.binary(self.counter.earlier(), bound, point);
        let resume = build.binary(self.counter.later(), start, point);
        hir_edit::set_range(&mut build, first, CounterRange { start, bound: stop });
        hir_edit::set_range(
            &mut build,
            rest,
            CounterRange {
                start: resume,
                bound,
            },
        );
    }

    fn copy(&self, ir: &mut Ir) -> Part {
        let mut mapping = Mapping::new();
        let copy = Builder::after(ir, *self.looping).clone_op(*self.looping, &mut mapping);
        Part {
            looping: copy.interface(ir).expect("a copy of a loop is a loop"),
            mapping,
        }
    }

    /// Splits out ranges of the counter, each from its first point up to its second. The odd parts are those ranges.
    pub fn split_ranges(&self, ir: &mut Ir, ranges: &[[Bound; 2]]) -> Result<Vec<Part>, Refusal> {
        self.split(ir, ranges.as_flattened())
    }

    fn cut(&self, ir: &mut Ir, rest: Loop, point: &Bound) {
        let first = self.looping;
        let shape = self.looping.shape(ir);
        rest.set_init_values(ir, &first.loop_results(ir).to_vec());
        if !shape.is_tested_at_bottom {
            let mut builder = Builder::before(ir, *first);
            return hir_edit::cut(&mut builder, first, rest, self.dimension, point);
        }
        // New bounds cannot make such a part empty, so each goes behind a guard. The rest runs once if the first does not.
        let counter = first.dimensions(ir).swap_remove(self.dimension);
        let mut build = Arithmetic::before(ir, *first);
        let start = build.range(&counter).start;
        let at = build.bound(point, counter.earlier());
        let starts_before = if self.is_first_part_entered {
            Term::boolean(true)
        } else {
            build.compare(counter.runs_while.strict(), start, at)
        };
        hir_edit::cut(build.builder(), first, rest, self.dimension, &at.into());
        let goes_on = guard::entry_test(&mut build, rest);
        let is_skipped = build.not(starts_before);
        let runs = [
            starts_before,
            build.binary(hir_core::number::IntOp::Or, is_skipped, goes_on),
        ]
        .map(|runs| build.value(runs));
        for (part, runs) in [first, rest]
            .into_iter()
            .zip(runs)
            .filter(|&(_, runs)| !Term::from(runs).is_true(ir))
            .collect::<Vec<_>>()
        {
            let inits = part.init_values(ir).to_vec();
            guard::enclose(ir, *part, runs, |_| inits);
        }
    }

    /// The values that the counter may take at one width of `index`.
    pub(super) fn values(&self, ir: &Ir, ranges: &mut RangesAt) -> Interval {
        let declared = ranges.of_counter(ir, &self.counter);
        let start = ranges.of_ends(ir, &self.counter)[0];
        match &self.recognised {
            Some((induction, _)) if induction.may_wrap_at(ir, ranges) => {
                ranges.all_values(self.counter.ty, self.counter.sign())
            }
            Some((_, conditional::Form::TestAtTop)) => declared,
            Some((induction, _)) => ranges.of(ir, induction.variable).get(self.counter.sign()),
            None if self.looping.shape(ir).is_tested_at_bottom => declared.union(start),
            None => declared,
        }
    }

    /// Whether it takes only some definitions for its bounds, as an affine loop does.
    pub(super) fn is_restricted(&self, ir: &Ir) -> bool {
        self.looping.interface::<Restricted>(ir).is_some()
    }

    /// Builds points as far out as `inputs` and the counter's range allow, where restricted bounds can take them too.
    /// If the loop still objects, what was built is erased.
    pub(super) fn build_points(
        &self,
        ir: &mut Ir,
        inputs: &[Value],
        points: impl FnOnce(&mut Arithmetic<'_>) -> Vec<Bound>,
    ) -> Result<Vec<Bound>, Refusal> {
        let ends = [&self.counter.start, &self.counter.bound];
        let needed: Vec<_> = ends
            .into_iter()
            .flat_map(guard::values_of)
            .chain(self.counter.step.as_value())
            .chain(inputs.iter().copied())
            .collect();
        let may_divide = ends
            .iter()
            .any(|end| matches!(end, Bound::Affine(affine) if affine.map.may_be_undefined()));
        let is_restricted = self.is_restricted(ir) && !may_divide;
        let can_leave = |outer: &Op| {
            is_restricted
                && outer.interface::<RegionBranch>(ir).is_some()
                && !needed
                    .iter()
                    .any(|value| value.is_defined_inside(ir, *outer))
        };
        let place = self
            .looping
            .ancestors(ir)
            .take_while(can_leave)
            .last()
            .unwrap_or(*self.looping);
        let untouched = place.previous(ir);
        let points = points(&mut Arithmetic::before(ir, place));
        self.check(ir, &points).map(|()| points).inspect_err(|_| {
            while let Some(built) = place.previous(ir).filter(|&op| Some(op) != untouched) {
                built.erase(ir);
            }
        })
    }
}

/// Erases a counted loop that is known never to run.
pub(super) fn erase_if_empty(ir: &mut Ir, looping: Loop) -> bool {
    let never_runs = looping
        .dimensions(ir)
        .iter()
        .any(|counter| Ranges::default().enters(ir, counter) == Some(false));
    never_runs && guard::erase_unentered(ir, looping)
}

/// Puts a copy of a loop right after it, with the same inits, and gives it the loop's users.
fn chain(ir: &mut Ir, [first, rest]: [Loop; 2]) {
    rest.move_to(ir, Position::after(ir, *first));
    rest.set_init_values(ir, &first.init_values(ir).to_vec());
    for position in 0..first.results(ir).len() {
        first
            .result(ir, position)
            .replace_uses(ir, rest.result(ir, position));
    }
}
