//! `--loop-split`.

use hir_analysis::{CallEffects, Interval, Ranges};
use hir_core::interfaces::{Bound, Loop};
use hir_core::number::{BigInt, Int};
use hir_core::{Ir, Result, Term, Type};
use hir_pass::{Pass, PassContext, Snapshot};

use super::find::may_hide_decisions;
use super::refusal::{Refusal, not_split_remark};
use super::specialize::specialize;
use super::splittable::Splittable;
use crate::normalize::normalize;
use crate::{Budget, loops_innermost_first};

hir_pass::define! {
    /// Splits loops so that each part is rid of a condition on the counter, or at given points.
    ///
    /// It removes comparisons of the counter from branches, selects and assertions, as well as
    /// minima and maxima, and flags that differ only in the first iteration.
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
                    specialize(ir, looping, context);
                } else if let Err(refusal) = self.split_at_points(ir, looping, context) {
                    context.declined(|| not_split_remark(ir, looping, refusal));
                }
            }
        }
        Ok(())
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
