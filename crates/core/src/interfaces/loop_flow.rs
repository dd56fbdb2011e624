//! Derives [`RegionBranchOpInterface`] from a loop's shape.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::region_branch::{ControlFlow, add_edges};
use super::{
    BranchPoint, BranchPoints, Control, Edge, Edges, ExitKind, InvocationBounds,
    LoopLikeOpInterface, LoopShape, RegionBranchOpInterface, Stage,
};
use crate::{Attr, Ir, Op, Region, Value, Values};

/// A loop with its shape, so that the shape is computed only once for all the loop's edges.
pub(super) struct LoopFlow<'a> {
    op: Op,
    shape: &'a LoopShape,
}

impl LoopShape {
    pub(super) fn flow(&self, op: Op) -> LoopFlow<'_> {
        LoopFlow { op, shape: self }
    }

    /// Returns the [edges](super::RegionBranch::edges) of `op`, which has this shape.
    pub fn edges<'ir>(&self, ir: &'ir Ir, op: Op) -> Edges<'ir> {
        let flow = self.flow(op);
        let mut edges = Edges::new();
        add_edges(ir, op, &flow, &mut edges);
        for exit in op.own_exits(ir) {
            let mut add_edge_to = |target| {
                edges.push(Edge {
                    source: *exit,
                    operands: 0..exit.operands(ir).len(),
                    target,
                    inputs: flow.inputs(ir, target),
                });
            };
            if exit.exit_kind(ir) == ExitKind::Leave {
                add_edge_to(BranchPoint::Parent);
                continue;
            }
            add_edge_to(BranchPoint::Region(self.stages[0].region));
            // A `continue` in the last iteration of a counted loop gives the results.
            if !matches!(self.control, Control::Conditional(_) | Control::Endless) {
                add_edge_to(BranchPoint::Parent);
            }
        }
        edges
    }
}

impl LoopFlow<'_> {
    fn stage(&self, region: Region) -> Option<&Stage> {
        self.shape
            .stages
            .iter()
            .find(|stage| stage.region == region)
    }
}

impl ControlFlow for LoopFlow<'_> {
    #[inline]
    fn successors(&self, ir: &Ir, from: BranchPoint) -> BranchPoints {
        let stages = &self.shape.stages;
        let (next, may_leave) = match from {
            BranchPoint::Parent => (0, !self.shape.is_sure_to_run(ir, stages[0].region)),
            BranchPoint::Region(region) => {
                let Some(position) = stages.iter().position(|stage| stage.region == region) else {
                    return smallvec![BranchPoint::Parent];
                };
                let next = (position + 1) % stages.len();
                let may_leave = position == self.shape.leaving_stage(ir)
                    && !matches!(self.shape.control, Control::Endless);
                (next, may_leave)
            }
        };
        let both = [
            BranchPoint::Region(stages[next].region),
            BranchPoint::Parent,
        ];
        SmallVec::from_buf_and_len(both, if may_leave { 2 } else { 1 })
    }

    fn entry_operands(&self, ir: &Ir) -> Range<usize> {
        match self.shape.inits {
            Some(inits) if !self.shape.is_parallel => inits.range(ir, self.op),
            _ => 0..0,
        }
    }

    fn exit_operands(&self, ir: &Ir, region: Region, terminator: Op) -> Option<Range<usize>> {
        Some(self.stage(region)?.exit_operands(ir, terminator))
    }

    #[inline]
    fn inputs<'ir>(&self, ir: &'ir Ir, target: BranchPoint) -> Values<'ir> {
        if self.shape.is_parallel {
            return Values::EMPTY;
        }
        match target {
            BranchPoint::Parent => self.shape.final_values(ir, self.op),
            BranchPoint::Region(region) => self
                .stage(region)
                .map_or(Values::EMPTY, |stage| stage.state(ir)),
        }
    }
}

impl<T: LoopLikeOpInterface> RegionBranchOpInterface for T {
    fn successor_regions(self, ir: &Ir, from: BranchPoint) -> BranchPoints {
        self.shape(ir).flow(*self).successors(ir, from)
    }

    fn entry_successors(self, ir: &Ir, constants: &[Option<Attr>]) -> BranchPoints {
        let shape = self.shape(ir);
        let flow = shape.flow(*self);
        if shape.is_tested_at_bottom {
            return flow.successors(ir, BranchPoint::Parent);
        }
        match trip_count(ir, self, constants) {
            None => flow.successors(ir, BranchPoint::Parent),
            Some(0) => smallvec![BranchPoint::Parent],
            Some(_) => smallvec![BranchPoint::Region(shape.stages[0].region)],
        }
    }

    fn entry_operands(self, ir: &Ir) -> Range<usize> {
        self.shape(ir).flow(*self).entry_operands(ir)
    }

    fn exit_operands(self, ir: &Ir, terminator: Op) -> Option<Range<usize>> {
        self.shape(ir)
            .flow(*self)
            .exit_operands(ir, terminator.parent_region(ir)?, terminator)
    }

    fn successor_inputs(self, ir: &Ir, to: BranchPoint) -> Values<'_> {
        self.shape(ir).flow(*self).inputs(ir, to)
    }

    fn invocation_bounds(self, ir: &Ir, constants: &[Option<Attr>]) -> Vec<InvocationBounds> {
        let shape = self.shape(ir);
        let flow = shape.flow(*self);
        let fewest_trips = u64::from(shape.is_tested_at_bottom);
        let trips = trip_count(ir, self, constants).map(|trips| trips.max(fewest_trips));
        let may_stop_early = self.early_exit(ir).is_some();
        let bounds_of = |region| {
            // The trip count says nothing about a region that is no stage.
            let upper = flow.stage(region).and(trips);
            let lower = match upper {
                _ if may_stop_early => 0,
                Some(trips) => trips,
                None => shape.is_sure_to_run(ir, region).into(),
            };
            InvocationBounds { lower, upper }
        };
        self.regions(ir).map(bounds_of).collect()
    }
}

/// Returns the product of the trip counts of all counters, given the operands that are constant.
fn trip_count(
    ir: &Ir,
    looping: impl LoopLikeOpInterface,
    constants: &[Option<Attr>],
) -> Option<u64> {
    let constant_of = |value: Value| {
        let position = looping.operands(ir).position(|operand| operand == value)?;
        *constants.get(position)?
    };
    let counters = looping.dimensions(ir);
    if counters.is_empty() {
        return None;
    }
    let mut product: u64 = 1;
    for counter in &counters {
        product = product.checked_mul(counter.trip_count_given(ir, constant_of)?)?;
    }
    Some(product)
}
