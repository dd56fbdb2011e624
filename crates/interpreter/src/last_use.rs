//! Finds the last use of each tensor, so that it can be changed in place.
//!
//! A tensor is copied before a change unless nothing else holds it. So the frame must let go of a
//! value as soon as the program cannot read it again. A backward liveness analysis finds those
//! places. It tracks only the values that may *die* in a region: the region's own, and those that a
//! conditional around it uses for the last time. A loop may come back to any other value.

use hir_core::interfaces::{BranchPoint, Conditional, Loop, RegionBranch, SubsetAccess};
use hir_core::limits::recurse;
use hir_core::{Block, Handle, HandleMap, HandleSet, Ir, Op, Region, SmallVec, Value, Values};

use crate::{Data, Datum, Frame};

type ValueSet = HandleSet<Value>;
type ValueList = SmallVec<[Value; 2]>;

/// Where the tensors of one function die.
#[derive(Default)]
pub(crate) struct LastUses {
    /// The operands that each op may take: it has them once, and nothing reads them afterwards.
    takeable: HandleMap<Op, ValueList>,
    /// The values that an op, or an op inside it, defines or reads for the last time.
    dead_after: HandleMap<Op, ValueList>,
    /// The values that die when a branch goes to each block, once they have been passed.
    dead_on_entry: HandleMap<Block, ValueList>,
}

fn holds_tensor(ir: &Ir, value: Value) -> bool {
    value.ty(ir).is_tensor()
}

/// Returns the tensors from outside `op` that the ops inside it use.
fn captured_by(ir: &Ir, op: Op) -> ValueSet {
    let inner_ops = op.regions(ir).flat_map(|region| region.walk(ir));
    inner_ops
        .flat_map(|inner| inner.operands(ir))
        .filter(|&value| holds_tensor(ir, value) && !value.is_defined_inside(ir, op))
        .collect()
}

/// Whether `op` runs at most one of its regions, at most once.
fn runs_once(ir: &Ir, op: Op) -> bool {
    let Some(branch) = op.interface::<RegionBranch>(ir) else {
        return op.interface::<Conditional>(ir).is_some()
            || op.interface::<SubsetAccess>(ir).is_some();
    };
    let only_leaves = |region| {
        branch.successor_regions(ir, BranchPoint::Region(region))[..] == [BranchPoint::Parent]
    };
    op.interface::<Loop>(ir).is_none() && op.regions(ir).all(only_leaves)
}

/// The analysis of one region.
struct Liveness<'a> {
    ir: &'a Ir,
    /// The tensors that may die in the region.
    tracked: ValueSet,
    /// The tracked values that each block needs, other than its arguments.
    live_in: HandleMap<Block, ValueSet>,
}

impl<'a> Liveness<'a> {
    /// Analyses `region`, in which the `inherited` values from outside may die too.
    fn new(ir: &'a Ir, region: Region, inherited: &ValueSet) -> Self {
        let mut tracked = inherited.clone();
        for block in region.blocks(ir) {
            let results = block.ops(ir).flat_map(|op| op.results(ir));
            let defined = block.arguments(ir).chain(results);
            tracked.extend(defined.filter(|&value| holds_tensor(ir, value)));
        }
        // The op around a terminator runs the terminator's regions, after the block has ended.
        for terminator in region.blocks(ir).filter_map(|block| block.terminator(ir)) {
            if terminator.has_regions(ir) {
                let needed = captured_by(ir, terminator);
                let arguments = region.arguments(ir).to_vec();
                tracked.retain(|value| !needed.contains(value) && !arguments.contains(value));
            }
        }

        let mut liveness = Self {
            ir,
            tracked,
            live_in: HandleMap::default(),
        };
        let branches = |block: Block| !block.successors(ir).is_empty();
        if region.blocks(ir).any(branches) {
            liveness.solve(region);
        }
        liveness
    }

    fn solve(&mut self, region: Region) {
        let ir = self.ir;
        let mut pending: Vec<_> = region.blocks(ir).collect();
        while let Some(block) = pending.pop() {
            let mut live = self.live_out(block);
            for op in block.ops(ir) {
                live.extend(self.used_by(op));
            }
            live.retain(|value| value.block(ir) != Some(block));
            // The sets only grow, so a set of the same size is the same.
            let known = self.live_in.entry(block).or_default();
            if live.len() > known.len() {
                *known = live;
                pending.extend(block.predecessors(ir));
            }
        }
    }

    fn live_out(&self, block: Block) -> ValueSet {
        let successors = block.successors(self.ir);
        let needs = successors.filter_map(|successor| self.live_in.get(&successor));
        needs.flatten().copied().collect()
    }

