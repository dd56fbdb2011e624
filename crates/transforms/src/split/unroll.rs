//! Unrolling: a main loop that does several iterations at a time, and the original for those left over.
//!
//! The main loop gets a larger step where it can. Where it cannot, or that step might overflow, it runs
//! fewer times with its own step, and the real counter is computed from that.

use hir_analysis::CallEffects;
use hir_core::affine::{AffineExpr, AffineMap};
use hir_core::interfaces::{AffineOps, AffineValue, Dimension, Loop, LoopLike};
use hir_core::number::Sign::{Signed, Unsigned};
use hir_core::number::{BigInt, Int, IntOp, Predicate};
use hir_core::{Arithmetic, Ir, Mapping, Result, Term, Value};
use hir_edit::{AffineArithmetic, CounterArithmetic, CounterRange, copy_stages};
use hir_pass::{Pass, PassContext, Snapshot};

use super::peel::{last_iteration, value_after};
use super::refusal::Refusal;
use super::splittable::{Splittable, erase_if_empty};
use crate::{Budget, innermost_loops, loops_innermost_first, remark_at};

hir_pass::define! {
    /// Makes each innermost counted loop do several iterations at a time.
    pub struct LoopUnroll = "loop-unroll" {
        /// How many.
        factor: u32 = 4,
        /// Replace every loop whose trip count is known with all its iterations instead.
        full: bool = false,
    }
}

impl Pass for LoopUnroll {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        snapshot.require::<CallEffects>(module);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let loops = if self.full {
            loops_innermost_first(ir, ir.root())
        } else {
            innermost_loops(ir, ir.root())
        };
        for looping in loops.into_iter().filter(|_| self.full || self.factor > 1) {
            let remark = remark_at(looping.location(ir));
            let target = Splittable::with_calls(ir, looping, 0, context.snapshot().get());
            match target.and_then(|target| self.unroll(ir, &target, Budget::of(context, ir))) {
                Ok(()) => context.did("loops unrolled", || remark("unrolled".into())),
                Err(refusal) => {
                    context.declined(|| remark(format!("this loop is not unrolled: {refusal}")))
                }
            }
        }
        Ok(())
    }
}

/// `base`, moved by `steps` steps, in a form that the counter's users accept.
fn stepped(
    build: &mut Arithmetic<'_>,
    counter: &Dimension,
    base: Term,
    steps: i64,
    is_restricted: bool,
) -> Value {
    let stride = build.stride(counter);
    let distance = build.binary(IntOp::Mul, stride, Term::integer(counter.ty, steps));
    let affine = build
        .context()
        .service::<AffineOps>()
        .copied()
        .filter(|_| is_restricted && steps > 0);
    if let Some(((ops, base), distance)) = affine
        .zip(base.as_value())
        .zip(distance.constant_i64(build))
    {
        let map = AffineMap {
            dimensions: 1,
            symbols: 0,
            results: &[AffineExpr::dimension(0) + distance],
        }
        .interned();
        return (ops.apply)(
            build.builder(),
            &AffineValue {
                map,
                operands: hir_core::smallvec![base],
            },
        );
    }
    let moved = build.binary(counter.forward(), base, distance);
    build.value(moved)
}

/// Builds `count` iterations from `base` on, and returns what the last passes on.
fn iterations(
    build: &mut Arithmetic<'_>,
    looping: Loop,
    counter: &Dimension,
    base: Term,
    count: u64,
    state: Vec<Value>,
) -> Vec<Value> {
    let stages = looping.shape(build).stages;
    let is_restricted = counter
        .variable
        .is_some_and(|variable| variable.has_restricted_use(build));
    (0..count).fold(state, |state, steps| {
        let used = counter.variable.filter(|variable| variable.is_used(build));
        let mut mapping: Mapping = used
            .map(|variable| {
                (
                    variable,
                    stepped(build, counter, base, steps as i64, is_restricted),
                )
            })
            .into_iter()
            .collect();
        copy_stages(build.builder(), &stages, state, &mut mapping)
    })
}

