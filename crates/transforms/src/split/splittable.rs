//! Checks that a loop can be split along one of its counters, and splits it.

use hir_analysis::{Aliases, CallEffects, Induction, Interval, Ranges, RangesAt, find_convergent};
use hir_core::interfaces::{Bound, Cuttable, Dimension, Loop, LoopLike, RegionBranch, Restricted};
use hir_core::number::IntOp;
use hir_core::{Arithmetic, Builder, Ir, Mapping, Op, Term, Value};
use hir_edit::{AffineArithmetic, CounterArithmetic, CounterRange};

use super::chain::{Skipping, chain, check_can_chain, prepare_to_chain, run_only_if};
use super::conditional::{self, FirstPart, Form};
use super::points::{range_inputs, range_may_be_undefined};
use super::refusal::Refusal;
use crate::guard;

/// One of the loops that a split gives.
#[non_exhaustive]
pub struct Part {
    /// The loop.
    pub looping: Loop,
    /// Maps each value and op of the original loop to its counterpart in this part.
    pub mapping: Mapping,
}

/// A loop that can be split, with the counter along which to split it.
///
/// ```
/// use hir_core::{Ir, Term, interfaces::Loop};
/// use hir_transforms::split::{Refusal, Splittable};
///
/// /// Gives the part of a loop over indices in which the counter is from 4 up to 8.
/// fn middle(ir: &mut Ir, looping: Loop) -> Result<Loop, Refusal> {
///     let points = [Term::index(4).into(), Term::index(8).into()];
///     let parts = Splittable::new(ir, looping, 0)?.split(ir, &points)?;
///     Ok(parts[1].looping)
/// }
/// ```
#[derive(Clone)]
pub struct Splittable {
    /// The loop.
    pub looping: Loop,
    /// The counter whose range is divided among the parts.
    pub counter: Dimension,
    /// The position of `counter` among the loop's dimensions.
    dimension: usize,
    /// The induction variable of a while loop, which declares no counter.
    pub(super) recognised: Option<Recognised>,
    first_part: FirstPart,
    /// Whether the loop holds an op that may be a barrier.
    is_convergent: bool,
}

/// The induction variable that was found in a while loop, and the way to cut that loop.
#[derive(Clone)]
pub(super) struct Recognised {
    pub induction: Induction,
    pub form: Form,
}

impl Recognised {
    fn of(ir: &Ir, looping: Loop, calls: Option<&CallEffects>) -> Result<Self, Refusal> {
        let induction = Induction::of(ir, looping).ok_or(Refusal::NoCounter)?;
        let form = Form::of(ir, looping, &induction)?;
        form.check_seam(ir, looping, &induction, &mut Aliases::new(calls))?;
        Ok(Self { induction, form })
    }
}

impl Splittable {
    /// Checks that `looping` can be split along its counter at position `dimension`. A while loop
    /// has at most one counter, which is recognised from its exit test.
    ///
    /// Unlike [`Self::with_calls`], this does not look for barriers in the functions that the loop
    /// calls.
    ///
    /// # Errors
    ///
    /// Returns the reason why the loop cannot be split at any point.
    pub fn new(ir: &Ir, looping: Loop, dimension: usize) -> Result<Self, Refusal> {
        Self::with_calls(ir, looping, dimension, None)
    }

    /// Like [`Self::new`], but also uses `calls`, the summaries of the module's functions.
    ///
    /// # Errors
    ///
    /// Returns the reason why the loop cannot be split at any point.
    pub fn with_calls(
        ir: &Ir,
        looping: Loop,
        dimension: usize,
        calls: Option<&CallEffects>,
    ) -> Result<Self, Refusal> {
        let shape = looping.shape(ir);
        check_can_chain(ir, looping, &shape, calls)?;

        let (counter, recognised) = if let Some(counter) = looping.dimensions(ir).get(dimension) {
            if shape.is_tested_at_bottom {
                guard::check_can_branch(ir, looping, &shape)?;
            }
            (counter.clone(), None)
        } else if dimension == 0 {
            let recognised = Recognised::of(ir, looping, calls)?;
            (recognised.induction.dimension(ir), Some(recognised))
        } else {
            return Err(Refusal::NoCounter);
        };
        Ok(Self {
            looping,
            counter,
            dimension,
            recognised,
            first_part: FirstPart::MaybeSkipped,
            is_convergent: find_convergent(ir, *looping, None).is_some(),
        })
    }

    /// Promises that the counter starts before the first point. The first part of a loop with its
    /// test at the bottom then needs no guard.
    #[must_use]
    pub fn with_first_part_entered(self) -> Self {
        Self {
            first_part: FirstPart::Entered,
            ..self
        }
    }

