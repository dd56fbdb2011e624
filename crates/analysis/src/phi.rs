//! Phis: values that depend on the path by which control arrived. Block arguments, region arguments
//! and the results of ops with regions are all treated alike.

use hashbrown::HashSet;
use hir_core::interfaces::{Branch, BranchPoint, RegionBranch};
use hir_core::{Attr, Block, Dominance, Ir, Op, SmallVec, Use, Value, ValueOrigin};

use crate::Ranges;

/// A value that is one of several others, all of which are known.
#[derive(Clone, Debug)]
pub struct Phi {
    /// The block argument or result that is the phi.
    pub value: Value,
    /// The operands that the value may come from.
    pub incoming: SmallVec<[Incoming; 2]>,
}

/// One source of a phi's value: an operand of a branch, of a region's terminator, or of the op that
/// holds the region.
///
/// The operand's op is the predecessor. [`Use::get`] reads the value and [`Use::set`] changes it.
pub type Incoming = Use;

impl Phi {
    /// Returns `value` as a phi. A function's argument, a counter and the result of an ordinary op
    /// are not phis.
    pub fn of(ir: &Ir, value: Value) -> Option<Self> {
        let incoming = match value.origin(ir) {
            ValueOrigin::Argument(block, position) if !block.is_entry(ir) => {
                Self::across_branches(ir, block, position)?
            }
            ValueOrigin::Argument(block, _) => {
                let target = BranchPoint::Region(block.region(ir)?);
                Self::across_regions(ir, value, block.parent(ir)?, target)?
            }
            ValueOrigin::Result(op, _) => Self::across_regions(ir, value, op, BranchPoint::Parent)?,
        };
        Some(Self { value, incoming })
    }

    /// Returns the operand that each branch to `block` passes for the argument at `position`.
    fn across_branches(ir: &Ir, block: Block, position: usize) -> Option<SmallVec<[Incoming; 2]>> {
        let passed_by = |edge: Use| {
            let branch = edge.op.interface::<Branch>(ir)?;
            let operands = branch.successor_operands(ir, edge.position);
            Some(Use {
                op: edge.op,
                position: operands.start + position,
            })
        };
        block.branches(ir).map(passed_by).collect()
    }

    /// Returns the operand that each edge of `op` to `target` passes for `value`.
    fn across_regions(
        ir: &Ir,
        value: Value,
        op: Op,
        target: BranchPoint,
    ) -> Option<SmallVec<[Incoming; 2]>> {
        let branch = op.interface::<RegionBranch>(ir)?;
        if op.undescribed_exit(ir).is_some() {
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
        if !exits.all(|last| last.is_registered(ir)) {
            return None;
        }
        let edges = branch.edges(ir);
        let incoming = edges.iter().filter(|edge| edge.target == target);
        Some(incoming.map(|edge| edge.operand(position)).collect())
    }

    /// Returns the value of each incoming operand.
    pub fn values<'a>(&'a self, ir: &'a Ir) -> impl Iterator<Item = Value> + Clone {
        self.incoming.iter().map(|operand| operand.get(ir))
    }

    /// Returns the constant value of the phi, if all inputs other than the phi itself agree on one.
    pub fn constant(&self, ir: &Ir) -> Option<Attr> {
        let mut constants = self
            .values(ir)
            .filter(|&input| input != self.value)
            .map(|input| input.constant(ir));
        let first = constants.next()??;
        constants.all(|other| other == Some(first)).then_some(first)
    }

    /// Whether the phi gets a value from an earlier iteration of some loop, which may be structured
    /// or made of branches.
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

    /// Whether the phi belongs to a loop that is not proven to terminate. Such a phi must stay even
    /// if nothing uses it.
    pub fn may_not_end(&self, ir: &Ir) -> bool {
        let structured = self
            .value
            .block(ir)
            .filter(|block| block.is_entry(ir))
            .and_then(|block| block.parent(ir));
        self.is_loop_phi(ir) && structured.is_none_or(|op| Ranges::default().may_not_end(ir, op))
    }
}

/// Whether `op` must stay where control reaches it, because it has effects, may be undefined, holds
/// regions or ends a block.
pub fn is_pinned(ir: &Ir, op: Op) -> bool {
    !op.is_speculatable(ir)
}

/// Returns the ops of `block` that `value` is computed from, each once and in program order. The
/// walk stops at phis.
pub fn definitions_in_block(ir: &Ir, value: Value, block: Block) -> Vec<Op> {
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        if let Some(op) = value.defining_op(ir)
            && op.block(ir) == Some(block)
            && Phi::of(ir, value).is_none()
            && seen.insert(op)
        {
            found.push(op);
            pending.extend(op.operands(ir));
        }
    }
    found.sort_by(|&a, &b| b.is_before(ir, a).cmp(&a.is_before(ir, b)));
    found
}
