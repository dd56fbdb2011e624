//! Applies rewrites until none applies.
//!
//! Ops wait in a queue, and come back to its end when something near them changes. So many edits to one
//! large op are looked at together, and the work stays close to linear.

use std::collections::VecDeque;

use hashbrown::HashMap;
use smallvec::SmallVec;

use crate::interfaces::EffectKind;
use crate::schema::Schema;
use crate::traits::Flags;
use crate::{Attr, Block, Builder, Change, Handle, Ir, Op, Position, Term, Type, Value, interface};

/// How many rewrites there may be for each op before the patterns are taken to undo one another.
const REWRITES_PER_OP: usize = 64;

/// An op with more operands than this waits for all the others, or each link of a chain might have it gone over again.
const MANY_OPERANDS: usize = 256;

/// An op with patterns of its own, which `--canonicalize` applies.
#[interface(Canonicalizable)]
pub trait Canonicalize {
    /// Rewrites the op into something simpler and says so, or else changes nothing.
    fn canonicalize(self, ir: &mut Ir) -> bool;
}

struct Worklist {
    queue: VecDeque<Op>,
    is_queued: Vec<bool>,
}

impl Worklist {
    fn new(ir: &mut Ir) -> Self {
        Self {
            queue: VecDeque::new(),
            is_queued: std::mem::take(&mut ir.spare_flags),
        }
    }

    #[inline]
    fn push(&mut self, op: Op) {
        if op.index() >= self.is_queued.len() {
            self.is_queued.resize(op.index() + 256, false);
        }
        if !std::mem::replace(&mut self.is_queued[op.index()], true) {
            self.queue.push_back(op);
        }
    }

    fn hear(&mut self, ir: &Ir, change: Change) {
        match change {
            // When a constant moves, its users gain nothing, but a region that gives it may be left with no work.
            Change::Inserted(op) | Change::Modified(op)
                if op.is_live(ir) && op.has_flag(ir, Flags::CONSTANT) =>
            {
                self.push(op);
                let ends = op
                    .results(ir)
                    .flat_map(|result| result.users(ir))
                    .filter(|user| user.has_flag(ir, Flags::TERMINATOR));
                ends.filter_map(|end| end.parent(ir))
                    .for_each(|holder| self.push(holder));
            }
            Change::Inserted(op) | Change::Modified(op) if op.is_live(ir) => {
                self.push(op);
                if let Some(parent) = op.parent(ir)
                    && op.has_flag(ir, Flags::TERMINATOR)
                {
                    self.push(parent);
                }
                // An op with many results would be gone over again for each of its operands.
                op.results(ir)
                    .take(4)
                    .flat_map(|result| result.users(ir))
                    .for_each(|user| self.push(user));
            }
            Change::Uncovered(op) if op.is_live(ir) => {
                match op.parent(ir).filter(|_| op.next(ir).is_none()) {
                    Some(parent) if op.previous(ir).is_none() => {
                        self.push(if op.successors(ir).is_empty() {
                            parent
                        } else {
                            op
                        })
                    }
                    _ if op.has_regions(ir) => self.push(op),
                    _ => {}
                }
            }
            // A buffer may have lost its last reader.
            Change::Released(value) if value.is_live(ir) => {
                let definer = value.defining_op(ir);
                if let Some(op) = definer
                    && (value.users(ir).nth(1).is_none() || value.ty(ir).is_shaped())
                {
                    self.push(op);
                } else if definer.is_none() && !value.is_used(ir) {
                    // The op that ends a block stands for it.
                    let block = value.block(ir).filter(|block| !block.is_entry(ir));
                    if let Some(last) = block.and_then(|block| block.last_op(ir)) {
                        self.push(last);
                    }
                }
            }
            _ => {}
        }
    }
}

/// Runs `edit`, and returns the ops that may be open to a rewrite because of it.
pub fn affected_by(ir: &mut Ir, edit: impl FnOnce(&mut Ir)) -> Vec<Op> {
    let mut worklist = Worklist::new(ir);
    ir.listening(|ir| {
        edit(ir);
        ir.drain_changes(|ir, change| worklist.hear(ir, change));
    });
    worklist.queue.into()
}

/// Folds `ops`, erases the unused ones, gathers constants at the top, and offers the rest to `patterns`; and so on with
/// whatever that affects. `patterns` says whether it changed anything. The result says whether anything did.
#[doc(alias = "applyPatternsGreedily")]
pub fn apply_greedily(
    ir: &mut Ir,
    ops: Vec<Op>,
    patterns: &mut dyn FnMut(&mut Ir, Op) -> bool,
) -> bool {
    let mut worklist = Worklist::new(ir);
    let mut constants = Constants::new();
    let revision = ir.revision();
    let mut put_off = VecDeque::new();
    worklist.queue.reserve(ops.len());
    for op in ops {
        worklist.push(op);
    }
    let mut fuel = REWRITES_PER_OP * ir.op_capacity();
    ir.listening(|ir| {
        while let Some(op) = worklist.queue.pop_front().or_else(|| put_off.pop_front()) {
            if !worklist.queue.is_empty() && op.is_live(ir) && op.operands(ir).len() > MANY_OPERANDS
            {
                put_off.push_back(op);
                continue;
            }
            worklist.is_queued[op.index()] = false;
            if fuel > 0
                && op.is_live(ir)
                && op != ir.root()
                && (erase_if_unused(ir, op)
                    || pool(ir, op, &mut constants)
                    || fold(ir, op)
                    || patterns(ir, op))
            {
                fuel -= 1;
                ir.drain_changes(|ir, change| worklist.hear(ir, change));
            }
        }
    });
    ir.spare_flags = worklist.is_queued;
    ir.revision() != revision
}

