//! `--loop-split`.

use hir_analysis::{CallEffects, Interval, Ranges};
use hir_core::interfaces::{Bound, Control, Loop};
use hir_core::number::{BigInt, Int};
use hir_core::{Ir, Result, Term, Type};
use hir_pass::{Pass, PassContext, Snapshot};

use super::find::may_hide_decisions;
use super::partial_step::peel_partial_step;
use super::refusal::{Refusal, not_split_remark};
use super::specialize::specialize;
use super::splittable::Splittable;
use super::tile_edges::{TileEdge, find_tile_edges};
use crate::normalize::normalize;
use crate::{Budget, loops_innermost_first, remark_at};

hir_pass::define! {
    /// Splits loops so that each part is rid of a condition on the counter, or at given points.
    ///
    /// It removes comparisons of the counter from branches, selects and assertions, as well as
    /// minima and maxima, flags that differ only in the first iteration, and the masks and checks of
    /// bounds that only a partial tile needs.
    pub struct LoopSplit = "loop-split" {
        /// Cut every loop at these values of its counter instead. They may be in any order.
        points: Vec<i128> = Vec::new(),
    }
}

impl Pass for LoopSplit {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        snapshot.require::<CallEffects>(module);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        for original in loops_innermost_first(ir, ir.root()) {
            // Simplifying the parts of one loop may erase another.
            if !original.is_live(ir) {
                continue;
            }
            let loops = if !self.points.is_empty() || may_hide_decisions(ir, original) {
                normalize(ir, original, context)
            } else {
                vec![original]
            };
            for looping in loops {
                if !looping.is_live(ir) {
                    continue;
                }
                if self.points.is_empty() {
                    split_off_partial_tile(ir, looping, context);
                    specialize(ir, looping, context);
                } else if let Err(refusal) = self.split_at_points(ir, looping, context) {
                    context.declined(|| not_split_remark(ir, looping, refusal));
                }
            }
        }
        Ok(())
    }
}

/// Splits off the last iteration, if that rids the others of a mask or of a check of bounds.
fn split_off_partial_tile(ir: &mut Ir, looping: Loop, context: &mut PassContext<'_>) {
    let [counter] = &looping.dimensions(ir)[..] else {
        return;
    };
    let is_tiled = counter.step.constant_i64(ir).is_some_and(|step| step > 1)
        && matches!(looping.shape(ir).control, Control::Counted(_));
    if !is_tiled
        || find_tile_edges(ir, looping, counter)
            .iter()
            .all(TileEdge::is_decision)
    {
        return;
    }

    let remark = remark_at(looping.location(ir));
    let outcome = Splittable::with_calls(ir, looping, 0, context.snapshot().get())
        .and_then(|target| peel_partial_step(ir, &target, Budget::of(context, ir)));
    match outcome {
        Ok(_) => context.did("loops split", || remark("made every tile full".into())),
        Err(refusal) => context.declined(|| not_split_remark(ir, looping, refusal)),
    }
}

impl LoopSplit {
    fn split_at_points(
        &self,
        ir: &mut Ir,
        looping: Loop,
        context: &mut PassContext<'_>,
    ) -> Result<(), Refusal> {
        let target = Splittable::with_calls(ir, looping, 0, context.snapshot().get())?;
        let points = self.useful_points(ir, &target)?;
        if points.is_empty() {
            return Ok(());
        }
        target.check(ir, &points)?;
        Budget::of(context, ir).spend(ir, *looping, points.len())?;
        target.split(ir, &points)?;
        context.did("loops split", || {
            looping.remark(ir, format_args!("split into {} parts", points.len() + 1))
        });
        Ok(())
    }

    /// Returns the requested points that the counter may reach, in the order in which it does.
    fn useful_points(&self, ir: &Ir, target: &Splittable) -> Result<Vec<Bound>, Refusal> {
        let counter = &target.counter;
        let values = target
            .values_at_each_width(ir, &mut Ranges::default())
            .into_iter()
            .reduce(Interval::union)
            .ok_or(Refusal::NoCounter)?;
        // A point at or before the first value, or after the last, would only give an empty part.
        let useful = if counter.is_ascending() {
            Interval::new(values.low.saturating_add(1), values.high)
        } else {
            Interval::new(values.low, values.high.saturating_sub(1))
        };
        // A counter is an integer or an index, and so has a width.
        let width = counter.ty.width().unwrap_or_default();
        let wrapped = |point: i128| Int::from_big(width, &point.into());
        let fits_type = |point: i128| {
            wrapped(point).to_big(counter.sign()) == BigInt::from(point)
                && (counter.ty != Type::INDEX || ir.index_width().holds(point as i64))
        };

        let mut points = self.points.clone();
        points.retain(|&point| useful.contains(point) && fits_type(point));
        points.sort_unstable();
        points.dedup();
        if !counter.is_ascending() {
            points.reverse();
        }
        let as_bound = |point| Term::from_int(counter.ty, &wrapped(point)).into();
        Ok(points.into_iter().map(as_bound).collect())
    }
}
