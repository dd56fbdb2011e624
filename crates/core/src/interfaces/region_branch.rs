//! How control and values flow among an op's regions.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::{Loop, LoopLikeOpInterface, LoopShape};
use crate::diagnostic::counted;
use crate::traits::Flags;
use crate::{Attr, Ir, Op, Region, Result, Type, Use, Values, interface};

/// Where control can be: in one of the op's regions, or outside them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BranchPoint {
    /// Before the op as a source, and after it as a target.
    Parent,
    /// In a region.
    Region(Region),
}

impl BranchPoint {
    /// Where control is once `region` has been chosen: in it, or past the op if it has no block.
    pub fn entering(ir: &Ir, region: Region) -> Self {
        if region.is_empty(ir) {
            Self::Parent
        } else {
            Self::Region(region)
        }
    }

    /// The successors of this point in an op that runs one of its regions, once.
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
    /// At least this often.
    pub lower: u64,
    /// At most this often, if there is a known limit.
    pub upper: Option<u64>,
}

/// One way for control to move, with the values that move along.
#[derive(Clone, Debug)]
pub struct Edge<'a> {
    /// The op itself, or the terminator of one of its regions.
    pub source: Op,
    /// Which operands of `source` are passed.
    pub operands: Range<usize>,
    /// Where control goes.
    pub target: BranchPoint,
    /// The arguments or results that take them.
    pub inputs: Values<'a>,
}

/// All the edges of one op.
pub type Edges<'a> = SmallVec<[Edge<'a>; 4]>;

impl Edge<'_> {
    /// The operand that feeds the input at `position`.
    pub fn operand(&self, position: usize) -> Use {
        Use {
            op: self.source,
            position: self.operands.start + position,
        }
    }
}

/// An op whose regions run in a way that can be followed. Every loop has this from its shape.
#[interface(RegionBranch)]
pub trait RegionBranchOpInterface {
    /// Where control may go from `from`.
    fn successor_regions(self, ir: &Ir, from: BranchPoint) -> BranchPoints;

    /// Where control may go first, given the operands that are known to be constant.
    fn entry_successors(self, ir: &Ir, _constants: &[Option<Attr>]) -> BranchPoints {
        self.successor_regions(ir, BranchPoint::Parent)
    }

    /// Which of the op's operands go to its entry successors.
    fn entry_operands(self, _ir: &Ir) -> Range<usize> {
        0..0
    }

    /// Which operands of a terminator go on, if it leaves its region. By default, all those of a
    /// [`ReturnLike`](crate::traits::ReturnLike).
    fn exit_operands(self, ir: &Ir, terminator: Op) -> Option<Range<usize>> {
        terminator
            .has_flag(ir, Flags::RETURN_LIKE)
            .then(|| 0..terminator.operands(ir).len())
    }

    /// The arguments of a region, or the results of the op, that take what is passed. By default, all.
    fn successor_inputs(self, ir: &Ir, to: BranchPoint) -> Values<'_> {
        match to {
            BranchPoint::Parent => self.results(ir),
            BranchPoint::Region(region) => region.arguments(ir),
        }
    }

    /// How often each region runs, given the operands that are known to be constant.
    fn invocation_bounds(self, ir: &Ir, constants: &[Option<Attr>]) -> Vec<InvocationBounds> {
        bounds_from_graph(ir, *self, &self.entry_successors(ir, constants), &|from| {
            self.successor_regions(ir, from)
        })
    }

    /// Every way for control to enter, move among and leave the regions.
    fn edges(self, ir: &Ir) -> Edges<'_> {
        let mut edges = Edges::new();
        let mut add = |from, source, operands: Range<usize>| {
            for target in self.successor_regions(ir, from) {
                edges.push(Edge {
                    source,
                    operands: operands.clone(),
                    target,
                    inputs: self.successor_inputs(ir, target),
                });
            }
        };
        add(BranchPoint::Parent, *self, self.entry_operands(ir));
        for region in self.regions(ir) {
            for terminator in region.blocks(ir).filter_map(|block| block.last_op(ir)) {
                if let Some(operands) = self.exit_operands(ir, terminator) {
                    add(BranchPoint::Region(region), terminator, operands);
                }
            }
        }
        edges
    }

    /// Whether a value of type `passed` may go to an input of type `taken`.
    fn are_types_compatible(self, passed: Type, taken: Type) -> bool {
        passed == taken
    }
}

