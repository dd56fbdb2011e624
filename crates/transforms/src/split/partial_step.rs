//! `--scf-for-loop-peeling`.

use hir_analysis::{CallEffects, Linear, Ranges};
use hir_core::interfaces::{Bound, Dimension, Expression, Loop};
use hir_core::number::Sign::{Signed, Unsigned};
use hir_core::number::{IntOp, Predicate};
use hir_core::{Arithmetic, Ir, Result};
use hir_edit::{CounterArithmetic, CounterRange};
use hir_pass::{Pass, PassContext, Snapshot};

use super::peel::LoopPeel;
use super::refusal::Refusal;
use super::splittable::Splittable;
use crate::{Budget, loops_innermost_first, remark_at};

hir_pass::define! {
    /// Takes the last, partial step out of each loop whose bounds are operands, so that a tile in the main loop is always full.
    pub struct ScfForLoopPeeling = "scf-for-loop-peeling" {
        /// Take out the first iteration instead.
        peel_front: bool = false,
        /// Leave the loops inside an iteration that was taken out as they are.
        skip_partial: bool = true,
    }
}

impl Pass for ScfForLoopPeeling {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        snapshot.require::<CallEffects>(module);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let mut loops = loops_innermost_first(ir, ir.root());
        loops.retain(|looping| {
            matches!(
                looping.shape(ir).control,
                hir_core::interfaces::Control::Counted(_)
            )
        });
        // A copy that is made before its inner loops are peeled stays as it is.
        if self.skip_partial && !self.peel_front {
            loops.reverse();
        }
        for looping in loops {
            let remark = remark_at(looping.location(ir));
            let target = Splittable::with_calls(ir, looping, 0, context.snapshot().get());
            let budget = Budget::of(context, ir);
            let outcome = target.and_then(|target| match self.peel_front {
                true => LoopPeel::default().peel(ir, &target, budget).map(|_| true),
                false => peel_partial_step(ir, &target, budget),
            });
            match outcome {
                Ok(true) => context.did("loops peeled", || remark("peeled".into())),
                Ok(false) => {}
                Err(refusal) => {
                    context.declined(|| remark(format!("this loop is not peeled: {refusal}")))
                }
            }
        }
        Ok(())
    }
}

fn peel_partial_step(
    ir: &mut Ir,
    target: &Splittable,
    budget: &mut Budget,
) -> Result<bool, Refusal> {
    let looping = target.looping;
    let counter = &target.counter;
    let known = |end: &Bound| end.as_term()?.constant_int(ir)?.to_i128(counter.sign());
    let span = known(&counter.start)
        .zip(known(&counter.bound))
        .and_then(|(start, bound)| bound.checked_sub(start));
    if counter.step.constant_i64(ir).is_some_and(|step| {
        step.unsigned_abs() == 1 || span.and_then(|span| span.checked_rem(step.into())) == Some(0)
    }) || counter.is_inclusive()
        || counter.trip_count(ir) == Some(0)
    {
        return Ok(false);
    }
    let price = budget.price(ir, *looping, 1)?;
    let tiles = full_tiles(ir, looping, counter);
    let points = target.build_points(ir, &[], |build| {
        let CounterRange { start, bound } = build.range(counter);
        let stride = build.stride(counter);
        let span = build.distance(counter, start, bound);
        let excess = build.binary(IntOp::Rem(Unsigned), span, stride);
        vec![build.binary(counter.backward(), bound, excess).into()]
    })?;
    budget.pay(price);
    match points[0]
        .as_term()
        .filter(|_| !looping.shape(ir).is_tested_at_bottom)
    {
        Some(point) => target.split_on_step(ir, point),
        None => _ = target.split(ir, &points)?,
    }
    let step = Arithmetic::before(ir, *looping).value(counter.step);
    for tile in tiles {
        tile.replace_with(ir, &[step]);
    }
    Ok(true)
}

/// The ops that compute `min(step, bound - counter)`, where that difference cannot wrap.
fn full_tiles(ir: &Ir, looping: Loop, counter: &Dimension) -> Vec<hir_core::Op> {
    let mut ranges = Ranges::default();
    let is_safe = counter.runs_while == Predicate::Slt
        && counter.ty.width() <= Some(64)
        && ranges.always(ir, |ranges| ranges.of_ends(ir, counter)[0].low >= 0);
    let Some((variable, bound)) = counter.variable.zip(counter.bound.as_term()) else {
        return Vec::new();
    };
    if !is_safe {
        return Vec::new();
    }
    let step = Some(ranges.modular(ir, counter.step));
    let left = ranges.modular(ir, bound).plus(-1, &Linear::value(variable));
    let is_tile = |op: &hir_core::Op| {
        // In another type, the same sums wrap elsewhere.
        let result = op
            .results(ir)
            .next()
            .filter(|result| result.ty(ir) == counter.ty);
        let sides: Vec<_> = match result.and_then(|result| result.expression(ir)) {
            Some(Expression::Binary(IntOp::Min(Signed), first, second, _)) => [first, second]
                .map(|side| Some(ranges.modular(ir, side)))
                .into(),
            Some(Expression::Affine(map, IntOp::Min(_))) => map
                .results
                .iter()
                .map(|&result| {
                    Linear::of_affine(map, result, |input| {
                        ranges.modular(ir, op.operand(ir, input))
                    })
                })
                .collect(),
            _ => return false,
        };
        left.is_some()
            && sides.contains(&step)
            && sides.iter().all(|side| *side == step || *side == left)
    };
    looping.walk(ir).filter(is_tile).collect()
}
