//! The points that loops over indices visit.

use fastrand::Rng;
use hir_core::SmallVec;
use hir_core::interfaces::{Bound, Dimension};
use hir_core::number::IntOp;

use crate::{Frame, Halt, Outcome};

/// The order in which the iterations of a parallel loop run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Order {
    #[default]
    Forward,
    Backward,
    /// By a stride and from a start that this seed picks.
    Scattered(u64),
}

/// The values that one counter takes.
#[derive(Clone, Copy)]
struct Axis {
    start: i64,
    step: i64,
    count: u64,
}

type Point = SmallVec<[i64; 2]>;

fn greatest_common_divisor(first: u64, second: u64) -> u64 {
    if second == 0 {
        first
    } else {
        greatest_common_divisor(second, first % second)
    }
}

impl Order {
    /// The number of each of `count` iterations, once.
    fn numbers(self, count: u64) -> impl Iterator<Item = u64> {
        let (first, mut stride) = match self {
            _ if count < 2 => (0, 1),
            Self::Forward => (0, 1),
            Self::Backward => (count - 1, count - 1),
            Self::Scattered(seed) => {
                let mut random = Rng::with_seed(seed);
                (random.u64(..count), random.u64(1..count))
            }
        };
        while count > 0 && greatest_common_divisor(stride, count) != 1 {
            stride += 1;
        }
        (0..count).map(move |turn| {
            ((u128::from(first) + u128::from(turn) * u128::from(stride)) % u128::from(count)) as u64
        })
    }
}

fn overflows_after(counter: i64) -> Halt {
    Halt::undefined(format_args!("the counter overflows after {counter}"))
}

impl Frame<'_, '_> {
    fn bound(&self, bound: &Bound, combine: IntOp) -> Outcome<i64> {
        match bound {
            Bound::Term(term) => self.index(*term),
            Bound::Affine(affine) => self.affine_reduce(affine.map, &affine.operands, combine),
        }
    }

    fn axis(&self, counter: &Dimension) -> Outcome<Axis> {
        let start = self.bound(&counter.start, counter.later())?;
        let bound = self.bound(&counter.bound, counter.earlier())?;
        let step = self.index(counter.step)?;
        if step <= 0 {
            return Err(Halt::undefined(format_args!(
                "the step is {step}, which is not positive"
            )));
        }
        let count = if start < bound {
            bound.abs_diff(start).div_ceil(step as u64)
        } else {
            0
        };
        Ok(Axis { start, step, count })
    }

    /// Visits each combination of ascending `index` counters, with the last changing fastest.
    pub fn for_each_point(
        &mut self,
        dimensions: &[Dimension],
        mut visit: impl FnMut(&mut Self, &[i64]) -> Outcome,
    ) -> Outcome {
        let axes = dimensions
            .iter()
            .map(|counter| self.axis(counter))
            .collect::<Outcome<SmallVec<[_; 2]>>>()?;
        let count = axes
            .iter()
            .fold(1u64, |count, axis| count.saturating_mul(axis.count));
        (0..count).try_for_each(|number| self.visit_point(&axes, number, &mut visit))
    }

    /// The same for a parallel loop. The order is the first by default, and the checker tries others.
    pub fn for_each_point_in_any_order(
        &mut self,
        dimensions: &[Dimension],
        mut visit: impl FnMut(&mut Self, &[i64]) -> Outcome,
    ) -> Outcome {
        let axes = dimensions
            .iter()
            .map(|counter| self.axis(counter))
            .collect::<Outcome<SmallVec<[_; 2]>>>()?;
        let count = axes
            .iter()
            .fold(1u64, |count, axis| count.saturating_mul(axis.count));
        self.machine.log.has_run_in_parallel |= count > 1;
        let mut numbers = self.machine.schedule.order.numbers(count);
        numbers.try_for_each(|number| self.visit_point(&axes, number, &mut visit))
    }

    /// Visits the point that comes as number `number` in row-major order.
    #[inline]
    fn visit_point(
        &mut self,
        axes: &[Axis],
        number: u64,
        visit: &mut impl FnMut(&mut Self, &[i64]) -> Outcome,
    ) -> Outcome {
        let mut point: Point = axes.iter().map(|axis| axis.start).collect();
        let mut rest = number;
        for (position, (counter, axis)) in point.iter_mut().zip(axes).enumerate().rev() {
            let steps = if position == 0 {
                rest
            } else {
                rest % axis.count
            };
            *counter = counter.wrapping_add(axis.step.wrapping_mul(steps as i64));
            if position > 0 {
                rest /= axis.count;
            }
        }
        visit(self, &point)?;
        for (&counter, axis) in point.iter().zip(axes) {
            self.as_index(i128::from(counter) + i128::from(axis.step))
                .ok_or_else(|| overflows_after(counter))?;
        }
        Ok(())
    }
}
