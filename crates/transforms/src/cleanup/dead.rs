//! Removes the ops, loop-carried values, results of conditionals and block arguments on which
//! nothing observable depends.
//!
//! In a body of one block, no value flows back to an earlier op. So each op there is a *nest* that
//! is swept by itself, last first, while it is in the cache, and only if it has changed. Any other
//! body is one nest.

use hir_core::interfaces::{Loop, LoopLike};
use hir_core::{Change, Handle, Ir, Location, Op, SmallVec, Type, Value};

use super::liveness::{Findings, Liveness};
use super::{branches, kept_values};
use crate::selection::Selection;

/// Tracking changes costs more than it saves if an edit starts from more than one op in this many.
const TRACKING_RATIO: usize = 4;

/// Where something may have died since dead code was last removed.
pub(super) enum Suspects {
    Everywhere,
    /// For the index of each op, whether the op has changed or holds one that has.
    Among(Vec<bool>),
}

impl Suspects {
    /// Runs `edit` on `ops`, and suspects those ops as well as all that the edit changes.
    pub(super) fn of_edit(ir: &mut Ir, ops: Vec<Op>, edit: impl FnOnce(&mut Ir, Vec<Op>)) -> Self {
        if TRACKING_RATIO * ops.len() > ir.op_count() {
            edit(ir, ops);
            return Self::Everywhere;
        }

        let mut flags = Vec::new();
        for &op in &ops {
            mark_with_ancestors(ir, op, &mut flags);
        }
        ir.listening(|ir| {
            edit(ir, ops);
            ir.drain_changes(|ir, change| match change {
                Change::Inserted(op) | Change::Modified(op) | Change::Uncovered(op) => {
                    mark_with_ancestors(ir, op, &mut flags);
                }
                Change::Released(value) if value.is_live(ir) => {
                    if let Some(holder) = value.block(ir).and_then(|block| block.parent(ir)) {
                        mark_with_ancestors(ir, holder, &mut flags);
                    }
                }
                Change::Released(_) | Change::Erased(_) => {}
            });
        });
        Self::Among(flags)
    }

    /// Whether something in `nest` may be dead.
    fn include(&self, ir: &Ir, nest: Op) -> bool {
        let Self::Among(flags) = self else {
            return true;
        };
        flags.get(nest.index()).is_none_or(|&flag| flag)
            || nest.results(ir).any(|result| !result.is_used(ir))
    }
}

/// Sets the flags of `op` and of the ops around it, unless `op` has been erased.
fn mark_with_ancestors(ir: &Ir, op: Op, flags: &mut Vec<bool>) {
    flags.resize(ir.op_capacity(), false);
    if !op.is_live(ir) {
        return;
    }
    let mut next = Some(op);
    while let Some(op) = next
        && !flags[op.index()]
    {
        flags[op.index()] = true;
        next = op.parent(ir);
    }
}

/// What to do with the arguments of blocks that branches lead to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BlockArguments {
    Keep,
    DropDead,
}

/// Removes the dead code in those nests of `ir` that `suspects` includes.
pub(super) fn remove_dead(ir: &mut Ir, suspects: &Suspects, block_arguments: BlockArguments) {
    let mut liveness = Liveness::new(ir, block_arguments);
    let mut placeholder = None;
    let root = ir.root();
    let terminator = terminator_of_only_block(ir, root);

    let mut next = Some(terminator.unwrap_or(root));
    while let Some(nest) = next {
        next = nest.previous(ir);
        let is_plainly_live = Some(nest) == terminator || nest.is_used(ir);
        if is_plainly_live && !nest.has_regions(ir) {
            continue;
        }
        if nest == root || suspects.include(ir, nest) {
            let sweep = Sweep {
                findings: liveness.of(ir, nest),
                block_arguments,
                placeholder: &mut placeholder,
            };
            sweep.run(ir);
        }
    }

    if let Some(block) = placeholder.and_then(|value| value.block(ir)) {
        block.erase(ir);
    }
}

/// Returns the terminator of the body of `op`, if that body is one block whose ops run in order.
fn terminator_of_only_block(ir: &Ir, op: Op) -> Option<Op> {
    let body = op.regions(ir).next()?;
    if op.regions(ir).len() != 1 || body.is_graph(ir) {
        return None;
    }
    body.only_block(ir)?.terminator(ir)
}

/// Erases what liveness has found to be dead in one nest.
struct Sweep<'a> {
    findings: Findings<'a>,
    block_arguments: BlockArguments,
    /// The argument of a detached block, made on first use. Dead phis and dead ops use one another,
    /// so the users of a dead phi get this value until they are erased too.
    placeholder: &'a mut Option<Value>,
}

impl Sweep<'_> {
    fn run(mut self, ir: &mut Ir) {
        for &op in self.findings.holders {
            match op.interface::<Loop>(ir) {
                Some(looping) => self.drop_carried_values(ir, looping),
                None => self.drop_results(ir, op),
            }
            if self.block_arguments == BlockArguments::DropDead {
                self.drop_block_arguments(ir, op);
            }
        }
        ir.erase_all(self.findings.dead_ops);
    }

    /// Takes the uses away from the dead among `phis`. Returns which are live, unless all are.
    fn detach_dead(
        &mut self,
        ir: &mut Ir,
        phis: SmallVec<[Value; 8]>,
    ) -> Option<SmallVec<[bool; 8]>> {
        let kept: SmallVec<[_; 8]> = phis.iter().map(|&phi| self.findings.is_live(phi)).collect();
        for (phi, &is_kept) in phis.into_iter().zip(&kept) {
            if is_kept {
                continue;
            }
            let placeholder = self.placeholder.get_or_insert_with(|| {
                ir.create_block()
                    .add_argument(ir, Type::NONE, Location::UNKNOWN)
            });
            phi.replace_uses(ir, *placeholder);
        }
        kept.contains(&false).then_some(kept)
    }

    fn drop_carried_values(&mut self, ir: &mut Ir, looping: Loop) {
        let shape = looping.shape(ir);
        if !shape.can_carry() {
            return;
        }
        self.detach_dead(ir, shape.final_values(ir, *looping).collect());
        for (position, stage) in shape.stages.iter().enumerate() {
            if let Some(kept) = self.detach_dead(ir, stage.state(ir).collect()) {
                looping.retain_carried(ir, position, &|at| kept[at]);
            }
        }
    }

    /// Drops the dead results of `op`, if it runs one of its regions.
    fn drop_results(&mut self, ir: &mut Ir, op: Op) {
        if Selection::of(ir, op).is_none() {
            return;
        }
        let Some(kept) = self.detach_dead(ir, op.results(ir).collect()) else {
            return;
        };
        let terminators: Vec<_> = op
            .regions(ir)
            .filter_map(|region| region.entry(ir)?.last_op(ir))
            .collect();
        for terminator in terminators {
            let operands = kept_values(terminator.operands(ir), &kept);
            terminator.splice_operands(ir, 0..kept.len(), &operands);
        }
        op.retain_results(ir, |at| kept[at]);
    }

    /// Drops the dead arguments of the blocks of `op`, other than its entry blocks.
    fn drop_block_arguments(&mut self, ir: &mut Ir, op: Op) {
        let blocks: Vec<_> = op
            .regions(ir)
            .flat_map(|region| region.blocks(ir).skip(1))
            .collect();
        for block in blocks {
            if let Some(kept) = self.detach_dead(ir, block.arguments(ir).collect()) {
                branches::retain_arguments(ir, block, &kept);
            }
        }
    }
}