/// The regions that control may reach from `first`, those included.
fn reachable(
    first: &[BranchPoint],
    successors: &dyn Fn(BranchPoint) -> BranchPoints,
) -> hashbrown::HashSet<Region> {
    let mut seen = hashbrown::HashSet::new();
    let mut pending = first.to_vec();
    while let Some(point) = pending.pop() {
        if matches!(point, BranchPoint::Region(region) if seen.insert(region)) {
            pending.extend(successors(point));
        }
    }
    seen
}

fn bounds_from_graph(
    ir: &Ir,
    op: Op,
    entries: &[BranchPoint],
    successors: &dyn Fn(BranchPoint) -> BranchPoints,
) -> Vec<InvocationBounds> {
    let live = reachable(entries, successors);
    let bounds = |region| {
        let repeats =
            || reachable(&successors(BranchPoint::Region(region)), successors).contains(&region);
        let upper = if live.contains(&region) {
            (!repeats()).then_some(1)
        } else {
            Some(0)
        };
        InvocationBounds {
            lower: (entries == [BranchPoint::Region(region)]).into(),
            upper,
        }
    };
    op.regions(ir).map(bounds).collect()
}

impl RegionBranch {
    /// Whether `region` may run again after it has run.
    pub fn is_repetitive_region(self, ir: &Ir, region: Region) -> bool {
        let successors = |from| self.successor_regions(ir, from);
        reachable(&successors(BranchPoint::Region(region)), &successors).contains(&region)
    }

    /// Whether any region may run more than once.
    pub fn has_loop(self, ir: &Ir) -> bool {
        let leaves_at_once = |region| {
            self.successor_regions(ir, BranchPoint::Region(region))[..] == [BranchPoint::Parent]
        };
        self.interface::<Loop>(ir).is_some()
            || self
                .regions(ir)
                .any(|region| !leaves_at_once(region) && self.is_repetitive_region(ir, region))
    }
}

impl LoopShape {
    fn entry_operands(&self, ir: &Ir, op: Op) -> Range<usize> {
        self.inits
            .filter(|_| !self.is_parallel)
            .map_or(0..0, |inits| inits.range(ir, op))
    }

    fn edges<'a>(&self, ir: &'a Ir, op: Op) -> Edges<'a> {
        let mut edges = Edges::new();
        let mut add = |from, source, operands: Range<usize>| {
            for target in self.successors(ir, from) {
                edges.push(Edge {
                    source,
                    operands: operands.clone(),
                    target,
                    inputs: self.inputs(ir, op, target),
                });
            }
        };
        add(BranchPoint::Parent, op, self.entry_operands(ir, op));
        for stage in &self.stages {
            let terminator = stage.region.terminator(ir);
            add(
                BranchPoint::Region(stage.region),
                terminator,
                stage.exit_operands(ir, terminator),
            );
        }
        edges
    }

    fn inputs<'a>(&self, ir: &'a Ir, op: Op, to: BranchPoint) -> Values<'a> {
        match to {
            _ if self.is_parallel => Values::EMPTY,
            BranchPoint::Parent => self
                .finals
                .map_or(Values::EMPTY, |finals| finals.values(ir, op)),
            BranchPoint::Region(region) => self
                .stages
                .iter()
                .find(|stage| stage.region == region)
                .map_or(Values::EMPTY, |stage| stage.state(ir)),
        }
    }
}

impl<T: LoopLikeOpInterface> RegionBranchOpInterface for T {
    fn successor_regions(self, ir: &Ir, from: BranchPoint) -> BranchPoints {
        self.shape(ir).successors(ir, from)
    }

