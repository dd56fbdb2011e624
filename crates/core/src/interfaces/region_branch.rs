//! How control and values flow among an op's regions.

use std::fmt::Display;
use std::ops::Range;

use hashbrown::HashSet;
use smallvec::{SmallVec, smallvec};

use super::Loop;
use super::loop_verifier::verify_shape;
use crate::diagnostic::counted;
use crate::schema::Flags;
use crate::{Attr, Diagnostic, Ir, Op, Region, Result, Type, Use, Values, interface};

/// A point of control flow: in one of the op's regions, or outside them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BranchPoint {
    /// Before the op as a source, and after it as a target.
    Parent,
    /// In a region.
    Region(Region),
}

impl BranchPoint {
    /// Returns the point that control reaches when `region` is chosen: the region, or the parent if
    /// the region has no block.
    pub fn entering(ir: &Ir, region: Region) -> Self {
        if region.is_empty(ir) {
            Self::Parent
        } else {
            Self::Region(region)
        }
    }

    /// Returns the successors of this point in an op that runs one of its regions, once.
    pub fn one_of(self, ir: &Ir, op: Op) -> BranchPoints {
        match self {
            Self::Parent => op
                .regions(ir)
                .map(|region| Self::entering(ir, region))
                .collect(),
            Self::Region(_) => smallvec![Self::Parent],
        }
    }
}

/// The places that control may go next.
pub type BranchPoints = SmallVec<[BranchPoint; 2]>;

/// How often a region runs each time its op does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InvocationBounds {
    /// The least number of runs.
    pub lower: u64,
    /// The greatest number of runs, if a limit is known.
    pub upper: Option<u64>,
}

/// One transfer of control, with the values that it passes.
#[derive(Clone, Debug)]
pub struct Edge<'a> {
    /// The op itself, or the terminator of one of its regions.
    pub source: Op,
    /// The positions of the passed values among the operands of `source`.
    pub operands: Range<usize>,
    /// Where control goes.
    pub target: BranchPoint,
    /// The arguments or results that receive the passed values.
    pub inputs: Values<'a>,
}

/// All the edges of one op.
pub type Edges<'a> = SmallVec<[Edge<'a>; 4]>;

impl Edge<'_> {
    /// Returns the operand that feeds the input at `position`.
    pub fn operand(&self, position: usize) -> Use {
        Use {
            op: self.source,
            position: self.operands.start + position,
        }
    }
}

/// An op that describes the control flow among its regions. Every loop gets this from its shape.
#[interface(RegionBranch)]
pub trait RegionBranchOpInterface {
    /// Returns the points to which control may go from `from`.
    fn successor_regions(self, ir: &Ir, from: BranchPoint) -> BranchPoints;

    /// Returns the points to which control may go first, given the operands that are known to be
    /// constant.
    fn entry_successors(self, ir: &Ir, _constants: &[Option<Attr>]) -> BranchPoints {
        self.successor_regions(ir, BranchPoint::Parent)
    }

    /// Returns the positions of the operands that the op passes to its entry successors.
    fn entry_operands(self, _ir: &Ir) -> Range<usize> {
        0..0
    }

    /// Returns the positions of the operands that `terminator` passes on, if it leaves its region.
    /// By default, a [`ReturnLike`](crate::traits::ReturnLike) op passes all its operands.
    fn exit_operands(self, ir: &Ir, terminator: Op) -> Option<Range<usize>> {
        if !terminator.has_flag(ir, Flags::RETURN_LIKE) {
            return None;
        }
        Some(0..terminator.operands(ir).len())
    }

    /// Returns the arguments of a region, or the results of the op, that receive the passed values.
    /// By default, all of them do.
    fn successor_inputs(self, ir: &Ir, to: BranchPoint) -> Values<'_> {
        match to {
            BranchPoint::Parent => self.results(ir),
            BranchPoint::Region(region) => region.arguments(ir),
        }
    }

    /// Returns how often each region runs, given the operands that are known to be constant.
    fn invocation_bounds(self, ir: &Ir, constants: &[Option<Attr>]) -> Vec<InvocationBounds> {
        bounds_from_graph(ir, *self, &self.entry_successors(ir, constants), &|from| {
            self.successor_regions(ir, from)
        })
    }

    /// Whether a value of type `passed` may go to an input of type `taken`.
    fn are_types_compatible(self, passed: Type, taken: Type) -> bool {
        passed == taken
    }
}

/// Returns the regions that control may reach from `starts`, those included.
fn reachable(
    starts: &[BranchPoint],
    successors: &dyn Fn(BranchPoint) -> BranchPoints,
) -> HashSet<Region> {
    let mut seen = HashSet::new();
    let mut pending = starts.to_vec();
    while let Some(point) = pending.pop() {
        if let BranchPoint::Region(region) = point
            && seen.insert(region)
        {
            pending.extend(successors(point));
        }
    }
    seen
}

/// Whether control may come back to `region` after leaving it.
fn may_repeat(region: Region, successors: &dyn Fn(BranchPoint) -> BranchPoints) -> bool {
    reachable(&successors(BranchPoint::Region(region)), successors).contains(&region)
}

/// Bounds how often each region of `op` runs, from nothing but where control may go.
fn bounds_from_graph(
    ir: &Ir,
    op: Op,
    entries: &[BranchPoint],
    successors: &dyn Fn(BranchPoint) -> BranchPoints,
) -> Vec<InvocationBounds> {
    let live = reachable(entries, successors);
    let bounds_of = |region| {
        let is_only_entry = entries == [BranchPoint::Region(region)];
        let upper = if !live.contains(&region) {
            Some(0)
        } else if may_repeat(region, successors) {
            None
        } else {
            Some(1)
        };
        InvocationBounds {
            lower: is_only_entry.into(),
            upper,
        }
    };
    op.regions(ir).map(bounds_of).collect()
}

