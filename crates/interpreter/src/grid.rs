//! The iteration spaces of loops over indices, and the orders in which their points are visited.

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
    /// A cyclic walk, whose start and stride are drawn from this seed.
    Scattered(u64),
}

/// The values that one induction variable takes.
#[derive(Clone, Copy)]
struct Axis {
    start: i64,
    step: i64,
    trip_count: u64,
}

/// The value of each induction variable in one iteration.
type Point = SmallVec<[i64; 2]>;

/// The iteration space of a loop.
struct Grid {
    axes: SmallVec<[Axis; 2]>,
    /// The product of the trip counts of the axes, which saturates.
    point_count: u64,
}

impl Grid {
    /// Returns the point at `number` in row-major order.
    #[inline]
    fn point(&self, number: u64) -> Point {
        let mut point: Point = self.axes.iter().map(|axis| axis.start).collect();
        let mut rest = number;
        for (position, (counter, axis)) in point.iter_mut().zip(&self.axes).enumerate().rev() {
            // The outermost axis takes all that is left, which saves a division.
            let mut steps = rest;
            if position > 0 {
                steps = rest % axis.trip_count;
                rest /= axis.trip_count;
            }
            *counter = counter.wrapping_add(axis.step.wrapping_mul(steps as i64));
        }
        point
    }
}

fn greatest_common_divisor(first: u64, second: u64) -> u64 {
    if second == 0 {
        first
    } else {
        greatest_common_divisor(second, first % second)
    }
}

impl Order {
    /// Yields each number in `0..count` once, in this order.
    fn permutation(self, count: u64) -> impl Iterator<Item = u64> {
        let (first, mut stride) = match self {
            _ if count < 2 => (0, 1),
            Self::Forward => (0, 1),
            Self::Backward => (count - 1, count - 1),
            Self::Scattered(seed) => {
                let mut random = Rng::with_seed(seed);
                (random.u64(..count), random.u64(1..count))
            }
        };

        // A stride that is coprime to the count reaches every iteration.
        while count > 0 && greatest_common_divisor(stride, count) != 1 {
            stride += 1;
        }
        (0..count).map(move |turn| {
            let unwrapped = u128::from(first) + u128::from(turn) * u128::from(stride);
            (unwrapped % u128::from(count)) as u64
        })
    }
}

fn counter_overflow_halt(counter: i64) -> Halt {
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
        let trip_count = if start < bound {
            bound.abs_diff(start).div_ceil(step as u64)
        } else {
            0
        };
        Ok(Axis {
            start,
            step,
            trip_count,
        })
    }

    #[inline]
    fn grid(&self, dimensions: &[Dimension]) -> Outcome<Grid> {
        let mut axes = SmallVec::new();
        let mut point_count = 1u64;
        for dimension in dimensions {
            let axis = self.axis(dimension)?;
            point_count = point_count.saturating_mul(axis.trip_count);
            axes.push(axis);
        }
        Ok(Grid { axes, point_count })
    }

    /// Calls `visit` on each combination of values of ascending `index` induction variables. The
    /// last variable changes fastest.
    ///
    /// # Errors
    ///
    /// Halts if a bound or a step is poison, a step is not positive, an induction variable
    /// overflows, or `visit` halts.
    pub fn for_each_point(
        &mut self,
        dimensions: &[Dimension],
        mut visit: impl FnMut(&mut Self, &[i64]) -> Outcome,
    ) -> Outcome {
        let grid = self.grid(dimensions)?;
        for number in 0..grid.point_count {
            self.visit_point(&grid, number, &mut visit)?;
        }
        Ok(())
    }

    /// Calls `visit` on each point of a parallel loop. The default order is that of
    /// [`for_each_point`](Self::for_each_point), and the checker tries others.
    ///
    /// # Errors
    ///
    /// Halts where [`for_each_point`](Self::for_each_point) does.
    pub fn for_each_point_in_any_order(
        &mut self,
        dimensions: &[Dimension],
        mut visit: impl FnMut(&mut Self, &[i64]) -> Outcome,
    ) -> Outcome {
        let grid = self.grid(dimensions)?;
        self.machine.log.has_run_in_parallel |= grid.point_count > 1;
        for number in self.machine.schedule.order.permutation(grid.point_count) {
            self.visit_point(&grid, number, &mut visit)?;
        }
        Ok(())
    }

    /// Visits the point at `number` in row-major order, and checks that no next step overflows.
    #[inline]
    fn visit_point(
        &mut self,
        grid: &Grid,
        number: u64,
        visit: &mut impl FnMut(&mut Self, &[i64]) -> Outcome,
    ) -> Outcome {
        let point = grid.point(number);
        visit(self, &point)?;
        for (&counter, axis) in point.iter().zip(&grid.axes) {
            let next = i128::from(counter) + i128::from(axis.step);
            if self.as_index(next).is_none() {
                return Err(counter_overflow_halt(counter));
            }
        }
        Ok(())
    }
}
