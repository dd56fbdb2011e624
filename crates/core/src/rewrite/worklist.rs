//! The queue of ops that the greedy driver has yet to visit, and the rules for which ops an edit
//! puts back on it.
//!
//! An *arena* is the `Ir` of one function or module. A function appears in its module's arena as a
//! *stand-in* op.

use std::collections::VecDeque;

use crate::interfaces::{Conditional, DestinationStyle, SubsetAccess};
use crate::schema::Flags;
use crate::{Block, Change, Handle, HandleSet, Ir, Op, Value};

/// An op with more operands, results or regions than this is *wide*.
const WIDE: usize = 256;

/// A value with more uses than this is *busy*.
const FEW_USES: usize = 32;

/// When an op changes, only the users of this many results are queued. Otherwise all the users of
/// an op with many results would be gone over again for each of its operands.
const MAX_FOLLOWED_RESULTS: usize = 4;

/// How far past the newest op the table of flags grows at a time.
const FLAG_GROWTH: usize = 256;

fn is_wide(ir: &Ir, op: Op) -> bool {
    op.operands(ir).len() > WIDE || op.results(ir).len() > WIDE || op.regions(ir).len() > WIDE
}

fn is_busy(ir: &Ir, value: Value) -> bool {
    value.users(ir).nth(FEW_USES).is_some()
}

/// Whether `op` is a conditional that directly follows one with the same operands.
fn repeats_test(ir: &Ir, op: Op) -> bool {
    let is_alike = |previous: Op| {
        previous.schema(ir) == op.schema(ir) && previous.operands(ir).eq(op.operands(ir))
    };
    op.has_regions(ir)
        && op.previous(ir).is_some_and(is_alike)
        && op.interface::<Conditional>(ir).is_some()
}

/// A first-in, first-out queue that holds each op at most once.
///
/// Some ops wait until the queue is empty. Otherwise each link of a chain of rewrites might cause
/// another visit to a wide op, or merge one more conditional into an ever larger one.
pub(super) struct Worklist {
    queue: VecDeque<Op>,
    /// The ops that wait until `queue` is empty.
    deferred: VecDeque<Op>,
    /// The ops in `queue` whose results have become busy. If a chain were folded from its end, the
    /// same uses would move along every link.
    busy: HandleSet<Op>,
    /// The busy ops that have been taken from `queue`. Once that is empty, the last comes first.
    postponed: Vec<Op>,
    /// The wide ops that have changed. Their users are queued once `queue` is empty.
    changed_wide: Vec<Op>,
    /// For each op of the arena, whether it waits for a visit.
    is_queued: Vec<bool>,
}

impl Worklist {
    /// Creates an empty worklist that takes over the arena's spare flags.
    pub(super) fn new(ir: &mut Ir) -> Self {
        Self {
            queue: VecDeque::new(),
            deferred: VecDeque::new(),
            busy: HandleSet::default(),
            postponed: Vec::new(),
            changed_wide: Vec::new(),
            is_queued: std::mem::take(&mut ir.spare_flags),
        }
    }

    /// Gives the flags back to the arena. The worklist must be empty, so that they are all false.
    pub(super) fn return_flags(self, ir: &mut Ir) {
        ir.spare_flags = self.is_queued;
    }

    /// Returns the queued ops of a worklist from which nothing has been popped.
    pub(super) fn into_ops(mut self, ir: &Ir) -> Vec<Op> {
        self.push_users_of_wide_ops(ir);
        self.queue.append(&mut self.deferred);
        self.queue.into()
    }

    /// Marks `op` as queued, and returns whether it was not before.
    #[inline]
    fn mark(&mut self, op: Op) -> bool {
        if op.index() >= self.is_queued.len() {
            self.is_queued.resize(op.index() + FLAG_GROWTH, false);
        }
        !std::mem::replace(&mut self.is_queued[op.index()], true)
    }

    #[inline]
    fn push(&mut self, op: Op) {
        if self.mark(op) {
            self.queue.push_back(op);
        }
    }

    fn push_deferred(&mut self, op: Op) {
        if self.mark(op) {
            self.deferred.push_back(op);
        }
    }

    #[inline]
    fn push_users(&mut self, ir: &Ir, op: Op) {
        for result in op.results(ir).take(MAX_FOLLOWED_RESULTS) {
            for user in result.users(ir) {
                self.push(user);
            }
        }
    }

    fn push_users_of_wide_ops(&mut self, ir: &Ir) {
        let mut changed = std::mem::take(&mut self.changed_wide);
        changed.sort_unstable();
        changed.dedup();
        for op in changed.into_iter().filter(|op| op.is_live(ir)) {
            self.push_users(ir, op);
        }
    }

    pub(super) fn push_all(&mut self, ops: Vec<Op>) {
        self.queue.reserve(ops.len());
        for op in ops {
            self.push(op);
        }
    }

