//! Resolves all extractions from a long chain of insertions in one sweep. If each were traced back
//! by itself, the work would be the product of the two numbers.

use std::collections::BTreeMap;
use std::iter::successors;

use hir_core::HandleSet;
use hir_core::prelude::*;

use super::{Rewritten, producer, require};
use crate::movement::position_of;
use crate::shape::{is_scalable, is_within, sizes};
use crate::{Extract, Insert};

/// A chain is swept once an extraction has to look back past this many insertions.
const LONG_CHAIN: usize = 32;

type Indices = SmallVec<[i64; 4]>;

/// Returns the position of `op` in a vector of type `whole`, if it is constant and within bounds.
fn known_position(ir: &Ir, op: Op, whole: Type) -> Option<Indices> {
    let terms = position_of(ir, op).into_iter().zip(sizes(whole));
    terms
        .map(|(term, &size)| term.constant_i64(ir).filter(|&at| is_within(at, size)))
        .collect()
}

/// An insertion at a known position.
struct Link {
    insert: Insert,
    position: Indices,
}

impl Link {
    /// Returns the insertion that defines `value`, if its position has `depth` indices. Two such
    /// positions are equal or have no lane in common.
    fn defining(ir: &Ir, value: Value, depth: usize) -> Option<Self> {
        let insert = producer::<Insert>(ir, value)?;
        let whole = value.ty(ir);
        let position = known_position(ir, *insert, whole)?;
        require(position.len() == depth)?;
        require(sizes(insert.value(ir).ty(ir)) == &sizes(whole)[depth..])?;
        Some(Self { insert, position })
    }
}

/// Returns the insertions that lead up to `value`, from the last to the first.
fn links_before(ir: &Ir, value: Value, depth: usize) -> impl Iterator<Item = Link> {
    successors(Link::defining(ir, value, depth), move |link| {
        Link::defining(ir, link.insert.dest(ir), depth)
    })
}

/// If `op` is far from the insertion that it reads, makes every extraction from that chain read
/// straight from the last insertion at its position, or else from the start of the chain.
pub(super) fn shorten_extractions(ir: &mut Ir, op: Extract) -> Rewritten {
    let source = op.source(ir);
    source.defined_by::<Insert>(ir)?;
    require(op.has_exact_type(ir) && !is_scalable(source.ty(ir)))?;
    let position = known_position(ir, *op, source.ty(ir))?;
    let depth = position.len();
    links_before(ir, source, depth)
        .take_while(|link| link.position != position)
        .nth(LONG_CHAIN)?;

    // Unreachable blocks may form a cycle.
    let mut seen = HandleSet::default();
    let mut first = None;
    for link in links_before(ir, source, depth) {
        require(seen.insert(*link.insert))?;
        first = Some(link);
    }

    let shortcuts = find_shortcuts(ir, first?);
    require(!shortcuts.is_empty())?;
    for (extract, origin) in shortcuts {
        Extract::SOURCE.set(ir, *extract, &[origin]);
    }
    Some(())
}

/// A step of the walk over a chain, which may fork.
enum Step {
    /// Go on to the result of an insertion.
    Enter(Link),
    /// Go back to where this value was the origin of this position.
    Restore(Indices, Value),
}

/// Returns each extraction from the chain that begins with `first`, and an earlier value to read.
fn find_shortcuts(ir: &Ir, first: Link) -> Vec<(Extract, Value)> {
    let start = first.insert.dest(ir);
    let depth = first.position.len();
    let links_after = |value: Value| {
        let continuing = value.uses(ir).filter_map(move |usage| {
            let insert = usage.op.cast::<Insert>(ir)?;
            require(usage.position == 1)?;
            Link::defining(ir, insert.output(ir), depth)
        });
        continuing.map(Step::Enter)
    };
    // For each position, the result of the last insertion there on the way from `start`.
    let mut origins = BTreeMap::new();
    let mut shortcuts = Vec::new();
    let mut steps = vec![Step::Enter(first)];
    while let Some(step) = steps.pop() {
        let Link { insert, position } = match step {
            Step::Enter(link) => link,
            Step::Restore(position, origin) => {
                origins.insert(position, origin);
                continue;
            }
        };
        let value = insert.output(ir);
        let earlier = origins.insert(position.clone(), value);
        steps.push(Step::Restore(position, earlier.unwrap_or(start)));
        steps.extend(links_after(value));

        let shortcut = |user: Op| {
            let extract = user.cast::<Extract>(ir)?;
            let position = known_position(ir, user, value.ty(ir))?;
            require(position.len() == depth && extract.has_exact_type(ir))?;
            let origin = origins.get(&position).copied().unwrap_or(start);
            (origin != value).then_some((extract, origin))
        };
        shortcuts.extend(value.users(ir).filter_map(shortcut));
    }
    shortcuts
}
