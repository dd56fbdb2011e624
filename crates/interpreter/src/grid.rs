//! The points that loops over indices visit.

use hir_core::interfaces::{Bound, Dimension};
use hir_core::number::IntOp;

use crate::{Frame, Halt, Outcome};

impl Frame<'_, '_> {
    fn bound(&self, bound: &Bound, combine: IntOp) -> Outcome<i64> {
        match bound {
            Bound::Term(term) => self.index(*term),
            Bound::Affine(affine) => self.affine_reduce(affine.map, &affine.operands, combine),
        }
    }

    /// Visits each combination of ascending `index` counters, with the last changing fastest.
    pub fn for_each_point(
        &mut self,
        dimensions: &[Dimension],
        mut visit: impl FnMut(&mut Self, &[i64]) -> Outcome,
    ) -> Outcome {
        let range = |counter: &Dimension| {
            Ok([
                self.bound(&counter.start, counter.later())?,
                self.bound(&counter.bound, counter.earlier())?,
                self.index(counter.step)?,
            ])
        };
        let ranges = dimensions.iter().map(range).collect::<Outcome<hir_core::SmallVec<[_; 2]>>>()?;
        if let Some([.., step]) = ranges.iter().find(|[.., step]| *step <= 0) {
            return Err(Halt::undefined(format_args!("the step is {step}, which is not positive")));
        }
        let mut point: hir_core::SmallVec<[i64; 2]> = ranges.iter().map(|[start, ..]| *start).collect();
        let mut has_more = ranges.iter().all(|[start, bound, _]| start < bound);
        while has_more {
            visit(self, &point)?;
            has_more = false;
            for (counter, &[start, bound, step]) in point.iter_mut().zip(&ranges).rev() {
                *counter = counter
                    .checked_add(step)
                    .ok_or_else(|| Halt::undefined(format_args!("the counter overflows after {counter}")))?;
                has_more = *counter < bound;
                if has_more {
                    break;
                }
                *counter = start;
            }
        }
        Ok(())
    }
}