    /// Checks that the loop can be split at `points`.
    ///
    /// # Errors
    ///
    /// Declines if threads could reach different copies of a barrier, or if the loop cannot take
    /// one of the points as a bound.
    pub fn check(&self, ir: &Ir, points: &[Bound]) -> Result<(), Refusal> {
        if self.is_convergent && !self.is_uniform(ir, points) {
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

    /// Whether every thread would run the same iterations in each part.
    fn is_uniform(&self, ir: &Ir, points: &[Bound]) -> bool {
        let is_constant = |point: &Bound| {
            point
                .as_term()
                .is_some_and(|point| point.constant_int(ir).is_some())
        };
        self.recognised.is_none()
            && is_constant(&self.counter.start)
            && self.counter.trip_count(ir).is_some()
            && points.iter().all(is_constant)
    }

    /// Splits the loop at `points`, and returns one more part than there are points. The first part
    /// is the original op.
    ///
    /// The points must have the counter's type and be defined before the loop. Give them in the
    /// order in which the counter meets them. In any other order, the parts together still do what
    /// the loop did.
    ///
    /// # Errors
    ///
    /// Declines, and changes nothing, if [`Self::check`] does.
    pub fn split(&self, ir: &mut Ir, points: &[Bound]) -> Result<Vec<Part>, Refusal> {
        self.check(ir, points)?;
        let skipping = if points.is_empty() {
            Skipping::None
        } else {
            prepare_to_chain(ir, self.looping)
        };
        let mut parts = vec![Part {
            looping: self.looping,
            mapping: Mapping::new(),
        }];
        if let Some(form) = self.form() {
            // Only a part that has not been cut is sure to show its counter, so each is cut once.
            parts.extend(points.iter().map(|_| self.copy(ir)));
            let mut first_part = self.first_part;
            for (pair, point) in parts.windows(2).zip(points) {
                let first = pair[0].looping;
                let rest = pair[1].looping;
                chain(ir, first, rest);
                let point = Arithmetic::before(ir, *first).bound(point, self.counter.earlier());
                conditional::cut(ir, first, rest, form, point, first_part);
                first_part = FirstPart::MaybeSkipped;
            }
        } else {
            // Cutting from the last point back keeps the numbering of a loop that only counts
            // repeats.
            for point in points.iter().rev() {
                let rest = self.copy(ir);
                chain(ir, self.looping, rest.looping);
                self.cut_counted(ir, rest.looping, point);
                parts.insert(1, rest);
            }
        }
        for part in &parts[1..] {
            skipping.apply_to(ir, part.looping);
        }
        Ok(parts)
    }

    /// Splits out ranges of the counter, each from its first point up to its second. Those ranges
    /// are the parts at odd positions.
    ///
    /// # Errors
    ///
    /// Declines, and changes nothing, if [`Self::check`] does for the ends of the ranges.
    pub fn split_ranges(&self, ir: &mut Ir, ranges: &[[Bound; 2]]) -> Result<Vec<Part>, Refusal> {
        self.split(ir, ranges.as_flattened())
    }

    /// Splits the loop at a value that its counter takes or ends with, which needs no alignment.
    /// The loop must have its test at the top, and an exclusive bound.
    pub(super) fn split_on_step(&self, ir: &mut Ir, point: Term) {
        let first = self.looping;
        let skipping = prepare_to_chain(ir, first);
        let rest = self.copy(ir).looping;
        chain(ir, first, rest);
        rest.set_init_values(ir, &first.loop_results(ir).to_vec());

        let mut build = Arithmetic::before(ir, *first);
        let CounterRange { start, bound } = build.range(&self.counter);
        // If the loop is empty, the point may be anywhere.
        let stop = build.binary(self.counter.earlier(), bound, point);
        let resume = build.binary(self.counter.later(), start, point);
        let first_range = CounterRange { start, bound: stop };
        let rest_range = CounterRange {
            start: resume,
            bound,
        };
        hir_edit::set_range(&mut build, first, first_range);
        hir_edit::set_range(&mut build, rest, rest_range);
        skipping.apply_to(ir, rest);
    }

    /// Builds a copy of the loop right after it.
    fn copy(&self, ir: &mut Ir) -> Part {
        let mut mapping = Mapping::new();
        let copy = Builder::after(ir, *self.looping).clone_op(*self.looping, &mut mapping);
        Part {
            looping: copy.interface(ir).expect("a copy of a loop is a loop"),
            mapping,
        }
    }

    /// Makes a counted loop stop at `point`, and makes its copy `rest` go on from there.
    fn cut_counted(&self, ir: &mut Ir, rest: Loop, point: &Bound) {
        let first = self.looping;
        let shape = first.shape(ir);
        rest.set_init_values(ir, &first.loop_results(ir).to_vec());
        if shape.is_tested_at_bottom {
            self.cut_and_guard(ir, rest, point);
        } else {
            let mut builder = Builder::before(ir, *first);
            hir_edit::cut(&mut builder, first, rest, self.dimension, point);
        }
    }

    /// Cuts a counted loop with its test at the bottom. New bounds cannot make such a part empty,
    /// so each part goes behind a guard.
    fn cut_and_guard(&self, ir: &mut Ir, rest: Loop, point: &Bound) {
        let first = self.looping;
        let counter = first.dimensions(ir).swap_remove(self.dimension);
        let mut build = Arithmetic::before(ir, *first);
        let start = build.range(&counter).start;
        let point = build.bound(point, counter.earlier());
        let first_runs = match self.first_part {
            FirstPart::Entered => Term::boolean(true),
            FirstPart::MaybeSkipped => build.compare(counter.runs_while.strict(), start, point),
        };
        hir_edit::cut(build.builder(), first, rest, self.dimension, &point.into());

        // The original loop runs at least once, so the rest must run if the first part does not.
        let rest_has_iterations = hir_edit::entry_test(&mut build, rest);
        let first_is_skipped = build.not(first_runs);
        let rest_runs = build.binary(IntOp::Or, first_is_skipped, rest_has_iterations);
        let first_runs = build.value(first_runs);
        let rest_runs = build.value(rest_runs);
        run_only_if(ir, first, first_runs);
        run_only_if(ir, rest, rest_runs);
    }

    /// Returns the form of a while loop, or `None` for a counted loop.
    pub(super) fn form(&self) -> Option<Form> {
        self.recognised.as_ref().map(|recognised| recognised.form)
    }

    /// Returns the values that the counter may take at one width of `index`.
    pub(super) fn values(&self, ir: &Ir, ranges: &mut RangesAt) -> Interval {
        let declared = ranges.of_counter(ir, &self.counter);
        let start = ranges.of_ends(ir, &self.counter).start;
        let Some(Recognised { induction, form }) = &self.recognised else {
            if self.looping.shape(ir).is_tested_at_bottom {
                return declared.union(start);
            }
            return declared;
        };

        let sign = self.counter.sign();
        if induction.may_wrap_at(ir, ranges) {
            return ranges.all_values(self.counter.ty, sign);
        }
        match form {
            Form::TestAtTop => declared,
            Form::TestAtBottom => ranges.of(ir, induction.variable).get(sign),
        }
    }

    /// Whether the loop accepts only some definitions for its bounds, as an affine loop does.
    pub(super) fn is_restricted(&self, ir: &Ir) -> bool {
        self.looping.interface::<Restricted>(ir).is_some()
    }

    /// Calls `build` to compute points from `inputs` and the counter's range, and checks them. If
    /// the loop cannot be split at those points, the ops that were built are erased.
    pub(super) fn build_points(
        &self,
        ir: &mut Ir,
        inputs: &[Value],
        build: impl FnOnce(&mut Arithmetic<'_>) -> Vec<Bound>,
    ) -> Result<Vec<Bound>, Refusal> {
        let anchor = self.anchor_for_points(ir, inputs);
        let last_old_op = anchor.previous(ir);
        let points = build(&mut Arithmetic::before(ir, anchor));
        if let Err(refusal) = self.check(ir, &points) {
            while let Some(built) = anchor.previous(ir)
                && Some(built) != last_old_op
            {
                built.erase(ir);
            }
            return Err(refusal);
        }
        Ok(points)
    }

    /// Returns the op before which to build points. For a restricted loop, that op is as far out as
    /// `inputs` and the counter's range allow, so that the points are valid bounds.
    pub(super) fn anchor_for_points(&self, ir: &Ir, inputs: &[Value]) -> Op {
        if !self.is_restricted(ir) || range_may_be_undefined(&self.counter) {
            return *self.looping;
        }

        let mut needed = range_inputs(&self.counter);
        needed.extend(inputs);
        let can_leave = |&outer: &Op| {
            outer.interface::<RegionBranch>(ir).is_some()
                && !needed
                    .iter()
                    .any(|value| value.is_defined_inside(ir, outer))
        };
        let outermost = self.looping.ancestors(ir).take_while(can_leave).last();
        outermost.unwrap_or(*self.looping)
    }
}

/// Erases a counted loop if it is known never to run. Returns whether it did.
pub(super) fn erase_if_empty(ir: &mut Ir, looping: Loop) -> bool {
    let never_runs = looping
        .dimensions(ir)
        .iter()
        .any(|counter| Ranges::default().enters(ir, counter) == Some(false));
    never_runs && guard::erase_zero_trip(ir, looping)
}
