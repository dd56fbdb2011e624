//! `--canonicalize`: local rewrites and the removal of dead code take turns until neither finds more.

use hir_core::interfaces::{Assertion, Branch, Computation, EffectKind, Loop};
use hir_core::rewrite::{Canonicalizable, affected_by, apply_greedily};
use hir_core::traits::{Commutative, ConstantLike, NoMemoryEffect};
use hir_core::{Ir, Op, Result, Term};
use hir_pass::{OptionValue, Pass, PassContext};

use super::dead::{self, Suspects};
use super::{branches, integers, loops, selections};
use crate::selection::Selection;
use crate::uses_later_values;

hir_pass::define! {
    /// Folds constants, simplifies ops, loops, conditionals and branches, and removes dead code.
    pub struct Canonicalizer = "canonicalize" {
        /// The most rounds of rewriting, or -1 for no limit.
        max_iterations: i64 = 10,
        /// With 'disabled', blocks and their arguments are left as they are.
        region_simplify: RegionSimplify = RegionSimplify::Normal,
        /// Go from the first op to the last, and not the other way.
        top_down: bool = true,
        /// Fail if the last round still changed something.
        test_convergence: bool = false,
    }
}

/// Whether [`Canonicalizer`] simplifies blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegionSimplify {
    /// It does not.
    Disabled,
    /// It does. mlir-opt's `aggressive` is read as this too.
    Normal,
}

impl OptionValue for RegionSimplify {
    fn set(&mut self, text: &str) -> Result<(), String> {
        *self = match text {
            "disabled" => Self::Disabled,
            "normal" | "aggressive" => Self::Normal,
            _ => return Err("disabled, normal or aggressive".into()),
        };
        Ok(())
    }

    fn text(&self) -> String {
        if *self == Self::Disabled {
            "disabled"
        } else {
            "normal"
        }
        .into()
    }
}

/// The revision at which an arena was left with nothing to rewrite, and the pass that left it so.
#[derive(Default)]
struct Settled(Option<(u64, Canonicalizer)>);

impl Pass for Canonicalizer {
    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        self.remove_dead(ir, &Suspects::Everywhere);
        if !self.settle(ir, ir.root().walk(ir).collect(), context) && self.test_convergence {
            return Err(ir.root().error(ir, "was still changing in the last round"));
        }
        Ok(())
    }
}

impl Canonicalizer {
    /// The pass that left `ir` with nothing to rewrite, unless it has been edited since.
    pub(super) fn that_settled(ir: &Ir, context: &mut PassContext<'_>) -> Option<Self> {
        let settled = context.state(Settled::default).0.as_ref();
        settled
            .filter(|(revision, _)| *revision == ir.revision())
            .map(|(_, pass)| pass.clone())
    }

    /// Rewrites what has been `affected` since `ir` was settled.
    pub(super) fn resettle(&self, ir: &mut Ir, affected: Vec<Op>, context: &mut PassContext<'_>) {
        self.settle(ir, pooled_constants(ir).chain(affected).collect(), context);
    }

    /// Rewrites `ops` and whatever that affects, and says whether it got to the end of that.
    fn settle(&self, ir: &mut Ir, mut ops: Vec<Op>, context: &mut PassContext<'_>) -> bool {
        for _ in 0..u64::try_from(self.max_iterations).unwrap_or(u64::MAX) {
            if !self.top_down {
                ops.reverse();
            }
            let revision = ir.revision();
            let suspects = Suspects::of_edit(ir, ops, |ir, ops| self.rewrite_all(ir, ops));
            let has_changed = ir.revision() != revision;
            let affected = if has_changed {
                affected_by(ir, |ir| self.remove_dead(ir, &suspects))
            } else {
                Vec::new()
            };
            if affected.is_empty() {
                *context.state(Settled::default) = Settled(Some((ir.revision(), self.clone())));
                return true;
            }
            ops = pooled_constants(ir).chain(affected).collect();
        }
        false
    }

