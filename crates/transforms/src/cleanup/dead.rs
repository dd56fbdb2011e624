//! Removes what nothing observable depends on: ops, carried values, results of conditionals and block arguments.
//!
//! No value in a body of one block leads back to an earlier op. So each op there is a *nest* that is dealt with by
//! itself, last first, while it is in the cache, and only if it has changed. Any other body is one nest.

use hir_core::interfaces::{Loop, LoopLike};
use hir_core::{Change, Handle, Ir, Location, Op, SmallVec, Type, Value};

use super::liveness::{Findings, Liveness};
use super::{branches, chosen};
use crate::selection::Selection;

/// Where something may have died since dead code was last removed.
pub(super) enum Suspects {
    Everywhere,
    /// For each op, whether it has changed or holds one that has.
    Among(Vec<bool>),
}

impl Suspects {
    /// Runs `edit`, and suspects what it changes, as well as the `ops` that it is given.
    pub(super) fn of_edit(ir: &mut Ir, ops: Vec<Op>, edit: impl FnOnce(&mut Ir, Vec<Op>)) -> Self {
        // Keeping track of that many would cost more than it saves.
        if 4 * ops.len() > ir.op_count() {
            edit(ir, ops);
            return Self::Everywhere;
        }
        let mut flags = Vec::new();
        let mut suspect = |ir: &Ir, op: Op| {
            flags.resize(ir.op_capacity(), false);
            let mut next = Some(op).filter(|op| op.is_live(ir));
            while let Some(op) = next.filter(|op| !flags[op.index()]) {
                flags[op.index()] = true;
                next = op.parent(ir);
            }
        };
        ops.iter().for_each(|&op| suspect(ir, op));
        ir.listening(|ir| {
            edit(ir, ops);
            ir.drain_changes(|ir, change| match change {
                Change::Inserted(op) | Change::Modified(op) | Change::Uncovered(op) => {
                    suspect(ir, op)
                }
                Change::Released(value) if value.is_live(ir) => {
                    if let Some(holder) = value.block(ir).and_then(|block| block.parent(ir)) {
                        suspect(ir, holder);
                    }
                }
                Change::Released(_) | Change::Erased(_) => {}
            });
        });
        Self::Among(flags)
    }

    fn include(&self, ir: &Ir, nest: Op) -> bool {
        let Self::Among(flags) = self else {
            return true;
        };
        flags.get(nest.index()).is_none_or(|&flag| flag)
            || nest.results(ir).any(|result| !result.is_used(ir))
    }
}

pub(super) fn remove_dead(ir: &mut Ir, suspects: &Suspects, drops_block_arguments: bool) {
    let mut liveness = Liveness::new(ir, drops_block_arguments);
    let mut limbo = None;
    let root = ir.root();
    let body = root
        .regions(ir)
        .next()
        .filter(|body| root.regions(ir).len() == 1 && !body.is_graph(ir));
    let last = body.and_then(|body| body.only_block(ir)?.terminator(ir));
    let mut next = Some(last.unwrap_or(root));
    while let Some(nest) = next {
        next = nest.previous(ir);
        let is_plainly_live = Some(nest) == last || nest.is_used(ir);
        if (nest.has_regions(ir) || !is_plainly_live)
            && (nest == root || suspects.include(ir, nest))
        {
            let findings = liveness.of(ir, nest);
            Sweep {
                findings,
                limbo: &mut limbo,
            }
            .run(ir, drops_block_arguments);
        }
    }
    if let Some(block) = limbo.and_then(|stand_in| stand_in.block(ir)) {
        block.erase(ir);
    }
}

struct Sweep<'a> {
    findings: Findings<'a>,
    /// Dead phis and dead ops use one another, so the users of those phis first get this, which belongs to nothing.
    limbo: &'a mut Option<Value>,
}

impl Sweep<'_> {
    fn run(mut self, ir: &mut Ir, drops_block_arguments: bool) {
        for &op in self.findings.holders {
            match op.interface::<Loop>(ir) {
                Some(looping) => self.carried_values(ir, looping),
                None => self.results(ir, op),
            }
            if !drops_block_arguments {
                continue;
            }
            for block in op
                .regions(ir)
                .flat_map(|region| region.blocks(ir).skip(1))
                .collect::<Vec<_>>()
            {
                if let Some(kept) = self.release(ir, block.arguments(ir).collect()) {
                    branches::retain_arguments(ir, block, &kept);
                }
            }
        }
        ir.erase_all(self.findings.dead_ops);
    }

    /// Takes the uses away from the dead among `phis`, and says which are live, unless all are.
    fn release(&mut self, ir: &mut Ir, phis: SmallVec<[Value; 8]>) -> Option<SmallVec<[bool; 8]>> {
        let kept: SmallVec<[_; 8]> = phis.iter().map(|&phi| self.findings.is_live(phi)).collect();
        for (phi, _) in phis.into_iter().zip(&kept).filter(|(_, kept)| !**kept) {
            let stand_in = self.limbo.get_or_insert_with(|| {
                ir.create_block()
                    .add_argument(ir, Type::NONE, Location::UNKNOWN)
            });
            phi.replace_uses(ir, *stand_in);
        }
        kept.contains(&false).then_some(kept)
    }

    fn carried_values(&mut self, ir: &mut Ir, looping: Loop) {
        let Some(shape) = Some(looping.shape(ir)).filter(|shape| shape.can_carry()) else {
            return;
        };
        self.release(ir, looping.loop_results(ir).collect());
        for (position, stage) in shape.stages.iter().enumerate() {
            if let Some(kept) = self.release(ir, stage.state(ir).collect()) {
                looping.retain_carried(ir, position, &|at| kept[at]);
            }
        }
    }

    fn results(&mut self, ir: &mut Ir, op: Op) {
        let Some(kept) =
            Selection::of(ir, op).and_then(|_| self.release(ir, op.results(ir).collect()))
        else {
            return;
        };
        for terminator in op
            .regions(ir)
            .filter_map(|region| region.entry(ir)?.last_op(ir))
            .collect::<Vec<_>>()
        {
            terminator.splice_operands(ir, 0..kept.len(), &chosen(terminator.operands(ir), &kept));
        }
        op.retain_results(ir, |at| kept[at]);
    }
}
