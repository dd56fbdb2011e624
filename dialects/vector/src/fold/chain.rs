//! Resolves all extractions from a long chain of insertions in one sweep. If each were traced back
//! by itself, the work would be the product of the two numbers.
//!
//! The sweep goes down the chain, and notes for each position the last insertion that wrote there.
//! An extraction then reads from the last one that wrote any of its lanes.

use std::collections::BTreeMap;
use std::iter::successors;
use std::ops::Deref;

use hir_core::HandleSet;
use hir_core::prelude::*;

use super::constants::MOST_LANES;
use super::{Rewritten, definer, require};
use crate::movement::{indices_of, lane_count, position_of};
use crate::shape::{is_scalable, is_within, sizes};
use crate::{Extract, ExtractStridedSlice, Insert, InsertStridedSlice};

/// A chain is swept once an extraction has to look back past this many insertions.
const LONG_CHAIN: usize = 32;

/// Both kinds of insertion have the destination as this operand.
const DESTINATION: usize = 1;

/// Leading indices, which stand for all lanes that start with them.
type Indices = SmallVec<[i64; 4]>;

/// The box of lanes that an op reads or writes. It leaves out the last dimensions, if it covers
/// those whole.
struct LaneBox {
    corner: Indices,
    sizes: Indices,
}

impl LaneBox {
    /// Returns the box of the shape of `part` at `corner` in `whole`, if it has few positions.
    fn new(whole: Type, mut corner: Indices, part: Type) -> Option<Self> {
        require(!is_scalable(whole))?;
        let whole = sizes(whole);
        let part = sizes(part);
        let mut sizes = Indices::from_elem(1, whole.len().checked_sub(part.len())?);
        sizes.extend_from_slice(part);
        while sizes
            .last()
            .is_some_and(|&last| last == whole[sizes.len() - 1])
        {
            sizes.pop();
        }
        corner.resize(sizes.len(), 0);

        let count = sizes
            .iter()
            .try_fold(1i64, |count, &size| count.checked_mul(size))?;
        require(count <= MOST_LANES as i64)?;
        Some(Self { corner, sizes })
    }

    /// Returns the lanes of `part`, which `op` extracts from `whole` or inserts there.
    fn at_position(ir: &Ir, op: Op, whole: Type, part: Type) -> Option<Self> {
        let known =
            |(index, &size): (Term, &i64)| index.constant_i64(ir).filter(|&at| is_within(at, size));
        let indices = position_of(ir, op).into_iter().zip(sizes(whole));
        let position: Indices = indices.map(known).collect::<Option<_>>()?;
        require(sizes(part) == &sizes(whole)[position.len()..])?;
        Self::new(whole, position, part)
    }

    /// Returns the lanes that `op` reads, if it is an extraction at a known position.
    fn read_by(ir: &Ir, op: Op) -> Option<Self> {
        if let Some(slice) = op.cast::<ExtractStridedSlice>(ir) {
            let whole = slice.source(ir).ty(ir);
            return Self::new(whole, slice.corner(ir), slice.output(ir).ty(ir));
        }
        let extract = op.cast::<Extract>(ir)?;
        require(extract.has_exact_type(ir))?;
        Self::at_position(ir, op, extract.source(ir).ty(ir), extract.output(ir).ty(ir))
    }

    /// Returns the lanes that `op` writes, if it is an insertion at a known position.
    fn written_by(ir: &Ir, op: Op) -> Option<Self> {
        if let Some(slice) = op.cast::<InsertStridedSlice>(ir) {
            let whole = slice.dest(ir).ty(ir);
            return Self::new(whole, slice.offsets(ir).0, op.operand(ir, 0).ty(ir));
        }
        let insert = op.cast::<Insert>(ir)?;
        Self::at_position(ir, op, insert.dest(ir).ty(ir), insert.value(ir).ty(ir))
    }

    fn overlaps(&self, other: &Self) -> bool {
        let end = |lanes: &Self, at: usize| lanes.corner[at] + lanes.sizes[at];
        let depth = self.sizes.len().min(other.sizes.len());
        (0..depth).all(|at| self.corner[at] < end(other, at) && other.corner[at] < end(self, at))
    }

    fn positions(&self) -> impl Iterator<Item = Indices> {
        (0..lane_count(&self.sizes)).map(|number| {
            let offsets = indices_of(number, &self.sizes).into_iter();
            offsets
                .zip(&self.corner)
                .map(|(offset, start)| start + offset)
                .collect()
        })
    }
}

/// An insertion at a known position.
struct Link {
    insert: Op,
    written: LaneBox,
}