    /// Blocks are simplified here too, and not only between rounds, so that a larger function needs no more of those.
    fn rewrite_all(&self, ir: &mut Ir, ops: Vec<Op>) {
        // Among blocks that cannot be reached, that could make an op use its own result.
        let mut is_all_reachable = self.region_simplify != RegionSimplify::Disabled;
        apply_greedily(ir, ops, &mut |ir, op| {
            let Some(first) = op.successors(ir).next() else {
                return rewrite(ir, op);
            };
            let is_fork = op.successors(ir).any(|other| other != first);
            let is_done = rewrite(ir, op);
            is_all_reachable &= !(is_fork && is_done);
            is_done || is_all_reachable && branches::simplify_around(ir, op)
        });
    }

    fn remove_dead(&self, ir: &mut Ir, suspects: &Suspects) {
        let simplifies_blocks = self.region_simplify != RegionSimplify::Disabled;
        if simplifies_blocks {
            branches::simplify_regions(ir);
        }
        dead::remove_dead(ir, suspects, simplifies_blocks);
    }
}

/// A round of rewriting has to meet these, or it would make them again.
fn pooled_constants(ir: &Ir) -> impl Iterator<Item = Op> {
    let entries = ir.all_regions().filter_map(|region| region.entry(ir));
    entries.flat_map(|block| block.ops(ir).take_while(|op| op.has::<ConstantLike>(ir)))
}

/// Applies the local rewrites to `top`, the ops inside it, and whatever that affects.
pub(crate) fn simplify(ir: &mut Ir, top: Op) {
    apply_greedily(ir, top.walk(ir).collect(), &mut rewrite);
}

fn rewrite(ir: &mut Ir, op: Op) -> bool {
    let is_done = if op.has_regions(ir) {
        match op.interface::<Loop>(ir) {
            _ if uses_later_values(ir, op) || op.enclosing_symbol(ir).is_some() => false,
            Some(looping) => loops::simplify(ir, looping),
            None => {
                Selection::of(ir, op).is_some_and(|selection| selections::simplify(ir, selection))
            }
        }
    } else if op.has::<NoMemoryEffect>(ir) && op.successors(ir).is_empty() {
        move_constant_right(ir, op)
            || op
                .interface::<Computation>(ir)
                .is_some_and(|op| integers::simplify(ir, op))
    } else if let Some(branch) = op.interface::<Branch>(ir) {
        branches::simplify(ir, branch)
    } else {
        erase_true_assertion(ir, op) || erase_unread_buffer(ir, op)
    };
    is_done
        || op
            .interface::<Canonicalizable>(ir)
            .is_some_and(|op| op.canonicalize(ir))
}

fn move_constant_right(ir: &mut Ir, op: Op) -> bool {
    let operands = op.operands(ir);
    let is_backwards = op.has::<Commutative>(ir)
        && operands.len() == 2
        && operands.at(0).constant(ir).is_some()
        && operands.at(1).constant(ir).is_none();
    if is_backwards {
        op.splice_operands(ir, 0..2, &[operands.at(1), operands.at(0)]);
    }
    is_backwards
}

fn erase_true_assertion(ir: &mut Ir, op: Op) -> bool {
    let holds = op
        .interface::<Assertion>(ir)
        .is_some_and(|assertion| Term::from(assertion.asserted(ir)).is_true(ir));
    if holds {
        op.erase(ir);
    }
    holds
}

/// A buffer that is only written and freed is not needed.
fn erase_unread_buffer(ir: &mut Ir, op: Op) -> bool {
    let only = |op: Op, buffer, kinds: &[EffectKind]| {
        op.own_effects(ir).is_some_and(|effects| {
            !effects.is_empty()
                && effects
                    .iter()
                    .all(|effect| effect.target == Some(buffer) && kinds.contains(&effect.kind))
        })
    };
    let Some(buffer) = op.results(ir).next().filter(|&buffer| {
        buffer.ty(ir).is_shaped()
            && op.results(ir).len() == 1
            && only(op, buffer, &[EffectKind::Allocate])
    }) else {
        return false;
    };
    let is_pointless = |user: Op| {
        user.results(ir).is_empty()
            && user
                .operands(ir)
                .filter(|&operand| operand == buffer)
                .count()
                == 1
            && only(user, buffer, &[EffectKind::Write, EffectKind::Free])
    };
    let is_unread = buffer.users(ir).all(is_pointless);
    if is_unread {
        ir.erase_all(&buffer.users(ir).chain([op]).collect::<Vec<_>>());
    }
    is_unread
}