    /// Removes and returns the next op to visit, which may have been erased since it was queued.
    #[inline]
    pub(super) fn pop(&mut self, ir: &Ir) -> Option<Op> {
        loop {
            if self.queue.is_empty() {
                self.push_users_of_wide_ops(ir);
            }
            let Some(op) = self.queue.pop_front() else {
                let op = self.postponed.pop().or_else(|| self.deferred.pop_front())?;
                self.is_queued[op.index()] = false;
                return Some(op);
            };
            if !self.queue.is_empty() && op.is_live(ir) {
                if is_wide(ir, op) || repeats_test(ir, op) {
                    self.deferred.push_back(op);
                    continue;
                }
                if !self.busy.is_empty() && self.busy.remove(&op) {
                    self.postponed.push(op);
                    continue;
                }
            }
            self.is_queued[op.index()] = false;
            return Some(op);
        }
    }

    /// Drains the arena's journal, and queues the ops for which a change may enable a rewrite.
    pub(super) fn push_affected(&mut self, ir: &mut Ir) {
        let mut changed_ops = 0;
        ir.drain_changes(|ir, change| match change {
            Change::Inserted(op) | Change::Modified(op) if op.is_live(ir) => {
                if op.has_flag(ir, Flags::CONSTANT) {
                    self.on_constant_changed(ir, op);
                } else {
                    self.on_op_changed(ir, op);
                }
                // A rewrite that changes many ops has most likely moved their uses to one value.
                changed_ops += 1;
                if changed_ops > FEW_USES {
                    for operand in op.operands(ir).take(MAX_FOLLOWED_RESULTS) {
                        self.postpone_definer_if_busy(ir, operand);
                    }
                }
            }
            Change::Uncovered(op) if op.is_live(ir) => self.on_previous_op_removed(ir, op),
            Change::Released(value) if value.is_live(ir) => self.on_use_removed(ir, value),
            _ => {}
        });
    }

    /// The users of a constant gain nothing when it moves. But a region that yields the constant
    /// may be left with no work, so the op that holds such a region is queued.
    fn on_constant_changed(&mut self, ir: &Ir, constant: Op) {
        self.push(constant);
        for user in constant.results(ir).flat_map(|result| result.users(ir)) {
            self.push_parent_of_terminator(ir, user);
        }
    }

    fn on_op_changed(&mut self, ir: &Ir, op: Op) {
        self.push(op);
        self.push_parent_of_terminator(ir, op);
        if is_wide(ir, op) {
            self.changed_wide.push(op);
        } else {
            self.push_users(ir, op);
        }
        // An op that wraps an access has the subset of that access.
        if let Some(parent) = op.parent(ir)
            && parent.interface::<SubsetAccess>(ir).is_some()
        {
            self.push(parent);
        }
        // An op that writes a tensor may fold the ops that read it.
        for operand in op.operands(ir).take(MAX_FOLLOWED_RESULTS) {
            if operand.ty(ir).is_tensor()
                && let Some(definer) = operand.defining_op(ir)
                && definer.interface::<DestinationStyle>(ir).is_some()
            {
                self.push(definer);
            }
        }
    }

    /// Queues the parent of `op`, if `op` is a terminator.
    #[inline]
    fn push_parent_of_terminator(&mut self, ir: &Ir, op: Op) {
        if op.has_flag(ir, Flags::TERMINATOR)
            && let Some(parent) = op.parent(ir)
        {
            self.push(parent);
        }
    }

    /// If `op` is now alone in its block, a branch may be bypassed or the parent may have no work
    /// left. Otherwise, an op with regions may combine with its new neighbour.
    fn on_previous_op_removed(&mut self, ir: &Ir, op: Op) {
        let is_alone = op.next(ir).is_none() && op.previous(ir).is_none();
        if is_alone && let Some(parent) = op.parent(ir) {
            let is_branch = !op.successors(ir).is_empty();
            self.push(if is_branch { op } else { parent });
        } else if op.has_regions(ir) {
            self.push(op);
        }
    }

    fn is_waiting(&self, op: Op) -> bool {
        self.is_queued.get(op.index()) == Some(&true)
    }

    fn postpone_definer_if_busy(&mut self, ir: &Ir, value: Value) {
        if let Some(definer) = value.defining_op(ir)
            && self.is_waiting(definer)
            && !definer.has_flag(ir, Flags::CONSTANT)
            && is_busy(ir, value)
        {
            self.busy.insert(definer);
        }
    }

    fn on_use_removed(&mut self, ir: &Ir, value: Value) {
        if let Some(definer) = value.defining_op(ir) {
            if value.users(ir).nth(1).is_none() {
                self.push(definer);
            } else if self.is_waiting(definer) {
                self.postpone_definer_if_busy(ir, value);
            } else if value.ty(ir).is_shaped() {
                // A buffer with several uses may still have lost its last reader.
                if is_busy(ir, value) {
                    self.push_deferred(definer);
                } else {
                    self.push(definer);
                }
            }
        } else if !value.is_used(ir)
            && let Some(block) = value.block(ir)
        {
            self.on_argument_unused(ir, block);
        }
    }

    fn on_argument_unused(&mut self, ir: &Ir, block: Block) {
        if !block.is_entry(ir) {
            // A block cannot be queued, so its last op stands for it.
            if let Some(last) = block.last_op(ir) {
                self.push(last);
            }
        } else if let Some(holder) = block.parent(ir)
            && holder.interface::<DestinationStyle>(ir).is_some()
        {
            // The holder may no longer need the operand whose elements the argument held.
            self.push(holder);
        }
    }
}
