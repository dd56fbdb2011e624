//! `--control-flow-sink`: moves an op into the one region of a conditional that needs it.
//!
//! Ops are visited from the last to the first, so the users of each are in their final places. The
//! op then moves once, however many conditionals it enters.

use std::iter::successors;

use hir_core::interfaces::BranchPoint;
use hir_core::limits::recurse;
use hir_core::traits::{AffineScope, NoMemoryEffect, Pinned};
use hir_core::{Block, HandleTable, Ir, Op, Position, Region, Result};
use hir_pass::{Pass, PassContext};

use crate::indivisible::{is_indivisible, is_pure_indivisible, reads_tensor};
use crate::selection::Selection;
use crate::uses_later_values;

hir_pass::define! {
    /// Moves an op without effects into the one conditional region that uses it.
    pub struct ControlFlowSink = "control-flow-sink" {}
}

impl Pass for ControlFlowSink {
    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        // The blocks of a conditional are reached from the block around it.
        let blocks: Vec<_> = ir
            .root()
            .walk(ir)
            .filter(|&op| op.has_regions(ir) && Selection::of(ir, op).is_none())
            .flat_map(|op| op.regions(ir))
            .flat_map(|region| region.blocks(ir))
            .collect();
        let mut is_pure =
            |ir: &Ir, op: Op| op.has::<NoMemoryEffect>(ir) || is_pure_indivisible(ir, op);
        for block in blocks {
            sink_into_branches(ir, block, &mut is_pure, context);
        }
        Ok(())
    }
}

/// Sinks the ops that `can_delay` accepts, in `block` and inside its conditionals.
pub(crate) fn sink_into_branches(
    ir: &mut Ir,
    block: Block,
    can_delay: &mut dyn FnMut(&Ir, Op) -> bool,
    context: &mut PassContext<'_>,
) {
    let mut sinker = Sinker {
        can_delay,
        context,
        depths: HandleTable::default(),
    };
    sinker.visit_block(ir, block, 0);
}

struct Sinker<'a, 'c> {
    can_delay: &'a mut dyn FnMut(&Ir, Op) -> bool,
    context: &'a mut PassContext<'c>,
    /// The arms that have been visited and that ops may enter, each with how many such arms lie
    /// around its ops.
    depths: HandleTable<Region>,
}

/// A region of a conditional that ops may enter.
#[derive(Clone, Copy, PartialEq)]
struct Arm {
    region: Region,
    depth: u32,
}

impl Arm {
    fn holder(self, ir: &Ir) -> Op {
        self.region.parent(ir).expect("an arm has its conditional")
    }

    /// Returns the arm around this one, if that is deeper than `floor`.
    fn outer(self, ir: &Ir, floor: u32) -> Option<Self> {
        let region = self.holder(ir).parent_region(ir)?;
        let depth = self.depth - 1;
        (depth > floor).then_some(Self { region, depth })
    }

    /// Returns the innermost arm that holds both arms, if that is deeper than `floor`.
    fn common(mut self, ir: &Ir, mut other: Self, floor: u32) -> Option<Self> {
        while self != other {
            if self.depth > other.depth {
                self = self.outer(ir, floor)?;
            } else {
                other = other.outer(ir, floor)?;
            }
        }
        Some(self)
    }
}

impl Sinker<'_, '_> {
    fn visit_block(&mut self, ir: &mut Ir, block: Block, depth: u32) {
        let is_top_level = block
            .parent(ir)
            .is_some_and(|op| op.has::<AffineScope>(ir) || !op.is_registered(ir));
        // A value is an affine symbol by being at the top level, and would not be one in a branch.
        let defines_symbol = |ir: &Ir, op: Op| {
            is_top_level && op.results(ir).any(|result| result.has_restricted_use(ir))
        };

        let mut precedes_selection = false;
        let mut previous = block.last_op(ir);
        while let Some(op) = previous {
            previous = op.previous(ir);
            if !is_indivisible(ir, op) {
                if let Some(selection) = Selection::of(ir, op) {
                    recurse(|| self.visit_selection(ir, selection, depth));
                    precedes_selection = true;
                }
            } else if precedes_selection
                && let Some(arm) = self.destination(ir, op, depth)
                && !op.has::<Pinned>(ir)
                && !defines_symbol(ir, op)
                && !uses_later_values(ir, op)
                && (self.can_delay)(ir, op)
            {
                self.context.did("ops sunk into a branch", || {
                    op.remark(ir, "sunk into the branch that uses it")
                });
                op.move_to(ir, Position::start(ir, arm.region.block(ir)));
            }
        }
    }

    fn visit_selection(&mut self, ir: &mut Ir, Selection { branch }: Selection, depth: u32) {
        let takes_ops = branch.successor_regions(ir, BranchPoint::Parent).len() > 1
            && branch.enclosing_symbol(ir).is_none();
        for position in 0..branch.regions(ir).len() {
            let region = branch.region(ir, position);
            let Some(block) = region.entry(ir) else {
                continue;
            };
            if takes_ops {
                self.depths.set(region, depth + 1);
                self.visit_block(ir, block, depth + 1);
            } else {
                sink_into_branches(ir, block, self.can_delay, self.context);
            }
        }
    }

    /// Returns the innermost arm that holds every user of `op`, which is at `depth`, and that `op`
    /// can reach.
    fn destination(&self, ir: &Ir, op: Op, depth: u32) -> Option<Arm> {
        let home = op.parent_region(ir);
        let arm_around = |user: Op| {
            let regions = user.enclosing_regions(ir);
            let mut inner = regions.take_while(|&region| Some(region) != home);
            inner.find_map(|region| {
                let depth = self.depths.get(region)?;
                Some(Arm { region, depth })
            })
        };
        let mut users = op.results(ir).flat_map(|result| result.users(ir));
        let first = arm_around(users.next()?)?;
        let arm = users.try_fold(first, |arm, user| arm.common(ir, arm_around(user)?, depth))?;
        if reads_tensor(ir, op) {
            last_before_write(ir, op, arm, depth)
        } else {
            Some(arm)
        }
    }
}

/// Returns the last arm on the way from `op`, which is at `depth`, to `goal`, that `op` can enter
/// without passing a write.
fn last_before_write(ir: &Ir, op: Op, goal: Arm, depth: u32) -> Option<Arm> {
    let way: Vec<_> = successors(Some(goal), |arm| arm.outer(ir, depth)).collect();
    let mut reached = None;
    let mut start = op.next(ir);
    for &arm in way.iter().rev() {
        if may_write_between(ir, start, arm.holder(ir)) {
            break;
        }
        reached = Some(arm);
        start = arm.region.block(ir).first_op(ir);
    }
    reached
}

/// Whether an op from `start` on and before `end`, or inside such an op, may write or free memory.
/// A search that goes on too long is taken to find a write.
fn may_write_between(ir: &Ir, start: Option<Op>, end: Op) -> bool {
    const LONGEST_SEARCH: usize = 256;
    let between = successors(start, |op| op.next(ir)).take_while(|&op| op != end);
    for (count, op) in between.flat_map(|op| op.walk(ir)).enumerate() {
        if count == LONGEST_SEARCH {
            return true;
        }
        if !op.has::<NoMemoryEffect>(ir) && !op.is_dispensable(ir) {
            return true;
        }
    }
    false
}
