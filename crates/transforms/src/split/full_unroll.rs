//! Full unrolling: replaces a loop with all its iterations.
//!
//! Loops are taken from the outside in, and constants are folded between rounds, since the trip
//! count of one loop may follow from an iteration or a result of another. The growth is what was
//! asked for, so it is not charged to the budget. It has a limit of its own, which is an error.

use hir_analysis::{CallEffects, Induction, Ranges, find_convergent};
use hir_core::interfaces::{AffineOps, Bound, Cuttable, Dimension, Loop, LoopLike};
use hir_core::{Arithmetic, Builder, Ir, Mapping, Result, Term};
use hir_edit::{AffineArithmetic, copy_stages};
use hir_pass::PassContext;

use super::chain::{Skipping, check_can_chain, prepare_to_chain};
use super::copier::BodyCopier;
use super::refusal::Refusal;
use crate::guard::NoGuard;
use crate::loop_order::outermost_loops;
use crate::{cleanup, loops_innermost_first};

/// The default limit on the size of a function, in millions of ops.
pub(crate) const MOST_MILLION_OPS: u32 = 4;

const UNKNOWN_COUNT: Refusal = Refusal::ByLoop("its trip count is not known");

/// Unrolls every loop whose trip count is known or becomes known.
pub(super) fn unroll_all(
    ir: &mut Ir,
    million_ops: u32,
    context: &mut PassContext<'_>,
) -> Result<()> {
    loop {
        let mut has_unrolled = false;
        let mut refusals = Vec::new();
        let mut pending = outermost_loops(ir, ir.root());
        pending.reverse();
        while let Some(looping) = pending.pop() {
            match unroll_fully_within(ir, looping, million_ops, context)? {
                Ok(()) => has_unrolled = true,
                Err(refusal) => {
                    refusals.push((looping, refusal));
                    pending.extend(outermost_loops(ir, *looping).into_iter().rev());
                }
            }
        }
        if !has_unrolled {
            for (looping, refusal) in refusals {
                context.declined(|| {
                    looping.remark(ir, format_args!("this loop is not unrolled: {refusal}"))
                });
            }
            return Ok(());
        }
        if !loops_innermost_first(ir, ir.root()).is_empty() {
            cleanup::simplify(ir, ir.root());
        }
    }
}

