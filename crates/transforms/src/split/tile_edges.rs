//! Finds the code that a tiled loop has only for the sake of its last, partial tile.
//!
//! In every other iteration, a whole step lies between the counter and the bound.

use hir_analysis::{Linear, Ranges};
use hir_core::interfaces::{
    Dimension, Expression, LaneCounts, Loop, Size, SizeQuery, SubsetAccess, SubsetAxis,
};
use hir_core::number::Sign::Signed;
use hir_core::number::{IntOp, Predicate};
use hir_core::{Arithmetic, Ir, Op, Term, Type, Use, Value};

use super::decision::affine_sum;

/// One thing that a full tile can do without.
pub(super) enum TileEdge {
    /// An op that computes `min(step, bound - counter)`.
    Size(Op),
    /// An operand `bound - counter` of a mask that has no more lanes than the step.
    Mask { count: Use, full_count: i64 },
    /// An axis that starts at the counter, is clipped at the bound, and is no longer than the step.
    Clipping { op: SubsetAccess, axis: usize },
}

impl TileEdge {
    /// Whether the edge is a comparison of the counter, which any split may remove.
    pub(super) fn is_decision(&self) -> bool {
        matches!(self, Self::Size(_))
    }

    /// Removes the edge from `looping`, all of whose tiles are now full.
    pub(super) fn remove(self, ir: &mut Ir, looping: Loop, step: Term) {
        match self {
            Self::Size(op) => {
                let step = Arithmetic::before(ir, *looping).value(step);
                op.replace_with(ir, &[step]);
            }
            Self::Mask { count, full_count } => {
                let full = Term::integer(count.get(ir).ty(ir), full_count);
                let full = Arithmetic::before(ir, *looping).value(full);
                count.set(ir, full);
            }
            Self::Clipping { op, axis } => {
                op.assume_in_bounds(ir, axis);
            }
        }
    }
}

/// Returns the edges in the body of `looping`, which has `counter`.
pub(super) fn find_tile_edges(ir: &Ir, looping: Loop, counter: &Dimension) -> Vec<TileEdge> {
    let mut edges = Vec::new();
    let Some(mut tiling) = Tiling::of(ir, counter) else {
        return edges;
    };
    for op in looping.walk(ir) {
        if tiling.is_tile_size(ir, op) {
            edges.push(TileEdge::Size(op));
        } else if let Some(mask) = op.interface::<LaneCounts>(ir) {
            tiling.add_masks(ir, mask, &mut edges);
        } else if let Some(access) = op.interface::<SubsetAccess>(ir) {
            tiling.add_clippings(ir, access, &mut edges);
        }
    }
    edges
}

/// A counter that counts up from a number that is not negative, so that its distance from the bound
/// does not wrap.
struct Tiling {
    variable: Value,
    bound: Term,
    step: Linear,
    /// The bound less the counter.
    remaining: Linear,
    ranges: Ranges,
}

impl Tiling {
    fn of(ir: &Ir, counter: &Dimension) -> Option<Self> {
        let variable = counter.variable?;
        let bound = counter.bound.as_term()?;
        let mut ranges = Ranges::default();
        let cannot_wrap = counter.runs_while == Predicate::Slt
            && counter.ty.width() <= Some(64)
            && ranges.always(ir, |ranges| ranges.of_ends(ir, counter).start.low >= 0);
        if !cannot_wrap {
            return None;
        }

        let step = ranges.as_wrapping_sum(ir, counter.step);
        let remaining = ranges
            .as_wrapping_sum(ir, bound)
            .plus(-1, &Linear::value(variable))?;
        Some(Self {
            variable,
            bound,
            step,
            remaining,
            ranges,
        })
    }

    fn is_tile_size(&mut self, ir: &Ir, op: Op) -> bool {
        let ty = self.variable.ty(ir);
        operands_of_minimum(ir, op, ty, &mut self.ranges).is_some_and(|sides| {
            sides.contains(&self.step)
                && sides
                    .iter()
                    .all(|side| *side == self.step || *side == self.remaining)
        })
    }

    fn fits_in_step(&self, length: i64) -> bool {
        self.step.as_constant().is_some_and(|step| length <= step)
    }

    fn add_masks(&mut self, ir: &Ir, mask: LaneCounts, edges: &mut Vec<TileEdge>) {
        for (position, operand) in mask.operands(ir).enumerate() {
            if operand.ty(ir) == self.variable.ty(ir)
                && let Some(full_count) = mask.full_count(ir, position)
                && self.fits_in_step(full_count)
                && self.ranges.as_wrapping_sum(ir, operand) == self.remaining
            {
                let count = Use {
                    op: *mask,
                    position,
                };
                edges.push(TileEdge::Mask { count, full_count });
            }
        }
    }

    fn add_clippings(&mut self, ir: &Ir, op: SubsetAccess, edges: &mut Vec<TileEdge>) {
        let Some(subset) = op.subset(ir) else {
            return;
        };
        for (position, axis) in subset.axes.iter().enumerate() {
            if axis.is_clipped
                && self.lies_in_tile(ir, axis)
                && self.reaches_bound(ir, subset.container.get(ir).size(ir, position))
            {
                edges.push(TileEdge::Clipping { op, axis: position });
            }
        }
    }

    /// Whether all of `axis` is between the counter and its next value.
    fn lies_in_tile(&mut self, ir: &Ir, axis: &SubsetAxis) -> bool {
        let offset = self.ranges.as_wrapping_sum(ir, axis.offset);
        let reach = axis
            .span(ir)
            .and_then(|span| span.checked_add(offset.constant));
        self.variable.ty(ir) == Type::INDEX
            && offset.terms[..] == [(self.variable, 1)]
            && offset.constant >= 0
            && reach.is_some_and(|reach| self.fits_in_step(reach))
    }

    /// Whether `extent` is sure to be at least the counter's bound.
    fn reaches_bound(&self, ir: &Ir, extent: Size) -> bool {
        if let Size::Term(extent) = extent
            && let (Some(extent), Some(bound)) =
                (extent.constant_i64(ir), self.bound.constant_i64(ir))
        {
            return extent >= bound;
        }
        let query = self
            .bound
            .as_value()
            .and_then(|bound| bound.defining_op(ir));
        let measured = query.and_then(|op| op.interface::<SizeQuery>(ir)?.measured(ir));
        extent == Size::Term(self.bound)
            || measured.is_some_and(|(value, dimension)| value.size(ir, dimension) == extent)
    }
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