impl LoopUnroll {
    /// Unrolls one loop.
    pub fn unroll(
        &self,
        ir: &mut Ir,
        target: &Splittable,
        budget: &mut Budget,
    ) -> Result<(), Refusal> {
        let looping = target.looping;
        let shape = looping.shape(ir);
        let counter = &target.counter;
        if target.recognised.is_some()
            || shape.is_parallel
            || shape.is_tested_at_bottom
            || shape.stages.len() > 1
        {
            return Err(Refusal::ByLoop(
                "it is not a sequential counted loop with its test at the top",
            ));
        }
        if self.full {
            let (trips, start) = counter
                .trip_count(ir)
                .zip(counter.start.as_term())
                .ok_or(Refusal::ByLoop("its trip count is not known"))?;
            budget.spend(ir, *looping, trips.saturating_sub(1) as usize)?;
            let inits = looping.init_values(ir).to_vec();
            let start = start
                .constant_int(ir)
                .map_or(start, |start| Term::from_int(counter.ty, start));
            let results = iterations(
                &mut Arithmetic::before(ir, *looping),
                looping,
                counter,
                start,
                trips,
                inits,
            );
            looping.replace_with(ir, &results);
            return Ok(());
        }
        let greatest = Int::max(
            counter
                .ty
                .width_given(ir.index_width().least())
                .unwrap_or_default(),
            Signed,
        )
        .to_big(Signed);
        if BigInt::from(self.factor) > greatest
            || counter
                .trip_count(ir)
                .is_some_and(|trips| trips < self.factor.into())
        {
            return Err(Refusal::TooShort);
        }
        let scaled = counter
            .step
            .constant_int(ir)
            .map(|step| step.to_big(Signed) * self.factor)
            .filter(|step| step.magnitude() <= greatest.magnitude());
        let scaled = scaled
            .map(|step| {
                Term::from_int(
                    counter.ty,
                    &Int::from_big(counter.ty.width().unwrap_or_default(), &step),
                )
            })
            .filter(|_| hir_edit::can_set_step(ir, looping));
        if scaled.is_none()
            && counter
                .variable
                .is_some_and(|variable| variable.has_restricted_use(ir))
        {
            return Err(Refusal::MayWrap);
        }
        let price = budget.price(ir, *looping, self.factor as usize)?;
        let points = target.build_points(ir, &[], |build| {
            self.points(build, counter)
                .into_iter()
                .skip(scaled.iter().len())
                .map(Into::into)
                .collect()
        })?;
        budget.pay(price);
        let parts = target.split(ir, &points)?;
        let rest = parts[parts.len() - 1].looping;
        let skipped = parts[1].looping;
        match scaled {
            Some(step) => hir_edit::set_step(&mut Arithmetic::before(ir, *looping), looping, step),
            None => skipped.replace_with(ir, &skipped.init_values(ir).to_vec()),
        }
        self.widen_body(ir, looping, rest, counter, scaled.is_none());
        erase_if_empty(ir, rest);
        Ok(())
    }

    /// Where the counter is after one step for each whole group of iterations, and after all those groups.
    fn points(&self, build: &mut Arithmetic<'_>, counter: &Dimension) -> [Term; 2] {
        let CounterRange { start, bound } = build.range(counter);
        let last = last_iteration(build, counter);
        let [zero, one, factor] =
            [0, 1, self.factor.into()].map(|number| Term::integer(counter.ty, number));
        let groups = build.binary(IntOp::Div(Unsigned), last, factor);
        let place = build.binary(IntOp::Rem(Unsigned), last, factor);
        // The last group counts if it is full, and the step after it does not wrap.
        let final_value = value_after(build, counter, last);
        let stride = build.stride(counter);
        let beyond = build.binary(counter.forward(), final_value, stride);
        let last_place = build.binary(IntOp::Sub, factor, one);
        let is_full = build.compare(Predicate::Eq, place, last_place);
        let can_pass = build.compare(counter.runs_while.strict(), final_value, beyond);
        let counts = build.binary(IntOp::And, is_full, can_pass);
        let extra = build.select(counts, one, zero);
        let runs = build.compare(counter.runs_while, start, bound);
        let groups = build.binary(IntOp::Add, groups, extra);
        let groups = build.select(runs, groups, zero);
        [groups, build.binary(IntOp::Mul, groups, factor)]
            .map(|steps| value_after(build, counter, steps))
    }

    /// Replaces the body of `main` with several of `model`'s.
    fn widen_body(
        &self,
        ir: &mut Ir,
        main: Loop,
        model: Loop,
        counter: &Dimension,
        is_renumbered: bool,
    ) {
        let stage = main.shape(ir).stages[0];
        let old: Vec<_> = stage.region.block(ir).body(ir).collect();
        let terminator = stage.region.terminator(ir);
        let state = stage.state(ir).to_vec();
        let own = Dimension {
            variable: model.dimensions(ir)[0].variable,
            ..counter.clone()
        };
        let start = Arithmetic::before(ir, *main).bound(&counter.start, counter.later());
        let mut build = Arithmetic::before(ir, terminator);
        let mut base = counter.variable.map_or(start, Term::Value);
        if is_renumbered {
            let travelled = build.binary(IntOp::Sub, base, start);
            let travelled = build.binary(
                IntOp::Mul,
                travelled,
                Term::integer(counter.ty, self.factor.into()),
            );
            base = build.binary(IntOp::Add, start, travelled);
        }
        let passed = iterations(&mut build, model, &own, base, self.factor.into(), state);
        if let Some(field) = stage.passed {
            field.set(ir, terminator, &passed);
        }
        ir.erase_all(&old);
    }
}