impl Link {
    fn defining(ir: &Ir, value: Value) -> Option<Self> {
        let written = LaneBox::written_by(ir, value.defining_op(ir)?)?;
        let insert = definer(ir, value)?;
        Some(Self { insert, written })
    }

    fn destination(&self, ir: &Ir) -> Value {
        self.insert.operand(ir, DESTINATION)
    }
}

/// Returns the insertions that lead up to `value`, from the last to the first.
fn links_before(ir: &Ir, value: Value) -> impl Iterator<Item = Link> {
    successors(Link::defining(ir, value), |link| {
        Link::defining(ir, link.destination(ir))
    })
}

/// Returns the insertions into `value`.
fn links_after(ir: &Ir, value: Value) -> impl Iterator<Item = Link> {
    value.uses(ir).filter_map(|usage| {
        require(usage.position == DESTINATION)?;
        Link::defining(ir, usage.op.results(ir).next()?)
    })
}

/// If `op` is far from the insertion that it reads, makes every extraction from that chain read
/// straight from the last insertion that wrote any of its lanes, or else from the start of the chain.
pub(super) fn shorten_extractions(ir: &mut Ir, op: impl Deref<Target = Op>) -> Rewritten {
    let source = op.operand(ir, 0);
    Link::defining(ir, source)?;
    let read = LaneBox::read_by(ir, *op)?;
    links_before(ir, source)
        .take_while(|link| !link.written.overlaps(&read))
        .nth(LONG_CHAIN)?;

    // Unreachable blocks may form a cycle.
    let mut seen = HandleSet::default();
    let mut first = None;
    for link in links_before(ir, source) {
        require(seen.insert(link.insert))?;
        first = Some(link);
    }

    let shortcuts = find_shortcuts(ir, first?);
    require(!shortcuts.is_empty())?;
    for (extraction, origin) in shortcuts {
        extraction.set_operand(ir, 0, origin);
    }
    Some(())
}

/// The last writes to a position, each as a distance from the start of the chain, or 0 for none.
#[derive(Clone, Copy, Default)]
struct LastWrites {
    /// The last write of just this position.
    whole: usize,
    /// The last write of this position or of one within it.
    within: usize,
}

/// The way from the start of a chain to one of its values.
struct Path {
    /// The start, and then the result of each insertion.
    values: Vec<Value>,
    writes: BTreeMap<Indices, LastWrites>,
}

/// The entries of [`Path::writes`] that one insertion has replaced, in that order.
type Replaced = Vec<(Indices, LastWrites)>;

impl Path {
    fn push(&mut self, value: Value, written: &LaneBox) -> Replaced {
        let distance = self.values.len();
        self.values.push(value);
        let mut replaced = Vec::new();
        for position in written.positions() {
            for depth in 0..=position.len() {
                let outer = Indices::from_slice(&position[..depth]);
                let writes = self.writes.entry(outer.clone()).or_default();
                if writes.within != distance {
                    replaced.push((outer, *writes));
                }
                writes.within = distance;
                if depth == position.len() {
                    writes.whole = distance;
                }
            }
        }
        replaced
    }

    fn pop(&mut self, replaced: Replaced) {
        self.values.pop();
        self.writes.extend(replaced);
    }

    /// Returns the earliest value that has the same lanes in `read` as the last.
    fn origin_of(&self, read: &LaneBox) -> Value {
        let writes_at = |position: &[i64]| self.writes.get(position).copied().unwrap_or_default();
        let mut distance = 0;
        for position in read.positions() {
            distance = distance.max(writes_at(&position).within);
            for depth in 0..position.len() {
                distance = distance.max(writes_at(&position[..depth]).whole);
            }
        }
        self.values[distance]
    }
}

/// A step of the walk over a chain, which may fork.
enum Step {
    Enter(Link),
    Leave(Replaced),
}

/// Returns each extraction from the chain that begins with `first`, and an earlier value to read.
fn find_shortcuts(ir: &Ir, first: Link) -> Vec<(Op, Value)> {
    let mut path = Path {
        values: vec![first.destination(ir)],
        writes: BTreeMap::new(),
    };
    let mut shortcuts = Vec::new();
    let mut steps = vec![Step::Enter(first)];
    while let Some(step) = steps.pop() {
        let link = match step {
            Step::Enter(link) => link,
            Step::Leave(replaced) => {
                path.pop(replaced);
                continue;
            }
        };
        let value = link.insert.result(ir, 0);
        steps.push(Step::Leave(path.push(value, &link.written)));
        steps.extend(links_after(ir, value).map(Step::Enter));

        for user in value.users(ir) {
            if let Some(read) = LaneBox::read_by(ir, user)
                && let origin = path.origin_of(&read)
                && origin != value
            {
                shortcuts.push((user, origin));
            }
        }
    }
    shortcuts
}
