//! `--canonicalize`: alternates local rewrites and dead code elimination until neither finds more.
//!
//! An *arena* is the `Ir` of one function or module.

use hir_analysis::allocated_buffer;
use hir_core::interfaces::{Assertion, Branch, Computation, Loop, SubsetAccess};
use hir_core::rewrite::{Canonicalizable, affected_by, apply_greedily};
use hir_core::traits::{Commutative, ConstantLike, NoMemoryEffect};
use hir_core::{Ir, Op, Result, Term};
use hir_pass::{OptionValue, Pass, PassContext, Snapshot};

use super::dead::{self, BlockArguments, Suspects};
use super::globals::{self, ConstantGlobals, Globals};
use super::{branches, differences, enclosing, integers, loops, selections, subsets};
use crate::memory::erase_unread_buffer;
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
    /// Blocks and their arguments are left as they are.
    Disabled,
    /// Blocks are simplified. mlir-opt's `aggressive` is read as this too.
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
        match self {
            Self::Disabled => "disabled".into(),
            Self::Normal => "normal".into(),
        }
    }
}

/// Records that an arena was left with nothing to rewrite.
struct Fixpoint {
    /// The revision of the arena at that time.
    revision: u64,
    /// The pass, with its options, that reached the fixpoint.
    pass: Canonicalizer,
    /// Whether the pass looked at every op, and not only at those that an edit had affected.
    is_from_whole_run: bool,
}

impl Fixpoint {
    /// Returns the last fixpoint that was reached in the arena of `context`.
    fn last<'a>(context: &'a mut PassContext<'_>) -> &'a mut Option<Self> {
        context.state(|| None)
    }

    /// Returns the last fixpoint, unless `ir` has been edited since.
    fn current<'a>(ir: &Ir, context: &'a mut PassContext<'_>) -> Option<&'a Self> {
        let last = Self::last(context).as_ref();
        last.filter(|fixpoint| fixpoint.revision == ir.revision())
    }
}

impl Pass for Canonicalizer {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        snapshot.require::<ConstantGlobals>(module);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let is_repeat = Fixpoint::current(ir, context).is_some_and(|fixpoint| {
            fixpoint.is_from_whole_run
                && fixpoint.pass.region_simplify == self.region_simplify
                && fixpoint.pass.top_down == self.top_down
        });
        // Nothing outside an arena gives more to rewrite, except a constant global.
        let globals = ConstantGlobals::visible_in(ir, context.snapshot());
        if is_repeat && globals.is_none() {
            return Ok(());
        }

        self.remove_dead(ir, &Suspects::Everywhere);
        let ops = ir.root().walk(ir).collect();
        if let Some(fixpoint) = self.rewrite_to_fixpoint(ir, ops, globals) {
            *Fixpoint::last(context) = Some(Fixpoint {
                is_from_whole_run: true,
                ..fixpoint
            });
        } else if self.test_convergence {
            return Err(ir.root().error(ir, "was still changing in the last round"));
        }
        Ok(())
    }
}

impl Canonicalizer {
    /// Returns the pass that left `ir` with nothing to rewrite, unless `ir` has been edited since.
    pub(super) fn at_fixpoint(ir: &Ir, context: &mut PassContext<'_>) -> Option<Self> {
        Fixpoint::current(ir, context).map(|fixpoint| fixpoint.pass.clone())
    }

    /// Brings `ir` back to a fixpoint, given the ops that were `affected` since the last one.
    pub(super) fn restore_fixpoint(
        &self,
        ir: &mut Ir,
        affected: Vec<Op>,
        context: &mut PassContext<'_>,
    ) {
        let ops = pooled_constants(ir).chain(affected).collect();
        let globals = ConstantGlobals::visible_in(ir, context.snapshot());
        if let Some(fixpoint) = self.rewrite_to_fixpoint(ir, ops, globals) {
            *Fixpoint::last(context) = Some(fixpoint);
        }
    }