    fn entry_successors(self, ir: &Ir, constants: &[Option<Attr>]) -> BranchPoints {
        match trip_count(ir, *self, &self.dimensions(ir), constants)
            .filter(|_| !self.shape(ir).is_tested_at_bottom)
        {
            Some(0) => smallvec![BranchPoint::Parent],
            Some(_) => smallvec![BranchPoint::Region(self.header_region(ir))],
            None => self.successor_regions(ir, BranchPoint::Parent),
        }
    }

    fn entry_operands(self, ir: &Ir) -> Range<usize> {
        self.shape(ir).entry_operands(ir, *self)
    }

    fn exit_operands(self, ir: &Ir, terminator: Op) -> Option<Range<usize>> {
        let shape = self.shape(ir);
        let stage = shape
            .stages
            .iter()
            .find(|stage| Some(stage.region) == terminator.parent_region(ir))?;
        Some(stage.exit_operands(ir, terminator))
    }

    fn successor_inputs(self, ir: &Ir, to: BranchPoint) -> Values<'_> {
        self.shape(ir).inputs(ir, *self, to)
    }

    fn edges(self, ir: &Ir) -> Edges<'_> {
        self.shape(ir).edges(ir, *self)
    }

    fn invocation_bounds(self, ir: &Ir, constants: &[Option<Attr>]) -> Vec<InvocationBounds> {
        let shape = self.shape(ir);
        let exact = trip_count(ir, *self, &self.dimensions(ir), constants)
            .map(|count| count.max(shape.is_tested_at_bottom.into()));
        let bounds = |region| match exact
            .filter(|_| shape.stages.iter().any(|stage| stage.region == region))
        {
            Some(count) => InvocationBounds {
                lower: count,
                upper: Some(count),
            },
            None => InvocationBounds {
                lower: shape.is_sure_to_run(ir, region).into(),
                upper: None,
            },
        };
        self.regions(ir).map(bounds).collect()
    }
}

fn trip_count(
    ir: &Ir,
    op: Op,
    dimensions: &[super::Dimension],
    constants: &[Option<Attr>],
) -> Option<u64> {
    let known = |value| {
        constants
            .get(op.operands(ir).position(|operand| operand == value)?)
            .copied()
            .flatten()
    };
    dimensions
        .iter()
        .map(|dimension| dimension.trip_count_given(ir, &known))
        .reduce(|a, b| a?.checked_mul(b?))?
}

pub(crate) fn verify_region_branch(ir: &Ir, branch: RegionBranch) -> Result<()> {
    let edges = match branch
        .interface::<Loop>(ir)
        .map(|looping| looping.shape(ir))
    {
        Some(shape) => shape
            .verify(ir, *branch)
            .map(|()| shape.edges(ir, *branch))?,
        None => branch.edges(ir),
    };
    for Edge {
        source,
        operands,
        target,
        inputs,
    } in edges
    {
        let passed = source.operands(ir).slice(operands);
        let describe = |given: &dyn std::fmt::Display, taken: &dyn std::fmt::Display| {
            let receiver = match target {
                BranchPoint::Parent => "its results are".into(),
                BranchPoint::Region(_) if branch.regions(ir).len() == 1 && branch.has_loop(ir) => {
                    "it carries".into()
                }
                BranchPoint::Region(region) => format!("region #{} takes", region.position(ir)),
            };
            match source == *branch {
                true => branch.error(
                    ir,
                    format_args!("starts with {given}, but {receiver} {taken}"),
                ),
                false => branch
                    .error(
                        ir,
                        format_args!(
                            "gets {given} from '{}', but {receiver} {taken}",
                            source.name(ir)
                        ),
                    )
                    .label(source.location(ir), format_args!("gives {given}")),
            }
        };
        if passed.len() != inputs.len() {
            return Err(describe(
                &counted(passed.len(), "value"),
                &counted(inputs.len(), "value"),
            ));
        }
        for (given, input) in passed.types(ir).zip(inputs) {
            if !branch.are_types_compatible(given, input.ty(ir)) {
                return Err(describe(&given, &input.ty(ir))
                    .label(input.location(ir), format_args!("{} here", input.ty(ir))));
            }
        }
    }
    Ok(())
}