    /// Returns the tracked values that `op`, or an op inside it, uses.
    fn used_by(&self, op: Op) -> ValueSet {
        let used = op.operands(self.ir).chain(captured_by(self.ir, op));
        used.filter(|value| self.tracked.contains(value)).collect()
    }
}

impl LastUses {
    /// Analyses the function whose arena is `ir`.
    pub(crate) fn new(ir: &Ir) -> Self {
        let mut last_uses = Self::default();
        let mut operands = ir.all_ops().flat_map(|op| op.operands(ir));
        if operands.any(|value| holds_tensor(ir, value)) {
            for region in ir.root().regions(ir) {
                last_uses.visit_region(ir, region, &ValueSet::default());
            }
        }
        last_uses
    }

    fn visit_region(&mut self, ir: &Ir, region: Region, inherited: &ValueSet) {
        if region.is_graph(ir) {
            return;
        }
        let liveness = Liveness::new(ir, region, inherited);
        for block in region.blocks(ir) {
            let mut live = liveness.live_out(block);
            let ops: Vec<_> = block.ops(ir).collect();
            for op in ops.into_iter().rev() {
                self.visit_op(&liveness, op, &mut live);
                for successor in op.successors(ir) {
                    let needed = liveness.live_in.get(&successor);
                    let is_dead = |value: &&Value| needed.is_none_or(|set| !set.contains(*value));
                    let dead = self.dead_on_entry.entry(successor).or_default();
                    dead.extend(live.iter().filter(is_dead).copied());
                }
            }
        }
    }

    /// Records what dies at `op`, and updates `live` from the values after the op to those before.
    fn visit_op(&mut self, liveness: &Liveness<'_>, op: Op, live: &mut ValueSet) {
        let ir = liveness.ir;
        let mut dead = ValueList::new();
        for result in op.results(ir) {
            if liveness.tracked.contains(&result) && !live.remove(&result) {
                dead.push(result);
            }
        }

        let captured = captured_by(ir, op);
        let mut takeable = ValueList::new();
        let mut inherited = ValueSet::default();
        for value in liveness.used_by(op) {
            if !live.insert(value) {
                continue;
            }
            dead.push(value);
            let uses = op.operands(ir).filter(|&operand| operand == value).count();
            if uses == 1 && !captured.contains(&value) {
                takeable.push(value);
            } else if uses == 0 && runs_once(ir, op) {
                inherited.insert(value);
            }
        }
        if !dead.is_empty() {
            self.dead_after.insert(op, dead);
            self.takeable.insert(op, takeable);
        }
        for region in op.regions(ir) {
            recurse(|| self.visit_region(ir, region, &inherited));
        }
    }

    /// Whether `op` may move `operand` out of the frame.
    #[inline]
    fn may_take(&self, op: Op, operand: Value) -> bool {
        let takeable = self.takeable.get(&op);
        takeable.is_some_and(|values| values.contains(&operand))
    }

    pub(crate) fn dead_after(&self, op: Op) -> &[Value] {
        self.dead_after.get(&op).map_or(&[], |values| values)
    }

    pub(crate) fn dead_on_entry(&self, block: Block) -> &[Value] {
        self.dead_on_entry.get(&block).map_or(&[], |values| values)
    }
}

impl Frame<'_, '_> {
    /// Returns the datum of an operand of `op`, the op that is running. If this is the last use of a
    /// tensor, the frame lets go of it, so that it can be changed in place. The op must not read
    /// that operand again.
    #[inline]
    pub fn take(&mut self, op: Op, operand: Value) -> Datum {
        let slot = &mut self.slots[operand.index()];
        if matches!(slot, Datum::Tensor(_)) && self.function.last_uses.may_take(op, operand) {
            std::mem::take(slot)
        } else {
            slot.clone()
        }
    }

    /// Returns the datum of each of `operands`, as [`take`](Self::take) does. A loop gets its initial
    /// values so, or else its first iteration copies each tensor that it changes.
    #[inline]
    pub fn take_all(&mut self, op: Op, operands: Values<'_>) -> Data {
        operands.map(|operand| self.take(op, operand)).collect()
    }

    /// Lets go of tensors that the program cannot read again.
    pub(crate) fn release(&mut self, values: &[Value]) {
        for value in values {
            self.slots[value.index()] = Datum::Poison;
        }
    }

    /// Lets go of the tensors that the terminator which last left a region has passed on. They stay
    /// until now because the op around the region may read them.
    #[inline]
    pub(crate) fn release_passed(&mut self) {
        if let Some(terminator) = self.last_exit.take() {
            self.release(self.function.last_uses.dead_after(terminator));
        }
    }
}
