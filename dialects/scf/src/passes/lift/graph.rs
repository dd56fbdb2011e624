//! Decides whether a region's blocks can be lifted, and holds what lifting needs to know of them.

use hashbrown::{HashMap, HashSet};
use hir_analysis::NaturalLoops;
use hir_cf::{Br, CondBr, Switch};
use hir_core::DominatorTree;
use hir_core::limits::MAX_NESTING;
use hir_core::prelude::*;

use super::way::Way;

/// How deep conditionals are nested, so that what is printed can be read again.
const DEEPEST: usize = hir_core::limits::MAX_NESTING / 2;

/// How deep regions may come to nest. The rest of the parser's limit is left to the modules around
/// them and the types in them.
const DEEPEST_REGION: usize = MAX_NESTING - MAX_NESTING / 8;

/// The reason that [`merge_entries`](super::entries::merge_entries) removes.
pub(super) const SEVERAL_ENTRIES: &str = "a loop among them has more than one entry";

/// The control-flow graph of a region that can be lifted.
pub(super) struct Graph {
    /// One of the terminators that leave the region, which are all of one kind.
    pub exit: Op,
    /// How many new ops may be around a conditional that is not a link of a chain.
    pub deepest_choice: usize,
    pub loops: NaturalLoops,
    /// A number for each reachable block, from 1 on.
    numbers: HashMap<Block, usize>,
    /// The headers of the loops that some block other than the header leaves.
    left_from_inside: HashSet<Block>,
}

impl Graph {
    /// Analyses a region of `holder`, or says why its blocks cannot be lifted.
    pub(super) fn new(ir: &Ir, holder: Op, region: Region) -> Result<Self, &'static str> {
        let tree = DominatorTree::new(ir, region);
        let blocks = tree.preorder();
        let exit = region
            .blocks(ir)
            .filter_map(|block| block.last_op(ir))
            .find(|last| last.has::<ReturnLike>(ir))
            .ok_or("control never leaves them")?;
        check_ops(ir, holder, &blocks, exit)?;
        let loops = NaturalLoops::new(ir, &tree).ok_or(SEVERAL_ENTRIES)?;
        check_no_exit_in_loop(ir, &blocks, &loops)?;

        // Each loop may bring a conditional with it, and so may the innermost block.
        let needed_depth = 2 * loops.depth() + 1 + content_depth(ir, region);
        let spare_depth = DEEPEST_REGION.saturating_sub(needed_depth);
        let outer_depth = holder.ancestors(ir).count();
        if spare_depth <= outer_depth {
            return Err("their loops would nest too deep to be read back");
        }
        Ok(Self {
            exit,
            deepest_choice: spare_depth.min(DEEPEST).saturating_sub(outer_depth),
            numbers: blocks.iter().copied().zip(1..).collect(),
            left_from_inside: loops_left_from_inside(ir, &blocks, &loops),
            loops,
        })
    }

    pub(super) fn is_left_only_by_header(&self, header: Block) -> bool {
        !self.left_from_inside.contains(&header)
    }

    /// Whether the target of `way` lies directly in the loop of the header `current`, and the way
    /// stands for all the forward branches to it.
    pub(super) fn is_ready(&self, way: &Way, current: Option<Block>) -> bool {
        way.target.is_some_and(|block| {
            self.loops.enclosing_header(block) == current
                && self.loops.forward_edge_count(block) == way.edges
        })
    }

    /// Returns the number of a way's target. Leaving the region is 0.
    pub(super) fn number(&self, target: Option<Block>) -> usize {
        target.map_or(0, |block| self.numbers[&block])
    }

    /// Returns the constant that a selector holds when control is headed for `target`.
    pub(super) fn label(&self, target: Option<Block>) -> Term {
        Term::integer(Type::I32, self.number(target) as i64)
    }
}

/// Checks that every terminator is understood, and that every op may move into a region.
fn check_ops(ir: &Ir, holder: Op, blocks: &[Block], exit: Op) -> Result<(), &'static str> {
    let terminators = || blocks.iter().filter_map(|block| block.last_op(ir));
    let known = [
        Br::SCHEMA,
        CondBr::SCHEMA,
        hir_ub::Unreachable::SCHEMA,
        exit.schema(ir),
    ];
    let is_understood = |terminator: Op| match terminator.cast::<Switch>(ir) {
        Some(switch) => switch.flag(ir).ty(ir).is_signless_integer(),
        None => known.contains(&terminator.schema(ir)),
    };
    if !holder.is_registered(ir) || !terminators().all(is_understood) {
        return Err("they are in an op, or end with one, whose meaning is not known");
    }
    for block in &blocks[1..] {
        let results = block.ops(ir).flat_map(|op| op.results(ir));
        let mut values = block.arguments(ir).chain(results);
        if values.any(|value| value.constant(ir).is_none() && value.has_restricted_use(ir)) {
            return Err("an affine symbol would no longer be at the top of its function");
        }
    }
    Ok(())
}

/// Checks that no early exit would have to pass one of the new loops, which do not allow that.
fn check_no_exit_in_loop(
    ir: &Ir,
    blocks: &[Block],
    loops: &NaturalLoops,
) -> Result<(), &'static str> {
    for &block in blocks {
        let is_in_loop = loops.headers_around(block).next().is_some();
        if is_in_loop && block.ops(ir).any(|op| !op.outward_exits(ir).is_empty()) {
            return Err("a loop among them holds an early exit, which cannot leave an 'scf.while'");
        }
    }
    Ok(())
}

/// Returns how deep regions nest inside `region`.
fn content_depth(ir: &Ir, region: Region) -> usize {
    let mut deepest = 0;
    let mut pending = vec![(region, 0)];
    while let Some((region, depth)) = pending.pop() {
        deepest = deepest.max(depth);
        let inner = region.ops(ir).flat_map(|op| op.regions(ir));
        pending.extend(inner.map(|inner| (inner, depth + 1)));
    }
    deepest
}

fn loops_left_from_inside(ir: &Ir, blocks: &[Block], loops: &NaturalLoops) -> HashSet<Block> {
    let mut headers = HashSet::new();
    for &block in blocks {
        for target in block.successors(ir) {
            let around_target: HashSet<_> = loops.headers_around(target).collect();
            let left = loops
                .headers_around(block)
                .take_while(|header| !around_target.contains(header));
            headers.extend(left.filter(|&header| header != block));
        }
    }
    headers
}
