//! Values that depend on the way by which control came: block arguments, region arguments and the results
//! of region ops, all seen alike.

use hashbrown::HashSet;
use hir_core::interfaces::{Branch, BranchPoint, RegionBranch};
use hir_core::{Attr, Block, Dominance, Ir, Op, SmallVec, Use, Value, ValueOrigin};

use crate::Ranges;

/// A value that is one of several others, all of which are known.
#[derive(Clone, Debug)]
pub struct Phi {
    /// The value.
    pub value: Value,
    /// What it may be.
    pub incoming: SmallVec<[Incoming; 2]>,
}

/// One way for a phi to get its value: an operand of a branch, of a region's terminator, or of the region op.
///
/// The operand's op is the predecessor. [`Use::get`] reads the value and [`Use::set`] changes it.
pub type Incoming = Use;

impl Phi {
    /// `value` as a phi. A function's argument is none, nor is a counter or the result of an ordinary op.
    pub fn of(ir: &Ir, value: Value) -> Option<Self> {
        let incoming = match value.origin(ir) {
            ValueOrigin::Argument(block, position) if !block.is_entry(ir) => {
                let passed = |branch: Use| {
                    Some(Use {
                        position: branch
                            .op
                            .interface::<Branch>(ir)?
                            .successor_operands(ir, branch.position)
                            .start
                            + position,
                        ..branch
                    })
                };
                block.branches(ir).map(passed).collect::<Option<_>>()?
            }
            ValueOrigin::Argument(block, _) => Self::across_regions(
                ir,
                value,
                block.parent(ir)?,
                BranchPoint::Region(block.region(ir)?),
            )?,
            ValueOrigin::Result(op, _) => Self::across_regions(ir, value, op, BranchPoint::Parent)?,
        };
        Some(Self { value, incoming })
    }

    fn across_regions(
        ir: &Ir,
        value: Value,
        op: Op,
        target: BranchPoint,
    ) -> Option<SmallVec<[Incoming; 2]>> {
        let branch = op.interface::<RegionBranch>(ir)?;
        if op.early_exit(ir).is_some() {
            return None;
        }
        let inputs = branch.successor_inputs(ir, target);
        let position = value
            .position(ir)
            .checked_sub(inputs.get(0)?.position(ir))
            .filter(|&position| position < inputs.len())?;
        let mut exits = op
            .regions(ir)
            .flat_map(|region| region.blocks(ir))
            .filter_map(|block| block.last_op(ir));
        let incoming = || {
            branch
                .edges(ir)
                .iter()
                .filter(|edge| edge.target == target)
                .map(|edge| edge.operand(position))
                .collect()
        };
        exits.all(|last| last.is_registered(ir)).then(incoming)
    }

    /// The value that comes by each way.
    pub fn values<'a>(&'a self, ir: &'a Ir) -> impl Iterator<Item = Value> + Clone {
        self.incoming.iter().map(|operand| operand.get(ir))
    }

    /// The constant that it always is, if all its inputs other than itself agree.
    pub fn constant(&self, ir: &Ir) -> Option<Attr> {
        let mut constants = self
            .values(ir)
            .filter(|&input| input != self.value)
            .map(|input| input.constant(ir));
        constants
            .next()?
            .filter(|&first| constants.all(|other| other == Some(first)))
    }

    /// Whether it gets a value from an earlier iteration of some loop, structured or made of branches.
    pub fn is_loop_phi(&self, ir: &Ir) -> bool {
        let ValueOrigin::Argument(block, _) = self.value.origin(ir) else {
            return false;
        };
        let (Some(region), Some(holder)) = (block.region(ir), block.parent(ir)) else {
            return false;
        };
        if block.is_entry(ir) {
            return holder
                .interface::<RegionBranch>(ir)
                .is_some_and(|branch| branch.is_repetitive_region(ir, region));
        }
        let mut dominance = Dominance::default();
        block
            .predecessors(ir)
            .any(|from| dominance.tree(ir, region).dominates(block, from))
    }

    /// Whether it belongs to a loop that is not proven to end. Such a phi must stay even if nothing uses it.
    pub fn may_not_end(&self, ir: &Ir) -> bool {
        let structured = self
            .value
            .block(ir)
            .filter(|block| block.is_entry(ir))
            .and_then(|block| block.parent(ir));
        self.is_loop_phi(ir) && structured.is_none_or(|op| Ranges::default().may_not_end(ir, op))
    }
}

/// Whether `op` must stay where control reaches it, because it has effects, may be undefined, holds regions or ends a block.
pub fn is_pinned(ir: &Ir, op: Op) -> bool {
    !op.is_speculatable(ir)
}

/// The ops of `block` that `value` is computed from, each once and after those that it uses. The walk stops at phis.
pub fn definitions_in_block(ir: &Ir, value: Value, block: Block) -> Vec<Op> {
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        if let Some(op) = value.defining_op(ir).filter(|&op| {
            op.block(ir) == Some(block) && Phi::of(ir, value).is_none() && seen.insert(op)
        }) {
            found.push(op);
            pending.extend(op.operands(ir));
        }
    }
    found.sort_by(|&a, &b| b.is_before(ir, a).cmp(&a.is_before(ir, b)));
    found
}
