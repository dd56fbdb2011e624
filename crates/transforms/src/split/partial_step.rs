//! `--scf-for-loop-peeling`: splits off the last iteration if it covers less than a whole step.

use hir_analysis::{CallEffects, Linear, Ranges};
use hir_core::interfaces::{Bound, Control, Dimension, Expression, Loop};
use hir_core::number::Sign::{Signed, Unsigned};
use hir_core::number::{IntOp, Predicate};
use hir_core::{Arithmetic, Ir, Op, Result, Type};
use hir_edit::{CounterArithmetic, CounterRange};
use hir_pass::{Pass, PassContext, Snapshot};

use super::decision::affine_sum;
use super::peel::LoopPeel;
use super::refusal::Refusal;
use super::splittable::Splittable;
use crate::{Budget, loops_innermost_first, remark_at};

hir_pass::define! {
    /// Takes the last, partial step out of each loop whose bounds are operands, so that a tile in
    /// the main loop is always full.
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
        loops.retain(|looping| matches!(looping.shape(ir).control, Control::Counted(_)));
        // A copy that is made before its inner loops are peeled stays as it is.
        if self.skip_partial && !self.peel_front {
            loops.reverse();
        }
        for looping in loops {
            let remark = remark_at(looping.location(ir));
            let target = Splittable::with_calls(ir, looping, 0, context.snapshot().get());
            let budget = Budget::of(context, ir);
            let outcome = target.and_then(|target| {
                if self.peel_front {
                    LoopPeel::default().peel(ir, &target, budget)?;
                    Ok(true)
                } else {
                    peel_partial_step(ir, &target, budget)
                }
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

/// Whether the counter's range is exclusive, and may not be a whole number of steps.
fn may_have_partial_step(ir: &Ir, counter: &Dimension) -> bool {
    if counter.is_inclusive() || counter.trip_count(ir) == Some(0) {
        return false;
    }
    let Some(step) = counter.step.constant_i64(ir) else {
        return true;
    };
    let constant = |end: &Bound| end.as_term()?.constant_int(ir)?.to_i128(counter.sign());
    let remainder = || {
        let span = constant(&counter.bound)?.checked_sub(constant(&counter.start)?)?;
        span.checked_rem(step.into())
    };
    step.unsigned_abs() != 1 && remainder() != Some(0)
}

/// Splits the loop after its last whole step. Returns whether it needed to.
fn peel_partial_step(
    ir: &mut Ir,
    target: &Splittable,
    budget: &mut Budget,
) -> Result<bool, Refusal> {
    let looping = target.looping;
    let counter = &target.counter;
    if !may_have_partial_step(ir, counter) {
        return Ok(false);
    }

    let price = budget.price(ir, *looping, 1)?;
    let tile_sizes = find_tile_sizes(ir, looping, counter);
    let points = target.build_points(ir, &[], |build| {
        let CounterRange { start, bound } = build.range(counter);
        let stride = build.stride(counter);
        let span = build.distance(counter, start, bound);
        let excess = build.binary(IntOp::Rem(Unsigned), span, stride);
        vec![build.binary(counter.backward(), bound, excess).into()]
    })?;
    budget.pay(price);

    if let Some(point) = points[0].as_term()
        && !looping.shape(ir).is_tested_at_bottom
    {
        target.split_on_step(ir, point);
    } else {
        target.split(ir, &points)?;
    }

    // Every tile in the main loop is now full.
    let step = Arithmetic::before(ir, *looping).value(counter.step);
    for tile_size in tile_sizes {
        tile_size.replace_with(ir, &[step]);
    }
    Ok(true)
}

/// Returns the ops that compute `min(step, bound - counter)`, if that difference cannot wrap.
fn find_tile_sizes(ir: &Ir, looping: Loop, counter: &Dimension) -> Vec<Op> {
    let (Some(variable), Some(bound)) = (counter.variable, counter.bound.as_term()) else {
        return Vec::new();
    };
    let mut ranges = Ranges::default();
    let cannot_wrap = counter.runs_while == Predicate::Slt
        && counter.ty.width() <= Some(64)
        && ranges.always(ir, |ranges| {
            let start = ranges.of_ends(ir, counter).start;
            start.low >= 0
        });
    if !cannot_wrap {
        return Vec::new();
    }

    let step = ranges.as_wrapping_sum(ir, counter.step);
    let Some(remaining) = ranges
        .as_wrapping_sum(ir, bound)
        .plus(-1, &Linear::value(variable))
    else {
        return Vec::new();
    };
    let is_tile_size = |&op: &Op| {
        operands_of_minimum(ir, op, counter.ty, &mut ranges).is_some_and(|sides| {
            sides.contains(&step) && sides.iter().all(|side| *side == step || *side == remaining)
        })
    };
    looping.walk(ir).filter(is_tile_size).collect()
}

/// Returns the sums of which `op` takes the least, if it is a signed minimum of type `ty`.
fn operands_of_minimum(ir: &Ir, op: Op, ty: Type, ranges: &mut Ranges) -> Option<Vec<Linear>> {
    let result = op.results(ir).next()?;
    // In another type, the same sums wrap elsewhere.
    if result.ty(ir) != ty {
        return None;
    }
    match result.expression(ir)? {
        Expression::Binary(IntOp::Min(Signed), first, second, _) => Some(vec![
            ranges.as_wrapping_sum(ir, first),
            ranges.as_wrapping_sum(ir, second),
        ]),
        Expression::Affine(map, IntOp::Min(_)) => map
            .results
            .iter()
            .map(|&expr| affine_sum(ir, op, map, expr, ranges))
            .collect(),
        _ => None,
    }
}