    /// Rewrites `ops` and whatever that affects. Returns the fixpoint, if one was reached within
    /// the allowed number of rounds.
    fn rewrite_to_fixpoint(
        &self,
        ir: &mut Ir,
        mut ops: Vec<Op>,
        globals: Option<&Globals>,
    ) -> Option<Fixpoint> {
        let most_rounds = u64::try_from(self.max_iterations).unwrap_or(u64::MAX);
        if !self.top_down {
            ops.reverse();
        }
        for _ in 0..most_rounds {
            let revision = ir.revision();
            let suspects = Suspects::of_edit(ir, ops, |ir, ops| self.rewrite_all(ir, ops, globals));
            let has_changed = ir.revision() != revision;
            let mut affected = if has_changed {
                let mut affected = affected_by(ir, |ir| self.remove_dead(ir, &suspects));
                affected.extend(enclosing::holders_to_revisit(ir));
                affected
            } else {
                Vec::new()
            };

            if affected.is_empty() {
                return Some(Fixpoint {
                    revision: ir.revision(),
                    pass: self.clone(),
                    is_from_whole_run: false,
                });
            }
            // Constants that came last to first would be moved again, and no round would be idle.
            if !self.top_down {
                affected.reverse();
            }
            ops = pooled_constants(ir).chain(affected).collect();
        }
        None
    }

    /// Runs one round of rewrites. Blocks are simplified here too, and not only between rounds, so
    /// that a larger function does not need more rounds.
    fn rewrite_all(&self, ir: &mut Ir, ops: Vec<Op>, globals: Option<&Globals>) {
        let mut may_simplify_blocks = self.region_simplify != RegionSimplify::Disabled;
        apply_greedily(ir, ops, &mut |ir, op| {
            let Some(first) = op.successors(ir).next() else {
                return globals.is_some_and(|globals| globals::fold_load(ir, op, globals))
                    || rewrite(ir, op);
            };
            let is_fork = op.successors(ir).any(|other| other != first);
            if !rewrite(ir, op) {
                return may_simplify_blocks && branches::simplify_around(ir, op);
            }
            // Some blocks may now be unreachable. Simplifying those could make an op use its own
            // result.
            if is_fork {
                may_simplify_blocks = false;
            }
            true
        });
    }

    fn remove_dead(&self, ir: &mut Ir, suspects: &Suspects) {
        match self.region_simplify {
            RegionSimplify::Disabled => dead::remove_dead(ir, suspects, BlockArguments::Keep),
            RegionSimplify::Normal => {
                branches::simplify_regions(ir);
                dead::remove_dead(ir, suspects, BlockArguments::DropDead);
            }
        }
    }
}

/// Returns the constants at the start of each region. Every round of rewriting must visit these,
/// or it would build duplicates of them.
fn pooled_constants(ir: &Ir) -> impl Iterator<Item = Op> {
    let entries = ir.all_regions().filter_map(|region| region.entry(ir));
    entries.flat_map(|block| block.ops(ir).take_while(|op| op.has::<ConstantLike>(ir)))
}

/// Applies the local rewrites to `top`, the ops inside it, and whatever that affects.
///
/// A buffer that much other code uses is left to the next pass, since its uses would be searched
/// again for each `top`.
pub(crate) fn simplify(ir: &mut Ir, top: Op) {
    const FEW_USES: usize = 256;
    let is_busy_buffer = |ir: &Ir, op: Op| {
        allocated_buffer(ir, op).is_some_and(|buffer| buffer.uses(ir).nth(FEW_USES).is_some())
    };
    apply_greedily(ir, top.walk(ir).collect(), &mut |ir, op| {
        !is_busy_buffer(ir, op) && rewrite(ir, op)
    });
}

/// Tries the general rewrites on `op`, and then the op's own. Returns whether one applied, as do
/// the rewrites themselves.
fn rewrite(ir: &mut Ir, op: Op) -> bool {
    let has_changed = if let Some(access) = op.interface::<SubsetAccess>(ir) {
        subsets::simplify(ir, access)
    } else if op.has_regions(ir) {
        simplify_region_op(ir, op)
    } else if op.has::<NoMemoryEffect>(ir) && op.successors(ir).is_empty() {
        move_constant_right(ir, op)
            || op.interface::<Computation>(ir).is_some_and(|op| {
                let expression = op.expression(ir);
                integers::simplify(ir, op, expression)
                    || differences::compare_operands(ir, op, expression)
            })
    } else if let Some(branch) = op.interface::<Branch>(ir) {
        branches::simplify(ir, branch)
    } else {
        erase_true_assertion(ir, op) || erase_unread_buffer(ir, op)
    };
    has_changed
        || enclosing::use_known_conditions(ir, op)
        || op
            .interface::<Canonicalizable>(ir)
            .is_some_and(|op| op.canonicalize(ir))
}

fn simplify_region_op(ir: &mut Ir, op: Op) -> bool {
    if uses_later_values(ir, op) || op.enclosing_symbol(ir).is_some() {
        return false;
    }
    if let Some(looping) = op.interface::<Loop>(ir) {
        return loops::simplify(ir, looping);
    }
    Selection::with_exits(ir, op).is_some_and(|selection| selections::simplify(ir, selection))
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