impl Op {
    /// Whether nothing is lost if it never runs and its results are not needed. This does not look inside regions.
    #[inline]
    pub fn is_dispensable(self, ir: &Ir) -> bool {
        let schema = self.schema(ir);
        let is_harmless =
            |kind: &EffectKind| matches!(kind, EffectKind::Read | EffectKind::Allocate);
        match schema.flags {
            flags if flags.intersects(Flags::TERMINATOR.with(Flags::SYNCHRONIZES)) => false,
            flags if flags.contains(Flags::NO_MEMORY_EFFECT) => true,
            flags if flags.contains(Flags::FIELD_EFFECTS) => schema
                .slots()
                .flat_map(|slot| schema.slot(slot).effects)
                .all(is_harmless),
            _ => self
                .own_effects(ir)
                .is_some_and(|effects| effects.iter().all(|effect| is_harmless(&effect.kind))),
        }
    }
}

#[inline]
fn erase_if_unused(ir: &mut Ir, op: Op) -> bool {
    let is_dead = !op.is_used(ir) && !op.has_regions(ir) && op.is_dispensable(ir);
    if is_dead {
        op.erase(ir);
    }
    is_dead
}

type Constants = HashMap<(Block, &'static Schema, Option<Attr>, Type), Op>;

/// Moves a constant to the top of its function, unless an equal one is there. It never leaves an op that may be isolated.
#[inline]
fn pool(ir: &mut Ir, op: Op, constants: &mut Constants) -> bool {
    if !op.has_flag(ir, Flags::CONSTANT) || op.attribute_dictionary(ir).is_some() {
        return false;
    }
    let is_barrier = |op: Op| op.has_flag(ir, Flags::ISOLATED) || !op.is_registered(ir);
    let top = std::iter::once(op)
        .chain(op.ancestors(ir))
        .find(|op| op.parent(ir).is_some_and(is_barrier));
    let Some(home) = top.and_then(|top| top.parent_region(ir)?.entry(ir)) else {
        return false;
    };
    let key = |ir: &Ir, op: Op| {
        (
            home,
            op.schema(ir),
            op.result(ir, 0).constant(ir),
            op.result(ir, 0).ty(ir),
        )
    };
    match constants
        .get(&key(ir, op))
        .copied()
        .filter(|known| known.is_live(ir))
    {
        Some(known) if known == op => false,
        Some(known) => {
            op.replace_with(ir, &[known.result(ir, 0)]);
            true
        }
        None => {
            constants.insert(key(ir, op), op);
            let is_pooled = |previous: Op| {
                previous.has_flag(ir, Flags::CONSTANT)
                    && constants.get(&key(ir, previous)) == Some(&previous)
            };
            let is_at_top = op.block(ir) == Some(home) && op.previous(ir).is_none_or(is_pooled);
            if !is_at_top {
                op.move_to(ir, Position::start(ir, home));
            }
            !is_at_top
        }
    }
}

impl Value {
    /// Whether this value cannot replace a result of `op`, although `op` may use it.
    ///
    /// In a graph region, and in a block that is never reached, an op may use its own results and later ones. An op that
    /// is nested in a region there may not.
    pub fn comes_too_late_for(self, ir: &Ir, op: Op) -> bool {
        let Some(definer) = self.defining_op(ir) else {
            return false;
        };
        let Some(region) = definer.parent_region(ir) else {
            return false;
        };
        if definer.block(ir) == region.entry(ir) && !region.is_graph(ir) {
            return false;
        }
        let users = op.results(ir).flat_map(|result| result.users(ir));
        let nested_users = users.filter(|user| user.parent_region(ir) != Some(region));
        let mut holders = nested_users.filter_map(|user| user.ancestor_in(ir, region));
        definer == op
            || holders.any(|holder| {
                holder.block(ir) == definer.block(ir) && !definer.is_before(ir, holder)
            })
    }
}

#[inline]
fn fold(ir: &mut Ir, op: Op) -> bool {
    if op.results(ir).is_empty()
        || op.has_flag(ir, Flags::CONSTANT)
        || !op.has_flag(ir, Flags::NO_MEMORY_EFFECT)
            && op.interface::<super::Foldable>(ir).is_none()
    {
        return false;
    }
    let mut constants = SmallVec::<[_; 4]>::new();
    op.operands(ir)
        .for_each(|operand| constants.push(operand.constant(ir)));
    let Some(folded) = op.fold_with(ir, &constants) else {
        return false;
    };
    if folded
        .0
        .iter()
        .filter_map(|term| term.as_value())
        .any(|value| value.comes_too_late_for(ir, op))
    {
        return false;
    }
    let mut builder = Builder::before(ir, op);
    let materialize = |(position, term): (usize, Term)| match term {
        Term::Value(value) => Some(value),
        Term::Constant(attr) => {
            builder.constant(attr, op.result(&builder, position).ty(&builder), Some(op))
        }
    };
    let values: Option<SmallVec<[_; 2]>> =
        folded.0.into_iter().enumerate().map(materialize).collect();
    let Some(values) = values else { return false };
    op.replace_with(ir, &values);
    true
}
