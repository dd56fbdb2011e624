//! `--scf-for-loop-peeling`: splits off the last iteration if it covers less than a whole step.

use hir_analysis::CallEffects;
use hir_core::interfaces::{Bound, Control, Dimension};
use hir_core::number::IntOp;
use hir_core::number::Sign::Unsigned;
use hir_core::{Ir, Result};
use hir_edit::{CounterArithmetic, CounterRange};
use hir_pass::{Pass, PassContext, Snapshot};

use super::peel::LoopPeel;
use super::refusal::Refusal;
use super::splittable::Splittable;
use super::tile_edges::find_tile_edges;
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

/// Makes every tile of the loop full, by splitting off a partial one, and removes the code that was
/// there for its sake. Returns whether anything has changed.
pub(super) fn peel_partial_step(
    ir: &mut Ir,
    target: &Splittable,
    budget: &mut Budget,
) -> Result<bool, Refusal> {
    let looping = target.looping;
    let counter = &target.counter;
    let edges = find_tile_edges(ir, looping, counter);
    let is_split = may_have_partial_step(ir, counter);
    if is_split {
        split_after_whole_steps(ir, target, budget)?;
    } else if looping.shape(ir).is_tested_at_bottom {
        // The first iteration runs even if the range is empty.
        return Ok(false);
    }

    let has_changed = is_split || !edges.is_empty();
    for edge in edges {
        edge.remove(ir, looping, counter.step);
    }
    Ok(has_changed)
}

fn split_after_whole_steps(
    ir: &mut Ir,
    target: &Splittable,
    budget: &mut Budget,
) -> Result<(), Refusal> {
    let looping = target.looping;
    let counter = &target.counter;
    let price = budget.price(ir, *looping, 1)?;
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
    Ok(())
}