/// The facts from which an op's edges are built. A loop supplies them from one copy of its shape,
/// and any other op through its interface.
pub(super) trait ControlFlow {
    fn successors(&self, ir: &Ir, from: BranchPoint) -> BranchPoints;
    fn entry_operands(&self, ir: &Ir) -> Range<usize>;
    fn exit_operands(&self, ir: &Ir, region: Region, terminator: Op) -> Option<Range<usize>>;
    fn inputs<'ir>(&self, ir: &'ir Ir, target: BranchPoint) -> Values<'ir>;
}

impl ControlFlow for RegionBranch {
    fn successors(&self, ir: &Ir, from: BranchPoint) -> BranchPoints {
        self.successor_regions(ir, from)
    }

    fn entry_operands(&self, ir: &Ir) -> Range<usize> {
        RegionBranch::entry_operands(*self, ir)
    }

    fn exit_operands(&self, ir: &Ir, _: Region, terminator: Op) -> Option<Range<usize>> {
        RegionBranch::exit_operands(*self, ir, terminator)
    }

    fn inputs<'ir>(&self, ir: &'ir Ir, target: BranchPoint) -> Values<'ir> {
        self.successor_inputs(ir, target)
    }
}

/// Adds the edges that start at `op` and at the ends of its blocks.
pub(super) fn add_edges<'ir>(ir: &'ir Ir, op: Op, flow: &impl ControlFlow, edges: &mut Edges<'ir>) {
    let mut add_edges_from = |from, source, operands: Range<usize>| {
        for &target in &flow.successors(ir, from) {
            edges.push(Edge {
                source,
                operands: operands.clone(),
                target,
                inputs: flow.inputs(ir, target),
            });
        }
    };
    add_edges_from(BranchPoint::Parent, op, flow.entry_operands(ir));
    for region in op.regions(ir) {
        for terminator in region.blocks(ir).filter_map(|block| block.last_op(ir)) {
            if let Some(operands) = flow.exit_operands(ir, region, terminator) {
                add_edges_from(BranchPoint::Region(region), terminator, operands);
            }
        }
    }
}

impl RegionBranch {
    /// Returns every way for control to enter, move among and leave the op's regions.
    pub fn edges(self, ir: &Ir) -> Edges<'_> {
        if let Some(looping) = self.interface::<Loop>(ir) {
            return looping.shape(ir).edges(ir, *self);
        }
        let mut edges = Edges::new();
        add_edges(ir, *self, &self, &mut edges);
        edges
    }

    /// Whether `region` may run again after it has run.
    pub fn is_repetitive_region(self, ir: &Ir, region: Region) -> bool {
        may_repeat(region, &|from| self.successor_regions(ir, from))
    }

    /// Whether any region of the op may run more than once.
    pub fn has_loop(self, ir: &Ir) -> bool {
        if self.interface::<Loop>(ir).is_some() {
            return true;
        }
        self.regions(ir).any(|region| {
            let next = self.successor_regions(ir, BranchPoint::Region(region));
            next[..] != [BranchPoint::Parent] && self.is_repetitive_region(ir, region)
        })
    }
}

/// Checks that each edge passes the number and the types of values that its target takes.
pub(crate) fn verify_region_branch(ir: &Ir, branch: RegionBranch) -> Result<()> {
    // Early exits are checked where they stand.
    let mut edges = Edges::new();
    if let Some(looping) = branch.interface::<Loop>(ir) {
        let shape = looping.shape(ir);
        verify_shape(ir, *branch, &shape)?;
        add_edges(ir, *branch, &shape.flow(*branch), &mut edges);
    } else {
        add_edges(ir, *branch, &branch, &mut edges);
    }
    for edge in &edges {
        let passed = edge.source.operands(ir).slice(edge.operands.clone());
        if passed.len() != edge.inputs.len() {
            let given = counted(passed.len(), "value");
            let taken = counted(edge.inputs.len(), "value");
            return Err(mismatch(ir, branch, edge, &given, &taken));
        }
        for (given, input) in passed.types(ir).zip(edge.inputs.clone()) {
            let taken = input.ty(ir);
            if !branch.are_types_compatible(given, taken) {
                let error = mismatch(ir, branch, edge, &given, &taken);
                return Err(error.label(input.location(ir), format_args!("{taken} here")));
            }
        }
    }
    Ok(())
}

/// Reports that `edge` passes `given` to a target that wants `taken`.
fn mismatch(
    ir: &Ir,
    branch: RegionBranch,
    edge: &Edge<'_>,
    given: &dyn Display,
    taken: &dyn Display,
) -> Diagnostic {
    let receiver = match edge.target {
        BranchPoint::Parent => "its results are".into(),
        BranchPoint::Region(_) if branch.regions(ir).len() == 1 && branch.has_loop(ir) => {
            "it carries".into()
        }
        BranchPoint::Region(region) => format!("region #{} takes", region.position(ir)),
    };
    if edge.source == *branch {
        return branch.error(
            ir,
            format_args!("starts with {given}, but {receiver} {taken}"),
        );
    }
    let sender = edge.source.name(ir);
    let error = branch.error(
        ir,
        format_args!("gets {given} from '{sender}', but {receiver} {taken}"),
    );
    error.label(edge.source.location(ir), format_args!("gives {given}"))
}
