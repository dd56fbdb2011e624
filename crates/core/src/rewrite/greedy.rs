//! Applies rewrites until none applies.
//!
//! Ops wait in a queue, and return to its end when something near them changes. Many edits to one
//! large op are therefore handled in one visit, and the work stays close to linear.

use smallvec::SmallVec;

use super::constant_pool::ConstantPool;
use super::worklist::Worklist;
use super::{Foldable, Folded};
use crate::schema::Flags;
use crate::{Builder, Ir, Op, Term, Value};

/// The driver stops after this many rewrites for each op, assuming that the patterns undo one
/// another.
const REWRITES_PER_OP: usize = 64;

/// Runs `edit`, and returns the ops for which the edit may have enabled a rewrite.
pub fn affected_by(ir: &mut Ir, edit: impl FnOnce(&mut Ir)) -> Vec<Op> {
    let mut worklist = Worklist::new(ir);
    ir.listening(|ir| {
        edit(ir);
        worklist.push_affected(ir);
    });
    worklist.into_ops(ir)
}

/// Rewrites `ops`, and then every op that a rewrite affects, until nothing changes. Returns whether
/// the IR changed.
///
/// An unused op is erased, a constant moves to the top of its function, and any other op is folded
/// or else offered to `patterns`, which returns whether it changed anything.
#[doc(alias = "applyPatternsGreedily")]
pub fn apply_greedily(
    ir: &mut Ir,
    ops: Vec<Op>,
    patterns: &mut dyn FnMut(&mut Ir, Op) -> bool,
) -> bool {
    let mut worklist = Worklist::new(ir);
    worklist.push_all(ops);
    let mut constants = ConstantPool::default();
    let revision = ir.revision();
    let mut fuel = REWRITES_PER_OP * ir.op_capacity();

    ir.listening(|ir| {
        while let Some(op) = worklist.pop(ir) {
            // The worklist is drained even without fuel, so that its flags can be reused.
            if fuel == 0 || !op.is_live(ir) || op == ir.root() || op.is_sealed(ir) {
                continue;
            }
            let is_rewritten = erase_if_unused(ir, op)
                || constants.hoist(ir, op)
                || try_fold(ir, op)
                || patterns(ir, op);
            if is_rewritten {
                fuel -= 1;
                worklist.push_affected(ir);
            }
        }
    });
    worklist.return_flags(ir);
    ir.revision() != revision
}

impl Op {
    /// Whether the op stands directly in a [sealed](crate::traits::SealedRegions) region.
    #[inline]
    pub fn is_sealed(self, ir: &Ir) -> bool {
        self.parent(ir)
            .is_some_and(|parent| parent.has_flag(ir, Flags::SEALED_REGIONS))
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

impl Value {
    /// Whether this value is defined too late to replace a result of `op`, although `op` may use
    /// it.
    ///
    /// In a graph region, and in an unreachable block, an op may use its own results and later
    /// ones. An op that is nested in a region there may not.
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
        if definer == op {
            return true;
        }

        let users = op.results(ir).flat_map(|result| result.users(ir));
        let nested_users = users.filter(|user| user.parent_region(ir) != Some(region));
        let mut holders = nested_users.filter_map(|user| user.ancestor_in(ir, region));
        holders
            .any(|holder| holder.block(ir) == definer.block(ir) && !definer.is_before(ir, holder))
    }
}

/// Replaces `op` with the values that it folds to, and returns whether it did.
#[inline]
#[doc(alias = "tryToFold")]
pub fn try_fold(ir: &mut Ir, op: Op) -> bool {
    if op.results(ir).is_empty() || op.has_flag(ir, Flags::CONSTANT) {
        return false;
    }
    if !op.has_flag(ir, Flags::NO_MEMORY_EFFECT) && op.interface::<Foldable>(ir).is_none() {
        return false;
    }

    let mut constants = SmallVec::<[_; 4]>::new();
    for operand in op.operands(ir) {
        constants.push(operand.constant(ir));
    }
    let Some(Folded(terms)) = op.fold_with(ir, &constants) else {
        return false;
    };
    let mut existing_values = terms.iter().filter_map(|term| term.as_value());
    if existing_values.any(|value| value.comes_too_late_for(ir, op)) {
        return false;
    }

    let Some(values) = materialize(ir, op, &terms) else {
        return false;
    };
    op.replace_with(ir, &values);
    true
}

/// Returns a value for each of the terms that `op` folds to, building constants before `op`.
/// Returns `None` if no dialect can build one of the constants.
#[inline]
fn materialize(ir: &mut Ir, op: Op, terms: &[Term]) -> Option<SmallVec<[Value; 2]>> {
    let mut builder = Builder::before(ir, op);
    let mut values = SmallVec::new();
    for (position, &term) in terms.iter().enumerate() {
        let value = match term {
            Term::Value(value) => value,
            Term::Constant(attr) => {
                let ty = op.result(&builder, position).ty(&builder);
                builder.constant(attr, ty, Some(op))?
            }
        };
        values.push(value);
    }
    Some(values)
}