/// Unrolls one loop, or returns the reason why not.
///
/// # Errors
///
/// Fails if the function would then have more than `million_ops` million ops.
pub(crate) fn unroll_fully_within(
    ir: &mut Ir,
    looping: Loop,
    million_ops: u32,
    context: &mut PassContext<'_>,
) -> Result<Result<(), Refusal>> {
    let plan = match FullUnroll::plan(ir, looping, context.snapshot().get()) {
        Ok(plan) => plan,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let room = (million_ops as usize)
        .saturating_mul(1_000_000)
        .saturating_sub(ir.op_count());
    if plan.copies().saturating_mul(looping.walk(ir).count() - 1) > room {
        let message = format_args!(
            "cannot be unrolled fully: its function would have more than {million_ops} million ops, which is the limit that 'max-million-ops' of --loop-unroll sets"
        );
        return Err(looping.error(ir, message));
    }
    context.did("loops unrolled", || looping.remark(ir, "unrolled"));
    plan.apply(ir);
    Ok(Ok(()))
}

/// Returns the trip count of each counter that the loop declares, if all are known.
pub(crate) fn known_trips(ir: &Ir, looping: Loop) -> Option<Vec<u64>> {
    let mut ranges = Ranges::default();
    let fewest = u64::from(looping.shape(ir).is_tested_at_bottom);
    let trips = |counter| Some(ranges.trip_count(ir, counter)?.max(fewest));
    looping.dimensions(ir).iter().map(trips).collect()
}

/// A plan to replace a loop with its iterations.
pub(super) struct FullUnroll {
    looping: Loop,
    iterations: Iterations,
}

enum Iterations {
    /// The trip count of a sequential counted loop.
    Counted(u64),
    /// How often the test of a while loop passes.
    Passes(u64),
    /// The trip count of each counter of a parallel loop.
    Grid(Vec<u64>),
}

impl FullUnroll {
    pub(super) fn plan(
        ir: &Ir,
        looping: Loop,
        calls: Option<&CallEffects>,
    ) -> Result<Self, Refusal> {
        let shape = looping.shape(ir);
        check_can_chain(ir, looping, &shape, calls)?;
        let counters = looping.dimensions(ir);
        let trips = known_trips(ir, looping).ok_or(UNKNOWN_COUNT)?;
        if !counters.iter().all(|counter| has_usable_start(ir, counter)) {
            return Err(Refusal::ByLoop("its start would be no affine dimension"));
        }
        let iterations = match trips[..] {
            [] => Iterations::Passes(count_passes(ir, looping)?),
            _ if shape.is_parallel => {
                check_can_serialize(ir, looping, calls)?;
                Iterations::Grid(trips)
            }
            [trips] if shape.stages.len() == 1 => {
                hir_edit::check_can_remove(ir, looping, &looping.own_exits(ir))
                    .map_err(NoGuard::from)?;
                Iterations::Counted(trips)
            }
            _ => return Err(Refusal::ByLoop("it has several counters or several stages")),
        };
        Ok(Self {
            looping,
            iterations,
        })
    }

    /// Returns how many copies of the body take the place of the loop.
    pub(super) fn copies(&self) -> usize {
        let copies = match &self.iterations {
            Iterations::Counted(trips) => *trips,
            Iterations::Passes(passes) => passes.saturating_add(1),
            Iterations::Grid(trips) => trips.iter().copied().fold(1, u64::saturating_mul),
        };
        usize::try_from(copies).unwrap_or(usize::MAX)
    }

    pub(super) fn apply(self, ir: &mut Ir) {
        match &self.iterations {
            Iterations::Counted(trips) => unroll_counted(ir, self.looping, *trips),
            Iterations::Passes(passes) => unroll_while(ir, self.looping, *passes),
            Iterations::Grid(trips) => unroll_grid(ir, self.looping, trips, self.copies() as u64),
        }
    }
}

/// Returns how often the test of a while loop passes.
fn count_passes(ir: &Ir, looping: Loop) -> Result<u64, Refusal> {
    let induction = Induction::of(ir, looping).ok_or(Refusal::NoCounter)?;
    let ranges = &mut Ranges::default();
    if !induction.is_only_test
        || induction.may_wrap(ir, ranges)
        || !looping.shape(ir).takes_only_state(ir)
    {
        return Err(UNKNOWN_COUNT);
    }
    let values = ranges
        .trip_count(ir, &induction.dimension(ir))
        .ok_or(UNKNOWN_COUNT)?;
    Ok(values.saturating_sub(induction.tests_successor.into()))
}

/// Checks that the iterations of a parallel loop may be written out one after another.
fn check_can_serialize(ir: &Ir, looping: Loop, calls: Option<&CallEffects>) -> Result<(), Refusal> {
    if !looping.results(ir).is_empty() || !looping.exits(ir).is_empty() {
        return Err(Refusal::ByLoop(
            "it is a parallel loop with results or exits",
        ));
    }
    if find_convergent(ir, *looping, calls).is_some() {
        return Err(Refusal::ByLoop(
            "it is a parallel loop that may hold a barrier",
        ));
    }
    let start = looping.dimensions(ir).swap_remove(0).start;
    let cuttable = looping.interface::<Cuttable>(ir);
    match cuttable.and_then(|cuttable| cuttable.refuse_cut(ir, 0, &start)) {
        Some(reason) => Err(Refusal::ByLoop(reason)),
        None => Ok(()),
    }
}

/// Whether [`build_start`] gives a value that affine ops may use in place of the counter.
fn has_usable_start(ir: &Ir, counter: &Dimension) -> bool {
    let Bound::Affine(start) = &counter.start else {
        return true;
    };
    start.map.results.len() == 1
        || start
            .operands
            .iter()
            .all(|operand| operand.constant(ir).is_some())
}

/// Builds the first value of `counter`.
fn build_start(build: &mut Arithmetic<'_>, counter: &Dimension) -> Term {
    if let Bound::Affine(start) = &counter.start
        && counter.start.as_term().is_none()
        && start
            .operands
            .iter()
            .any(|operand| operand.constant(build).is_none())
        && let Some(&ops) = build.context().service::<AffineOps>()
    {
        return (ops.apply)(build.builder(), start).into();
    }
    let start = build.bound(&counter.start, counter.later());
    start
        .constant_int(build)
        .map_or(start, |start| Term::from_int(counter.ty, start))
}

fn unroll_counted(ir: &mut Ir, looping: Loop, trips: u64) {
    let counter = &looping.dimensions(ir).swap_remove(0);
    let exits = looping.own_exits(ir);
    let skipping = prepare_to_chain(ir, looping);
    hir_edit::end_iteration_at(ir, looping, &exits);

    let inits = looping.init_values(ir).to_vec();
    let build = &mut Arithmetic::before(ir, *looping);
    let base = build_start(build, counter);
    let copier = BodyCopier {
        looping,
        counter,
        base,
        skipping,
    };
    let results = copier.build_iterations(build, trips, inits);
    hir_edit::replace_with_finals(ir, looping, results);
}

fn unroll_while(ir: &mut Ir, looping: Loop, passes: u64) {
    let shape = looping.shape(ir);
    let until_test = &shape.stages[..=shape.leaving_stage(ir)];
    let mut state = looping.init_values(ir).to_vec();
    let builder = &mut Builder::before(ir, *looping);
    for _ in 0..passes {
        state = copy_stages(builder, &shape.stages, state, &mut Mapping::new());
    }
    let results = copy_stages(builder, until_test, state, &mut Mapping::new());
    looping.replace_with(ir, &results);
}

/// Writes out the `points` iterations of a parallel loop. The last counter moves fastest.
fn unroll_grid(ir: &mut Ir, looping: Loop, trips: &[u64], points: u64) {
    let stages = looping.shape(ir).stages;
    let counters = looping.dimensions(ir);
    let build = &mut Arithmetic::before(ir, *looping);
    let mut copiers = Vec::new();
    for counter in &counters {
        let base = build_start(build, counter);
        copiers.push(BodyCopier {
            looping,
            counter,
            base,
            skipping: Skipping::None,
        });
    }
    for mut point in 0..points {
        let mut mapping = Mapping::new();
        for (copier, trips) in copiers.iter().zip(trips).rev() {
            copier.map_counter(build, point % trips, &mut mapping);
            point /= trips;
        }
        copy_stages(build.builder(), &stages, Vec::new(), &mut mapping);
    }
    looping.erase(ir);
}
